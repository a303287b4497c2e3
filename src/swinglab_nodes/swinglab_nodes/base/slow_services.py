"""Services that answer only once slow work is done."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab_nodes.base.conversions import fill_result
from swinglab_nodes.base.node import RobotNode

_POLL_PERIOD = 0.1

Begin = Callable[[Any, Any], Future[str]]


class SlowServices:
    """rclpy's events executor takes a service's answer only from a callback that does not wait.

    So a hidden node, whose name is its owner's after an underscore, waits on a thread of its own.
    """

    def __init__(self, owner: RobotNode[Any]) -> None:
        self._owner, self._closed = owner, False
        self._node = Node(
            f"_{owner.get_name()}",
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._executor.spin, name="services", daemon=True)
        owner.at_start(self._thread.start)
        owner.at_exit(self._close)

    def serve(self, kind: Any, name: str, begin: Begin) -> None:
        """`begin(request, response)` runs on the owner's thread, and gives the message's future."""
        name = self._owner.resolve_service_name(name)
        self._node.create_service(kind, name, functools.partial(self._respond, begin))
        self._owner.beacon.also_serves.append(name)

    def _respond(self, begin: Begin, request: Any, response: Any) -> Any:
        begun: Future[Future[str]] = Future()

        def run() -> None:
            try:
                begun.set_result(begin(request, response))
            except Exception as error:
                begun.set_exception(error)

        self._owner.executor.create_task(run)
        try:
            result = Result(Code.SUCCESS, self._await(self._await(begun)))
        except Exception as error:
            result = Result.of(error)
        return fill_result(response, result)

    def _await(self, future: Future[Any]) -> Any:
        while not wait([future], _POLL_PERIOD).done:
            if self._closed:
                raise UnavailableError(f"{self._owner.get_name()} is shutting down")
        return future.result()

    def _close(self) -> None:
        self._closed = True
        self._executor.shutdown()
        self._thread.join()
        self._node.destroy_node()

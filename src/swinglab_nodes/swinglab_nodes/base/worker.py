"""Slow work, done off the node's thread."""

import queue
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from swinglab.errors import SwinglabError
from swinglab_nodes.base.node import RobotNode

T = TypeVar("T")

_unfinished: set[Future[Any]] = set()


def work_remains() -> bool:
    """Whether any worker of this process has a function under way, or still to run."""
    return bool(_unfinished)


class Worker:
    """Runs functions in order on one background thread. Only `drain` delays the node's exit.

    An error that is no SwinglabError is a bug, and is logged with its traceback.
    """

    def __init__(self, node: RobotNode[Any], poll_period: float = 0.02) -> None:
        self._waiting: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = (
            queue.SimpleQueue()
        )
        self._watched: list[tuple[Future[Any], Callable[[Future[Any]], object]]] = []
        self._logger = node.get_logger()
        self._timer = node.every(poll_period, self._deliver)
        self._timer.cancel()
        threading.Thread(target=self._work, name="worker", daemon=True).start()

    def submit(
        self, function: Callable[[], T], then: Callable[[Future[T]], object] | None = None
    ) -> Future[T]:
        """Queue `function`. `then(future)` is called on the node's thread once it has ended."""
        future: Future[T] = Future()
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
        if then is not None:
            self._watched.append((future, then))
            if self._timer.is_canceled():
                self._timer.reset()
        self._waiting.put((function, future))
        return future

    def drain(self, timeout: float) -> bool:
        """Wait for all that is queued, and say whether it ended within `timeout` seconds."""
        ended = bool(wait([self.submit(lambda: None)], timeout).done)
        self._deliver()
        return ended

    def _work(self) -> None:
        while True:
            function, future = self._waiting.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    if not isinstance(error, SwinglabError):
                        self._logger.error(f"a bug in swinglab: {traceback.format_exc()}")
                    future.set_exception(error)

    def _deliver(self) -> None:
        while self._watched and self._watched[0][0].done():
            future, then = self._watched.pop(0)
            then(future)
        if not self._watched:
            self._timer.cancel()

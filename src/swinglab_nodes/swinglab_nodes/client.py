"""Command a running robot from a plain Python script. Every wait has a time-out.

with Client("snakeboard") as board:
    goal = board.send(Move, "move", Move.Goal(distance=5.0, duration=30.0))
    print(goal.result(timeout=60).message)
"""

import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from swinglab.errors import InputError
from swinglab_nodes.declarations import ros_value
from swinglab_nodes.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.results import UnavailableError
from swinglab_nodes.spinning import new_executor

__all__ = ["LATCHED", "RELIABLE", "Client", "Goal", "UnavailableError", "Watch"]

T = TypeVar("T")

TIMEOUT = 30.0
_SPIN = 0.05
_ASK_AGAIN = 2.0


class Client:
    """A ROS node of its own in `namespace`, which receives only while one of its calls waits.

    `check` is called throughout every wait, and may raise to end it.
    """

    def __init__(
        self,
        namespace: str,
        *,
        domain_id: int | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self._check = check
        self._context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self._context,
            domain_id=domain_id,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node(
            f"client_{time.monotonic_ns()}",
            namespace=namespace,
            context=self._context,
            start_parameter_services=False,
        )
        self._executor = new_executor(self._context)
        self._executor.add_node(self.node)
        self._ends: dict[tuple[Any, str], Any] = {}

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._context.ok():
            self._executor.shutdown()
            self.node.destroy_node()
            self._context.shutdown()

    def wait_until(self, condition: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
        """Receive until `condition()` is true and return it, or raise UnavailableError."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            self._check()
            if time.monotonic() > deadline:
                raise UnavailableError(f"gave up after {timeout:g} s of waiting for {what}")
            self._executor.spin_once(timeout_sec=_SPIN)
        return value

    def send(
        self,
        action: Any,
        name: str,
        goal: Any,
        *,
        on_feedback: Callable[[Any], object] = lambda feedback: None,
        timeout: float = TIMEOUT,
    ) -> "Goal":
        """Send a goal, and return once the server has taken it."""
        client = self._end(action, name, lambda: ActionClient(self.node, action, name))
        what = f"the action {self._full(name)}"
        self.wait_until(client.server_is_ready, what, timeout)
        sent = client.send_goal_async(goal, lambda message: on_feedback(message.feedback))
        self.wait_until(sent.done, f"{what} to take the goal", timeout)
        if not sent.result().accepted:
            raise InputError(f"{what} rejected the goal")
        return Goal(self, sent.result(), what)

    def call(self, service: Any, name: str, request: Any = None, timeout: float = TIMEOUT) -> Any:
        """Call a service and return its response."""
        client = self._end(service, name, lambda: self.node.create_client(service, name))
        self.wait_until(client.service_is_ready, f"the service {self._full(name)}", timeout)
        answer = client.call_async(request or service.Request())
        self.wait_until(answer.done, f"an answer from {self._full(name)}", timeout)
        return answer.result()

    def publish(self, topic: str, message: Any, timeout: float = TIMEOUT) -> None:
        """Publish once somebody listens."""
        kind = type(message)
        publisher = self._end(
            kind, topic, lambda: self.node.create_publisher(kind, topic, RELIABLE)
        )
        what = f"a subscriber to {self._full(topic)}"
        self.wait_until(publisher.get_subscription_count, what, timeout)
        publisher.publish(message)

    def watch(self, kind: Any, topic: str, qos: QoSProfile = SENSOR, keep: int = 1) -> "Watch":
        """Follow a topic, keeping its last `keep` messages. A latched topic needs `LATCHED`."""
        watch = Watch(self, self._full(topic), keep)
        self.node.create_subscription(kind, topic, watch._receive, qos)
        return watch

    def get_parameter(self, node: str, name: str, timeout: float = TIMEOUT) -> Any:
        """Also the way to wait for a node: it asks again, as a new node can miss a request."""
        request, deadline = GetParameters.Request(names=[name]), time.monotonic() + timeout
        while True:
            patience = min(_ASK_AGAIN, timeout)
            try:
                answer = self.call(GetParameters, f"{node}/get_parameters", request, patience)
                break
            except UnavailableError:
                self._check()
                if time.monotonic() > deadline:
                    what = self._full(node)
                    raise UnavailableError(f"{what} did not answer in {timeout:g} s") from None
        values = answer.values
        if not values:
            raise InputError(f"{node} has no parameter '{name}'")
        return parameter_value_to_python(values[0])

    def set_parameters(
        self, node: str, values: Mapping[str, Any], timeout: float = TIMEOUT
    ) -> None:
        """Set all of a node's live parameters in `values`, or none and raise an InputError."""
        parameters = [
            Parameter(k, value=ros_value(v)).to_parameter_msg() for k, v in values.items()
        ]
        request = SetParametersAtomically.Request(parameters=parameters)
        name = f"{node}/set_parameters_atomically"
        result = self.call(SetParametersAtomically, name, request, timeout).result
        if not result.successful:
            raise InputError(result.reason)

    def _end(self, kind: Any, name: str, create: Callable[[], Any]) -> Any:
        if (kind, name) not in self._ends:
            self._ends[kind, name] = create()
        return self._ends[kind, name]

    def _full(self, name: str) -> str:
        return str(self.node.resolve_topic_name(name))


class Goal:
    """A goal that a server has taken."""

    def __init__(self, client: Client, handle: Any, what: str) -> None:
        self._client = client
        self._handle = handle
        self._what = what
        self._result = handle.get_result_async()

    @property
    def done(self) -> bool:
        return bool(self._result.done())

    def result(self, timeout: float) -> Any:
        """Wait for the result: `error_code` is zero on success. A time-out cancels nothing."""
        self._client.wait_until(self._result.done, f"the result of {self._what}", timeout)
        return self._result.result().result

    def cancel(self, timeout: float = TIMEOUT) -> Any:
        """Cancel, and return the result once the robot has stopped."""
        self._handle.cancel_goal_async()
        return self.result(timeout)


class Watch:
    """The latest `messages` of one topic, oldest first."""

    def __init__(self, client: Client, topic: str, keep: int) -> None:
        self.messages: deque[Any] = deque(maxlen=keep)
        self._client = client
        self._topic = topic
        self._wanted: Callable[[Any], object] | None = None
        self._found: list[Any] = []

    def wait(
        self, wanted: Callable[[Any], object] = lambda message: True, timeout: float = TIMEOUT
    ) -> Any:
        """The latest message if it is `wanted`, or else the next that is."""
        self._found = [m for m in list(self.messages)[-1:] if wanted(m)]
        self._wanted = wanted
        try:
            what = f"{'the right' if self.messages else 'a'} message on {self._topic}"
            return self._client.wait_until(lambda: self._found, what, timeout)[0]
        finally:
            self._wanted = None

    def _receive(self, message: Any) -> None:
        self.messages.append(message)
        if self._wanted and not self._found and self._wanted(message):
            self._found.append(message)

"""Command a running robot from a plain Python script. Every wait has a time-out.

with Client("snakeboard") as board:
    goal = board.send(Move, "move", Move.Goal(distance=5.0, duration=30.0))
    print(goal.result(timeout=60).message)
"""

import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from swinglab.arbitration.results import UnavailableError
from swinglab.errors import InputError
from swinglab_nodes.base.declarations import ros_value
from swinglab_nodes.base.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.base.spinning import destroy, new_executor
from swinglab_nodes.health.presence import Peer, Peers

__all__ = ["LATCHED", "RELIABLE", "Client", "Goal", "UnavailableError", "Watch"]

T = TypeVar("T")

TIMEOUT = 30.0
_SPIN = 0.05
_ASK_AGAIN = 2.0
_DISCOVERY = 0.1
_CATCH_UP = 0.5
"""Seconds of listening in which a node that has been started again would be heard."""


class Client:
    """A connection from a plain script to one running robot.

    It is a ROS node of its own, which receives only while one of its calls waits. Use it in a
    `with` block, or `close` it.

    Args:
        namespace: The robot's namespace, which relative names count from.
        domain_id: The ROS domain, or None for the environment's.
        check: Called throughout every wait, which it may end by raising.

    Attributes:
        node: The rclpy node.
        peers: The robot's nodes that have been heard, and whether they live.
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
        self.peers = Peers(self.node)
        self._feedback: deque[Callable[[], object]] = deque()
        self._spinning = self._in_feedback = False
        self._nested: InputError | None = None

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the ROS graph."""
        if self._context.ok():
            self._executor.shutdown()
            destroy(self.node)
            self._context.shutdown()

    def wait_until(self, condition: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
        """Receive messages until a condition holds.

        Args:
            condition: A function that returns something true once it does.
            what: What is awaited, in words, for the error message.
            timeout: The longest wait (s).

        Returns:
            What the condition returned.

        Raises:
            UnavailableError: If the time runs out.
        """
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            self._check()
            if time.monotonic() > deadline:
                raise UnavailableError(f"gave up after {timeout:g} s of waiting for {what}")
            self._spin()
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
        """Send a goal to an action, and wait until its server has taken it.

        Args:
            action: The action's type, such as `Move`.
            name: The action's name.
            goal: The goal.
            on_feedback: Called with each feedback message. It may use this client.
            timeout: The longest wait (s).

        Returns:
            The goal, to wait for or to cancel.

        Raises:
            UnavailableError: If the time runs out, or the node dies.
            InputError: If the server rejects the goal.
        """
        client = self._end(action, name, lambda: self._new_action_client(action, name))
        what = f"the action {self._full(name)}"
        service = f"{name}/_action/send_goal"
        self._find(
            service,
            lambda: self._has_one_server(service) and client.server_is_ready(),
            what,
            timeout,
        )
        sent = client.send_goal_async(
            goal, lambda message: self._feedback.append(partial(on_feedback, message.feedback))
        )
        servers = self._await(sent, service, [], f"{what} to take the goal", timeout)
        if not sent.result().accepted:
            raise InputError(f"{what} rejected the goal")
        taken = Goal(self, sent.result(), what)
        taken._service, taken._servers = service, servers
        return taken

    def call(self, service: Any, name: str, request: Any = None, timeout: float = TIMEOUT) -> Any:
        """Call a service.

        Args:
            service: The service's type, such as `Trigger`.
            name: The service's name.
            request: The request, or None for an empty one.
            timeout: The longest wait (s).

        Returns:
            The response.

        Raises:
            UnavailableError: If the time runs out, or the node dies.
        """
        client = self._end(service, name, lambda: self.node.create_client(service, name))
        self._find(name, client.service_is_ready, f"the service {self._full(name)}", timeout)
        answer = client.call_async(request or service.Request())
        self._await(answer, name, [], f"an answer from {self._full(name)}", timeout)
        return answer.result()

    def publish(self, topic: str, message: Any, timeout: float = TIMEOUT) -> None:
        """Publish a message, once somebody listens.

        Args:
            topic: The topic's name.
            message: The message.
            timeout: The longest wait (s).

        Raises:
            UnavailableError: If the time runs out.
        """
        kind = type(message)
        publisher = self._end(
            kind, topic, lambda: self.node.create_publisher(kind, topic, RELIABLE)
        )
        what = f"a subscriber to {self._full(topic)}"
        self.wait_until(publisher.get_subscription_count, what, timeout)
        publisher.publish(message)

    def watch(self, kind: Any, topic: str, qos: QoSProfile = SENSOR, keep: int = 1) -> "Watch":
        """Subscribe to a topic.

        Args:
            kind: The messages' type.
            topic: The topic's name.
            qos: Best effort by default. `RELIABLE` loses no message, and `LATCHED` also gets the
                last one that a latched topic had before.
            keep: How many of the latest messages to keep.

        Returns:
            The watch that holds them.
        """
        watch = Watch(self, self._full(topic), keep)
        self.node.create_subscription(kind, topic, watch._receive, qos)
        return watch

    def get_parameter(self, node: str, name: str, timeout: float = TIMEOUT) -> Any:
        """Read a node's parameter.

        It asks again if need be, as a new node can miss a request, so it also waits for a node.

        Args:
            node: The node's name.
            name: The parameter's dotted name.
            timeout: The longest wait (s).

        Returns:
            The value.

        Raises:
            UnavailableError: If the time runs out, or the node dies.
            InputError: If the node has no such parameter.
        """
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
        """Change some of a node's live parameters: all of them, or none.

        Args:
            node: The node's name.
            values: The new values, by their dotted names.
            timeout: The longest wait (s).

        Raises:
            UnavailableError: If the time runs out, or the node dies.
            InputError: If the node refuses one.
        """
        parameters = [
            Parameter(k, value=ros_value(v)).to_parameter_msg() for k, v in values.items()
        ]
        request = SetParametersAtomically.Request(parameters=parameters)
        name = f"{node}/set_parameters_atomically"
        result = self.call(SetParametersAtomically, name, request, timeout).result
        if not result.successful:
            raise InputError(result.reason)

    def _new_action_client(self, action: Any, name: str) -> ActionClient:
        """Nothing shows when the server has found it, and feedback before that is lost."""
        client, found = ActionClient(self.node, action, name), time.monotonic() + _DISCOVERY
        self.wait_until(lambda: time.monotonic() > found, "discovery")
        return client

    def _spin(self) -> None:
        """Receive once. The script's callbacks run after that, since a spin cannot be nested."""
        if self._spinning:
            self._nested = InputError("a Client cannot be called from a callback of its own `node`")
            raise self._nested
        self._spinning = True
        try:
            self._executor.spin_once(timeout_sec=_SPIN)
        except SystemError as error:  # what the events executor makes of a callback's exception
            raise (self._nested or error) from None
        finally:
            self._spinning, self._nested = False, None
        self.peers.check()
        while self._feedback and not self._in_feedback:
            self._in_feedback = True
            try:
                self._feedback.popleft()()
            finally:
                self._in_feedback = False

    def _find(self, service: str, ready: Callable[[], bool], what: str, timeout: float) -> None:
        """Wait for a server and, if it may be one of our nodes, for its sign of life."""
        name, patience = self._full(service), time.monotonic() + _CATCH_UP

        def found() -> bool:
            servers = self.peers.servers(name)
            if time.monotonic() > patience:
                _require_alive(servers, what)
            unheard = self.node.count_publishers("alive") > self.peers.count
            if not servers and unheard and time.monotonic() < patience + _ASK_AGAIN:
                return False
            return not any(peer.silent for peer in servers) and ready()

        self.wait_until(found, what, timeout)

    def _has_one_server(self, service: str) -> bool:
        """rclpy can abort the whole process when two servers accept one goal."""
        servers, duplicates = self.peers.servers(self._full(service)), self.peers.duplicates()
        if len(servers) > 1 and servers[0].sign.node in duplicates:
            raise UnavailableError(duplicates[servers[0].sign.node])
        return len(servers) <= 1

    def _await(
        self, future: Any, service: str, servers: list[Peer], what: str, timeout: float
    ) -> list[Peer]:
        """Wait while the server lives. `servers` is who that is, or empty until it is heard."""

        def done() -> bool:
            servers[:] = servers or self.peers.servers(self._full(service))
            if not future.done():
                _require_alive(servers, what)
            return bool(future.done())

        self.wait_until(done, what, timeout)
        return servers

    def _end(self, kind: Any, name: str, create: Callable[[], Any]) -> Any:
        if (kind, name) not in self._ends:
            self._ends[kind, name] = create()
        return self._ends[kind, name]

    def _full(self, name: str) -> str:
        return str(self.node.resolve_topic_name(name))


def _require_alive(servers: list[Peer], what: str) -> None:
    if servers and all(peer.silent for peer in servers):
        raise UnavailableError(f"gave up waiting for {what}, as {servers[0].fate}")


class Goal:
    """A goal that a server has taken, as `Client.send` returns it.

    Args:
        client: The client that sent it.
        handle: rclpy's handle of the goal.
        what: The action in words, for error messages.
    """

    def __init__(self, client: Client, handle: Any, what: str) -> None:
        self._client = client
        self._handle = handle
        self._what = what
        self._result = handle.get_result_async()
        self._service = ""
        self._servers: list[Peer] = []

    @property
    def done(self) -> bool:
        """Whether the result has been received."""
        return bool(self._result.done())

    @property
    def over(self) -> bool:
        """Whether it is done or its node has died, so that `result` will not wait."""
        self._servers[:] = self._servers or self._client.peers.servers(
            self._client._full(self._service)
        )
        return self.done or (bool(self._servers) and all(peer.silent for peer in self._servers))

    def result(self, timeout: float) -> Any:
        """Wait for the goal to end. A time-out cancels nothing.

        Args:
            timeout: The longest wait (s).

        Returns:
            The action's result, whose `error_code` is zero on success.

        Raises:
            UnavailableError: If the time runs out, or the node dies.
        """
        what = f"the result of {self._what}"
        self._client._await(self._result, self._service, self._servers, what, timeout)
        return self._result.result().result

    def cancel(self, timeout: float = TIMEOUT) -> Any:
        """Cancel the goal, and wait until the robot has stopped.

        Args:
            timeout: The longest wait (s).

        Returns:
            The action's result.

        Raises:
            UnavailableError: If the time runs out, or the node dies.
        """
        self._handle.cancel_goal_async()
        return self.result(timeout)


class Watch:
    """A subscription to one topic, as `Client.watch` returns it.

    Args:
        client: The client that receives for it.
        topic: The topic's full name.
        keep: How many messages to keep.

    Attributes:
        messages: The latest messages, oldest first.
    """

    def __init__(self, client: Client, topic: str, keep: int) -> None:
        self.messages: deque[Any] = deque(maxlen=keep)
        self._client = client
        self._topic = topic
        self._unseen: deque[Any] | None = None

    def wait(
        self, wanted: Callable[[Any], object] = lambda message: True, timeout: float = TIMEOUT
    ) -> Any:
        """Wait for a message.

        Args:
            wanted: A function that says whether a message will do.
            timeout: The longest wait (s).

        Returns:
            The latest message if it will do, or else the next that will.

        Raises:
            UnavailableError: If the time runs out.
        """
        outer, unseen = self._unseen, deque(list(self.messages)[-1:])

        def find() -> list[Any]:
            while unseen:
                if wanted(message := unseen.popleft()):
                    return [message]
            return []

        self._unseen = unseen
        try:
            what = f"{'the right' if self.messages else 'a'} message on {self._topic}"
            return self._client.wait_until(find, what, timeout)[0]
        finally:
            self._unseen = outer

    def _receive(self, message: Any) -> None:
        self.messages.append(message)
        if self._unseen is not None:
            self._unseen.append(message)

"""The robot's topics, services and actions, used without ever waiting for them."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from swinglab.arbitration.results import UnavailableError
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.health.presence import Peer, Peers

ANSWER_TIMEOUT = 20.0

Handler = Callable[[Any], object]


class Newest:
    """A topic that comes faster than it is drawn, so only what is taken gets decoded."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile = SENSOR) -> None:
        self._kind = kind
        self._data: bytes | None = None
        self._node = node
        self._subscribe = partial(node.create_subscription, kind, topic, self._keep, qos, raw=True)
        self._subscription = self._subscribe()

    def renew(self) -> None:
        """Subscribe anew, so that each living publisher sends its latched message again."""
        self._node.destroy_subscription(self._subscription)
        self._data, self._subscription = None, self._subscribe()

    def take(self) -> Any:
        """The newest message since the last call, or None."""
        data, self._data = self._data, None
        return None if data is None else deserialize_message(data, self._kind)

    def _keep(self, data: bytes) -> None:
        self._data = data


class _Request(NamedTuple):
    """`servers` are the processes that offered the service or action when it was sent."""

    name: str
    future: Any
    then: Handler
    deadline: float
    servers: list[Peer]


class Remote:
    """Makes clients early, so that they have found their servers by the first click.

    Answers are handed over by `deliver`, which also reports those that will never come.
    """

    def __init__(self, node: Node, peers: Peers) -> None:
        self._node, self._peers = node, peers
        self._clients: dict[str, Any] = {}
        self._waiting: list[_Request] = []

    def add_service(self, kind: Any, *names: str) -> None:
        self._clients |= {name: self._node.create_client(kind, name) for name in names}

    def add_action(self, kind: Any, name: str) -> None:
        self._clients[name] = ActionClient(self._node, kind, name)

    def offers(self, name: str) -> bool:
        client = self._clients[name]
        if any(peer.silent for peer in self._servers(name)):
            return False
        is_action = isinstance(client, ActionClient)
        return bool(client.server_is_ready() if is_action else client.service_is_ready())

    def awaits(self, name: str) -> bool:
        return any(request.name == name for request in self._waiting)

    def call(self, name: str, then: Handler, **fields: Any) -> None:
        client = self._ready(name)
        self._await(name, client.call_async(client.srv_type.Request(**fields)), then)

    def send(self, name: str, goal: Any, then: Handler, on_feedback: Handler) -> None:
        def taken(handle: Any) -> None:
            if not handle.accepted:
                raise UnavailableError(f"{self._full(name)} did not take the goal")
            result = handle.get_result_async()
            self._await(name, result, lambda answer: then(answer.result), float("inf"))

        sent = self._ready(name).send_goal_async(goal, lambda news: on_feedback(news.feedback))
        self._await(name, sent, taken)

    def deliver(self) -> None:
        for request in list(self._waiting):
            if request.future.done():
                self._waiting.remove(request)
                request.then(request.future.result())
            elif time.monotonic() > request.deadline or self._is_orphaned(request):
                self._waiting.remove(request)
                request.future.cancel()
                raise UnavailableError(f"{self._full(request.name)} did not answer")

    def _is_orphaned(self, request: _Request) -> bool:
        """Signs of life decide where there are any, since DDS's graph wavers after a respawn."""
        if request.servers:
            return all(peer.silent for peer in request.servers)
        return not self.offers(request.name)

    def _servers(self, name: str) -> list[Peer]:
        is_action = isinstance(self._clients[name], ActionClient)
        return self._peers.servers(self._full(f"{name}/_action/send_goal" if is_action else name))

    def _await(
        self, name: str, future: Any, then: Handler, timeout: float = ANSWER_TIMEOUT
    ) -> None:
        deadline = time.monotonic() + timeout
        self._waiting.append(_Request(name, future, then, deadline, self._servers(name)))

    def _ready(self, name: str) -> Any:
        if not self.offers(name):
            raise UnavailableError(f"no running node offers {self._full(name)}")
        return self._clients[name]

    def _full(self, name: str) -> str:
        return str(self._node.resolve_service_name(name))

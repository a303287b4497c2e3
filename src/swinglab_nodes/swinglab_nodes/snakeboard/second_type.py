"""Topics on which two types of message are in common use, such as `Twist` and `TwistStamped`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.health.mismatches import type_name

_SEARCH_PERIOD, _POLL_PERIOD = 0.25, 0.02


class SecondType:
    """Hears a topic in a type other than the one that the node has subscribed to.

    A DDS participant can have only one type for each topic. So this starts another, once a
    publisher of the second type has appeared, and polls it from the node's own thread.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        kind: type,
        topic: str,
        callback: Callable[[Any], object],
        qos: QoSProfile,
    ) -> None:
        self._node, self._kind, self._qos, self._callback = node, kind, qos, callback
        self._name, self._topic = topic, node.resolve_topic_name(topic)
        self._heard: list[Any] = []
        node.diagnostics.also_heard.add((self._topic, kind))
        self._search = node.every(_SEARCH_PERIOD, self._look)

    def _look(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        if any(each.topic_type == type_name(self._kind) for each in publishers):
            self._search.cancel()
            self._listen()

    def _listen(self) -> None:
        node, context = self._node, Context()
        rclpy.init(
            args=[],
            context=context,
            domain_id=node.context.get_domain_id(),
            signal_handler_options=SignalHandlerOptions.NO,
        )
        listener = Node(
            f"_{node.get_name()}_{self._kind.__name__}",
            namespace=node.get_namespace(),
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        listener.create_subscription(self._kind, self._topic, self._heard.append, self._qos)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(listener)
        node.every(_POLL_PERIOD, partial(self._poll, executor))
        for finaliser in (context.shutdown, listener.destroy_node, executor.shutdown):
            node.at_exit(finaliser)

    def _poll(self, executor: SingleThreadedExecutor) -> None:
        for _ in range(self._qos.depth):
            executor.spin_once(timeout_sec=0)
            if not self._heard:
                return
            self._node.receive(self._name, self._callback, self._heard.pop())

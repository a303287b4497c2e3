"""A subscription to images that suits whichever camera publishes them."""

from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import NEWEST, SENSOR

_CHECK_PERIOD = 0.5


class ImageFeed:
    """Reliable while every publisher is, and best effort otherwise.

    Best effort alone hears any camera, but loses an image with each lost fragment: about half of
    all 640x480 images, even on one machine.

    Args:
        node: The node that subscribes.
        topic: The images' topic.
        callback: Takes each image.
        depth: How many images may wait for the callback, before the oldest is dropped.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        topic: str,
        callback: Callable[[Image], None],
        depth: int = NEWEST.depth,
    ) -> None:
        self._node, self._topic, self._callback = node, topic, callback
        self._reliable = QoSProfile(depth=depth)
        self._best_effort = QoSProfile(
            depth=max(depth, SENSOR.depth), reliability=SENSOR.reliability
        )
        self._qos = self._reliable
        self._subscription: Any = None
        self._match()
        node.every(_CHECK_PERIOD, self._match)

    def _match(self) -> None:
        if self._subscription is None:
            self._subscription = self._node.subscribe(Image, self._topic, self._callback, self._qos)
            return
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offers = {publisher.qos_profile.reliability for publisher in publishers}
        wanted = self._best_effort if ReliabilityPolicy.BEST_EFFORT in offers else self._reliable
        if offers and wanted is not self._qos:
            # The new one waits for the next check. Fast DDS 2.14 loops for ever in a reliable
            # reader that gets part of an image which was meant for the reader before it.
            self._node.destroy_subscription(self._subscription)
            self._qos, self._subscription = wanted, None

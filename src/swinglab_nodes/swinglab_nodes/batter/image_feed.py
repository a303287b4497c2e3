"""A subscription to images that suits whichever camera publishes them."""

from collections.abc import Callable
from typing import Any

from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image

from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import NEWEST, SENSOR

_CHECK_PERIOD = 0.5


class ImageFeed:
    """Reliable while every publisher is, and best effort otherwise.

    Best effort alone hears any camera, but loses an image with each lost fragment: about half of
    all 640x480 images, even on one machine.
    """

    def __init__(self, node: RobotNode[Any], topic: str, callback: Callable[[Image], None]) -> None:
        self._node, self._topic, self._callback = node, topic, callback
        self._qos = SENSOR
        self._subscription = node.subscribe(Image, topic, callback, self._qos)
        node.every(_CHECK_PERIOD, self._match)

    def _match(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offers = {publisher.qos_profile.reliability for publisher in publishers}
        wanted = SENSOR if ReliabilityPolicy.BEST_EFFORT in offers else NEWEST
        if offers and wanted is not self._qos:
            self._node.destroy_subscription(self._subscription)
            self._qos = wanted
            self._subscription = self._node.subscribe(Image, self._topic, self._callback, wanted)

"""A subscription to images that suits whichever camera publishes them."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import NEWEST, SENSOR
from swinglab_nodes.health.mismatches import type_name

_CHECK_PERIOD = 0.5

AnyImage: TypeAlias = Image | CompressedImage


class _Source(NamedTuple):
    kind: type
    topic: str
    is_reliable: bool = True


class ImageFeed:
    """Takes raw images, or compressed ones as the parameter `image_transport` says.

    It is reliable while every publisher is, and best effort otherwise. Best effort alone hears any
    camera, but loses an image with each lost fragment: about half of all 640x480 images, even on
    one machine.

    Args:
        node: The node that subscribes.
        topic: The raw images' topic. Compressed ones may be on it too, or on its `/compressed`.
        callback: Takes each image.
        depth: How many images may wait for the callback, before the oldest is dropped.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        topic: str,
        callback: Callable[[AnyImage], None],
        depth: int = NEWEST.depth,
    ) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        # The topic may be remapped, and its compressed one then goes with it.
        below = f"{node.resolve_topic_name(topic)}/compressed"
        raw = [_Source(Image, topic)]
        compressed = [_Source(CompressedImage, below), _Source(CompressedImage, topic)]
        choices = {"auto": raw + compressed, "raw": raw, "compressed": compressed}
        self._choices: list[_Source] = choices[node.settings.image_transport]
        self._source = self._choices[0]
        self._subscription: Any = None
        self._match()
        node.every(_CHECK_PERIOD, self._match)

    def _match(self) -> None:
        if self._subscription is None:
            kind, topic, is_reliable = self._source
            qos = QoSProfile(depth=self._depth)
            if not is_reliable:
                qos.depth, qos.reliability = max(qos.depth, SENSOR.depth), SENSOR.reliability
            self._subscription = self._node.subscribe(kind, topic, self._callback, qos)
        elif (wanted := self._offered()) and wanted != self._source:
            # The new one waits for the next check. Fast DDS 2.14 loops for ever in a reliable
            # reader that gets part of an image which was meant for the reader before it.
            self._node.destroy_subscription(self._subscription)
            self._source, self._subscription = wanted, None

    def _offered(self) -> _Source | None:
        """The first of the choices that has a publisher."""
        for choice in self._choices:
            ends = self._node.get_publishers_info_by_topic(
                self._node.resolve_topic_name(choice.topic)
            )
            fitting = (each for each in ends if each.topic_type == type_name(choice.kind))
            if offers := {each.qos_profile.reliability for each in fitting}:
                return choice._replace(is_reliable=ReliabilityPolicy.BEST_EFFORT not in offers)
        return None

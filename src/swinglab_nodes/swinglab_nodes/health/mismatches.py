"""Publishers that DDS does not connect to a node, although they are on a topic that it takes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


def type_name(kind: type) -> str:
    """A message type as the ROS graph names it, such as `geometry_msgs/msg/Twist`."""
    return "/".join([*kind.__module__.split(".")[:2], kind.__name__])


def mismatches(node: Node, also_heard: Collection[tuple[str, type]] = ()) -> Iterator[str]:
    """Say why each such publisher is not heard. `also_heard` has topics and types that are."""
    topics: dict[str, list[Any]] = defaultdict(list)
    for subscription in node.subscriptions:
        topics[subscription.topic_name].append(subscription)
    for topic, subscriptions in topics.items():
        own = type_name(subscriptions[0].msg_type)
        others = [type_name(kind) for name, kind in also_heard if name == topic]
        for publisher in node.get_publishers_info_by_topic(topic):
            if publisher.topic_type == own:
                lacks = [_lack(publisher.qos_profile, each.qos_profile) for each in subscriptions]
                if all(lacks):
                    yield f"a publisher on {topic} is not heard: its QoS must be {lacks[-1]}"
            elif publisher.topic_type not in others:
                yield (
                    f"a publisher on {topic} is not heard: it gives {publisher.topic_type}, "
                    f"but the type must be {' or '.join([own, *others])}"
                )


def _lack(offered: QoSProfile, wanted: QoSProfile) -> str:
    """What a subscription asks for and a publisher does not offer, or empty text."""
    reliabilities = offered.reliability, wanted.reliability
    if reliabilities == (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE):
        return "reliable, not best-effort"
    durabilities = offered.durability, wanted.durability
    if durabilities == (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL):
        return "transient-local (latched), not volatile"
    return ""

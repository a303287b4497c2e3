"""Other nodes that do one of our jobs, and to which that job is then left."""

from collections.abc import Iterable
from typing import Any

from rclpy.node import Node

_UNKNOWN_NODE = "_NODE_NAME_UNKNOWN_"


def other_server(node: Node, action: str) -> str:
    """The name of another node that serves this action, in any type, or empty text."""
    return min(publishers(node, f"{action}/_action/status"), default="")


def converter(node: Node, takes: str, gives: str) -> str:
    """The name of another node that subscribes to one topic and publishes the other, or empty text.

    Examples are a localiser, from `initialpose` to `/tf`, and one that turns `joy` into `cmd_vel`.
    """
    readers = _others(node, node.get_subscriptions_info_by_topic(node.resolve_topic_name(takes)))
    return min(readers and readers & publishers(node, gives), default="")


def publishers(node: Node, topic: str) -> set[str]:
    """The names of the other nodes that publish a topic."""
    return _others(node, node.get_publishers_info_by_topic(node.resolve_topic_name(topic)))


def _others(node: Node, ends: Iterable[Any]) -> set[str]:
    return {each.node_name for each in ends} - {node.get_name(), _UNKNOWN_NODE}

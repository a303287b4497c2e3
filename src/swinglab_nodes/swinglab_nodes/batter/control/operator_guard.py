"""Notices when a rig's operator, on another machine, can no longer stop it."""

from collections.abc import Callable
from typing import Any

from std_msgs.msg import Empty

from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.health.silence import SilenceWatch


class OperatorGuard:
    """Calls `halt` when `heartbeat` stops. The rig is to stay disarmed while there is a problem."""

    def __init__(self, node: RobotNode[Any], timeout: float, halt: Callable[[str], object]) -> None:
        self._watch = SilenceWatch(node, "heartbeat", timeout, lambda _: halt(self.problem))
        # Best effort, so that no old heartbeat is delivered late.
        node.subscribe(Empty, "heartbeat", lambda _: self._watch.heard(), SENSOR)

    @property
    def problem(self) -> str:
        return "" if self._watch.fresh else f"no link to the operator: {self._watch.reason}"

"""A serial link's health, on `/diagnostics` (REP 107) and in the log."""

from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from swinglab.links.port import LinkStatus, SerialLink
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.health.diagnostics import Report

TOLERATED_SHARE = 0.05
"""The share of a period's frames that may be rejected without a warning."""


class LinkDiagnostics:
    """Reports once a second. `extra` gives more values, and `fault` the device's own, or ''."""

    def __init__(
        self,
        node: RobotNode[Any],
        link: SerialLink[Any],
        extra: Callable[[], Mapping[str, object]] = dict,
        fault: Callable[[], str] = str,
    ) -> None:
        self._node, self._link, self._extra, self._fault = node, link, extra, fault
        self._last = link.status()
        node.diagnostics.describe("serial link", self._last.port, self._report)

    def _report(self) -> Report:
        status = self._link.status()
        level, message = self._judge(status)
        if status.message != self._last.message:
            if status.state in ("listening", "receiving"):
                self._node.get_logger().info(status.message)
            else:
                self._node.get_logger().warning(status.message)
        self._last = status
        values = {
            "connection": status.state,
            "baud": status.baud,
            "rate": f"{status.rate:.1f}",
            "frames": status.frames,
            "rejected": status.rejected,
            "unsent": status.unsent,
            "connections": status.connections,
            **self._extra(),
        }
        return level, message, values

    def _judge(self, status: LinkStatus) -> tuple[bytes, str]:
        if status.state != "receiving":
            waiting = status.state == "listening"
            return DiagnosticStatus.WARN if waiting else DiagnosticStatus.ERROR, status.message
        if fault := self._fault():
            return DiagnosticStatus.ERROR, fault
        rejected = status.rejected - self._last.rejected
        if rejected > TOLERATED_SHARE * (status.frames - self._last.frames):
            return DiagnosticStatus.WARN, f"{rejected} bad frames in a second: check the cable"
        return DiagnosticStatus.OK, status.message

"""A node's health, on `/diagnostics` (REP 107)."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.health.mismatches import mismatches
from swinglab_nodes.health.presence import PROCESS, Peers

Report = tuple[bytes, str, Mapping[str, object]]
"""A DiagnosticStatus level, a message, and values by name."""

PERIOD = 1.0
_NOTICE_TIME = 10.0
"""For this many seconds a notice is shown, unless it is given again."""


class _Notice(NamedTuple):
    text: str
    warning: bool
    until: float


class Diagnostics:
    """One status, named "namespace/node: subject": the node's own report, and its peers' troubles.

    `warnings` are functions that each give a problem in words, or nothing. A publisher that the
    node cannot hear is a warning too, unless its topic and type are in `also_heard`.
    """

    def __init__(self, node: Node, peers: Peers) -> None:
        self.warnings: list[Callable[[], str]] = []
        self.also_heard: set[tuple[str, type]] = set()
        self._node, self._peers = node, peers
        self._notices: dict[str, _Notice] = {}
        self._duplicates: dict[str, str] = {}
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self.describe("node", PROCESS, lambda: (DiagnosticStatus.OK, "running", {}))

    def describe(self, subject: str, hardware: str, diagnose: Callable[[], Report]) -> None:
        """Have `diagnose()` give the node's own report."""
        self._subject, self._hardware, self._diagnose = subject, hardware, diagnose

    def show(self, subject: str, text: str, warning: bool = True) -> None:
        """Add `text` to the status for a few seconds, in place of the last on that subject."""
        self._notices[subject] = _Notice(text, warning, time.monotonic() + _NOTICE_TIME)

    def report(self, subject: str, text: str, warning: bool = True) -> None:
        """Show `text`, and log it unless it is being shown. Call this for as long as it is true."""
        if subject not in self._notices or self._notices[subject].text != text:
            if warning:
                self._node.get_logger().warning(text)
            else:
                self._node.get_logger().info(text)
        self.show(subject, text, warning)

    def publish(self) -> None:
        now = time.monotonic()
        for text in mismatches(self._node, self.also_heard):
            self.report(text, text)
        self._notices = {k: notice for k, notice in self._notices.items() if now < notice.until}
        level, message, values = self._diagnose()
        deaths = [peer.fate for peer in self._peers.gone() if not peer.sign.leaving]
        warnings = [*deaths, *filter(None, (warning() for warning in self.warnings))]
        warnings += [notice.text for notice in self._notices.values() if notice.warning]
        remarks = [notice.text for notice in self._notices.values() if not notice.warning]
        before, self._duplicates = self._duplicates, self._peers.duplicates()
        for node in self._duplicates.keys() - before.keys():
            self._node.get_logger().error(self._duplicates[node])
        if problems := [*self._duplicates.values(), *warnings]:
            own = [] if level == DiagnosticStatus.OK else [message]
            message = "; ".join(dict.fromkeys([*own, *problems]))
            level = max(
                level, DiagnosticStatus.ERROR if self._duplicates else DiagnosticStatus.WARN
            )
        entry = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {self._subject}",
            message="; ".join([message, *remarks]),
            hardware_id=self._hardware,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[entry])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

"""A node's health, on `/diagnostics` (REP 107)."""

from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.health.presence import PROCESS, Peers

Report = tuple[bytes, str, Mapping[str, object]]
"""A DiagnosticStatus level, a message, and values by name."""

PERIOD = 1.0


class Diagnostics:
    """One status, named "namespace/node: subject": the node's own report, and its peers' troubles.

    `warnings` are functions that each give a problem in words, or nothing.
    """

    def __init__(self, node: Node, peers: Peers) -> None:
        self.warnings: list[Callable[[], str]] = []
        self._node, self._peers = node, peers
        self._duplicates: dict[str, str] = {}
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self.describe("node", PROCESS, lambda: (DiagnosticStatus.OK, "running", {}))

    def describe(self, subject: str, hardware: str, diagnose: Callable[[], Report]) -> None:
        """Have `diagnose()` give the node's own report."""
        self._subject, self._hardware, self._diagnose = subject, hardware, diagnose

    def publish(self) -> None:
        level, message, values = self._diagnose()
        deaths = [peer.fate for peer in self._peers.gone() if not peer.sign.leaving]
        warnings = [*deaths, *filter(None, (warning() for warning in self.warnings))]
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
            message=message,
            hardware_id=self._hardware,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[entry])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

"""How each of a robot's nodes is, from its signs of life and its diagnostics."""

from typing import Literal, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.health.presence import Peers

Level = Literal["ok", "warning", "error", "dead"]
_LEVELS: dict[bytes, Level] = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warning"}


class Health(NamedTuple):
    """`message` is empty until the node has reported."""

    level: Level
    message: str


class Overview:
    def __init__(self, node: Node, peers: Peers) -> None:
        self._peers, self._namespace = peers, node.get_namespace().strip("/")
        self._reports: dict[str, Health] = {}
        node.create_subscription(DiagnosticArray, "/diagnostics", self._hear, RELIABLE)

    def nodes(self) -> dict[str, Health]:
        """Every node that has been heard, by name."""
        found = {name: self._reports.get(name, Health("ok", "")) for name in self._peers.names}
        found |= {name: Health("error", news) for name, news in self._peers.duplicates().items()}
        found |= {name: Health("dead", f"{name} has fallen silent") for name in self._peers.quiet()}
        found |= {peer.sign.node: Health("dead", peer.fate) for peer in self._peers.gone()}
        return dict(sorted(found.items()))

    def _hear(self, report: DiagnosticArray) -> None:
        for status in report.status:
            namespace, _, node = status.name.partition(":")[0].rpartition("/")
            if namespace == self._namespace:
                self._reports[node] = Health(_LEVELS.get(status.level, "error"), status.message)

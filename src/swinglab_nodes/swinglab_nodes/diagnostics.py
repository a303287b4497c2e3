"""A node's health, on `/diagnostics` (REP 107)."""

from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from swinglab_nodes.conversions import header
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import RELIABLE

Report = tuple[bytes, str, Mapping[str, object]]
"""A DiagnosticStatus level, a message, and values by name."""

_PERIOD = 1.0


class Diagnostics:
    """Publishes `diagnose()` once a second, as "namespace/node: subject"."""

    def __init__(
        self, node: RobotNode[Any], subject: str, hardware: str, diagnose: Callable[[], Report]
    ) -> None:
        self._node, self._hardware, self._diagnose = node, hardware, diagnose
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: {subject}"
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        node.every(_PERIOD, self._publish)

    def _publish(self) -> None:
        level, message, values = self._diagnose()
        entry = DiagnosticStatus(
            level=level,
            name=self._name,
            message=message,
            hardware_id=self._hardware,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        self._publisher.publish(DiagnosticArray(header=header(self._node.now()), status=[entry]))

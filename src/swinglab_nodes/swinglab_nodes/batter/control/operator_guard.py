"""Keeps a rig disarmed while its operator, on another machine, cannot stop it."""

from collections.abc import Callable
from typing import Any

from std_msgs.msg import Empty
from std_srvs.srv import SetBool

from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.health.silence import SilenceWatch

_RETRY_PERIOD = 0.2


class OperatorGuard:
    """Calls `halt` and disarms when `heartbeat` stops. Only the operator arms the rig again."""

    def __init__(
        self,
        node: RobotNode[Any],
        timeout: float,
        is_armed: Callable[[], bool],
        halt: Callable[[str], object],
    ) -> None:
        self._is_armed = is_armed
        self._halt = halt
        self._watch = SilenceWatch(node, "heartbeat", timeout, self._on_silence)
        self._arm = node.create_client(SetBool, "arm")
        self._request: Any = None
        # Best effort, so that no old heartbeat is delivered late.
        node.subscribe(Empty, "heartbeat", lambda _: self._watch.heard(), SENSOR)
        node.every(_RETRY_PERIOD, self._disarm)

    @property
    def problem(self) -> str:
        return "" if self._watch.fresh else f"no link to the operator: {self._watch.reason}"

    def _on_silence(self, _: str) -> None:
        self._halt(self.problem)
        self._disarm()

    def _disarm(self) -> None:
        if self.problem and self._is_armed() and self._arm.service_is_ready():
            if self._request is not None and not self._request.done():
                self._arm.remove_pending_request(self._request)
            self._request = self._arm.call_async(SetBool.Request(data=False))

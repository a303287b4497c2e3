"""Disarms the rig from the state machine's side."""

from collections.abc import Callable
from typing import Any

from std_srvs.srv import SetBool

from swinglab_nodes.base.node import RobotNode

_RETRY_PERIOD = 0.2


class Disarmer:
    """Asks the rig to disarm, again and again for as long as `is_wanted` says so."""

    def __init__(self, node: RobotNode[Any], is_wanted: Callable[[], bool]) -> None:
        self._is_wanted = is_wanted
        self._arm = node.create_client(SetBool, "arm")
        self._request: Any = None
        node.every(_RETRY_PERIOD, self.check)

    def check(self) -> None:
        if self._is_wanted() and self._arm.service_is_ready():
            if self._request is not None and not self._request.done():
                self._arm.remove_pending_request(self._request)
            self._request = self._arm.call_async(SetBool.Request(data=False))

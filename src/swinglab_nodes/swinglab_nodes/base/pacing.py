"""A simulated clock waits for its controller, so that a fast run behaves as one in real time."""

import math
import time
from typing import Any

from swinglab_msgs.msg import Pace
from swinglab_nodes.base.conversions import to_seconds, to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE

_CREEP = 0.05, 0.005
"""Every so many seconds of waiting, the clock goes on by so many, so that no topic falls silent."""
_EXPIRY = 1.5


class Pacer:
    """The controller's side."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._publisher = node.create_publisher(Pace, "pace", RELIABLE)
        self._in_use, self._until, self._after = node.sim_time, 0.0, 0.0

    def note_command(self) -> None:
        """Call this just before sending a command that the simulator must have first."""
        self._after = time.time()

    def allow(self, until: float) -> None:
        """Let the clock go to this ROS time, or run free if it is 0. Say it every second."""
        if self._in_use and (until or self._until):
            self._until, self._after = until, self._after if until else 0.0
            self._publisher.publish(Pace(until=to_stamp(until), after=to_stamp(self._after)))


class Paced:
    """The simulator's side."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._node = node
        self._until, self._commanded, self._heard, self._stepped = math.inf, 0.0, 0.0, 0.0
        self._waiting: list[tuple[float, float, float]] = []
        node.subscribe(Pace, "pace", self._hear)

    def note_command(self) -> None:
        """Call this while handling a command."""
        self._commanded = self._node.sent

    def _hear(self, message: Pace) -> None:
        self._heard = time.monotonic()
        if until := to_seconds(message.until):
            self._waiting.append((until, to_seconds(message.after), self._heard))
            self._until = 0.0 if self._until == math.inf else self._until
        else:
            self._until, self._waiting = math.inf, []

    def limit(self, present: float, wanted: float) -> float:
        """How far the clock may go now."""
        now = time.monotonic()
        for entry in list(self._waiting):
            until, after, heard = entry
            if after <= self._commanded or now > heard + _EXPIRY:
                self._until = until
                self._waiting.remove(entry)
        if now > self._heard + _EXPIRY:
            self._until, self._waiting = math.inf, []
        allowed = self._until if self._until > present + 1e-4 else present
        if allowed == present and now > self._stepped + _CREEP[0]:
            allowed += _CREEP[1]
        if allowed > present:
            self._stepped = now
        return min(wanted, allowed)

"""`joint_states`, with the messages that cannot be true left out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import JointState

from swinglab.arrays import Array
from swinglab.differences import WINDOW, RateEstimator
from swinglab.errors import InputError
from swinglab_nodes.base.conversions import read_joint_state, to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR

_MAX_ANGLE = 1000.0
_NOISE = 0.5
"""Radians by which a joint may seem to outrun its rate."""
_LONGEST_GAP = 2.0


class Joints(NamedTuple):
    """Angles (rad) and rates (rad/s) at the ROS time `stamp`."""

    stamp: float
    angles: Array
    rates: Array


class JointFeed:
    """Passes on each state in which no joint is faster than `max_rate`.

    A jump in angle or in time, as after a reset, counts only from its second state on. Rates that
    the hardware does not measure are estimated from the last `window` seconds of angles.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        names: Sequence[str],
        max_rate: float,
        on_state: Callable[[Joints], object],
        qos: Any = SENSOR,
        window: float = WINDOW,
    ) -> None:
        self._node, self._names, self._max_rate, self._on_state = node, names, max_rate, on_state
        self.given: Sequence[str] = ()
        """All the names in the last message that had these joints."""
        self._last: Joints | None = None
        self._estimator = RateEstimator(max_rate, window)
        node.subscribe(JointState, "joint_states", self._hear, qos)

    def _hear(self, message: JointState) -> None:
        if not self._node.peers.knows_stop:  # Nothing moves without joint states.
            return
        if (values := read_joint_state(message, self._names)) is None:
            return
        self.given = message.name
        state = Joints(to_seconds(message.header.stamp) or self._node.now(), *values)
        if (np.abs(state.angles) > _MAX_ANGLE).any() or (
            np.abs(state.rates) > self._max_rate
        ).any():
            raise InputError(
                f"it is implausible: positions must be within ±{_MAX_ANGLE:g} rad, and velocities "
                f"within ±{self._max_rate:g} rad/s"
            )
        if (lacking := np.isnan(state.rates)).any():
            state.rates[lacking] = self._estimator.rates(state.stamp, state.angles)[lacking]
        earlier, self._last = self._last, None
        if earlier is None or self._follows(state, earlier):
            self._last = state
            self._on_state(state)

    def _follows(self, state: Joints, earlier: Joints) -> bool:
        gap, fastest = abs(state.stamp - earlier.stamp), np.abs([state.rates, earlier.rates]).max()
        near = np.abs(state.angles - earlier.angles).max() <= _NOISE + fastest * gap
        return bool(near) and gap <= _LONGEST_GAP * self._node.launch_settings.speed

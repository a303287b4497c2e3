"""The joints' hard limits. The optimiser's own limits are only penalties."""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.step import ANGLES, RATES
from swinglab.snakeboard.planning.shaping import TORQUE_SHARE, halt, rotor_acceleration
from swinglab.trajectory import Trajectory

_TURNING_IN = 18
"""In this many steps, which is one stroke, a platform can turn from one end to the other."""
_LONGEST_ENDING = 300
"""The joints are given at most this many steps to come to rest."""


class Limiter:
    """Turns the joints' accelerations, a row for each step of `dt`, into a trajectory."""

    def __init__(self, board: Board, limits: Limits, dt: float) -> None:
        self._board, self._limits, self._dt = board, limits, dt
        share, platform = TUNING.hard_share, limits.platform_acceleration
        rotor = limits.torque / board.rotor_inertia
        self._bounds = np.array(
            [
                share * np.array(limits.angles),
                [share * limits.rate] * 3,
                *(
                    [share * platform * dt] * 2 + [rotor_share * rotor * dt]
                    for rotor_share in (math.inf, 2, TORQUE_SHARE)
                ),
            ]
        )
        self._gentle = TUNING.soft_share * np.array(
            [platform, platform, rotor_acceleration(board, limits)]
        )

    def trajectory(self, state: Array, pushes: Array) -> Trajectory:
        """From the joints of `state`, as near to `pushes` as the limits allow, and then to rest."""
        angles, rates, dt = state[ANGLES], state[RATES], self._dt
        if (np.abs(angles + rates * dt / 2) > self._limits.angles).any():  # One step is too long.
            return halt(angles, rates, self._board, self._limits)
        rows = np.zeros((len(pushes) + _LONGEST_ENDING, 6))
        rows[0] = *angles, *rates
        count = _limit(np.ascontiguousarray(pushes), self._bounds, dt, rows)
        return Trajectory(dt * np.arange(count), rows[:count, :3], rows[:count, 3:])

    def toward(self, state: Array, angles: Array, steps: int) -> Array:
        """The accelerations that lead the joints to `angles` soonest, without overshoot."""
        pushes = np.zeros((steps, 3))
        gaps, rates = TUNING.hard_share * angles - state[ANGLES], state[RATES].copy()
        _lead(gaps, rates, self._gentle, self._limits.rate, self._dt, pushes)
        return pushes

    def turning_in(self, state: Array) -> Array:
        """The accelerations that stop the rotor, and turn the platforms against each other."""
        front, back, rotor = state[ANGLES]
        side, rate = math.copysign(self._limits.platform_angle, front - back), state[RATES][2]
        rotor += rate * (abs(rate) / self._gentle[2] + self._dt) / 2
        pushes = self.toward(state, np.array([side, -side, rotor / TUNING.hard_share]), _TURNING_IN)
        (needed,) = np.nonzero((np.abs(pushes) > 1e-3 * self._gentle).any(axis=1))
        return pushes[: needed.max(initial=0) + 1]


@register_jitable
def _stoppable(room: float, change: float) -> float:
    """The fastest rate whose sum over the steps is `room`, if it shrinks by `change` in each."""
    return min(room, math.sqrt(2 * change * room + change**2 / 4) - change / 2)


@njit(cache=True, nogil=True)
def _limit(pushes: Array, bounds: Array, dt: float, rows: Array) -> int:
    """Fill in `rows` of angles and rates after the first, and return how many there are.

    The rows of `bounds` are for the angles, the rates, and three changes of rate in one step: the
    largest, the one that may be needed before an angle's bound, and the one that ends the motion.
    """
    k = 0
    while k < len(rows) - 1 and (k < max(len(pushes), 1) or rows[k, 3] or rows[k, 4] or rows[k, 5]):
        for j in range(3):
            widest, fastest, most = bounds[0, j], bounds[1, j], bounds[2, j]
            braking, ending, rate = bounds[3, j], bounds[4, j], rows[k, 3 + j]
            change = pushes[k, j] * dt if k < len(pushes) else min(max(-rate, -ending), ending)
            peak = rows[k, j] + rate * dt / 2
            back = min(_stoppable(max(widest + peak, 0.0) / dt, braking), fastest)
            on = min(_stoppable(max(widest - peak, 0.0) / dt, braking), fastest)
            rate = min(max(rate + min(max(change, -most), most), -back), on)
            rows[k + 1, j], rows[k + 1, 3 + j] = peak + rate * dt / 2, rate
        k += 1
    for j in range(3):
        rows[k, 3 + j] = 0.0
    return k + 1


@njit(cache=True, nogil=True)
def _lead(gaps: Array, rates: Array, most: Array, top: float, dt: float, pushes: Array) -> None:
    for j in range(3):
        gap, rate = gaps[j], rates[j]
        for k in range(len(pushes)):
            gap -= rate * dt / 2
            wanted = math.copysign(min(_stoppable(abs(gap) / dt, most[j] * dt), top), gap)
            pushes[k, j] = min(max((wanted - rate) / dt, -most[j]), most[j])
            rate += pushes[k, j] * dt
            gap -= rate * dt / 2

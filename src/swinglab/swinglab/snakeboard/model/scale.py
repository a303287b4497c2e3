"""A board's own units of length and time, in which one tuning serves boards of every size."""

import math
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.equations import Constants, direction

STROKE = 1.75
"""How many units of time one stroke takes."""


class Scale(NamedTuple):
    """The units, in metres and seconds. For the default board and limits both are 1."""

    length: float
    time: float

    @classmethod
    def of(cls, board: Board, limits: Limits) -> "Scale":
        return cls(board.size, stroke_time(board, limits) / STROKE)

    @property
    def speed(self) -> float:
        return self.length / self.time

    @property
    def state(self) -> tuple[float, ...]:
        """The unit of each of x, y, theta, w, the three angles and the three rates."""
        return self.length, self.length, 1, self.speed, 1, 1, 1, *[1 / self.time] * 3

    @property
    def row(self) -> Array:
        """The units of a state, followed by those of the three joints' accelerations."""
        return np.append(self.state, [self.time**-2] * 3)

    def constants(self, c: Constants) -> Constants:
        """The same board and ground, in these units."""
        area, acceleration = self.length**2, self.speed / self.time
        units = (self.length, area, area, area, acceleration, acceleration, acceleration, 1, 1, 1)
        pairs = zip(c, (*units, self.length), strict=True)
        return Constants(*(value / unit for value, unit in pairs))


def rotor_swing(limits: Limits) -> float:
    """The rotor's useful amplitude: a wider one only makes strokes slow (rad)."""
    return min(limits.rotor_angle, math.pi)


def stroke_time(board: Board, limits: Limits) -> float:
    """How long the slowest joint takes from one end of its range to the other (s)."""
    sweeps = (
        (rotor_swing(limits), limits.torque / board.rotor_inertia),
        (limits.platform_angle, limits.platform_acceleration),
    )
    times = []
    for angle, acceleration in sweeps:
        rate = min(limits.rate, math.sqrt(2 * angle * acceleration))
        times.append(2 * angle / rate + rate / acceleration)
    return max(times)


def thrust(board: Board, limits: Limits) -> float:
    """Roughly the mean acceleration that full strokes give (m/s²)."""
    c, angle, swing = Constants.of(board), limits.platform_angle, rotor_swing(limits)
    turning = direction(c, (angle, -angle), np.zeros(2))[0][2]
    rate = min(limits.rate, math.sqrt(2 * swing * limits.torque / board.rotor_inertia))
    return float(1.6 * turning * c.rotor * rate / stroke_time(board, limits))

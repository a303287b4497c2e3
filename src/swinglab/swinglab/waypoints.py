"""Points that may lack rates or have accelerations, joined as ros2_control joins them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BPoly

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.trajectory import MAX_POINTS, SAME_MOMENT, Trajectory

_Flags = NDArray[np.bool_]

CORNER = 0.001
"""Seconds before and after a corner over which the rate changes, as no joint's can jump."""
_CUBICS_IN_A_QUINTIC = 16
_STEEPEST_QUINTIC = 15 / 8
"""The top rate of a quintic from rest to rest, over its mean."""


class Waypoints(NamedTuple):
    """Times (s), with a row of angles (rad), rates and accelerations for each; NaN is not given.

    Two points are joined by a line, by a cubic if both have rates, and by a quintic if both have
    accelerations too.
    """

    times: Array
    positions: Array
    velocities: Array
    accelerations: Array

    def led_in(self, now: float, playing: Trajectory, max_rate: float = np.inf) -> "Waypoints":
        """Put the state of `playing` first, if the first point is still to come.

        A cubic lead-in, or one faster than `max_rate`, is left to the plant.
        """
        cubic = _given(self.velocities)[0] and not _given(self.accelerations)[0]
        if cubic or self.times[0] <= now + SAME_MOMENT:
            return self
        state = [playing.sample(now, derivative) for derivative in range(3)]
        steepness = _STEEPEST_QUINTIC if _given(self.velocities)[0] else 1.0
        way = steepness * np.abs(self.positions[0] - state[0]).max()
        if way > max_rate * (self.times[0] - now):
            return self
        rows = (np.vstack(pair) for pair in zip(state, self[1:], strict=True))
        return Waypoints(np.append(now, self.times), *rows)

    def trajectory(self) -> Trajectory:
        """The same motion in cubics. Raises an InputError if a rule is broken."""
        rated, accelerated = _given(self.velocities), _given(self.accelerations)
        if (accelerated & ~rated).any():
            raise InputError("a trajectory point with accelerations needs velocities too")
        cubics = Trajectory(self.times, self.positions, np.nan_to_num(self.velocities))
        cubics.require_rest_at_end()
        line, quintic = ~(rated[:-1] & rated[1:]), accelerated[:-1] & accelerated[1:]
        if not (line.any() or quintic.any()):
            return cubics
        spline, times = self._spline(line, quintic), self._knots(line, quintic)
        inside = np.minimum(times, cubics.end)
        return Trajectory(times, spline(inside), spline(inside, 1) * (times < cubics.end)[:, None])

    def _spline(self, line: _Flags, quintic: _Flags) -> BPoly:
        """Each piece as a quintic Bézier curve, which can also be a line or a cubic."""
        span, start, end = np.diff(self.times)[:, None], self.positions[:-1], self.positions[1:]
        rise, line, quintic = end - start, line[:, None], quintic[:, None]
        v0 = np.where(line, rise, self.velocities[:-1] * span)
        v1 = np.where(line, rise, self.velocities[1:] * span)
        a0 = np.where(quintic, self.accelerations[:-1] * span**2, 6 * rise - 4 * v0 - 2 * v1)
        a1 = np.where(quintic, self.accelerations[1:] * span**2, 2 * v0 + 4 * v1 - 6 * rise)
        first = start, start + v0 / 5, start + 2 * v0 / 5 + a0 / 20
        last = end - 2 * v1 / 5 + a1 / 20, end - v1 / 5, end
        return BPoly(np.array([*first, *last]), self.times)

    def _knots(self, line: _Flags, quintic: _Flags) -> Array:
        """One knot to each side of a corner, and several within a quintic."""
        times, spans = self.times, np.diff(self.times)
        shortest = np.minimum(spans, np.append(spans[1:], np.inf))
        width = np.minimum(CORNER, shortest / (2 * _CUBICS_IN_A_QUINTIC))
        width *= line | np.append(line[1:], False)
        pieces = min(_CUBICS_IN_A_QUINTIC, MAX_POINTS // len(times))
        within = times[:-1][quintic] + np.outer(np.arange(1, pieces) / pieces, spans[quintic])
        first = times[0] + np.array([0, min(CORNER, spans[0] / (2 * _CUBICS_IN_A_QUINTIC))])
        return np.unique(np.r_[first, times[1:] - width, times[1:] + width, within.ravel()])


def _given(rows: Array) -> _Flags:
    return ~np.isnan(rows[:, 0])

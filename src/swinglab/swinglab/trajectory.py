"""Joint trajectories, played by the rules of ros2_control's trajectory controller."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline

from swinglab.arrays import Array
from swinglab.errors import InputError

MAX_POINTS = 1_000_000
REST_TOLERANCE = float(np.finfo(np.float32).eps)
"""The largest final rate, in rad/s, that ros2_control takes for rest."""
SAME_MOMENT = 1e-4
"""A point this few seconds ahead is due already. Stamps are rounded, and a cubic that spans only
their rounding error has accelerations that no simulator can follow."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A motion of some joints: points in time, joined by cubic polynomials.

    Before its first time and after its last, it holds still.

    Args:
        times: When each point is due, in increasing order (s).
        positions: A row for each time, with a column for each joint (rad).
        velocities: The joints' rates, in the same shape (rad/s).

    Raises:
        InputError: If a value is not finite, the shapes differ, or the times do not increase.
    """

    times: Array
    positions: Array
    velocities: Array

    def __post_init__(self) -> None:
        for name in ("times", "positions", "velocities"):
            values = np.ascontiguousarray(getattr(self, name), dtype=np.float64)
            if not np.isfinite(values).all():
                raise InputError(f"the trajectory's {name} must be finite")
            object.__setattr__(self, name, values)
        if self.times.ndim != 1 or not 1 <= len(self.times) <= MAX_POINTS:
            raise InputError(f"a trajectory has 1 to {MAX_POINTS} points, not {self.times.size}")
        shape = self.positions.shape
        if len(shape) != 2 or shape[0] != len(self.times) or self.velocities.shape != shape:
            raise InputError("each trajectory point needs a position and a velocity for each joint")
        if (steps := np.flatnonzero(np.diff(self.times) <= 0)).size:
            earlier, later = self.times[steps[0] : steps[0] + 2]
            raise InputError(f"times must increase, but {later:g} s follows {earlier:g} s")

    @classmethod
    def holding(cls, positions: ArrayLike, time: float = 0.0) -> "Trajectory":
        """Make a trajectory that stays in one place.

        Args:
            positions: One angle for each joint (rad).
            time: When its only point is due (s).

        Returns:
            The trajectory.
        """
        row = np.atleast_2d(np.asarray(positions, dtype=np.float64))
        return cls(np.array([time]), row, np.zeros_like(row))

    @property
    def end(self) -> float:
        """The time of the last point (s)."""
        return float(self.times[-1])

    @cached_property
    def _spline(self) -> CubicHermiteSpline:
        return CubicHermiteSpline(self.times, self.positions, self.velocities)

    def sample(self, time: ArrayLike, derivative: int = 0) -> Array:
        """Evaluate the trajectory.

        Args:
            time: One time, or an array of times (s).
            derivative: 0 for angles (rad), 1 for rates (rad/s), 2 for accelerations (rad/s²).

        Returns:
            One value for each joint, in a row for each time if there are several.
        """
        t = np.asarray(time, dtype=np.float64)
        if len(self.times) == 1:
            still = self.positions[0] * (derivative == 0)
            return np.broadcast_to(still, (*t.shape, len(still))).copy()
        inside = np.clip(t, self.times[0], self.times[-1])
        values: Array = self._spline(inside, derivative)
        return values * (inside == t)[..., None] if derivative else values

    def shifted(self, delay: float) -> "Trajectory":
        """Move the trajectory in time.

        Args:
            delay: What to add to every time (s).

        Returns:
            The same motion, that much later.
        """
        return Trajectory(self.times + delay, self.positions, self.velocities)

    def require_rest_at_end(self) -> None:
        """Check that the joints end at rest, as ros2_control requires.

        Raises:
            InputError: If one still turns at the last point.
        """
        if (rate := np.abs(self.velocities[-1]).max()) > REST_TOLERANCE:
            raise InputError(f"the trajectory must end at rest, but ends at {rate:g} rad/s")

    def entered(self, now: float, positions: ArrayLike, velocities: ArrayLike) -> "Trajectory":
        """Join the trajectory from the joints' present state.

        Points that are due within 0.1 ms are dropped, but for a last one that is still to come.
        A cubic leads to the first that is left.

        Args:
            now: When this trajectory replaces the one before (s).
            positions: The joints' angles then (rad).
            velocities: Their rates then (rad/s).

        Returns:
            What is played from `now` on.

        Raises:
            InputError: If no point is left.
        """
        if self.end <= now:
            raise InputError(f"the trajectory ended {now - self.end:.3g} s before it could start")
        ahead = np.append(self.times[:-1] > now + SAME_MOMENT, True)
        return Trajectory(
            np.append(now, np.maximum(self.times[ahead], now + SAME_MOMENT)),
            np.vstack((positions, self.positions[ahead])),
            np.vstack((velocities, self.velocities[ahead])),
        )


def bounded_rates(times: Array, positions: Array, rates: Array, low: Array, high: Array) -> Array:
    """The nearest rates with which the cubics through some positions stay from `low` to `high`.

    Time is the first axis. A cubic stays between its Bézier points, which lie a third of its span
    along each end's rate.
    """
    up, down, rates = np.maximum(high - positions, 0), np.maximum(positions - low, 0), rates.copy()
    thirds = np.diff(times).reshape(-1, *[1] * (positions.ndim - 1)) / 3
    rates[:-1] = np.clip(rates[:-1], -down[:-1] / thirds, up[:-1] / thirds)
    rates[1:] = np.clip(rates[1:], -up[1:] / thirds, down[1:] / thirds)
    return rates

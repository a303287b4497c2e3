"""A goal of `follow_joint_trajectory`, judged as ros2_control's trajectory controller judges it.

That controller is taken to be set up as in `config/ros2_control.yaml`. It then reads positions
alone, has no tolerances of its own, and lets the controller manager clamp its commands.
"""

import enum
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.trajectory import Trajectory
from swinglab.waypoints import Waypoints

_NO_LIMIT = -1.0
"""A tolerance of this value removes the controller's own."""
_CLAMP_PERIOD, _MOST_CLAMPED = 0.02, 5000


class Outcome(enum.IntEnum):
    """The action's error codes."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class JointTolerance(Protocol):
    name: str
    position: float
    velocity: float
    acceleration: float


class Tolerances(NamedTuple):
    """Each joint's largest error on the way and at the end (rad), and the wait for the end (s)."""

    path: Array
    goal: Array
    time: float

    @classmethod
    def none(cls, joints: Sequence[str]) -> "Tolerances":
        return cls(_limits(joints, ()), _limits(joints, ()), np.inf)

    @classmethod
    def of(
        cls,
        joints: Sequence[str],
        path: Iterable[JointTolerance],
        goal: Iterable[JointTolerance],
        time: float,
    ) -> "Tolerances":
        """Read a goal's tolerances, of which 0 is no limit. Raises an InputError for a bad one."""
        return cls(_limits(joints, path), _limits(joints, goal), _limit(time))


def _limits(joints: Sequence[str], tolerances: Iterable[JointTolerance]) -> Array:
    limits = np.full(len(joints), np.inf)
    for each in tolerances:
        if each.name not in joints:
            raise InputError(f"a tolerance names the unknown joint '{each.name}'")
        position, *_ = [_limit(v) for v in (each.position, each.velocity, each.acceleration)]
        limits[joints.index(each.name)] = position
    return limits


def _limit(value: float) -> float:
    if value < 0 and value != _NO_LIMIT:
        raise InputError(f"a tolerance is {value:g}, but must be positive, 0 or {_NO_LIMIT:g}")
    return value if value > 0 else np.inf


class TrajectoryGoal:
    """`desired` is what the joints are to do. Those that are `continuous` have no limits, so whole
    turns are no error.
    """

    def __init__(self, desired: Trajectory, tolerances: Tolerances, continuous: Array) -> None:
        self.desired, self._tolerances, self._continuous = desired, tolerances, continuous

    def error(self, time: float, actual: Array) -> Array:
        error = self.desired.sample(time) - actual
        return np.where(self._continuous, (error + np.pi) % (2 * np.pi) - np.pi, error)

    def judge(self, time: float, actual: Array) -> tuple[Outcome, str] | None:
        """The result, in the controller's own words, or None while the goal goes on."""
        error, late = np.abs(self.error(time, actual)), time - self.desired.end
        if late < 0:
            if (error > self._tolerances.path).any():
                return Outcome.PATH_TOLERANCE_VIOLATED, "Aborted due to path tolerance violation"
        elif (error <= self._tolerances.goal).all():
            return Outcome.SUCCESSFUL, "Goal successfully reached!"
        elif late > self._tolerances.time:
            text = f"Aborted due to goal_time_tolerance exceeding by {late:f} seconds"
            return Outcome.GOAL_TOLERANCE_VIOLATED, text
        return None


def clamped(desired: Trajectory, limits: Array, rate: float) -> Trajectory:
    """What joints that keep within ±`limits` (rad) and `rate` (rad/s) make of a trajectory."""
    span = desired.end - desired.times[0]
    count = min(int(np.ceil(span / _CLAMP_PERIOD)) + 1, _MOST_CLAMPED)
    times = np.linspace(desired.times[0], desired.end, count)
    rows = np.clip(desired.sample(times), -limits, limits)
    last = rows[-1].copy()
    for row, before, step in zip(rows[1:], rows, rate * np.diff(times), strict=False):
        row[:] = np.clip(row, before - step, before + step)
    catching_up = max(np.abs(last - rows[-1]).max() / rate, _CLAMP_PERIOD)
    times, rows = np.append(times, desired.end + catching_up), np.vstack((rows, last))
    return Waypoints(times, rows, *[np.full_like(rows, np.nan)] * 2).trajectory()

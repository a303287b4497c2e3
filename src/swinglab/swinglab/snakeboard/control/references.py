"""What the tracker is asked to follow: a plan, a speed, or nothing but rest."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.control.ilqr import WIDTH
from swinglab.snakeboard.control.tuning import TUNING, Weights
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.scale import STROKE, Scale
from swinglab.snakeboard.model.step import ANGLES, POSE, SPEED
from swinglab.snakeboard.planning.plan import Plan

Frame = Callable[[], State]
"""Gives the present pose of some frame in the odometry's."""


def weight_row(weights: Weights) -> Array:
    """A weight for each of the state's values and each joint's acceleration."""
    joints = np.repeat((weights.angles, weights.rates), 3)
    return np.hstack((weights[:4], joints, weights.accelerations))


_ON_PLAN, _BRAKING = weight_row(TUNING.plan_weights), weight_row(TUNING.brake_weights)
_CRUISING = weight_row(TUNING.cruise_weights)


def resting(parked: Array, weights: Weights = TUNING.rest_weights) -> Array:
    """The weights at rest. Platforms that hold the board on a slope must get all the way there."""
    row = weight_row(weights)
    row[ANGLES][:2] *= 4 if parked.any() else 1
    return row


class Table(NamedTuple):
    """A row of each for each knot after the first. Targets are in SI and the odometry's frame."""

    targets: Array
    weights: Array


class Reference(Protocol):
    def table(self, times: Array, state: Array) -> Table:
        """`state` is expected at the first of `times`."""


def unwound(poses: Array, heading: float) -> Array:
    """The same poses, less the whole turns between the first and `heading`."""
    turns: Array = poses - (0, 0, math.tau * round((poses[0, 2] - heading) / math.tau))
    return turns


class PlanReference:
    """A plan that starts at the time `start`, and then rest where it ends.

    `origin` is the pose in `frame` of the frame that the plan's ride is in.
    """

    def __init__(self, plan: Plan, start: float, origin: State, frame: Frame) -> None:
        ride = plan.ride
        self.plan, self.start, self.end = plan, start, start + ride.duration
        self.parked = ride.angles[-1]
        self._frame, self._times = frame, ride.times - ride.times[0] + start
        forward = direction(Constants.of(ride.board), ride.angles.T, ride.rates.T)[0][0]
        poses = placed(np.c_[ride.x, ride.y, ride.theta], origin)
        self._columns = np.c_[poses, ride.v / forward, ride.angles, ride.rates].T.copy()

    def states(self, times: Array) -> Array:
        rows = np.column_stack([np.interp(times, self._times, each) for each in self._columns])
        rows[:, POSE] = placed(rows, self._frame())
        return rows

    def table(self, times: Array, state: Array) -> Table:
        rows = self.states(times)
        rows[:, POSE] = unwound(rows[:, POSE], state[2])
        pushes = np.diff(rows[:, -3:], axis=0) / np.diff(times)[:, None]
        targets, over = np.c_[rows[1:], pushes], times[1:] >= self.end
        targets[over, ANGLES] = self.parked
        return Table(targets, np.where(over[:, None], resting(self.parked), _ON_PLAN))


class Brake:
    """Rest as soon as may be, wherever that is, with the joints at `parked` from `end` on."""

    def __init__(
        self, time: float, state: Array, parked: Array, scale: Scale, thrust: float
    ) -> None:
        self._scale, self._thrust = scale, thrust
        self.slowest = math.inf
        """The least speed that the centre has had so far (m/s), which the tracker keeps."""
        self.end = self._deadline(time, state)
        self._target = np.hstack((state[POSE], 0, parked, np.zeros(6)))
        firmness = min(max(2 * scale.speed / (abs(state[SPEED]) + 1e-9), 40), 600)
        anywhere = TUNING.rest_weights._replace(along=0, across=0, heading=0, speed=firmness)
        self._resting = resting(parked, anywhere)
        self._latest = time + 10 * (self.end - time)

    def _deadline(self, time: float, state: Array) -> float:
        return float(time + 0.7 * STROKE * self._scale.time + abs(state[SPEED]) / self._thrust)

    def table(self, times: Array, state: Array) -> Table:
        if abs(state[SPEED]) > 1.2 * self._scale.speed:  # where grip and torque allow less thrust
            self.end = min(max(self.end, self._deadline(times[0], state)), self._latest)
        over = times[1:, None] >= self.end
        return Table(np.tile(self._target, (len(over), 1)), np.where(over, self._resting, _BRAKING))


class Handover:
    """One reference until a plan starts, and then the plan."""

    def __init__(self, first: Reference, then: PlanReference) -> None:
        self._first: Reference | None = first
        self._then = then

    def table(self, times: Array, state: Array) -> Table:
        if self._first is None or times[0] >= self._then.start - 1e-6:
            self._first = None
            return self._then.table(times, state)
        first = self._first.table(times, state)
        then = self._then.table(times, self._then.states(times[:1])[0])
        early = times[1:, None] <= self._then.start + 1e-6
        return Table(*(np.where(early, a, b) for a, b in zip(first, then, strict=True)))


class Velocity:
    """A mean speed and turning rate: a virtual pose moves so, on a leash from the board."""

    def __init__(self, scale: Scale, thrust: float, top: float) -> None:
        self.speed = self.turning = 0.0
        self.allowed_speed = math.inf
        """What the lidar's view allows for now (m/s)."""
        self._scale, self._gain, self._top = scale, thrust / 2, top
        self._pose: State | None = None
        self._time = 0.0

    def start_again(self) -> None:
        self._pose = None

    def table(self, times: Array, state: Array) -> Table:
        board = State(*state[: SPEED + 1])
        pose = self._ridden(self._pose or board, times[0] - self._time if self._pose else 0.0)
        x, y, theta, v = pose.seen_from(board)
        share = min(1.0, TUNING.leash * self._scale.length / (math.hypot(x, y) + 1e-9))
        theta = min(max(theta, -TUNING.leash_angle), TUNING.leash_angle)
        self._pose = pose = board.then(State(share * x, share * y, theta, v))
        self._time, targets = times[0], np.zeros((len(times) - 1, WIDTH))
        for row in targets:
            row[:4] = pose = self._ridden(pose, times[1] - times[0])
        return Table(targets, np.tile(_CRUISING, (len(targets), 1)))

    def _ridden(self, pose: State, dt: float) -> State:
        top, change = min(self._top, self.allowed_speed), self._gain * dt
        wanted = min(max(self.speed, -top), top)
        v = min(max(wanted, pose.v - change), pose.v + change)
        most = 2 / self._scale.time
        turn = min(max(self.turning, -most), most) * dt
        return pose.then(State(v * dt * math.cos(turn / 2), v * dt * math.sin(turn / 2), turn, v))

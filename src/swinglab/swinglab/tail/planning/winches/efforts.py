"""The coordinates in which a tendon tail's motors are searched.

Winch angles suit a search badly: a millimetre of cable lies between slack and taut, and where that
is depends on the other winches. So each winch has an effort, which stands for a tension. A linear
model gives the bend that those tensions cause, and the winches' targets are those that keep each
cable at its tension in that pose. The model may be rough, since all that is found is simulated.
"""

import math
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.winches.tuning import TUNING

_FOLDED = 2.0
"""The bend of a joint past which the model is not followed, since a cable's lever shrinks (rad)."""
_INSTANT = 1e-6  # of a motion's time


class Efforts:
    """One number for each driven column of a tail, along an array's last axis.

    All of them are 0 when the tail hangs with its cables just taut. A joint motor's is the turn of
    its target from there (rad). A winch's is a tension, in units of the tension that would bend the
    joints by 1 rad in all.

    Attributes:
        count: How many there are.
        winches: Which of them are winches.
        idle: The efforts of a hanging tail whose cables are kept taut.
        stiffness: Roughly how stiff each joint is without the tendons (N m/rad).
    """

    def __init__(self, tail: Tail) -> None:
        self.tail, self.count = tail, len(tail.driven)
        self.winches = tail.driven >= tail.dof
        self.idle = TUNING.pretension * self.winches
        self._hanging, self._motors = tail.hanging, tail.driven[~self.winches]
        weight = Tail.gravity * np.repeat(np.cumsum(tail.links.carried[::-1])[::-1], tail.axes)
        self.stiffness = tail.joints.spring + tail.joints.kp + weight
        bends = -tail.cables.jacobian(self._hanging) / self.stiffness
        per_newton = np.linalg.norm(bends.reshape(-1, tail.size, tail.axes), axis=2).sum(axis=1)
        self._limits = np.array(tail.tendons.tension_limits)
        # A cable along the axis bends nothing, and a weak winch cannot bend by a radian.
        self._unit = 1 / np.maximum(per_newton, 1 / self._limits)
        self._bends = bends * self._unit[:, None]
        self._resting = tail.holding_targets(self._hanging)[: tail.dof]

    def targets(self, efforts: Array) -> Array:
        """The targets of all the columns of a drive (rad)."""
        tail, pulls = self.tail, efforts[..., self.winches]
        turns = np.zeros((*efforts.shape[:-1], tail.dof))
        turns[..., self._motors] = efforts[..., ~self.winches]
        bent = np.clip(pulls @ self._bends, -_FOLDED, _FOLDED)
        pose = tail.within_stops(self._hanging + turns + bent)
        winches = tail.cables.winch_targets(pose, pulls * self._unit)
        targets = np.concatenate((self._resting + turns, winches), axis=-1)
        return np.asarray(np.clip(targets, tail.motors.least_target, tail.motors.most_target))

    def of(self, targets: Array) -> Array:
        """The efforts whose targets are nearest to these."""

        def errors(efforts: Array) -> Array:
            return np.asarray((self.targets(efforts) - targets)[self.tail.driven])

        return np.asarray(least_squares(errors, self.idle, max_nfev=30).x)

    def drawn(self, random: np.random.Generator, count: int) -> Array:
        """Random efforts of all sizes, with some cables idle and the motors in smooth curves."""
        tail, shape = self.tail, (count, self.tail.tendons.count)
        most = np.minimum(self._limits / self._unit, TUNING.most_effort)
        pulls = random.uniform(size=shape) * (random.uniform(size=shape) < 0.6)
        pulls *= most * random.uniform(0.2, 1, (count, 1))
        along = np.linspace(0, 1, tail.size)
        shapes = np.array([3 * (along > 0), 6 * (along - 0.5)]) / tail.size
        turns = (random.standard_normal((count, tail.axes, 2)) @ shapes).swapaxes(1, 2)
        turns[:, 0] = random.uniform(-math.pi, math.pi, (count, tail.axes))
        pose = tail.within_stops(self._hanging + turns.reshape(count, -1))
        return np.hstack(((pose - self._hanging)[:, self._motors], pulls + TUNING.pretension / 2))

    def varied(self, random: np.random.Generator, efforts: Array) -> Array:
        """Efforts near these."""
        spread = np.where(self.winches, 0.5, 0.5 / max(len(self._motors), 1) ** 0.5)
        varied = efforts + random.normal(0, spread, efforts.shape)
        return np.asarray(np.where(self.winches, np.maximum(varied, -TUNING.pretension), varied))

    def slack(self, efforts: Array, angles: Array) -> Array:
        """By how much each cable falls short of its pretension in a pose, as an effort."""
        tail = self.tail
        ahead = self.targets(efforts)[..., tail.dof :] - tail.cables.winch_targets(angles, 0.0)
        pull = ahead * tail.motors.kp[tail.dof :] / self._unit
        return np.asarray(np.maximum(TUNING.pretension - pull, 0))

    def drive(self, times: Array, efforts: Array, rates: Array) -> Drive:
        """Servo targets that follow efforts and their rates, by rollout, time and motor."""
        instant = _INSTANT * times[-1]
        values, later = self.targets(np.array([efforts, efforts + instant * rates]))
        slopes = (later - values) / instant
        return Drive(times, np.moveaxis(values, 0, -1), np.moveaxis(slopes, 0, -1))


class Course:
    """Smooth motions from given targets, as cubic B-splines of the efforts that end at rest.

    A candidate is a flat row of the control points after the start.

    Args:
        efforts: The tail's efforts.
        first_targets: The servos' targets at the start (rad).
        times: About when each control point is due. The motion ends at the last (s).
        torque_share: How much of each motor's limit may be used.
    """

    def __init__(
        self, efforts: Efforts, first_targets: Array, times: Array, torque_share: float
    ) -> None:
        points, knots, self._torque_share = len(times), np.append(0, times), torque_share
        self.efforts, self.points, self._first_targets = efforts, points, first_targets
        spans = np.linspace(0, points, TUNING.points_per_span * points + 1)
        self._times = np.interp(spans, range(points + 1), knots)
        # A control point that is given twice brings the spline to rest there.
        weights = np.eye(points + 1)[[0, *range(points + 1), points]]
        self._basis = BSpline(np.pad(knots, 3, mode="edge"), weights, 3)

    @cached_property
    def first(self) -> Array:
        """The efforts at the start."""
        return self.efforts.of(self._first_targets)

    def through(self, *waypoints: Array) -> Array:
        """The candidate that goes evenly from the start through some efforts."""
        corners = np.array([self.first, *waypoints])
        shares = np.linspace(0, len(waypoints), self.points + 1)[1:]
        return np.array(
            [np.interp(shares, range(len(corners)), each) for each in corners.T]
        ).T.ravel()

    def drives(self, candidates: Array) -> Drive:
        """A batch of drives, for a row of candidates."""
        points = candidates.reshape(len(candidates), self.points, -1)
        points = np.concatenate((np.broadcast_to(self.first, points[:, :1].shape), points), axis=1)
        values, rates = (self._basis(self._times, order) @ points for order in (0, 1))
        drive = self.efforts.drive(self._times, values, rates)
        assert drive.rates is not None
        # What the efforts cannot express of the first targets fades away.
        rest = (self._first_targets - self.efforts.targets(self.first))[:, None]
        left, change = (self._basis(self._times, order)[:, :1, None] * rest for order in (0, 1))
        return Drive(self._times, drive.values + left, drive.rates + change, self._torque_share)

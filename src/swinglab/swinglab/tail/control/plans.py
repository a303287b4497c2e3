"""The two forms of a plan that feedback corrects, each by one Gauss-Newton step at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.tuning import FeedbackTuning
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.ranges import bounded
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.handling.feedforward import servo_lead
from swinglab.tail.planning.least_squares import bounded_steps, linearised, squares, trial_steps
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.rollout import Rollouts
from swinglab.trajectory import Trajectory

_FINE, _FINE_SPAN, _COARSE = 0.05, 0.3, 0.1
"""The knots' spacing in the near future, how long that lasts, and their spacing after it (s)."""
_LEAD_SPACING = 0.02


class Outlook(NamedTuple):
    """What a plan may change, and how to score that.

    `predict` takes drives that begin at `start`. `residuals` is as in `least_squares`.
    """

    start: float
    end: float
    predict: Callable[[Drive], Motion]
    residuals: Callable[[Motion, bool], Array]
    tuning: FeedbackTuning

    def cost(self, motion: Motion) -> float:
        return float(squares(self.residuals(motion.batch, False))[0])


@dataclass(frozen=True)
class TargetPlan:
    """Servo targets, to which smooth corrections are added.

    If it has the `original` targets, no winch's goes further from them than the tuning allows.
    """

    tail: Tail
    targets: Trajectory
    original: Trajectory | None = None

    def improved(self, outlook: Outlook) -> tuple["TargetPlan", Motion]:
        start, end, predict, residuals, tuning = outlook
        shares = np.array(tuning.correction_knots)
        nodes = start + np.maximum(shares * (end - start), _COARSE * np.arange(1, len(shares) + 1))
        times, hats = _grid(start, max(nodes[-1], self.targets.end)), np.eye(len(nodes) + 1)[:, 1:]
        basis = Trajectory(np.append(start, nodes), hats, 0 * hats)
        old, shapes = ([each.sample(times, n) for n in (0, 1)] for each in (self.targets, basis))
        tail, driven = self.tail, self.tail.driven

        def drives(changes: Array) -> Drive:
            wide = np.zeros((len(nodes), tail.inputs, changes.shape[1]))
            wide[:, driven] = changes.reshape(len(nodes), len(driven), -1)
            values, rates = (
                known[..., None] + (shape @ wide.reshape(len(nodes), -1)).reshape(*known.shape, -1)
                for known, shape in zip(old, shapes, strict=True)
            )
            if self.original:
                self._limit(times, values, rates, tuning)
            rates[-1] = 0
            return Drive(times - start, *bounded(self.tail, times, values, rates))

        steps = np.full(len(nodes) * len(driven), tuning.target_difference)
        linear = linearised(lambda changes: residuals(predict(drives(changes)), True), steps)
        changes = trial_steps(linear, tuning.trials, tuning.longest_step)
        tried = predict(trials := drives(changes))
        costs = squares(residuals(tried, False)) + tuning.correction_cost * squares(changes)
        costs[0] -= tuning.least_gain
        best = int(costs.argmin())
        chosen = trials.pick(best).trajectory
        assert chosen is not None
        return replace(self, targets=chosen.shifted(start)), tried.pick(best)

    def _limit(self, times: Array, values: Array, rates: Array, tuning: FeedbackTuning) -> None:
        """Keep a batch's winches near their original targets, in place."""
        assert self.original is not None
        winches, motors = np.s_[:, self.tail.dof :], self.tail.motors
        planned, pace = (self.original.sample(times, n)[winches][..., None] for n in (0, 1))
        most = (tuning.most_winding * motors.torque / (motors.kp + 1e-30))[self.tail.dof :, None]
        beyond = abs(values[winches] - planned) > most
        values[winches] = np.clip(values[winches], planned - most, planned + most)
        rates[winches] = np.where(beyond, pace, rates[winches])


def _grid(start: float, end: float) -> Array:
    """Knots that later replans share, and that are closer in the near future."""
    counts = np.arange(np.floor(start / _FINE) + 1, np.ceil(end / _COARSE - 1e-6) * 2 + 1)
    grid = _FINE * counts[(counts * _FINE < start + _FINE_SPAN) | (counts % 2 == 0)]
    return np.append(start, grid[grid > start + _FINE / 5])


@dataclass(frozen=True)
class TorquePlan:
    """Torques that each last for `span` seconds, in `levels` from -1 to 1 of what is allowed.

    Where the motors are at their limit most of the time, a change of servo targets does nothing,
    and only torques show which way to go.
    """

    tail: Tail
    share: float
    span: float
    levels: Array

    @classmethod
    def of(cls, motion: Motion, share: float) -> "TorquePlan":
        """The plan that gives about the torques of a motion which was sampled at every step."""
        tail = motion.tail
        count = 25 if tail.dof <= 8 else 13
        means = np.array([each.mean(axis=0) for each in np.array_split(motion.torques, count)])
        levels = np.clip(means / (share * tail.joints.torque + 1e-30), -1, 1)
        return cls(tail, share, motion.times[-1] / count, levels)

    def _first(self, start: float) -> int:
        return min(max(math.floor(start / self.span + 0.01), 0), len(self.levels) - 1)

    def drive(self, start: float, changes: Array | float = 0.0) -> Drive:
        """A batch of drives from `start` on, with a column of changes for each."""
        first = self._first(start)
        levels = self.levels[first:].reshape(-1, 1) + changes
        times = np.append(0, np.arange(first + 1, len(self.levels)) * self.span - start)
        most = self.share * self.tail.joints.torque[:, None]
        return Drive(times, most * levels.reshape(len(times), len(most), -1), None, self.share)

    def improved(self, outlook: Outlook) -> tuple["TorquePlan", Motion]:
        start, _, predict, residuals, tuning = outlook
        levels = self.levels.copy()
        ahead = levels[self._first(start) :].reshape(-1)
        inwards = np.where(ahead > 0, -1.0, 1.0) * tuning.torque_difference
        linear = linearised(lambda each: residuals(predict(self.drive(start, each)), True), inwards)
        changes = bounded_steps(linear, tuning.trials, -1 - ahead, 1 - ahead)
        scaled = np.clip(np.outer(ahead, tuning.torque_gains), -1, 1)
        changes = np.hstack((changes, scaled - ahead[:, None]))
        tried = predict(self.drive(start, changes))
        best = int(squares(residuals(tried, False)).argmin())
        ahead += changes[:, best]
        return TorquePlan(self.tail, self.share, self.span, levels), tried.pick(best)


def predicted(rollouts: Rollouts, drive: Drive, start: float, end: float, period: float) -> Motion:
    """The motion from `start`, when the drive begins, to `end`."""
    stride = max(1, round(period / rollouts.step))
    rollouts.taken = first = round(start / rollouts.step)
    steps = max(2 * stride, round(end / rollouts.step) - first)
    return rollouts.advance(drive, steps, stride, first * rollouts.step)


def as_targets(
    motion: Motion, drive: Drive, start: float, present: Array, tuning: FeedbackTuning
) -> Trajectory:
    """Servo targets that give a motion's torques for a while, and then bring the tail to rest.

    The motion and its drive begin at `start`, when the servos' targets are `present`.
    """
    tail, elapsed = motion.tail, motion.times - motion.times[0]
    torques = drive.values[np.searchsorted(drive.times, elapsed + 1e-9) - 1]
    torques[abs(torques) > 0.99 * drive.torque_share * tail.joints.torque] *= tuning.overdrive
    lead, lead_rate = servo_lead(tail, torques, motion.step, present - motion.angles[0])
    kept = slice(None, None, max(1, round(_LEAD_SPACING / motion.step)))
    times = start + elapsed[kept]
    rest, base = motion.angles[-1] / 2, slice(tail.axes)  # less bent, so that no links cross
    rest[base] = motion.angles[-1, base] + motion.rates[-1, base] * tuning.braking_time / 3
    return Trajectory(
        np.append(times, times[-1] + tuning.braking_time),
        np.vstack(((motion.angles + lead)[kept], tail.holding_targets(rest))),
        np.vstack(((motion.rates + lead_rate)[kept], 0 * rest)),
    )

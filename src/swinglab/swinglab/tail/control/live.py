"""Feedback: model-predictive control that corrects the remaining servo targets as it learns."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.estimator import Estimator
from swinglab.tail.control.objectives import Objective, Tracking
from swinglab.tail.control.plans import Outlook, TargetPlan, TorquePlan, as_targets, predicted
from swinglab.tail.control.sensing import readings, spliced
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.ranges import within_range
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory

PERIOD = 0.04
"""Seconds between replans."""
LATENCY = 0.03
"""The least time from a measurement until the replan that was made from it takes effect."""

_PAST = 0.1
"""How far back a command reaches, so that it is the same motion whenever it arrives."""
_HISTORY = 1.0
"""How much of what was sent is kept for the filter (s)."""
_STALLED = 4.0
"""The multiple of its torque limit beyond which a servo cannot be lagging its target."""
_LOOK_BACK = 0.3
"""The age of the prediction that a measurement is compared with (s)."""


class Replan(NamedTuple):
    """`command` differs from the one before only after `start`, and ends at rest."""

    start: float
    command: Trajectory
    plan: TargetPlan | TorquePlan
    expected: Motion


class Commander:
    """Base of the kinds of feedback, which keeps the servo targets that were sent.

    Times count from the objective's start, and may be negative before it. Tell it each measurement
    of the driven columns with `observe`, and each sighting of the tip with `sight`. Send the
    `command` of a `replan` if that is in time, and then `commit` it. `angles` are all the joints',
    and `targets` are the present ones of all the columns, if they are known.
    """

    def __init__(
        self, tail: Tail, objective: Objective, time: float, angles: Array, targets: Array | None
    ) -> None:
        self._tail, self.objective = tail, objective
        # Targets that no servo could be so far from are not the ones in force.
        if targets is None or any(
            abs(targets[: tail.dof] - angles) * tail.joints.kp > _STALLED * tail.joints.torque
        ):
            targets = tail.holding_targets(angles)
        self._sent = Trajectory.holding(targets, time)

    @property
    def estimator(self) -> Estimator | None:
        return None

    @property
    def sent(self) -> Trajectory:
        """The servos' targets."""
        return self._sent

    def sight(self, time: float, place: Array) -> None:
        """Hear where a camera saw the tip. Only a tail with tendons has a use for that."""

    def open_with(self, command: Trajectory, now: float) -> None:
        """Hear of a command that was sent for the time from 0 on, to which the servos are led."""
        self._sent = spliced(self._sent, command, now, _HISTORY)

    def commit(self, replan: Replan) -> None:
        self._sent = spliced(self._sent, replan.command, replan.start, _HISTORY)

    def _joined(self, command: Trajectory, start: float, measured_at: float) -> Trajectory:
        """What was sent until `start`, and then a command."""
        return spliced(self._sent, command, start, start - measured_at + _PAST)


class LiveController(Commander):
    """It learns the tail with a filter, and takes a Gauss-Newton step on the rest of its plan."""

    def __init__(
        self,
        tail: Tail,
        objective: Objective,
        noise: float,
        time: float,
        angles: Array,
        targets: Array | None = None,
    ) -> None:
        super().__init__(tail, objective, time, angles, targets)
        # One filter does not find its way from soft servos to stiff ones, so a second starts there.
        begin = partial(Estimator, tail, objective.scene, noise, time, angles)
        self._estimators = [begin()]
        if not tail.tendons.count:
            self._estimators.append(begin(Estimator.tuning.stiff_gain))
            self._estimators[1].surprise = Estimator.tuning.stiff_surprise
        self._plan = objective.plan or TargetPlan(tail, self._sent)

    def open_with(self, command: Trajectory, now: float) -> None:
        super().open_with(command, now)
        if isinstance(self._plan, TargetPlan):
            self._plan = replace(self._plan, targets=command)

    @property
    def estimator(self) -> Estimator:
        """The filter that has explained the measurements best."""
        return min(self._estimators, key=lambda each: each.surprise)

    def sight(self, time: float, place: Array) -> None:
        self.estimator.sight(time, place)

    def observe(self, time: float, measured: Array) -> None:
        for each in self._estimators:
            each.update(time, measured, self._sent, self.objective.torque_share)
        most = self.estimator.surprise + Estimator.tuning.decisive
        self._estimators = [each for each in self._estimators if not each.surprise > most]

    def commit(self, replan: Replan) -> None:
        super().commit(replan)
        self._plan = replan.plan

    def replan(self, start: float) -> Replan | None:
        """Correct the plan from `start` on. Returns None if it is to be left alone."""
        objective, estimator, plan = self.objective, self.estimator, self._plan
        tuning = objective.tuning
        if (horizon := objective.horizon(start)) is None:
            return None
        # What is sent for `start` acts a delay later, on the tail as it will be by then.
        acts = start + estimator.learned.delay
        ahead = estimator.ahead(acts, self._sent, objective.torque_share)

        def predict(
            drive: Drive, until: float = horizon[1], period: float = objective.period
        ) -> Motion:
            rollouts = estimator.rollouts(ahead, drive.values.shape[2], objective.scene)
            return predicted(rollouts, estimator.as_felt(drive), acts, until, period)

        with np.errstate(all="ignore"):
            outlook = Outlook(start, horizon[0], predict, objective.residuals, tuning)
            plan, expected = plan.improved(outlook)
            if isinstance(plan, TorquePlan) and outlook.cost(expected) > tuning.second_step_cost:
                plan, expected = plan.improved(outlook)
        objective.note(expected.require_stable(), acts + PERIOD)
        if isinstance(plan, TargetPlan):
            command = plan.targets
        else:
            expected = predict(drive := plan.drive(start), acts + tuning.torque_span, 0.0).pick(0)
            command = as_targets(expected, drive.pick(0), start, self._sent.sample(start), tuning)
        command = self._joined(command, start, estimator.time)
        return Replan(
            start, within_range(self._tail, command), plan, estimator.as_measured(expected)
        )


class Predictions:
    """The latest replans' motions, to tell a tail that obeys from one that is stuck."""

    def __init__(self) -> None:
        self._replans: deque[Replan] = deque()

    def add(self, replan: Replan) -> None:
        self._replans.append(replan)

    @property
    def latest(self) -> Motion | None:
        return self._replans[-1].expected if self._replans else None

    def error(self, time: float, measured: Array) -> float:
        """The worst motor's error from what was foreseen a while ago, or 0 if nothing was."""
        replans = self._replans
        while len(replans) > 1 and replans[1].start <= time - _LOOK_BACK:
            replans.popleft()
        if not replans or time > (motion := replans[0].expected).times[-1]:
            return 0.0
        return float(abs(readings(motion, motion.since(time))[0] - measured).max())


def warm_up(tail: Tail) -> None:
    """Load or compile all that a replan needs, so that the first is as quick as the rest."""
    if tail.tendons.count:  # Its replans use the same kernel as its filter.
        live = LiveController(tail, Objective(), 1.0, 0.0, tail.hanging)
        live.observe(LATENCY, live.sent.sample(0.0)[tail.driven])
        return
    objective = Tracking(tail)
    objective.target.see(0.0, tail.places(tail.hanging)[-1])
    live = LiveController(tail, objective, 1.0, 0.0, tail.hanging)
    live.observe(LATENCY, tail.hanging)
    live.replan(2 * LATENCY)

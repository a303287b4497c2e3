"""Feedback for slow motions among things: integral action on each joint's error from its plan.

It needs no model of the contacts, whose places are not known well. What it adds up is shared
between a factor on all planned torques, one on the load's, and an offset for each joint. So what it
has learned in one pose holds in the next.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from swinglab.arbitration.results import UnavailableError
from swinglab.arrays import Array
from swinglab.tail.control.execution import StrayedError
from swinglab.tail.control.handling.leads import MOST_ERROR, planned_leads
from swinglab.tail.control.live import LATENCY, PERIOD, Commander, LiveController, Replan
from swinglab.tail.control.objectives import Following, Objective
from swinglab.tail.control.plans import TargetPlan
from swinglab.tail.model.ranges import within_range
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.handling.feedforward import joint_torques
from swinglab.trajectory import Trajectory

_LEAST_STIFFNESS = 0.2
"""What is taken to be left of the servos' stiffness in a tail that could not stand upright."""


@dataclass(frozen=True)
class FollowerTuning:
    """The integral action and its limits. A plain number has no unit.

    Args:
        margin: The gain, as a share of that at which the tail would begin to sway.
        delay_margin: The largest product of the gain and the loop's delay.
        weight_doubt: The standard deviation of the two factors.
        torque_doubt: That of a joint's offset without its friction, over its torque limit.
        most_torque: The largest correction, as a share of a motor's torque limit.
        most_offset: How far any point of the tail may be from its plan, in tail lengths.
        blocked: For how long either limit may be passed (s).
        blend: The time in which the targets take on a new correction (s).
        horizon: For how long a command follows the plan if no other comes (s).
        braking_time: How long it then takes to stop (s).
    """

    margin: float = 0.6
    delay_margin: float = 0.3
    weight_doubt: float = 0.2
    torque_doubt: float = 0.015
    most_torque: float = 0.5
    most_offset: float = 0.035
    blocked: float = 0.7
    blend: float = 0.05
    horizon: float = 2.5
    braking_time: float = 0.3


def swaying_gain(tail: Tail, load: float) -> float:
    """The integral gain at which a straight, upright tail would begin to sway (1/s).

    This is Routh's criterion for its slowest mode, with half of a load's mass at the tip.
    """
    links, ends = tail.links, np.cumsum(tail.lengths)
    masses, places = np.append(links.mass, load / 2), np.append(ends - links.length / 2, ends[-1])
    levers = np.maximum(places - (ends - links.length)[:, None], 0)
    inertia = (levers * masses) @ levers.T + np.diag(links.armature + links.inertia / 4)
    mode = eigh(inertia, np.diag(links.kp))[1][:, -1]  # Its stiffness is 1.
    moments = levers @ masses * np.linalg.norm(tail.lift)
    stiffness = 1 + links.spring @ mode**2 - mode @ np.minimum.outer(moments, moments) @ mode
    drag = (links.kd + links.damping + links.back_emf) @ mode**2
    return float(drag * max(stiffness, _LEAST_STIFFNESS) / (mode @ inertia @ mode))


class Follower(Commander):
    """It is used as a `LiveController` is. Each command covers only the next few seconds."""

    tuning = FollowerTuning()

    def __init__(
        self, tail: Tail, objective: Following, time: float, angles: Array, targets: Array | None
    ) -> None:
        super().__init__(tail, objective, time, angles, targets)
        self._model, self._planned, self._time = objective.model, objective.targets, time
        self._learned, self._free_at = np.zeros(tail.dof + 2), time
        self._error = self._correction = np.zeros(tail.dof)
        self._covered, self._sign = np.inf, ""
        joints, tuning = tail.joints, self.tuning
        self._gain = min(
            tuning.margin * swaying_gain(tail, objective.load),
            tuning.delay_margin / (LATENCY + PERIOD + tail.servo_delay),
        )
        self._most = tuning.most_torque * joints.torque / joints.kp + joints.backlash
        doubts = (tuning.torque_doubt * joints.torque + joints.dry) / joints.kp + joints.backlash
        self._variances = np.append(doubts, [tuning.weight_doubt] * 2) ** 2
        self._bounds = np.append(self._most, [MOST_ERROR] * 2)
        coarse = self._model.thinned(len(self._planned.times))
        leads = planned_leads(self._model, coarse.times)
        loads = leads - joint_torques(tail, coarse.angles, step=coarse.times[1]) / joints.kp
        self._leads = Trajectory(
            coarse.times, both := np.hstack((leads, loads)), np.gradient(both, coarse.times, axis=0)
        )

    def _shapes(self, times: Array, order: int = 0) -> Array:
        """For each time, the matrix that takes what was learned to a correction, or to its rate."""
        leads = self._leads.sample(times, order).reshape(len(times), 2, -1).swapaxes(1, 2)
        offsets = np.broadcast_to(
            np.eye(self._tail.dof) * (order == 0), (*leads.shape[:2], self._tail.dof)
        )
        return np.concatenate((offsets, leads), axis=2)

    def open_with(self, command: Trajectory, now: float) -> None:
        super().open_with(command, now)
        self._planned = command

    def observe(self, time: float, angles: Array) -> None:
        span, self._time = time - max(self._time, 0.0), max(time, self._time)
        model = self._model
        self._error = model.angles[model.since(time - self._tail.servo_delay).start] - angles
        if span > 0:
            shape = self._shapes(np.array([time]))[0]
            spread = shape * self._variances
            change = spread.T @ np.linalg.solve(spread @ shape.T, self._error)
            learned = self._learned + self._gain * min(span, 2 * PERIOD) * change
            self._learned = np.clip(learned, -self._bounds, self._bounds)
            self._correction = shape @ self._learned
        points = self._tail.places([angles, angles + self._error], axis=1)
        offset = np.linalg.norm(points[1] - points[0], axis=1).max()
        strain = abs(self._correction) / self._most
        if offset > self.tuning.most_offset * self._tail.length:
            self._sign = f"the tail is {offset:.2g} m from its plan"
        elif strain.max() >= 1:
            self._sign = (
                f"{self._tail.joint_names[strain.argmax()]} needs far more torque than planned"
            )
        else:
            self._free_at = self._time

    def replan(self, start: float) -> Replan | None:
        """Raises a SwinglabError if the tail must be held."""
        planned, tuning = self._planned, self.tuning
        if self._time - self._free_at > tuning.blocked:
            cause = f"{self._sign}, so something holds it back or weighs it down"
            raise StrayedError(cause, float(abs(self._error).max()))
        if start > self._covered:
            raise UnavailableError(f"feedback fell over {tuning.horizon:g} s behind")
        if start > planned.end:
            return None
        later = planned.times[planned.times > start + 2 * tuning.blend]
        times = np.append(start + tuning.blend, later[later < start + tuning.horizon])
        targets, rates = (
            planned.sample(times, n) + self._shapes(times, n) @ self._learned for n in (0, 1)
        )
        command = Trajectory(
            np.append(times, times[-1] + tuning.braking_time),
            np.vstack((targets, targets[-1] + rates[-1] * tuning.braking_time / 2)),
            np.vstack((rates, 0 * rates[-1])),
        )
        command = within_range(self._tail, self._joined(command, start, self._time))
        return Replan(start, command, TargetPlan(self._tail, command), self._model)

    def commit(self, replan: Replan) -> None:
        super().commit(replan)
        is_whole = replan.start + self.tuning.horizon > self._planned.end
        self._covered = np.inf if is_whole else replan.command.times[-2]


def commander_for(
    tail: Tail,
    objective: Objective,
    noise: float,
    time: float,
    angles: Array,
    targets: Array | None = None,
) -> Follower | LiveController:
    """The kind of feedback that suits an objective."""
    if isinstance(objective, Following):
        return Follower(tail, objective, time, angles, targets)
    return LiveController(tail, objective, noise, time, angles, targets)

"""What feedback aims for, as sums of squares over the motion that is still to come."""

import math
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.tail.control.hedging import hedged
from swinglab.tail.control.moving_target import MovingTarget
from swinglab.tail.control.plans import TargetPlan, TorquePlan
from swinglab.tail.control.sensing import require_joint_sensors
from swinglab.tail.control.tuning import TENDON_FEEDBACK, FeedbackTuning
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import Scale
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Grip, Suspend, Wrap
from swinglab.tail.planning.handling.tasks import Carry, Handling
from swinglab.tail.planning.least_squares import crossing, nearness, residuals
from swinglab.tail.planning.tasks import Custom, Pose, Reach, Strike, Task, obstacle_gaps
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.playback import play
from swinglab.tail.simulation.rollout import Rollouts


class Objective:
    """Times count from the start. `plan` is the one to begin with, or None to hold still."""

    tuning = FeedbackTuning()
    scene = Scene()
    torque_share = 1.0
    plan: TargetPlan | TorquePlan | None = None
    period = 0.04
    """The time between the samples that `residuals` needs."""

    def horizon(self, time: float) -> tuple[float, float] | None:
        """Until when to steer and until when to look, or None to leave the plan alone."""
        return time + self.tuning.horizon, time + self.tuning.horizon

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        raise NotImplementedError

    def note(self, chosen: Motion, until: float) -> None:
        """Hear of the motion that was chosen, and will not be changed before `until`."""


class _Planned(Objective):
    def __init__(self, controller: Controller) -> None:
        if (targets := controller.drive.trajectory) is None:
            raise InputError(
                "feedback needs servo targets to correct, but this controller has torques"
            )
        self.task, self.scene = controller.task, controller.scene
        self.plan = TargetPlan(controller.tail, targets)
        self.torque_share = controller.drive.torque_share
        if controller.tail.tendons.count:
            self.tuning, self.plan = TENDON_FEEDBACK, replace(self.plan, original=targets)
        elif self.torque_share < 1:
            motion = play(controller, self.task.duration).require_stable()
            self.plan = TorquePlan.of(motion, self.torque_share)
        self._avoided = len(controller.obstacles)
        if self._avoided:  # A controller that leans on things may go on doing so.
            batch = play(controller, self.task.duration).require_stable().thinned(100).batch
            self._avoided *= all(
                obstacle_gaps(batch, -1 - n)[1].min() > 0 for n in range(self._avoided)
            )

    def _nearness(self, batch: Motion) -> Array:
        """The residuals that keep clear of obstacles, and keep any cables taut but not strained."""
        rows, tail, tuning = nearness(batch, self._avoided), batch.tail, self.tuning
        if batch.winches is None or batch.tensions is None:
            return rows
        slack = tail.cables.winch_angles(batch.angles[-1].T, 0.0).T - batch.winches[-1]
        strain = batch.tensions[-1] / np.array(tail.tendons.tension_limits)[:, None]
        return np.vstack((rows, tuning.tautness * np.maximum(slack, 0), tuning.thrift * strain))


def _calm(batch: Motion, samples: slice, weight: float) -> Array:
    rates = batch.rates[samples]
    return np.concatenate(rates) * (weight / math.sqrt(len(rates)))


def _eased(batch: Motion, weight: float) -> Array:
    """How hard the servos end up pushing against friction. The slightest error would then slip."""
    joints, holding = batch.tail.joints, batch.tail.holding_torques(batch.angles[-1, :, 0])
    friction = joints.dry + joints.load * abs(holding)
    weights = weight * friction / (friction**2 + (0.02 * joints.torque) ** 2 + 1e-30)
    return np.asarray((batch.torques[-1].T - holding) * weights).T


class _Reaching(_Planned):
    task: Reach

    def horizon(self, time: float) -> tuple[float, float] | None:
        end = max(time, self.task.ready_time) + self.tuning.horizon
        return (end, end) if time < self.task.duration else None

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        calm = _calm(batch, batch.since(self.task.ready_time), 1.0)
        eased = _eased(batch, self.tuning.ease)
        return np.vstack((residuals(self.task, batch), calm, eased, self._nearness(batch)))


class _Posing(_Planned):
    task: Pose

    def horizon(self, time: float) -> tuple[float, float] | None:
        end = self.task.duration
        return (end, end + self.tuning.horizon / 3) if time < end else None

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        task, late = self.task, batch.since(self.task.duration - 3 * self.tuning.deadline_margin)
        errors = np.concatenate(batch.angles[late] - np.array(task.angles)[:, None])
        calm = _calm(batch, late, 2 / task.rate_tolerance)
        return np.vstack(
            (errors / task.angle_tolerance, calm, crossing(batch), self._nearness(batch))
        )


class _Striking(_Planned):
    task: Strike
    period = 0.02
    _struck = False

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._end = self.task.duration - self.tuning.deadline_margin
        self.plan = hedged(controller, self._end, self.period, self.residuals, self.tuning)

    def horizon(self, time: float) -> tuple[float, float] | None:
        too_late = time > self._end - 2 * self.tuning.deadline_margin
        return None if self._struck or too_late else (self._end, self._end)

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        # Links that have crossed give no slope to follow, so a tight curl is avoided early.
        tail = batch.tail
        bends = batch.angles.reshape(len(batch.times), tail.size, tail.axes, -1)[:, 1:].sum(axis=1)
        curl = np.linalg.norm(bends, axis=1).max(axis=0) - self.tuning.tightest_curl
        return np.vstack((residuals(self.task, batch, like_first), 2 * np.maximum(curl, 0)))

    def note(self, chosen: Motion, until: float) -> None:
        kept = slice(max(2, chosen.since(until).start + 1))
        times, angles = chosen.times[kept], chosen.angles[kept]
        committed = replace(chosen, times=times, angles=angles, scene=Scene(), obstacles=None)
        self._struck = self.task.judge(committed).success


class _Copying(_Planned):
    """Move as the controller did in its own simulation, up to `end` or else to the task's."""

    def __init__(self, controller: Controller, end: float | None = None) -> None:
        super().__init__(controller)
        self._end = end or self.task.duration
        self._last = self._end - self.tuning.horizon / 3
        self._model = play(controller, self._end).require_stable()

    def horizon(self, time: float) -> tuple[float, float] | None:
        return (self._end, self._end) if time <= self._last else None

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        model = self._model
        samples = np.searchsorted(model.times, batch.times).clip(max=len(model.times) - 1)
        offsets = batch.places - model.places[samples, ..., None]
        errors = offsets.reshape(-1, batch.angles.shape[2])
        return np.asarray(errors / (0.004 * batch.tail.length * math.sqrt(len(errors))))


class _Customising(_Copying):
    """A custom task has one rule beside its cost: the links may not cross."""

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        return np.vstack((super().residuals(batch, like_first), crossing(batch)))


class _Gripping(_Copying):
    """Move as the controller would with no branch there, which keeps the squeeze that it planned.

    The grip is left alone from just before it meets the branch. No sensor tells where that really
    is, and feedback would take its push for an error.
    """

    def __init__(self, controller: Controller) -> None:
        task, start = controller.task, controller.start
        assert isinstance(task, Grip)
        super().__init__(controller, task.ready_time)
        model, self.scene = self._model, Scene(controller.obstacles)
        near = obstacle_gaps(model.batch, 0)[1].min(axis=(1, 2)) < task.misplacement
        self._last = model.times[near].min(initial=self._end - self.tuning.horizon / 3)
        free = Rollouts(controller.tail, start, 0 * start, scene=self.scene)
        self._model = free.advance(controller.drive, round(self._end / free.step)).require_stable()


class Following(_Planned):
    """Keep each joint on its simulated motion, the `model`. `load` is the mass to be carried."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        assert isinstance(self.plan, TargetPlan)
        self.targets, self.model = (
            self.plan.targets,
            play(controller, self.task.duration).require_stable(),
        )
        self.load = self.task.object_mass if isinstance(self.task, Carry) else 0.0


def beyond_feedback(tail: Tail, task: Task) -> str:
    """Why feedback cannot help a tail with a task, if it cannot."""
    if not tail.tendons.count or isinstance(task, Reach | Pose | Custom):
        return ""
    if isinstance(task, Strike):
        return "a camera is too slow to correct a strike by tendons"
    return f"no sensor shows where the links touch in a {task.kind} by tendons"


def objective_of(controller: Controller) -> Objective:
    if reason := beyond_feedback(controller.tail, controller.task):
        raise InfeasibleError(f"there is no feedback, since {reason}")
    if isinstance(controller.task, Handling):
        return Following(controller)
    kinds = {
        Reach: _Reaching,
        Strike: _Striking,
        Pose: _Posing,
        Wrap: _Gripping,
        Suspend: _Gripping,
    }
    return kinds.get(type(controller.task), _Customising)(controller)


class Tracking(Objective):
    """Keep the tip on a moving target, or as near to it as the tail reaches."""

    def __init__(self, tail: Tail) -> None:
        require_joint_sensors(tail, "track")
        self._tail, self._scale = tail, Scale.of(tail)
        self.target = MovingTarget(0.05 * self._scale.length, self._scale.speed)

    def residuals(self, batch: Motion, like_first: bool) -> Array:
        tail, tip = self._tail, batch.places[:, -1]
        errors = tip[1:] - self._way(tip[0, :, 0], batch.times)[1:, :, None]
        # The near future counts most, since the far one is guessed and will be planned again.
        weights = np.linspace(1, 0.2, len(errors))[:, None, None] / (0.02 * self._scale.length)
        bends = batch.angles[-1, tail.axes :]
        uneven = bends[tail.axes :] - bends[: -tail.axes]
        low, high = (0.9 * tail.joints[end][:, None] for end in ("least_target", "most_target"))
        near_stops = batch.angles[-1] - np.clip(batch.angles[-1], low, high)
        posture = 0.5 * uneven, 0.2 * bends, 20 * near_stops
        calm = _calm(batch, slice(1, None, 2), 0.4)
        return np.vstack((np.concatenate(weights * errors), calm, *posture, crossing(batch)))

    def _way(self, tip: Array, times: Array) -> Array:
        """A target that is far off is approached at a limited speed, and around the base."""
        goals = self.target.predict(times) * (1, 1, self._tail.spatial)
        radius, radii = np.linalg.norm(tip) + 1e-9, np.linalg.norm(goals, axis=1) + 1e-9
        here, there = tip / radius, goals / radii[:, None]
        radii = np.minimum(radii, 0.98 * self._tail.length)
        cosines = np.clip(there @ here, -1, 1)
        aside = there - np.outer(cosines, here) + 1e-9 * np.cross((0, 0, 1), here)
        aside /= np.linalg.norm(aside, axis=1, keepdims=True) + 1e-30
        turns = np.arccos(cosines)
        distances = np.hypot(radius * turns, radii - radius) + 1e-9
        speed = self.tuning.chase_speed * self._scale.speed
        shares = np.minimum(speed * (times - times[0]) / distances, 1)
        turned = shares * turns
        directions = np.outer(np.cos(turned), here) + np.sin(turned)[:, None] * aside
        return np.asarray((radius + shares * (radii - radius))[:, None] * directions)

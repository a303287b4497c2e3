"""The pose of a tail between goals and during them, as far as its sensors show it.

A tail with tendons does not measure its passive joints. So its model is simulated alongside, under
the same targets and among the same things, and that pose is bent as little as will make it agree
with the winches and the camera. Unlike feedback's filter, this also works in a grip.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.sensing import (
    TIP_NOISE,
    felt_tensions,
    in_all_columns,
    is_within_reach,
    spliced,
    tip_jacobian,
)
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Branch, Obstacle, Scene, link_gaps
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.handling.staging import found_in_hook, holds, left_behind
from swinglab.tail.simulation.rollout import Rollouts
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class ObserverTuning:
    """How the model's pose is corrected. A plain number has no unit.

    Args:
        bend_sigma: The errors of the model's joint angles, added up along the tail (rad).
        bend_share: The error of a joint's angle that adds to this, as a share of that angle.
        smoothness: The share of the tail's length over which those errors are alike.
        winch_sigma: The error of a winch's angle as a measure of its cable's length (rad).
        motor_sigma: The error of a joint motor's measured angle (rad).
        taut_lag: The lag of a winch from which its cable counts as taut (rad).
        sightings: How many of the latest sightings give the median that is used.
        memory: For how long the model's motion is kept, for sightings that come late (s).
        moved: How far the tip may have moved since an older sighting, in tail lengths.
        rate_span: The time over which the rates are taken (s).
        longest_gap: The most time that is simulated from one measurement to the next (s).
        disobeyed: How far the motors may be from any place that their targets allow (rad).
        patience: For how long, before the targets count as somebody else's (s).
        following: The time in which the model then takes on a winch's angle (s).
    """

    bend_sigma: float = 0.2
    bend_share: float = 0.15
    smoothness: float = 0.3
    winch_sigma: float = 0.02
    motor_sigma: float = 0.001
    taut_lag: float = 0.02
    sightings: int = 9
    memory: float = 0.5
    moved: float = 0.02
    rate_span: float = 0.1
    longest_gap: float = 1.0
    disobeyed: float = 0.3
    patience: float = 0.5
    following: float = 0.05


TUNING = ObserverTuning()


def reconciled(
    tail: Tail, pose: Array, guess: Array, measured: Array, targets: Array, tip: Array | None
) -> Array:
    """Take a Gauss-Newton step from `guess` to the angles near `pose` that explain the sensors.

    A taut cable gives its length, and a slack one only the most that its length can be.
    """
    tendons, motors = tail.tendons, tail.driven[: -tail.tendons.count]
    tensions = np.clip(felt_tensions(tail, measured, targets), 0, tendons.tension_limits)
    errors = measured[len(motors) :] - tail.cables.winch_angles(guess, tensions)
    lags = tensions * tendons.spool_radius / tendons.servo_stiffness
    known = (lags > TUNING.taut_lag) | (errors > 0)
    levers = -tail.cables.jacobian(guess) / tendons.spool_radius
    parts = [
        (errors[known], levers[known], TUNING.winch_sigma),
        (measured[: len(motors)] - guess[motors], np.eye(tail.dof)[motors], TUNING.motor_sigma),
    ]
    if tip is not None:
        place, jacobian = tip_jacobian(tail, guess)
        parts.append((tip[: len(place)] - place, jacobian, TIP_NOISE * tail.length))
    error = np.concatenate([values / sigma for values, _, sigma in parts])
    slope = np.vstack([rows / sigma for _, rows, sigma in parts])
    along = np.cumsum(tail.links.length) / (TUNING.smoothness * tail.length)
    alike = np.kron(np.exp(-abs(along - along[:, None])), np.eye(tail.axes))
    sigmas = TUNING.bend_sigma / tail.size + TUNING.bend_share * abs(pose)
    spread = (alike * np.outer(sigmas, sigmas)) @ slope.T
    weights = np.linalg.solve(slope @ spread + np.eye(len(error)), error + slope @ (guess - pose))
    # A joint may already be pressed into its stop, but is put no further in.
    low, high = np.minimum(tail.joints.lower, pose), np.maximum(tail.joints.upper, pose)
    return np.asarray(np.clip(pose + spread @ weights, low, high))


class Observer:
    """Estimates all the joints' `angles` and `rates`. Without tendons they are the measured ones.

    All times are on one clock.
    """

    def __init__(self, tail: Tail) -> None:
        self._tail = tail
        self.reset()

    def reset(self) -> None:
        """Begin again with a tail that hangs at rest in free air."""
        tail = self._tail
        self.angles, self.rates = tail.hanging, np.zeros(tail.dof)
        self._time, self._obeyed_at = math.nan, -math.inf
        self._sent: Trajectory | None = None
        self._targets = tail.holding_targets(self.angles)
        self._poses: deque[tuple[float, Array]] = deque()
        self._seen: deque[tuple[float, Array, Array]] = deque(maxlen=TUNING.sightings)
        self.set_scene(Scene())

    def warm_up(self) -> None:
        """Load or compile the kernel, so that the first measurement is as quick as the rest."""
        if self._tail.tendons.count:
            Observer(self._tail)._simulate(Drive.following(Trajectory.holding(self._targets)), 1)

    @property
    def targets(self) -> Array | None:
        """The targets of all the columns: those sent, or else ones that explain the winches."""
        return self._targets if self._tail.tendons.count else None

    def set_scene(self, scene: Scene, origin: float | None = None) -> None:
        """Say what stands around the tail. Its time begins at `origin`, or else it waits."""
        if not self._tail.tendons.count:
            return
        scene = Scene(scene.obstacles) if origin is not None else scene.waiting
        self._model = Rollouts(self._tail, self.angles, self.rates, scene=scene, workers=1)
        self._origin, self._owed = origin, 0.0
        self._pose, self._things = self.angles, scene.obstacles
        self._poses.clear()
        self._seen.clear()

    def call_off(self) -> None:
        """Leave all things where they are, and apply no load that was still to come."""
        self.set_scene(Scene(self.things or ()))

    @property
    def things(self) -> tuple[Obstacle, ...] | None:
        """The scene's obstacles where they should be now, or None for a tail without tendons."""
        return tuple(map(self._placed, self._things)) if self._tail.tendons.count else None

    def _placed(self, thing: Obstacle) -> Obstacle:
        """A thing that is held is wherever the hook turns out to be."""
        tail, pose = self._tail, self._pose
        if not (isinstance(thing, Branch) and holds(tail, pose, thing)):
            return thing
        hook = link_gaps(thing, tail, pose) <= thing.radius
        shift = (tail.places(self.angles) - tail.places(pose))[1:][hook].mean(axis=0)
        moved = replace(thing, position=tuple((thing.point + shift)[: tail.axes + 1]))
        return found_in_hook(tail, self.angles, moved)

    def note_targets(self, command: Trajectory) -> None:
        """Hear of a command to all the columns that has just been sent."""
        if not self._tail.tendons.count:
            return
        if command.end > self._time:
            old = self._sent or Trajectory.holding(self._targets)
            command = spliced(old, command, self._time, TUNING.memory)
        self._sent, self._obeyed_at = command, self._time

    def sight(self, time: float, place: Array) -> None:
        """Hear where the camera saw the tip. One from too long ago, or far ahead, is left out."""
        poses = self._poses
        if (
            poses
            and poses[0][0] <= time <= self._time + TUNING.memory
            and is_within_reach(self._tail, place)
        ):
            tip = self._tail.places(min(poses, key=lambda each: abs(each[0] - time))[1])[-1]
            self._seen.append((time, tip, place - tip))

    def observe(self, time: float, measured: Array, rates: Array) -> None:
        """Hear the positions and rates of the driven columns."""
        tail, span = self._tail, time - self._time
        if not tail.tendons.count:
            self.angles, self.rates = measured, rates
            return
        if -TUNING.longest_gap < span <= 0:
            return
        if not span > 0:  # This is the first measurement, or the clock has been set back.
            self._poses.clear()
            self._seen.clear()
            self._sent, self._obeyed_at, span = self._sent if math.isnan(span) else None, time, 0.0
        self._time, bend = time, self.angles - self._pose
        self._advance(min(span, TUNING.longest_gap), measured)
        self._poses.append((time, self._pose))
        while self._poses[0][0] < time - TUNING.memory:
            self._poses.popleft()
        then, before = next(each for each in self._poses if each[0] >= time - TUNING.rate_span)
        self.rates = (self._pose - before) / (time - then or 1.0)
        pose, tip = self._pose, self._tip()
        self.angles = reconciled(tail, pose, pose + bend, measured, self._targets, tip)
        self.rates[tail.driven[: -tail.tendons.count]] = rates[: -tail.tendons.count]

    def _tip(self) -> Array | None:
        """Where the tip is by the camera, if it has been seen lately or has not moved since."""
        if not self._seen:
            return None
        tip, near = self._tail.places(self._pose)[-1], TUNING.moved * self._tail.length
        offsets = [
            offset
            for time, then, offset in self._seen
            if time > self._time - TUNING.memory or math.dist(then, tip) < near
        ]
        return tip + np.median(offsets, axis=0) if len(offsets) > TUNING.sightings // 2 else None

    def _advance(self, span: float, measured: Array) -> None:
        """Simulate the last `span` seconds."""
        tail, model = self._tail, self._model
        times = np.linspace(0, span, math.ceil(span / TUNING.following) + 1)
        sent = self._obeyed(measured) or self._inferred(span, measured)
        at = self._time - span - tail.servo_delay + times
        drive = Drive(times, sent.sample(at), sent.sample(at, 1))
        steps, self._owed = divmod(self._owed + span, model.step)
        self._targets = drive.values[-1]
        if self._origin is not None:
            model.taken = round((self._time - span - self._origin) / model.step)
        if steps:
            self._simulate(drive, int(steps))

    def _simulate(self, drive: Drive, steps: int) -> None:
        model = self._model
        motion = model.advance(drive, steps, steps, model.taken * model.step)
        if motion.diverged:  # A thing was said to be where the tail is.
            self.set_scene(Scene())
        else:
            self._pose, self._things = motion.angles[-1], left_behind(motion)

    def _obeyed(self, measured: Array) -> Trajectory | None:
        """What was sent, unless the motors show that they have other targets."""
        if self._sent is None:
            return None
        tail, count = self._tail, self._tail.tendons.count
        lag = self._sent.sample(self._time - tail.servo_delay)[tail.driven] - measured
        tendons = tail.tendons
        longest = np.array(tendons.tension_limits) * tendons.spool_radius / tendons.servo_stiffness
        # A winch is never ahead of its target, nor further behind than its largest pull explains.
        if (abs(lag[-count:] - np.clip(lag[-count:], 0, longest)) < TUNING.disobeyed).all():
            self._obeyed_at = self._time
        elif not self._time - self._obeyed_at <= TUNING.patience:
            self._sent = None
        return self._sent

    def _inferred(self, span: float, measured: Array) -> Trajectory:
        """Targets that bring the model's motors nearer to where the real ones are."""
        tail, targets = self._tail, self._targets
        own = np.append(self._pose, tail.cables.measured_angles(self._pose, targets[tail.dof :]))
        error = in_all_columns(tail, measured - own[tail.driven])
        targets = targets + min(span / TUNING.following, 1.0) * error
        return Trajectory.holding(
            np.clip(targets, tail.motors.least_target, tail.motors.most_target)
        )

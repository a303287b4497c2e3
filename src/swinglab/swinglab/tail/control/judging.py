"""Whether a task was done, as far as the measured joint angles show it."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from swinglab.arbitration.results import Code, Result
from swinglab.arrays import Array
from swinglab.tail.control import grip_evidence
from swinglab.tail.control.sensing import require_joint_sensors
from swinglab.tail.control.smoothing import WINDOWS, measured_motion, measured_tip
from swinglab.tail.model.scene import Obstacle
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import Scale
from swinglab.tail.planning.grips import Grip, Suspend
from swinglab.tail.planning.tasks import (
    Custom,
    Pose,
    Reach,
    Strike,
    TargetTask,
    Task,
    best_pass,
    crossing_criterion,
    sinking_criterion,
)
from swinglab.tail.planning.verdict import Criterion
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class JudgeTuning:
    """What it takes to call a task done. Lengths and times marked * are for the default tail.

    Args:
        sigmas: By how many standard deviations of the noise a value must be within its limit.
        period: The time between the moments that are judged (s).
        overrun: For how long the tail is watched after the task's end, to measure that end (s).
        longest_gap: The longest silence of the encoders while a pose or a grip is to be kept (s).
        strike_gap: The same as the tip passes, as the tolerances that it then travels.
        custom_tolerance: How far the tip may be from its simulated path in a custom task (m RMS)*.
        track_tolerance: How far the tip may be from a moving target (m RMS)*.
        catch_up: The time that the tip has to reach a moving target, or half the goal's (s)*.
        final_span: The last stretch of tracking, which is also judged by itself (s)*.
        final_factor: The multiple of the tolerance that holds for that stretch.
        paired_within: Two sightings that are this close in time are averaged against noise (s).
    """

    sigmas: float = 2.5
    period: float = 0.01
    overrun: float = 0.3
    longest_gap: float = 0.5
    strike_gap: float = 10.0
    custom_tolerance: float = 0.05
    track_tolerance: float = 0.02
    catch_up: float = 3.5
    final_span: float = 1.0
    final_factor: float = 2.0
    paired_within: float = 0.1


TUNING = JudgeTuning()
_MISSES = ("miss", "angle_error", "rms_error", "depth_in_branch", "second_link_gap", "branch_shift")
"""The criteria whose largest is a task's miss. Only a grip has several."""
_TIP_HISTORY = 5000


@dataclass(frozen=True)
class Finding:
    """What the sensors show of one job.

    `doubts` is the margin that noise demands of each criterion. `problems` are further reasons for
    which it has failed, and `unconfirmed` is what no sensor can tell.
    """

    subject: str
    criteria: tuple[Criterion, ...] = ()
    doubts: dict[str, float] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    unconfirmed: str = ""

    @property
    def values(self) -> dict[str, float]:
        return {each.name: float(each.value) for each in self.criteria}

    @property
    def miss(self) -> float:
        """In m, or in rad for a pose. It is NaN if it could not be measured."""
        return max((self.values[name] for name in _MISSES if name in self.values), default=math.nan)

    @property
    def success(self) -> bool:
        return not self.problems and all(map(self._is_met, self.criteria))

    @property
    def result(self) -> Result:
        """Of the criteria, the message has the misses and those that were not met."""
        shown = [each for each in self.criteria if each.name in _MISSES or not self._is_met(each)]
        measured = ", ".join(map(self._describe, shown))
        unconfirmed = f"unconfirmed: {self.unconfirmed}" * bool(self.success and self.unconfirmed)
        details = "; ".join(filter(None, (*self.problems, measured, unconfirmed)))
        if self.success:
            return Result(Code.SUCCESS, f"{self.subject} succeeded: {details}")
        return Result(Code.FAILED, f"{self.subject} failed: {details}")

    def _is_met(self, criterion: Criterion) -> bool:
        return bool(
            criterion.excess + self.doubts.get(criterion.name, 0) / abs(criterion.scale) <= 0
        )

    def _describe(self, criterion: Criterion) -> str:
        if criterion.excess > 0 or self._is_met(criterion):
            return str(criterion)
        doubt = f"{self.doubts[criterion.name]:.2g} {criterion.unit}"
        return f"{criterion}, which is unconfirmed, since noise leaves {doubt} of doubt"


class Judge:
    """Judges one playing of a task, which starts at time 0.

    `expected` is its simulated motion, and `targets` are the servo targets at that motion's end.
    Tell it each measurement until it is `over`, and then ask for the `finding`.
    """

    def __init__(self, task: Task, expected: Motion, targets: Array) -> None:
        self._task, self._expected, self._targets = task, expected, targets
        self._tail, self.duration = expected.tail, task.duration + TUNING.overrun
        self._trespass = (
            grip_evidence.Trespass(task, self._tail) if isinstance(task, Grip) else None
        )
        self._times: list[float] = []
        self._angles: list[Array] = []

    def observe(self, time: float, angles: Array) -> None:
        """A state that is repeated, out of order, or sooner than is needed is left out."""
        if not self._times or time >= self._times[-1] + TUNING.period / 4:
            self._times.append(time)
            self._angles.append(angles)
            if self._trespass:
                self._trespass.observe(time, angles)

    def sight(self, time: float, place: Array) -> None:
        """Hear where a camera saw the tip. Only a tail with tendons has a use for that."""

    def note_targets(self, sent: Trajectory) -> None:
        """Hear of the servo targets that are in force from now on."""

    @property
    def failed_early(self) -> bool:
        """Whether the branch has turned out to be missing, so that there is no use in going on."""
        return self._trespass is not None and self._trespass.criterion.excess > 0

    @property
    def over(self) -> bool:
        return self.failed_early or (bool(self._times) and self._times[-1] >= self.duration)

    def finding(self, targets: Array) -> Finding:
        """`targets` are the servos' at the end of the task."""
        task, times, subject = self._task, np.array(self._times), subject_of(self._task)
        sure = [self._trespass.criterion] if self._trespass else []
        if self.failed_early:
            missing = "the links passed through where the branch should be"
            return Finding(subject, tuple(sure), problems=(missing,))
        if len(times) < WINDOWS[0]:
            few = f"it is unconfirmed, since only {len(times)} joint states came"
            return Finding(subject, problems=(few,))
        at = np.linspace(0, task.duration, math.ceil(task.duration / TUNING.period - 1e-6) + 1)
        batch = measured_motion(
            self._tail, times, np.array(self._angles), at, isinstance(task, Reach)
        )
        problems = tuple(self._blind_spots(times, batch))
        if isinstance(task, Grip):
            ends = (batch.angles[-1, :, 0], targets), (self._at(task.duration), self._targets)
            squeezes = (grip_evidence.squeeze(self._tail, *each) for each in ends)
            sure.append(grip_evidence.resistance(*squeezes))
            if sure[-1].excess > 0:
                return Finding(subject, tuple(sure), {}, (*problems, "nothing resists the grip"))
        noisy = tuple(self._criteria(batch))
        doubts = {each.name: TUNING.sigmas * float(np.std(each.value[1:])) for each in noisy}
        criteria = (*sure, *(replace(each, value=each.value[0]) for each in noisy))
        return Finding(subject, criteria, doubts, problems, self._unconfirmed)

    @property
    def whereabouts(self) -> str:
        """How far the tail was from its goal when it was last seen, for a job that ends early."""
        task = self._task
        if self._angles and isinstance(task, Reach | Strike):
            distance = math.dist(self._tail.places(self._angles[-1])[-1], task.point)
            return f"the tip was {distance:.3g} m from its target"
        if self._angles and isinstance(task, Pose):
            return f"a joint was {abs(self._angles[-1] - task.angles).max():.3g} rad from the pose"
        return ""

    def _at(self, times: Array | float) -> Array:
        """The simulated angles."""
        known = self._expected.times
        return self._expected.angles[np.searchsorted(known, times).clip(max=len(known) - 1)]

    def _criteria(self, batch: Motion) -> Iterator[Criterion]:
        task, tail = self._task, self._tail
        if isinstance(task, Grip):
            yield from grip_evidence.hold_criteria(task, batch)
        elif isinstance(task, Strike):
            moment = best_pass(task, batch.times, batch.places[:, -1])[0][0]
            at = batch.times[max(moment - 1, 0) : moment + 3]
            tips = measured_tip(tail, np.array(self._times), np.array(self._angles), at)
            yield from best_pass(task, at, tips)[1]
        else:
            yield from task.criteria(batch)
        if isinstance(task, Custom):
            yield self._off_path(batch)
        yield crossing_criterion(batch)
        if fixed := self._fixed_obstacles:
            gaps = [each.nearest(batch.places - each.point[:, None])[1] for each in fixed]
            yield sinking_criterion(tail, np.array(gaps) - tail.links.radius[:, None])

    def _off_path(self, batch: Motion) -> Criterion:
        path = self._tail.places(self._at(batch.times), axis=1)[:, -1, :, None]
        miss = np.sqrt(((batch.places[:, -1] - path) ** 2).sum(axis=1).mean(axis=0))
        most = TUNING.custom_tolerance * Scale.of(self._tail).length
        return Criterion("miss", miss, most, most, "m")

    @property
    def _fixed_obstacles(self) -> list[Obstacle]:
        """Those beside the task's own whose place is known throughout, seen from the base."""
        others = self._expected.scene.obstacles[len(self._task.scene.obstacles) :]
        return [] if isinstance(self._task, Suspend) else [each for each in others if not each.mass]

    def _blind_spots(self, times: Array, batch: Motion) -> Iterator[str]:
        """Whether the encoders were silent for too long, in the time that matters."""
        task, first, last, most = self._task, 0.0, self._task.duration, TUNING.longest_gap
        if isinstance(task, Reach | Grip):
            first = task.ready_time
        elif isinstance(task, Pose):
            first = last
        elif isinstance(task, Strike):
            distances = np.linalg.norm(batch.places[:, -1, :, 0] - task.point, axis=1)
            first = last = batch.times[distances.argmin()]
            most = TUNING.strike_gap * task.tolerance / task.speed
        return self._silences(times, (first, last), "no joint state came", most)

    def _silences(
        self, times: Array, during: tuple[float, float], what: str, most: float = TUNING.longest_gap
    ) -> Iterator[str]:
        first, last = during
        edges = np.concatenate(([min(times[0], 0.0)], times, [max(times[-1], self.duration)]))
        gaps = np.diff(edges) * ((edges[1:] >= first) & (edges[:-1] <= last))
        if gaps.max() > most:
            since = max(edges[gaps.argmax()], 0.0)
            yield f"it is unconfirmed, since {what} for {gaps.max():.2f} s after {since:.2f} s"

    @property
    def _unconfirmed(self) -> str:
        task, unseen = self._task, []
        if isinstance(task, Grip):
            load = "bore the body" if isinstance(task, Suspend) else "bore its pull"
            unseen.append(f"that the grip {load}" + " without sliding" * self._tail.spatial)
        if isinstance(task, Custom):
            unseen.append("its cost")
        if len(self._expected.scene.obstacles) > len(task.scene.obstacles) + len(
            self._fixed_obstacles
        ):
            unseen.append("how hard it met the obstacles that move")
        return ", and ".join(unseen)


def subject_of(task: Task) -> str:
    if not isinstance(task, TargetTask):
        return "the custom task" if isinstance(task, Custom) else f"the {task.kind}"
    return f"the {task.kind} at ({', '.join(f'{each:.3g}' for each in task.target)})"


class TrackJudge:
    """Judges how closely the tip follows a target, once it has had time to catch up.

    Each sighting is compared with where the tip was at that time, whichever of them is told first.
    """

    def __init__(self, tail: Tail, duration: float, tolerance: float = 0.0) -> None:
        require_joint_sensors(tail, "track")
        self._tail, scale = tail, Scale.of(tail)
        self.duration = duration
        self.tolerance = tolerance or TUNING.track_tolerance * scale.length
        self.since = min(TUNING.catch_up * scale.time, duration / 2)
        self._final_span = TUNING.final_span * scale.time
        self._tips: deque[tuple[float, Array]] = deque(maxlen=_TIP_HISTORY)
        self._waiting: deque[tuple[float, Array]] = deque()
        self._previous = -math.inf, np.zeros(3)
        self._final: deque[tuple[float, float]] = deque()
        self._sum, self._count = 0.0, 0

    def sight(self, time: float, place: Array) -> None:
        """Ignore a sighting of the tip, since the joints show where it is."""

    def see(self, time: float, place: Array) -> None:
        if time >= self.since:
            self._waiting.append((time, place))

    def observe(self, time: float, angles: Array) -> None:
        if self._tips and time <= self._tips[-1][0]:
            return
        self._tips.append((time, self._tail.places(angles)[-1]))
        while self._waiting and self._waiting[0][0] <= time:
            self._compare(*self._waiting.popleft())

    @property
    def over(self) -> bool:
        return bool(self._tips) and self._tips[-1][0] >= self.duration

    def _compare(self, time: float, place: Array) -> None:
        later = self._tips[-1]
        for earlier in reversed(self._tips):
            if earlier[0] <= time:
                break
            later = earlier
        span = later[0] - earlier[0]
        if earlier[0] > time or span > TUNING.longest_gap:
            return
        error = earlier[1] + (later[1] - earlier[1]) * (time - earlier[0]) / (span or 1.0) - place
        (then, before), self._previous = self._previous, (time, error)
        # The noise that this leaves only adds to the miss, which is the verdict's margin.
        mean = (error + before) / 2 if time - then <= TUNING.paired_within else error
        self._sum, self._count = self._sum + float(mean @ mean), self._count + 1
        self._final.append((time, float(mean @ mean)))
        while self._final[0][0] < time - self._final_span:
            self._final.popleft()

    def finding(self) -> Finding:
        subject, most = "tracking", self.tolerance
        if not self._count:
            unseen = f"it is unconfirmed, since no target was seen after {self.since:.3g} s"
            return Finding(subject, problems=(unseen,))
        final = math.sqrt(np.mean([square for _, square in self._final]))
        criteria = (
            Criterion("rms_error", math.sqrt(self._sum / self._count), most, most, "m"),
            Criterion("final_error", final, TUNING.final_factor * most, most, "m"),
        )
        return Finding(subject, criteria)

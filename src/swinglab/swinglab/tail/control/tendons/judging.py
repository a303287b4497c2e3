"""Whether a tail with tendons did its task, as far as its winches and a camera show it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.judging import TUNING, Finding, Judge, subject_of
from swinglab.tail.control.observer import reconciled
from swinglab.tail.control.sensing import TIP_NOISE, felt_tensions, is_within_reach, spliced
from swinglab.tail.control.smoothing import WINDOWS, is_outlier, measured_path
from swinglab.tail.control.tendons.replica import Record, Replica, fit_replica
from swinglab.tail.model.scene import Scene
from swinglab.tail.planning.catalogue import Scale
from swinglab.tail.planning.grips import MISPLACEMENT, Grip
from swinglab.tail.planning.handling.tasks import Handling
from swinglab.tail.planning.tasks import Custom, Pose, Reach, Task
from swinglab.tail.planning.verdict import Criterion
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class TendonJudgeTuning:
    """What a fitted simulation must meet, to stand for the tail. A plain number has no unit.

    Args:
        tip_misfit: How far its tip may be from the camera's, in tail lengths (RMS).
        disagreement: How far it may be over most of a reach, before the camera is not believed.
        agreeing_share: That share of the reach's sightings, which leaves room for a push.
        resistance: How many times worse a fit without the branch must be, in RMS.
        final_share: The share of a pose's time, at its end, in which the sensors are read.
        held_share: The error of the place of a thing that is held at the start, in its radii.
        outlier_sigmas: How far from its neighbours' median a sighting is left out.
        most_outliers: The share of outliers from which the camera is not believed.
    """

    tip_misfit: float = 0.02
    disagreement: float = 0.05
    agreeing_share: float = 0.8
    resistance: float = 1.5
    final_share: float = 0.1
    held_share: float = 0.1
    outlier_sigmas: float = 6.0
    most_outliers: float = 0.3


class TendonJudge(Judge):
    """The camera measures a reach. All else is read off a simulation that is fitted to the sensors.

    `sent` has all the targets from the start on.
    """

    tuning = TendonJudgeTuning()

    def __init__(self, task: Task, expected: Motion, command: Trajectory) -> None:
        super().__init__(task, expected, command.sample(task.duration))
        self.sent, self._trespass = command, None
        self._sightings: dict[float, Array] = {}

    def sight(self, time: float, place: Array) -> None:
        if is_within_reach(self._tail, place):
            self._sightings[time] = place

    def note_targets(self, sent: Trajectory) -> None:
        start = float(sent.times[0])
        self.sent = spliced(self.sent, sent, start, start + 1.0) if start > 0 else sent

    @property
    def whereabouts(self) -> str:
        if not (self._sightings and isinstance(self._task, Reach)):
            return ""
        distance = math.dist(self._sightings[max(self._sightings)], self._task.point)
        return f"the tip was last seen {distance:.3g} m from its target"

    def finding(self, targets: Array) -> Finding:
        task, subject, times = self._task, subject_of(self._task), np.array(self._times)
        if len(times) < WINDOWS[0]:
            few = f"it is unconfirmed, since only {len(times)} joint states came"
            return Finding(subject, problems=(few,))
        tip_times, tips = self._believed_sightings()
        if len(tips) < WINDOWS[0]:
            blind = (
                "the camera's sightings are too scattered"
                if len(self._sightings) >= WINDOWS[1]
                else "the tip was not seen"
            )
            return Finding(subject, problems=(f"it is unconfirmed, since {blind}; {self._pull}",))
        gaps = (
            *self._silences(times, self._watched, "no joint state came"),
            *self._silences(tip_times, self._watched, "the tip was not seen"),
        )
        if gaps:
            return Finding(subject, problems=(*gaps, self._pull))
        during, seen = ((each >= 0) & (each <= task.duration) for each in (times, tip_times))
        record = Record(
            self._played, times[during], np.array(self._angles)[during], tip_times[seen], tips[seen]
        )
        replica, sure = self._best_replica(record)
        if any(each.excess > 0 for each in sure):
            return Finding(subject, sure, problems=("nothing resists the grip",))
        if isinstance(task, Reach):
            noisy = (self._miss(task, tip_times, tips), *task.judge(replica.batch).criteria[1:])
            return replace(self._found(sure, noisy, {}), problems=tuple(self._distrust(replica)))
        late = record.tip_times >= min(self._watched[0], record.tip_times.max(initial=0.0))
        misfit = self._misfit(replica.tip_errors[late])
        if not misfit.excess <= 0:
            unlike = "the tip did not move as any simulation of this task does"
            return Finding(subject, (*sure, misfit), problems=(unlike,))
        noisy = tuple(self._criteria_of(replica, record, replica.tip_errors[late].mean(axis=0)))
        return self._found((*sure, misfit), noisy, {"miss": misfit.value})

    def _found(
        self, sure: tuple[Criterion, ...], noisy: tuple[Criterion, ...], more: dict[str, float]
    ) -> Finding:
        doubts = {
            each.name: TUNING.sigmas * float(np.std(each.value[1:])) + more.get(each.name, 0.0)
            for each in noisy
        }
        criteria = (*sure, *(replace(each, value=each.value[0]) for each in noisy))
        return Finding(subject_of(self._task), criteria, doubts, (), self._unconfirmed)

    @property
    def _watched(self) -> tuple[float, float]:
        """The time in which the tail must be seen."""
        task = self._task
        if isinstance(task, Reach | Grip):
            return task.ready_time, task.duration
        return (1 - self.tuning.final_share) * task.duration * isinstance(task, Pose), task.duration

    @property
    def _played(self) -> Trajectory:
        """The targets from time 0 on, as the servos had them after their delay."""
        sent = self.sent.shifted(self._tail.servo_delay)
        if sent.end <= 0:
            return Trajectory.holding(sent.positions[-1])
        return sent.entered(0.0, sent.sample(0.0), sent.sample(0.0, 1))

    @property
    def _pull(self) -> str:
        """What the winches alone show."""
        felt = felt_tensions(self._tail, self._angles[-1], self.sent.sample(self._times[-1]))
        assert self._expected.tensions is not None
        real, planned = (
            ", ".join(f"{max(each, 0.0):.1f}" for each in tensions)
            for tensions in (felt, self._expected.tensions[-1])
        )
        return f"the winches ended pulling with {real} N, and were to with {planned} N"

    def _believed_sightings(self) -> tuple[Array, Array]:
        times = np.array(sorted(self._sightings))
        tips = np.array([self._sightings[each] for each in times]).reshape(-1, 3)
        if len(times) < WINDOWS[0]:
            return times, tips
        tips[:, 2] *= self._tail.spatial
        odd = is_outlier(times, tips, self.tuning.outlier_sigmas * TIP_NOISE * self._tail.length)
        kept = ~odd & (odd.mean() < self.tuning.most_outliers)
        return times[kept], tips[kept]

    def _best_replica(self, record: Record) -> tuple[Replica, tuple[Criterion, ...]]:
        """The fit, and for a grip whether it is far better than one without the branch."""
        task, scene = self._task, self._expected.scene
        shift = MISPLACEMENT * Scale.of(self._tail).length
        if isinstance(task, Grip):
            shift = task.misplacement / 2
        elif isinstance(task, Handling):
            shift = self.tuning.held_share * task.radius
        replica = fit_replica(self._expected, scene, task.duration, shift, record)
        if not isinstance(task, Grip):
            return replica, ()
        # On a real rig the load may never have come.
        unloaded, bare = (
            fit_replica(self._expected, each, task.duration, shift, record)
            for each in (scene.frozen, Scene(scene.obstacles[1:]))
        )
        replica = min(replica, unloaded, key=lambda each: each.cost)
        ratio, least = math.sqrt(bare.cost / replica.cost), self.tuning.resistance
        return replica, (Criterion("resistance", ratio, least, -least, "times"),)

    def _miss(self, task: Reach, times: Array, tips: Array) -> Criterion:
        at = np.linspace(*self._watched, math.ceil(task.duration / TUNING.period))
        sides = self._tail.axes + 1
        offsets = measured_path(times, tips[:, :sides], at) - task.point[:sides, None]
        miss = np.linalg.norm(offsets, axis=1).max(axis=0)
        return Criterion("miss", miss, task.tolerance, task.tolerance, "m")

    def _distrust(self, replica: Replica) -> Iterator[str]:
        """Whether the camera has followed something else than the tail that the winches moved."""
        distances = np.linalg.norm(replica.tip_errors, axis=1)
        apart = np.quantile(distances, self.tuning.agreeing_share) if len(distances) else math.inf
        if not apart <= self.tuning.disagreement * self._tail.length:
            yield f"the camera and the winches disagree by {apart:.2g} m on where the tip was"

    def _misfit(self, errors: Array) -> Criterion:
        most = self.tuning.tip_misfit * self._tail.length
        rms = math.sqrt((errors**2).sum(axis=1).mean()) if len(errors) else math.nan
        return Criterion("tip_misfit", rms, most, most, "m")

    def _criteria_of(
        self, replica: Replica, record: Record, tip_error: Array
    ) -> Iterator[Criterion]:
        task, tail, batch = self._task, self._tail, replica.batch
        if isinstance(task, Pose):  # What the fit leaves unexplained must count against the pose.
            pose, angles = batch.angles[-1, :, 0], batch.angles.copy()
            tip = batch.places[-1, -1, : tail.axes + 1, 0] - tip_error
            targets = self.sent.sample(record.times[-1] - tail.servo_delay)
            bend = reconciled(tail, pose, pose, record.measured[-1], targets, tip) - pose
            angles[-1] += bend[:, None]
            batch = replace(batch, angles=angles)
        if isinstance(task, Custom):
            yield self._off_path(batch)
        yield from task.judge(batch).criteria

    @property
    def _unconfirmed(self) -> str:
        inferred = "the passive joints' angles, which come from a simulation fitted to the sensors"
        parts = [inferred * (not isinstance(self._task, Reach)), super()._unconfirmed]
        if isinstance(self._task, Handling):
            parts.append("that it did not drift away")
        return ", and ".join(filter(None, parts))

"""What the joint angles show of a release or a carry, since no sensor sees the object."""

import math
import statistics
from bisect import bisect
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from swinglab.arrays import Array
from swinglab.tail.control.handling.weighing import Scales
from swinglab.tail.control.judging import TUNING, Finding, Judge, subject_of
from swinglab.tail.control.smoothing import WINDOWS
from swinglab.tail.planning.handling.tasks import Carry, Handling
from swinglab.tail.planning.verdict import Criterion
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory

_SMOOTHING = 7
"""The samples that are averaged against noise. These motions are slow."""
_BORNE = 0.4
"""The share of its stated weight from which an object counts as being in the hook."""
_VAGUE = 0.3
"""The doubt in that share beyond which the joints cannot tell."""
_WEIGHING = 0.015
"""The share of a carry's time over which the median weight is taken."""


class ReleaseJudge(Judge):
    """A link that goes into the place of a free thing has pushed it away."""

    _task: Handling

    def finding(self, targets: Array) -> Finding:
        if unseen := self._unseen():
            return unseen
        depth, parting = self._parting(self._task.point, 0.0)
        most = self._task.tolerance / 2  # What is pushed drifts on.
        criteria = (Criterion("depth_in_branch", depth, most, most, "m"), *parting)
        return Finding(subject_of(self._task), criteria, unconfirmed="that it did not drift away")

    def _unseen(self) -> Finding | None:
        """The finding, if the encoders were silent for too long."""
        gaps = np.diff([0.0, *np.clip(self._times, 0, self._task.duration), self._task.duration])
        if len(self._times) >= WINDOWS[0] and gaps.max() <= TUNING.longest_gap:
            return None
        problem = f"it is unconfirmed, since no joint state came for {gaps.max():.2f} s"
        return Finding(subject_of(self._task), problems=(problem,))

    @property
    def _poses(self) -> Array:
        return np.asarray(
            uniform_filter1d(np.array(self._angles), _SMOOTHING, axis=0, mode="nearest")
        )

    def _parting(self, centre: Array, since: float) -> tuple[float, list[Criterion]]:
        """How deep the links went into a thing's place since a time, and how they ended."""
        task, tail, times = self._task, self._tail, np.array(self._times)
        around = tail.places(self._poses, axis=1) - centre
        depths = (tail.links.radius - task.branch.nearest(around[times >= since])[1]).max(axis=1)
        late = around[times >= min(task.last_stretch, times[-1]), ..., None]
        parting = [replace(each, value=each.value[0]) for each in task.parting(tail, late)]
        return max(0.0, depths.max() - max(depths[0], 0.0)), parting


class CarryJudge(ReleaseJudge):
    """The joints must feel the object from when it is lifted until it is set down, and not after.

    The carry fails as soon as they show otherwise, so a hook with an object in it is never opened.
    """

    _task: Carry

    def __init__(self, task: Carry, expected: Motion, command: Trajectory) -> None:
        super().__init__(task, expected, command.positions[-1])
        self._scales, self._sent = Scales(task, expected, command), command
        self._shares: list[float] = []
        self._doubts: list[float] = []
        self._weights: list[float] = []
        self._problem, self._lifted = "", False

    def note_targets(self, sent: Trajectory) -> None:
        self._sent = sent

    def observe(self, time: float, angles: Array) -> None:
        if not self._problem:
            super().observe(time, angles)
        if len(self._shares) == len(self._times):
            return
        acted = time - self._tail.servo_delay
        self._shares.append(self._scales.share(acted, angles, self._sent.sample(acted)))
        self._doubts.append(self._scales.doubt_at(time))
        recent = slice(bisect(self._times, time - _WEIGHING * self._task.duration), None)
        self._weights.append(statistics.median(self._shares[recent]))
        if max(self._doubts[recent]) < _VAGUE:
            self._problem = self._check(time, self._weights[-1] >= _BORNE)

    def _check(self, time: float, is_borne: bool) -> str:
        _, _, carrying, setting, _ = self._task.phases
        settled = setting.end - 0.05 * (setting.end - setting.start)
        is_aloft = carrying.start <= time and setting.shares(np.array(time)) <= 0.15
        if is_aloft and not is_borne:
            return (
                f"the object was dropped: its weight was gone at {time:.1f} s"
                if self._lifted
                else "nothing was lifted: the joints feel no object"
            )
        self._lifted |= bool(is_aloft)
        if settled <= time <= setting.end and is_borne:
            return "nothing took the object's weight at its destination, so the tail has not let go"
        return ""

    @property
    def failed_early(self) -> bool:
        return bool(self._problem)

    @property
    def _can_tell(self) -> bool:
        """Whether the joints would feel the object where it is lifted and where it is set down."""
        _, _, carrying, setting, _ = self._task.phases
        moments = carrying.start, setting.start, setting.end
        return max(map(self._scales.doubt_at, moments)) < _VAGUE

    @property
    def _is_borne(self) -> bool:
        """By the last weight that was not in doubt or, without one, by the plan."""
        latest = zip(reversed(self._weights), reversed(self._doubts), strict=True)
        planned = self._task.borne(np.array(self._times[-1]))
        weights = (weight for weight, doubt in latest if doubt < _VAGUE and self._can_tell)
        return bool(next(weights, planned) >= _BORNE)

    @property
    def whereabouts(self) -> str:
        if (
            not self._weights
            or not self._task.phases[1].start < self._times[-1] < self._task.phases[3].end
        ):
            return ""
        x, y = self._scales.handle(self._times[-1], self._angles[-1])
        if not (self._can_tell and self._is_borne):
            return f"the hook was at ({x:.3f}, {y:.3f})"
        return f"the tail holds the object at ({x:.3f}, {y:.3f})"

    @property
    def whereabouts_of_object(self) -> tuple[float, ...] | None:
        """The handle's x and y by the last evidence, or None if it is missing or was dropped."""
        task, (_, lifting, carrying, setting, _) = self._task, self._task.phases
        if not self._times or self._times[-1] < lifting.start:
            return task.target
        is_borne = self._is_borne
        if self._times[-1] < carrying.start and not is_borne:
            return task.target
        if self._problem and not is_borne:
            return None
        last = self._handed_over if self._times[-1] > setting.start else -1
        return self._scales.handle(self._times[last], self._poses[last])

    @property
    def _handed_over(self) -> int:
        """The last sample at which the hook bore the object, or should have."""
        times, (_, _, carrying, setting, _) = np.array(self._times), self._task.phases
        if not self._can_tell:
            return int(abs(times - (setting.start + setting.end) / 2).argmin())
        borne = (times <= carrying.end) | (np.array(self._weights) >= _BORNE) & (
            times <= setting.end
        )
        return int(np.flatnonzero(borne)[-1])

    def finding(self, targets: Array) -> Finding:
        task, subject = self._task, subject_of(self._task)
        if self._problem:
            return Finding(subject, problems=tuple(filter(None, (self._problem, self.whereabouts))))
        if unseen := self._unseen():
            return unseen
        times, (_, _, carrying, setting, _) = np.array(self._times), task.phases
        place = np.append(self.whereabouts_of_object or (), 0.0)
        # From then on it stands on its box, whatever the hook's height was.
        pushed, parting = self._parting(np.array([place[0], *task.goal[1:]]), setting.end)
        aloft = (times >= carrying.start) & (times <= carrying.end)
        weight = np.average(
            np.array(self._shares)[aloft], weights=np.array(self._doubts)[aloft] ** -2
        )
        miss = math.dist(place, task.goal) + pushed
        criteria = [Criterion("miss", miss, task.tolerance, task.tolerance, "m"), *parting]
        if not self._can_tell:
            vague = "it is unconfirmed, since the object is too light for these joints to feel"
            return Finding(subject, tuple(criteria), problems=(vague,))
        mass, least = weight * task.object_mass, _BORNE * task.object_mass
        criteria.append(Criterion("felt_mass", mass, least, -least, "kg"))
        unconfirmed = "where in the hook the handle lay, and that it stayed where it was put"
        return Finding(subject, tuple(criteria), unconfirmed=unconfirmed)

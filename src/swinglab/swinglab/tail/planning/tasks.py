"""What the tail can be asked to do, which requests are impossible, and what counts as done."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import Parameters, parameter
from swinglab.tail.model.geometry import crossing_depth
from swinglab.tail.model.scene import Branch, Scene, in_space, require_place
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.verdict import Criterion, Verdict
from swinglab.tail.simulation.motion import Motion

CROSSING_TOLERANCE = 1e-4
LONGEST = 30.0


def obstacle_gaps(motion: Motion, index: int) -> tuple[Array, Array]:
    """In a batch, where along each link an obstacle is nearest, and the gap that is left there."""
    assert motion.obstacles is not None
    places = motion.places - motion.obstacles[:, index, None, :3]
    shares, distances = motion.scene.obstacles[index].nearest(places)
    return shares, distances - motion.tail.links.radius[:, None]


def crossing_criterion(batch: Motion) -> Criterion:
    depth, size = crossing_depth(batch.tail, batch.places), batch.tail.links.radius.min()
    return Criterion("crossing", depth, CROSSING_TOLERANCE, size, "m")


def sinking_criterion(tail: Tail, gaps: Array) -> Criterion:
    """The gaps are indexed by obstacle, sample, link and rollout."""
    sunk, most = np.maximum(-gaps.min(axis=(0, 1, 2)), 0), tail.links.radius.min() / 2
    return Criterion("obstacle_penetration", sunk, most, most, "m")


def _for(motion: Motion, criterion: Criterion) -> Criterion:
    """What was measured on `motion.batch`, as a single motion's if it is one."""
    return criterion if motion.angles.ndim == 3 else replace(criterion, value=criterion.value[0])


@dataclass(frozen=True)
class Task(Parameters):
    """Base of the tasks. Time runs from the start of the controller."""

    kind: ClassVar[str]
    torque_share = 1.0

    @property
    def duration(self) -> float:
        raise NotImplementedError

    @property
    def knot_times(self) -> Array:
        """When the servo targets that a search chooses fall due."""
        raise NotImplementedError

    @property
    def branch(self) -> Branch | None:
        """The task's own branch, or None."""
        return None

    @property
    def scene(self) -> Scene:
        """What the task itself puts around the tail."""
        return Scene((self.branch,) if self.branch else ())

    def require_possible(self, tail: Tail, start: Array) -> None:
        """Rule out a task that the tail's shape forbids.

        Args:
            tail: The tail that is to do it.
            start: Its joint angles at the start (rad).

        Raises:
            InfeasibleError: If no motion can do it.
        """

    def criteria(self, motion: Motion) -> Iterator[Criterion]:
        """Measure a motion against this task's own conditions.

        Args:
            motion: One motion, or a batch.

        Returns:
            Each measured value with its limit.
        """
        return (_for(motion, each) for each in self._measure(motion.batch))

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        yield from ()

    def judge(self, motion: Motion) -> Verdict:
        """Decide whether a motion does the task. No task lets the links cross each other, or sink
        halfway into an obstacle.

        Args:
            motion: One motion, or a batch.

        Returns:
            The verdict, with `success` and the measured `values`.
        """
        batch = motion.batch
        rules = [crossing_criterion(batch)]
        if others := range(len(self.scene.obstacles), len(motion.scene.obstacles)):
            gaps = np.array([obstacle_gaps(batch, each)[1] for each in others])
            rules.append(sinking_criterion(motion.tail, gaps))
        return Verdict((*self.criteria(motion), *(_for(motion, each) for each in rules)))


@dataclass(frozen=True)
class TargetTask(Task):
    """A task at a place."""

    target: tuple[float, ...] = parameter(
        (0.8, 0.3), "m", "The place: x, y and, in space, z", at_least=-1e6, at_most=1e6
    )

    def check(self) -> None:
        require_place("target", self.target)

    @property
    def place(self) -> complex:
        """The target's x + iy (m)."""
        return complex(*self.target[:2])

    @property
    def point(self) -> Array:
        """The target as x, y, z (m)."""
        return in_space(self.target)

    def _require_order(self, ready_time: float) -> None:
        if ready_time >= self.duration:
            raise InputError(
                f"ready_time is {ready_time:g} s, but must be less than the duration, "
                f"{self.duration:g} s"
            )

    def _require_in_range(self, tail: Tail, tolerance: float) -> None:
        if not tail.spatial and abs(self.point[2]) > tolerance:
            raise InfeasibleError(
                f"the target has z = {self.point[2]:g} m, but the tail is planar; "
                "tail.axes: 2 makes a spatial one"
            )
        nearest = max(0.0, 2 * max(tail.lengths) - tail.length)
        distance = np.linalg.norm(self.point)
        if tail.dof == tail.size == 2:
            nearest = abs(tail.points([0, tail.widest_bend])[-1])
        if not nearest - tolerance <= distance <= tail.length + tolerance:
            raise InfeasibleError(
                f"the target is {distance:.4g} m from the base, but the tip reaches from "
                f"{nearest:.4g} to {tail.length:.4g} m"
            )


@dataclass(frozen=True)
class Reach(TargetTask):
    """The task of bringing the tip to a target, and keeping it there."""

    kind = "reach"

    tolerance: float = parameter(0.01, "m", "How far from the target the tip may be", above=0)
    ready_time: float = parameter(1.5, "s", "From when it must be there", at_least=0.1)
    duration: float = parameter(2.5, "s", "Until when", above=0, at_most=LONGEST)

    def check(self) -> None:
        super().check()
        self._require_order(self.ready_time)

    @property
    def knot_times(self) -> Array:
        return self.ready_time * np.array([2, 4]) / 5

    def require_possible(self, tail: Tail, start: Array) -> None:
        self._require_in_range(tail, self.tolerance)

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        offsets = batch.places[batch.since(self.ready_time), -1] - self.point[:, None]
        miss = np.linalg.norm(offsets, axis=1).max(axis=0)
        yield Criterion("miss", miss, self.tolerance, self.tolerance, "m")


@dataclass(frozen=True)
class Strike(TargetTask):
    """The task of passing through a target at speed.

    The motors may use only a share of their torque, so the tail must swing itself up.
    """

    kind = "strike"

    tolerance: float = parameter(0.02, "m", "How near to the target the tip must pass", above=0)
    speed: float = parameter(3.0, "m/s", "The tip's least speed there", above=0)
    duration: float = parameter(2.5, "s", "By when", at_least=0.1, at_most=LONGEST)
    torque_share: float = parameter(0.25, "", "The share of each torque limit", above=0, at_most=1)

    @property
    def knot_times(self) -> Array:
        return np.linspace(0, 0.96 * self.duration, 9)[1:]

    def require_possible(self, tail: Tail, start: Array) -> None:
        self._require_in_range(tail, self.tolerance)

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        yield from best_pass(self, batch.times, batch.places[:, -1])[1]


def best_pass(strike: Strike, times: Array, tips: Array) -> tuple[Array, list[Criterion]]:
    """For each of a batch's paths of the tip, the sample after which it comes closest to meeting
    both of a strike's criteria, and their values between that sample and the next.
    """
    offset, chord = tips[:-1] - strike.point[:, None], np.diff(tips, axis=0)
    squared = (chord**2).sum(axis=1)
    along = np.clip(-(offset * chord).sum(axis=1) / (squared + 1e-30), 0, 1)
    distances = np.linalg.norm(offset + along[:, None] * chord, axis=1)
    speeds = np.sqrt(squared) / np.diff(times)[:, None]
    miss = Criterion("miss", distances, strike.tolerance, strike.tolerance, "m")
    speed = Criterion("speed", speeds, strike.speed, -strike.speed / 10, "m/s")
    moment = np.maximum(miss.excess, speed.excess).argmin(axis=0)
    return moment, [miss.at(moment[None]), speed.at(moment[None])]


@dataclass(frozen=True)
class Pose(Task):
    """The task of being at rest in given joint angles at the end."""

    kind = "pose"

    angles: tuple[float, ...] = parameter((), "rad", "Joint angles", at_least=-1e3, at_most=1e3)
    angle_tolerance: float = parameter(0.02, "rad", "Largest final error of a joint", above=0)
    rate_tolerance: float = parameter(0.05, "rad/s", "Largest final rate of a joint", above=0)
    duration: float = parameter(1.5, "s", "When that is", at_least=0.1, at_most=LONGEST)

    @property
    def knot_times(self) -> Array:
        return self.duration * np.array([1, 2]) / 3

    def require_possible(self, tail: Tail, start: Array) -> None:
        angles = tail.per_joint("angles", self.angles)
        holding = abs(tail.holding_torques(angles))
        for index, joint in enumerate(tail.joints, 1):
            angle, torque = angles[index - 1], holding[index - 1]
            low, high = joint.least_target, joint.most_target
            if not low <= angle <= high:
                stops = f"±{high:g}" if low == -high else f"{low:g} and {high:g}"
                raise InfeasibleError(
                    f"joint {index} is to be at {angle:g} rad, but stops at {stops} rad"
                )
            # A passive joint may settle anywhere within the tolerance.
            moment = tail.links.carried[(index - 1) // tail.axes :].sum()
            give = self.angle_tolerance * (joint.spring + tail.gravity * moment)
            # What tendons can hold takes their statics, which a search consults.
            if torque > (joint.torque or give) and not tail.tendons.count:
                raise InfeasibleError(
                    f"holding that pose takes {torque:.3g} N m at joint {index}, "
                    f"whose limit is {joint.torque:g} N m"
                )
        if crossing_depth(tail, tail.places(angles)[None, ..., None])[0] > CROSSING_TOLERANCE:
            raise InfeasibleError("in that pose the links cross each other")

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        error = abs(batch.angles[-1].T - self.angles).max(axis=-1)
        rate = abs(batch.rates[-1]).max(axis=0)
        yield Criterion("angle_error", error, self.angle_tolerance, self.angle_tolerance, "rad")
        yield Criterion("rate", rate, self.rate_tolerance, self.rate_tolerance, "rad/s")


@dataclass(frozen=True)
class Custom(Task):
    """A task that only the search's `cost` defines. The links may not cross."""

    kind = "custom"

    duration: float = parameter(2.0, "s", "Length of the motion", at_least=0.1, at_most=LONGEST)
    knots: int = parameter(3, "", "Servo targets per joint, evenly spaced", at_least=1, at_most=20)

    @property
    def knot_times(self) -> Array:
        return np.linspace(0, self.duration, self.knots + 1)[1:]

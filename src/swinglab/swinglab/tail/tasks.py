"""What the tail can be asked to do, which requests are impossible, and what counts as done."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, unknown_name
from swinglab.parameters import Parameters, parameter
from swinglab.tail.branch import FREED_AT, PULLED_UNTIL, Branch
from swinglab.tail.geometry import crossing_depth, nearest_points
from swinglab.tail.model import Tail
from swinglab.tail.motion import Motion, Points
from swinglab.tail.verdict import Criterion, Verdict

CROSSING_TOLERANCE = 1e-4


def _as_batch(points: Points) -> Points:
    return np.ascontiguousarray(np.atleast_3d(points))


def branch_gaps(tail: Tail, points: Points, radius: float) -> Array:
    """The gap from each link to a branch at the origin; negative where it presses in."""
    gaps = abs(nearest_points(_as_batch(points))) - radius - tail.link_radius
    return gaps if points.ndim == 3 else gaps[..., 0]


@dataclass(frozen=True)
class Task(Parameters):
    """Base of the tasks. Time runs from the start of the controller."""

    kind: ClassVar[str]
    torque_share: ClassVar[float] = 1.0

    @property
    def duration(self) -> float:
        raise NotImplementedError

    @property
    def knot_times(self) -> Array:
        """When the servo targets that a search chooses fall due."""
        raise NotImplementedError

    @property
    def branch(self) -> Branch | None:
        return None

    def require_possible(self, tail: Tail, start: Array) -> None:
        """Raise InfeasibleError if no motion from `start` can do this."""

    def criteria(self, motion: Motion) -> Iterator[Criterion]:
        yield from ()

    def judge(self, motion: Motion) -> Verdict:
        """Measure a motion or a batch. No task lets the links cross each other."""
        depth = crossing_depth(_as_batch(motion.points)).reshape(motion.angles.shape[2:])
        crossing = Criterion("crossing", depth[()], CROSSING_TOLERANCE, 0.01, "m")
        return Verdict((*self.criteria(motion), crossing))


@dataclass(frozen=True)
class TargetTask(Task):
    """A task at a place in the plane."""

    target: tuple[float, float] = parameter(
        (0.8, 0.3), "m", "The place: x, y", at_least=-1e6, at_most=1e6
    )

    @property
    def place(self) -> complex:
        return complex(*self.target)

    def _require_in_range(self, tail: Tail, tolerance: float) -> None:
        longest = max(tail.lengths)
        nearest = max(0.0, 2 * longest - tail.length)
        if tail.size == 2:
            nearest = abs(tail.points([0, tail.joint_limit])[-1])
        if not nearest - tolerance <= abs(self.place) <= tail.length + tolerance:
            raise InfeasibleError(
                f"the target is {abs(self.place):.4g} m from the base, but the tip reaches from "
                f"{nearest:.4g} to {tail.length:.4g} m"
            )


@dataclass(frozen=True)
class Reach(TargetTask):
    """Keep the tip within 1 cm of the target from 1.5 to 2.5 s."""

    kind = "reach"
    duration = 2.5
    knot_times = np.array([0.6, 1.2])
    tolerance: ClassVar[float] = 0.01

    def require_possible(self, tail: Tail, start: Array) -> None:
        self._require_in_range(tail, self.tolerance)

    def criteria(self, motion: Motion) -> Iterator[Criterion]:
        miss = abs(motion.tip[motion.since(1.5)] - self.place).max(axis=0)
        yield Criterion("miss", miss, self.tolerance, self.tolerance, "m")


@dataclass(frozen=True)
class Strike(TargetTask):
    """On a quarter of the torque, pass within 2 cm of the target at 3 m/s or more by 2.5 s."""

    kind = "strike"
    duration = 2.5
    knot_times = np.linspace(0, 2.4, 6)[1:]
    torque_share = 0.25
    tolerance: ClassVar[float] = 0.02

    def require_possible(self, tail: Tail, start: Array) -> None:
        self._require_in_range(tail, self.tolerance)

    def criteria(self, motion: Motion) -> Iterator[Criterion]:
        """Both criteria are read at the one moment that comes closest to meeting them."""
        offset = motion.tip[:-1] - self.place
        chord = np.diff(motion.tip, axis=0)
        length = abs(chord)
        along = np.clip(-(offset * chord.conj()).real / (length**2 + 1e-30), 0, 1)
        speeds = (length.T / np.diff(motion.times)).T
        miss = Criterion("miss", abs(offset + along * chord), self.tolerance, self.tolerance, "m")
        speed = Criterion("speed", speeds, 3.0, -0.3, "m/s")
        moment = np.maximum(miss.excess, speed.excess).argmin(axis=0)[None]
        yield miss.at(moment)
        yield speed.at(moment)


@dataclass(frozen=True)
class Wrap(TargetTask):
    """Wind around a branch by 2 s, and hold it against a pull until 4 s."""

    kind = "wrap"
    duration = PULLED_UNTIL
    knot_times = np.array([0.6, 1.2, 1.8])
    least_winding: ClassVar[float] = math.radians(300)

    radius: float = parameter(0.05, "m", "Radius of the branch", above=0, at_most=100)

    @property
    def branch(self) -> Branch:
        return Branch(self.place, self.radius)

    def gaps(self, tail: Tail, angles: Array) -> Array:
        """The gap from each link to the branch where it is fixed."""
        return branch_gaps(tail, tail.points(angles)[None] - self.place, self.radius)[0]

    def require_clear(self, tail: Tail, angles: Array) -> None:
        """Refuse a branch that stands where the tail is."""
        if (gaps := self.gaps(tail, angles)).min() <= 0:
            raise InfeasibleError(f"the branch overlaps link {gaps.argmin() + 1} of the tail")

    def require_possible(self, tail: Tail, start: Array) -> None:
        self.require_clear(tail, start)
        # Not even a string can wind further than along the tangent and then around the branch.
        distance, radius = abs(self.place), self.radius + tail.link_radius
        around = self.least_winding - math.acos(radius / distance)
        needed = math.sqrt(distance**2 - radius**2) + radius * around
        if needed > tail.length:
            raise InfeasibleError(
                f"winding around a branch {distance:.4g} m from the base takes {needed:.4g} m of "
                f"tail or more, but it is {tail.length:.4g} m long"
            )
        if math.pi + (tail.size - 1) * tail.joint_limit < self.least_winding:
            raise InfeasibleError("the tail has too few joints, or too little travel, to wind up")

    def criteria(self, motion: Motion) -> Iterator[Criterion]:
        assert motion.branch is not None
        assert motion.branch_velocity is not None
        held, last = motion.since(FREED_AT), motion.since(self.duration - 0.5)
        points = motion.points - motion.branch[:, None]
        gaps = branch_gaps(motion.tail, points, self.radius)
        winding = abs(np.angle(points[held, 1:] * points[held, :-1].conj()).sum(axis=1))
        second_gap = np.sort(gaps[last], axis=1)[:, min(1, motion.tail.size - 1)]
        shift = abs(motion.branch[held] - motion.branch[0])
        yield Criterion("winding", winding.min(axis=0), self.least_winding, -0.2, "rad")
        yield Criterion("branch_shift", shift.max(axis=0), 0.1, 0.04, "m")
        yield Criterion("penetration", np.maximum(-gaps.min(axis=(0, 1)), 0), 0.005, 0.003, "m")
        yield Criterion("second_link_gap", second_gap.max(axis=0), 0.0, 0.005, "m")
        speed = abs(motion.branch_velocity[last]).max(axis=0)
        yield Criterion("branch_speed", speed, 0.02, 0.02, "m/s")


@dataclass(frozen=True)
class Pose(Task):
    """Be at rest in the given joint angles at 1.5 s."""

    kind = "pose"
    duration = 1.5
    knot_times = np.array([0.5, 1.0])

    angles: tuple[float, ...] = parameter((), "rad", "Joint angles", at_least=-1e3, at_most=1e3)
    angle_tolerance: float = parameter(0.02, "rad", "Largest final error of a joint", above=0)
    rate_tolerance: float = parameter(0.05, "rad/s", "Largest final rate of a joint", above=0)

    def require_possible(self, tail: Tail, start: Array) -> None:
        angles, links = tail.per_joint("angles", self.angles), tail.links
        holding = abs(tail.holding_torques(angles))
        for joint, (angle, torque, link) in enumerate(zip(angles, holding, links, strict=True), 1):
            if abs(angle) > link.limit:
                raise InfeasibleError(
                    f"joint {joint} is to be at {angle:g} rad, but stops at ±{link.limit:g} rad"
                )
            if torque > link.torque:
                raise InfeasibleError(
                    f"holding that pose takes {torque:.3g} N m at joint {joint}, "
                    f"whose limit is {link.torque:g} N m"
                )
        if crossing_depth(_as_batch(tail.points(angles)[None]))[0] > CROSSING_TOLERANCE:
            raise InfeasibleError("in that pose the links cross each other")

    def criteria(self, motion: Motion) -> Iterator[Criterion]:
        error = abs(motion.angles[-1].T - self.angles).max(axis=-1)
        rate = abs(motion.rates[-1]).max(axis=0)
        yield Criterion("angle_error", error, self.angle_tolerance, self.angle_tolerance, "rad")
        yield Criterion("rate", rate, self.rate_tolerance, self.rate_tolerance, "rad/s")


@dataclass(frozen=True)
class Custom(Task):
    """No goal but that the links do not cross: the search's `cost` says what is wanted."""

    kind = "custom"

    duration: float = parameter(2.0, "s", "Length of the motion", at_least=0.1, at_most=30)
    knots: int = parameter(3, "", "Servo targets per joint, evenly spaced", at_least=1, at_most=20)

    @property
    def knot_times(self) -> Array:
        return np.linspace(0, self.duration, self.knots + 1)[1:]


TASKS: dict[str, type[Task]] = {task.kind: task for task in (Reach, Strike, Wrap, Pose, Custom)}


def task_class(kind: str) -> type[Task]:
    if kind not in TASKS:
        raise InputError(unknown_name("task", kind, TASKS))
    return TASKS[kind]

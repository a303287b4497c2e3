"""Letting go of what the tail holds, and carrying an object from one place to another."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import parameter
from swinglab.tail.model.scene import Branch, in_space, require_place
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import winding
from swinglab.tail.planning.tasks import TargetTask, obstacle_gaps
from swinglab.tail.planning.verdict import Criterion
from swinglab.tail.simulation.motion import Motion

UNWOUND = math.radians(200)
"""The winding below which a tail is free of a branch. A straight one winds up to 180°."""
_LONGEST = 120.0
_LAST_SHARE = 0.05
"""The share of a task's time, at its end, in which all must be at rest and clear."""


def smoothstep(shares: Array) -> Array:
    s = np.clip(shares, 0, 1)
    return np.asarray(s * s * (3 - 2 * s))


def cradling(tail: Tail, thing: Branch, around: Array) -> Array:
    """As `winding`, but only over the links that are within the thing's diameter of its surface."""
    points = thing.section(around)
    gaps = np.moveaxis(thing.nearest(around)[1], 1, -1) - tail.links.radius
    turns = np.moveaxis(np.angle(points[:, 1:] * points[:, :-1].conj()), 1, -1)
    return np.asarray(abs((turns * (gaps < 2 * thing.radius)).sum(axis=-1)))


class Phase(NamedTuple):
    name: str
    start: float
    end: float

    def shares(self, times: Array, first: float = 0.0, last: float = 1.0) -> Array:
        """How far some times are through a part of the phase, which is given as shares of it."""
        return ((times - self.start) / (self.end - self.start or 1e-9) - first) / (last - first)


@dataclass(frozen=True)
class Handling(TargetTask):
    """Base of the tasks that end with the tail clear of a thing that it has held."""

    radius: float = parameter(0.04, "m", "Radius of the handle", above=0, at_most=100)
    tolerance: float = parameter(0.03, "m", "How far from its destination it may end", above=0)
    clearance: float = parameter(0.06, "m", "The least gap from it to the tail at the end", above=0)
    hardness: float = parameter(1.0, "", "Its stiffness over the tail's own value", above=0)

    @property
    def branch(self) -> Branch:
        raise NotImplementedError

    @property
    def last_stretch(self) -> float:
        """From when all must be at rest and clear (s)."""
        return (1 - _LAST_SHARE) * self.duration

    def parting(self, tail: Tail, around: Array) -> Iterator[Criterion]:
        """Measure whether the tail has let go.

        Args:
            tail: The tail.
            around: Its places from the thing's centre, by sample, point, x y z and rollout (m).

        Returns:
            The least gap and the largest winding, with their limits.
        """
        gaps = self.branch.nearest(around)[1] - tail.links.radius[:, None]
        yield Criterion("clearance", gaps.min(axis=(0, 1)), self.clearance, -self.clearance, "m")
        yield Criterion("winding", winding(self.branch, around).max(axis=0), UNWOUND, 0.5, "rad")

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        assert batch.obstacles is not None
        late = batch.since(self.last_stretch)
        yield from self.parting(batch.tail, batch.places[late] - batch.obstacles[late, :1, :3])
        speed = np.linalg.norm(batch.obstacles[late, 0, 3:], axis=1).max(axis=0)
        most = self.tolerance / self.duration
        yield Criterion("object_speed", speed, most, most, "m/s")


@dataclass(frozen=True)
class Release(Handling):
    """The task of unwinding from a branch or an object, and leaving it where it is.

    It is free meanwhile, so that any push shows.
    """

    kind = "release"

    target: tuple[float, ...] = parameter(
        (),
        "m",
        "Its centre; if empty, that of the obstacle which the tail holds",
        at_least=-1e6,
        at_most=1e6,
    )
    radius: float = parameter(0.05, "m", "Radius of the branch or handle", above=0, at_most=100)
    axis: tuple[float, float, float] = parameter(
        (0.0, 0.0, 1.0), "", "Its direction", at_least=-1e6, at_most=1e6
    )
    tolerance: float = parameter(0.01, "m", "How far it may move", above=0)
    duration: float = parameter(
        6.0, "s", "By when the tail is clear", at_least=0.1, at_most=_LONGEST
    )
    object_mass: float = parameter(0.2, "kg", "Its mass", above=0)
    drag: float = parameter(2.0, "N s/m", "What slows a branch", at_least=0)
    rim: float = parameter(
        0.0,
        "m",
        "Radius of the discs on which an object stands; 0 for a branch, which floats",
        at_least=0,
        at_most=100,
    )

    def check(self) -> None:
        if self.target:
            require_place("target", self.target)

    @property
    def knot_times(self) -> Array:
        return self.duration * np.array([1, 2, 3, 4]) / 5

    @property
    def branch(self) -> Branch:
        return Branch(
            self.target or (0.0, 0.0),
            self.object_mass,
            self.drag,
            hardness=self.hardness,
            radius=self.radius,
            axis=self.axis,
            rim=self.rim,
            weightless=not self.rim,
        )

    def of(self, thing: Branch) -> "Release":
        """Aim the task at a thing.

        Args:
            thing: What the tail holds.

        Returns:
            The task, with that thing's place and build.
        """
        task = replace(self, target=thing.position, radius=thing.radius, axis=thing.axis)
        if not thing.mass:
            return task
        rim = 0.0 if thing.weightless else thing.rim or thing.radius
        return replace(
            task, object_mass=thing.mass, drag=thing.drag, hardness=thing.hardness, rim=rim
        )

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        assert batch.obstacles is not None
        centre = batch.obstacles[:, 0, :3]
        shift = np.linalg.norm(centre - centre[0], axis=1).max(axis=0)
        yield Criterion("branch_shift", shift, self.tolerance, self.tolerance, "m")
        yield from super()._measure(batch)


_PHASES = {"approaching": 16, "lifting": 4, "carrying": 14, "setting down": 5, "letting go": 11}
"""How long each phase of a carry takes, against the others."""


@dataclass(frozen=True)
class Carry(Handling):
    """The task of wrapping an object, lifting it, setting it down elsewhere and letting go.

    The object is like a dumbbell. The tail takes its handle, which a disc at each end keeps above
    the box that it stands on.
    """

    kind = "carry"

    target: tuple[float, ...] = parameter(
        (0.45, -0.6), "m", "Where the handle's centre is: x, y", at_least=-1e6, at_most=1e6
    )
    destination: tuple[float, ...] = parameter(
        (0.75, -0.3), "m", "Where it is to end", at_least=-1e6, at_most=1e6
    )
    rim: float = parameter(0.11, "m", "Radius of the discs", above=0, at_most=100)
    object_mass: float = parameter(0.06, "kg", "The object's mass", above=0, at_most=1e4)
    lift: float = parameter(0.03, "m", "How high it must be lifted", above=0)
    least_winding: float = parameter(
        math.radians(210), "rad", "How far the links beside the handle must wind around it", above=0
    )
    duration: float = parameter(25.0, "s", "By when all is done", at_least=1, at_most=_LONGEST)
    in_hand: bool = parameter(
        False, "", "Whether the tail bears it already; a search finds that out"
    )

    def check(self) -> None:
        super().check()
        require_place("destination", self.destination)
        if self.rim <= self.radius:
            raise InputError(
                f"rim is {self.rim:g} m, but must be more than the radius, {self.radius:g} m, "
                "for the tail to pass under the handle"
            )

    @property
    def goal(self) -> Array:
        """The destination as x, y, z (m)."""
        return in_space(self.destination)

    @property
    def branch(self) -> Branch:
        return Branch(
            self.target, self.object_mass, hardness=self.hardness, radius=self.radius, rim=self.rim
        )

    @property
    def phases(self) -> tuple[Phase, ...]:
        """Its five phases, each with its `name`, `start` and `end` (s)."""
        spans = list(_PHASES.values())
        if self.in_hand:
            spans[:2] = 0, 1
        edges = self.duration * np.cumsum([0, *spans]) / sum(spans)
        return tuple(
            Phase(name, *span)
            for name, span in zip(_PHASES, itertools.pairwise(edges.tolist()), strict=True)
        )

    def borne(self, times: Array) -> Array:
        """Plan the handovers. The hook stands still while its soft servos take the weight.

        Args:
            times: Times from the start (s).

        Returns:
            The share of the object's weight that is on the tail at each.
        """
        _, lifting, _, setting, _ = self.phases
        taken = np.maximum(smoothstep(lifting.shares(times, 0.2, 0.55)), self.in_hand)
        return np.asarray(taken - smoothstep(setting.shares(times, 0.35, 0.65)))

    def require_build(self, tail: Tail) -> None:
        """Rule out a kind of tail that cannot carry at all.

        Args:
            tail: The tail.

        Raises:
            InfeasibleError: If it is of such a kind.
        """
        if tail.spatial or not tail.plane_gravity:
            raise InfeasibleError("only a planar tail in a vertical plane can carry")
        if not tail.links.torque.all() or tail.tendons.count:
            raise InfeasibleError("carrying needs a motor at every joint, and no tendons")

    def require_possible(self, tail: Tail, start: Array) -> None:
        self.require_build(tail)
        for name, place in (("object", self.point), ("destination", self.goal)):
            if place[2]:
                raise InputError(f"the {name} has z = {place[2]:g} m, but the tail is planar")
            if (distance := np.linalg.norm(place)) + math.pi * self.radius > tail.length:
                raise InfeasibleError(
                    f"the {name} is {distance:.4g} m from the base, which is too far for a tail "
                    f"of {tail.length:.4g} m to wind around it"
                )

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        assert batch.obstacles is not None
        centre, (_, _, carrying, *_) = batch.obstacles[:, 0, :3], self.phases
        miss = np.linalg.norm(centre[-1] - self.goal[:, None], axis=0)
        yield Criterion("miss", miss, self.tolerance, self.tolerance, "m")
        borne = slice(batch.since(carrying.start).start, batch.since(carrying.end).start + 1)
        lift = centre[borne][-1, 1] - self.goal[1]
        if not self.in_hand:
            lift = np.minimum(lift, centre[borne][0, 1] - centre[0, 1])
        yield Criterion("lift", lift, self.lift, -self.lift, "m")
        wound = cradling(batch.tail, self.branch, batch.places[borne] - centre[borne, None]).min(
            axis=0
        )
        yield Criterion("grip_winding", wound, self.least_winding, -0.2, "rad")
        # An object that drops into its place lands faster than one that is set down there.
        fall = np.maximum(-batch.obstacles[:, 0, 4], 0)[borne.stop :].max(axis=0, initial=0)
        most = math.sqrt(batch.tail.gravity * self.lift)
        yield Criterion("landing_speed", fall, most, most, "m/s")
        depth, most = np.maximum(-obstacle_gaps(batch, 0)[1].min(axis=(0, 1)), 0), self.radius / 8
        yield Criterion("penetration", depth, most, most, "m")
        yield from super()._measure(batch)

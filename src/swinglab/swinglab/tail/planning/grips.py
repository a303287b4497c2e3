"""The tasks in which the tail winds around a branch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, brief
from swinglab.parameters import parameter
from swinglab.tail.model.scene import Branch, Scene, link_gaps
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.tasks import LONGEST, TargetTask, obstacle_gaps
from swinglab.tail.planning.verdict import Criterion
from swinglab.tail.simulation.motion import Motion

MISPLACEMENT = 0.012
"""How far a branch may be from where it is said to be, since it is placed by hand (m)."""
_HOOK = math.radians(240)


@dataclass(frozen=True)
class Grip(TargetTask):
    """Base of the tasks that wind around a branch, and are then put under load."""

    _touch = 0.0  # the gap that counts as touching, over `penetration`

    radius: float = parameter(0.05, "m", "Radius of the branch", above=0, at_most=100)
    axis: tuple[float, ...] = parameter(
        (),
        "",
        "The branch's direction; if empty, level and square to the base",
        at_least=-1e6,
        at_most=1e6,
    )
    tolerance: float = parameter(
        0.1,
        "m",
        "How far the branch may move, or the grip may be along it from the target",
        above=0,
    )
    penetration: float = parameter(0.005, "m", "How far a link may sink into it", above=0)
    least_winding: float = parameter(
        math.radians(300), "rad", "How far the tail must wind", above=0
    )
    hardness: float = parameter(
        1.0, "", "The branch's stiffness over the tail's own value", above=0
    )
    ready_time: float = parameter(2.0, "s", "When the load begins", at_least=0.1)
    duration: float = parameter(4.0, "s", "Until when the grip must hold", above=0, at_most=LONGEST)

    def check(self) -> None:
        super().check()
        self._require_order(self.ready_time)
        if self.axis and (len(self.axis) != 3 or math.hypot(*self.axis) < 1e-8):
            raise InputError(f"axis is {brief(self.axis)}, but must be a direction x, y, z")

    @property
    def knot_times(self) -> Array:
        return self.ready_time * np.array([3, 6, 9]) / 10

    @property
    def branch(self) -> Branch:
        x, _, z = self.point.tolist()
        a, b, c = self.axis or ((-z, 0.0, x) if abs(z) > 1e-8 else (0.0, 0.0, 1.0))
        return Branch(self.target, radius=self.radius, axis=(a, b, c), hardness=self.hardness)

    def gaps(self, tail: Tail, angles: Array) -> Array:
        """Measure how far the links are from the branch, where that is fixed.

        Args:
            tail: The tail.
            angles: Its joint angles (rad).

        Returns:
            Each link's gap, negative where it presses in (m).
        """
        return link_gaps(self.branch, tail, angles)

    def require_clear(self, tail: Tail, angles: Array) -> None:
        """Check that the branch does not stand where the tail is.

        Args:
            tail: The tail.
            angles: Its joint angles (rad).

        Raises:
            InfeasibleError: If a link overlaps the branch.
        """
        self.scene.require_fit(tail, angles)

    def require_possible(self, tail: Tail, start: Array) -> None:
        self.require_clear(tail, start)
        # Not even a string can wind further than along the tangent and then around the branch.
        distance = abs(self.branch.section(self.point[None, None]).item())
        radius = self.radius + tail.links.radius.min()
        around = self.least_winding - math.acos(radius / distance)
        aside = max(0.0, abs(float(self.point @ self.branch.direction)) - self.tolerance)
        needed = math.hypot(math.sqrt(distance**2 - radius**2), aside) + radius * around
        if needed > tail.length:
            raise InfeasibleError(
                f"winding around a branch {math.hypot(*self.target):.4g} m from the base takes "
                f"{needed:.4g} m of tail or more, but it is {tail.length:.4g} m long"
            )
        if math.pi + (tail.dof - tail.axes) * tail.widest_bend < self.least_winding:
            raise InfeasibleError("the tail has too few joints, or too little travel, to wind up")

    @property
    def misplacement(self) -> float:
        """How far from its stated place the branch is allowed for (m)."""
        return min(MISPLACEMENT, self.radius)

    @property
    def last_stretch(self) -> float:
        """When the last quarter of the time under load begins (s)."""
        return (self.ready_time + 3 * self.duration) / 4

    @property
    def creep(self) -> float:
        """How fast a branch that is held may still move by then (m/s)."""
        return 0.4 * self.tolerance / (self.duration - self.ready_time)

    def grip_offset(self, tail: Tail, places: Array, slack: float = 0.0) -> Criterion:
        """Measure how far along the branch the nearest link ends up.

        Args:
            tail: The tail.
            places: Its places from the branch's centre, by sample, point, x y z and rollout (m).
            slack: Any link whose gap is within this of the least may be the nearest (m).

        Returns:
            That distance, with its limit.
        """
        shares, distances = (each[0] for each in self.branch.nearest(places[-1:]))
        heights = self.branch.direction @ places[-1]
        nearest = heights[:-1] + shares * np.diff(heights, axis=0)
        gaps = distances - tail.links.radius[:, None]
        offset = (abs(nearest) * (gaps <= gaps.min(axis=0) + slack)).max(axis=0)
        return Criterion("grip_offset", offset, self.tolerance, self.tolerance / 2, "m")

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        assert batch.obstacles is not None
        branch, held = self.branch, batch.since(self.ready_time)
        places = batch.places[held] - batch.obstacles[held, :1, :3]
        least = winding(branch, places).min(axis=0)
        yield Criterion("winding", least, self.least_winding, -0.2, "rad")
        _, gaps = obstacle_gaps(batch, 0)
        depth, most = np.maximum(-gaps.min(axis=(0, 1)), 0), self.penetration
        yield Criterion("penetration", depth, most, 0.6 * most, "m")
        widest = second_gap(gaps[batch.since(self.last_stretch)]).max(axis=0)
        yield Criterion("second_link_gap", widest, self._touch * most, most, "m")
        if batch.tail.spatial:
            yield self.grip_offset(batch.tail, places)


@dataclass(frozen=True)
class Wrap(Grip):
    """The task of winding around a branch, and holding it when it is freed and pulled away."""

    kind = "wrap"

    pull: float = parameter(3.0, "N", "The pull on the branch, away from the base", at_least=0)
    branch_mass: float = parameter(0.2, "kg", "The freed branch's mass", above=0)
    drag: float = parameter(2.0, "N s/m", "What slows the freed branch", at_least=0)

    @property
    def branch(self) -> Branch:
        return replace(
            super().branch,
            mass=self.branch_mass,
            drag=self.drag,
            weightless=True,
            freed_at=self.ready_time,
            load=self.pull,
            load_ramp=(self.duration - self.ready_time) / 4,
            loaded_until=self.duration,
        )

    def _measure(self, batch: Motion) -> Iterator[Criterion]:
        assert batch.obstacles is not None
        yield from super()._measure(batch)
        centre = batch.obstacles[:, 0, :3]
        shift = np.linalg.norm(centre - centre[0], axis=1).max(axis=0)
        yield Criterion("branch_shift", shift, self.tolerance, 0.4 * self.tolerance, "m")
        speeds = np.linalg.norm(batch.obstacles[batch.since(self.last_stretch), 0, 3:], axis=1)
        yield Criterion("branch_speed", speeds.max(axis=0), self.creep, self.creep, "m/s")


@dataclass(frozen=True)
class Suspend(Grip):
    """The task of winding around a fixed branch, and hanging by it when the body is let go."""

    kind = "suspend"
    _touch = 0.2  # the link that does not bear the body may flutter on the branch

    duration: float = parameter(6.0, "s", "Until when the grip must hold", above=0, at_most=LONGEST)
    body_mass: float = parameter(0.3, "kg", "The body at the base", at_least=1e-6, at_most=1e4)

    @property
    def scene(self) -> Scene:
        return Scene((self.branch,), self.body_mass, self.ready_time)


def winding(branch: Branch, places: Array) -> Array:
    """The angle that a tail turns through around a branch, for places from the branch's centre.

    They are indexed by sample, point, x y z and, if there are any, rollout.
    """
    points = branch.section(places)
    return np.asarray(abs(np.angle(points[:, 1:] * points[:, :-1].conj()).sum(axis=1)))


def second_gap(gaps: Array) -> Array:
    """The second nearest link's, as a grip needs two. Gaps are indexed by sample, then by link."""
    return np.sort(gaps, axis=1)[:, min(1, gaps.shape[1] - 1)]


def hook(tail: Tail, branch_radius: float) -> tuple[int, Array]:
    """The link that lies against a branch, and the joint angles that close the rest around it."""
    # A link that touches the branch at its middle spans twice this angle.
    half_spans = np.arctan(tail.links.length / 2 / (branch_radius + tail.links.radius))
    angles, resting = np.zeros(tail.size), tail.size - 1
    while resting > 0 and angles.sum() + half_spans[-1] < _HOOK:
        angles[resting] = min(half_spans[resting] + half_spans[resting - 1], tail.widest_bend)
        resting -= 1
    return resting, angles

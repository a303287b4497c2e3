"""A hook that lies loosely around a branch, and the poses that bring it to one or free it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.scene import Box, Branch, Obstacle
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import winding
from swinglab.tail.planning.handling.feedforward import Load
from swinglab.tail.planning.handling.space import Residuals, Space, fitted
from swinglab.tail.planning.handling.tasks import UNWOUND, Carry

_STARTS, _GOALS = 24, 6
_CRADLE = np.radians(222)
"""The least that a hook winds around its handle."""
_RETREAT, _RETREAT_STEP = np.radians(230), np.radians(8)
"""How far the tip goes back around a thing to get out, and in what steps."""
_MOST_TILT = 0.6
"""How far a hook that bears something may lean (rad)."""


def best_poses(
    space: Space,
    aim: Residuals,
    near: Array,
    random: np.random.Generator,
    shape: "Hook | None" = None,
    pull: float = 0.15,
) -> Array:
    """A few poses that meet an aim and touch nothing, with the roomiest and nearest first.

    The aim is met where its residuals are within 1. With a `shape`, the tail ends in that hook.
    `pull` weighs the distance from `near`.
    """
    low, high = space.low.copy(), space.high.copy()
    if shape:
        low[shape.joints] = high[shape.joints] = shape.angles

    def residuals(poses: Array) -> Array:
        away = pull * (poses - near) * space.levers / space.tail.length
        return np.hstack(
            (3 * aim(poses), space.crowding(poses), space.strain(poses), space.bending(poses), away)
        )

    starts = np.clip(space.scattered(near, _STARTS, random), low, high)
    poses, costs = fitted(residuals, starts, low, high)
    good = (abs(aim(poses)).max(axis=1) <= 1) & (space.least_gaps(poses).min(axis=1) > 0)
    best: list[Array] = []
    for index in sorted(np.flatnonzero(good), key=lambda each: costs[each]):
        is_new = all(abs(poses[index] - other).max() > 0.2 for other in best)
        if is_new and costs[index] < 2 * costs[good].min() + 1:
            best.append(poses[index])
    return np.reshape(best[:_GOALS], (-1, space.tail.dof))


def freed_poses(
    space: Space, thing: Branch, gap: float, start: Array, random: np.random.Generator
) -> Array:
    """Poses near the start in which the tail is unwound from a thing, and `gap` from it."""

    def aim(poses: Array) -> Array:
        around = space.tail.places(poses, axis=1) - thing.point
        near = 3 * np.maximum(1.8 - space.link_gaps(thing, around) / gap, 0)
        wound = np.maximum(winding(thing, around) - 0.7 * UNWOUND, 0) / (0.15 * UNWOUND)
        return np.column_stack((near, wound))

    return best_poses(space, aim, start, random, pull=1.0)


def unwinding(space: Space, thing: Branch, start: Array) -> Array:
    """Poses in which the tip retreats around a thing, from the start until it is out or stuck.

    The way out of a hook is too narrow for a sampling planner to find.
    """
    tail, path = space.tail, [start]
    least = np.minimum(space.least_gaps(start[None])[0], 0.05 * space.room) - 1e-3 * space.room

    def wound(poses: Array) -> Array:
        return winding(thing, tail.places(poses, axis=1) - thing.point)

    def residuals(wanted: float, poses: Array) -> Array:
        moved = 2 * (poses - path[-1]) * space.levers / tail.length
        return np.column_stack((6 * (wound(poses) - wanted), space.crowding(poses), moved))

    first = wound(start[None])[0]
    for wanted in np.arange(first, max(first - _RETREAT, 0.2), -_RETREAT_STEP):
        pose = fitted(partial(residuals, wanted), path[-1][None], space.low, space.high, 6)[0][0]
        steps = space.between(np.array([path[-1], pose]), tail.links.radius.min())
        if (space.least_gaps(steps) < least).any():
            break
        path.append(pose)
    return np.array(path)


def _slack(tail: Tail, task: Carry) -> float:
    """The hook passes midway between the handle and what the object stands on."""
    thickness = 2 * tail.links.radius[-2:].max()
    if (room := task.rim - task.radius - thickness) < thickness / 4:
        raise InfeasibleError(
            f"the handle is {task.rim - task.radius:.3g} m above what the object stands on, which "
            f"is too little for a tail that is {thickness:.3g} m thick to pass under it"
        )
    return float(min(room / 2, max(task.radius / 2, 0.01 * tail.length)))


@dataclass(frozen=True, eq=False)
class Hook:
    """The end of a planar tail, held in one shape.

    Places are x + iy from the near end of the link `first`, with x along that link.

    Args:
        first: The first link that lies against the handle.
        angles: Those of the joints beyond it (rad).
        centre: The handle's place (m).
        up: The unit vector that is to point upwards, so that the hook is a cradle.
        bearing: The link on which the handle then rests.
        slack: How far the hook rises before it touches the handle (m).
    """

    first: int
    angles: Array
    centre: complex
    up: complex
    bearing: int
    slack: float

    @property
    def joints(self) -> slice:
        return slice(self.first + 1, None)

    @classmethod
    def around(cls, tail: Tail, task: Carry, side: int) -> "Hook":
        """The shortest hook that lies loosely around a handle. Side 1 curls anticlockwise."""
        radius, slack = task.radius, _slack(tail, task)
        for first in reversed(range(1, tail.size - 2)):
            shape = cls._from(first, tail, radius, slack, side)
            points = np.cumsum(tail.lengths[first:] * np.exp(1j * np.cumsum([0, *shape.angles])))
            if np.ptp(np.unwrap(np.angle(np.append(0, points) - shape.centre))) >= _CRADLE:
                return shape
        raise InfeasibleError(
            f"the tail has too few joints, or too little travel, to hook a handle "
            f"of radius {radius:g} m"
        )

    @classmethod
    def _from(cls, first: int, tail: Tail, radius: float, slack: float, side: int) -> "Hook":
        """The unknowns are the joints' angles, and the handle's place in its own radii."""
        handle, links = Branch((0.0, 0.0), radius=radius), tail.links[first:].view(np.recarray)
        distances = radius + slack + links.radius
        spans = side * np.arctan(links.length / 2 / distances)
        guess = np.append(
            spans[1:] + spans[:-1], np.array([links.length[0] / 2, side * distances[0]]) / radius
        )

        def points(rows: Array) -> Array:
            turns = np.exp(1j * np.cumsum(np.insert(rows[:, :-2], 0, 0.0, axis=1), axis=1))
            ends = np.insert(np.cumsum(links.length * turns, axis=1), 0, 0.0, axis=1)
            return np.asarray(ends - radius * (rows[:, -2:] @ (1, 1j))[:, None])

        def residuals(rows: Array) -> Array:
            at = points(rows)
            gaps = handle.nearest(np.stack((at.real, at.imag, 0 * at.real), axis=2))[1]
            errors = (gaps - links.radius) / slack - 1
            return np.hstack((errors, 3 * np.minimum(errors, 0), 0.5 * (rows - guess)[:, :-2]))

        low, high = (
            np.append(0.97 * links[end][1:], [far] * 2)
            for end, far in (("least_target", -np.inf), ("most_target", np.inf))
        )
        found = fitted(residuals, np.clip(guess, low, high)[None], low, high)[0]
        at, centre = points(found)[0], radius * complex(*found[0, -2:])
        # The handle rests squarely on the link that lies furthest from the hook's opening.
        downs = -side * 1j * np.diff(at) / links.length
        turns = np.cumsum([0, *abs(found[0, :-2])])
        bearing = int(abs(turns - 0.51 * turns[-1]).argmin())
        return cls(first, found[0, :-2], centre, -downs[bearing], first + bearing, slack)

    @classmethod
    def bearing_now(cls, tail: Tail, angles: Array, task: Carry) -> "Hook":
        """The hook in which a tail bears a carry's object."""
        thing, slack = task.branch, _slack(tail, task)
        around, points = tail.places(angles)[None] - thing.point, tail.points(angles)
        shares, distances = (each[0] for each in thing.nearest(around))
        gaps = distances - tail.links.radius
        first = int(np.flatnonzero(gaps <= gaps.min() + 3 * slack)[0])
        heights = (points[:-1] + shares * np.diff(points)).imag
        bearing = int((gaps + thing.radius * (heights > thing.point[1])).argmin())
        turn = np.diff(points)[first].conjugate() / tail.lengths[first]
        centre = (thing.centre - points[first] + 1j * slack) * turn
        return cls(first, angles[first + 1 :], centre, 1j * turn, bearing, slack)

    def placed(self, places: Array) -> tuple[Array, Array]:
        """In each of the tail's poses, the handle's x + iy and how far the hook leans (rad)."""
        near, far = (places[:, self.first + n, :2] @ (1, 1j) for n in (0, 1))
        turn = (far - near) / abs(far - near)
        return near + self.centre * turn, np.angle(self.up * turn / 1j)

    def aim(self, tail: Tail, place: complex, tilt: float | None = None) -> Residuals:
        """Residuals that put the handle at a place, with the hook upright or at a given tilt."""

        def residuals(poses: Array) -> Array:
            centre, lean = self.placed(tail.places(poses, axis=1))
            offset = (centre - place) / (0.1 * self.slack)
            leaning = lean / _MOST_TILT if tilt is None else (lean - tilt) / (0.3 * _MOST_TILT)
            return np.column_stack((offset.real, offset.imag, leaning))

        return residuals


class Laden(Space):
    """The space of a tail that bears an object in a hook, which must keep its shape and level."""

    def __init__(
        self, tail: Tail, obstacles: Sequence[Obstacle], shape: Hook, thing: Branch
    ) -> None:
        super().__init__(tail, obstacles)
        self._shape, self._thing = shape, replace(thing, position=(0.0, 0.0))
        self.low[shape.joints], self.high[shape.joints] = shape.angles - 1e-6, shape.angles + 1e-6

    def _handles(self, places: Array) -> Array:
        centre = self._shape.placed(places)[0]
        return np.column_stack((centre.real, centre.imag - self._shape.slack, 0 * centre.real))

    def load(self, poses: Array) -> Load:
        masses = np.full(len(poses), self._thing.mass)
        return Load(self._shape.bearing, masses, self._handles(self.tail.places(poses, axis=1)))

    def _gaps(self, poses: Array, places: Array) -> list[Array]:
        *gaps, own = super()._gaps(poses, places)
        thing, handles = self._thing, self._handles(places)[:, None]
        for each in self.obstacles:
            distances = each.nearest(np.repeat(handles - each.point, 2, axis=1))[1]
            gaps.append(distances - (thing.rim if isinstance(each, Box) else thing.radius))
        arm = self.link_gaps(thing, places - handles)[:, : max(self._shape.first - 1, 0)]
        lean = abs(self._shape.placed(places)[1][:, None]) / (1.2 * _MOST_TILT)
        return [*gaps, np.hstack((own, arm, self.room * (1 - lean)))]

"""Where a search starts: servo targets from geometry alone, and how far around them to look.

Poses are worked out in a plane. A spatial tail then takes the same shape, in a plane of its choice.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, hook
from swinglab.tail.planning.tasks import Pose, Reach, Strike, Task
from swinglab.tail.simulation.motion import Points

_SQUEEZE = 0.35
_SOFT_LANDING = 0.85
"""The share of its way that a geared tail goes first, since late braking rocks it in its play."""


class Guess(NamedTuple):
    targets: Array  # by knot and joint
    spread: float  # rad


def guess(task: Task, tail: Tail, start: Array, attempt: int) -> Guess:
    """Successive attempts curl the other way, and look ever further afield."""
    side, boldness = (-1) ** attempt, 1 + attempt // 2
    if isinstance(task, Grip):
        plane = Plane(tail, start, task.point, task.branch.direction)
        poses, spread = plane.lifted(_aim_then_curl(task, plane, attempt)), 0.1 * boldness
    elif isinstance(task, Reach | Pose):
        if isinstance(task, Pose):
            pose = np.array(task.angles)
        else:
            pose = arc_to(tail, start, task.point, side)
        first = _SOFT_LANDING if tail.links.backlash.any() or tail.links.dry.any() else 0.5
        poses = np.array([start + first * (pose - start), pose])
        spread = min(0.01 * boldness**2, 0.7)
    else:
        return Guess(np.tile(start, (len(task.knot_times), 1)), 0.4)
    return Guess(np.array([tail.holding_targets(pose) for pose in poses]), spread)


def swing_shapes(task: Strike, tail: Tail) -> Array:
    """Three changes of pose in the target's plane: a turn of the base, a curl, and an S."""
    shares = tail.links.length / tail.length * (np.arange(tail.size) > 0)
    places = np.cumsum(tail.links.length) / tail.length - shares
    shapes = np.array([np.arange(tail.size) == 0, 3 * shares, 6 * shares * (places - 0.5)])
    if not tail.spatial:
        return shapes
    x, _, z = task.point
    return np.kron(shapes, _unit(np.array([x, -z]), np.eye(2)[0]))


def arc_to(tail: Tail, start: Array, target: Array, side: int = 1) -> Array:
    """An evenly bent pose with its tip at a target. Side 1 is the one that is nearer to `start`."""
    plane = Plane(tail, start, target, np.cross(tail.places(start)[1], target))
    pose = plane.arc(tail.size, side * plane.nearer_side, lambda points: points[-1])
    return np.asarray(plane.lifted(np.linspace(plane.start, pose, 4))[-1])


class Plane:
    """A planar `tail` that stands for one in the plane through the base and a target.

    For a spatial tail, that plane is the one whose normal is nearest to `normal`.
    """

    def __init__(self, tail: Tail, start: Array, target: Array, normal: Array) -> None:
        self._real, self._real_start = tail, start
        self.tail, self.start, self.place = tail, start, complex(*target[:2])
        if tail.spatial:
            forward = _unit(target, np.eye(3)[0])
            up = _unit(np.cross(normal, forward), _unit(np.cross((0, 0, 1), forward), np.eye(3)[1]))
            self._axes = forward + 1j * up
            headings = np.unwrap(np.angle(np.diff(tail.places(start), axis=0) @ self._axes))
            self.tail = replace(tail, axes=1, mount_angle=0.0)
            self.start, self.place = np.diff(headings, prepend=0), complex(math.hypot(*target))

    def _turn(self, place: complex) -> float:
        """The shortest turn of the first link towards `place` that its range allows."""
        turn = math.remainder(cmath.phase(place) - self.tail.mount_angle - self.start[0], math.tau)
        return float(self._in_range(self.start[0] + turn) - self.start[0])

    def _in_range(self, first: float) -> float:
        return first if self._real.spatial else self.tail.first_angle(first)

    @property
    def nearer_side(self) -> int:
        return 1 if self._turn(self.place) >= 0 else -1

    def arc(self, joints: int, side: int, mark: Callable[[Points], complex]) -> Array:
        """Bend the first `joints` evenly and turn the base, until `mark` is at the target."""
        angles = np.zeros(self.tail.size)
        angles[0] = self.start[0]
        low, high = 0.0, min(self.tail.widest_bend, math.tau / max(joints, 2))
        for _ in range(20):
            bend = (low + high) / 2
            angles[1:joints] = side * bend
            links = self.tail.lengths * np.exp(1j * (self.tail.mount_angle + np.cumsum(angles)))
            reached = mark(np.append(0, np.cumsum(links)))
            low, high = (bend, high) if abs(reached) > abs(self.place) else (low, bend)
        bent = math.remainder(cmath.phase(reached) - self.tail.mount_angle - angles[0], math.tau)
        angles[0] = self._in_range(angles[0] + self._turn(self.place) - bent)
        return angles

    def lifted(self, poses: Array) -> Array:
        """The real tail's joint angles for a sequence of the planar one's."""
        if not self._real.spatial:
            return poses
        lifted = [self._real_start]
        for pose in poses:
            directions = np.outer(np.exp(-1j * np.cumsum(pose)), self._axes).real
            lifted.append(_angles_along(self._real, directions, lifted[-1]))
        return np.array(lifted[1:])


def _unit(vector: Array, otherwise: Array) -> Array:
    length = np.linalg.norm(vector)
    return np.asarray(vector / length if length > 1e-9 else otherwise)


def _angles_along(tail: Tail, directions: Array, near: Array) -> Array:
    """Point each link of a spatial tail along a direction. Of the two ways, take the nearer."""
    angles = near.reshape(-1, 2).copy()
    frame = Rotation.from_euler("z", tail.mount_angle)
    for pair, direction, link in zip(angles, directions, tail.links, strict=True):
        x, y, z = frame.inv().apply(direction)
        first, second = math.atan2(y, x), math.atan2(-z, math.hypot(x, y))
        ways = np.array([(first, second), (first + math.pi, math.pi - second)])
        ways = pair + (ways - pair + math.pi) % math.tau - math.pi
        beyond = abs(ways - np.clip(ways, link.lower, link.upper))
        costs = ((ways - pair) ** 2 + 10 * beyond).sum(axis=1)
        pair[:] = np.clip(ways[costs.argmin()], link.lower, link.upper)
        frame *= Rotation.from_euler("ZY", pair)
    return angles.ravel()


def _aim_then_curl(task: Grip, plane: Plane, attempt: int) -> Array:
    """Lay a link against the branch, then close the links beyond it into a hook."""
    tail, side = plane.tail, plane.nearer_side * (-1 if attempt % 3 == 2 else 1)
    resting, curl = hook(tail, task.radius)
    radius = task.radius + tail.links.radius[resting]

    def centre(points: Points) -> complex:
        a, b = points[resting : resting + 2]
        return complex((a + b) / 2 + side * 1j * radius * (b - a) / abs(b - a))

    laid = plane.arc(resting + 1, side * (-1 if attempt % 3 == 1 else 1), centre)
    closed = laid + side * curl * (1 + _SQUEEZE / 2)
    return np.array([0.4 * plane.start + 0.6 * laid, laid + 0.15 * side * curl, closed])

"""The tail's configuration space: how much room a pose has, and poses that meet some conditions."""

from collections.abc import Callable, Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.geometry import overlap_depth
from swinglab.tail.model.scene import Obstacle
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.handling.feedforward import Load, joint_torques

Residuals = Callable[[Array], Array]
"""Takes a row for each pose, and gives a row of errors for each."""

_ROOM = 0.06
"""The gap to obstacles that is worth a detour, in tail lengths."""
_SWELLING = 1.8
"""Links that are this many times their thickness apart have all the room that they want."""
_USABLE = 0.65
"""The share of a motor's torque that holding a pose should take at most."""
_DIFFERENCE_STEP = 1e-3


class Space:
    """A tail among obstacles that stand still. Poses are rows of joint angles.

    `room` is the gap that routes try to keep (m). `levers` weigh the joints, by how far each moves
    the tail (m/rad).
    """

    def __init__(self, tail: Tail, obstacles: Sequence[Obstacle]) -> None:
        self.tail, self.obstacles, self.room = tail, tuple(obstacles), _ROOM * tail.length
        self.low, self.high = tail.joints.least_target.copy(), tail.joints.most_target.copy()
        beyond = np.cumsum(tail.lengths[::-1])[::-1]
        self.levers = np.repeat(np.maximum(beyond, 0.2 * tail.length), tail.axes)
        self._radii, self._most = tail.links.radius.copy(), _USABLE * tail.joints.torque

    def link_gaps(self, thing: Obstacle, around: Array) -> Array:
        """The gap of each link, for the tail's places from a thing's centre (m)."""
        return np.asarray(thing.nearest(around)[1] - self._radii)

    def _gaps(self, poses: Array, places: Array) -> list[Array]:
        gaps = [self.link_gaps(each, places - each.point) for each in self.obstacles]
        depth = overlap_depth(self.tail, np.moveaxis(places, 0, -1)[None], _SWELLING)
        touching = 2 * (_SWELLING - 1) * self._radii.min()
        return [*gaps, self.room * (1 - depth[:, None] / touching)]

    def gaps(self, poses: Array) -> list[Array]:
        """For each obstacle, and last for the tail itself, a row of gaps for each pose (m)."""
        return self._gaps(poses, self.tail.places(poses, axis=1))

    def least_gaps(self, poses: Array) -> Array:
        """The least of each of `gaps`, by pose and obstacle (m)."""
        return np.column_stack([each.min(axis=1) for each in self.gaps(poses)])

    def crowding(self, poses: Array) -> Array:
        """Residuals that are 0 with room to spare and 1 on touching. The last part weighs most."""
        lack = np.maximum(1 - np.hstack(self.gaps(poses)) / self.room, 0)
        return np.asarray(0.3 * lack + 3.5 * np.maximum(lack - 0.8, 0))

    def load(self, poses: Array) -> Load | None:
        """What the tail carries in each pose."""
        return None

    def strain(self, poses: Array) -> Array:
        """Residuals for the motors that would be near their limits in holding each pose."""
        torques = abs(joint_torques(self.tail, poses, self.load(poses)))[:, self._most > 0]
        return np.asarray(np.maximum(torques / self._most[self._most > 0] - 1, 0))

    def bending(self, poses: Array) -> Array:
        """Residuals that prefer gentle and even bends, away from the ends of the ranges."""
        bends, axes = poses[:, self.tail.axes :], self.tail.axes
        near_stops = poses - np.clip(poses, self.low + 0.1, self.high - 0.1)
        weight = 0.03 * self.tail.size**0.5
        return np.hstack(
            (weight * bends, weight * (bends[:, axes:] - bends[:, :-axes]), near_stops)
        )

    def between(self, path: Array, spacing: float) -> Array:
        """Poses along a path, from one to the next of which no point moves more than `spacing`."""
        along = np.append(0, np.cumsum(abs(np.diff(path, axis=0)) @ self.levers + 1e-12))
        return resampled(path, along, int(along[-1] / spacing) + 2)

    def scattered(self, around: Array, count: int, random: np.random.Generator) -> Array:
        """A pose, and others that are turned and curled away from it ever more."""
        tail, along = self.tail, np.linspace(-1, 1, self.tail.size)
        curls = np.array([np.ones(tail.size), along, 1 - 2 * along**2]) * 4 / tail.size
        changes = np.einsum("nak,ki->nia", random.standard_normal((count, tail.axes, 3)), curls)
        changes[:, 0] = random.uniform(-np.pi, np.pi, (count, tail.axes))
        changes *= np.linspace(0, 1, count)[:, None, None] ** 0.5
        return np.clip(around + changes.reshape(count, -1), self.low, self.high)


def resampled(path: Array, along: Array, count: int) -> Array:
    """Poses that are evenly spaced in `along`, which grows over the path."""
    index = np.interp(np.linspace(0, along[-1], count), along, np.arange(len(path)))
    before = np.minimum(index.astype(int), len(path) - 2)
    return np.asarray(path[before] + (index - before)[:, None] * (path[before + 1] - path[before]))


def differentiated(residuals: Residuals, poses: Array) -> tuple[Array, Array]:
    """Each pose's residuals, and their transposed Jacobian, from one batch."""
    count, size = poses.shape
    moved = poses[:, None] + _DIFFERENCE_STEP * np.eye(size + 1, size, -1)
    rows = residuals(moved.reshape(-1, size)).reshape(count, size + 1, -1)
    return rows[:, 0], (rows[:, 1:] - rows[:, :1]) / _DIFFERENCE_STEP


def fitted(
    residuals: Residuals, poses: Array, low: Array, high: Array, steps: int = 30
) -> tuple[Array, Array]:
    """Run Levenberg-Marquardt from many poses at once. Returns the ends and their costs."""
    damping, cost = np.full(len(poses), 10.0), (residuals(poses) ** 2).sum(axis=1)
    for _ in range(steps):
        rows, jacobian = differentiated(residuals, poses)
        gradient = (jacobian @ rows[..., None])[..., 0]
        free = ~((poses <= low) & (gradient > 0) | (poses >= high) & (gradient < 0))
        jacobian *= free[..., None]
        normal = jacobian @ jacobian.swapaxes(1, 2) + damping[:, None, None] * np.eye(len(low))
        step = np.linalg.solve(normal, (gradient * free)[..., None])[..., 0]
        step /= np.maximum(abs(step).max(axis=1, keepdims=True) / 0.7, 1)
        trial = np.clip(poses - step, low, high)
        new = (residuals(trial) ** 2).sum(axis=1)
        better = new < cost
        poses, cost = np.where(better[:, None], trial, poses), np.minimum(new, cost)
        damping *= np.where(better, 0.3, 5.0)
    return poses, cost

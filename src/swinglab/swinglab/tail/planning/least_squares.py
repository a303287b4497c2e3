"""Reaches, strikes and poses as least-squares problems, and Gauss-Newton steps for them.

The Jacobian comes from finite differences, which are one batch. A second batch tries steps of many
lengths at once, in place of adapting a trust region.

A joint that sticks, or a motor at its limit, does not answer a tiny change as it answers a real
correction. So the differences of a swing are taken over about as much as one step changes it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.geometry import crossing_depth, overlap_depth
from swinglab.tail.planning.tasks import Pose, Reach, Strike, Task, obstacle_gaps
from swinglab.tail.simulation.motion import Motion

Smooth = Reach | Strike | Pose

_SPARE_SPEED = 1.1
_CLEARANCE = 1.8
"""The distance that is kept between links, over their thickness."""
_BERTH = 0.02
"""The gap from which an obstacle counts as near, in tail lengths."""
TOUCHING = 2.0
"""The `nearness` of a link that touches an obstacle."""
_EARLY = 0.95
"""A reach aims to have settled by this share of its `ready_time`."""


def residuals(task: Task, batch: Motion, like_first: bool = False) -> Array:
    """Rows of errors over their tolerances, with a column for each rollout.

    With `like_first`, all are read at the moment that suits the first, as differences need.
    """
    if isinstance(task, Reach):
        offsets = batch.places[batch.since(_EARLY * task.ready_time), -1] - task.point[:, None]
        rows = np.concatenate(offsets) / (task.tolerance * np.sqrt(len(offsets) / 3))
    elif isinstance(task, Strike):
        rows = _best_pass(task, batch, like_first)
    elif isinstance(task, Pose):
        errors = (batch.angles[-1].T - task.angles).T / task.angle_tolerance
        rows = np.vstack((errors, batch.rates[-1] / task.rate_tolerance))
    else:
        rows = np.array([each.shortfall for each in task.criteria(batch)])
    return np.vstack((rows, crossing(batch)))


def _best_pass(task: Strike, batch: Motion, like_first: bool) -> Array:
    """The tip's offset and its lack of speed, at the moment between samples when they are least."""
    tip = batch.places[:, -1]
    speeds = np.linalg.norm(np.gradient(tip, batch.times, axis=0), axis=1, keepdims=True)
    slow = 10 * np.maximum(_SPARE_SPEED - speeds / task.speed, 0)
    rows = np.concatenate(((tip - task.point[:, None]) / task.tolerance, slow), axis=1)
    change = np.diff(rows, axis=0)
    along = -(rows[:-1] * change).sum(axis=1) / ((change**2).sum(axis=1) + 1e-30)
    rows = rows[:-1] + np.clip(along, 0, 1)[:, None] * change
    moments = (rows**2).sum(axis=1).argmin(axis=0)
    return np.asarray(rows[moments[0] if like_first else moments, :, np.arange(len(moments))].T)


def crossing(batch: Motion) -> Array:
    """The residual that keeps the links apart. It begins to grow before they meet."""
    tail, places = batch.tail, batch.places
    # A tail with tendons has too few motors to hold its coils apart.
    depth = overlap_depth(tail, places, 1.0 if tail.tendons.count else _CLEARANCE)
    if not tail.spatial:
        depth += crossing_depth(tail, places)
    return np.asarray(depth * 2 / tail.links.radius.min())


def nearness(batch: Motion, count: int) -> Array:
    """A residual for each link, which grows as it nears any of the scene's last `count` things."""
    tail, things = batch.tail, len(batch.scene.obstacles)
    rows = np.zeros((0, batch.angles.shape[2]))
    for index in range(things - count, things):
        gaps = obstacle_gaps(batch, index)[1]
        wanted = np.clip(gaps[0, :, :1], 1e-3, _BERTH * tail.length)  # It may begin nearer.
        lack = np.maximum(1 - gaps / wanted[None], 0) * TOUCHING
        rows = np.vstack((rows, (lack**4).sum(axis=0) ** 0.25))
    return rows


class Linearised(NamedTuple):
    present: Array
    jacobian: Array


def linearised(residuals_after: Callable[[Array], Array], steps: Array) -> Linearised:
    """Differentiate a function of columns of changes, with a step for each unknown."""
    changes = steps[:, None] * np.eye(len(steps), len(steps) + 1, 1)
    rows = np.nan_to_num(residuals_after(changes), nan=0.0, posinf=0.0, neginf=0.0)
    return Linearised(rows[:, 0], (rows[:, 1:] - rows[:, :1]) / steps)


def trial_steps(problem: Linearised, count: int, longest: float) -> Array:
    """Levenberg-Marquardt steps as columns.

    The first is none. The others shrink from the full step, or from `longest`, to a hundredth.
    """
    present, jacobian = problem
    values, vectors = np.linalg.eigh(jacobian.T @ jacobian)
    gradient, scale = vectors.T @ (jacobian.T @ present), max(values[-1], 1e-12)

    def shortened(dampings: Array) -> Array:
        return gradient[:, None] / (np.maximum(values, 0)[:, None] + scale * dampings)

    dampings = np.geomspace(1e4, 1e-7, 45)
    lengths = np.linalg.norm(shortened(dampings), axis=0)
    wanted = min(lengths[-1], longest) * np.geomspace(1, 0.01, count - 1)
    steps = -vectors @ shortened(np.interp(wanted, lengths, dampings))
    return np.column_stack((np.zeros(len(steps)), steps))


def bounded_steps(problem: Linearised, count: int, low: Array, high: Array) -> Array:
    """As `trial_steps`, for a few residuals and many unknowns, each of whose steps has bounds.

    An unknown that meets its bound stays there, and the others are solved for again.
    """
    present, jacobian = problem
    scale = np.linalg.norm(jacobian, 2) ** 2 + 1e-12
    ridges = scale * np.geomspace(10, 3e-5, count - 1)[:, None, None] * np.eye(len(present))
    steps = np.zeros((count - 1, len(low)))
    free = np.ones(steps.shape, bool)
    for _ in range(6):
        left = present + (steps * ~free) @ jacobian.T
        gram = (jacobian * free[:, None]) @ jacobian.T
        wanted = -np.linalg.solve(gram + ridges, left[..., None])[..., 0] @ jacobian
        steps = np.clip(wanted, low, high)
        free &= steps == wanted
    return np.column_stack((np.zeros(len(low)), steps.T))


def squares(rows: Array) -> Array:
    """Each rollout's sum of squares, which is infinite if it diverged."""
    return np.nan_to_num((rows**2).sum(axis=0), nan=np.inf)

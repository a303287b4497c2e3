"""Rests that wind ever further around a branch, along which a tail wraps it or lets it go."""

import math
from collections.abc import Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.scene import Branch
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, hook
from swinglab.tail.planning.winches.statics import Goal, Rests, statics_of

_WINDING_ERROR = 0.2  # rad
_SPARE_WINDING = math.radians(45)


def turning(branch: Branch, places: Array) -> Array:
    """The signed angle that each rest's tail turns through around a branch (rad)."""
    points = branch.section(places - branch.point[:, None])[0]
    return np.asarray(np.angle(points[1:] * points[:-1].conj()).sum(axis=0))


def _gaps(tail: Tail, branch: Branch, rests: Rests) -> Array:
    distances = branch.nearest(rests.places - branch.point[:, None])[1][0]
    return np.asarray(distances - tail.links.radius[:, None])


def _aside(tail: Tail, branch: Branch, rests: Rests) -> Array:
    """How far the hook's middle is along the branch from its centre (m)."""
    resting, _ = hook(tail, branch.radius)
    return np.asarray((rests.places[0, resting:].mean(axis=0).T - branch.point) @ branch.direction)


def hooked(task: Grip, tail: Tail, side: float) -> Goal:
    """The goal of a hook that lies against the branch, and winds around it to one side."""
    branch, (resting, _) = task.branch, hook(tail, task.radius)

    def goal(rests: Rests) -> Array:
        gaps = _gaps(tail, branch, rests) / task.radius
        wound = side * turning(branch, rests.places) - task.least_winding - _SPARE_WINDING
        aside = 2 * _aside(tail, branch, rests) / task.tolerance
        return np.vstack(
            (gaps[resting:], np.minimum(gaps[:resting], 0), wound / _WINDING_ERROR, aside)
        )

    return goal


def unwound(
    tail: Tail, branch: Branch, efforts: Array, stages: Sequence[tuple[float, float]]
) -> list[Array]:
    """The efforts of rests that follow on from these, each with a winding (rad) and a gap (m)."""
    statics, found = statics_of(tail), [efforts]
    aside = _aside(tail, branch, statics.settle(efforts[None]))
    for winding, gap in stages:

        def goal(rests: Rests, winding: float = winding, gap: float = gap) -> Array:
            off = (_gaps(tail, branch, rests).min(axis=0) - gap) / branch.radius
            wound = (turning(branch, rests.places) - winding) / _WINDING_ERROR
            return np.vstack(
                (4 * off, wound, (_aside(tail, branch, rests) - aside) / tail.length * 10)
            )

        found.append(statics.fit(goal, starts=found[-1][None]).efforts[0])
    return found[1:]

"""Rests that wind ever further around a branch, along which a tail wraps it or lets it go."""

import math
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.scene import Branch
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, hook
from swinglab.tail.planning.winches.statics import Rests, statics_of
from swinglab.tail.planning.winches.tuning import TUNING


class Coil:
    """The ways in which a tail can lie around one branch, in free air.

    It winds to the `side`, 1 or -1, to which it already passes the branch in the pose `start`.
    """

    def __init__(self, tail: Tail, branch: Branch, start: Array) -> None:
        self._tail, self._branch, self._statics = tail, branch, statics_of(tail)
        self._resting, _ = hook(tail, branch.radius)
        self.side = 1.0
        winding = self._winding(tail.places(start)[None, ..., None])[0]
        self.side, self.first_winding = math.copysign(1, winding), abs(winding)

    def _winding(self, places: Array) -> Array:
        points = self._branch.section(places - self._branch.point[:, None])[0]
        return np.asarray(self.side * np.angle(points[1:] * points[:-1].conj()).sum(axis=0))

    def _gaps(self, rests: Rests) -> Array:
        _, distances = self._branch.nearest(rests.places - self._branch.point[:, None])
        return np.asarray(distances[0] - self._tail.links.radius[:, None])

    def _aside(self, rests: Rests) -> Array:
        """How far the hook's middle is along the branch from its centre (m)."""
        middle = rests.places[0, self._resting :].mean(axis=0).T
        return np.asarray((middle - self._branch.point) @ self._branch.direction)

    def closed(self, task: Grip) -> Rests:
        """The rests whose hooks lie closest around the branch, with some winding to spare."""

        def goal(rests: Rests) -> Array:
            gaps = self._gaps(rests) / task.radius
            gaps[: self._resting] = np.minimum(gaps[: self._resting], 0)
            wound = self._winding(rests.places) - task.least_winding - TUNING.spare_winding
            aside = 2 * self._aside(rests) / task.tolerance
            return np.vstack((gaps, wound / TUNING.winding_error, aside))

        return self._statics.fit(goal)

    def opening(self, efforts: Array, windings: Array, gaps: Array) -> list[Array]:
        """The efforts of rests that follow on from these, each with a winding (rad) and gap (m)."""
        found, aside = [efforts], self._aside(self._statics.settle(efforts[None]))

        def goal(winding: float, gap: float, rests: Rests) -> Array:
            off = (self._gaps(rests).min(axis=0) - gap) / (self._branch.radius / 10)
            wound = (self._winding(rests.places) - winding) / TUNING.winding_error
            slid = (self._aside(rests) - aside) / self._branch.radius
            return np.vstack((off, wound, slid, TUNING.continuity * (rests.efforts - found[-1]).T))

        for stage in zip(windings, gaps, strict=True):
            rests = self._statics.fit(partial(goal, *stage), found[-1][None], lenient=True)
            found.append(rests.efforts[0])
        return found[1:]

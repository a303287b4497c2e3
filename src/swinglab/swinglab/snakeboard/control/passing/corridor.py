"""A route as the local planner rides it: with the room beside it, and a top speed at each point."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from swinglab.arrays import Array
from swinglab.snakeboard.control.passing import rollouts
from swinglab.snakeboard.control.passing.rollouts import FASTEST, HEADING, ROOM, Lane, Scene
from swinglab.snakeboard.planning.path import arc_lengths

WIDEST = 3.0
"""How far a manoeuvre may move aside (m)."""
_SPACING, _BEND, _SEARCH = 0.1, 0.4, 3.0
"""In the board's lengths: the points' spacing, the way over which a bend is measured, and how far
ahead of its last place the board is looked for."""
_SQUEEZING = (0.3, 4.0)
"""In the board's own units, the top speed is the first plus the second times the room."""


class Corridor:
    """`route` has rows of x and y, and goes through each of `via` in turn."""

    def __init__(self, route: Array, via: Array, scene: Scene) -> None:
        marks = arc_lengths(route)
        count = math.ceil(marks[-1] / (_SPACING * scene.length)) + 2
        even = np.linspace(0, marks[-1], count)
        self._spacing, self._index = max(float(even[1]), 1e-6), 0
        self._search = count  # The board may be anywhere on it at first.
        points = self._points = np.zeros((count, FASTEST + 1))
        points[:, :2] = np.column_stack([np.interp(even, marks, axis) for axis in route.T])
        dx, dy = np.gradient(points[:, :2], axis=0).T
        points[:, HEADING] = gaussian_filter1d(
            np.unwrap(np.arctan2(dy, dx)), _BEND / _SPACING, mode="nearest"
        )
        self._via = self._indices(via)
        self.survey(scene)

    def survey(self, scene: Scene) -> None:
        """Measure the room and the top speeds, as is needed again whenever the floor changes."""
        points, tuning = self._points, scene.tuning
        rollouts.measure_room(scene.obstacles, points, WIDEST)
        bends = np.abs(np.gradient(points[:, HEADING], _SPACING * scene.length))
        least, gain = _SQUEEZING
        squeezing = (least * scene.length + gain * np.maximum(points[:, ROOM], 0)) / scene.time
        squares = np.minimum(tuning.cornering * scene.thrust / (bends + 1e-9), squeezing**2)
        squares[-1] = (least * scene.length / scene.time) ** 2
        losses = 1.5 * tuning.slowing * scene.thrust * self._spacing * np.arange(len(points))
        points[:, FASTEST] = np.sqrt(np.minimum.accumulate((squares + losses)[::-1])[::-1] - losses)

    @property
    def ahead(self) -> Array:
        """The rows of x and y that are still to be ridden."""
        return self._points[self._index :, :2]

    @property
    def remaining(self) -> float:
        return self._spacing * (len(self._points) - 1 - self._index)

    @property
    def room(self) -> float:
        """The least gap that the rest of it leaves between the board and an obstacle (m)."""
        return float(self._points[self._index :, ROOM].min())

    def lane(self, place: Array, waypoints: int, top_speed: float) -> Lane:
        """Move on to the board's place, but not past the last so many waypoints."""
        passed, via = np.split(self._via, [max(len(self._via) - waypoints, 0)])
        stop = via[0] if len(via) else len(self._points) - 1
        first = min(max(self._index - 1, *passed, 0), stop)
        nearby = self._points[first : min(first + self._search, stop) + 1, :2]
        self._index = int(first + np.argmin(np.hypot(*(nearby - place).T)))
        self._search = round(_SEARCH / _SPACING)
        return Lane(self._points, self._spacing, self._index, via, top_speed)

    def _indices(self, via: Array) -> Array:
        """Where the route first comes nearest to each waypoint, after the one before."""
        indices = [0]
        for place in via:
            distances = np.hypot(*(self._points[indices[-1] :, :2] - place).T)
            indices.append(
                indices[-1] + int(np.argmax(distances <= distances.min() + self._spacing))
            )
            self._points[min(indices[-1], len(self._points) - 2), :2] = place
        return np.array(indices[1:], dtype=np.int64)

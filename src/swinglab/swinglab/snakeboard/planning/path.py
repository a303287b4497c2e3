"""A path on the floor, and where a board is along it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.model.board import MAX_COORDINATE, State

MAX_LENGTH = 10_000.0
_MIN_LENGTH = 0.1
_SPACING = 0.02
_ROUNDING = 0.3
"""Corners are rounded over about this many metres."""
_SPOT, _DETOUR = 0.06, 1.5
"""Points within so many metres dither if the way through them is so many times the straight one."""
_SEARCH = (0.3, 1.0)
"""How far behind and ahead of the last fix the next is sought, so that a path may cross itself."""


def arc_lengths(points: Array) -> Array:
    """How far each row of x and y is from the first, along the lines that join them."""
    return np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))


def _without_dithering(points: Array) -> Array:
    """Replace each run of points that goes to and fro on the spot by its mean."""
    marks, places = arc_lengths(points), (points @ (1, 1j)).tolist()
    kept: list[complex] = []
    first, centre = 0, places[0]
    for index, place in enumerate([*places[1:], math.inf], 1):
        if abs(place - centre) < _SPOT:
            centre += (place - centre) / (index - first + 1)
            continue
        dithers = marks[index - 1] - marks[first] > _DETOUR * abs(places[index - 1] - places[first])
        kept += [centre] if dithers else places[first:index]
        first, centre = index, place
    return np.column_stack((np.real(kept), np.imag(kept)))


class Fix(NamedTuple):
    """How far along the path the board is, and how far to its left."""

    along: float
    offset: float


class ReferencePath:
    """The line through a sequence of (x, y) points."""

    def __init__(self, points: ArrayLike) -> None:
        corners = np.asarray(points, dtype=np.float64)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 2:
            raise InputError("a path needs two or more points, each with x and y")
        checked("the path's largest coordinate", np.abs(corners).max(), "m", at_most=MAX_COORDINATE)
        marks = arc_lengths(corners := _without_dithering(corners))
        self.length = checked(
            "the path's length", marks[-1], "m", at_least=_MIN_LENGTH, at_most=MAX_LENGTH
        )
        self._marks = np.linspace(0, self.length, math.ceil(self.length / _SPACING) + 1)
        self.points = np.array([np.interp(self._marks, marks, axis) for axis in corners.T]).T
        dx, dy = np.gradient(self.points, axis=0).T
        self._headings = gaussian_filter1d(
            np.unwrap(np.arctan2(dy, dx)), _ROUNDING / _SPACING, mode="nearest"
        )

    def poses(self, marks: ArrayLike) -> Array:
        """Rows of x, y and heading, this many metres along."""
        columns = (*self.points.T, self._headings)
        return np.column_stack(
            [np.interp(np.asarray(marks), self._marks, each) for each in columns]
        )

    def pose(self, along: float) -> State:
        return State(*self.poses([along])[0].tolist())

    def nearest(self, state: State) -> float:
        """How far along the whole path's nearest point is."""
        return float(self._marks[np.argmin(np.hypot(*(self.points - state[:2]).T))])

    def locate(self, state: State, last: float) -> Fix:
        """The fix of a board that was `last` metres along a moment ago."""
        start, end = np.searchsorted(self._marks, (last - _SEARCH[0], last + _SEARCH[1]))
        nearest = start + np.argmin(np.hypot(*(self.points[start:end] - state[:2]).T))
        x, y = self.points[nearest].tolist()
        seen = state.seen_from(State(x, y, float(self._headings[nearest])))
        return Fix(float(self._marks[nearest]), seen.y)

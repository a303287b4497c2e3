"""A path on the floor, and where a board is along it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.board import MAX_COORDINATE, State

MAX_LENGTH = 10_000.0
_MIN_LENGTH = 0.1
_SPACING = 0.02
_ROUNDING = 0.3
"""Corners are rounded over about this many metres."""
_SEARCH = (0.3, 1.0)
"""How far behind and ahead of the last fix the next is sought, so that a path may cross itself."""


class Fix(NamedTuple):
    """How far along the path the board is, how far to its left, and how far turned from it."""

    along: float
    offset: float
    heading_error: float


class Course:
    """The line through a sequence of (x, y) points."""

    def __init__(self, points: ArrayLike) -> None:
        corners = np.asarray(points, dtype=np.float64)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 2:
            raise InputError("a path needs two or more points, each with x and y")
        checked("the path's largest coordinate", np.abs(corners).max(), "m", at_most=MAX_COORDINATE)
        marks = np.append(0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T)))
        self.length = checked(
            "the path's length", marks[-1], "m", at_least=_MIN_LENGTH, at_most=MAX_LENGTH
        )
        self._marks = np.linspace(0, self.length, math.ceil(self.length / _SPACING) + 1)
        self.points = np.column_stack([np.interp(self._marks, marks, axis) for axis in corners.T])
        dx, dy = np.gradient(self.points, axis=0).T
        self._headings = gaussian_filter1d(
            np.unwrap(np.arctan2(dy, dx)), _ROUNDING / _SPACING, mode="nearest"
        )

    def pose(self, along: float) -> State:
        columns = (*self.points.T, self._headings)
        return State(*(float(np.interp(along, self._marks, column)) for column in columns))

    def curvature(self, start: float, end: float) -> float:
        """The mean over a stretch, in 1/m."""
        first, last = np.interp((start, end), self._marks, self._headings)
        return float((last - first) / (end - start))

    def locate(self, state: State, last: float) -> Fix:
        """The fix of a board that was `last` metres along a moment ago."""
        start, end = np.searchsorted(self._marks, (last - _SEARCH[0], last + _SEARCH[1]))
        nearest = start + np.argmin(np.hypot(*(self.points[start:end] - state[:2]).T))
        x, y = self.points[nearest].tolist()
        seen = state.seen_from(State(x, y, float(self._headings[nearest])))
        return Fix(float(self._marks[nearest]), seen.y, seen.theta)

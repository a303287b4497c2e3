"""A smooth route through waypoints, which a board can ride without stopping at them."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicHermiteSpline

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map, require_room
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.model.board import Board, State
from swinglab.snakeboard.planning.path import arc_lengths

_SHIFT, _MERGE = 0.35, 0.25
"""As shares of the tolerance: how far an aim may move away from an obstacle, and how near to the
place before it a waypoint must be to need no aim of its own."""
_ROOMY = 1.4
"""A place has all the room that it needs with this many radii of clearance."""
_SPACING, _ROUNDING = 0.05, (1.6, 0.8, 0.4)
"""In the board's own lengths: between a route's points, and over how much of it to either side a
corner is rounded, or else where obstacles leave less room."""


class Course(NamedTuple):
    """A route in pieces, each of which but the last ends at the aim for a waypoint.

    Attributes:
        ways: For each piece, rows of x and y.
        counts: For each aim, how many waypoints have been passed once the board is there.
        rounded: For each aim, whether there is room to ride through it in a curve.
    """

    ways: list[Array]
    counts: list[int]
    rounded: list[bool]

    @property
    def points(self) -> Array:
        return np.vstack([self.ways[0], *(way[1:] for way in self.ways[1:])])

    @property
    def aims(self) -> NDArray[np.intp]:
        """The rows of `points` at which the pieces meet."""
        return np.cumsum([len(way) - 1 for way in self.ways])[:-1]


def find_course(
    start: State,
    via: Array,
    goal: State,
    board: Board,
    floor: Map | None,
    tolerance: float,
    passed: int,
    squeeze: float,
) -> Course:
    """The course through the waypoints. Errors number them from `passed` + 1 on."""
    places, names = [start], ["the start"]
    counts: list[int] = []
    last = len(via)
    while last and math.dist(via[last - 1], goal[:2]) <= _MERGE * tolerance:
        last -= 1
    for count, point in enumerate(via[:last].tolist(), 1):
        aim, name = State(*point), f"waypoint {passed + count}"
        if floor:
            require_room(floor, aim, board.footprint, name)
            aim = _with_room(floor, aim, board.footprint, _SHIFT * tolerance)
        if math.dist(aim[:2], places[-1][:2]) > _MERGE * tolerance:
            places, names, counts = [*places, aim], [*names, name], [*counts, count]
        elif counts:
            counts[-1] = count
    ways = [
        find_route(floor, *ends, board.footprint, pair, squeeze) if floor else np.array(ends)[:, :2]
        for ends, pair in zip(
            pairwise([*places, goal]), pairwise([*names, "the goal"]), strict=True
        )
    ]
    if counts:
        ways = [_even(way, _SPACING * board.size) for way in ways]
    rounded = [_round_corner(*pair, board, floor) for pair in pairwise(ways)]
    return Course(ways, counts, rounded)


def _with_room(floor: Map, place: State, radius: float, reach: float) -> State:
    """The place itself if it has room, and else the roomiest within reach of it."""
    rings = np.outer((0.5, 1), np.exp(1j * np.linspace(0, math.tau, 16, endpoint=False)))
    options = complex(*place[:2]) + min(reach, radius / 2) * np.append(0, rings)
    room = floor.clearance(np.c_[options.real, options.imag])
    best = options[np.argmax(np.minimum(room, _ROOMY * radius))]
    return State(float(best.real), float(best.imag))


def _even(way: Array, spacing: float) -> Array:
    """The same line with evenly spaced points, of which there are enough to round its ends."""
    marks = arc_lengths(way)
    even = np.linspace(0, marks[-1], max(math.ceil(marks[-1] / spacing), 10) + 1)
    return np.column_stack([np.interp(even, marks, axis) for axis in way.T])


def _round_corner(before: Array, after: Array, board: Board, floor: Map | None) -> bool:
    """Bend two pieces in place, so that they meet in a curve. Say whether there was room."""
    for reach in _ROUNDING:
        back, on = (min(round(reach / _SPACING), (len(way) - 1) // 2) for way in (before, after))
        old = np.vstack((before[-back - 1 :], after[1 : on + 1]))
        points = old @ (1, 1j)
        arriving, leaving = points[back] - points[0], points[-1] - points[back]
        turn = np.angle(leaving * arriving.conjugate())
        tangents = points[1] - points[0], arriving * np.exp(0.5j * turn), points[-1] - points[-2]
        # The sharper the turn, the wider the curve swings out before it.
        slopes = np.exp(1j * np.angle(tangents)) * (1, 1 + abs(turn) / math.tau, 1)
        marks = np.array([0, abs(arriving), abs(arriving) + abs(leaving)]) + np.arange(3) * 1e-9
        spline = CubicHermiteSpline(marks, points[[0, back, -1]], slopes)
        curve = spline(np.interp(np.arange(len(old)), (0, back, back + on), marks))
        new = np.c_[curve.real, curve.imag]
        if floor:
            needed = min(floor.clearance(old).min(), _ROOMY * board.footprint)
            if floor.clearance(new).min() < max(0.97 * needed, board.footprint):
                continue
        before[-back - 1 :], after[: on + 1] = new[: back + 1], new[back:]
        return True
    return False

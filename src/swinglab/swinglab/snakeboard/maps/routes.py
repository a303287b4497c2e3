"""The shortest way through a map that keeps, where it can, well clear of obstacles."""

import functools
import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import (
    BlockedError,
    Map,
    _Field,
    distance_field,
    require_room,
)
from swinglab.snakeboard.maps.search import cheapest_way, straightened
from swinglab.snakeboard.model.board import State, placed

_NODES_PER_RADIUS = 8
_MAX_NODES = 1_000_000
SQUEEZE, EXACT_SQUEEZE = 1.2, 1.06
"""How many radii of room the board needs to swing its way through a gap: with feedback from its
sensors, and in a plan for an exact model."""


def find_route(
    floor: Map,
    start: State,
    goal: State,
    radius: float,
    names: tuple[str, str] = ("the start", "the goal"),
    squeeze: float = SQUEEZE,
) -> Array:
    """Rows of x and y from `start` to `goal`, for a circle of `radius`. Errors use the `names`."""
    require_room(floor, start, radius, names[0])
    require_room(floor, goal, radius, names[1])
    lattice = _lattice(floor._field, radius / floor.resolution, squeeze)
    first, last = map(lattice.nearest, floor._cell_at([start[:2], goal[:2]]))
    if first is None or last is None or not len(cells := lattice.way(first, last)):
        raise BlockedError(
            f"the route is blocked: no way to {names[1]} is wide enough for a board.radius of "
            f"{radius:.3g} m, which needs a gap of {2 * squeeze * radius:.3g} m and a few cells"
        )
    _, corner = distance_field(floor)
    return np.vstack((start[:2], placed(cells * floor.resolution, corner)[1:-1], goal[:2]))


def prepare() -> None:
    """Load or compile the search now, so that the first route is quick."""
    find_route(Map(np.zeros((9, 9)), 1.0), State(3, 3), State(6, 6), 1.0)


class _Lattice:
    """Every `stride`th cell of a map, and the ways that have been found on it, all in cells."""

    def __init__(self, field: _Field, radius: float, squeeze: float) -> None:
        sparse = math.ceil(math.sqrt(np.count_nonzero(field.free) / _MAX_NODES))
        self._stride = stride = max(1, round(radius / _NODES_PER_RADIUS), sparse)
        self._room = (field.distance[::stride, ::stride] / radius).astype(np.float32)
        self._squeeze, self._reach = squeeze, radius / stride + 1
        self.way = functools.lru_cache(maxsize=1024)(self._way)

    def nearest(self, cell: Array) -> int | None:
        """The number of the nearest node that has room, if there is one within a radius."""
        place = cell[::-1] / self._stride
        low = np.maximum(place - self._reach, 0).astype(int)
        window = tuple(map(slice, low, (place + self._reach + 1).astype(int)))
        nodes = low + np.argwhere(self._room[window] >= self._squeeze)
        gaps = np.hypot(*(nodes - place).T)
        if not (gaps <= self._reach).any():
            return None
        return int(np.ravel_multi_index(nodes[np.argmin(gaps)], self._room.shape))

    def _way(self, first: int, last: int) -> Array:
        if not len(nodes := cheapest_way(self._room, self._squeeze, first, last)):
            return nodes
        cells = self._stride * straightened(self._room, self._squeeze, nodes)
        smooth: Array = gaussian_filter1d(cells, _NODES_PER_RADIUS / 2, 0, mode="nearest")
        return smooth


_lattice = functools.lru_cache(maxsize=1)(_Lattice)

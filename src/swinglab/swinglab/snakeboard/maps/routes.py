"""The shortest way through a map that keeps, where it can, well clear of obstacles."""

import functools
import math

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.maps.occupancy import Map, _Field, distance_field, require_room
from swinglab.snakeboard.model.board import State, placed

_NODES_PER_RADIUS = 8
_MAX_NODES = 500_000
_PRICES = ((2.0, 4), (1.3, 500))
"""A way costs a little more within so many radii of an obstacle, and far more within so many."""
_SQUEEZE = 1.06
"""How many radii of room the board needs to swing its way through a gap."""


def find_route(
    floor: Map,
    start: State,
    goal: State,
    radius: float,
    names: tuple[str, str] = ("the start", "the goal"),
) -> Array:
    """Rows of x and y from `start` to `goal`, for a circle of `radius`. Errors use the `names`."""
    require_room(floor, start, radius, names[0])
    require_room(floor, goal, radius, names[1])
    graph = _graph(floor._field, radius / floor.resolution)
    gaps, (first, last) = graph.places.query(floor._cell_at([start[:2], goal[:2]]))
    if gaps.max() > radius / floor.resolution + graph.stride or (
        first != last and graph.towards(last)[first] < 0
    ):
        raise InfeasibleError(
            f"the route is blocked: no way to {names[1]} is wide enough for a board.radius of "
            f"{radius:.3g} m"
        )
    nodes, onward = [first], graph.towards(last)
    while nodes[-1] != last:
        nodes.append(onward[nodes[-1]])
    _, corner = distance_field(floor)
    cells = gaussian_filter1d(graph.places.data[nodes], _NODES_PER_RADIUS / 2, 0, mode="nearest")
    return np.vstack((start[:2], placed(cells * floor.resolution, corner)[1:-1], goal[:2]))


class _Graph:
    """Every `stride`th cell that has room, joined to its eight neighbours. Lengths are in cells."""

    def __init__(self, field: _Field, radius: float) -> None:
        roomy = field.distance >= _SQUEEZE * radius
        sparse = math.ceil(math.sqrt(roomy.sum() / _MAX_NODES))
        self.stride = max(1, round(radius / _NODES_PER_RADIUS), sparse)
        roomy = roomy[:: self.stride, :: self.stride]
        rows, columns = np.nonzero(roomy)
        self.places = KDTree(self.stride * np.c_[columns, rows])
        room = field.distance[self.stride * rows, self.stride * columns] / radius
        cost: Array = np.ones(len(room)) + sum(
            price * np.maximum(near - room, 0) ** 2 for near, price in _PRICES
        )
        numbers = np.full(np.add(roomy.shape, 1), -1, dtype=np.int32)
        numbers[rows, columns] = np.arange(len(rows))
        edges = []
        for up, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            other = numbers[rows + up, columns + right]
            own = np.flatnonzero(other >= 0).astype(np.int32)
            edges.append((math.hypot(up, right) * (cost[own] + cost[other[own]]), own, other[own]))
        lengths, *ends = map(np.concatenate, zip(*edges, strict=True))
        self._edges = csr_array((lengths, tuple(ends)), shape=(len(rows), len(rows)))
        self.towards = functools.lru_cache(maxsize=2)(self._towards)

    def _towards(self, goal: int) -> Array:
        """Each node's next on its way to `goal`, or a negative number if it has no way."""
        onward: Array = dijkstra(self._edges, False, goal, return_predecessors=True)[1]
        return onward


_graph = functools.lru_cache(maxsize=1)(_Graph)

"""Where people can walk. It shares no routes with the controller, whose world it is."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.maps.occupancy import OCCUPIED, Map, distance_field
from swinglab.snakeboard.model.board import State

RADIUS = 0.25
"""A person's radius (m)."""
_SPACING, _MAX_NODES = 0.15, 200_000
"""Routes run on a grid of about this spacing (m), or a coarser one if that has too many nodes."""
_SHOULDER_ROOM = 0.03
_OPEN_CELL = 0.1


def open_floor(centre: complex, reach: float) -> Map:
    """A round floor on which a person's centre can get about `reach` from the middle."""
    half = math.ceil((reach + RADIUS) / _OPEN_CELL) + 1
    steps = (np.arange(-half, half) + 0.5) * _OPEN_CELL
    outside = np.hypot(steps, steps[:, None]) > half * _OPEN_CELL
    corner = centre - half * _OPEN_CELL * (1 + 1j)
    return Map(OCCUPIED * outside, _OPEN_CELL, State(corner.real, corner.imag))


class Walkways:
    """The part of a map from which a person can walk to `near`. Places are complex numbers.

    Attributes:
        places: The nodes of a grid that covers it.
    """

    def __init__(self, floor: Map, near: complex) -> None:
        distance, corner = distance_field(floor)
        cell = floor.resolution
        # The field overstates the distance to a cell's corner, by less than half a cell.
        self._room = (distance - 0.5) * cell - RADIUS
        self._corner, self._axis = complex(*corner[:2]), cmath.rect(cell, corner.theta)
        coarsest = math.ceil(math.sqrt((self._room > 0).sum() / _MAX_NODES))
        stride = max(1, round(_SPACING / cell), coarsest)
        least = max(_SHOULDER_ROOM, 0.75 * stride * cell - RADIUS)  # so that no edge jumps a wall
        roomy = self._room[::stride, ::stride] >= least
        if not roomy.any():
            raise InfeasibleError("the map has no room for a person")
        rows, columns = np.nonzero(roomy)
        places = self._corner + stride * (columns + 1j * rows) * self._axis
        edges = _neighbours(roomy)
        _, parts = connected_components(edges, directed=False)
        joined = np.flatnonzero(parts == parts[np.abs(places - near).argmin()])
        self.places: Array = places[joined]
        self._edges = edges[joined][:, joined]

    def room(self, place: complex) -> float:
        """The gap between a person there and the nearest obstacle (m)."""
        at, (height, width) = (place - self._corner) / self._axis, self._room.shape
        if not (0 <= at.real < width - 1 and 0 <= at.imag < height - 1):
            return -RADIUS
        (column, right), (row, up) = divmod(at.real, 1), divmod(at.imag, 1)
        first, value = int(row * width + column), self._room.item
        below = value(first) * (1 - right) + value(first + 1) * right
        above = value(first + width) * (1 - right) + value(first + width + 1) * right
        return float(below * (1 - up) + above * up)

    def route(self, start: complex, goal: int) -> list[complex]:
        """The shortest way to one of `places`, with the end first."""
        onward = dijkstra(self._edges, False, goal, return_predecessors=True)[1]
        nodes = [int(np.abs(self.places - start).argmin())]
        while nodes[-1] != goal:
            nodes.append(onward[nodes[-1]])
        return self.places[nodes[::-1]].tolist()  # type: ignore[no-any-return]


def _neighbours(roomy: NDArray[np.bool_]) -> csr_array:
    """The distances between each true cell and the eight around it, in cells."""
    count = int(roomy.sum())
    numbers = np.pad(np.where(roomy, roomy.cumsum().reshape(roomy.shape), 0), 1).astype("i4") - 1
    lengths, ends = [], []
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        pairs = np.stack((numbers, np.roll(numbers, step, (0, 1)))).reshape(2, -1)
        ends.append(pairs[:, pairs.min(axis=0) >= 0])
        lengths.append(np.full(ends[-1].shape[1], math.hypot(*step)))
    return csr_array((np.concatenate(lengths), tuple(np.hstack(ends))), shape=(count, count))

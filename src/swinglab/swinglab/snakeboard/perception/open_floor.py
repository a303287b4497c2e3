"""The empty map that stands in for a given one, and that follows the board."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.perception.fields import is_inside, to_cells
from swinglab.snakeboard.perception.sweep import Places, as_rows
from swinglab.snakeboard.perception.tuning import TUNING

_CELLS_PER_RADIUS, _FINEST = 10, 0.025
_MARGINS = (300, 420)
"""The map reaches at least so many of its finest cells past each place, and is made to reach so
many."""
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])


class OpenFloor:
    """Chooses the extent and the cells of that map, for a board of this radius."""

    def __init__(self, radius: float) -> None:
        self._finest = max(radius / _CELLS_PER_RADIUS, _FINEST)
        self._wanted: Places = np.zeros(0, complex)

    def cover(self, points: Array) -> None:
        """From now on the map must reach these rows of x and y, besides the board."""
        points = np.atleast_2d(points)
        self._wanted = points[:, 0] + 1j * points[:, 1] if points.size else self._wanted[:0]

    def refitted(self, floor: Map | None, board: complex) -> Map | None:
        """A new empty map, if this one is too small, or is far coarser than it need be."""
        places = np.append(self._wanted, board)[:, None]
        least, margin = (self._finest * each for each in _MARGINS)
        corners = as_rows((places + margin * _CORNERS).ravel())
        low, size = corners.min(axis=0), np.ptp(corners, axis=0)
        cell = max(self._finest, math.sqrt(size.prod() / TUNING.open_floor_cells))
        if floor and floor.resolution < 1.3 * cell:
            # The margin is measured along the map's own axes, which drift with the odometry.
            needed = to_cells(floor, places) + least / floor.resolution * _CORNERS
            if is_inside(floor, needed).all():
                return None
        return Map(np.zeros(np.ceil(size / cell).astype(int)[::-1], "i1"), cell, State(*low))

"""Obstacles that a user adds to a map. They are kept in its cells, so any reader can find them."""

import numpy as np
from scipy import ndimage

from swinglab.errors import InputError
from swinglab.snakeboard.maps.occupancy import FREE, OCCUPIED, Map, with_disc
from swinglab.snakeboard.model.board import State

_PLACED = OCCUPIED - 2
"""The value of an added obstacle's cells, which is as solid to a planner as a wall."""
_FIELD, _CELL = 40.0, 0.05
"""Without a map, obstacles stand on a square of this side around the first, in such cells (m)."""
NO_WALLS = Map(np.zeros((4, 4)), 100.0, State(-200.0, -200.0))
"""A planner cannot be told to drop its map, so this stands for none."""


def editable(floor: Map) -> Map:
    """A map from elsewhere, with no wall that could be taken for an added obstacle."""
    return _with_cells(floor, np.where(floor.cells == _PLACED, OCCUPIED, floor.cells))


def with_obstacle(floor: Map | None, x: float, y: float, radius: float) -> Map:
    """An editable map, or else an empty field, with one more obstacle (m).

    Raises:
        InputError: If the obstacle would cover no free floor.
    """
    if floor is None:
        side = round(_FIELD / _CELL)
        floor = Map(np.zeros((side, side)), _CELL, State(x - _FIELD / 2, y - _FIELD / 2))
    is_free = (floor.cells >= FREE) & (floor.cells < OCCUPIED / 2)
    covered = is_free & (with_disc(floor, (x, y), radius).cells == OCCUPIED)
    if not covered.any():
        raise InputError("that place is blocked already")
    return _with_cells(floor, np.where(covered, _PLACED, floor.cells))


def without_obstacles(floor: Map) -> Map:
    """An editable map as it was before. The empty field goes too."""
    cells = np.where(floor.cells == _PLACED, FREE, floor.cells)
    is_field = cells.shape == (round(_FIELD / _CELL),) * 2 and not cells.any()
    return NO_WALLS if is_field else _with_cells(floor, cells)


def count_obstacles(floor: Map) -> int:
    """How many were added to an editable map. Those that touch count as one."""
    return int(ndimage.label(floor.cells == _PLACED)[1])


def _with_cells(floor: Map, cells: np.ndarray) -> Map:
    return Map(cells, floor.resolution, floor.origin)

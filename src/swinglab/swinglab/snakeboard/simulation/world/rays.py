"""How far rays go before they meet a map's obstacle, a box or a disc.

Places and directions are complex numbers, and a direction has a length of 1.
"""

import math

import numpy as np
from numba import njit

from swinglab.arrays import Array

_PAST = 1e-6
"""A ray is moved this many cells past a cell's border, so that it is surely in the next one."""


@njit(cache=True, nogil=True, error_model="numpy")
def to_cells(distance: Array, starts: Array, directions: Array, reach: float) -> Array:
    """The ranges on a `distance_field`, all in cells. A ray leaps where it has room."""
    ranges = np.full(len(starts), np.inf)
    for ray in range(len(starts)):
        start, direction, gone = starts[ray] + (0.5 + 0.5j), directions[ray], 0.0
        while gone <= reach:
            at = start + gone * direction
            column, row = math.floor(at.real), math.floor(at.imag)
            inside = 0 <= row < distance.shape[0] and 0 <= column < distance.shape[1]
            if not inside or distance[row, column] < 0:
                ranges[ray] = gone
                break
            across = abs(column + (direction.real >= 0) - at.real) + _PAST
            up = abs(row + (direction.imag >= 0) - at.imag) + _PAST
            border = min(across / abs(direction.real), up / abs(direction.imag))
            gone += max(border, distance[row, column] - 1.0)
    return ranges


def to_discs(centres: Array, radii: Array | float, starts: Array, directions: Array) -> Array:
    """The ranges to the nearest disc. `centres` has a row for each disc, and may vary by ray."""
    local = (centres - starts) * directions.conj()
    squared = np.reshape(radii, (-1, 1)) ** 2 - local.imag**2
    half_chord = np.sqrt(np.maximum(squared, 0))
    met = (squared >= 0) & (local.real + half_chord > 0)
    ranges: Array = np.where(met, np.maximum(local.real - half_chord, 0), np.inf)
    return ranges.min(axis=0, initial=np.inf)  # type: ignore[no-any-return]


def to_boxes(boxes: Array, starts: Array, directions: Array) -> Array:
    """The ranges to the nearest box, by the slab method."""
    ranges = np.full(len(starts), np.inf)
    for x, y, length, width, heading in boxes:
        turn = np.exp(-1j * heading)
        start, direction = (starts - complex(x, y)) * turn, directions * turn
        sides = np.array([[-0.5], [0.5]])
        with np.errstate(divide="ignore", invalid="ignore"):
            along = (sides * length - start.real) / direction.real
            across = (sides * width - start.imag) / direction.imag
        enters = np.maximum(np.maximum(along.min(axis=0), across.min(axis=0)), 0)
        leaves = np.minimum(along.max(axis=0), across.max(axis=0))
        ranges = np.minimum(ranges, np.where(enters <= leaves, enters, np.inf))
    return ranges

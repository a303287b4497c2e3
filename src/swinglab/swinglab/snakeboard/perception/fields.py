"""Quick look-ups in a map's cells and in its distance field."""

import cmath

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import OCCUPIED, UNKNOWN, Map, distance_field
from swinglab.snakeboard.perception.sweep import Mask, Places


def to_cells(floor: Map, places: Places) -> Places:
    """The column + i row of each place. Whole numbers are the cells' centres."""
    x, y, theta, _ = floor.origin
    return (places - complex(x, y)) * cmath.rect(1 / floor.resolution, -theta) - (0.5 + 0.5j)


def from_cells(floor: Map, cells: Places) -> Places:
    x, y, theta, _ = floor.origin
    return (cells + (0.5 + 0.5j)) * cmath.rect(floor.resolution, theta) + complex(x, y)


def is_inside(floor: Map, cells: Places) -> Mask:
    rows, columns = floor.cells.shape
    across = np.abs(cells.real - (columns - 1) / 2) < columns / 2
    inside: Mask = across & (np.abs(cells.imag - (rows - 1) / 2) < rows / 2)
    return inside


def values_at(floor: Map, cells: Places) -> Array:
    """What the cells hold. Those outside the map are unknown."""
    flat = np.rint(cells.imag) * floor.cells.shape[1] + np.rint(cells.real)
    values = floor.cells.take(flat.astype(np.intp), mode="clip")
    return np.where(is_inside(floor, cells), values, UNKNOWN)


def is_occupied(floor: Map, places: Places) -> Mask:
    return values_at(floor, to_cells(floor, places)) >= OCCUPIED / 2


def distances(floor: Map, places: Places) -> tuple[Array, Places]:
    """Each place's distance from an obstacle, negative inside one (m), and its gradient."""
    field, at = distance_field(floor)[0], to_cells(floor, places) + (1 + 1j)
    rows, columns = field.shape
    x = np.minimum(np.maximum(at.real, 0), columns - 1.001)
    y = np.minimum(np.maximum(at.imag, 0), rows - 1.001)
    column, row = x.astype(np.intp), y.astype(np.intp)
    corners = np.add.outer((0, 1, columns, columns + 1), row * columns + column)
    a, b, c, d = field.take(corners).astype(float)
    x, y, twist = x - column, y - row, a - b - c + d
    along_x, along_y = b - a + twist * y, c - a + twist * x
    gradient = (along_x + 1j * along_y) * cmath.rect(1, floor.origin.theta)
    return (a + (b - a) * x + along_y * y) * floor.resolution, gradient

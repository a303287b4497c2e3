"""An occupancy grid, and how far each place is from its obstacles."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import checked
from swinglab.snakeboard.model.board import State, placed

MAX_CELLS = 4096 * 4096
FREE, OCCUPIED, UNKNOWN = 0, 100, -1

_Integers = NDArray[np.integer[Any]]


class BlockedError(InfeasibleError):
    """The map leaves no room at a place, or no way to it."""


class Map:
    """A floor plan, as in `nav_msgs/OccupancyGrid`.

    Cells that are unknown or at least 50% likely to be occupied are obstacles, and so is
    everything outside.

    Args:
        cells: Rows from the lowest y up, of 0 (free) to 100 (occupied), or -1 (unknown).
        resolution: A cell's side (m).
        origin: The pose of the first cell's outer corner.

    Raises:
        InputError: If it has no cells or more than 4096 × 4096, or a value is out of range.
    """

    def __init__(self, cells: ArrayLike, resolution: float, origin: State = State()) -> None:
        values = np.asarray(cells)
        if values.ndim != 2:
            raise InputError("a map's cells must be rows of equal length")
        require_size(*values.shape[::-1])
        self.cells = np.where((values >= FREE) & (values <= OCCUPIED), values, UNKNOWN).astype("i1")
        self.resolution = checked("resolution", resolution, "m", at_least=1e-4, at_most=100)
        self.origin = State(*origin).checked("origin")
        self._field = _Field(self.cells)

    def placed(self, frame: State) -> "Map":
        """Express the map in another frame.

        Args:
            frame: The pose of the map's own frame in that one.

        Returns:
            The same cells, at their new origin.
        """
        moved = copy.copy(self)
        moved.origin = frame.then(self.origin)
        return moved

    def clearance(self, points: ArrayLike) -> Array:
        """Measure how far points are from the nearest obstacle's edge.

        Args:
            points: One (x, y), or rows of them (m).

        Returns:
            A distance for each, which is 0 inside an obstacle (m).
        """
        at = self._cell_at(points)
        _, nearest = self._field.edge.query(at, k=4)
        gaps = np.maximum(np.abs(self._field.edge.data[nearest] - at[:, None]) - 0.5, 0)
        free = map_coordinates(self._field.free, at.T[::-1], order=0, mode="nearest")
        distances: Array = np.hypot(*gaps.T).min(axis=0) * free * self.resolution
        return distances

    def _cell_at(self, points: ArrayLike) -> Array:
        """Columns and rows of the field, whose whole numbers are the cells' centres."""
        x, y = np.atleast_2d(points).T[:2]
        local = (x + 1j * y - complex(*self.origin[:2])) * np.exp(-1j * self.origin.theta)
        cells: Array = np.c_[local.real, local.imag] / self.resolution + 0.5
        return cells


class _Field:
    """The cells within a border of obstacles, and what is worked out from them once."""

    def __init__(self, cells: Array) -> None:
        self.free = np.pad(is_free(cells), 1).astype(np.uint8)

    @cached_property
    def distance(self) -> Array:
        """In cells, from each centre to the nearest edge; negative inside an obstacle."""
        return _signed_distance(self.free)

    @cached_property
    def outermost(self) -> _Integers:
        """The columns and rows of the obstacles' outermost cells."""
        return _outermost(self.free)

    @cached_property
    def edge(self) -> KDTree:
        return KDTree(self.outermost, balanced_tree=False)


def is_free(cells: NDArray[Any]) -> NDArray[np.bool_]:
    return (cells >= FREE) & (cells < OCCUPIED / 2)


def _signed_distance(free: _Integers) -> Array:
    import cv2  # only those who use a map wait for it

    outside, inside = (
        cv2.distanceTransform(each, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for each in (free, 1 - free)
    )
    return np.where(free, outside - np.float32(0.5), np.float32(0.5) - inside)


def _outermost(free: _Integers) -> _Integers:
    around = np.pad(free, 1, constant_values=1)
    beside = around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]
    rows, columns = np.divmod(np.flatnonzero(beside > free), free.shape[1])
    return np.column_stack((columns, rows))


def redrawn(floor: Map, rows: _Integers, columns: _Integers, values: ArrayLike, reach: int) -> Map:
    """A copy in which these cells have these values.

    Only their surroundings are worked out again, so that this is quick on a large map. The copy's
    distance field is exact up to `reach` cells. Where it is truly more, it is at least that.
    """
    new, old = copy.copy(floor), floor._field
    new.cells, new._field = floor.cells.copy(), _Field.__new__(_Field)
    new.cells[rows, columns] = values
    field, changed = new._field, np.column_stack((columns, rows)) + 1
    field.free, field.distance = old.free.copy(), old.distance.copy()
    field.free[rows + 1, columns + 1] = is_free(new.cells[rows, columns])

    def window(margin: int) -> tuple[slice, slice]:
        low, high = np.maximum(changed.min(axis=0) - margin, 0), changed.max(axis=0) + margin + 1
        return np.s_[low[1] : high[1], low[0] : high[0]]

    def within(inner: tuple[slice, slice], outer: tuple[slice, slice]) -> tuple[slice, ...]:
        pairs = zip(inner, outer, strict=True)
        return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)

    inner, outer = window(reach + 1), window(2 * reach + 2)
    local = _signed_distance(field.free[outer])[within(inner, outer)]
    limit = np.maximum(np.abs(old.distance[inner]), reach)
    field.distance[inner] = np.clip(local, -limit, limit)

    def is_near(cells: _Integers) -> Any:
        return ((cells >= changed.min(axis=0) - 1) & (cells <= changed.max(axis=0) + 1)).all(axis=1)

    outer = window(2)
    found = _outermost(field.free[outer]) + np.array([outer[1].start, outer[0].start])
    field.outermost = np.vstack((old.outermost[~is_near(old.outermost)], found[is_near(found)]))
    return new


def padded(floor: Map, before: _Integers, after: _Integers) -> Map:
    """A copy with so many more columns and rows of unknown cells before and after its own."""
    new, widths = copy.copy(floor), np.column_stack((before, after))[::-1]
    new.cells = np.pad(floor.cells, widths, constant_values=UNKNOWN)
    new.origin = floor.origin.then(State(*(-before * floor.resolution).tolist()))
    new._field = _Field(new.cells)
    new._field.distance = np.pad(floor._field.distance, widths, mode="edge")
    return new


def distance_field(floor: Map) -> tuple[Array, State]:
    """Distances to the obstacles, in cells, and the pose of the first of those values."""
    half = floor.resolution / 2
    return floor._field.distance, floor.origin.then(State(-half, -half))


def outline(floor: Map) -> Array:
    """The centres of the obstacles' outermost cells, as rows of x and y."""
    return placed((floor._field.edge.data - 0.5) * floor.resolution, floor.origin)


def nearest_obstacle(floor: Map, place: State) -> str:
    """What the obstacle nearest to a place is, and where, in words."""
    edge = floor._field.edge
    cell = edge.data[edge.query(floor._cell_at(place[:2])[0])[1]]
    column, row = cell.astype(int) - 1
    if not (0 <= row < floor.cells.shape[0] and 0 <= column < floor.cells.shape[1]):
        kind = "the map's edge"
    else:
        kind = "unknown cells of the map" if floor.cells[row, column] < 0 else "an obstacle"
    x, y = placed((cell[None] - 0.5) * floor.resolution, floor.origin)[0]
    return f"{kind} near ({x:.1f}, {y:.1f})"


def with_disc(floor: Map, centre: ArrayLike, radius: float) -> Map:
    """A copy with one more obstacle, which covers every cell that the disc touches."""
    column, row = floor._cell_at(centre)[0] - 1
    rows, columns = map(np.arange, floor.cells.shape)
    inside = np.hypot(columns - column, rows[:, None] - row) <= radius / floor.resolution + 0.5**0.5
    if not inside.any():
        raise InputError("that place is outside the map")
    return Map(np.where(inside, OCCUPIED, floor.cells), floor.resolution, floor.origin)


def require_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_CELLS:
        raise InputError(f"the map has {width} × {height} cells, but may have 1 to {MAX_CELLS:,}")


def require_room(floor: Map, place: State, radius: float, name: str) -> None:
    """Refuse a place where the board does not fit, and say why."""
    if (clearance := floor.clearance(place[:2])[0]) >= radius:
        return
    column, row = np.floor(floor._cell_at(place[:2])[0] - 0.5).astype(int)
    if not (0 <= row < floor.cells.shape[0] and 0 <= column < floor.cells.shape[1]):
        reason = "is outside the map"
    elif clearance == 0:
        reason = "is in " + ("unknown space" if floor.cells[row, column] < 0 else "an obstacle")
    else:
        reason = f"is {clearance:.2f} m from an obstacle, and board.radius is {radius:.3g} m"
    raise BlockedError(f"{name} ({place.x:.2f}, {place.y:.2f}) is blocked: it {reason}")

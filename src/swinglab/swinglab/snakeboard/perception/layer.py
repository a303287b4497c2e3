"""A map with what the lidar has added to it and cleared, as in a costmap's obstacle layer."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.ndimage import minimum_filter1d

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import (
    FREE,
    MAX_CELLS,
    OCCUPIED,
    Map,
    is_free,
    padded,
    redrawn,
)
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.perception.fields import (
    distances,
    from_cells,
    is_inside,
    to_cells,
    values_at,
)
from swinglab.snakeboard.perception.sight import paint_disc, paint_free
from swinglab.snakeboard.perception.sweep import Mask, Places, Sweep, as_rows
from swinglab.snakeboard.perception.tuning import TUNING

_NOWHERE: Places = np.zeros(0, complex)
_EXACT_RADII = 6
"""After a change the distance field is exact up to so many of the board's radii."""
_KEY = 2.0**26
"""A row times this, plus a column, numbers a cell."""
_GROWTH = 64
"""A map that is too small grows by so many cells more than it must."""
_FEWEST_OPENED = 20
"""Fewer cells than this are not worth a new map, unless they are near the board."""


class Layer:
    """Marks and opened cells on the grid of one map.

    The maps here have their origins in the layer's own frame, in which that map's origin is zero.

    Args:
        base: The map.
        radius: The board's radius (m).

    Attributes:
        frame: The pose of the layer's frame in the odometry's, as the scans show it.
        board: Where the board is, once that has been said.
        drawn: The map with its opened cells and its marks. It changes only in `draw` and `open`.
    """

    def __init__(self, base: Map, radius: float, frame: State) -> None:
        self.base, self.frame, self._radius = base, frame, radius
        self._bare = self.drawn = base.placed(State().seen_from(base.origin))
        """The map with its opened cells alone."""
        self._marks, self._misses = _NOWHERE, np.zeros(0)
        """The marked cells, as column + i row, and how often each has been seen through."""
        self._changed, self._opened = _NOWHERE, _NOWHERE
        self.board: complex | None = None
        self._shift = 0j
        """By how many columns and rows the grid has grown before the map's first."""
        self._exact = math.ceil(_EXACT_RADII * radius / base.resolution)
        self._drawn_at = self._opened_at = -math.inf

    @property
    def floor(self) -> Map:
        """`drawn`, where the scans show it to be in the odometry's frame."""
        return self.drawn.placed(self.frame)

    @property
    def bare(self) -> Map:
        """The same without the marks."""
        return self._bare.placed(self.frame)

    @property
    def has_marks(self) -> bool:
        return self.drawn is not self._bare

    def inherit(self, old: "Layer") -> None:
        """Take over what another layer has seen, but for what this one's map now has."""
        if len(old._opened):
            # Each new cell asks the old one under its centre, so that the grids may differ.
            count = math.ceil(1.5 * old.base.resolution / self.base.resolution)
            steps = (np.arange(count) + 0.5) / count - 0.5
            samples = (old._opened[:, None] + (steps + 1j * steps[:, None]).ravel()).ravel()
            cells = to_cells(self.bare, from_cells(old.bare, samples)).round()
            cells = _distinct(cells[values_at(self._bare, cells) < 0])
            under = values_at(old._bare, to_cells(old.bare, from_cells(self.bare, cells)))
            self._open(cells[is_free(under)])
        if len(old._marks):
            places = from_cells(old.bare, old._marks)
            self.mark(places[distances(self.bare, places)[0] > TUNING.tolerance[0] / 2])
            self.draw(-math.inf, urgent=True)

    def mark(self, places: Places) -> None:
        """Make these places obstacles, but no cell that would reach into the board's own circle."""
        if self.board is not None:
            rays, least = places - self.board, self._radius + 1.5 * self.base.resolution
            places = self.board + rays * np.maximum(least / (np.abs(rays) + 1e-9), 1)
        cells = _distinct(to_cells(self.bare, places).round())
        cells = cells[is_free(values_at(self._bare, cells)) & ~np.isin(cells, self._marks)]
        self._marks = np.append(self._marks, cells)
        self._misses = np.append(self._misses, np.zeros(len(cells)))
        self._changed = np.append(self._changed, cells)

    def mark_disc(self, centre: complex, radius: float) -> None:
        steps = np.linspace(-radius, radius, 2 + math.ceil(3 * radius / self.base.resolution))
        square = (steps + 1j * steps[:, None]).ravel()
        self.mark(centre + square[np.abs(square) <= radius])

    def erase_discs(self, discs: Iterable[tuple[complex, float]]) -> None:
        for centre, radius in discs:
            gaps = np.abs(from_cells(self.bare, self._marks) - centre)
            self._erase(gaps <= radius + self.base.resolution)

    def clear(self, sweep: Sweep) -> None:
        """Erase the marks that are seen through, unless a return is beside them."""
        if not len(self._marks):
            return
        cell, places = self.base.resolution, from_cells(self.bare, self._marks)
        near = np.flatnonzero(np.abs(places - sweep.origin) < sweep.free.max())
        passed = near[sweep.depth(places[near]) > 0]
        passed = passed[sweep.sees_through(places[passed], cell / 2, TUNING.range_noise)]
        spacings = np.abs(places[passed] - sweep.origin) * sweep.step
        self._misses[passed] += np.minimum(TUNING.tolerance[0] / 2 / (spacings + 1e-9), 1)
        doubted = np.flatnonzero(self._misses)
        if len(doubted):
            gaps = sweep.gaps(places[doubted])
            self._misses[doubted[gaps < 0.75 * cell + 2 * TUNING.range_noise]] = 0
        self._erase(self._misses >= TUNING.clearing_scans)

    def _erase(self, gone: Mask) -> None:
        self._changed = np.append(self._changed, self._marks[gone])
        self._marks, self._misses = self._marks[~gone], self._misses[~gone]

    def draw(self, time: float, urgent: bool) -> None:
        """Bring `drawn` up to date, if that is urgent or has not been done for a while."""
        if not (len(self._changed) and (urgent or time >= self._drawn_at + TUNING.redraw_period)):
            return
        cells, self._changed, self._drawn_at = self._changed, _NOWHERE, time
        if len(self._marks):
            values = np.where(np.isin(cells, self._marks), OCCUPIED, values_at(self._bare, cells))
            self.drawn = self._redrawn(self.drawn, cells, values)
        else:
            self.drawn = self._bare

    def open(self, sweep: Sweep) -> None:
        """Free the unknown cells, and the space past the map's edge, that a sweep shows clear."""
        if sweep.time < self._opened_at + TUNING.redraw_period:
            return
        self._opened_at, bare, cell = sweep.time, self.bare, self.base.resolution
        free = np.minimum(sweep.free - sweep.tolerances, min(TUNING.opening_range, 1000 * cell))
        # A beam that grazes a corner says little about the cells that it passes.
        width = math.ceil(2 * TUNING.tolerance[1] / sweep.step)
        free = np.maximum(minimum_filter1d(free, 2 * width + 1, mode="wrap") - cell, 0)
        ends = to_cells(bare, sweep.origins + free * sweep.directions)
        centre, radius = to_cells(bare, np.array([sweep.centre])), self._radius / cell
        corners = np.append(ends, centre + (radius + 2) * np.array([1 + 1j, -1 - 1j]))
        low = np.floor(as_rows(corners).min(axis=0)).astype(int)
        size, corner = np.ceil(as_rows(corners).max(axis=0)).astype(int) + 1 - low, complex(*low)
        seen = np.zeros(size[::-1], np.uint8)
        paint_free(seen, to_cells(bare, sweep.origins) - corner, ends - corner, sweep.seamless, 1)
        if values_at(self.base, centre - self._shift)[0] < 0:
            paint_disc(seen, centre[0] - corner, TUNING.body_margin * radius + 1, 1)
        (left, bottom), (right, top) = np.maximum(low, 0), np.maximum(low + size, 0)
        known = bare.cells[bottom:top, left:right] >= 0
        seen[bottom - low[1] :, left - low[0] :][: known.shape[0], : known.shape[1]] &= ~known
        rows, columns = np.divmod(np.flatnonzero(seen.view(bool)), size[0])
        cells = columns + 1j * rows + corner
        if len(cells) >= _FEWEST_OPENED or (np.abs(cells - centre) < self._exact).any():
            self._open(cells)

    def _open(self, cells: Places) -> None:
        cells = cells[values_at(self._bare, cells) < 0]
        if not is_inside(self._bare, cells).all():
            cells = cells + self._grow(cells)
            cells = cells[is_inside(self._bare, cells)]
        if len(cells):
            is_bare, self._opened = self.drawn is self._bare, np.append(self._opened, cells)
            self._bare = self._redrawn(self._bare, cells, FREE)
            self.drawn = self._bare if is_bare else self._redrawn(self.drawn, cells, FREE)

    def _grow(self, cells: Places) -> complex:
        """Pad the maps so that they hold these cells, if they may. Say how far the cells shift."""
        size, corners = np.array(self._bare.cells.shape[::-1]), as_rows(cells).astype(int)
        lacking = np.array([-corners.min(axis=0), corners.max(axis=0) + 1 - size])
        before, after = np.where(lacking > 0, lacking + _GROWTH, 0)
        if np.prod(size + before + after) > MAX_CELLS:
            return 0j
        is_bare, shift = self.drawn is self._bare, complex(*before)
        self._bare = padded(self._bare, before, after)
        self.drawn = self._bare if is_bare else padded(self.drawn, before, after)
        self._marks, self._changed = self._marks + shift, self._changed + shift
        self._opened, self._shift = self._opened + shift, self._shift + shift
        return shift

    def _redrawn(self, floor: Map, cells: Places, values: Array | int) -> Map:
        return redrawn(floor, cells.imag.astype(int), cells.real.astype(int), values, self._exact)


def _distinct(cells: Places) -> Places:
    """As `np.unique`, which is far slower on complex numbers."""
    keys = np.unique(cells.imag * _KEY + cells.real)
    rows = np.rint(keys / _KEY)
    distinct: Places = keys - rows * _KEY + 1j * rows
    return distinct

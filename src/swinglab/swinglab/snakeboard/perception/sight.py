"""The floor that the last scans show to be free, and where somebody could step onto it."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.perception.fields import distances
from swinglab.snakeboard.perception.sweep import Mask, Places, Sweep, as_rows
from swinglab.snakeboard.perception.tuning import TUNING

Image = NDArray[np.uint8]

_SIDE, _FRESH = 256, 255
"""The grid has so many cells a side. One that is in sight has this value, which then runs down."""
_CELLS = (0.04, 0.1)
"""Within these bounds a cell's side is a fifth of the board's radius (m)."""
_BITS = 4
"""OpenCV draws to a sixteenth of a cell."""
_STEPS = np.array([0.3, 0.6, 1.0, 1.5, 2.2])
"""How far along a shadow's side a hiding place is sought (m)."""


class Sight:
    """What the scans up to one of them show, on a grid about the board.

    Args:
        sweep: The newest scan.
        passing: Which of its beams end on people.
        floor: The obstacles, in which nobody hides.
        radius: The board's radius (m).
        before: What the scans before it showed.
    """

    def __init__(
        self, sweep: Sweep, passing: Mask, floor: Map, radius: float, before: "Sight | None"
    ) -> None:
        self._sweep, self._passing, self._floor = sweep, passing, floor
        self._cell = min(max(radius / 5, _CELLS[0]), _CELLS[1])
        self._corner = complex(np.round(sweep.centre / self._cell)) - _SIDE // 2 * (1 + 1j)
        self._freshness: Image = np.zeros((_SIDE, _SIDE), np.uint8)
        origins = self._to_cells(sweep.origins)
        if before:
            self._remember(before, origins)
        ends = origins + np.maximum(sweep.free / self._cell - 0.5, 0) * sweep.directions
        paint_free(self._freshness, origins, ends, sweep.seamless, _FRESH)
        centre = sweep.centre / self._cell - self._corner
        paint_disc(self._freshness, centre, radius / self._cell, _FRESH)

    def sees(self, points: Array) -> Mask:
        """Whether each row of x and y is shown free, or is in a shadow too narrow for a person."""
        points = np.atleast_2d(points)
        return self._look_up(self._clear, points[:, 0] + 1j * points[:, 1])

    @cached_property
    def edges(self) -> Array:
        """The near ends of the shadows from which somebody could step out, as rows of x and y."""
        sweep, width = self._sweep, TUNING.hiding_width
        rises = np.roll(sweep.free, -1) - sweep.free
        jumps = np.flatnonzero(np.abs(rises[: None if sweep.seamless else -1]) > width)
        falls = rises[jumps] < 0
        near, far = (jumps + falls) % len(rises), (jumps + ~falls) % len(rises)
        solid = (sweep.hit | sweep.lost)[near] & ~self._passing[near]
        near, far, inward = near[solid], far[solid], np.where(falls[solid], 1j, -1j)
        ranges, rays = sweep.free[near, None] + _STEPS, sweep.directions[far, None]
        side = sweep.origins[far, None] + ranges * rays
        lairs = side + 0.75 * width * inward[:, None] * rays
        hides = (ranges < sweep.free[far, None]) & ~self._look_up(self._clear, lairs)
        room = distances(self._floor, np.concatenate((side[hides], lairs[hides])))[0]
        hides[hides] = room.reshape(2, -1).min(axis=0) > 0.4 * width
        first = hides.argmax(axis=1)
        ends = side[np.arange(len(first)), first] - _STEPS[0] * rays[:, 0]
        return as_rows(ends[hides.any(axis=1)])

    @cached_property
    def _clear(self) -> Image:
        """The cells that are seen or that can hide nobody, but for those that a beam ends in."""
        import cv2  # only those who have a lidar wait for it

        side = 2 * round(TUNING.hiding_width / self._cell / 2) + 1
        person = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        clear: Image = np.asarray(cv2.morphologyEx(self._freshness, cv2.MORPH_CLOSE, person))
        clear[[0, -1]] = clear[:, [0, -1]] = 0
        clear.put(self._indices(self._sweep.ends[self._sweep.hit]), 0)
        return clear

    def _remember(self, before: "Sight", origins: Places) -> None:
        """What a person or the lidar's own blind side hides fades more slowly than the rest."""
        import cv2

        sweep, shift = self._sweep, self._corner - before._corner
        elapsed = max(sweep.time - before._sweep.time, 0.0)
        fast, slow = (
            min(math.ceil(_FRESH * elapsed / each), _FRESH) for each in TUNING.sight_memory
        )
        fading = np.full((_SIDE, _SIDE), slow, np.uint8)
        shaded = np.where(self._passing | (sweep.free == 0), 0, _SIDE) * sweep.directions
        paint_free(fading, origins, origins + shaded, sweep.seamless, fast)
        x, y = int(shift.real), int(shift.imag)
        if max(abs(x), abs(y)) < _SIDE:
            kept = before._freshness[max(y, 0) : _SIDE + y, max(x, 0) : _SIDE + x]
            self._freshness[max(-y, 0) : _SIDE - y, max(-x, 0) : _SIDE - x] = kept
            cv2.subtract(self._freshness, fading, self._freshness)

    def _to_cells(self, places: Places) -> Places:
        return places / self._cell - self._corner

    def _indices(self, places: Places) -> NDArray[np.intp]:
        cells = self._to_cells(places)
        column, row = (
            np.fmin(np.fmax(np.rint(each), 0), _SIDE - 1) for each in (cells.real, cells.imag)
        )
        indices: NDArray[np.intp] = (row * _SIDE + column).astype(np.intp)
        return indices

    def _look_up(self, image: Image, places: Places) -> Mask:
        return image.take(self._indices(places)) > 0


def paint_free(image: Image, origins: Places, ends: Places, seamless: bool, value: int) -> None:
    """Fill the area that beams sweep, which are given as column + i row."""
    import cv2

    if seamless:
        origins, ends = np.append(origins, origins[0]), np.append(ends, ends[0])
    # The beams may go round more than once, and one polygon would leave the overlap empty.
    middle = len(ends) // 2
    for first, last in ((0, middle), (middle, len(ends) - 1)):
        outline = np.concatenate(([origins[first]], ends[first : last + 1], [origins[last]]))
        corners = (outline.view(float).reshape(-1, 2) * 2**_BITS).astype(np.int32)
        cv2.fillPoly(image, [corners], (value,), shift=_BITS)


def paint_disc(image: Image, centre: complex, radius: float, value: int) -> None:
    import cv2

    x, y, size = (round(each * 2**_BITS) for each in (centre.real, centre.imag, radius))
    cv2.circle(image, (x, y), size, (value,), cv2.FILLED, shift=_BITS)

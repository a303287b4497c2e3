"""Where line segments come nearest to a box, or lie deepest in it."""

import math

import numpy as np
from numba import njit

from swinglab.arrays import Array

_HALVINGS = 14


@njit(inline="always")
def _distance(starts: Array, ends: Array, half: Array, n: int, share: float) -> tuple[float, float]:
    """The signed distance at a point of segment n, and a number with the sign of its slope."""
    squared, slope, nearest, slope_inside = 0.0, 0.0, -math.inf, 0.0
    for k in range(3):
        along = ends[n, k] - starts[n, k]
        point = starts[n, k] + share * along
        beyond, outwards = abs(point) - half[k], along if point > 0 else -along
        squared, slope = squared + max(beyond, 0.0) ** 2, slope + max(beyond, 0.0) * outwards
        if beyond > nearest:
            nearest, slope_inside = beyond, outwards
    return (math.sqrt(squared), slope) if nearest > 0 else (nearest, slope_inside)


@njit("f8[:, ::1](f8[:, ::1], f8[:, ::1], f8[::1])", cache=True, nogil=True, error_model="numpy")
def nearest_to_box(starts: Array, ends: Array, half: Array) -> Array:
    """A row of how far along each segment that is, from 0 to 1, and a row of signed distances.

    The box lies around the origin. The distance is convex, so bisection on its slope finds it.
    """
    found = np.empty((2, len(starts)))
    for n in range(len(starts)):
        share, reach = 0.5, 0.25
        for _ in range(_HALVINGS):
            share -= reach * np.sign(_distance(starts, ends, half, n, share)[1])
            reach /= 2
        found[0, n], found[1, n] = share, _distance(starts, ends, half, n, share)[0]
    return found

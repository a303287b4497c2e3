"""Compiled measures of a tail's shape. Points are indexed by sample, joint and rollout."""

import numpy as np
from numba import njit

from swinglab.arrays import Array
from swinglab.tail.motion import Points


@njit(inline="always")
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@njit(inline="always")
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


# With a signature they compile on import, and not in the middle of a simulator's run.
@njit("f8[::1](c16[:, :, ::1])", cache=True, nogil=True, error_model="numpy")
def crossing_depth(points: Points) -> Array:
    """For each rollout, the furthest that a link ever pokes through another's axis."""
    samples, size, count = points.shape
    deepest = np.zeros(count)
    for t in range(samples):
        for i in range(size - 3):
            for j in range(i + 2, size - 1):
                for n in range(count):
                    a, b = points[t, i, n], points[t, j, n]
                    r, s = points[t, i + 1, n] - a, points[t, j + 1, n] - b
                    b0, b1 = _cross(r, b - a), _cross(r, b + s - a)
                    a0, a1 = _cross(s, a - b), _cross(s, a + r - b)
                    if (b0 * b1 < 0) & (a0 * a1 < 0):
                        through_r = min(abs(b0), abs(b1)) / abs(r)
                        through_s = min(abs(a0), abs(a1)) / abs(s)
                        deepest[n] = max(deepest[n], min(through_r, through_s))
    return deepest


@njit("c16[:, :, ::1](c16[:, :, ::1])", cache=True, nogil=True, error_model="numpy")
def nearest_points(points: Points) -> Points:
    """The point of each link's axis that is nearest to the origin."""
    samples, size, count = points.shape
    nearest = np.empty((samples, size - 1, count), np.complex128)
    for t in range(samples):
        for i in range(size - 1):
            for n in range(count):
                a = points[t, i, n]
                r = points[t, i + 1, n] - a
                nearest[t, i, n] = a + r * min(max(-_dot(a, r) / _dot(r, r), 0.0), 1.0)
    return nearest

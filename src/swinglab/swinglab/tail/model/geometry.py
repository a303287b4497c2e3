"""How far a tail passes through itself. Places are indexed by sample, point, x y z and rollout."""

from typing import Any

import numpy as np
from numba import njit

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail


def crossing_depth(tail: Tail, places: Array) -> Array:
    """Each rollout's worst (m). In the plane the links' axes count, and in space their girth."""
    return overlap_depth(tail, places) if tail.spatial else _crossing(np.ascontiguousarray(places))


def overlap_depth(tail: Tail, places: Array, swelling: float = 1.0) -> Array:
    """How far the links of each rollout ever overlap, if they are this many times as thick (m)."""
    links = tail.links
    ends, thickness = np.cumsum(links.length), swelling * (links.radius[:, None] + links.radius)
    # Links so near along the tail that their round ends meet when it bends are one piece.
    apart = (ends - links.length)[None] - ends[:, None] > 2 * thickness
    return _overlap(
        np.ascontiguousarray(places), np.where(apart, thickness, 0.0), links.length.copy()
    )


@njit(inline="always")
def _flat(places: Array, t: int, i: int, n: int) -> complex:
    return complex(places[t, i, 0, n], places[t, i, 1, n])


@njit(inline="always")
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


# With a signature they compile on import, and not in the middle of a simulator's run.
@njit("f8[::1](f8[:, :, :, ::1])", cache=True, nogil=True, error_model="numpy")
def _crossing(places: Array) -> Array:
    """The furthest that a link ever pokes through another's axis."""
    samples, size, _, count = places.shape
    deepest = np.zeros(count)
    for t in range(samples):
        for i in range(size - 3):
            for j in range(i + 2, size - 1):
                for n in range(count):
                    a, b = _flat(places, t, i, n), _flat(places, t, j, n)
                    r, s = _flat(places, t, i + 1, n) - a, _flat(places, t, j + 1, n) - b
                    b0, b1 = _cross(r, b - a), _cross(r, b + s - a)
                    a0, a1 = _cross(s, a - b), _cross(s, a + r - b)
                    if (b0 * b1 < 0) & (a0 * a1 < 0):
                        through_r = min(abs(b0), abs(b1)) / abs(r)
                        through_s = min(abs(a0), abs(a1)) / abs(s)
                        deepest[n] = max(deepest[n], min(through_r, through_s))
    return deepest


@njit(forceinline=True)
def _between(p: Array, t: int, i: int, j: int, n: int) -> Any:
    return (
        p[t, j, 0, n] - p[t, i, 0, n],
        p[t, j, 1, n] - p[t, i, 1, n],
        p[t, j, 2, n] - p[t, i, 2, n],
    )


@njit(forceinline=True)
def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit("f8[::1](f8[:, :, :, ::1], f8[:, ::1], f8[::1])", cache=True, nogil=True, error_model="numpy")
def _overlap(places: Array, thickness: Array, lengths: Array) -> Array:
    """The most by which two links' axes ever come nearer than their `thickness`."""
    samples, size, _, count = places.shape
    deepest = np.zeros(count)
    for i in range(size - 1):
        for j in range(i + 2, size - 1):
            rr, ss, least = lengths[i] ** 2, lengths[j] ** 2, thickness[i, j]
            for t in range(samples if least else 0):
                for n in range(count):
                    r, s = _between(places, t, i, i + 1, n), _between(places, t, j, j + 1, n)
                    d = _between(places, t, i, j, n)
                    rs, rd, sd = _dot(r, s), _dot(r, d), _dot(s, d)
                    a = min(max((rd * ss - sd * rs) / (rr * ss - rs * rs + 1e-18), 0.0), 1.0)
                    b = min(max((a * rs - sd) * (1 / ss), 0.0), 1.0)
                    a = min(max((b * rs + rd) * (1 / rr), 0.0), 1.0)
                    squared = (
                        _dot(d, d) + a * (a * rr - 2 * rd - 2 * b * rs) + b * (b * ss + 2 * sd)
                    )
                    if squared < least * least:
                        deepest[n] = max(deepest[n], least - np.sqrt(abs(squared)))
    return deepest

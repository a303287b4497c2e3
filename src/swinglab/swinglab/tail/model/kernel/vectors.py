"""Vectors as tuples of three lanes, and matrices as tuples of three rows."""

import math
from typing import Any

from numpy.polynomial import Chebyshev, Polynomial

from swinglab.tail.model.kernel.lanes import clip, nearest_whole
from swinglab.tail.model.kernel.layout import inlined


def _series(offset: int, terms: int) -> tuple[float, ...]:
    """cos x (offset 0) or sin x / x (1) for |x| <= pi/2, as a polynomial in x², highest first."""
    taylor = Polynomial([(-1) ** k / math.factorial(2 * k + offset) for k in range(14)])
    short = taylor.convert(kind=Chebyshev, domain=[0, (math.pi / 2) ** 2]).truncate(terms)
    return tuple(float(c) for c in short.convert(kind=Polynomial).coef[::-1])


_COS, _SIN = _series(0, 8), _series(1, 8)


@inlined
def polynomial(coefficients: Any, z: Any) -> Any:
    """Horner's rule on the even and the odd terms side by side, which halves the wait."""
    square, a, b = z * z, coefficients[0], coefficients[1]
    for k in range(2, len(coefficients) - 1, 2):
        a, b = a * square + coefficients[k], b * square + coefficients[k + 1]
    return a * z + b


@inlined
def polar(length: float, phi: Any) -> Any:
    """length (cos phi, sin phi), from the half angle, which needs no test for the quadrant."""
    half = 0.5 * phi - math.pi * nearest_whole(phi * (1 / math.tau))
    z = half * half
    sin = polynomial(_SIN, z) * half
    twice = (2 * length) * sin
    return length - twice * sin, twice * polynomial(_COS, z)


@inlined
def load(work: Any, i: int, row: int) -> Any:
    return work[i, row], work[i, row + 1], work[i, row + 2]


@inlined
def store(work: Any, i: int, row: int, a: Any) -> None:
    work[i, row], work[i, row + 1], work[i, row + 2] = a


@inlined
def read(columns: Any, row: int, b: int) -> Any:
    return columns[row, b], columns[row + 1, b], columns[row + 2, b]


@inlined
def write(columns: Any, row: int, b: int, a: Any) -> None:
    columns[row, b], columns[row + 1, b], columns[row + 2, b] = a


@inlined
def plus(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def minus(a: Any, b: Any) -> Any:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def times(k: Any, a: Any) -> Any:
    return k * a[0], k * a[1], k * a[2]


@inlined
def along(a: Any, k: Any, b: Any) -> Any:
    """a + k b."""
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]


@inlined
def dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Any, b: Any) -> Any:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def plus_cross(c: Any, a: Any, b: Any) -> Any:
    """c + a × b, in the order that fuses each product with a sum."""
    x = c[0] + a[1] * b[2] - a[2] * b[1]
    return x, c[1] + a[2] * b[0] - a[0] * b[2], c[2] + a[0] * b[1] - a[1] * b[0]


@inlined
def from_box(half: Any, p: Any) -> Any:
    """The vector to `p` from the nearest point of a box around the origin."""
    x, y, z = half[0], half[1], half[2]
    return p[0] - clip(p[0], -x, x), p[1] - clip(p[1], -y, y), p[2] - clip(p[2], -z, z)


@inlined
def apply(m: Any, a: Any) -> Any:
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@inlined
def plus_transposed(c: Any, m: Any, a: Any) -> Any:
    """c + mᵀ a."""
    return along(along(along(c, a[0], m[0]), a[1], m[1]), a[2], m[2])


@inlined
def transposed(m: Any) -> Any:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@inlined
def symmetric(m: Any) -> Any:
    """From the upper triangle alone, so that the compiler never works out the lower one."""
    return m[0], (m[0][1], m[1][1], m[1][2]), (m[0][2], m[1][2], m[2][2])


@inlined
def plus_outer(m: Any, a: Any, b: Any) -> Any:
    """m + a bᵀ."""
    return along(m[0], a[0], b), along(m[1], a[1], b), along(m[2], a[2], b)


@inlined
def plus_diagonal(m: Any, k: Any) -> Any:
    a, b, c = m
    return (a[0] + k, a[1], a[2]), (b[0], b[1] + k, b[2]), (c[0], c[1], c[2] + k)

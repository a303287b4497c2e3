"""Sine and cosine as polynomials, for compiled kernels: far faster than the C library's."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial

from swinglab.arrays import Array


def _series(function: Callable[[Array], Array]) -> tuple[float, ...]:
    """An even function on ±π/2 as a polynomial in the angle's square, good to 1e-14."""
    fit = Chebyshev.interpolate(lambda u: function(np.sqrt(u)), 7, (0, (math.pi / 2) ** 2))
    return tuple(fit.convert(kind=Polynomial).coef)


_SINE, _COSINE = _series(lambda angle: np.sin(angle) / angle), _series(np.cos)


def inlined_with(*freedoms: str) -> Any:
    """A decorator for a kernel's inner functions, which allocate nothing.

    Unless they are inlined, a fresh compilation and a cached one round differently.
    """
    inner = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(fastmath={"contract", *freedoms}, error_model="numpy", forceinline=True, **inner)


inlined = inlined_with()


@inlined
def _polynomial(c: tuple[float, ...], u: float) -> float:
    u2 = u * u  # Estrin's scheme: a shorter chain of dependent steps than Horner's
    low, high = c[0] + c[1] * u + u2 * (c[2] + c[3] * u), c[4] + c[5] * u + u2 * (c[6] + c[7] * u)
    return low + u2 * u2 * high


@inlined
def small_sincos(angle: float) -> tuple[float, float]:
    """Sine and cosine within ±π/2."""
    return angle * _polynomial(_SINE, angle * angle), _polynomial(_COSINE, angle * angle)


@inlined
def sincos(angle: float) -> tuple[float, float]:
    half_turns = np.rint(angle * (1 / math.pi))
    sine, cosine = small_sincos(angle - half_turns * math.pi)
    sign = 1 - 2 * abs(half_turns - 2 * np.rint(half_turns * 0.5))
    return sign * sine, sign * cosine

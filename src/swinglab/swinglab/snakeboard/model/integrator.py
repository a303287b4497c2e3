"""The compiled integrator: Dormand and Prince's adaptive pair, stopping at every knot."""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy.integrate import RK45

from swinglab.arrays import Array
from swinglab.snakeboard.model.equations import (
    Constants,
    direction,
    exact_rates,
    jamieson_rates,
    spin,
)

MAX_STEPS = 5_000_000
_SHORTEST_STEP = 1e-10
FRICTION_STEP = 0.002
"""The longest step with friction, which is applied between steps so that the board can stick."""

_NODES = np.append(RK45.C, 1.0)
_WEIGHTS = np.vstack((np.pad(RK45.A, ((0, 0), (0, 1))), RK45.B))
_ERROR_WEIGHTS = np.array(RK45.E)


@register_jitable
def _sample(spline: Any, piece: int, waves: Array, t: float, angles: Array, rates: Array) -> None:
    """Fill in the joints' angles and rates: the cubic that ends at knot `piece`, plus the waves."""
    knots, positions, velocities = spline
    for j in range(3):
        if piece == 0 or piece == len(knots):
            angle, rate = positions[max(piece - 1, 0), j], 0.0
        else:
            span = knots[piece] - knots[piece - 1]
            s = (t - knots[piece - 1]) / span
            slope = (positions[piece, j] - positions[piece - 1, j]) / span
            v0, v1 = velocities[piece - 1, j], velocities[piece, j]
            square, cube = 3 * slope - 2 * v0 - v1, v0 + v1 - 2 * slope
            angle = positions[piece - 1, j] + span * s * (v0 + s * (square + s * cube))
            rate = v0 + s * (2 * square + 3 * s * cube)
        for k in range(len(waves)):
            phase = waves[k, 1, j] * t + waves[k, 2, j]
            angle += waves[k, 0, j] * math.sin(phase)
            rate += waves[k, 0, j] * waves[k, 1, j] * math.cos(phase)
        angles[j], rates[j] = angle, rate


@register_jitable
def _rub(c: Constants, angles: Array, rates: Array, step: float, state: Array) -> None:
    """Apply the friction of one step, as a steady force that stops the board at most."""
    e, _, drag = direction(c, angles, rates)
    w = state[3] - e[2] * spin(c, rates)
    loss = math.copysign(min(abs(w), drag * step), w)
    cos, sin, lag = math.cos(state[2]), math.sin(state[2]), loss * step / 2
    state[0] -= lag * (e[0] * cos - e[1] * sin)
    state[1] -= lag * (e[0] * sin + e[1] * cos)
    state[2] -= lag * e[2]
    state[3] -= loss


@njit(cache=True, nogil=True, error_model="numpy")
def integrate(
    c: Constants,
    jamieson: bool,
    spline: tuple[Array, Array, Array],
    waves: Array,
    times: Array,
    states: Array,
    tolerance: float,
) -> int:
    """Fill in `states`, one row for each time, from its first row. Returns the rows reached.

    A row is (x, y, theta, p), or (x, y, theta, V) for `jamieson`, which plays `waves[0]` alone.
    """
    knots = spline[0]
    state, trial, slopes = np.empty(4), np.empty(4), np.empty((7, 4))
    angles, rates = np.empty(3), np.empty(3)
    longest = FRICTION_STEP if c.friction > 0 else 1.0
    for k in range(len(waves)):
        for j in range(3):
            longest = min(longest, 0.5 / max(abs(waves[k, 1, j]), 0.5))
    for i in range(4):
        state[i] = states[0, i]
    t, row, wanted = times[0], 1, longest
    piece, beyond = 0, len(knots)
    while piece < beyond:
        middle = (piece + beyond) // 2
        piece, beyond = (middle + 1, beyond) if knots[middle] <= t else (piece, middle)

    for _ in range(MAX_STEPS):
        if row == len(times):
            break
        stop = min(times[row], knots[piece]) if piece < len(knots) else times[row]
        step = min(wanted, stop - t)
        for stage in range(7):
            for i in range(4):
                trial[i] = state[i]
                for earlier in range(stage):
                    trial[i] += step * _WEIGHTS[stage, earlier] * slopes[earlier, i]
            now = t + step * _NODES[stage]
            if jamieson:
                slope = jamieson_rates(c, waves[0], now, trial[2], trial[3])
            else:
                _sample(spline, piece, waves, now, angles, rates)
                slope = exact_rates(c, angles, rates, trial[2], trial[3])
            for i in range(4):
                slopes[stage, i] = slope[i]
        error = 1e-10
        for i in range(4):
            estimate = 0.0
            for stage in range(7):
                estimate += step * _ERROR_WEIGHTS[stage] * slopes[stage, i]
            error += abs(estimate) / tolerance
        if not math.isfinite(error) or wanted < _SHORTEST_STEP:
            break
        if error > 1 or step == wanted:
            wanted = min(longest, step * min(5.0, max(0.2, 0.9 * error**-0.2)))
        if error > 1:
            continue

        if c.friction > 0:
            _rub(c, angles, rates, step, trial)
        state, trial = trial, state
        t = stop if step == stop - t else t + step
        if piece < len(knots) and t >= knots[piece]:
            piece += 1
        if t >= times[row]:
            for i in range(4):
                states[row, i] = state[i]
            row += 1
    return row

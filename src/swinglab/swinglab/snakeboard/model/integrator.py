"""The compiled integrator: Dormand and Prince's adaptive pair, stopping at every knot.

Rolling friction is smooth while the board rolls one way, so a step also stops wherever the board
comes to rest or breaks loose.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from scipy.integrate import RK45

from swinglab.arrays import Array
from swinglab.snakeboard.model.equations import Constants, exact_rates, jamieson_rates
from swinglab.snakeboard.model.sines import inlined, sincos

MAX_STEPS = 5_000_000
_SHORTEST_STEP = 1e-10
_LOOKS = 8
"""How often within the longest step a board at rest is checked for breaking loose."""
_HALVINGS = 36

_NODES = np.append(RK45.C, 1.0)
_WEIGHTS = np.vstack((np.pad(RK45.A, ((0, 0), (0, 1))), RK45.B))
_ERROR_WEIGHTS = np.array(RK45.E)
_TRIAL = len(_NODES)
"""The work array has a row of slopes for each stage, and then this one for the state."""

_inner = njit(_nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@inlined
def _joint(signal: Any, piece: int, j: int, t: float) -> tuple[float, float, float]:
    """A joint's angle, rate and acceleration: the cubic that ends at knot `piece`, plus waves."""
    knots, positions, velocities, waves = signal
    if piece == 0 or piece == len(knots):
        angle, rate, push = positions[max(piece - 1, 0), j], 0.0, 0.0
    else:
        span = knots[piece] - knots[piece - 1]
        s = (t - knots[piece - 1]) / span
        slope = (positions[piece, j] - positions[piece - 1, j]) / span
        v0, v1 = velocities[piece - 1, j], velocities[piece, j]
        square, cube = 3 * slope - 2 * v0 - v1, v0 + v1 - 2 * slope
        angle = positions[piece - 1, j] + span * s * (v0 + s * (square + s * cube))
        rate, push = v0 + s * (2 * square + 3 * s * cube), (2 * square + 6 * s * cube) / span
    for k in range(len(waves)):
        size, frequency = waves[k, 0, j], waves[k, 1, j]
        sine, cosine = sincos(frequency * t + waves[k, 2, j])
        angle, rate = angle + size * sine, rate + size * frequency * cosine
        push -= size * frequency * frequency * sine
    return angle, rate, push


@_inner
def _rates(
    c: Constants, jamieson: bool, signal: Any, piece: int, t: float, theta: float, p: float
) -> Any:
    """As `exact_rates`, for either model."""
    if jamieson:
        return jamieson_rates(c, signal[3][0], t, theta, p), p, 0.0, 0.0
    f, b, r = _joint(signal, piece, 0, t), _joint(signal, piece, 1, t), _joint(signal, piece, 2, t)
    return exact_rates(c, (f[0], b[0], r[0]), (f[1], b[1], r[1]), (f[2], b[2], r[2]), theta, p)


@_inner
def _try(
    c: Constants,
    jamieson: bool,
    signal: Any,
    piece: int,
    t: float,
    step: float,
    way: float,
    rates: Any,
    state: Array,
    work: Array,
) -> Any:
    """A step from the `rates` at `t`, rolling this `way`. Gives those at its end, and its error."""
    for stage in range(len(_NODES)):
        for i in range(4):
            work[_TRIAL, i] = state[i]
            for earlier in range(stage):
                work[_TRIAL, i] += step * _WEIGHTS[stage, earlier] * work[earlier, i]
        if stage:
            now = t + step * _NODES[stage]
            rates = _rates(c, jamieson, signal, piece, now, work[_TRIAL, 2], work[_TRIAL, 3])
        for i in range(4):
            work[stage, i] = rates[0][i]
        work[stage, 3] -= way * rates[3]
    error = 0.0
    for i in range(4):
        estimate = 0.0
        for stage in range(len(_NODES)):
            estimate += step * _ERROR_WEIGHTS[stage] * work[stage, i]
        error += abs(estimate)
    return rates, error


@_inner
def _rest(c: Constants, signal: Any, piece: int, t: float, step: float, theta: float) -> Any:
    """For how much of a step friction holds the board, and its momentum p by then."""
    held, loose = 0.0, math.inf
    for look in range(_LOOKS + _HALVINGS):
        span = step * (look + 1) / _LOOKS if loose > step else (held + loose) / 2
        _, _, drive, drag = _rates(c, False, signal, piece, t + span, theta, 0.0)
        held, loose = (held, span) if abs(drive) > drag else (span, loose)
        if held == step:
            break
    span = min(loose, step)
    return span, -_rates(c, False, signal, piece, t + span, theta, 0.0)[1]


@_inner
def _rolled(first: float, last: float, early: float, late: float, slack: float) -> float:
    """The share of a step before a speed falls through zero, or 1 if it stays above `-slack`.

    The speed is taken for the cubic with these two end values and these two end slopes.
    """
    square, cube = 3 * (last - first) - 2 * early - late, early + late - 2 * (last - first)
    root = math.sqrt(max(square * square - 3 * cube * early, 0.0))
    lowest = -early / (square + root) if square > 0 else (root - square) / (3 * cube)
    for end in (lowest if 0 < lowest < 1 else 1.0, 1.0):
        if first + end * (early + end * (square + end * cube)) < -slack:
            above, below = 0.0, end
            for _ in range(_HALVINGS):
                s = (above + below) / 2
                rolling = first + s * (early + s * (square + s * cube)) > -slack / 2
                above, below = (s, below) if rolling else (above, s)
            return min(below, 1 - 1e-12)
    return 1.0


@njit(cache=True, nogil=True, error_model="numpy")
def integrate(
    c: Constants,
    jamieson: bool,
    signal: tuple[Array, Array, Array, Array],
    times: Array,
    states: Array,
    tolerance: float,
) -> int:
    """Fill in `states`, one row for each time, from its first row. Returns the rows reached.

    `signal` is a trajectory's knots, positions and velocities, and a table of waves to add to it.
    A row is (x, y, theta, p), or (x, y, theta, V) for `jamieson`, which plays the first wave alone.
    """
    knots, waves = signal[0], signal[3]
    state, work = np.empty(4), np.empty((_TRIAL + 1, 4))
    longest = 1.0
    for k in range(len(waves)):
        for j in range(3):
            longest = min(longest, 0.5 / max(abs(waves[k, 1, j]), 0.5))
    for i in range(4):
        state[i] = states[0, i]
    t, row, wanted, to_rest = times[0], 1, longest, math.inf
    piece, beyond = 0, len(knots)
    while piece < beyond:
        middle = (piece + beyond) // 2
        piece, beyond = (middle + 1, beyond) if knots[middle] <= t else (piece, middle)
    here = _rates(c, jamieson, signal, piece, t, state[2], state[3])

    for _ in range(MAX_STEPS):
        if row == len(times):
            break
        stop = min(times[row], knots[piece]) if piece < len(knots) else times[row]
        _, w, drive, drag = here
        still = c.friction > 0 and abs(w) <= tolerance
        if still:
            state[3], w, here = state[3] - w, 0.0, (here[0], 0.0, drive, drag)
        resting = still and abs(drive) <= drag
        if resting:
            step, state[3] = _rest(c, signal, piece, t, min(longest, stop - t), state[2])
        else:
            way, step = math.copysign(1.0, drive if still else w), min(wanted, to_rest, stop - t)
            there, error = _try(c, jamieson, signal, piece, t, step, way, here, state, work)
            error = error / tolerance + 1e-10
            if not math.isfinite(error) or wanted < _SHORTEST_STEP:
                break
            if error > 1 or step == wanted:
                wanted = min(longest, step * min(5.0, max(0.2, 0.9 * error**-0.2)))
            if error > 1:
                continue
            early, late = step * (way * drive - drag), step * (way * there[2] - there[3])
            share = _rolled(way * w, way * there[1], early, late, tolerance) if drag else 1.0
            if share < 1:
                to_rest = share * step
                continue
            here = there
            for i in range(4):
                state[i] = work[_TRIAL, i]

        t, to_rest = stop if step == stop - t else t + step, math.inf
        at_knot = piece < len(knots) and t >= knots[piece]
        if at_knot:
            piece += 1
        if t >= times[row]:
            for i in range(4):
                states[row, i] = state[i]
            row += 1
        if resting or at_knot:
            here = _rates(c, jamieson, signal, piece, t, state[2], state[3])
    return row


@njit(cache=True, nogil=True)
def integrate_batch(
    constants: Array, signals: Any, durations: Array, firsts: Array, tolerance: float
) -> Array:
    """The last state of each of many boards, from time 0, or NaN for one that is too violent.

    Each array has a row for each board, but for the knots, which they share.
    """
    knots, positions, velocities, waves = signals
    lasts, times, states = np.empty_like(firsts), np.zeros(2), np.empty((2, 4))
    for n in range(len(firsts)):
        k, signal = constants[n], (knots, positions[n], velocities[n], waves[n])
        c = Constants(k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7], k[8], k[9], k[10])
        times[1] = durations[n]
        for i in range(4):
            states[0, i] = firsts[n, i]
        reached = integrate(c, np.bool_(False), signal, times, states, tolerance) == 2
        for i in range(4):
            lasts[n, i] = states[1, i] if reached else np.nan
    return lasts

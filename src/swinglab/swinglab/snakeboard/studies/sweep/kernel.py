"""Final states of many sinusoidal gaits on a level floor without friction. The hot kernel.

There the motion is three nested integrals of known functions of time: the speed, then the heading,
then the position. Each is taken by Gauss collocation on equal panels, which is of order 32. Every
stage is a flat loop without calls or branches over the nodes of a block of panels, so that it
compiles to SIMD. A run is repeated on more panels until two in a row agree: that estimates the
error of the final state itself, where a step-size controller sees only each step's.

A result depends on its own case alone, never on the rest of the batch. The plain equations, which
the tests hold this file to, are those behind `simulate`.
"""

import math

import numpy as np
from numba import njit
from numpy.polynomial import legendre

from swinglab.arrays import Array
from swinglab.snakeboard.model.sines import inlined, inlined_with, sincos, small_sincos

# The columns of a case. The first three each start a (front, back, rotor) triple.
AMPLITUDE, FREQUENCY, PHASE = 0, 3, 6
MASS, HALF_LENGTH, BODY_INERTIA, ROTOR_INERTIA, PLATFORM_INERTIA = range(9, 14)
X, Y, THETA, V, DURATION = range(14, 19)

_ORDER = 16  # nodes in a panel
_BLOCK = 16  # panels in a block, whose rows then fit the first-level cache
_MAX_PANELS = 2**19
_MARGIN = 10.0  # two runs must agree this much better than the tolerance, in case they err alike

# Rows of the work array. A row holds one quantity at each node of a block.
_FRONT, _BACK, _ROTOR, _FRONT_RATE, _BACK_RATE, _FRONT_RATE_UNPHASED = range(6)
_FORWARD, _SIDEWAYS, _TURN, _DRIVE, _DAMPING, _SPEED, _HEADING = range(6, 13)
_WORK_SHAPE = (13, _BLOCK * _ORDER + 24)  # the padding keeps rows out of each other's cache sets


def _gauss_rule() -> tuple[Array, Array, Array]:
    """Nodes and weights on [0, 1], and [i, j]: the weight of node i in the integral up to j."""
    nodes, weights = legendre.leggauss(_ORDER)
    lagrange = np.linalg.inv(legendre.legvander(nodes, _ORDER - 1))
    partial = legendre.legval(nodes, legendre.legint(lagrange, lbnd=-1))
    return (nodes + 1) / 2, weights / 2, np.ascontiguousarray(partial / 2)


_NODES, _WEIGHTS, _PARTIAL = _gauss_rule()
_BLOCK_WEIGHTS = np.tile(_WEIGHTS, _BLOCK)


_summing = inlined_with("reassoc", "nsz")  # elsewhere this would move divisions into loops


@inlined
def _platforms(front: float, back: float, wide: bool) -> tuple[float, float, float, float]:
    """Sine and cosine of psi1 = front - back and psi2 = front + back; `wide` if past ±π/2."""
    if wide:
        (sf, cf), (sb, cb) = sincos(front), sincos(back)
    else:
        (sf, cf), (sb, cb) = small_sincos(front), small_sincos(back)
    return sf * cb - cf * sb, cf * cb + sf * sb, sf * cb + cf * sb, cf * cb - sf * sb


@inlined
def _inertia_ratio(case: Array) -> float:
    """The thesis's k²."""
    inertia = case[BODY_INERTIA] + case[ROTOR_INERTIA] + 2 * case[PLATFORM_INERTIA]
    return inertia / (case[MASS] * case[HALF_LENGTH] ** 2)


@inlined
def _forward_share(case: Array, time: float) -> float:
    """e1: the share of the speed w that lies along the board."""
    front = case[AMPLITUDE] * math.sin(case[FREQUENCY] * time + case[PHASE])
    back = case[AMPLITUDE + 1] * math.sin(case[FREQUENCY + 1] * time + case[PHASE + 1])
    sin1, cos1, sin2, cos2 = _platforms(front, back, True)
    c = cos1 + cos2
    return c / math.sqrt(c * c + sin2 * sin2 + _inertia_ratio(case) * sin1 * sin1)


@inlined
def _sinusoid(row: Array, nodes: int, phase: float, advance: float) -> None:
    """Fill a row with the sine of a phase that gains `advance` in each panel."""
    sine_step, cosine_step = sincos(advance)
    for i in range(_ORDER):
        sine, cosine = sincos(phase + advance * _NODES[i])
        row[i], row[i + _ORDER] = sine, sine * cosine_step + cosine * sine_step
    for i in range(nodes - 2 * _ORDER):
        row[i + 2 * _ORDER] = 2 * cosine_step * row[i + _ORDER] - row[i]


@inlined
def _exact_terms(work: Array, nodes: int, case: Array) -> None:
    """The direction e, and w' = -e3 h'."""
    af, ab, ar = case[AMPLITUDE], case[AMPLITUDE + 1], case[AMPLITUDE + 2]
    k2, per_length = _inertia_ratio(case), 1 / case[HALF_LENGTH]
    front = case[PLATFORM_INERTIA] / case[MASS] * af * case[FREQUENCY] ** 2
    back = case[PLATFORM_INERTIA] / case[MASS] * ab * case[FREQUENCY + 1] ** 2
    rotor = case[ROTOR_INERTIA] / case[MASS] * ar * case[FREQUENCY + 2] ** 2
    wide = max(abs(af), abs(ab)) > math.pi / 2
    for i in range(nodes):
        sin1, cos1, sin2, cos2 = _platforms(af * work[_FRONT, i], ab * work[_BACK, i], wide)
        work[_FORWARD, i], work[_SIDEWAYS, i], work[_TURN, i] = cos1 + cos2, sin2, sin1
    for i in range(nodes):
        c, sin2, sin1 = work[_FORWARD, i], work[_SIDEWAYS, i], work[_TURN, i]
        scale = 1 / math.sqrt(c * c + sin2 * sin2 + k2 * sin1 * sin1)
        turn = sin1 * scale * per_length
        work[_FORWARD, i], work[_SIDEWAYS, i], work[_TURN, i] = c * scale, sin2 * scale, turn
        work[_DRIVE, i] = turn * (
            front * work[_FRONT, i] + back * work[_BACK, i] + rotor * work[_ROTOR, i]
        )


@inlined
def _listing_terms(work: Array, nodes: int, case: Array) -> None:
    """The direction, and V' = drive - damping V, with the four errata of the thesis's listing."""
    af, ab, ar = case[AMPLITUDE], case[AMPLITUDE + 1], case[AMPLITUDE + 2]
    wf, wb, wr = case[FREQUENCY], case[FREQUENCY + 1], case[FREQUENCY + 2]
    k2, per_length = _inertia_ratio(case), 1 / case[HALF_LENGTH]
    d1 = case[ROTOR_INERTIA] * case[HALF_LENGTH] / case[MASS]  # erratum 1
    d2 = case[PLATFORM_INERTIA] * case[HALF_LENGTH] / case[MASS]
    for i in range(nodes):
        front, back = af * work[_FRONT, i], ab * work[_BACK, i]
        sin1, cos1, sin2, cos2 = _platforms(front, back, False)
        per_c = 1 / (cos1 + cos2)
        outer = 1 / (1 + ((front + back) ** 2 + k2 * (front - back) ** 2) * per_c**2)  # erratum 2
        psi2_acceleration = -(wf**3) * work[_FRONT, i] - wb**3 * work[_BACK, i]  # erratum 3
        rate1 = af * wf * work[_FRONT_RATE_UNPHASED, i] - ab * wb * work[_BACK_RATE, i]  # erratum 4
        rate2 = af * wf * work[_FRONT_RATE, i] + ab * wb * work[_BACK_RATE, i]
        push = d1 * ar * wr**2 * work[_ROTOR, i] - d2 * psi2_acceleration
        m = (rate2 * sin2 * cos2 + k2 * rate1 * sin1 * cos1) * per_c**2
        m += (rate1 * sin1 + rate2 * sin2) * (sin2 * sin2 + k2 * sin1 * sin1) * per_c**3
        work[_FORWARD, i], work[_SIDEWAYS, i] = 1.0, sin2 * per_c
        work[_TURN, i] = sin1 * per_c * per_length
        work[_DRIVE, i], work[_DAMPING, i] = push * sin1 * per_c * outer, m * outer


@_summing
def _integrate(rates: Array, values: Array, nodes: int, step: float, start: float) -> float:
    """Fill `values` with `start` plus the integral of `rates`; return the value at the end."""
    for first in range(0, nodes, _ORDER):
        rate, value = rates[first:], values[first:]
        whole = 0.0
        for node in range(_ORDER):
            part = 0.0
            for other in range(_ORDER):
                part += _PARTIAL[other, node] * rate[other]
            value[node] = start + step * part
            whole += _WEIGHTS[node] * rate[node]
        start += step * whole
    return start


@inlined
def _damped_speed(work: Array, nodes: int, step: float, speed: float) -> float:
    """Solve V' = drive - damping V by its integrating factor."""
    factor = work[_HEADING]  # a row that is free until the speed is known
    exponent = _integrate(work[_DAMPING], factor, nodes, step, 0.0)
    for i in range(nodes):
        factor[i] = math.exp(factor[i])
        work[_DRIVE, i] *= factor[i]
    speed = _integrate(work[_DRIVE], work[_SPEED], nodes, step, speed)
    for i in range(nodes):
        work[_SPEED, i] /= factor[i]
    return speed * math.exp(-exponent)


@_summing
def _displacement(work: Array, nodes: int) -> tuple[float, float, float]:
    """The change in x and y, and the angle turned either way, for panels one second long."""
    dx = dy = turned = 0.0
    for i in range(nodes):
        sine, cosine = sincos(work[_HEADING, i])
        length = _BLOCK_WEIGHTS[i] * work[_SPEED, i]
        dx += length * (work[_FORWARD, i] * cosine - work[_SIDEWAYS, i] * sine)
        dy += length * (work[_FORWARD, i] * sine + work[_SIDEWAYS, i] * cosine)
        turned += _BLOCK_WEIGHTS[i] * abs(work[_TURN, i])
    return dx, dy, turned


@inlined
def _run(
    case: Array, listing: bool, panels: int, speed: float, work: Array
) -> tuple[float, float, float, float, float]:
    """x, y, theta and the speed at the end, and the angle turned on the way."""
    step = case[DURATION] / panels
    x, y, theta, turned = case[X], case[Y], case[THETA], 0.0
    for first in range(0, panels, _BLOCK):
        nodes = min(_BLOCK, panels - first) * _ORDER
        for row in range(_FRONT_RATE_UNPHASED + 1 if listing else _ROTOR + 1):
            slipped = row == _FRONT_RATE_UNPHASED
            advance = case[FREQUENCY + (0 if slipped else row % 3)] * step
            phase = first * advance + (0.0 if slipped else case[PHASE + row % 3])
            _sinusoid(work[row], nodes, phase + math.pi / 2 * (row > _ROTOR), advance)
        if listing:
            _listing_terms(work, nodes, case)
            speed = _damped_speed(work, nodes, step, speed)
        else:
            _exact_terms(work, nodes, case)
            speed = _integrate(work[_DRIVE], work[_SPEED], nodes, step, speed)
        for i in range(nodes):
            work[_TURN, i] *= work[_SPEED, i]
        theta = _integrate(work[_TURN], work[_HEADING], nodes, step, theta)
        dx, dy, angle = _displacement(work, nodes)
        x, y, turned = x + step * dx, y + step * dy, turned + step * angle
    return x, y, theta, speed, turned


@inlined
def _solve(case: Array, listing: bool, tolerance: float, work: Array, state: Array) -> None:
    """Fill in `state`, if two runs in a row agree. The guesses below affect only the speed."""
    speed = case[V] if listing else case[V] / _forward_share(case, 0.0)
    fastest = max(abs(case[FREQUENCY]), abs(case[FREQUENCY + 1]), abs(case[FREQUENCY + 2]))
    phase = fastest * case[DURATION]
    panels, tries = int(phase / 10) + 1, 0
    last = (math.inf, math.inf, math.inf, math.inf)
    while panels <= _MAX_PANELS:
        x, y, theta, w, turned = _run(case, listing, panels, speed, work)
        change = abs(x - last[0]) + abs(y - last[1]) + abs(theta - last[2]) + abs(w - last[3])
        if change * _MARGIN <= tolerance:
            state[0], state[1], state[2] = x, y, theta
            state[3] = w if listing else w * _forward_share(case, case[DURATION])
            return
        last, tries = (x, y, theta, w), tries + 1
        guess = min(16.0 * panels, phase / 4 + turned / 14)
        panels = int(max((1.2 if tries < 6 else 2.0) * panels + 1, guess))


@njit(cache=True, nogil=True)
def final_states(cases: Array, listing: bool, tolerance: float) -> Array:
    """A row (x, y, theta, v) for each case, or NaN where `tolerance` is out of reach.

    `listing` chooses the model `jamieson2012`.
    """
    states, work = np.full((len(cases), 4), np.nan), np.empty(_WORK_SHAPE)
    for index in range(len(cases)):
        _solve(cases[index], listing, tolerance, work, states[index])
    return states

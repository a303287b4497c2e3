"""The tracker's optimiser: iterative LQR with Gauss-Newton costs, compiled.

Everything is in the board's own units. The cost is a sum of squared residuals: each stage's errors
from its targets, and how far it goes past each limit.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.step import STATES, at_end, step

WIDTH = STATES + 3
"""A row of targets or weights: the state after a step, and the joints' accelerations during it.

The first two weights are for errors along and across the target's heading.
"""

_RESIDUALS = WIDTH + 19
_PENALTY, _LARGE, _SHY = TUNING.limit_penalty, TUNING.large_error, TUNING.shy_weight
_SOFTNESS = 0.002
_WALKING = 0.2
"""Above this speed, being in a mover's way costs nearly as much as it does at any speed."""
_DIFFERENCE_STEP = 1e-6
_LINE_SEARCH = (1.0, 0.5, 0.2, 0.06, 0.015)

Solution = tuple[Array, Array, float]


class Bounds(NamedTuple):
    platform_angle: float
    rotor_angle: float
    rate: float
    platform_acceleration: float
    rotor_acceleration: float
    """The torque, over the rotor's inertia."""
    grip: float
    speed: float
    centre_speed: float = math.inf
    """How fast the board's centre may move, which is less than `speed` in a turn."""


class Obstacles(NamedTuple):
    """Distances in cells, the pose of the first, a cell's side, and the clearance to keep."""

    distances: Array
    x: float
    y: float
    theta: float
    side: float
    least: float
    wanted: float


NO_OBSTACLES = Obstacles(np.zeros((2, 2), np.float32), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
NO_FEEDBACK = np.zeros((0, 3, STATES + 1))


class Problem(NamedTuple):
    c: Constants
    dt: float
    start: Array
    targets: Array
    weights: Array
    bounds: Bounds
    obstacles: Obstacles
    margins: Array
    """How much further than usual to keep from the obstacles, at each step."""
    movers: Array
    """After each step, a row of x, y and radius for each disc that the centre must keep out of."""
    shyness: float
    """Within this distance of an obstacle or a disc, being any nearer has a small cost."""

    def in_the_open(self) -> "Problem":
        return self._replace(obstacles=NO_OBSTACLES, movers=np.zeros((1, 0, 3)))


@register_jitable
def clearance(o: Obstacles, x: float, y: float) -> float:
    rows, columns = o.distances.shape
    cos, sin = math.cos(o.theta) / o.side, math.sin(o.theta) / o.side
    u = min(max(0.0, (x - o.x) * cos + (y - o.y) * sin), columns - 1.001)
    v = min(max(0.0, (y - o.y) * cos - (x - o.x) * sin), rows - 1.001)
    i, j, d = int(v), int(u), o.distances
    low, high = (d[i, j] + (u - j) * (d[i, j + 1] - d[i, j])), d[i + 1, j]
    high += (u - j) * (d[i + 1, j + 1] - high)
    return float((low + (v - i) * (high - low)) * o.side)


@register_jitable
def _past(value: float, bound: float) -> float:
    return _PENALTY * max(abs(value) / bound - 1, 0.0)


@njit(cache=True, nogil=True, error_model="numpy")
def _stage(p: Problem, k: int, z: Array, out: Array) -> None:
    """From a state and accelerations to the next state, followed by the residuals."""
    after, early, late = step(p.c, z, (z[10], z[11], z[12]), p.dt, _SOFTNESS)
    b, o, r = p.bounds, p.obstacles, STATES
    for i in range(STATES, WIDTH):
        out[r + i] = z[i] - p.targets[k, i]
    for i in range(STATES):
        out[i], out[r + i] = after[i], after[i] - p.targets[k, i]
    cos, sin, dx, dy = math.cos(p.targets[k, 2]), math.sin(p.targets[k, 2]), out[r], out[r + 1]
    out[r], out[r + 1] = dx * cos + dy * sin, dy * cos - dx * sin
    for i in range(WIDTH):
        out[r + i] *= p.weights[k, i]
    for i in range(4):  # a large error costs only in proportion, so it never outweighs the limits
        out[r + i] *= math.sqrt(2 / (1 + math.sqrt(1 + (out[r + i] / _LARGE) ** 2)))
    r += WIDTH
    for j in range(3):
        peak = after[4 + j] + after[7 + j] * p.dt / 2
        out[r + j] = 2 * _past(peak, b.platform_angle if j < 2 else b.rotor_angle)
        out[r + 3 + j] = _past(after[7 + j], b.rate)
        bound = b.grip if j else b.rotor_acceleration
        out[r + 6 + j] = _past(at_end(early[j], late[j]), bound) / 2
        out[r + 9 + j] = _past(at_end(late[j], early[j]), bound) / 2
    for j in range(2):
        out[r + 12 + j] = _past(z[10 + j], b.platform_acceleration)
    speed = math.sqrt((after[0] - z[0]) ** 2 + (after[1] - z[1]) ** 2 + 1e-8) / p.dt
    out[r + 14], out[r + 15] = _past(after[3], b.speed), 0.0
    out[r + 16] = _PENALTY * max(speed - b.centre_speed, 0.0)
    room = clearance(o, after[0], after[1]) - p.margins[k] if o.side else math.inf
    if room < o.wanted:
        there = clearance(o, p.targets[k, 0], p.targets[k, 1])
        wanted = min(max(there, o.least), o.wanted) if there > o.least / 2 else o.wanted
        out[r + 15] = 3 * _PENALTY * max(wanted - room, 0.0)
    depth, nearness = 0.0, max(p.shyness + o.wanted - room, 0.0)
    for i in range(p.movers.shape[1]):
        dx, dy = after[0] - p.movers[k, i, 0], after[1] - p.movers[k, i, 1]
        gap = math.sqrt(dx * dx + dy * dy) - p.movers[k, i, 2]
        depth, nearness = depth + max(-gap, 0.0), nearness + max(p.shyness - gap, 0.0)
    moving = speed / (speed + _WALKING)
    out[r + 17] = _PENALTY * depth * moving
    out[r + 18] = _SHY * nearness * moving if p.shyness else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def _roll(p: Problem, old: Array, gains: Array, share: float, new: Array) -> float:
    """Ride the policy into `new`, whose rows are a state and what follows it. Returns the cost."""
    out, cost = np.empty(STATES + _RESIDUALS), 0.0
    for i in range(STATES):
        new[0, i] = p.start[i]
    for k in range(len(gains)):
        for j in range(3):
            push = old[k, STATES + j] + share * gains[k, j, STATES]
            for i in range(STATES):
                push += gains[k, j, i] * (new[k, i] - old[k, i])
            new[k, STATES + j] = push
        _stage(p, k, new[k], out)
        for i in range(STATES):
            new[k + 1, i] = out[i]
        for i in range(STATES, len(out)):
            cost += out[i] ** 2
    return cost if math.isfinite(cost) else math.inf


def predict(p: Problem, pushes: Array) -> tuple[Array, float]:
    """The rows that these accelerations of the joints give, and the cost of the limits passed."""
    old, rows, zeros = np.zeros((3, len(pushes) + 1, WIDTH))
    old[:-1, STATES:] = pushes
    p = p.in_the_open()._replace(targets=zeros, weights=zeros)
    p = p._replace(bounds=p.bounds._replace(centre_speed=math.inf))
    return rows, _roll(p, old, np.zeros((len(pushes), 3, STATES + 1)), 0.0, rows)


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(p: Problem, rows: Array, damping: float, gains: Array) -> None:
    """Riccati's recursion. The last row and column of each form are its linear terms."""
    size = STATES + _RESIDUALS
    jacobian, z = np.empty((WIDTH + 1, size)), np.empty(WIDTH)
    value, q = np.zeros((STATES + 1, STATES)), np.empty((WIDTH + 1, WIDTH + 1))
    carried = np.empty((WIDTH + 1, STATES))
    for k in range(len(gains) - 1, -1, -1):
        for i in range(WIDTH):
            z[i] = rows[k, i]
        _stage(p, k, z, jacobian[WIDTH])
        for i in range(WIDTH):
            z[i] += _DIFFERENCE_STEP
            _stage(p, k, z, jacobian[i])
            z[i] = rows[k, i]
            for m in range(size):
                jacobian[i, m] = (jacobian[i, m] - jacobian[WIDTH, m]) / _DIFFERENCE_STEP
            for m in range(STATES):
                total = 0.0
                for n in range(STATES):
                    total += value[m, n] * jacobian[i, n]
                carried[i, m] = total
        for m in range(STATES):
            carried[WIDTH, m] = value[STATES, m]
        for i in range(WIDTH + 1):
            for j in range(min(i + 1, WIDTH)):
                total = 0.0
                for m in range(STATES):
                    total += carried[i, m] * jacobian[j, m]
                for m in range(STATES, size):
                    total += jacobian[i, m] * jacobian[j, m]
                q[i, j] = q[j, i] = total
        for j in range(STATES, WIDTH):
            q[j, j] += damping
        for j in range(WIDTH - 1, STATES - 1, -1):  # eliminate the accelerations
            for i in range(WIDTH + 1):
                if i < j or i == WIDTH:
                    factor = q[i, j] / q[j, j]
                    for m in range(j):
                        q[i, m] -= factor * q[j, m]
        for j in range(3):
            for i in range(STATES + 1):
                gain = -q[i if i < STATES else WIDTH, STATES + j]
                for m in range(j):
                    gain -= q[STATES + j, STATES + m] * gains[k, m, i]
                gains[k, j, i] = gain / q[STATES + j, STATES + j]
        for i in range(STATES + 1):
            for m in range(STATES):
                value[i, m] = q[i if i < STATES else WIDTH, m]


@njit(cache=True, nogil=True, error_model="numpy")
def solve(p: Problem, guess: Array, feedback: Array, iterations: int) -> Solution:
    """Improve on a guess, which has a row of state and accelerations for each step.

    It is entered by the `feedback` of an earlier solution, or by a soft servo on the joints alone
    if that does better. Returns a row for each knot, the new feedback, and the cost.
    """
    count = len(p.targets)
    rows, trial = np.zeros((count + 1, WIDTH)), np.zeros((count + 1, WIDTH))
    gains = np.zeros((count, 3, STATES + 1))
    for k in range(count):
        for j in range(3):
            gains[k, j, 4 + j], gains[k, j, 7 + j] = -4.0, -3.0
    cost, damping = _roll(p, guess, gains, 0.0, rows), 1e-3
    if len(feedback):
        lower = _roll(p, guess, feedback, 0.0, trial)
        if lower < cost:
            rows, trial, cost = trial, rows, lower
    for _ in range(iterations):
        _sweep(p, rows, damping, gains)
        before, damping = cost, damping * 30
        for share in _LINE_SEARCH:
            lower = _roll(p, rows, gains, share, trial)
            if lower < cost:
                rows, trial, cost = trial, rows, lower
                damping = max(damping / (100 if share == 1 else 30 if share > 0.1 else 10), 1e-4)
                break
        if 0 < before - cost < 1e-3 * cost and damping < 0.1:
            break
    return rows, gains, cost

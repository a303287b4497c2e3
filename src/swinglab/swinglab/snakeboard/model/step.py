"""One step with constant joint accelerations, as the planner and the tracker predict it.

A state is (x, y, theta, w, three angles, three rates). The functions take floats, in Python or
compiled, and CasADi's symbols.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.model.equations import (
    Constants,
    body_gravity,
    direction,
    friction_share,
    spin,
)

STATES = 10
JOINTS = slice(4, 10)
POSE, SPEED, ANGLES, RATES = slice(0, 3), 3, slice(4, 7), slice(7, 10)

# Gauss and Legendre's two points lie this share of a step to either side of its middle. Their rule
# is of fourth order. The joints give w, w gives theta, and theta gives x and y, without iteration.
_OFFSET = math.sqrt(3) / 6


@register_jitable
def step(c: Constants, state: Any, push: Any, dt: Any, softness: Any) -> tuple[Any, Any, Any]:
    """The next state, and the loads at the two points.

    `push` holds the joints' accelerations. Friction fades out below the speed `softness`.
    """
    x, y, theta, w = state[0], state[1], state[2], state[3]
    early, late = (0.5 - _OFFSET) * dt, (0.5 + _OFFSET) * dt
    first, first_rates = _joints_at(state, push, early)
    second, second_rates = _joints_at(state, push, late)
    e, change, drag = direction(c, first, first_rates)
    f, later_change, later_drag = direction(c, second, second_rates)
    middle = theta + w * (e[2] + f[2]) * dt / 4
    along, across = body_gravity(c, np.cos(middle), np.sin(middle))
    reaction = spin(c, push)
    drive = along * e[0] + across * e[1] - e[2] * reaction
    later_drive = along * f[0] + across * f[1] - f[2] * reaction

    u, v, end = _integrals(w, drive, later_drive, dt)
    drag = drag * friction_share(c, e, first_rates, u)
    drag = (drag + later_drag * friction_share(c, f, second_rates, v)) / 2
    u_loss, v_loss = _friction(u, drag * early, softness), _friction(v, drag * late, softness)
    u, v, end = u - u_loss, v - v_loss, end - _friction(end, drag * dt, softness)
    a, b, theta = _integrals(theta, u * e[2], v * f[2], dt)
    cos, sin, later_cos, later_sin = np.cos(a), np.sin(a), np.cos(b), np.sin(b)
    x = x + (u * (e[0] * cos - e[1] * sin) + v * (f[0] * later_cos - f[1] * later_sin)) * dt / 2
    y = y + (u * (e[0] * sin + e[1] * cos) + v * (f[0] * later_sin + f[1] * later_cos)) * dt / 2

    angles, rates = _joints_at(state, push, dt)
    return (
        (x, y, theta, end, angles[0], angles[1], angles[2], rates[0], rates[1], rates[2]),
        _loads(c, first, push, e, change, u, drive - u_loss / early, across),
        _loads(c, second, push, f, later_change, v, later_drive - v_loss / late, across),
    )


@register_jitable
def at_end(near: Any, far: Any) -> Any:
    """A load at one end of the step, from its values at the nearer and the further point."""
    return near + (near - far) * ((0.5 - _OFFSET) / (2 * _OFFSET))


@register_jitable
def _joints_at(state: Any, push: Any, t: Any) -> tuple[Any, Any]:
    rates = (state[7] + push[0] * t, state[8] + push[1] * t, state[9] + push[2] * t)
    front, back = state[4] + (state[7] + rates[0]) * t / 2, state[5] + (state[8] + rates[1]) * t / 2
    return (front, back, state[6] + (state[9] + rates[2]) * t / 2), rates


@register_jitable
def _integrals(start: Any, early: Any, late: Any, dt: Any) -> tuple[Any, Any, Any]:
    """A quantity at the two points and at the end, from its slopes at the two points."""
    return (
        start + dt * (early / 4 + (0.25 - _OFFSET) * late),
        start + dt * ((0.25 + _OFFSET) * early + late / 4),
        start + dt * (early + late) / 2,
    )


@register_jitable
def _friction(w: Any, most: Any, softness: Any) -> Any:
    """The speed lost: `most`, but never more than there is, and smooth in between."""
    return w * most / np.sqrt(w * w + most * most + softness * softness)


@register_jitable
def _loads(
    c: Constants, angles: Any, push: Any, e: Any, change: Any, w: Any, gain: Any, across: Any
) -> tuple[Any, Any, Any]:
    """The rotor's torque over its inertia, and the grip that each axle needs, with their signs."""
    turning = gain * e[2] + w * change[2]
    sideways = gain * e[1] + w * change[1] + w * w * e[2] * e[0] - across
    moment = (c.inertia * turning + spin(c, push)) / c.half_length
    return (
        turning + push[2],
        (sideways + moment) / (np.cos(angles[0] + c.front_zero) * c.normal_gravity),
        (sideways - moment) / (np.cos(angles[1] + c.back_zero) * c.normal_gravity),
    )


@register_jitable
def follow(c: Constants, board: Any, before: Any, after: Any, dt: float) -> Any:
    """x, y, theta and p, once the joints have gone between two rows of angles and rates.

    Two half steps fit both rows.
    """
    state, push = np.empty(STATES), np.empty(3)
    for i in range(3):
        state[i], state[4 + i], state[7 + i] = board[i], before[i], before[3 + i]
    state[3] = board[3] - recoil(c, before)
    for half in range(2):
        for j in range(3):
            middle = 2 * (after[j] - before[j]) / dt - (before[3 + j] + after[3 + j]) / 2
            push[j] = ((after[3 + j] if half else middle) - state[7 + j]) * 2 / dt
        end, _, _ = step(c, state, push, dt / 2, 1e-9)
        for i in range(STATES):
            state[i] = end[i]
    return state[0], state[1], state[2], state[3] + recoil(c, after)


@register_jitable
def recoil(c: Constants, joints: Any) -> Any:
    """p - w, for a row of angles and rates."""
    e, _, _ = direction(c, joints[:3], joints[3:])
    return e[2] * spin(c, joints[3:])


def with_momentum(c: Constants, state: Array) -> Array:
    """x, y, theta and p."""
    return np.append(state[POSE], state[SPEED] + recoil(c, state[JOINTS]))

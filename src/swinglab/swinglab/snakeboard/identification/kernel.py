"""The board's ride under measured servo shafts.

It adds two things to the equations of motion, without which the fit would be biased. Within its
backlash a joint is free of its shaft, and turns on over the floor. Each axle has two wheels, whose
friction also resists steering on the spot. The steps use the momentum p of
docs/snakeboard/model.md, which an impact at either end of the backlash does not change.
"""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.model.equations import Constants, body_gravity, direction, spin

_STICKING_STEPS = 2.5
"""Friction fades out below the speed that it takes away in so many steps."""


@njit(cache=True, nogil=True, error_model="numpy")
def ride(
    c: Constants, backlash: float, track: float, shafts: Array, dt: float, start: Array
) -> Array:
    """A pose for each row of `shafts`, which are `dt` apart, from x, y, theta and p at the first.

    `track` is the distance from a platform's pivot to each of its wheels.
    """
    poses = np.empty((len(shafts), 3))
    x, y, theta, p = start[0], start[1], start[2], start[3]
    angles, rates, middle = shafts[0].copy(), (shafts[1] - shafts[0]) / dt, np.empty(3)
    e, _, _ = direction(c, angles, rates)
    w = p - e[2] * spin(c, rates)
    turning, reaches = w * e[2], np.zeros(2)
    spins = rates + turning  # These are the joints' rates of turn over the floor.
    axle_friction = c.friction * c.normal_gravity / 2
    softness = _STICKING_STEPS * 2 * axle_friction * dt + 1e-9
    poses[0] = x, y, theta
    for k in range(1, len(shafts)):
        for j in range(2):
            # While a platform's wheels turn opposite ways, their friction slows it.
            scrub = max(abs(spins[j]) - abs(w * reaches[j]) / (track + 1e-12), 0.0)
            loss = min(scrub, axle_friction * track * dt / (c.platform + 1e-12))
            free = spins[j] - math.copysign(loss, spins[j]) - turning
            rates[j] = _meshed(free, shafts[k, j] - angles[j], backlash, dt)
            middle[j], spins[j] = angles[j] + rates[j] * dt / 2, rates[j] + turning
        e, change, _ = direction(c, middle, rates)
        for j, side, zero in ((0, 1, c.front_zero), (1, -1, c.back_zero)):
            sideways, angle = e[1] + side * c.half_length * e[2], middle[j] + zero
            reaches[j] = e[0] * math.cos(angle) + sideways * math.sin(angle)
        heading = theta + turning * dt / 2
        along, across = body_gravity(c, math.cos(heading), math.sin(heading))

        # The rotor's rate and the forces depend on each other, and two rounds settle both.
        gain = 0.0
        for _ in range(2):
            gain = spin(c, rates) * change[2] + along * e[0] + across * e[1]
            for j in range(2):
                for lever in (track, -track):
                    speed = w * reaches[j] + lever * (rates[j] + w * e[2])
                    way = speed / math.sqrt(speed * speed + softness * softness)
                    gain -= axle_friction / 2 * way * (reaches[j] + lever * e[2])
            mean = p + gain * dt / 2
            slip = spins[2] - rates[2] - e[2] * (mean - e[2] * spin(c, rates))
            free = rates[2] + slip / (1 - c.rotor * e[2] ** 2)
            rates[2] = _meshed(free, shafts[k, 2] - angles[2], backlash, dt)
            w = mean - e[2] * spin(c, rates)

        p, turning = p + gain * dt, w * e[2]
        spins[2] = rates[2] + turning
        cos, sin = math.cos(theta + turning * dt / 2), math.sin(theta + turning * dt / 2)
        x += w * (e[0] * cos - e[1] * sin) * dt
        y += w * (e[0] * sin + e[1] * cos) * dt
        theta += turning * dt
        for j in range(3):
            angles[j] += rates[j] * dt
        poses[k] = x, y, theta
    return poses


@register_jitable
def _meshed(free: float, gap: float, backlash: float, dt: float) -> float:
    """A joint's rate: `free`, unless it ends too far from its shaft, which ends `gap` ahead."""
    return min(max(free, (gap - backlash / 2) / dt), (gap + backlash / 2) / dt)

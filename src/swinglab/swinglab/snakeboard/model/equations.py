"""The equations of motion, in the notation of docs/snakeboard/model.md.

Each function takes floats or arrays from Python, and is compiled into the kernels that call it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from swinglab.snakeboard.model.board import (
    GRAVITY,
    PHYSICAL,
    Board,
    Ground,
    Offsets,
    locked_inertia,
)

WORLD = {
    **{f"board.{name}": Board.specs()[name] for name in PHYSICAL},
    **{f"ground.{name}": Ground.specs()[name] for name in ("friction", "slope", "uphill")},
}
"""The parameters that the equations have."""
_CREEP = 0.02
"""A speed that is added to each platform's, so that `friction_share` is smooth at rest."""
_FIELDS = {name: name.split(".") for name in WORLD}


class Constants(NamedTuple):
    """Board and ground per unit mass, in a form that compiled code can take."""

    half_length: float
    inertia: float
    rotor: float
    platform: float
    gravity_x: float
    gravity_y: float
    normal_gravity: float
    friction: float
    front_zero: float = 0.0
    back_zero: float = 0.0
    """The platforms' true angles, where the angles that the equations are given are 0."""
    half_track: float = 0.0
    """From a platform's pivot to each of its wheels, for `friction_share`."""

    @classmethod
    def of(
        cls, board: Board, ground: Ground = Ground(), offsets: Offsets = Offsets()
    ) -> "Constants":
        c = cls(*map(float, cls.of_values(world_values(board, ground))))
        return c._replace(front_zero=offsets.front, back_zero=offsets.back)

    @classmethod
    def of_values(cls, values: Mapping[str, Any]) -> "Constants":
        """From numbers, or from arrays for many boards, by the names of `world_values`."""
        mass, half_length, body, rotor, platform, friction, slope, uphill = (
            values[name] for name in WORLD
        )
        downhill = -GRAVITY * np.sin(slope)
        return cls(
            half_length,
            locked_inertia(body, rotor, platform) / mass,
            rotor / mass,
            platform / mass,
            downhill * np.cos(uphill),
            downhill * np.sin(uphill),
            GRAVITY * np.cos(slope),
            friction,
            0 * friction,
            0 * friction,
            0 * friction,
        )


def world_values(board: Board, ground: Ground) -> dict[str, float]:
    """What a board's motion depends on, by the parameters' dotted names."""
    groups = {"board": board, "ground": ground}
    return {name: getattr(groups[group], field) for name, (group, field) in _FIELDS.items()}


@register_jitable
def direction(c: Constants, angles: Any, rates: Any) -> tuple[Any, Any, Any]:
    """The one way the wheels let the board move.

    Returns e, which is (forward speed, sideways speed, turn rate) at w = 1; its rate of change;
    and the rate at which rolling friction shrinks w.
    """
    front, back = angles[0] + c.front_zero, angles[1] + c.back_zero
    sin_f, cos_f, sin_b, cos_b = np.sin(front), np.cos(front), np.sin(back), np.cos(back)
    sin_1, cos_1 = sin_f * cos_b - cos_f * sin_b, cos_f * cos_b + sin_f * sin_b
    sin_2, cos_2 = sin_f * cos_b + cos_f * sin_b, cos_f * cos_b - sin_f * sin_b
    rate_1, rate_2 = rates[0] - rates[1], rates[0] + rates[1]
    n1, n2, n3 = cos_1 + cos_2, sin_2, sin_1 / c.half_length
    d1, d2, d3 = -sin_1 * rate_1 - sin_2 * rate_2, cos_2 * rate_2, cos_1 * rate_1 / c.half_length
    scale = 1 / np.sqrt(n1 * n1 + n2 * n2 + c.inertia * n3 * n3)
    e1, e2, e3 = n1 * scale, n2 * scale, n3 * scale
    growth = e1 * d1 + e2 * d2 + c.inertia * e3 * d3
    change = ((d1 - growth * e1) * scale, (d2 - growth * e2) * scale, (d3 - growth * e3) * scale)
    drag = c.friction * c.normal_gravity * (np.fabs(cos_f) + np.fabs(cos_b)) * scale
    return (e1, e2, e3), change, drag


@register_jitable
def friction_share(c: Constants, e: Any, rates: Any, w: Any) -> Any:
    """The share of the rolling friction that is left while the platforms steer.

    A platform that steers faster than it rolls turns its two wheels opposite ways, and their
    frictions cancel. So a slow board that steers rolls on further than one that does not.
    """
    kept = whole = 0.0
    for j in range(2):
        sideways = e[1] + (1 - 2 * j) * c.half_length * e[2]
        lever = e[0] * e[0] + sideways * sideways
        ratio = (c.half_track * rates[j]) ** 2 / (w * w * lever + _CREEP**2)
        kept, whole = kept + np.sqrt(lever) / (1 + ratio * ratio), whole + np.sqrt(lever)
    return kept / whole


@register_jitable
def spin(c: Constants, rates: Any) -> Any:
    """h: the angular momentum that the joints' rates add, per unit mass. Accelerations give h'."""
    return c.rotor * rates[2] + c.platform * (rates[0] + rates[1])


@register_jitable
def body_gravity(c: Constants, cos: Any, sin: Any) -> tuple[Any, Any]:
    """Gravity along and across a board whose heading has this cosine and sine."""
    return c.gravity_x * cos + c.gravity_y * sin, c.gravity_y * cos - c.gravity_x * sin


@register_jitable
def exact_rates(c: Constants, angles: Any, rates: Any, pushes: Any, theta: Any, p: Any) -> Any:
    """The rates of (x, y, theta, p) without friction; then w, its rate likewise, and the drag.

    The momentum p = w + e3 h is continuous where a joint's rate jumps. Only the rate of w needs
    `pushes`, the joints' accelerations.
    """
    e, change, drag = direction(c, angles, rates)
    h = spin(c, rates)
    w = p - e[2] * h
    cos, sin = np.cos(theta), np.sin(theta)
    along, across = body_gravity(c, cos, sin)
    pull = along * e[0] + across * e[1]
    velocity = w * (e[0] * cos - e[1] * sin), w * (e[0] * sin + e[1] * cos)
    slopes = velocity[0], velocity[1], w * e[2], h * change[2] + pull
    return slopes, w, pull - e[2] * spin(c, pushes), drag


@register_jitable
def momentum(c: Constants, angles: Any, rates: Any, v: Any) -> Any:
    """p, from the forward speed."""
    e, _, _ = direction(c, angles, rates)
    return v / e[0] + e[2] * spin(c, rates)


@register_jitable
def forward_speed(c: Constants, angles: Any, rates: Any, p: Any) -> Any:
    """The inverse of `momentum`."""
    e, _, _ = direction(c, angles, rates)
    return (p - e[2] * spin(c, rates)) * e[0]


@register_jitable
def jamieson_rates(c: Constants, gait: Any, t: float, theta: float, v: float) -> Any:
    """The rates of (x, y, theta, V) as the thesis's program computes them, errata included.

    `gait` has the rows amplitude, frequency and phase.
    """
    af, ab, ar = gait[0, 0], gait[0, 1], gait[0, 2]
    wf, wb, wr = gait[1, 0], gait[1, 1], gait[1, 2]
    front, back, rotor = wf * t + gait[2, 0], wb * t + gait[2, 1], wr * t + gait[2, 2]
    psi_1, psi_2 = af * np.sin(front) - ab * np.sin(back), af * np.sin(front) + ab * np.sin(back)
    sin_1, cos_1, sin_2, cos_2 = np.sin(psi_1), np.cos(psi_1), np.sin(psi_2), np.cos(psi_2)
    k2, cosines = c.inertia / c.half_length**2, cos_1 + cos_2

    d1, d2 = c.rotor * c.half_length, c.platform * c.half_length  # erratum 1: times l, not over l
    divisor = 1 + (psi_2**2 + k2 * psi_1**2) / cosines**2  # erratum 2: angles, not their sines
    psi_2_acceleration = -(wf**3) * np.sin(front) - wb**3 * np.sin(back)  # erratum 3: w, not a
    rate_1 = af * wf * np.cos(wf * t) - ab * wb * np.cos(back)  # erratum 4: no front phase

    rate_2 = af * wf * np.cos(front) + ab * wb * np.cos(back)
    drive = (d1 * ar * wr**2 * np.sin(rotor) - d2 * psi_2_acceleration) * sin_1 / cosines
    m = (rate_2 * sin_2 * cos_2 + k2 * rate_1 * sin_1 * cos_1) / cosines**2
    m += (rate_1 * sin_1 + rate_2 * sin_2) * (sin_2**2 + k2 * sin_1**2) / cosines**3
    return (
        v * (np.cos(theta) - sin_2 * np.sin(theta) / cosines),
        v * (np.sin(theta) + sin_2 * np.cos(theta) / cosines),
        v * sin_1 / (c.half_length * cosines),
        (drive - v * m) / divisor,
    )

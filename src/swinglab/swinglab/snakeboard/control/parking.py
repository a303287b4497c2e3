"""How to set the platforms so that the board stays put on a slope."""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import GRAVITY, Board, Ground, Limits, Offsets
from swinglab.snakeboard.model.equations import Constants, body_gravity, direction

_SHARE = 0.975
_DOUBT = 0.25
"""The share of the slope that may point some other way than is thought."""
_LEVEL = 0.002
"""A slope of so few radians cannot be told from noise."""
_SAFE = 0.7
"""Platforms are turned until holding the board takes no more than this share of the friction."""


def parking_angles(
    board: Board,
    limits: Limits,
    ground: Ground,
    offsets: Offsets,
    heading: float,
    near: Array,
    slope_doubt: float,
) -> Array:
    """Centred if that will do. Otherwise those that need least friction, preferring `near`.

    `slope_doubt` is how much steeper the floor may be than `ground` says, in any direction (rad).

    Platforms that are opposed leave the board only a tight circle to roll on, and the right
    difference between them makes it start across the slope.
    """
    c = Constants.of(board, Ground(1.0, ground.slope, ground.uphill), offsets)
    along, across = body_gravity(c, np.cos(heading), np.sin(heading))
    steps = np.linspace(-1, 1, 21) * _SHARE * limits.platform_angle
    angles = np.reshape(np.meshgrid(steps, steps), (2, -1))
    e, _, drag = direction(c, angles, np.zeros(2))
    doubt = (_DOUBT * np.hypot(along, across) + GRAVITY * slope_doubt) * np.hypot(e[0], e[1])
    needed = (np.abs(along * e[0] + across * e[1]) + doubt) / drag
    if needed[len(needed) // 2] <= _SAFE * ground.friction + _LEVEL:
        return np.zeros(3)
    moves = np.abs(angles.T - near[:2]).sum(axis=1)
    enough = np.maximum(needed, _SAFE * ground.friction)
    return np.append(angles[:, np.argmin(enough * (1 + 0.2 * moves))], 0)


def holding_friction(
    board: Board, ground: Ground, offsets: Offsets, heading: float, angles: Array
) -> float:
    """The rolling friction that keeps a board with these angles from starting to roll."""
    c = Constants.of(board, Ground(1.0, ground.slope, ground.uphill), offsets)
    along, across = body_gravity(c, np.cos(heading), np.sin(heading))
    e, _, drag = direction(c, angles, np.zeros(2))
    return float(abs(along * e[0] + across * e[1]) / drag)

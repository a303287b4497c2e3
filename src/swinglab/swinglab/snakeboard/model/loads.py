"""What a motion asks of the rotor's motor and of the wheels."""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Ground
from swinglab.snakeboard.model.equations import Constants, body_gravity, direction, spin

_STUCK = 1e-9


def loads(
    board: Board, ground: Ground, joints: tuple[Array, Array, Array], theta: Array, w: Array
) -> tuple[Array, Array]:
    """The rotor's torque, and the coefficient of sideways friction that the wheels need.

    `joints` holds angles, rates and accelerations, with a row for each of `theta` and `w`.
    """
    c = Constants.of(board, ground)
    angles, rates, accelerations = (each.T for each in joints)
    e, change, drag = direction(c, angles, rates)
    along, across = body_gravity(c, np.cos(theta), np.sin(theta))
    drive = -e[2] * spin(c, accelerations) + along * e[0] + across * e[1]
    friction = np.where(abs(w) < _STUCK, np.clip(-drive, -drag, drag), -drag * np.sign(w))
    forward, sideways, turning = ((drive + friction) * e[i] + w * change[i] for i in range(3))
    torque = board.rotor_inertia * (turning + accelerations[2])

    # Newton and Euler, per unit mass, with moments divided by the half length.
    needed = np.array(
        [
            forward - w * w * e[2] * e[1] - along,
            sideways + w * w * e[2] * e[0] - across,
            (c.inertia * turning + spin(c, accelerations)) / c.half_length,
        ]
    )
    (sin_f, sin_b), (cos_f, cos_b) = np.sin(angles[:2]), np.cos(angles[:2])
    if ground.friction:
        rolling = np.sign(cos_b) * [cos_f, sin_f, sin_f] + np.sign(cos_f) * [cos_b, sin_b, -sin_b]
        needed -= rolling * friction / drag * c.friction * c.normal_gravity / 2
    front, back = np.array([-sin_f, cos_f, cos_f]), np.array([-sin_b, cos_b, -cos_b])
    return torque, _larger_force(front, back, needed) / (c.normal_gravity / 2)


def _larger_force(front: Array, back: Array, needed: Array) -> Array:
    """Solve `a * front + b * back = needed`, and return the larger of |a| and |b|."""
    normal = np.cross(front, back, axis=0)
    a = (np.cross(needed, back, axis=0) * normal).sum(axis=0)
    b = (np.cross(front, needed, axis=0) * normal).sum(axis=0)
    force: Array = np.maximum(abs(a), abs(b)) / (normal * normal).sum(axis=0)
    return force

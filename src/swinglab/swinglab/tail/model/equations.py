"""The two planar models, written to be read.

`kernel/planar.py` is the fast form, and is tested against these.

Both take one pass from the tip to the base, and `full` one more back, so both are linear in the
number of links. All vectors are in the axes of the plane.
"""

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError, require_known
from swinglab.tail.model.spatial_equations import spatial_accelerations
from swinglab.tail.model.tail import ModelName, Tail

MODELS: tuple[ModelName, ...] = ("full", "diagonal")


def checked_model(model: str, tail: Tail, free_base: bool = False) -> ModelName:
    require_known("model", model, MODELS)
    if model == "diagonal" and (tail.spatial or free_base):
        raise InputError("the diagonal model is only for a planar tail on a fixed base")
    return "full" if model == "full" else "diagonal"


def accelerations(
    tail: Tail, angles: ArrayLike, rates: ArrayLike, torques: ArrayLike, model: ModelName = "full"
) -> Array:
    """Compute the forward dynamics, with gravity, friction, the springs and the end stops.

    A joint that is at rest is given no dry friction.

    Args:
        tail: The tail.
        angles: Its joint angles (rad).
        rates: Their rates (rad/s).
        torques: The motors' torques, before back-EMF (N m).
        model: "full" for the exact dynamics, or "diagonal" for the MIT project's approximation.

    Returns:
        The joints' accelerations (rad/s²).

    Raises:
        InputError: If there is not one finite number for each joint, or the model is unknown.
    """
    joints = tail.joints
    q, v = tail.per_joint("angles", angles), tail.per_joint("rates", rates)
    motor = tail.per_joint("torques", torques) - joints.back_emf * v
    friction = (joints.dry + joints.load * abs(motor)) * np.sign(v) + joints.damping * v
    net = motor - friction - joints.limit_stiffness * (q - tail.within_stops(q)) - joints.spring * q
    if checked_model(model, tail) == "full" and tail.spatial:
        return spatial_accelerations(tail, q, v, net).joints
    phi = tail.mount_angle + np.cumsum(q)
    directions = np.column_stack((np.cos(phi), np.sin(phi)))
    if model == "diagonal":
        return _diagonal(tail, directions, net)
    return _full(tail, directions, np.cumsum(v), net)


def _perp(a: Array) -> Array:
    return np.array([-a[1], a[0]])


def _diagonal(tail: Tail, directions: Array, net: Array) -> Array:
    """All beyond a pivot is one rigid body, all before it is still, and nothing is centrifugal."""
    result = np.empty(tail.size)
    inertia, moment, mass = 0.0, np.zeros(2), 0.0
    for i in reversed(range(tail.size)):
        link, e = tail.links[i], directions[i]
        inertia += link.inertia + mass * link.length**2 + 2 * link.length * (e @ moment)
        moment = moment + (link.moment + mass * link.length) * e
        mass += link.mass
        result[i] = (net[i] - tail.plane_gravity * moment[0]) / (inertia + link.armature)
    return result


def _full(tail: Tail, directions: Array, spins: Array, net: Array) -> Array:
    """The articulated-body method.

    To give the links beyond a pivot the angular acceleration alpha and the linear acceleration
    acc there takes the torque J alpha + h.acc + p and the force h alpha + K acc + f.
    """
    J, h, K, p, f = 0.0, np.zeros(2), np.zeros((2, 2)), 0.0, np.zeros(2)
    responses = []
    for i in reversed(range(tail.size)):
        link, e, w = tail.links[i], directions[i], spins[i]
        r = link.length * e
        # Carry the body beyond from the link's far end to its pivot, and add the link.
        a, t = -(w**2) * r, K @ _perp(r)
        p, f = p + h @ a, f + K @ a
        J += _perp(r) @ (2 * h + t) + link.inertia
        h, K = h + t + link.moment * _perp(e), K + link.mass * np.eye(2)
        p, f = p + _perp(r) @ f, f - link.moment * w**2 * e
        # Let the joint give way.
        D = J + link.armature
        u = (net[i] - p) / D
        responses.append((u, J / D, h / D))
        p, f, K = p + J * u, f + h * u, K - np.outer(h, h) / D
        J, h = J * link.armature / D, h * link.armature / D

    result = np.empty(tail.size)
    alpha, acc = 0.0, np.array([0.0, tail.plane_gravity])
    for i, (u, A, B) in enumerate(reversed(responses)):
        r = tail.lengths[i] * directions[i]
        result[i] = u - A * alpha - B @ acc
        alpha += result[i]
        acc = acc + alpha * _perp(r) - spins[i] ** 2 * r
    return result

"""The two models, written to be read. `kernel.py` is the fast form, and is tested against these.

Both take one pass from the tip to the base, and `full` one more back, so both are linear in the
number of links. All vectors are in the axes of the plane.
"""

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.tail.model import Model, Tail

MODELS: tuple[Model, ...] = ("full", "diagonal")


def checked_model(model: str) -> Model:
    if model not in MODELS:
        raise InputError(unknown_name("model", model, MODELS))
    return "full" if model == "full" else "diagonal"


def accelerations(
    tail: Tail, angles: ArrayLike, rates: ArrayLike, torques: ArrayLike, model: Model = "full"
) -> Array:
    """Joint accelerations under the given motor torques, gravity, damping and the end stops."""
    links = tail.links
    q, v = tail.per_joint("angles", angles), tail.per_joint("rates", rates)
    beyond_stop = q - np.clip(q, -links.limit, links.limit)
    net = tail.per_joint("torques", torques) - links.damping * v
    net -= links.limit_stiffness * beyond_stop
    phi = tail.mount_angle + np.cumsum(q)
    directions = np.column_stack((np.cos(phi), np.sin(phi)))
    if checked_model(model) == "diagonal":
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

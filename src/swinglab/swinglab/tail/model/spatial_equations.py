"""The articulated-body method in space, on a fixed or a free base, written to be read.

`kernel/spatial.py` is the fast form, and is tested against this. An acceleration is six numbers in
the axes of the world: a link's angular one, then the linear one of its pivot, less gravity's. To
give all beyond a pivot the acceleration `a` takes the torque and force `inertia @ a + bias`.
"""

from typing import Any, NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail, link_frames


class Body(NamedTuple):
    """A free ball at the base, with its rotation matrix and its angular velocity."""

    mass: float
    inertia: float
    rotation: Array
    spin: Array


class Accelerations(NamedTuple):
    joints: Array
    angular: Array  # of the base
    linear: Array


def _skew(r: Array) -> Array:
    """The matrix that takes x to r × x."""
    return np.cross(np.eye(3), r)


def _to_far_end(r: Array) -> Array:
    return np.block([[np.eye(3), np.zeros((3, 3))], [-_skew(r), np.eye(3)]])


def spatial_accelerations(
    tail: Tail, angles: Array, rates: Array, net: Array, body: Body | None = None
) -> Accelerations:
    """The accelerations under the joints' `net` torques, for joints of one axis or two."""
    rotation, w = (body.rotation, body.spin) if body else (np.eye(3), np.zeros(3))
    # From the base: each link's direction and spin, and the accelerations that velocities cause.
    chain = []
    for (e, axes), turning in zip(
        link_frames(tail, angles), rates.reshape(tail.size, -1), strict=True
    ):
        e, S, beta = rotation @ e, np.zeros((6, tail.axes)), np.zeros(6)
        S[:3] = rotation @ np.transpose(axes)
        for axis, rate in zip(S[:3].T, turning, strict=True):
            beta[:3] += np.cross(w, axis * rate)
            w = w + axis * rate
        chain.append((e, S, beta, w, np.append(np.zeros(3), np.cross(w, np.cross(w, e)))))

    inertia, bias, responses = np.zeros((6, 6)), np.zeros(6), []
    for i in reversed(range(tail.size)):
        link, (e, S, beta, w, centripetal) = tail.links[i], chain[i]
        # Carry the body beyond from the link's far end to its pivot, and add the link.
        X, h = _to_far_end(link.length * e), _skew(link.moment * e)
        own = link.inertia * np.eye(3) + (link.axial - link.inertia) * np.outer(e, e)
        bias = X.T @ (bias + inertia @ (link.length * centripetal))
        bias += np.append(np.cross(w, own @ w), link.moment * centripetal[3:])
        inertia = X.T @ inertia @ X + np.block([[own, h], [h.T, link.mass * np.eye(3)]])
        # Let the joint give way.
        bias, U = bias + inertia @ beta, inertia @ S
        D = S.T @ U + link.armature * np.eye(tail.axes)
        u = np.linalg.solve(D, net.reshape(tail.size, -1)[i] - S.T @ bias)
        A = np.linalg.solve(D, U.T)
        responses.append((u, A))
        inertia, bias = inertia - U @ A, bias + U @ u

    base: Any = np.append(np.zeros(3), tail.lift)
    if body:
        base = -np.linalg.solve(inertia + np.diag([body.inertia] * 3 + [body.mass] * 3), bias)
    a, joints = base, []
    for length, (e, S, beta, _, centripetal), (u, A) in zip(
        tail.lengths, chain, reversed(responses), strict=True
    ):
        joints.append(u - A @ a)
        a = _to_far_end(length * e) @ (a + S @ joints[-1] + beta) + length * centripetal
    return Accelerations(np.concatenate(joints), base[:3], base[3:] - tail.lift)

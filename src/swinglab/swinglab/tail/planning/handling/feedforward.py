"""The servo targets under which a tail moves through given poses, by inverse dynamics."""

from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail, link_frames

_GAUSS = 0.5 + np.array([-1, 1]) / np.sqrt(12)
"""Half of a rod's mass at each of these shares of its length has the rod's inertia."""


class Load(NamedTuple):
    """A point mass that rests on one link. `masses` (kg) and `places` (m) are by pose."""

    link: int
    masses: Array
    places: Array


def joint_torques(tail: Tail, poses: Array, load: Load | None = None, step: float = 0.0) -> Array:
    """The torques that move the tail through poses `step` seconds apart, or hold each (N m)."""

    def derivative(values: Array) -> Array:
        return np.gradient(values, step, axis=0) if step else 0 * values

    def forces(points: Array, masses: Array) -> Array:
        return np.asarray(masses * (derivative(derivative(points)) + tail.lift))

    links, joints, places = tail.links, tail.joints, tail.places(poses, axis=1)
    pivots, spans = places[:, :-1], np.diff(places, axis=1)
    tip = tail.payload * (np.arange(tail.size) == tail.size - 1)
    parts = [(pivots + share * spans, (links.mass - tip)[:, None] / 2) for share in _GAUSS]
    parts.append((places[:, 1:], tip[:, None]))
    if load:
        bearing = np.outer(load.masses, np.arange(tail.size) == load.link)
        parts.append((load.places[:, None], bearing[..., None]))
    each = np.sum([(f := forces(at, mass), np.cross(at, f)) for at, mass in parts], axis=0)
    force, moment = np.cumsum(each[:, :, ::-1], axis=2)[:, :, ::-1]
    axes = np.array(
        [
            np.broadcast_arrays(direction, *axes)[1:]
            for direction, axes in link_frames(tail, poses.T)
        ]
    )
    torques = np.einsum("iakn,nik->nia", axes, moment - np.cross(pivots, force))
    rates = derivative(poses)
    own = joints.spring * poses + (joints.damping + joints.back_emf) * rates
    return np.asarray(torques.reshape(poses.shape) + own + joints.armature * derivative(rates))


def servo_lead(tail: Tail, torques: Array, step: float, first: Array) -> tuple[Array, Array]:
    """How far, and how fast, the targets must lead the joints for the servo to give these torques.

    A trajectory cannot tell a servo to limit its torque, but with kp e + kd de/dt = torque it
    asks for no more than that limit along the simulated motion. `first` is the lead before them.
    """
    kp = np.where(tail.joints.kp > 0, tail.joints.kp, np.inf)
    kept = tail.joints.kd / (tail.joints.kd + step * kp)
    lead, last = (1 - kept) * torques / kp, first
    for row in lead:
        row += kept * last
        last = row
    return lead, np.diff(lead, axis=0, prepend=first[None]) / step


def targets_along(tail: Tail, poses: Array, step: float, load: Load | None = None) -> Array:
    """The servo targets for poses that are `step` seconds apart, which begin and end at rest."""
    joints, torques = tail.joints, joint_torques(tail, poses, load, step)
    held = joint_torques(tail, poses, load)
    torques[[0, -1]] = held[[0, -1]]
    sliding = np.tanh(np.gradient(poses, step, axis=0) / 0.02)
    torques += (joints.dry + joints.load * abs(torques)) * sliding
    first, last = held[[0, -1]] / np.where(joints.kp > 0, joints.kp, np.inf)
    lead = servo_lead(tail, torques, step, first)[0]
    lead[-1] = last
    return np.asarray(poses + lead + joints.backlash / 2 * np.tanh(lead / 0.005))

"""How quick and how strong a tail with tendons is."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail


def swing_period(tail: Tail) -> float:
    """Estimate the period of a tail's slowest free swing (s), or give infinity if it has none.

    Dunkerley's rule gives the frequency on the springs and servos, and Southwell's adds that of a
    hanging chain.
    """
    links = tail.links
    pivots = np.cumsum(links.length) - links.length
    arms = np.tril(pivots[:, None] - pivots)  # by link and joint
    own = np.cumsum(links.inertia[::-1])[::-1] + links.armature
    inertia = own + links.mass @ arms**2 + 2 * links.moment @ arms
    stiffness = links.spring + links.kp
    elastic = 1 / (inertia / stiffness).sum() if stiffness.all() else 0.0
    squared = elastic + 1.45 * np.linalg.norm(tail.lift) / tail.length
    return math.tau / math.sqrt(squared) if squared else math.inf


def joint_strengths(tail: Tail, bent: bool = False) -> Array:
    """The torque that each link's motor and the tendons on its stronger side can give (N m).

    That is with the tail straight or, if `bent`, a bound for any pose.
    """
    cables, limits = tail.cables, np.array(tail.tendons.tension_limits)
    if not tail.tendons.count:
        return np.asarray(tail.links.torque)
    if bent:
        pulled = limits @ (np.linalg.norm(cables.after, axis=-1) * cables.crosses)
    else:
        levers = cables.jacobian(np.zeros(tail.dof))
        sides = limits @ np.maximum([levers, -levers], 0)
        pulled = sides.reshape(2, tail.size, tail.axes).max(axis=(0, 2))
    return np.asarray(tail.links.torque + pulled)

"""The servos' lead over their joints, when a carry or a release begins and when it is stopped.

A soft servo bears a load, and squeezes, by a target that lies past its joint.
"""

from collections.abc import Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.ranges import within_range
from swinglab.tail.model.scene import Branch, Obstacle, link_gaps
from swinglab.tail.planning.handling.routes import smoothstep
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory

MOST_ERROR = 0.6
"""The share by which a true lead may differ from the planned one."""
_SMALL_LEAD = 0.02
"""A lead that says little of the tail's weight (rad)."""
_EASING = 0.12
"""The share of the command's time in which a squeeze fades."""


def planned_leads(motion: Motion, times: Array) -> Array:
    """The leads that give a motion's torques at some times (rad)."""
    samples = np.searchsorted(motion.times, times).clip(max=len(motion.times) - 1)
    return np.asarray(motion.torques[samples] / motion.tail.joints.kp)


def taken_over(
    command: Trajectory, expected: Motion, targets: Array, squeezed: Sequence[Obstacle]
) -> Trajectory:
    """Begin a command from the servos' present targets.

    They show how much heavier the tail is than planned, which is kept. The squeeze of a hook fades.
    """
    tail, times, offset = expected.tail, command.times, targets - command.positions[0]
    leads, free = planned_leads(expected, times), np.ones(tail.dof)
    for thing in (each for each in squeezed if isinstance(each, Branch)):
        near = link_gaps(thing, tail, expected.angles[0]) <= thing.radius
        free[(int(near.argmax()) + 1) * tail.axes :] = 0
    heavier = (free * leads[0]) @ offset / ((free * leads[0]) @ leads[0] + _SMALL_LEAD**2)
    offsets = np.clip(heavier, -MOST_ERROR, MOST_ERROR) * leads
    fading = np.outer(smoothstep(1 - times / (_EASING * command.end)), 1 - free)
    offsets += (free + fading) * (offset - offsets[0])
    rates = command.velocities.copy()
    rates[1:-1] += np.gradient(offsets, times, axis=0)[1:-1]
    return within_range(tail, Trajectory(times, command.positions + offsets, rates))


def kept_lead(expected: Motion, time: float, lead: Array) -> Array:
    """The part of a lead that bears the load. What is far more than planned pushes on something."""
    planned = planned_leads(expected, np.array([time]))[0]
    slack = MOST_ERROR * abs(planned) + _SMALL_LEAD + expected.tail.joints.backlash
    return np.clip(lead, planned - slack, planned + slack)

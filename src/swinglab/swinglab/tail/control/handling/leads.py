"""The servos' lead over their joints, when a carry or a release begins and when it is stopped.

A soft servo bears a load, and squeezes, by a target that lies past its joint.
"""

from collections.abc import Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.ranges import within_range
from swinglab.tail.model.scene import Branch, Obstacle, link_gaps
from swinglab.tail.model.tail import link_frames
from swinglab.tail.planning.handling.tasks import smoothstep
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory

MOST_ERROR = 0.6
"""The share by which a true lead may differ from the planned one."""
_SMALL_LEAD, _NOISE = 0.02, 0.0015
"""A lead that hardly matters, and the error of a measured one (rad)."""
_EASING = 0.25
"""The share of the command's time in which a squeeze fades."""


def planned_leads(motion: Motion, times: Array) -> Array:
    """The leads that give a motion's torques at some times (rad)."""
    samples = np.searchsorted(motion.times, times).clip(max=len(motion.times) - 1)
    return np.asarray(motion.torques[samples] / motion.tail.joints.kp)


def taken_over(
    command: Trajectory, expected: Motion, targets: Array, squeezed: Sequence[Obstacle]
) -> Trajectory:
    """Begin a command from the servos' present targets.

    They show how much heavier the tail is than planned, which is kept. The squeeze of a hook fades,
    and so does the twist that the joints before it put on a branch that cannot turn.
    """
    tail, times, offset = expected.tail, command.times, targets - command.positions[0]
    start, leads = expected.angles[0], planned_leads(expected, times)
    joints, free, twists = tail.joints, np.ones(tail.dof), np.zeros((tail.dof, 3))
    for thing in (each for each in squeezed if isinstance(each, Branch)):
        near = link_gaps(thing, tail, start) <= thing.radius / 2
        free[(int(near.argmax()) + 1) * tail.axes :] = 0
        axes = np.concatenate([axes for _, axes in link_frames(tail, start)])
        twists = axes * (_SMALL_LEAD * joints.kp[0] / joints.kp)[:, None]
    # This is a least-squares fit, in which each unknown is expected to be about 1.
    noise = (_NOISE + joints.dry / joints.kp + joints.backlash)[:, None]
    shapes = free[:, None] * np.column_stack((MOST_ERROR / 2 * leads[0], twists)) / noise
    heavier, *twisted = np.linalg.solve(shapes.T @ shapes + np.eye(4), (shapes / noise).T @ offset)
    offsets = np.clip(heavier / 2, -1, 1) * MOST_ERROR * leads
    left = offset - offsets[0]
    kept = free * (left - twists @ twisted)
    offsets += kept + np.outer(smoothstep(1 - times / (_EASING * command.end)), left - kept)
    rates = command.velocities.copy()
    rates[1:-1] += np.gradient(offsets, times, axis=0)[1:-1]
    return within_range(tail, Trajectory(times, command.positions + offsets, rates))


def kept_lead(expected: Motion, time: float, lead: Array) -> Array:
    """The part of a lead that bears the load. What is far more than planned pushes on something."""
    tail, planned = expected.tail, planned_leads(expected, np.array([time]))[0]
    slack = MOST_ERROR * abs(planned) + _SMALL_LEAD + tail.joints.backlash
    assert expected.obstacles is not None
    if (thing := expected.scene.obstacles[0]).falls(tail):  # It may bear that, planned or not.
        k = expected.since(time).start
        levers = abs(expected.obstacles[k, 0, 0] - tail.places(expected.angles[k])[:-1, 0])
        slack += thing.mass * tail.gravity * np.repeat(levers, tail.axes) / tail.joints.kp
    return np.clip(lead, planned - slack, planned + slack)

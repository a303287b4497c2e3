"""Keep servo targets within the joints' and winches' ranges, between their points too."""

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail
from swinglab.trajectory import Trajectory, bounded_rates


def bounded(tail: Tail, times: Array, targets: Array, rates: Array) -> tuple[Array, Array]:
    """Targets and their rates, by time, motor and any further axes, whose cubics stay in range."""
    further = (1,) * (targets.ndim - 2)
    low, high = (tail.motors[end].reshape(-1, *further) for end in ("least_target", "most_target"))
    targets = np.clip(targets, low, high)
    return targets, bounded_rates(times, targets, rates, low, high)


def within_range(tail: Tail, command: Trajectory) -> Trajectory:
    """The same command, except where it would leave a joint's range."""
    times = command.times
    return Trajectory(times, *bounded(tail, times, command.positions, command.velocities))


def entered_within_range(tail: Tail, command: Trajectory, playing: Trajectory) -> Trajectory:
    """A command that replaces `playing` at time 0.

    The servos' driver joins the two with a cubic. If that would overshoot a range, the command
    gets a first point of its own, at a lower rate.
    """
    joined = command.entered(0.0, playing.sample(0.0), playing.sample(0.0, 1))
    kept = within_range(tail, joined)
    return command if np.array_equal(kept.velocities, joined.velocities) else kept

"""Keep servo targets within the joints' ranges, between their points too."""

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail
from swinglab.trajectory import Trajectory


def bounded(tail: Tail, times: Array, targets: Array, rates: Array) -> tuple[Array, Array]:
    """Targets and their rates, by time, joint and any further axes, whose cubics stay in range.

    A cubic stays between its Bézier points, which lie a third of its span along each end's rate.
    """
    further = (1,) * (targets.ndim - 2)
    low, high = (tail.joints[end].reshape(-1, *further) for end in ("least_target", "most_target"))
    targets = np.clip(targets, low, high)
    thirds = np.concatenate(([1e-9], np.diff(times) / 3, [1e-9])).reshape(-1, 1, *further)
    before, after, below, above = thirds[:-1], thirds[1:], targets - low, high - targets
    fastest_down = np.minimum(below / after, above / before)
    return targets, np.clip(rates, -fastest_down, np.minimum(above / after, below / before))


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

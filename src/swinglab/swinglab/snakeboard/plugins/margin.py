"""The distance from obstacles that a user's motion must keep.

The built-in tracker steers clear by itself, so the check of its commands needs no margin before
their braking. A user's motion may press toward a wall until the estimate's error decides.
"""

import numpy as np

from swinglab.snakeboard.control.tracker import Tracker
from swinglab.snakeboard.control.tuning import TUNING as TRACKER
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.step import with_momentum
from swinglab.trajectory import Trajectory

_MARGIN, _SWAY = 0.1, 0.002
"""In radii of the board. One that is within the margin may sway this much nearer as it leaves."""


def clear_steps(wanted: Trajectory, tracker: Tracker, estimator: Estimator, radius: float) -> int:
    """For how many steps from the next knot on a trajectory keeps the margin."""
    if tracker.floor is None:
        return TRACKER.most_steps
    c, times = estimator.estimate.c, tracker.time + tracker.dt * np.arange(TRACKER.most_steps + 1)
    places = JointSignal(wanted).play(c, times, with_momentum(c, tracker.state))
    room = tracker.floor.clearance(places) / radius
    is_tight = room[1:] < min(1 + _MARGIN, room[0] - _SWAY)
    return int(np.argmax(np.append(is_tight, True)))

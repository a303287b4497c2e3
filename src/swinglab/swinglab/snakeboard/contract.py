"""What passes between a controller and the board, simulated or real."""

from typing import NamedTuple

from swinglab.arrays import Array
from swinglab.snakeboard.board import State
from swinglab.trajectory import Trajectory


class Reading(NamedTuple):
    """Odometry and the joints at one time. `sideways` (m/s) and `turning` (rad/s) go with v."""

    time: float
    state: State
    sideways: float
    turning: float
    angles: Array
    rates: Array


class Command(NamedTuple):
    """A trajectory that replaces the last. Its times count from its arrival, unless `stamped`."""

    trajectory: Trajectory
    stamped: bool = False

"""What passes between a controller and the board, simulated or real."""

from typing import NamedTuple

from swinglab.arrays import Array
from swinglab.trajectory import Trajectory

OWN_COMMANDERS = "a gait", "planned_trajectory"
"""The names of the commanders of `gait_generator` that are not the planner's."""
TRAJECTORY_PAUSE = 0.5
"""After this many seconds of silence, `planned_trajectory` has paused."""


class Joints(NamedTuple):
    """The joints' angles (rad) and rates (rad/s)."""

    time: float
    angles: Array
    rates: Array


class Odometry(NamedTuple):
    """A measured x, y and heading. `twist` is the forward, sideways and turning speed, if known."""

    time: float
    pose: Array
    twist: Array | None = None


class Gyro(NamedTuple):
    """An IMU's turning rate (rad/s)."""

    time: float
    turning: float


class Scan(NamedTuple):
    """One sweep of a planar lidar, with the meanings of `sensor_msgs/LaserScan` and REP 117.

    `time` is that of the first beam, and each later one was taken `beam_time` seconds after the one
    before. `angles` are in the lidar's frame, and `mount` is that frame's 4 × 4 pose on the board.
    """

    time: float
    angles: Array
    ranges: Array
    range_min: float
    range_max: float
    mount: Array
    beam_time: float = 0.0


class Reading(NamedTuple):
    """What arrives at one time. Odometry and the scan may be older than that, or missing."""

    joints: Joints
    odometry: list[Odometry]
    gyro: Gyro
    scan: Scan | None = None


class Command(NamedTuple):
    """A trajectory that replaces the last. Its times count from its arrival, unless `stamped`."""

    trajectory: Trajectory
    stamped: bool = False

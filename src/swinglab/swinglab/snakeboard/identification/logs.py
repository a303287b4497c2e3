"""Logs of a board's joints, poses and servo targets: in memory, in CSV files and in bags."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.bags.reading import Bag, is_bag, open_bag
from swinglab.bags.tables import joint_table, joint_topic
from swinglab.bags.trajectories import played_trajectory
from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.snakeboard.model.board import JOINTS
from swinglab.tables import read_table
from swinglab.trajectory import Trajectory

_POSE_TYPES = ("PoseStamped", "PoseWithCovarianceStamped")
_NOT_SENSORS = ("estimate", "goal_pose", "initialpose")
"""These topics have poses too, but no sensor measured them."""
_CENTRES = ("", "base_link", "base_footprint")
_TARGETS = tuple(f"{joint}_target" for joint in JOINTS)
_WIDEST_PLATFORM = math.pi / 2
"""A platform cannot steer further, so a larger angle is taken for one in degrees or in counts."""


@dataclass(frozen=True, eq=False)
class BoardLog:
    """What a board was told, and what it did, on one clock.

    Args:
        times: When the joints were read, in increasing order (s).
        angles: A row of the front, back and rotor encoders for each of those times (rad).
        stamps: The poses' stamps, in increasing order (s).
        poses: A row of x (m), y (m) and the heading (rad) for each stamp.
        targets: The servos' targets, if they were logged. They are unknown before its first time.
        name: What messages call the log.
    """

    times: Array
    angles: Array
    stamps: Array
    poses: Array
    targets: Trajectory | None = None
    name: str = "the excitation"


def read_log(path: FilePath, joints: Sequence[str] = JOINTS) -> BoardLog:
    """Read a bag, or a table of t, front, back, rotor, x, y, theta and perhaps each JOINT_target.

    `joints` are the names that the joints have in a bag.
    """
    log = _from_bag(path, joints) if is_bag(path) else _from_table(path)
    if (widest := np.abs(log.angles[:, :2]).max()) > _WIDEST_PLATFORM:
        raise InputError(
            f"{path}: a platform's angle reaches {widest:.4g}, but must be in radians from "
            "straight ahead; for degrees, name the columns as in 'front [deg]'"
        )
    return log


def _from_table(path: FilePath) -> BoardLog:
    """Each group of columns is read apart, so that it keeps the times at which it was logged."""

    def read(units: dict[str, str]) -> tuple[Array, Array]:
        table = read_table(path, {"t": "s"} | units)
        return table["t"], np.column_stack([table[name] for name in units])

    joints = dict.fromkeys(JOINTS, "rad")
    (times, angles), (stamps, poses) = read(joints), read({"x": "m", "y": "m", "theta": "rad"})
    origin, targets = times[0], None
    optional = dict.fromkeys(_TARGETS, "rad")
    if optional.keys() & read_table(path, {"t": "s"} | joints, optional):
        sent, rows = read(optional)
        if len(sent) > 1:
            targets = Trajectory(sent - origin, rows, np.gradient(rows, sent - origin, axis=0))
    return BoardLog(times - origin, angles, stamps - origin, poses, targets, str(path))


def _from_bag(path: FilePath, joints: Sequence[str]) -> BoardLog:
    with open_bag(path) as bag:
        table = joint_table(bag, joints, ())
        origin, namespace = table["t"][0], joint_topic(bag, joints).rpartition("/")[0]
        stamps, poses = _poses(bag)
        commanded = bag.topics("JointTrajectory", lambda m: sorted(m.joint_names) == sorted(joints))
        targets = played_trajectory(bag, joints, origin, namespace) if commanded else None
    angles = np.column_stack([table[joint] for joint in joints])
    return BoardLog(table["t"] - origin, angles, stamps - origin, poses, targets, str(path))


def _poses(bag: Bag) -> tuple[Array, Array]:
    """The odometry or else a stream of poses, as the planner chooses between them."""

    def sensors(*kinds: str) -> list[str]:
        topics = (topic for kind in kinds for topic in bag.topics(kind))
        return [topic for topic in topics if topic.rpartition("/")[2] not in _NOT_SENSORS]

    if topics := sensors("Odometry"):
        topic = bag.only(topics, "odometry", "odom")
    else:
        topic = bag.only(sensors(*_POSE_TYPES), "odometry or poses", "pose")
    rows = []
    for stamp, message in bag.messages(topic):
        if (child := getattr(message, "child_frame_id", "")).rpartition("/")[2] not in _CENTRES:
            raise InputError(
                f"{bag.path}: {topic} is the odometry of '{child}', but must be that of base_link, "
                "the board's centre; `operate snakeboard identify` can use a sensor that TF places"
            )
        rows.append((stamp, *_planar(getattr(message.pose, "pose", message.pose))))
    table = np.array(rows)
    table = table[np.isfinite(table).all(axis=1)]
    stamps, first = np.unique(table[:, 0], return_index=True)
    return stamps, table[first, 1:]


def _planar(pose: Any) -> tuple[float, float, float]:
    q = pose.orientation
    heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    return pose.position.x, pose.position.y, heading

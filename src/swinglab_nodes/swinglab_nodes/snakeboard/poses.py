"""Poses, paths and odometry on the floor, to and from their messages."""

import math
from collections.abc import Iterable

from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from nav_msgs.msg import Path
from std_msgs.msg import Header

from swinglab.errors import InputError
from swinglab.snakeboard.board import State


def pose_message(state: State) -> Pose:
    half = state.theta / 2
    return Pose(
        position=Point(x=float(state.x), y=float(state.y)),
        orientation=Quaternion(z=math.sin(half), w=math.cos(half)),
    )


def stamped_pose(state: State, header: Header) -> PoseStamped:
    return PoseStamped(header=header, pose=pose_message(state))


def path_message(states: Iterable[State], header: Header) -> Path:
    return Path(header=header, poses=[stamped_pose(state, header) for state in states])


def heading(q: Quaternion) -> float:
    """The yaw of a quaternion of any length."""
    sin, cos = 2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z
    if not 0 < math.hypot(sin, cos) < math.inf:
        raise InputError(f"the quaternion ({q.x}, {q.y}, {q.z}, {q.w}) gives no heading")
    return math.atan2(sin, cos)


def read_pose(pose: Pose, name: str, v: float = 0.0) -> State:
    """A checked state, which an error calls `name`."""
    return State(pose.position.x, pose.position.y, heading(pose.orientation), v).checked(name)

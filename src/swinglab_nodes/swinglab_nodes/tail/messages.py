"""The tail's tasks and commands to and from ROS messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.tail.drive import Drive
from swinglab.tail.model import Tail
from swinglab.tail.poses import pose_task
from swinglab.tail.tasks import Reach, Strike, Task, Wrap
from swinglab_msgs.msg import TailTask
from swinglab_nodes.conversions import to_seconds, to_stamp
from swinglab_nodes.trajectories import trajectory_message, trajectory_order


def read_task(message: TailTask, tail: Tail, method: str = "spline") -> Task:
    target = message.x, message.y
    match message.kind:
        case "reach":
            return Reach(target)
        case "strike":
            return Strike(target)
        case "wrap":
            return Wrap(target, message.branch_radius or Wrap.radius)
        case "pose":
            return pose_task(
                tail,
                list(message.angles),
                message.preset,
                method,
                angle_tolerance=message.angle_tolerance or None,
                rate_tolerance=message.rate_tolerance or None,
            )
    raise InputError(unknown_name("task", message.kind, ("reach", "strike", "wrap", "pose")))


def command_message(drive: Drive, joints: Sequence[str]) -> JointTrajectory:
    """Servo targets, or else points that have only efforts."""
    if trajectory := drive.trajectory:
        return trajectory_message(trajectory, joints)
    points = [
        JointTrajectoryPoint(time_from_start=to_stamp(time, Duration), effort=torques)
        for time, torques in zip(drive.times.tolist(), drive.values.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=list(joints), points=points)


def has_only_efforts(message: JointTrajectory) -> bool:
    return any(p.effort for p in message.points) and not any(p.positions for p in message.points)


def read_efforts(
    message: JointTrajectory, joints: Sequence[str], now: float
) -> tuple[Array, Array]:
    """The times from `now`, and the torques, of a message that has only efforts."""
    order = trajectory_order(message, joints)
    if any(len(point.effort) != len(joints) for point in message.points):
        raise InputError("each trajectory point needs an effort for each joint")
    times = np.array([to_seconds(point.time_from_start) for point in message.points])
    torques = np.array([point.effort for point in message.points])[:, order]
    return times + ((to_seconds(message.header.stamp) or now) - now), torques

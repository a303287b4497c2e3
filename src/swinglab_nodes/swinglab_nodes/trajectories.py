"""`JointTrajectory` messages, by the rules of ros2_control's trajectory controller."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.arrays import Array
from swinglab.errors import InputError, brief
from swinglab.trajectory import Trajectory
from swinglab.waypoints import CORNER, Waypoints
from swinglab_nodes.base.conversions import header, joint_order, to_seconds, to_stamp

__all__ = ["read_trajectory", "trajectory_message"]


def trajectory_message(
    trajectory: Trajectory, joints: Sequence[str], start: float = 0.0
) -> JointTrajectory:
    """Make the message that commands a trajectory.

    Args:
        trajectory: The motion, which must end at rest.
        joints: The name of each of its columns.
        start: The ROS time that its times count from (s), or 0 for the message's arrival.

    Returns:
        The message.

    Raises:
        InputError: If the trajectory does not end at rest.
    """
    trajectory.require_rest_at_end()
    rows = (trajectory.times, trajectory.positions, trajectory.velocities)
    points = [
        JointTrajectoryPoint(time_from_start=to_stamp(t, Duration), positions=q, velocities=v)
        for t, q, v in zip(*(row.tolist() for row in rows), strict=True)
    ]
    return JointTrajectory(header=header(start), joint_names=list(joints), points=points)


def servos_listen(node: Node, publisher: Publisher) -> bool:
    """Whether a trajectory would reach any node but a dashboard, which only overhears it."""
    readers = node.get_subscriptions_info_by_topic(publisher.topic_name)
    dashboards = sum(each.node_name == "dashboard" for each in readers)
    return bool(publisher.get_subscription_count() > dashboards)


def trajectory_order(message: JointTrajectory, joints: Sequence[str]) -> list[int]:
    """Where each of `joints` stands in a message, which may have no others."""
    order = joint_order(message.joint_names, joints)
    if len(message.joint_names) != len(joints):
        raise InputError(f"it has the joints {brief(message.joint_names)}, not {brief(joints)}")
    return order


def read_trajectory(
    message: JointTrajectory, joints: Sequence[str], now: float, origin: float = 0.0
) -> Trajectory:
    """Check a message, and read its trajectory.

    Args:
        message: The message.
        joints: The joints that it must have, in the order wanted.
        now: The ROS time at which it arrived (s).
        origin: The ROS time to count from (s). A recent one keeps the digits that a wall-clock time
            would round away.

    Returns:
        The trajectory. The lines between points without velocities, and the quintics between
        points with accelerations, are made of short cubics.

    Raises:
        InputError: If the message has other joints, lacks values, or does not end at rest.
    """
    return read_waypoints(message, joints, now, origin).trajectory()


def read_waypoints(
    message: JointTrajectory, joints: Sequence[str], now: float, origin: float = 0.0
) -> Waypoints:
    """As `read_trajectory`, but the points as they are, for a simulator to lead in to."""
    order, stamp = trajectory_order(message, joints), to_seconds(message.header.stamp)
    if not message.points:
        raise InputError("the trajectory has no points")
    times = np.array([to_seconds(point.time_from_start) for point in message.points])
    if not stamp and list(times) == [0]:  # "go there at once"
        times += CORNER
    fields = (_rows(message, name)[:, order] for name in Waypoints._fields[1:])
    return Waypoints(times + ((stamp or now) - origin), *fields)


def _rows(message: JointTrajectory, field: str) -> Array:
    """A row for each point, which is NaN where the field may be left out, and is."""
    rows = [getattr(point, field) for point in message.points]
    sizes, count = np.array([len(row) for row in rows]), len(message.joint_names)
    given = (sizes > 0) | (field == "positions")
    if (wrong := np.flatnonzero(given & (sizes != count))).size:
        raise InputError(f"point {wrong[0]} has {sizes[wrong[0]]} {field} for {count} joints")
    table = np.full((len(rows), count), np.nan)
    table[given] = np.reshape([row for row in rows if row], (-1, count))
    if not np.isfinite(table[given]).all():
        raise InputError(f"the trajectory's {field} must be finite")
    return table

"""The tail's tasks and commands to and from ROS messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.tail.model.scene import Obstacle, obstacle_class
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import make_task
from swinglab.tail.planning.poses import pose_task
from swinglab.tail.planning.tasks import Task
from swinglab_msgs.msg import TailObstacle, TailTask
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.trajectories import trajectory_order

_KINDS = ("reach", "strike", "wrap", "suspend", "pose")
_SETTINGS = ("tolerance", "speed", "torque_share", "pull", "body_mass", "ready_time", "duration")


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _given(message: Any, *names: str) -> dict[str, Any]:
    """The fields that are not zero."""
    values = {name: getattr(message, name) for name in names}
    values = {k: v if isinstance(v, float) else xyz(v) for k, v in values.items()}
    return {name: value for name, value in values.items() if np.any(value)}


def read_task(message: TailTask, tail: Tail, method: str = "spline") -> Task:
    if message.kind not in _KINDS:
        raise InputError(unknown_name("task", message.kind, _KINDS))
    values = _given(message, *_SETTINGS, "axis")
    if message.kind == "pose":
        values |= _given(message, "angle_tolerance", "rate_tolerance")
        return pose_task(
            tail, list(message.angles), message.preset, method, message.scaled, **values
        )
    values["target"] = xyz(message)[: 3 if message.z else 2]
    if message.branch_radius and message.kind in ("wrap", "suspend"):
        values["radius"] = message.branch_radius
    return make_task(message.kind, values, tail if message.scaled else None)


def read_obstacles(messages: Sequence[TailObstacle]) -> tuple[Obstacle, ...]:
    obstacles = []
    for message in messages:
        values = _given(message, "radius", "axis", "size", "mass") | {
            "position": xyz(message.position)
        }
        if "size" in values and not message.size.z:
            values["size"] = values["size"][:2]
        obstacles.append(obstacle_class(message.kind)().updated(values))
    return tuple(obstacles)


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

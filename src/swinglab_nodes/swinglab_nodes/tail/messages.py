"""The tail's tasks and commands to and from ROS messages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.errors import InputError, brief, unknown_name
from swinglab.tail.model.scene import Obstacle, obstacle_class
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import make_task
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.poses import pose_task
from swinglab.tail.planning.tasks import Task
from swinglab_msgs.msg import TailObstacle, TailTask
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.trajectories import trajectory_order

KINDS = ("reach", "strike", "wrap", "suspend", "pose", "release", "carry")
_SETTINGS = ("tolerance", "speed", "torque_share", "pull", "body_mass", "ready_time", "duration")
_OF_AN_OBJECT = ("object_mass", "rim")
_POSE_SETTINGS = ("angle_tolerance", "rate_tolerance")


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _given(message: Any, *names: str) -> dict[str, Any]:
    """The fields that are not zero."""
    values = {name: getattr(message, name) for name in names}
    values = {k: v if isinstance(v, float) else xyz(v) for k, v in values.items()}
    return {name: value for name, value in values.items() if np.any(value)}


class Request(NamedTuple):
    """A task, the names of the values that its message has set, and the message's obstacles."""

    task: Task
    given: frozenset[str]
    obstacles: tuple[Obstacle, ...]


def read_request(message: TailTask, tail: Tail, method: str = "spline") -> Request:
    task, given = read_task(message, tail, method), frozenset(_values(message))
    return Request(task, given, read_obstacles(message.obstacles))


def read_task(message: TailTask, tail: Tail, method: str = "spline") -> Task:
    if message.kind not in KINDS:
        raise InputError(unknown_name("task", message.kind, KINDS))
    if message.frame:
        raise InputError(
            f"its frame is {brief(message.frame)}, but only a goal's task may have one"
        )
    values = _values(message)
    if message.kind == "pose":
        return pose_task(
            tail, list(message.angles), message.preset, method, message.scaled, **values
        )
    if message.kind == "carry" and "destination" not in values:
        raise InputError("a carry needs a place, where the object is to end")
    return make_task(message.kind, values, tail if message.scaled else None)


def _values(message: TailTask) -> dict[str, Any]:
    """What a message sets, by the task's names."""
    values = _given(message, *_SETTINGS, *_OF_AN_OBJECT, "axis")
    if message.kind == "pose":
        return values | _given(message, *_POSE_SETTINGS)
    if any(xyz(message)) or message.kind not in ("release", "carry"):
        values["target"] = _place(message)
    if any(xyz(message.place)):
        values["destination"] = _place(message.place)
    if message.branch_radius and message.kind not in ("reach", "strike"):
        values["radius"] = message.branch_radius
    return values


def _place(vector: Any) -> tuple[float, ...]:
    return xyz(vector)[: 3 if vector.z else 2]


def fill(vector: Any, values: Sequence[float] | Array) -> None:
    """Set x, y and z, of which those that are left out are 0."""
    vector.x, vector.y, vector.z = map(float, (*values, 0, 0, 0)[:3])


def task_message(controller: Controller) -> TailTask:
    """A controller's task and obstacles. Its kind is empty for a custom task.

    What the message has no field for takes its default: the plain or the scaled, whichever fits.
    """
    values, kind = controller.task.flat(), controller.task.kind
    if kind not in KINDS:
        return TailTask()
    names = (*_SETTINGS, *_OF_AN_OBJECT, *_POSE_SETTINGS)
    fields = {name: float(values[name]) for name in names if name in values}
    message = TailTask(kind=kind, branch_radius=float(values.get("radius", 0)), **fields)
    message.angles = list(values.get("angles", ()))
    message.obstacles = [obstacle_message(each) for each in controller.obstacles]
    for vector, name in (
        (message, "target"),
        (message.place, "destination"),
        (message.axis, "axis"),
    ):
        fill(vector, values.get(name, ()))

    def differences(scaled: bool) -> int:
        message.scaled = scaled
        read = read_task(message, controller.tail).flat()
        return sum(value != read[name] for name, value in values.items())

    message.scaled = differences(True) < differences(False)
    return message


def obstacle_message(obstacle: Obstacle) -> TailObstacle:
    values = obstacle.flat()
    message = TailObstacle(kind=obstacle.kind, weightless=obstacle.weightless)
    message.radius, message.mass, message.rim = (
        float(values.get(name, 0)) for name in ("radius", "mass", "rim")
    )
    for name in ("position", "axis", "size"):
        fill(getattr(message, name), values.get(name, ()))
    return message


def read_obstacles(messages: Sequence[TailObstacle]) -> tuple[Obstacle, ...]:
    obstacles = []
    for message in messages:
        values = _given(message, "radius", "axis", "size", "mass", "rim")
        values["position"] = _place(message.position)
        if "size" in values:
            values["size"] = _place(message.size)
        if message.weightless:
            values["weightless"] = True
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

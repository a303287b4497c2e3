"""A bag's joint states or poses, as the table that a CSV file of them would give."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.bags.reading import Bag
from swinglab.errors import InputError

_FIELDS = {"": "position", "_rate": "velocity", "_effort": "effort"}


def path_table(bag: Bag) -> dict[str, Array]:
    """The columns x and y: of the odometry, or else of a stream of poses, or else the last Path."""
    if topics := bag.topics("Odometry"):
        poses = [m.pose for _, m in bag.messages(bag.only(topics, "odometry", "odom"))]
    elif topics := [each for each in bag.topics("PoseStamped") if not each.endswith("goal_pose")]:
        poses = [m for _, m in bag.messages(bag.only(topics, "poses", "pose"))]
    else:
        topic = bag.only(bag.topics("Path", lambda m: m.poses), "odometry, poses or paths", "path")
        poses = next(m.poses for _, m in reversed(list(bag.messages(topic))) if m.poses)
    table = {axis: np.array([getattr(p.pose.position, axis) for p in poses]) for axis in "xy"}
    return _finite(bag, table, table)


def joint_topic(bag: Bag, joints: Sequence[str]) -> str:
    topics = bag.topics("JointState", lambda m: _places(m.name, joints))
    return bag.only(topics, f"joint states for {', '.join(joints)}", "joint_states")


def joint_table(bag: Bag, joints: Sequence[str], optional: Collection[str]) -> dict[str, Array]:
    """The columns t and `joints`, and any of `optional` (JOINT_rate, JOINT_effort) that it has."""
    times, rows = [], []
    for time, message in bag.messages(joint_topic(bag, joints)):
        if places := _places(message.name, joints):
            fields = (getattr(message, field) for field in _FIELDS.values())
            absent = np.full(len(message.name), np.nan)
            rows.append([(each if len(each) == len(absent) else absent)[places] for each in fields])
            times.append(time)
    if (back := np.flatnonzero(np.diff(times) < 0)).size:
        raise InputError(f"{bag.path}: the stamps run backwards after {times[back[0]]:.3f} s")
    unique, first = np.unique(times, return_index=True)
    names = [joint + suffix for suffix in _FIELDS for joint in joints]
    table = dict(zip(names, np.reshape(rows, (len(rows), -1))[first].T, strict=True))
    given = [name for name in optional if name in table and np.isfinite(table[name]).all()]
    return {"t": unique} | _finite(bag, table, [*joints, *given])


def _places(names: Sequence[str], joints: Sequence[str]) -> list[int]:
    """Where each joint stands, by its own name or as a word of one, such as `left_elbow_joint`."""
    places = []
    for joint in joints:
        worded = [i for i, name in enumerate(names) if joint in re.split(r"[\W_]", name)]
        found = [names.index(joint)] if joint in names else worded
        if len(found) != 1:
            return []
        places += found
    return places


def _finite(bag: Bag, table: dict[str, Array], names: Collection[str]) -> dict[str, Array]:
    for name in names:
        if (bad := np.flatnonzero(~np.isfinite(table[name]))).size:
            raise InputError(f"{bag.path}, message {bad[0] + 1}: {name} must be a finite number")
    return {name: table[name] for name in names}

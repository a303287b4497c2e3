"""What a bag's `joint_trajectory` messages made the servos' targets do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.bags.reading import Bag, stamp_of
from swinglab.errors import InputError
from swinglab.trajectory import Trajectory
from swinglab.waypoints import CORNER, Waypoints


def played_trajectory(
    bag: Bag, joints: Sequence[str], origin: float, namespace: str = ""
) -> Trajectory:
    """The messages for these joints as one trajectory, whose times count from `origin`.

    Each takes the last one's place when it was recorded. One that a servo would refuse is passed
    over. If several robots have such joints, the one in `namespace` is meant.
    """
    topics = bag.topics("JointTrajectory", lambda m: sorted(m.joint_names) == sorted(joints))
    own = [topic for topic in topics if topic.startswith(f"{namespace}/")]
    topic = bag.only(own or topics, f"trajectories for {', '.join(joints)}", "joint_trajectory")
    played: list[list[Array]] = []
    playing, refusal = None, ""
    for recorded, message in bag.messages(topic, stamped=False):
        now = recorded - origin
        try:
            points = _waypoints(message, joints, (stamp_of(message) or recorded) - origin)
            if playing is None:
                playing = points.trajectory()
                continue
            state = playing.sample(now), playing.sample(now, 1)
            newer = points.led_in(now, playing).trajectory().entered(now, *state)
        except InputError as error:
            refusal = str(error)
            continue
        played.append([rows[playing.times < now] for rows in _rows(playing)])
        playing = newer
    if playing is None:
        raise InputError(f"{bag.path} has no servo targets on {topic}: {refusal}")
    try:
        return Trajectory(*map(np.concatenate, zip(*played, _rows(playing), strict=True)))
    except InputError as error:
        raise InputError(f"{bag.path}, {topic}: {error}") from None


def _rows(trajectory: Trajectory) -> list[Array]:
    return [trajectory.times, trajectory.positions, trajectory.velocities]


def _waypoints(message: Any, joints: Sequence[str], start: float) -> Waypoints:
    names = list(message.joint_names)
    if sorted(names) != sorted(joints) or not len(message.points):
        raise InputError("a message has other joints, or no points")
    order, absent = [names.index(joint) for joint in joints], np.full(len(names), np.nan)
    spans = [point.time_from_start for point in message.points]
    times = np.array([span.sec + span.nanosec * 1e-9 for span in spans])
    if not stamp_of(message) and list(times) == [0]:  # "go there at once"
        times += CORNER
    fields = (
        np.array(
            [row if len(row := getattr(p, name)) == len(names) else absent for p in message.points]
        )
        for name in Waypoints._fields[1:]
    )
    return Waypoints(start + times, *(field[:, order] for field in fields))

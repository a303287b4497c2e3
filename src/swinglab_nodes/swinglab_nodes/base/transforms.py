"""The newest transforms on `/tf` and `/tf_static`, as a tree in which to look frames up."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from swinglab.arbitration.results import UnavailableError
from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.node import RobotNode

_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOVING = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_MAX_FRAMES = 10_000
_LONGEST_LEAD = 10.0
"""A localiser dates a transform ahead to say how long it holds. A stamp that is more seconds ahead
than this is from another clock."""


def frame_name(name: str) -> str:
    """As tf2 reads it."""
    return name.removeprefix("/")


def matrix(place: Any, turn: Any) -> Array:
    """The 4 × 4 transform of a point or vector and a quaternion of any length."""
    quaternion = np.array([turn.x, turn.y, turn.z, turn.w])
    if not 1e-100 < np.abs(quaternion).max() < 1e100:
        raise InputError(f"the quaternion {tuple(quaternion.tolist())} gives no heading")
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    transform[:3, 3] = place.x, place.y, place.z
    return transform


def transform_message(transform: Array) -> Transform:
    """The inverse of `matrix`."""
    place, turn = transform[:3, 3].tolist(), Rotation.from_matrix(transform[:3, :3]).as_quat()
    return Transform(
        translation=Vector3(**dict(zip("xyz", place, strict=True))),
        rotation=Quaternion(**dict(zip("xyzw", turn.tolist(), strict=True))),
    )


@dataclass(frozen=True)
class _Edge:
    """A transform, and the ROS time and the steady time from which its age counts."""

    transform: TransformStamped
    ros_time: float = math.inf
    steady_time: float = math.inf

    @cached_property
    def pose(self) -> Array:
        return matrix(self.transform.transform.translation, self.transform.transform.rotation)

    @cached_property
    def parent(self) -> str:
        return frame_name(self.transform.header.frame_id)

    @property
    def static(self) -> bool:
        return self.ros_time == math.inf


class TransformTree:
    """`on_transform` hears of each one that comes.

    One on `/tf` has stopped when no other stamp has come for `timeout` seconds, of both ROS time
    and steady time, so that neither a paused simulator nor a fast one makes it seem old.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        on_transform: Callable[[TransformStamped], object] = bool,
        timeout: float = math.inf,
    ) -> None:
        self._edges: dict[str, _Edge] = {}
        self._node, self._on_transform, self.timeout = node, on_transform, timeout
        node.subscribe(TFMessage, "/tf_static", partial(self._hear, static=True), _STATIC)
        node.subscribe(TFMessage, "/tf", partial(self._hear, static=False), _MOVING)

    def _hear(self, message: TFMessage, static: bool) -> None:
        for each in message.transforms:
            last = self._edges.get(child := frame_name(each.child_frame_id))
            if last is None and len(self._edges) >= _MAX_FRAMES:
                raise InputError(f"there are more than {_MAX_FRAMES:,} frames")
            if static:
                self._edges[child] = _Edge(each)
            elif not (last and last.static and last.parent != frame_name(each.header.frame_id)):
                self._edges[child] = self._dated(each, last)
            self._on_transform(each)

    def _dated(self, transform: TransformStamped, last: _Edge | None) -> _Edge:
        """A localiser that has lost its sensor may go on sending its last stamp."""
        stamp, now = to_seconds(transform.header.stamp), self._node.now()
        if stamp and last and last.transform.header.stamp == transform.header.stamp:
            return replace(last, transform=transform)
        holds_until = stamp if now < stamp < now + _LONGEST_LEAD else now
        return _Edge(transform, holds_until, time.monotonic())

    def ancestors(self, frame: str, static: bool = False) -> list[str]:
        """The frame itself, and so on up to its root, or as far as the transforms are `static`."""
        chain = [frame]
        while (edge := self._edges.get(chain[-1])) and edge.parent not in chain:
            if static and not edge.static:
                break
            chain.append(edge.parent)
        return chain

    def between(self, frame: str, other: str) -> tuple[list[str], list[str]] | None:
        """The frames from each of the two up to the first that they share, if there is one."""
        up, down = self.ancestors(frame), self.ancestors(other)
        if (shared := next((each for each in up if each in down), None)) is None:
            return None
        return up[: up.index(shared) + 1], down[: down.index(shared) + 1]

    def pose(self, frame: str, seen_from: str) -> Array | None:
        """The 4 × 4 pose of one frame in another, or None if nothing connects them."""
        if frame == seen_from:
            return np.eye(4)
        if (chains := self.between(frame, seen_from)) is None:
            return None
        there, here = (self._product(chain[:-1]) for chain in chains)
        if not np.isfinite([there, here]).all():
            raise InputError(f"the transform from '{seen_from}' to '{frame}' is not finite")
        return np.asarray(np.linalg.solve(here, there), float)

    def require_fresh(self, frame: str, other: str) -> None:
        """Raise an UnavailableError if a transform between the two frames has stopped."""
        if child := self._stopped(frame, other):
            raise UnavailableError(
                f"the transform from '{self._edges[child].parent}' to '{child}' has stopped: "
                f"/tf has had no newer one for over {self.timeout:g} s"
            )

    def is_fresh(self, frame: str, other: str) -> bool:
        return not self._stopped(frame, other)

    def _stopped(self, frame: str, other: str) -> str:
        """The child of the first transform between the two that has stopped, or empty text."""
        up, down = self.between(frame, other) or ([], [])
        for child in (*up[:-1], *down[:-1]):
            edge = self._edges[child]
            ages = self._node.now() - edge.ros_time, time.monotonic() - edge.steady_time
            if min(ages) > self.timeout:
                return child
        return ""

    def stamp(self, frame: str, other: str) -> float | None:
        """The time that `frame` was last placed for, on the branch that leads to it from `other`.

        It is None if all the transforms of that branch are static.
        """
        up, _ = self.between(frame, other) or ([], [])
        moving = [self._edges[child] for child in up[:-1] if not self._edges[child].static]
        return min((to_seconds(each.transform.header.stamp) for each in moving), default=None)

    def _product(self, chain: list[str]) -> Array:
        product = np.eye(4)
        for child in chain:
            product = self._edges[child].pose @ product
        return product

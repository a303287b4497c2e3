"""The newest transforms on `/tf` and `/tf_static`, as a tree in which to look frames up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab_nodes.base.node import RobotNode
from tf2_msgs.msg import TFMessage

_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOVING = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_MAX_FRAMES = 10_000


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


class TransformTree:
    """`on_transform` hears of each one that comes."""

    def __init__(
        self, node: RobotNode[Any], on_transform: Callable[[TransformStamped], object] = bool
    ) -> None:
        self._edges: dict[str, TransformStamped] = {}
        self._on_transform = on_transform
        node.subscribe(TFMessage, "/tf_static", self._hear, _STATIC)
        node.subscribe(TFMessage, "/tf", self._hear, _MOVING)

    def _hear(self, message: TFMessage) -> None:
        for each in message.transforms:
            child = frame_name(each.child_frame_id)
            if len(self._edges) < _MAX_FRAMES or child in self._edges:
                self._edges[child] = each
            self._on_transform(each)

    def ancestors(self, frame: str) -> list[str]:
        """The frame itself, and so on up to its root."""
        chain = [frame]
        while (edge := self._edges.get(chain[-1])) and (
            parent := frame_name(edge.header.frame_id)
        ) not in chain:
            chain.append(parent)
        return chain

    def pose(self, frame: str, seen_from: str) -> Array | None:
        """The 4 × 4 pose of one frame in another, or None if nothing connects them."""
        up, down = self.ancestors(frame), self.ancestors(seen_from)
        if (shared := next((each for each in up if each in down), None)) is None:
            return None
        there, here = (self._product(chain[: chain.index(shared)]) for chain in (up, down))
        if not np.isfinite([there, here]).all():
            raise InputError(f"the transform from '{seen_from}' to '{frame}' is not finite")
        return np.asarray(np.linalg.solve(here, there), float)

    def _product(self, chain: list[str]) -> Array:
        product = np.eye(4)
        for child in chain:
            transform = self._edges[child].transform
            product = matrix(transform.translation, transform.rotation) @ product
        return product

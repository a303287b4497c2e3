"""Poses in any frame, brought onto the floor of the odometry's frame."""

import contextlib
import math
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Pose
from nav_msgs.msg import Path

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.model.board import State
from swinglab_nodes.base.transforms import TransformTree, frame_name, matrix
from swinglab_nodes.snakeboard.poses import read_pose

_LEVEL = 1e-6


class Frames:
    """`odom` and `body` name the odometry's two frames, and `board` gives the pose between them.

    The frames in `aliases` stand for `odom` for as long as TF does not connect them to it.
    """

    def __init__(
        self, tree: TransformTree, odom: str, body: str, board: Callable[[], State]
    ) -> None:
        self.odom, self.body, self._tree, self._board = odom, body, tree, board
        self.aliases: set[str] = set()

    def connected(self, name: str) -> bool:
        return self._tree.pose(frame_name(name), self.odom) is not None

    def anchor(self, name: str) -> tuple[Frame, Array]:
        """A frame on the floor that follows `name`, and the 4 × 4 pose of `name` in it.

        One that is tilted or rides on the board is taken as it is now, and not followed.
        """
        name = frame_name(name) or self.odom
        pose = self._pose(name)
        if name == self.odom or self._rides(name) or pose[2, 2] < 1 - _LEVEL:
            return State, pose
        last = [flattened(pose).checked(f"the frame '{name}':")]

        def follow() -> State:
            with contextlib.suppress(InputError):  # a bad transform leaves it where it was
                last[0] = flattened(self._pose(name)).checked(name)
            return last[0]

        return follow, np.eye(4)

    def locate(self, pose: Pose, name: str, what: str) -> tuple[State, Frame]:
        """A pose that an error calls `what`, and the frame on the floor that it is in."""
        read_pose(pose, what)
        frame, offset = self.anchor(name)
        height = pose.position.z if math.isfinite(pose.position.z) else 0.0
        given = matrix(pose.position, pose.orientation)
        given[2, 3] = height
        return flattened(offset @ given).checked(what), frame

    def points(self, path: Path) -> tuple[Array, Frame]:
        """Rows of x and y. A pose is in its own frame, or in the path's if it names none."""
        names = [frame_name(each.header.frame_id or path.header.frame_id) for each in path.poses]
        rows = np.array([(p.x, p.y, p.z, 1.0) for p in (each.pose.position for each in path.poses)])
        if not np.isfinite(rows).all():
            raise InputError("the path's positions must be finite")
        frame, offset = self.anchor(names[-1] if names else "")
        for name in set(names):
            into = (
                offset if name == names[-1] else np.linalg.solve(_solid(frame()), self._pose(name))
            )
            chosen = np.equal(names, name)
            rows[chosen] = rows[chosen] @ into.T
        return rows.reshape(-1, 4)[:, :2], frame

    def up(self, name: str) -> Array:
        """The board's z axis in a frame that rides on it, or that frame's own if TF lacks it."""
        pose = self._tree.pose(frame_name(name), self.body)
        return np.eye(3)[2] if pose is None else pose[2, :3]

    def _rides(self, name: str) -> bool:
        return self.body in self._tree.ancestors(name)

    def _pose(self, name: str) -> Array:
        if self._rides(name) and (mount := self._tree.pose(name, self.body)) is not None:
            return _solid(self._board()) @ mount
        if (pose := self._tree.pose(name or self.odom, self.odom)) is not None:
            return pose
        if name in self.aliases:
            return np.eye(4)
        raise InputError(
            f"the frame is '{name}', which /tf and /tf_static do not connect to '{self.odom}'"
        )


def flattened(pose: Array) -> State:
    """A 4 × 4 pose, as seen from above."""
    return State(float(pose[0, 3]), float(pose[1, 3]), math.atan2(pose[1, 0], pose[0, 0]))


def _solid(state: State) -> Array:
    cos, sin = math.cos(state.theta), math.sin(state.theta)
    return np.array([[cos, -sin, 0, state.x], [sin, cos, 0, state.y], [0, 0, 1, 0], [0, 0, 0, 1]])

"""Poses in any frame, brought onto the floor of the odometry's frame."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Pose
from nav_msgs.msg import Path

from swinglab.arrays import Array
from swinglab.errors import InputError, SwinglabError
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.model.board import State
from swinglab_nodes.base.transforms import TransformTree, frame_name, matrix
from swinglab_nodes.snakeboard.poses import read_pose

_LEVEL = 1e-6


class Frames:
    """`odom` and `body` name the odometry's two frames, and `board` gives the pose between them.

    The frames in `aliases` stand for `odom` for as long as TF does not connect them to it.

    Attributes:
        faults: Why frames that are being followed can no longer be, until the owner takes them out.
        of_map: The frame of the map in use.
    """

    def __init__(
        self, tree: TransformTree, odom: str, body: str, board: Callable[[], State]
    ) -> None:
        self.odom, self.body, self._tree, self._board = odom, body, tree, board
        self.aliases: set[str] = set()
        self.faults: deque[str] = deque(maxlen=10)
        self.of_map = ""

    def connected(self, name: str) -> bool:
        return self._tree.between(frame_name(name), self.odom) is not None

    def require_fresh(self, name: str) -> None:
        """Refuse a frame that is placed by a transform that has stopped."""
        name = frame_name(name) or self.odom
        self._tree.require_fresh(name, self.body if self._rides(name) else self.odom)

    @property
    def map_problem(self) -> str:
        """Why the map's place is not known, or empty text."""
        try:
            self.require_fresh(self.of_map)
        except SwinglabError as error:
            return f"the map cannot be placed, since {error}"
        return ""

    def anchor(self, name: str) -> tuple[Frame, Array]:
        """A frame on the floor that follows `name`, and the 4 × 4 pose of `name` in it.

        One that is tilted or rides on the board is taken as it is now, and not followed.
        """
        name = frame_name(name) or self.odom
        pose = self._pose(name)
        if name == self.odom or self._rides(name) or pose[2, 2] < 1 - _LEVEL:
            return State, pose
        last, failed = flattened(pose).checked(f"the frame '{name}':"), False

        def follow() -> State:
            """A transform that is bad or has stopped leaves the frame where it was."""
            nonlocal last, failed
            try:
                last = flattened(self._pose(name)).checked(f"the frame '{name}':")
                self.require_fresh(name)
                failed = False
            except SwinglabError as error:
                if not failed:
                    self.faults.append(str(error))
                failed = True
            return last

        return follow, np.eye(4)

    def locate(self, pose: Pose, name: str, what: str) -> tuple[State, Frame]:
        """A pose that an error calls `what`, and the frame on the floor that it is in."""
        state = read_pose(pose, what)
        if frame_name(name) in ("", self.odom):
            return state, State
        self.require_fresh(name)
        frame, offset = self.anchor(name)
        return flattened(offset @ pose_matrix(pose)).checked(what), frame

    def points(self, path: Path) -> tuple[Array, Frame]:
        """Rows of x and y. A pose is in its own frame, or in the path's if it names none."""
        names = [frame_name(each.header.frame_id or path.header.frame_id) for each in path.poses]
        rows = np.array([(p.x, p.y, p.z, 1.0) for p in (each.pose.position for each in path.poses)])
        if not np.isfinite(rows).all():
            raise InputError("the path's positions must be finite")
        frame, offset = self.anchor(names[-1] if names else "")
        for name in set(names):
            self.require_fresh(name)
            into = (
                offset if name == names[-1] else np.linalg.solve(solid(frame()), self._pose(name))
            )
            chosen = np.equal(names, name)
            rows[chosen] = rows[chosen] @ into.T
        return rows.reshape(-1, 4)[:, :2], frame

    def mount(self, name: str) -> Array | None:
        """The 4 × 4 pose on the board of a frame that rides on it, or None for any other."""
        if not self._rides(name := frame_name(name)):
            return None
        self._tree.require_fresh(name, self.body)
        return self._tree.pose(name, self.body)

    def dated(self, name: str) -> tuple[Array, float | None]:
        """The 4 × 4 pose of a frame in the odometry's, and its stamp unless it is fixed there."""
        pose = self._pose(name)
        self.require_fresh(name)
        return pose, self._tree.stamp(name, self.odom)

    @property
    def top(self) -> str:
        """The topmost frame that is fixed to the board, such as `base_footprint`."""
        chain = self._tree.ancestors(self.body, static=True)
        return self.body if self.odom in chain else chain[-1]

    def _rides(self, name: str) -> bool:
        return self.top in self._tree.ancestors(name)

    def _pose(self, name: str) -> Array:
        if self._rides(name) and (mount := self._tree.pose(name, self.body)) is not None:
            return solid(self._board()) @ mount
        if (pose := self._tree.pose(name or self.odom, self.odom)) is not None:
            return pose
        if name in self.aliases:
            return np.eye(4)
        raise InputError(
            f"the frame is '{name}', which /tf and /tf_static do not connect to '{self.odom}'"
        )


def pose_matrix(pose: Pose) -> Array:
    """A pose as a 4 × 4 transform. A planar sensor may leave its height undefined."""
    given = matrix(pose.position, pose.orientation)
    given[2, 3] = pose.position.z if math.isfinite(pose.position.z) else 0.0
    return given


def flattened(pose: Array) -> State:
    """A 4 × 4 pose, as seen from above."""
    return State(float(pose[0, 3]), float(pose[1, 3]), math.atan2(pose[1, 0], pose[0, 0]))


def solid(state: State) -> Array:
    """The 4 × 4 pose of a state on the floor."""
    cos, sin = math.cos(state.theta), math.sin(state.theta)
    return np.array([[cos, -sin, 0, state.x], [sin, cos, 0, state.y], [0, 0, 1, 0], [0, 0, 0, 1]])

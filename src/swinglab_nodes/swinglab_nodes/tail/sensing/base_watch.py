"""The base of a tail that rides on a larger robot, as TF shows it."""

import copy
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.tail.mounting import BaseMotion, tolerance
from swinglab.tail.planning.tasks import TargetTask, Task
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.msg import TailTask
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.transforms import TransformTree, frame_name
from swinglab_nodes.own_model import publish_mount
from swinglab_nodes.tail.messages import fill, xyz


class Anchor(NamedTuple):
    """A frame that a task's places are fixed in, and its pose in `plane` when they were read."""

    frame: str
    pose: Array


class BaseWatch:
    """The base moves if a transform on `/tf` leads to `plane`. Its motion is taken in `odom`, where
    that is above it, since a localiser's corrections are no motion.
    """

    def __init__(self, node: RobotNode[ControllerSearchParameters]) -> None:
        link = f"{node.settings.prefix}plane"
        self._node, self.plane, self._motion = node, node.frame(link), BaseMotion()
        self.tree = TransformTree(node, timeout=node.settings.target_timeout)
        self._ground, self._stamp = self.plane, 0.0
        publish_mount(node, "tail", link)

    def look(self) -> None:
        """Call this with each joint state."""
        self.tree.timeout = self._node.settings.target_timeout
        chain = self.tree.ancestors(self.plane)
        ground = next((each for each in chain if each.rpartition("/")[2] == "odom"), chain[-1])
        if ground != self._ground:
            self._ground, self._motion = ground, BaseMotion()
        stamp = self.tree.stamp(self.plane, ground)
        if stamp is not None and stamp != self._stamp:
            self._stamp = stamp
            self._motion.observe(stamp, self._newest(self.plane, ground))

    def _newest(self, frame: str, seen_from: str) -> Array:
        if (pose := self.tree.pose(frame, seen_from)) is None:
            raise InputError(
                f"/tf and /tf_static do not connect its frame '{frame}' to '{self.plane}'"
            )
        return pose

    def pose(self, frame: str) -> Array:
        """The newest 4 × 4 pose of a frame in `plane`."""
        self.tree.require_fresh(frame, self.plane)
        return self._newest(frame, self.plane)

    def _is_outside(self, frame: str) -> bool:
        """Whether a frame stays behind when the base moves."""
        _, from_plane = self.tree.between(frame, self.plane) or ([], [])
        return self._ground in from_plane and self._motion.is_known

    def _resting_pose(self, frame: str) -> Array:
        """As `pose`, but without the odometry's noise."""
        pose = self.pose(frame)
        if not self._is_outside(frame):
            return pose
        return np.asarray(np.linalg.solve(self._motion.pose, self._newest(frame, self._ground)))

    def placed(self, given: TailTask) -> tuple[TailTask, Anchor | None]:
        """The same task in `plane`, and what it is fixed to if that is another frame."""
        task, frame = copy.deepcopy(given), frame_name(given.frame)
        task.frame = ""
        if frame in ("", self.plane):
            return task, None
        pose = self._resting_pose(frame)
        has_target = any(xyz(task)) or task.kind not in ("release", "carry", "pose")
        moved = [(task, 1.0)] * has_target + [(task.place, 1.0)] * any(xyz(task.place))
        for vector, weight in (*moved, (task.axis, 0.0)):
            fill(vector, (pose[:3] @ (*xyz(vector), weight)).round(9))
        return task, Anchor(frame, pose)

    def anchor(self, task: Task | None, anchor: Anchor | None) -> Anchor | None:
        """A branch or an object does not ride along, whichever frame its task was given in."""
        if anchor or not (task and task.branch and self._is_outside(self._ground)):
            return anchor
        return Anchor(self._ground, self._resting_pose(self._ground))

    def shift(self, task: Task | None, anchor: Anchor | None) -> float:
        """How far the task's place has moved in `plane` (m). Raises if that has spoilt the task."""
        if not (anchor and isinstance(task, TargetTask)):
            return 0.0
        then = np.append(task.point, 1)
        now = self._resting_pose(anchor.frame) @ np.linalg.solve(anchor.pose, then)
        shift, most = float(np.linalg.norm(now - then)), tolerance(self._node.settings.tail, task)
        if shift > most:
            raise InfeasibleError(
                f"the base has moved in '{anchor.frame}' since the search, which shifts the target "
                f"by {shift:.2g} m, and {most:.2g} m is allowed: search again"
            )
        return shift

    def require_in_reach(self, task: Task | None, anchor: Anchor | None) -> None:
        """Refuse a task whose place the base is leaving, or has left."""
        if anchor and isinstance(task, TargetTask) and self._is_outside(anchor.frame):
            self._motion.require_still(self._node.settings.tail, task)
        self.shift(task, anchor)

    def require_steady(self, task: Task | None = None) -> None:
        """Refuse a task that the base's acceleration would spoil, as far as that is known."""
        if self.tree.is_fresh(self.plane, self._ground):
            self._motion.require_steady(self._node.settings.tail, task)

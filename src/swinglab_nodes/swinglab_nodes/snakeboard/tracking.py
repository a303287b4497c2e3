"""What the planner knows of the board: its latest reading, and the frames around it."""

from collections.abc import Callable
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.board import State
from swinglab.snakeboard.contract import Reading
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.conversions import read_joint_state, to_seconds
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import SENSOR
from swinglab_nodes.silence import SilenceWatch
from swinglab_nodes.snakeboard.poses import heading, read_pose
from tf2_msgs.msg import TFMessage

_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Frames(dict[str, State]):
    """The frames in which a goal may be given, and where each lies in the odometry's."""

    def __missing__(self, frame: str) -> State:
        known = " or ".join(f"'{name}'" for name in self if name)
        raise InputError(f"the frame is '{frame}', but must be {known}")


class Tracker:
    """Joins `odom` and `joint_states` into readings."""

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        on_reading: Callable[[Reading], None],
        on_loss: Callable[[str], None],
    ) -> None:
        self._node, self._on_reading, self._on_loss = node, on_reading, on_loss
        self._joints: tuple[Array, Array] | None = None
        self._reading: Reading | None = None
        self._anchors: dict[str, Any] = {}
        self._body_frame = ""
        self.frame = ""
        self.watches = [
            SilenceWatch(node, topic, node.settings.peer_timeout, on_loss)
            for topic in ("odom", "joint_states")
        ]
        node.subscribe(Odometry, "odom", self._on_odometry, SENSOR)
        node.subscribe(JointState, "joint_states", self._on_joint_state, SENSOR)
        node.subscribe(TFMessage, "/tf_static", self._on_static, _STATIC)

    @property
    def reading(self) -> Reading:
        for watch in self.watches:
            watch.require_fresh()
        assert self._reading is not None
        return self._reading

    def frames(self) -> Frames:
        """The odometry's own, the board's as it is now, and any that holds the odometry's still."""
        frames = Frames({"": State(), self.frame: State(), self._body_frame: self.reading.state})
        if anchor := self._anchors.get(self.frame):
            shift, turn = anchor.transform.translation, heading(anchor.transform.rotation)
            frames[anchor.header.frame_id] = State().seen_from(State(shift.x, shift.y, turn))
        return frames

    def _on_static(self, message: TFMessage) -> None:
        self._anchors |= {each.child_frame_id: each for each in message.transforms}

    def _on_joint_state(self, message: JointState) -> None:
        if joints := read_joint_state(message, self._node.settings.joints):
            self._joints = joints
            self.watches[1].heard()

    def _on_odometry(self, message: Odometry) -> None:
        twist, last = message.twist.twist, self._reading
        time = to_seconds(message.header.stamp) or self._node.now()
        state = read_pose(message.pose.pose, "odometry's", twist.linear.x)
        others = (checked("odometry's twist", each) for each in (twist.linear.y, twist.angular.z))
        if last and time < last.time - 1:
            self._on_loss("odometry's time has run backwards")
        elif last and time <= last.time:
            return
        if self._joints:
            self._reading = Reading(time, state, next(others), next(others), *self._joints)
            self.frame, self._body_frame = message.header.frame_id, message.child_frame_id
            self.watches[0].heard()
            self._on_reading(self._reading)

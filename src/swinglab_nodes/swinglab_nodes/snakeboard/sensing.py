"""From the sensors' topics to the estimator, and from there to `estimate` and `/tf`."""

import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs import msg
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

from swinglab.arbitration.results import UnavailableError
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.contract import Gyro, Joints, Odometry
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.estimation.tuning import TUNING
from swinglab.snakeboard.model.board import MAX_SPEED, OVERSPEED, State
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base import joint_feed
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.transforms import TransformTree, frame_name
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.snakeboard import poses
from swinglab_nodes.snakeboard.frames import Frames
from tf2_msgs.msg import TFMessage

_STREAM = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_YIELD_TIME = 1.0
"""For this many seconds after it was heard, odometry outranks poses, and another's TF ours."""
_PUBLISH_PERIOD = 0.015


class Sensing:
    """The estimator's times count from `origin`, the first joint state's stamp."""

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        pilot: Pilot,
        on_joints: Callable[[], None],
        on_loss: Callable[[str], None],
        on_blindness: Callable[[str], None],
    ) -> None:
        self._node, self._pilot, self._on_joints, self._on_loss = node, pilot, on_joints, on_loss
        self.origin = self._reset_at = self._published_at = 0.0
        self._odometry_at, self._other_tf_at = -math.inf, time.monotonic()
        self._joints: joint_feed.Joints | None = None
        self._own_tf: deque[TransformStamped] = deque(maxlen=200)
        tree = TransformTree(node, self._on_transform)
        self.frames = Frames(tree, node.frame("odom"), node.frame("base_link"), lambda: self.pose)
        timeout = node.settings.peer_timeout
        self.located = SilenceWatch(node, "odom", timeout, on_blindness)
        self.jointed = SilenceWatch(node, "joint_states", timeout)
        self._estimates = node.create_publisher(msg.Odometry, "estimate", RELIABLE)
        self._tf = node.launch_settings.publish_tf and node.create_publisher(
            TFMessage, "/tf", RELIABLE
        )
        node.subscribe(msg.Odometry, "odom", self._on_odometry, _STREAM)
        node.subscribe(PoseStamped, "pose", self._on_pose, _STREAM)
        node.subscribe(Imu, "imu", self._on_imu, _STREAM)
        max_rate = OVERSPEED * node.settings.limits.rate
        joint_feed.JointFeed(node, node.settings.joints, max_rate, self._hear_joints, _STREAM)

    @property
    def pose(self) -> State:
        self.require_ready()
        return self._pilot.estimator.estimate.pose

    def require_ready(self) -> None:
        for watch in (self.located, self.jointed):
            watch.require_fresh()
        if not self._pilot.estimator.ready:
            raise UnavailableError("the board has not been located since it was reset")

    def start_again(self, reset_at: float) -> None:
        """The board was put somewhere else at this ROS time, so older readings no longer hold."""
        self._pilot.forget()
        self._reset_at = reset_at

    def _is_outdated(self, stamp: float) -> bool:
        return self._reset_at - 1 < stamp <= self._reset_at

    def _hear_joints(self, joints: joint_feed.Joints) -> None:
        self.jointed.heard()
        if self._is_outdated(joints.stamp):
            return
        last, self._joints, rates = self._joints, joints, joints.rates
        if last and joints.stamp < last.stamp - 1:
            self._on_loss("the joints' time has run backwards")
            self._pilot.forget()
        elif last and joints.stamp > last.stamp and not (rates.any() or last.rates.any()):
            rates = (joints.angles - last.angles) / (joints.stamp - last.stamp)  # none are given
            rates *= np.abs(rates).max() <= 2 * self._node.settings.limits.rate
        self.origin = self.origin or joints.stamp
        self._pilot.estimator.hear_joints(Joints(joints.stamp - self.origin, joints.angles, rates))
        self._on_joints()
        if self._pilot.estimator.ready and time.monotonic() > self._published_at + _PUBLISH_PERIOD:
            self._publish(joints.stamp)

    def _on_odometry(self, message: msg.Odometry) -> None:
        speeds = message.twist.twist
        twist = [
            _speed("odometry's twist", v)
            for v in (speeds.linear.x, speeds.linear.y, speeds.angular.z)
        ]
        pose = poses.read_pose(message.pose.pose, "odometry's")
        if self._measure(message.header, pose, np.array(twist)):
            self._odometry_at, frames = time.monotonic(), self.frames
            frames.odom = frame_name(message.header.frame_id) or frames.odom
            frames.body = frame_name(message.child_frame_id) or frames.body

    def _on_pose(self, message: PoseStamped) -> None:
        if time.monotonic() > self._odometry_at + _YIELD_TIME:
            self.frames.aliases.add(name := frame_name(message.header.frame_id))
            pose, frame = self.frames.locate(message.pose, name, "the pose's")
            self._measure(message.header, frame().then(pose), None)

    def _measure(self, stamped: Header, pose: State, twist: np.ndarray | None) -> bool:
        if (moment := self._time(stamped)) is None:
            return False
        self._pilot.estimator.measure(Odometry(moment, np.array(pose[:3]), twist))
        self.located.heard()
        return True

    def _on_imu(self, message: Imu) -> None:
        rates = message.angular_velocity
        turning = self.frames.up(message.header.frame_id) @ (rates.x, rates.y, rates.z)
        moment = self._time(message.header)
        if (
            moment is not None and message.angular_velocity_covariance[0] >= 0
        ):  # else it has no gyro
            self._pilot.estimator.measure(Gyro(moment, _speed("the IMU's turning rate", turning)))

    def _time(self, stamped: Header) -> float | None:
        stamp = to_seconds(stamped.stamp) or self._node.now()
        if self._joints is None or self._is_outdated(stamp):
            return None
        if abs(gap := stamp - self._joints.stamp) > TUNING.max_age * max(
            1, self._node.launch_settings.speed
        ):
            raise InputError(
                f"its stamp is {gap:+.3g} s from the joint states'; are the clocks in step?"
            )
        return stamp - self.origin

    def _on_transform(self, transform: TransformStamped) -> None:
        if frame_name(transform.child_frame_id) != self.frames.body:
            return
        if transform in self._own_tf:
            self._own_tf.remove(transform)
        else:
            self._other_tf_at = time.monotonic()

    def _publish(self, stamp: float) -> None:
        estimate, frames = self._pilot.estimator.estimate, self.frames
        self._published_at = now = time.monotonic()
        message = poses.odometry_message(
            header(stamp, frames.odom), frames.body, estimate.pose, estimate.twist
        )
        spread = estimate.direction * estimate.speed_error
        message.pose.covariance = poses.covariance_message(estimate.covariance[:3, :3])
        message.twist.covariance = poses.covariance_message(np.outer(spread, spread))
        self._estimates.publish(message)
        if self._tf and now > self._other_tf_at + _YIELD_TIME:
            self._own_tf.append(poses.transform_message(message))
            self._tf.publish(TFMessage(transforms=[self._own_tf[-1]]))


def _speed(name: str, value: float) -> float:
    return checked(name, value, at_least=-MAX_SPEED, at_most=MAX_SPEED)

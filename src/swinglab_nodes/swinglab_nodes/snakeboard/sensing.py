"""From the sensors' topics to the estimator, and from there to `estimate` and `/tf`."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs import msg
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from swinglab.arbitration.results import UnavailableError
from swinglab.arrays import Array
from swinglab.errors import InputError, SwinglabError
from swinglab.parameters import checked
from swinglab.snakeboard.contract import Gyro, Joints, Odometry
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.estimation.covariance import EstimateSpread
from swinglab.snakeboard.estimation.estimator import Jump
from swinglab.snakeboard.estimation.mounts import at_centre
from swinglab.snakeboard.estimation.tuning import TUNING
from swinglab.snakeboard.model.board import MAX_SPEED, OVERSPEED, State
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base import joint_feed
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.transforms import TransformTree, frame_name, transform_message
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.snakeboard import poses
from swinglab_nodes.snakeboard.frames import Frames, pose_matrix, solid
from swinglab_nodes.snakeboard.second_type import SecondType

_STREAM = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_YIELD_TIME = 1.0
"""For this many seconds after it was heard, odometry outranks poses, and another's TF ours."""
_PUBLISH_PERIOD = 0.015
_PAST_POSES = 100
_CENTRES = ("base_link", "base_footprint")
"""Odometry of a frame with such a name is the board's own, unless TF says where that frame is."""


class Sensing:
    """The estimator's times count from `origin`, the first joint state's stamp.

    `on_fault` hears why a ride must be braked: the odometry has fallen silent or jumped, or a
    transform that the ride depends on has stopped. After `on_loss` it cannot even be braked.
    """

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        pilot: Pilot,
        on_joints: Callable[[], None],
        on_loss: Callable[[str], None],
        on_fault: Callable[[str], None],
    ) -> None:
        self._node, self._pilot, self._on_joints, self._on_loss = node, pilot, on_joints, on_loss
        self._on_fault = on_fault
        self._jump: Jump | None = None
        self._spread = EstimateSpread()
        self.origin = self._reset_at = self._published_at = 0.0
        self._odometry_at, self._other_tf_at = -math.inf, time.monotonic()
        self._joints: joint_feed.Joints | None = None
        self._own_tf: deque[TransformStamped] = deque(maxlen=200)
        timeout = node.settings.peer_timeout
        tree = TransformTree(node, self._on_transform, timeout)
        self.frames = Frames(tree, node.frame("odom"), node.frame("base_link"), lambda: self.pose)
        self.located = SilenceWatch(node, "odom", timeout, on_fault)
        self.jointed = SilenceWatch(node, "joint_states", timeout)
        self._estimates = node.create_publisher(msg.Odometry, "estimate", RELIABLE)
        self._tf = node.launch_settings.publish_tf and node.create_publisher(
            TFMessage, "/tf", RELIABLE
        )
        node.subscribe(msg.Odometry, "odom", partial(self._locate_by, self._on_odometry), _STREAM)
        on_pose = partial(self._locate_by, self._on_pose)
        node.subscribe(PoseStamped, "pose", on_pose, _STREAM)
        SecondType(node, PoseWithCovarianceStamped, "pose", on_pose, _STREAM)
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
        if problem := self.frames.map_problem:
            raise UnavailableError(problem)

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
        self._tell_problems()
        self._on_joints()
        if self._pilot.estimator.ready and time.monotonic() > self._published_at + _PUBLISH_PERIOD:
            self._publish(joints.stamp)

    def _tell_problems(self) -> None:
        """Pass on what must end a ride, and show what is being left out."""
        estimator, diagnostics = self._pilot.estimator, self._node.diagnostics
        faults = self.frames.faults
        if estimator.jump is not self._jump:
            self._jump = estimator.jump
            faults.extend([self._jump.reason] if self._jump else [])
        while faults:
            diagnostics.report("fault", reason := faults.popleft())
            self._on_fault(reason)
        for problem in estimator.disagreements:
            diagnostics.report(problem, problem)
        for remark in estimator.dropped:
            diagnostics.report(remark, remark, warning=False)
        estimator.dropped.clear()
        if findings := estimator.findings:
            diagnostics.show("offsets", f"allowed for: {'; '.join(findings)}", warning=False)

    def _locate_by(self, read: Callable[[Any], None], message: Any) -> None:
        try:
            read(message)
        except SwinglabError as error:
            self.located.refused(str(error))
            raise

    def _on_odometry(self, message: msg.Odometry) -> None:
        if (moment := self.moment(message.header)) is None:
            return
        speeds, frames = message.twist.twist, self.frames
        if (mount := self._mount(frame_name(message.child_frame_id))) is None:
            pose = poses.read_pose(message.pose.pose, "odometry's")
            twist = np.array([speeds.linear.x, speeds.linear.y, speeds.angular.z])
        else:
            linear, angular = (np.array([v.x, v.y, v.z]) for v in (speeds.linear, speeds.angular))
            place, twist = at_centre(pose_matrix(message.pose.pose), linear, angular, mount)
            pose = State(*place).checked("odometry's")
        if not (usable := bool((np.abs(twist) <= MAX_SPEED).all())):
            text = f"the odometry's twist is not used, since it is not within ±{MAX_SPEED:g}"
            self._node.diagnostics.report("twist", text)
        self._measure(moment, pose, twist if usable else None)
        self._spread.hear(message.pose.covariance[[0, 7, 35]])
        self._odometry_at = time.monotonic()
        frames.odom = frame_name(message.header.frame_id) or frames.odom

    def _mount(self, child: str) -> Array | None:
        """The pose on the board of the odometry's child frame, or None for the board's own."""
        frames = self.frames
        frames.body = self._node.frame("base_link")
        if child in ("", frames.body):
            return None
        if (mount := frames.mount(child)) is not None:
            return mount
        if child.rpartition("/")[2] not in _CENTRES:
            raise InputError(
                f"the odometry's child_frame_id is '{child}', which /tf and /tf_static do not "
                f"place on '{frames.body}', the board's centre"
            )
        frames.body = child
        return None

    def _on_pose(self, message: PoseStamped | PoseWithCovarianceStamped) -> None:
        if time.monotonic() <= self._odometry_at + _YIELD_TIME:
            self._node.diagnostics.report("pose", "pose is not used while odom is", warning=False)
        elif (moment := self.moment(message.header)) is not None:
            self.frames.aliases.add(name := frame_name(message.header.frame_id))
            given = getattr(message.pose, "pose", message.pose)
            pose, frame = self.frames.locate(given, name, "the pose's")
            self._measure(moment, frame().then(pose), None)

    def _measure(self, moment: float, pose: State, twist: Array | None) -> None:
        self._pilot.estimator.measure(Odometry(moment, np.array(pose[:3]), twist))
        self.located.heard()

    def _on_imu(self, message: Imu) -> None:
        """One that TF does not place is taken to be upright, which the estimator checks."""
        if message.angular_velocity_covariance[0] < 0:
            text = "imu is not used, since it says that it has no gyro"
            self._node.diagnostics.report("imu", text, warning=False)
        elif (moment := self.moment(message.header)) is not None:
            rates, name = message.angular_velocity, frame_name(message.header.frame_id)
            mount = None if name == self.frames.body else self.frames.mount(name)
            turning = rates.z if mount is None else mount[2, :3] @ (rates.x, rates.y, rates.z)
            turning = checked("its turning rate", turning, at_least=-MAX_SPEED, at_most=MAX_SPEED)
            self._pilot.estimator.measure(Gyro(moment, turning))

    def sensor_mount(self, name: str, moment: float) -> Array:
        """The 4 × 4 pose on the board of a frame that TF connects to it, or to the odometry's."""
        if (mount := self.frames.mount(name)) is not None:
            return mount
        if not self.frames.connected(name):
            raise InputError(
                f"its frame is '{name}', which /tf and /tf_static connect neither to "
                f"'{self.frames.body}' nor to '{self.frames.odom}'"
            )
        pose, stamp = self.frames.dated(name)
        board = self._board_at(stamp - self.origin if stamp else moment)
        return np.asarray(np.linalg.solve(solid(board), pose))

    def _board_at(self, moment: float) -> State:
        estimator = self._pilot.estimator
        now, recent = estimator.estimate, list(islice(reversed(estimator.recent), _PAST_POSES))
        rows = [(each.time, *each.pose) for each in reversed(recent) if each.time < now.time]
        times, x, y, theta = np.array([*rows, (now.time, *now.pose[:3])]).T
        return State(*(float(np.interp(moment, times, each)) for each in (x, y, np.unwrap(theta))))

    def moment(self, stamped: Header) -> float | None:
        """A measurement's time for the estimator, or None if it is too early to be of use."""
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
        if frame_name(transform.child_frame_id) != self.frames.top:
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
        covariances = map(poses.covariance_message, self._spread.of(estimate))
        message.pose.covariance, message.twist.covariance = covariances
        self._estimates.publish(message)
        if self._tf and now > self._other_tf_at + _YIELD_TIME:
            self._own_tf.append(self._transform(message, estimate.pose))
            self._tf.publish(TFMessage(transforms=[self._own_tf[-1]]))

    def _transform(self, estimate: msg.Odometry, pose: State) -> TransformStamped:
        """To the board's topmost frame, since a frame can have only one parent."""
        transform, top = poses.transform_message(estimate), self.frames.top
        if top != self.frames.body and (mount := self.frames.mount(top)) is not None:
            transform.child_frame_id = top
            transform.transform = transform_message(solid(pose) @ mount)
        return transform

"""The simulated board. Whatever takes `joint_trajectory` and gives `joint_states` and `odom` can
take its place."""

import math
from collections import deque
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs import msg
from sensor_msgs.msg import Imu, JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from swinglab.errors import InfeasibleError, InputError
from swinglab.simulation.trajectory_goal import clamped
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.contract import Command, Gyro, Odometry
from swinglab.snakeboard.estimation.covariance import UNMEASURED
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.covariance import OdometrySpread
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.trajectory import Trajectory
from swinglab_nodes.base.arbitration import ResetAnnouncer
from swinglab_nodes.base.clock import SimulatorClock
from swinglab_nodes.base.conversions import header, joint_state_message, to_seconds, without_rates
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import paced_hold
from swinglab_nodes.base.qos import EVERY, LATCHED, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.transforms import TransformTree
from swinglab_nodes.health.diagnostics import Report
from swinglab_nodes.health.rivals import converter
from swinglab_nodes.own_model import with_cargo
from swinglab_nodes.snakeboard import poses
from swinglab_nodes.snakeboard.frames import Frames
from swinglab_nodes.snakeboard.lidar.simulated import WorldPublisher
from swinglab_nodes.snakeboard.map_feed import read_logged
from swinglab_nodes.trajectories import read_waypoints
from swinglab_nodes.trajectory_action import TrajectoryAction

_TRAIL_PERIOD = 0.5
_STEP = 0.1
"""A larger jump of a commanded angle, in radians, gets a warning."""


class Simulator(RobotNode[SimulatorParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatorParameters, with_cargo)
        settings = self.settings
        has_world = settings.lidar.enabled or settings.people.count or settings.people.walkers
        floor = read_logged(self, settings.map) if settings.map and has_world else None
        first = Plant(settings, floor)  # This one loads or compiles the engine and the lidar.
        first.advance(settings.lidar.sweep_time + 0.01)
        first.read()
        self._plant = Plant(settings, floor)
        self._world = WorldPublisher(self, self._plant)
        self._joint_states = self.create_publisher(JointState, "joint_states", EVERY)
        self._odometry = self.create_publisher(msg.Odometry, "odom", RELIABLE)
        self._poses = self.create_publisher(PoseStamped, "pose", RELIABLE)
        self._imu = self.create_publisher(Imu, "imu", RELIABLE)
        self._path = self.create_publisher(msg.Path, "path", LATCHED)
        self._tf = self.launch_settings.publish_tf and self.create_publisher(
            TFMessage, "/tf", RELIABLE
        )
        names = self.frame("odom"), self.frame("base_link")
        self._frames = Frames(TransformTree(self), *names, lambda: self._plant.state)
        self._frames.aliases |= {"map", self.frame("map")}
        self._trail: deque[PoseStamped] = deque(maxlen=self.settings.trail_points)
        self._trail_grew = False
        self._peak_torque = self._peak_grip = 0.0
        self._overload = ""
        self._spread = OdometrySpread(settings.noise)

        self.subscribe(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose)
        self.subscribe(JointTrajectory, "joint_trajectory", self._on_trajectory)
        self._action = TrajectoryAction(self, self, settings.joints, np.zeros(3))
        self.serve(Trigger, "reset", self._reset)
        self._resets = ResetAnnouncer(self, "gait_generator", "picaxe_bridge")
        self.every(_TRAIL_PERIOD, self._publish_trail)
        self.diagnostics.describe("board", "simulated", self._diagnose)
        self._ticker = SimulatorClock(self)
        self._hold = paced_hold(self)
        self._ticker.run(self.settings.rate, self._step, self._hold)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        self._hold.note_command(to_seconds(message.header.stamp))
        if self._resets.is_unheard:
            return
        self._catch_up()
        self._action.overridden(message, lambda: self._command(message))

    def _catch_up(self) -> None:
        self._ticker.catch_up()
        self._advance(self._ticker.time)

    def present(self) -> tuple[float, Trajectory]:
        self._catch_up()
        return self._ticker.time, self._plant.playing.shifted(-self._plant.time)

    def play(self, message: JointTrajectory, desired: Trajectory) -> None:
        """The controller manager clamps a goal that is past the limits, and does not refuse it."""
        try:
            self._command(message)
        except InputError:
            limits = self.settings.limits
            self._plant.command(Command(clamped(desired, np.array(limits.angles), limits.rate)))

    def _command(self, message: JointTrajectory) -> None:
        clock, plant = self._ticker, self._plant
        points = read_waypoints(message, self.settings.joints, clock.time, clock.origin)
        points = points.led_in(plant.time, plant.playing, self.settings.limits.rate)
        step = plant.command(Command(points.trajectory(), stamped=True))
        if step > _STEP:
            self.complain(
                f"the command steps by {step:.2f} rad, as its first point is not in the future"
            )

    def _reset(self, *_: Any) -> str:
        self._place(None)
        return "the board is back at its initial state, with the joints centred"

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        """A localiser takes this topic for a hint, which moving the board would make untrue."""
        if localiser := converter(self, "initialpose", "/tf"):
            self.get_logger().info(f"initialpose is left to {localiser}, so the board stays put")
            return
        pose, frame = self._frames.locate(message.pose.pose, message.header.frame_id, "its")
        self._place(frame().then(pose))

    def _place(self, state: State | None) -> None:
        self._action.abandon()
        self._plant.reset(state)
        self._spread = OdometrySpread(self.settings.noise)
        self._world.start_again()
        self._trail.clear()
        self._resets.announce(self._ticker.time)

    def _advance(self, now: float) -> None:
        try:
            self._plant.advance(now - self._ticker.origin - self._plant.time)
        except InfeasibleError as error:
            self.get_logger().error(f"resetting the board: {error}")
            self._plant.time = now - self._ticker.origin
            self._reset()

    def _step(self, now: float) -> None:
        self._advance(now)
        reading = self._plant.read()
        torques, grip = self._plant.loads()
        self._peak_torque = max(self._peak_torque, abs(torques[2]))
        self._peak_grip = max(self._peak_grip, grip)
        _, angles, rates = reading.joints
        state = joint_state_message(now, self.settings.joints, angles, rates, torques)
        self._joint_states.publish(without_rates(state) if self.settings.positions_only else state)
        self._action.watch(now, angles)
        if self.settings.imu:
            self._imu.publish(self._imu_message(now, reading.gyro))
        for odometry in reading.odometry:
            self._locate(now - (self._plant.time - odometry.time), odometry)
        self._world.publish(now, reading.scan)

    def _locate(self, stamp: float, odometry: Odometry) -> None:
        stamped, pose = header(stamp, self._frames.odom), State(*odometry.pose.tolist())
        self._extend_trail(alone := poses.stamped_pose(pose, stamped))
        if odometry.twist is None:
            self._poses.publish(alone)
            return
        message = poses.odometry_message(stamped, self._frames.body, pose, odometry.twist)
        message.pose.covariance = poses.covariance_message(self._spread.pose(self._plant.state))
        message.twist.covariance = poses.covariance_message(self._spread.twist)
        self._odometry.publish(message)
        if self._tf:
            self._tf.publish(TFMessage(transforms=[poses.transform_message(message)]))

    def _imu_message(self, now: float, gyro: Gyro) -> Imu:
        message = Imu(header=header(now, self._frames.body))
        message.angular_velocity.z = float(gyro.turning)
        variances = UNMEASURED, UNMEASURED, self._spread.twist[2, 2]
        message.angular_velocity_covariance = np.diag(variances).ravel()
        message.orientation_covariance[0] = message.linear_acceleration_covariance[0] = -1.0
        return message

    def _extend_trail(self, stamped: PoseStamped) -> None:
        if self._trail:
            here, last = stamped.pose.position, self._trail[-1].pose.position
            if math.hypot(here.x - last.x, here.y - last.y) < self.settings.trail_spacing:
                return
        self._trail.append(stamped)
        self._trail_grew = True

    def _publish_trail(self) -> None:
        if self._trail_grew and self._trail:
            self._path.publish(msg.Path(header=self._trail[-1].header, poses=list(self._trail)))
            self._trail_grew = False

    def _diagnose(self) -> Report:
        """Report the peaks since the last report, and log when they first pass a limit."""
        grip, torque = self.settings.ground.grip, self.settings.limits.torque
        skid = "skid" if self.settings.plant == "mujoco" else "would skid"
        problems = {
            f"the wheels {skid}: they need a grip above {grip:g}": self._peak_grip > 0.9999 * grip,
            f"the rotor needs more than {torque:g} N m": self._peak_torque > torque,
            self._world.problem: bool(self._world.problem),
        }
        overload = "; ".join(text for text, present in problems.items() if present)
        if overload and overload != self._overload:
            self.complain(overload)
        self._overload = overload
        peaks = {"peak_torque": f"{self._peak_torque:.3f}", "peak_grip": f"{self._peak_grip:.3f}"}
        self._peak_torque = self._peak_grip = 0.0
        level = DiagnosticStatus.WARN if overload else DiagnosticStatus.OK
        return level, overload or "within its limits", peaks | self._world.gaps


def main() -> None:
    run_node(Simulator)

"""The simulated board. Whatever takes `joint_trajectory` and gives `joint_states` and `odom` can
take its place."""

import math
from collections import deque
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.plant import Plant
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation import warm_up
from swinglab_nodes.clock import SimulatorClock
from swinglab_nodes.conversions import floats, header, joint_state_message
from swinglab_nodes.diagnostics import Diagnostics, Report
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, RELIABLE
from swinglab_nodes.silence import PublisherWatch
from swinglab_nodes.snakeboard.poses import pose_message
from swinglab_nodes.spinning import run_node
from swinglab_nodes.trajectories import read_trajectory
from tf2_msgs.msg import TFMessage

_TRAIL_PERIOD = 0.5


class Simulator(RobotNode[SimulatorParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatorParameters)
        self._plant = Plant(self.settings)
        warm_up()
        self._joint_states = self.create_publisher(JointState, "joint_states", RELIABLE)
        self._odometry = self.create_publisher(Odometry, "odom", RELIABLE)
        self._path = self.create_publisher(Path, "path", LATCHED)
        self._tf = self.wiring.publish_tf and self.create_publisher(TFMessage, "/tf", RELIABLE)
        self._trail: deque[PoseStamped] = deque(maxlen=self.settings.trail_points)
        self._trail_grew = False
        self._peak_torque = self._peak_grip = 0.0
        self._overload = ""
        position, turn = self.settings.noise.position**2, self.settings.noise.heading**2
        self._covariance = floats(np.diag([position, position, 0, 0, 0, turn]).ravel())

        self.subscribe(JointTrajectory, "joint_trajectory", self._on_trajectory)
        self._commander = PublisherWatch(self, "joint_trajectory")
        self.serve(Trigger, "reset", self._reset)
        self.every(_TRAIL_PERIOD, self._publish_trail)
        Diagnostics(self, "board", "simulated", self._diagnose)
        self._ticker = SimulatorClock(self)
        self._origin = self._ticker.time
        self._ticker.run(self.settings.rate, self._step)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        now = self._ticker.time if self.sim_time else self.now()
        trajectory = read_trajectory(message, self.settings.joints, now, self._origin)
        self._advance(now)
        self._plant.command(Command(trajectory, stamped=True))

    def _reset(self, *_: Any) -> str:
        self._plant.reset()
        self._trail.clear()
        return "the board is back at its initial state, with the joints centred"

    def _advance(self, now: float) -> None:
        try:
            self._plant.advance(now - self._origin)
        except InfeasibleError as error:
            self.get_logger().error(f"resetting the board: {error}")
            self._plant.time = now - self._origin
            self._reset()

    def _step(self, now: float) -> None:
        self._advance(now)
        reading = self._plant.read()
        torques, grip = self._plant.loads()
        self._peak_torque = max(self._peak_torque, abs(torques[2]))
        self._peak_grip = max(self._peak_grip, grip)
        self._joint_states.publish(
            joint_state_message(now, self.settings.joints, reading.angles, reading.rates, torques)
        )
        odometry = self._odometry_message(now, reading)
        self._odometry.publish(odometry)
        if self._tf:
            self._tf.publish(_transform_message(odometry))
        self._extend_trail(odometry)

    def _odometry_message(self, now: float, reading: Reading) -> Odometry:
        message = Odometry(
            header=header(now, self.frame("odom")), child_frame_id=self.frame("base_link")
        )
        message.pose.pose = pose_message(reading.state)
        message.pose.covariance = self._covariance
        twist = message.twist.twist
        twist.linear.x, twist.linear.y = reading.state.v, reading.sideways
        twist.angular.z = reading.turning
        return message

    def _extend_trail(self, odometry: Odometry) -> None:
        pose = odometry.pose.pose
        if self._trail:
            here, last = pose.position, self._trail[-1].pose.position
            if math.hypot(here.x - last.x, here.y - last.y) < self.settings.trail_spacing:
                return
        self._trail.append(PoseStamped(header=odometry.header, pose=pose))
        self._trail_grew = True

    def _publish_trail(self) -> None:
        if self._trail_grew and self._trail:
            self._path.publish(Path(header=self._trail[-1].header, poses=list(self._trail)))
            self._trail_grew = False

    def _diagnose(self) -> Report:
        """Report the peaks since the last report, and log when they first pass a limit."""
        grip, torque = self.settings.ground.grip, self.settings.limits.torque
        problems = {
            f"the wheels would skid: they need a grip above {grip:g}": self._peak_grip > grip,
            f"the rotor needs more than {torque:g} N m": self._peak_torque > torque,
        }
        overload = "; ".join(text for text, present in problems.items() if present)
        if overload and overload != self._overload:
            self.complain(overload)
        self._overload = overload
        warning = overload or (self._commander.reason if self._commander.silent else "")
        peaks = {"peak_torque": f"{self._peak_torque:.3f}", "peak_grip": f"{self._peak_grip:.3f}"}
        self._peak_torque = self._peak_grip = 0.0
        level = DiagnosticStatus.WARN if warning else DiagnosticStatus.OK
        return level, warning or "within its limits", peaks


def _transform_message(odometry: Odometry) -> TFMessage:
    stamped = TransformStamped(header=odometry.header, child_frame_id=odometry.child_frame_id)
    pose, transform = odometry.pose.pose, stamped.transform
    transform.translation.x, transform.translation.y = pose.position.x, pose.position.y
    transform.rotation = pose.orientation
    return TFMessage(transforms=[stamped])


def main() -> None:
    run_node(Simulator)

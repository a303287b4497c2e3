"""A plain rclpy node in the simulator's place: a trajectory in, joint states and odometry out.

For a real board, replace `_move` with code that drives its servos and reads its sensors.
"""

import math
import signal
import threading

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from swinglab import InputError, Trajectory, snakeboard
from swinglab_nodes.trajectories import read_trajectory

JOINTS = ["front", "back", "rotor"]
BOARD = snakeboard.Board(mass=60)
PERIOD = 0.05


class MyBoard(Node):
    def __init__(self) -> None:
        super().__init__("board")
        self._trajectory = Trajectory.holding(np.zeros(len(JOINTS)))
        self._state = snakeboard.State()
        self._time = 0.0
        self._move(PERIOD)  # the first call loads the simulation, which is slow
        self._started = self.get_clock().now().nanoseconds * 1e-9 - self._time
        self._joint_states = self.create_publisher(JointState, "joint_states", 10)
        self._odometry = self.create_publisher(Odometry, "odom", 10)
        self.create_subscription(JointTrajectory, "joint_trajectory", self._on_trajectory, 10)
        self.create_timer(PERIOD, self._tick)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        self._tick()
        now, old = self._time, self._trajectory
        try:
            new = read_trajectory(message, JOINTS, self._started + now, origin=self._started)
            self._trajectory = new.entered(now, old.sample(now), old.sample(now, 1))
        except InputError as error:
            self.get_logger().warning(f"ignoring a trajectory: {error}")

    def _move(self, duration: float) -> None:
        self._state = snakeboard.simulate(
            self._trajectory, duration, board=BOARD, initial=self._state, start=self._time
        ).final
        self._time += duration

    def _tick(self) -> None:
        now = self.get_clock().now()
        before, elapsed = self._state, now.nanoseconds * 1e-9 - self._started - self._time
        if elapsed <= 0:
            return
        self._move(elapsed)

        joints = JointState(name=JOINTS)
        joints.header.stamp = now.to_msg()
        joints.position = self._trajectory.sample(self._time).tolist()
        joints.velocity = self._trajectory.sample(self._time, 1).tolist()
        self._joint_states.publish(joints)

        x, y, theta, v = self._state
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = now.to_msg(), "odom"
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position.x, pose.position.y = x, y
        pose.orientation.z, pose.orientation.w = math.sin(theta / 2), math.cos(theta / 2)
        twist.linear.x, twist.angular.z = v, (theta - before.theta) / elapsed
        self._odometry.publish(odometry)


def main() -> None:
    # rclpy's own signal handlers shut ROS down in the middle of a callback, which then raises.
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    executor.add_node(node := MyBoard())
    while not stopping.is_set():
        executor.spin_once(timeout_sec=PERIOD)
    node.destroy_node()
    rclpy.shutdown()

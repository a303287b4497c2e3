"""Runs a policy of `TailReach` on a tail's servos: `policy FILE.py --ros-args -r __ns:=/tail`.

The file defines `tail` and `policy(observation)`. The tail follows `target`, in the frame `plane`,
for as long as that keeps coming. A stop holds the tail until `resume`, and the target must then
pause before it moves the tail again.
"""

import math
import runpy
import signal
import sys
import threading
import time

import numpy as np
import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data as newest
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from swinglab import Trajectory
from swinglab.envs import reach_observation, servo_targets
from swinglab_msgs.msg import Alive, Stop
from swinglab_nodes.trajectories import trajectory_message

PERIOD, FRESH, TIMEOUT = 0.04, 0.25, 1.0


class Policy(Node):
    def __init__(self, file: str) -> None:
        super().__init__("policy")
        script = runpy.run_path(file)
        self._tail, self._policy = script["tail"], script["policy"]
        self._joints, self._target = JointState(), PointStamped()
        self._joints_at = self._target_at = -math.inf
        self._moving = self._barred = False
        self._stop_count = 0
        self._servos = self.create_publisher(JointTrajectory, "joint_trajectory", 10)
        self.create_subscription(JointState, "joint_states", self._on_joints, newest)
        self.create_subscription(PointStamped, "target", self._on_target, newest)
        self.create_subscription(Alive, "alive", self._on_alive, 100)
        self.create_subscription(Stop, "stops", self._on_stop, 10)
        self.create_timer(PERIOD, self._act)

    def _on_joints(self, message: JointState) -> None:
        values = [*message.position, *message.velocity]
        if len(values) == 2 * self._tail.dof and np.isfinite(values).all():
            self._joints, self._joints_at = message, time.monotonic()

    def _on_target(self, message: PointStamped) -> None:
        has_paused = time.monotonic() > self._target_at + TIMEOUT
        self._barred = self._stop_count % 2 == 1 or (self._barred and not has_paused)
        self._target, self._target_at = message, time.monotonic()

    def _on_alive(self, sign: Alive) -> None:
        """Each of the robot's nodes counts its stops and resumes. The highest count is true."""
        if sign.stop_count > self._stop_count:
            self._stop_count = sign.stop_count
            if self._stop_count % 2:
                self._hold(sign.stop_reason)

    def _on_stop(self, stop: Stop) -> None:
        if stop.kind == Stop.RESET:
            self._hold(stop.reason)

    def _act(self) -> None:
        if self._barred or time.monotonic() > min(self._joints_at, self._target_at) + TIMEOUT:
            if self._moving:
                self._hold("target or joint_states has fallen silent")
            return
        tail, angles, point = self._tail, np.array(self._joints.position), self._target.point
        target = [point.x, point.y, point.z][: tail.axes + 1]
        action = self._policy(reach_observation(tail, angles, self._joints.velocity, target))
        frame = self._target.header.frame_id or "plane"
        if not (frame.endswith("plane") and np.isfinite(action).all()):
            self._hold("the target is not in the frame plane, or the action is not finite")
            return
        self._moving = True
        self._send(servo_targets(tail, angles, action))

    def _hold(self, reason: str) -> None:
        self.get_logger().warning(f"holding the tail: {reason}")
        if self._moving and time.monotonic() < self._joints_at + FRESH:
            self._send(self._tail.holding_targets(self._joints.position))
        self._moving, self._barred = False, True

    def _send(self, targets: np.ndarray) -> None:
        """Each command ends at rest, so the tail is safe if it is the last."""
        self._servos.publish(trajectory_message(Trajectory.holding(targets), self._joints.name))


def main() -> None:
    # rclpy's own signal handlers shut ROS down in the middle of a callback, which then raises.
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    executor.add_node(node := Policy(sys.argv[1]))
    while not stopping.is_set():
        executor.spin_once(timeout_sec=PERIOD)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()

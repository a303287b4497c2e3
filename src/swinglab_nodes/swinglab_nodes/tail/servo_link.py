"""The controller's link to the tail's servos, which outlasts each goal."""

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.tail.control.execution import hold
from swinglab.tail.control.handling.memory import SceneMemory
from swinglab.tail.control.handling.stillness import Stillness
from swinglab.tail.model.ranges import entered_within_range, within_range
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.trajectory import Trajectory
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.base.joint_feed import Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import Pacer
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.trajectories import read_trajectory, trajectory_message

_REPLAN_POLL = 0.003


class ServoLink:
    """Where commands go, the latest `joints`, and what feedback needs to be in time."""

    def __init__(self, node: RobotNode[ControllerSearchParameters], memory: SceneMemory) -> None:
        self._memory, self.stillness = memory, Stillness()
        self.node, self.worker, self.pacer = node, Worker(node, _REPLAN_POLL), Pacer(node)
        self.joints = Joints(0.0, node.settings.tail.hanging, np.zeros(node.settings.tail.dof))
        self._publisher = node.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._last: tuple[JointTrajectory, float] | None = None

    def observe(self, joints: Joints) -> None:
        self.joints = joints
        self.stillness.observe(*joints)

    @property
    def rates(self) -> Array:
        """The joints' rates, which are zero if they are only noise."""
        return self.stillness.rates(self.node.settings.rest_rate)

    @property
    def absence(self) -> str:
        """Why a command would reach no servo, if it would not."""
        if self._publisher.get_subscription_count():
            return ""
        return f"no node subscribes to {self._publisher.topic_name}"

    def send(self, message: JointTrajectory, start: float = 0.0) -> None:
        """Its times count from the ROS time `start`, or from its arrival if that is 0."""
        message.header.stamp = to_stamp(start)
        self._last = message, self.node.now()
        self._publisher.publish(message)

    def hold(self, angles: Array, sag: float = 1.0) -> None:
        """Stop the tail in these angles, with any object that it bears."""
        command = hold(self.node.settings, angles, sag)
        targets = command.positions + self._memory.sag(angles)
        self.send_hold(Trajectory(command.times, targets, command.velocities))

    def send_hold(self, command: Trajectory) -> None:
        """Send a command that takes over at once."""
        settings = self.node.settings
        command = within_range(settings.tail, command)
        if playing := self._playing(self.node.now()):
            command = entered_within_range(settings.tail, command, playing)
        self.send(trajectory_message(command, settings.joint_names))

    def hold_if_driven_by_another(self) -> None:
        """Stop a motion that this node did not command, such as that of its predecessor."""
        if self._last is None and np.abs(self.joints.rates).max() > self.node.settings.rest_rate:
            self.hold(self.joints.angles)

    @property
    def has_ended(self) -> bool:
        """Whether what this node last sent has been played to its end."""
        playing = self._playing(self.node.now())
        return playing is not None and playing.end <= 0

    def forget(self) -> None:
        """Note that what was sent is no longer in force."""
        self._last = None

    def targets(self, now: float) -> Array | None:
        """The servos' targets at this ROS time, if this node set them."""
        playing = self._playing(now)
        return playing.sample(0.0) if playing else None

    def _playing(self, now: float) -> Trajectory | None:
        """What was last sent, timed from this ROS time."""
        if self._last is None:
            return None
        message, sent = self._last
        return read_trajectory(message, self.node.settings.joint_names, sent, now)

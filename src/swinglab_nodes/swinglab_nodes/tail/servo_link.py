"""The controller's link to the tail's servos, which outlasts each goal."""

import contextlib

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.tail.control.execution import hold
from swinglab.tail.control.handling.memory import SceneMemory
from swinglab.tail.control.handling.stillness import Stillness
from swinglab.tail.control.observer import Observer
from swinglab.tail.control.sensing import driven_names, narrowed, widened
from swinglab.tail.model.ranges import entered_within_range, within_range
from swinglab.tail.model.scene import Scene
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.trajectory import Trajectory
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.base.joint_feed import Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import Pacer
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.tail.sensing.base_watch import BaseWatch
from swinglab_nodes.trajectories import read_trajectory, servos_listen, trajectory_message

_REPLAN_POLL = 0.003
_NEWEST = 0.3
"""Seconds for which a joint state is good enough to hold the tail at."""


class ServoLink:
    """Where commands go, what is known of the joints, and what feedback needs to be in time.

    Attributes:
        base: Where the tail's base is, and how it moves.
        measured: The latest positions of the joints and winches that are driven.
        joints: The state of all the joints, which is an estimate for a tail with tendons.
    """

    def __init__(self, node: RobotNode[ControllerSearchParameters], memory: SceneMemory) -> None:
        self.node, self.worker, self.pacer = node, Worker(node, _REPLAN_POLL), Pacer(node)
        self._memory, self.stillness, tail = memory, Stillness(), node.settings.tail
        self.base = BaseWatch(node)
        self.names, self.measured = driven_names(node.settings), np.zeros(len(tail.driven))
        self.joints = Joints(0.0, tail.hanging, np.zeros(tail.dof))
        self._observer = Observer(tail)
        self._observer.warm_up()
        self._epoch = node.now()
        """The observer's time 0. Wall-clock times would round its short spans away."""
        self._publisher = node.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._last: tuple[JointTrajectory, float] | None = None
        self._must_hold = False

    def observe(self, driven: Joints) -> None:
        observer, self.measured = self._observer, driven.angles
        observer.observe(driven.stamp - self._epoch, driven.angles, driven.rates)
        self.joints = Joints(driven.stamp, observer.angles, observer.rates)
        self.stillness.observe(*self.joints)
        with contextlib.suppress(SwinglabError):  # A bad transform is named by what needs it.
            self.base.look()

    def sight(self, stamp: float, tip: Array) -> None:
        self._observer.sight(stamp - self._epoch, tip)

    def note_scene(self, scene: Scene, origin: float | None = None) -> None:
        """Say what the links may touch. Its time begins at the ROS time `origin`, if any."""
        self._observer.set_scene(scene, None if origin is None else origin - self._epoch)

    def call_off(self) -> None:
        """Note that a task has ended early, so that its load does not come."""
        self._observer.call_off()

    @property
    def rates(self) -> Array:
        """The joints' rates, which are zero if they are only noise."""
        return self.stillness.rates(self.node.settings.rest_rate)

    @property
    def absence(self) -> str:
        """Why a command would reach no servo, if it would not."""
        if servos_listen(self.node, self._publisher):
            return ""
        return f"no node subscribes to {self._publisher.topic_name}"

    def message(self, command: Trajectory) -> JointTrajectory:
        """The message of a command, without the joints that are not driven."""
        return trajectory_message(narrowed(self.node.settings.tail, command), self.names)

    def send(self, message: JointTrajectory, start: float = 0.0) -> None:
        """Its times count from the ROS time `start`, or from its arrival if that is 0."""
        message.header.stamp = to_stamp(start)
        self._last, self._must_hold = (message, self.node.now()), False
        self._publisher.publish(message)
        if self.node.settings.tail.tendons.count and (sent := self._playing(self._epoch)):
            self._observer.note_targets(sent)

    def hold(self, angles: Array, sag: float = 1.0) -> None:
        """Stop the tail in these angles, with any object that it bears."""
        command = hold(self.node.settings, angles, sag, self.targets(self.node.now()))
        targets = command.positions.copy()
        targets[:, : len(angles)] += self._memory.sag(angles)
        self.send_hold(Trajectory(command.times, targets, command.velocities))

    def send_hold(self, command: Trajectory) -> None:
        """Send a command that takes over at once."""
        tail = self.node.settings.tail
        command = within_range(tail, command)
        if playing := self._playing(self.node.now()):
            command = entered_within_range(tail, command, playing)
        self.send(self.message(command))

    def hold_once_seen(self) -> None:
        """Hold the tail where `catch_up` next finds it, since what is known of it is stale."""
        self._must_hold, self._last = not self.has_ended, None

    def catch_up(self) -> None:
        """Call this with the newest joint state."""
        most = _NEWEST * self.node.launch_settings.speed
        if self._must_hold and self.node.now() - self.joints.stamp < most:
            self.hold(self.joints.angles)

    def hold_if_driven_by_another(self) -> None:
        """Stop a motion that this node did not command, such as that of its predecessor."""
        if self._last is None and self.rates.any():
            self._must_hold = True
            self.catch_up()

    @property
    def has_ended(self) -> bool:
        """Whether what this node last sent has been played to its end."""
        playing = self._playing(self.node.now())
        return playing is not None and playing.end <= 0

    def reset(self) -> None:
        """Note that the tail hangs at rest, and that what was sent is no longer in force."""
        self._last, self._must_hold = None, False
        self._observer.reset()

    def targets(self, now: float) -> Array | None:
        """The servos' targets at this ROS time, if this node set them or can tell them."""
        playing = self._playing(now)
        if playing and (playing.end > 0 or self._observer.targets is None):
            return playing.sample(0.0)
        return self._observer.targets

    def _playing(self, now: float) -> Trajectory | None:
        """What was last sent, timed from this ROS time."""
        if self._last is None:
            return None
        message, sent = self._last
        return widened(self.node.settings.tail, read_trajectory(message, self.names, sent, now))

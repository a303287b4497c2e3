"""The simulators' `joint_trajectory` and `follow_joint_trajectory`, as under ros2_control."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.arrays import Array
from swinglab.errors import InputError, SwinglabError
from swinglab.simulation.trajectory_goal import Outcome, Tolerances, TrajectoryGoal
from swinglab.trajectory import Trajectory
from swinglab.waypoints import CORNER
from swinglab_nodes.base.conversions import floats, header, to_seconds, to_stamp
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.trajectories import read_waypoints, trajectory_message

NAME = "follow_joint_trajectory"
_FEEDBACK_PERIOD = 0.05


class Servos(Protocol):
    """A simulator's joints."""

    def present(self) -> tuple[float, Trajectory]:
        """Simulate up to now. Give the ROS time, and the joints' targets, timed from then."""

    def play(self, message: JointTrajectory, desired: Trajectory) -> None:
        """Follow a message as far as the joints can. `desired` is its motion, timed from now."""


class TrajectoryAction:
    """Serves the action for `joints`, of which those that are `continuous` have no limits."""

    def __init__(
        self, node: RobotNode[Any], servos: Servos, joints: Sequence[str], continuous: Array
    ) -> None:
        self._node, self._servos, self._joints, self._continuous = node, servos, joints, continuous
        self._job: Job | None = None
        self._actual: Array | None = None
        self._origin = self._start = self._told_at = 0.0
        try:
            from control_msgs.action import FollowJointTrajectory
        except ImportError:
            node.get_logger().warning(
                f"{NAME} needs the package control_msgs: "
                "sudo apt install ros-$ROS_DISTRO-control-msgs"
            )
            return
        JobServer(node, FollowJointTrajectory, NAME, self._take, self._check)
        node.at_exit(self.abandon)

    def _check(self, goal: Any) -> None:
        if any(point.effort for point in goal.trajectory.points):
            raise InputError("its points have efforts, but the joints take only positions")
        self._read(goal.trajectory)

    def _read(self, message: JointTrajectory) -> tuple[float, Trajectory]:
        """The ROS time, and a message's motion from then on, led in from the last command."""
        now, playing = self._servos.present()
        motion = read_waypoints(message, self._joints, now, now).led_in(0.0, playing).trajectory()
        state = motion if motion.times[0] <= 0 else playing
        return now, motion.entered(0.0, state.sample(0.0), state.sample(0.0, 1))

    def _take(self, job: Job) -> None:
        request, joints = job.request, self._joints
        self._end(Outcome.INVALID_GOAL, "Current goal preempted by new incoming action.")
        wait = to_seconds(request.goal_time_tolerance)
        try:
            tolerances = Tolerances.of(joints, request.path_tolerance, request.goal_tolerance, wait)
        except InputError as error:
            self._node.get_logger().error(f"{NAME} has no tolerances, since {error}")
            tolerances = Tolerances.none(joints)
        try:
            now, desired = self._read(request.trajectory)
            self._servos.play(request.trajectory, desired)
        except SwinglabError as error:
            _conclude(job, Outcome.INVALID_GOAL, str(error))
            return
        self._job, job.on_cancel = job, lambda: self._cancel(job)
        self._goal = TrajectoryGoal(desired, tolerances, self._continuous)
        self._note_start(request.trajectory, now)

    def _note_start(self, message: JointTrajectory, now: float) -> None:
        self._origin, self._start = now, to_seconds(message.header.stamp) or now

    def overridden(self, message: JointTrajectory, play: Callable[[], object]) -> None:
        """Take a message on the topic, which `play` gives to the joints.

        As under the real controller, a running goal is then judged by that trajectory.
        """
        if self._job is None or not any(point.positions for point in message.points):
            play()
            return
        now, desired = self._read(message)
        play()
        self._note_start(message, now)
        self._goal.desired = desired

    def watch(self, now: float, actual: Array) -> None:
        """Call this with each measurement of the joints."""
        self._actual = actual
        if (job := self._job) is None:
            return
        if now >= self._told_at + 0.99 * _FEEDBACK_PERIOD:
            self._told_at = now
            self._report(job, now, actual)
        if verdict := self._goal.judge(now - self._origin, actual):
            self._end(*verdict)
            if verdict[0] is not Outcome.SUCCESSFUL:
                self._node.after_messages(self._hold)

    def _report(self, job: Job, now: float, actual: Array) -> None:
        time, since = now - self._origin, to_stamp(now - self._start, Duration)
        desired = (floats(self._goal.desired.sample(time, order)) for order in range(3))
        fields = dict(zip(("positions", "velocities", "accelerations"), desired, strict=True))
        job.feedback(
            header=header(now),
            joint_names=list(self._joints),
            desired=JointTrajectoryPoint(**fields, time_from_start=since),
            actual=JointTrajectoryPoint(positions=floats(actual), time_from_start=since),
            error=JointTrajectoryPoint(positions=floats(self._goal.error(time, actual))),
        )

    def _cancel(self, job: Job) -> None:
        if job is self._job:
            self._job = None
            job.end_as_cancelled()
            self._hold()

    def _hold(self) -> None:
        """Stay where the joints were last measured, unless a new goal has come."""
        if self._job is None and self._actual is not None:
            message = trajectory_message(Trajectory.holding(self._actual, CORNER), self._joints)
            self._servos.play(message, self._read(message)[1])

    def abandon(self) -> None:
        """End the goal as a controller does that is switched off, as for a reset."""
        self._end(Outcome.INVALID_GOAL, "Current goal cancelled during deactivate transition.")

    def _end(self, outcome: Outcome, text: str) -> None:
        job, self._job = self._job, None
        if job:
            _conclude(job, outcome, text)


def _conclude(job: Job, outcome: Outcome, text: str) -> None:
    job.result.error_code, job.result.error_string = int(outcome), text
    job.end()

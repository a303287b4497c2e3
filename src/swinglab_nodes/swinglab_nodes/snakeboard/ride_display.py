"""What the planner shows of a running move: its path, and why it is slow."""

import numpy as np
from nav_msgs.msg import Path
from numpy.typing import NDArray
from std_msgs.msg import Header

from swinglab.arrays import Array
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.snakeboard.simulation.ride import Ride
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.snakeboard.frames import Frames
from swinglab_nodes.snakeboard.goals.runner import MoveRunner
from swinglab_nodes.snakeboard.poses import path_message

_PATH_POSES, _COURSE_POSES = 200, 30
_COURSE_PERIOD = 0.25
"""The local planner's course changes at every knot, and is shown this often (s)."""


def ride_path(ride: Ride, start: State, stamped: Header) -> Path:
    """The track of a ride that begins at `start`."""
    rows = _spread(len(ride.times), _PATH_POSES)
    return _path(placed(np.c_[ride.x, ride.y, ride.theta][rows], start), stamped)


class RideDisplay:
    def __init__(self, node: RobotNode[PlannerParameters], frames: Frames) -> None:
        self._node, self._frames = node, frames
        self._paths = node.create_publisher(Path, "planned_path", LATCHED)
        self._shown: object = None
        self._course_shown_at = 0.0

    def show(self, runner: MoveRunner, controller: GoalController) -> None:
        """Publish the course, the plan or the path that the board is on, when that has changed."""
        plan, follower, now = controller.plan, runner.follower, self._node.now()
        if (course := controller.course) is not None:
            if abs(now - self._course_shown_at) < _COURSE_PERIOD:
                return
            self._shown, self._course_shown_at, poses = None, now, _with_headings(course)
        elif plan and plan is not self._shown:
            self._shown, poses = plan, plan.states(np.linspace(plan.start, plan.end, _PATH_POSES))
            if plan.plan.notice:
                self._node.complain(plan.plan.notice)
        elif follower and controller.phase == "following" and follower is not self._shown:
            marks = np.linspace(0, follower.path.length, _PATH_POSES)
            self._shown, poses = follower, placed(follower.path.poses(marks), follower.frame())
        else:
            return
        self._paths.publish(_path(poses, header(now, self._frames.odom)))

    def explain(self, runner: MoveRunner, controller: GoalController) -> None:
        """Say why the board is slower than it was asked to be. The log has each reason once."""
        if delay := controller.pilot.tracker.delay.report:
            subject, doing = ("wait", "waits") if controller.waiting else ("delay", "rides slower")
            self._tell(runner, subject, subject, f"the board {doing}, since {delay}")
        if obstacle := controller.hindrance:
            phase = controller.phase
            doing = f"{phase}, " if phase in ("passing", "waiting") else ""
            text = f"{runner.name} is {doing}held back by {obstacle}"
            self._tell(runner, "obstacle", doing, text, warning=phase != "passing")

    def _tell(
        self, runner: MoveRunner, subject: str, reason: str, text: str, warning: bool = True
    ) -> None:
        diagnostics = self._node.diagnostics
        (diagnostics.show if reason in runner.told else diagnostics.report)(subject, text, warning)
        runner.told.add(reason)


def _spread(count: int, most: int) -> NDArray[np.int_]:
    """At most so many row numbers, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, most).astype(int))


def _with_headings(course: Array) -> Array:
    points = course[_spread(len(course), _COURSE_POSES), :2] if len(course) else np.zeros((0, 2))
    steps = np.gradient(points, axis=0) if len(points) > 1 else np.zeros_like(points)
    return np.column_stack((points, np.arctan2(steps[:, 1], steps[:, 0])))


def _path(poses: Array, stamped: Header) -> Path:
    return path_message((State(*pose) for pose in poses[:, :3].tolist()), stamped)

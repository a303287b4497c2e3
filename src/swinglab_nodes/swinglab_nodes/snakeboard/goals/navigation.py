"""Nav2's actions `navigate_to_pose` and `navigate_through_poses`."""

from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped

from swinglab.arbitration.results import UnavailableError
from swinglab.errors import InputError, brief
from swinglab.snakeboard.control.progress import Journey
from swinglab_nodes.base.conversions import header, to_stamp
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.health.rivals import other_server
from swinglab_nodes.snakeboard.goals.runner import Helm, MoveRunner
from swinglab_nodes.snakeboard.poses import stamped_pose
from swinglab_nodes.snakeboard.sensing import Sensing

TO_POSE, THROUGH_POSES = "navigate_to_pose", "navigate_through_poses"
_SEARCH_PERIOD = 0.5
_MOST_RECOVERIES = 2**15 - 1


def navigation_actions() -> dict[str, Any]:
    """The types of the two actions, by their names. Nothing else needs `nav2_msgs`."""
    try:
        from nav2_msgs.action import NavigateThroughPoses, NavigateToPose
    except ImportError:
        raise UnavailableError(
            f"{TO_POSE} and {THROUGH_POSES} need the package nav2_msgs: "
            "sudo apt install ros-$ROS_DISTRO-nav2-msgs"
        ) from None
    return {TO_POSE: NavigateToPose, THROUGH_POSES: NavigateThroughPoses}


def route_of(job: Job) -> list[PoseStamped]:
    """The poses of a goal of either action."""
    goal = job.request
    if goal.behavior_tree:
        raise InputError(
            f"behavior_tree is {brief(goal.behavior_tree)}, but must be empty: "
            "motion_planner runs no behaviour trees"
        )
    return [goal.pose] if job.name == TO_POSE else list(poses_of(goal))


def poses_of(goal: Any) -> list[PoseStamped]:
    """The list of a NavigateThroughPoses goal. After Jazzy it is wrapped in a `nav_msgs/Goals`."""
    poses: list[PoseStamped] = getattr(goal.poses, "goals", goal.poses)
    return poses


class SharedServers:
    """Serves actions whose names Nav2 uses too, each for as long as no other node does.

    A goal goes to every server of its name, and so does a cancel, whatever the action's type.
    Beside Nav2, which drives the board by `cmd_vel`, a second server would answer its clients and
    compete for the board.
    """

    def __init__(self, node: RobotNode[Any]) -> None:
        self._node = node
        self._offers: dict[str, tuple[Any, Callable[[Job], None]]] = {}
        self._servers: dict[str, JobServer] = {}
        node.every(_SEARCH_PERIOD, self._make_way)

    def offer(self, action: Any, name: str, start: Callable[[Job], None]) -> None:
        self._offers[name] = action, start
        self._make_way()

    def _make_way(self) -> None:
        node, servers = self._node, self._servers
        for name, (action, start) in self._offers.items():
            if rival := other_server(node, name):
                text = f"{name} is left to {rival}, which serves it too"
                node.diagnostics.report(name, text, warning=False)
                if name in servers and servers[name].withdraw():
                    del servers[name]
            elif name not in servers:
                servers[name] = JobServer(node, action, name, start)


class NavigationRunner(MoveRunner):
    """Sends no feedback before it has started, since a client takes a distance of 0 for arrival."""

    job: Job

    def __init__(self, job: Job, helm: Helm, sensing: Sensing, taken_at: float) -> None:
        super().__init__(job.name, job, helm.take_over, helm.on_end)
        self._sensing, self._taken_at = sensing, taken_at
        self._journey: Journey | None = None

    def start(self) -> None:
        super().start()
        assert self.order is not None
        assert self.controller is not None
        self._journey = Journey(self.controller, self.order.result().route)

    def send_feedback(self) -> None:
        if not (self._journey and self._latest and self.order):
            return
        order, outlook = self.order.result(), self._journey.outlook()
        stamp = self._sensing.origin + self._latest.time
        self._taken_at = self._taken_at or stamp  # A simulated clock is 0 until it is first heard.
        pose = self._latest.pose.seen_from(order.frame())
        fields = {
            "current_pose": stamped_pose(pose, header(stamp, order.frame_name)),
            "navigation_time": to_stamp(max(stamp - self._taken_at, 0.0), Duration),
            "estimated_time_remaining": to_stamp(outlook.seconds, Duration),
            "number_of_recoveries": min(outlook.waits, _MOST_RECOVERIES),
            "distance_remaining": outlook.distance,
        }
        if self.name == THROUGH_POSES:
            fields["number_of_poses_remaining"] = outlook.poses
        self.job.feedback(**fields)

    def _fill_result(self, result: Any) -> None:
        """Nav2's result has no figures, so the last feedback says where the board has ended."""
        self.send_feedback()

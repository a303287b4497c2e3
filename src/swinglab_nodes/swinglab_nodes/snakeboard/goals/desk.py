"""Where the planner's goals come in, and wait until they have been checked."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Result, UnavailableError
from swinglab.errors import SwinglabError
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_msgs.action import FollowPath, IdentifyRobot, Move
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.slow_services import SlowServices
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.health.rivals import other_server
from swinglab_nodes.identifying.keeper import FitKeeper
from swinglab_nodes.snakeboard.goals.navigation import (
    TO_POSE,
    NavigationRunner,
    SharedServers,
    navigation_actions,
    route_of,
)
from swinglab_nodes.snakeboard.goals.orders import (
    BRAKE,
    EMPTY_GOAL,
    Order,
    Situation,
    is_empty,
    read_order,
    read_poses,
)
from swinglab_nodes.snakeboard.goals.runner import Helm, MoveRunner
from swinglab_nodes.snakeboard.identifying.runner import IdentifyRunner
from swinglab_nodes.snakeboard.map_feed import MapFeed
from swinglab_nodes.snakeboard.ride_display import ride_path
from swinglab_nodes.snakeboard.sensing import Sensing
from swinglab_nodes.trajectories import trajectory_message

Reader = Callable[[], Callable[[], Order]]
"""Places a request by the frames as they are now, and gives the function that checks it."""


class GoalDesk:
    """Serves the actions, `goal_pose` and `plan`. Each goal is proposed to the one arbiter.

    `may_check` says whether all is at hand that a goal is checked against.
    """

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        arbiter: Arbiter,
        helm: Helm,
        pilot: Pilot,
        sensing: Sensing,
        maps: MapFeed,
        keeper: FitKeeper[PlannerParameters],
        may_check: Callable[[], bool],
    ) -> None:
        self._node, self._arbiter, self._helm, self._pilot = node, arbiter, helm, pilot
        self._sensing, self._maps, self._keeper, self._may_check = sensing, maps, keeper, may_check
        self._checker, self._previewer = Worker(node), Worker(node)
        self._read_pending: Reader | None = None
        node.subscribe(PoseStamped, "goal_pose", self._on_goal_pose)
        SlowServices(node).serve(PlanMove, "plan", self._plan)
        JobServer(node, Move, "move", self._take_job)
        JobServer(node, IdentifyRobot, "identify", self._identify)
        shared = SharedServers(node)
        shared.offer(FollowPath, "follow_path", self._take_job)
        try:
            for name, action in navigation_actions().items():
                shared.offer(action, name, self._navigate)
        except UnavailableError as error:
            node.get_logger().warning(str(error))

    def check_pending(self) -> None:
        """Check the pending goal in the worker, once the other nodes have been heard from."""
        runner = self._arbiter.pending
        if not isinstance(runner, MoveRunner) or runner.order or not self._may_check():
            return

        def conclude(order: Future[Order]) -> None:
            if not order.cancelled() and (error := order.exception()):
                self._arbiter.finish(runner, Result.of(error))
            self._arbiter.approve(runner)

        assert self._read_pending is not None
        try:
            runner.order = self._checker.submit(self._read_pending(), conclude)
        except SwinglabError as error:
            self._arbiter.finish(runner, Result.of(error))

    @property
    def _situation(self) -> Situation:
        return Situation(self._node.settings, self._sensing.pose, self._maps.floor, self._maps.seen)

    def _read(self, request: Any) -> Callable[[], Order]:
        return read_order(request, self._situation, self._sensing.frames)

    def _propose(self, runner: MoveRunner, read: Reader) -> None:
        self._arbiter.propose(runner)
        self._read_pending = read
        self.check_pending()

    def _on_goal_pose(self, message: PoseStamped) -> None:
        """Nav2's navigator takes this topic too, and one click must not start two planners."""
        if navigator := other_server(self._node, TO_POSE):
            text = f"goal_pose is left to {navigator}, which serves {TO_POSE}"
            self._node.diagnostics.report("goal_pose", text, warning=False)
            return
        message.header.frame_id = message.header.frame_id or self._sensing.frames.odom
        self._take("goal_pose", Move.Goal(pose=message), None)

    def _take_job(self, job: Job) -> None:
        self._take(job.name, job.request, job)

    def _take(self, name: str, goal: Any, job: Job | None) -> None:
        if is_empty(goal):
            self._arbiter.halt(self._helm.runner_of(name, EMPTY_GOAL, job))
            return
        runner = MoveRunner(name, job, self._helm.take_over, self._helm.on_end)
        if job:
            job.on_cancel = partial(self._arbiter.cancel, runner)
        self._propose(runner, partial(self._read, goal))

    def _navigate(self, job: Job) -> None:
        poses = route_of(job)
        runner = NavigationRunner(job, self._helm, self._sensing, self._node.now())
        job.on_cancel = partial(self._arbiter.cancel, runner)
        self._propose(runner, lambda: read_poses(poses, self._situation, self._sensing.frames))

    def _identify(self, job: Job) -> None:
        """Its runner checks it, and needs no order."""
        tools = self._arbiter, self._keeper, self._previewer, self._pilot
        runner = IdentifyRunner(job, *tools, self._helm.take_over, self._helm.on_end)
        self._propose(runner, lambda: lambda: BRAKE)

    def _plan(self, request: Any, response: Any) -> Future[str]:
        return self._previewer.submit(
            partial(self._preview, self._read(request), self._sensing.pose, response)
        )

    def _preview(self, check: Callable[[], Order], start: State, response: Any) -> str:
        preview, node = check().preview, self._node
        assert preview is not None
        ride = (plan := preview()).ride
        response.trajectory = trajectory_message(plan.trajectory, node.settings.joints)
        response.path = ride_path(ride, start, header(node.now(), self._sensing.frames.odom))
        summary = f"{ride.duration:.1f} s, with a peak torque of {ride.peak_torque:.1f} N m"
        return "; ".join(filter(None, (summary, plan.notice)))

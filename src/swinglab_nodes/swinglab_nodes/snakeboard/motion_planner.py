"""Plans moves and steers them from odometry."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from trajectory_msgs.msg import JointTrajectory

from swinglab.errors import InputError, SwinglabError
from swinglab.snakeboard.board import State
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.plan import Plan
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.snakeboard.simulation import warm_up
from swinglab_msgs.action import FollowPath, Move
from swinglab_msgs.msg import ErrorCode, Gait
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.conversions import header
from swinglab_nodes.jobs import Job, JobServer
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, RELIABLE
from swinglab_nodes.results import error_code
from swinglab_nodes.silence import SilenceWatch
from swinglab_nodes.snakeboard.mission import Mission
from swinglab_nodes.snakeboard.orders import Order, Situation, read_order
from swinglab_nodes.snakeboard.poses import path_message
from swinglab_nodes.snakeboard.tracking import Tracker
from swinglab_nodes.spinning import run_node
from swinglab_nodes.trajectories import trajectory_message
from swinglab_nodes.worker import Worker

_TICK = 0.1
_PATH_POSES = 400


@dataclass
class _Request:
    """A goal that has not taken over yet: one that is refused leaves the running move alone."""

    goal: Any
    job: Job | None
    work: Future[Order] | None = None


class MotionPlanner(RobotNode[PlannerParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, PlannerParameters)
        warm_up()
        self._commands = self.create_publisher(JointTrajectory, "planned_trajectory", RELIABLE)
        self._paths = self.create_publisher(Path, "planned_path", LATCHED)
        self._request: _Request | None = None
        self._mission: Mission | None = None
        self._in_charge = False
        self._shown: object = None
        self._worker = Worker(self)
        self._tracker = Tracker(self, self._on_reading, self._on_loss)
        timeout = self.settings.peer_timeout
        self._generator = SilenceWatch(self, "active_gait", timeout, self._on_loss)
        self.subscribe(Gait, "active_gait", self._on_active_gait, LATCHED)
        self.subscribe(PoseStamped, "goal_pose", self._on_goal_pose)
        self.serve(PlanMove, "plan", self._plan)
        for action, name in ((Move, "move"), (FollowPath, "follow_path")):
            JobServer(self, action, name, lambda job: self._take(job.request, job), self._cancel)
        self.every(_TICK, self._tick)

    def stop(self) -> None:
        self._on_loss("motion_planner is shutting down")

    def _situation(self) -> Situation:
        return Situation(self.settings, self._tracker.reading.state, self._tracker.frames())

    def _plan(self, request: Any, response: Any) -> str:
        situation = self._situation()
        if (plan := read_order(request, situation).plan) is None:
            raise InputError("give a distance and a duration, or a pose")
        response.trajectory = trajectory_message(plan.trajectory, self.settings.joints)
        response.path = self._plan_path(situation.state, plan)
        return f"{plan.ride.duration:.1f} s, with a peak torque of {plan.ride.peak_torque:.1f} N m"

    def _on_goal_pose(self, message: PoseStamped) -> None:
        message.header.frame_id = message.header.frame_id or self._tracker.frame
        self._take(Move.Goal(pose=message), None)

    def _take(self, goal: Any, job: Job | None) -> None:
        self._drop_request(ErrorCode.REPLACED, "a newer goal took over")
        self._request = _Request(goal, job)
        self._consider()

    def _consider(self) -> None:
        """Read the waiting request in the worker, once the other nodes have been heard from."""
        request, watches = self._request, (*self._tracker.watches, self._generator)
        if request is None or request.work:
            return
        if lost := [watch.reason for watch in watches if watch.silent]:
            self._drop_request(ErrorCode.UNAVAILABLE, "; ".join(lost))
        elif all(watch.fresh for watch in watches):
            situation = self._situation()
            request.work = self._worker.submit(
                lambda: read_order(request.goal, situation), self._begin
            )

    def _begin(self, work: Future[Order]) -> None:
        if self._request is None or self._request.work is not work:
            return
        try:
            mission = Mission(
                work.result(), self._request.job, self.settings, self._tracker.reading
            )
        except SwinglabError as error:
            self._drop_request(error_code(error), str(error))
            return
        self._end(ErrorCode.REPLACED, "a newer goal took over")
        self._request, self._mission, self._in_charge = None, mission, False

    def _drop_request(self, code: int, message: str) -> None:
        request, self._request = self._request, None
        if request and request.work:
            request.work.cancel()
        if request and request.job:
            request.job.finish(code, message)
        elif request and code != ErrorCode.REPLACED:
            self.get_logger().warning(f"ignoring the goal on goal_pose: {message}")

    def _cancel(self, job: Job) -> None:
        if self._request and self._request.job is job:
            self._drop_request(ErrorCode.CANCELLED, "cancelled before it started")
        elif self._mission and self._mission.job is job:
            self._mission.give_up(ErrorCode.CANCELLED, "cancelled, and the board is at rest")

    def _on_reading(self, reading: Reading) -> None:
        if (mission := self._mission) is None:
            return
        if command := mission.step(reading):
            self._send(command)
            self._show(mission)
        if mission.outcome:
            self._end(*mission.outcome)

    def _on_active_gait(self, message: Gait) -> None:
        self._generator.heard()
        if self._in_charge and message.mode != "plan":
            self._end(ErrorCode.REPLACED, f"gait_generator's mode became {message.mode}")
        self._in_charge = message.mode == "plan"

    def _on_loss(self, reason: str) -> None:
        self._drop_request(ErrorCode.UNAVAILABLE, reason)
        if self._mission:
            self._commands.publish(JointTrajectory())
            self._end(ErrorCode.UNAVAILABLE, reason)

    def _end(self, code: int, message: str) -> None:
        mission, self._mission = self._mission, None
        if mission:
            mission.report(code, message)
            self.get_logger().info(f"the move is over: {message}")

    def _tick(self) -> None:
        self._consider()
        if self._request and self._request.job:
            self._request.job.feedback(phase="planning")
        if self._mission:
            self._mission.send_feedback()

    def _send(self, command: Command) -> None:
        start = float(command.trajectory.times[0]) if command.stamped else 0.0
        trajectory = command.trajectory.shifted(-start)
        self._commands.publish(trajectory_message(trajectory, self.settings.joints, start))

    def _show(self, mission: Mission) -> None:
        """Publish the plan or the path that the board is on, when that has changed."""
        plan, follower = mission.pilot.plan, mission.follower
        if plan and plan is not self._shown:
            self._shown = plan
            self._paths.publish(self._plan_path(*plan))
        elif follower and mission.pilot.phase == "following" and follower is not self._shown:
            self._shown = follower
            marks = np.linspace(0, follower.course.length, _PATH_POSES)
            self._paths.publish(self._path([follower.course.pose(mark) for mark in marks]))

    def _plan_path(self, start: State, plan: Plan) -> Path:
        ride = plan.ride
        rows = np.unique(np.linspace(0, len(ride.times) - 1, _PATH_POSES).astype(int))
        poses = np.column_stack((ride.x, ride.y, ride.theta))[rows].tolist()
        return self._path([start.then(State(*pose)) for pose in poses])

    def _path(self, states: list[State]) -> Path:
        return path_message(states, header(self.now(), self._tracker.frame))


def main() -> None:
    run_node(MotionPlanner)

"""Estimates where the board is, plans its moves and steers them."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.errors import InputError, SwinglabError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import placed
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.planning.transcription import prepare
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.snakeboard.simulation.closed_loop import warm_up
from swinglab_msgs.action import FollowPath, Move
from swinglab_msgs.msg import ErrorCode, Gait
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import Pacer
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.base.results import error_code
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.stops import Kind, Stop, Stops, Ticket
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.health.presence import Peer
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.snakeboard.map_feed import MapFeed
from swinglab_nodes.snakeboard.move_runner import MoveRunner
from swinglab_nodes.snakeboard.orders import Order, Situation, is_stop, read_order
from swinglab_nodes.snakeboard.poses import path_message
from swinglab_nodes.snakeboard.sensing import Sensing
from swinglab_nodes.snakeboard.teleop import Teleop
from swinglab_nodes.trajectories import trajectory_message

_TICK = 0.1
_PATH_POSES = 200
_TAKEOVER_TIME = 2.0
"""Seconds after a move's first command by which `active_gait` must no longer show a gait."""
_NEEDED = ("gait_generator", "simulator")


@dataclass
class _Request:
    """A goal that has not taken over yet: one that is refused leaves the running move alone."""

    goal: Any
    job: Job | None
    ticket: Ticket
    work: Future[Order] | None = None


class MotionPlanner(RobotNode[PlannerParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, PlannerParameters)
        warm_up()
        self._commands = self.create_publisher(JointTrajectory, "planned_trajectory", RELIABLE)
        self._paths = self.create_publisher(Path, "planned_path", LATCHED)
        self._request: _Request | None = None
        self._runner: MoveRunner | None = None
        self._in_charge, self._commanding_since = False, math.inf
        self._shown: object = None
        self._ticket = Ticket(0.0)
        self._worker, self._planner, self._previewer = Worker(self), Worker(self), Worker(self)
        self._planner.submit(prepare)
        self._pilot, self._pacer = Pilot(self.settings), Pacer(self)
        self._stops = Stops(self, self._on_stop)
        self.peers.on_death.append(self._on_death)
        self.peers.on_restart.append(self._on_restart)
        self._sensing = Sensing(self, self._pilot, self._step, self._on_loss, self._on_blindness)
        self._maps = MapFeed(self, self._sensing.frames)
        self._teleop = Teleop(self, self._pilot, self._drive, self._let_go)
        timeout = self.settings.peer_timeout
        self._generator = SilenceWatch(self, "active_gait", timeout, self._on_loss)
        self.subscribe(Gait, "active_gait", self._on_active_gait, LATCHED)
        self.subscribe(PoseStamped, "goal_pose", self._on_goal_pose)
        self.serve(PlanMove, "plan", self._plan)
        for action, name in ((Move, "move"), (FollowPath, "follow_path")):
            JobServer(
                self,
                self._stops,
                action,
                name,
                lambda job: self._take(job.request, job),
                self._cancel,
            )
        self.every(_TICK, self._tick)

    def stop(self) -> None:
        reason, pilot = "motion_planner is shutting down", self._pilot
        if self._runner and pilot.reference:
            brake = pilot.tracker.track(pilot.brake(), pilot.floor, self.settings.limits.speed)
            self._send(brake, self._runner)
            self._end(ErrorCode.UNAVAILABLE, reason)
        self._on_loss(reason)

    def _read(self, request: Any) -> Callable[[], Order]:
        situation = Situation(self.settings, self._sensing.pose, self._maps.floor)
        return read_order(request, situation, self._sensing.frames)

    def _plan(self, request: Any, response: Any) -> Future[str]:
        return self._previewer.promise(
            partial(self._preview, self._read(request), self._sensing.pose, response)
        )

    def _preview(self, check: Callable[[], Order], start: State, response: Any) -> str:
        if (preview := check().preview) is None:
            raise InputError("give a distance and a duration, or a pose")
        ride = (plan := preview()).ride
        response.trajectory = trajectory_message(plan.trajectory, self.settings.joints)
        rows = np.unique(np.linspace(0, len(ride.times) - 1, _PATH_POSES).astype(int))
        response.path = self._path(placed(np.c_[ride.x, ride.y, ride.theta][rows], start))
        summary = f"{ride.duration:.1f} s, with a peak torque of {ride.peak_torque:.1f} N m"
        return "; ".join(filter(None, (summary, plan.notice)))

    def _on_goal_pose(self, message: PoseStamped) -> None:
        message.header.frame_id = message.header.frame_id or self._sensing.frames.odom
        self._take(Move.Goal(pose=message), None)

    def _drive(self, order: Order) -> None:
        if self._runner and self._runner.order is order and not self._runner.giving_up:
            return
        ticket = self._stops.admit()
        self._generator.require_fresh()
        self._sensing.require_ready()
        self._drop_request(ErrorCode.REPLACED, "cmd_vel or joy took over")
        self._run(order, None, ticket, "cmd_vel or joy took over")

    def _let_go(self, order: Order, reason: str) -> None:
        if self._runner and self._runner.order is order:
            self._runner.give_up(ErrorCode.SUCCESS, f"{reason}, and the board is at rest")

    def _take(self, goal: Any, job: Job | None) -> None:
        if is_stop(goal):  # which is never refused, however old
            self._stops.announce(Kind.CANCEL, "the board was told to stop")
            ticket = self._stops.issue()
        else:
            ticket = self._stops.admit()
        self._drop_request(ErrorCode.REPLACED, "a newer goal took over")
        self._request = _Request(goal, job, ticket)
        self._consider()

    def _consider(self) -> None:
        """Check the waiting request in the worker, once the other nodes have been heard from."""
        request = self._request
        watches = (self._sensing.located, self._sensing.jointed, self._generator)
        if request is None or request.work:
            return
        if lost := [watch.reason for watch in watches if watch.silent]:
            self._drop_request(ErrorCode.UNAVAILABLE, "; ".join(lost))
        elif not all(watch.fresh for watch in watches) or not self._pilot.estimator.ready:
            return
        elif is_stop(request.goal):  # it must not wait for the worker to finish an older plan
            request.work = Future()
            request.work.set_result(self._read(request.goal)())
            self._begin(request.work)
        elif not self._maps.pending:
            try:
                request.work = self._worker.submit(self._read(request.goal), self._begin)
            except SwinglabError as error:
                self._drop_request(error_code(error), str(error))

    def _begin(self, work: Future[Order]) -> None:
        if (request := self._request) is None or request.work is not work:
            return
        try:
            self._stops.check_for_stall()
            if not is_stop(request.goal):
                request.ticket.require_valid()
            order = work.result()
            self._sensing.require_ready()
        except Exception as error:  # the worker has logged one that is a bug
            self._drop_request(error_code(error), str(error))
            return
        self._request = None
        self._run(order, request.job, request.ticket, "a newer goal took over")

    def _run(self, order: Order, job: Job | None, ticket: Ticket, news: str) -> None:
        """The pilot carries on with what it was doing, until the new order has something better."""
        if self._runner:
            self._runner.report(ErrorCode.REPLACED, news)
        self._pilot.parameters = self.settings
        self._runner = MoveRunner(order, job, GoalController(self._pilot, self._planner.submit))
        self._ticket, self._in_charge, self._commanding_since = ticket, False, math.inf
        self._allow_time()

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
        elif self._runner and self._runner.job is job:
            self._runner.give_up(ErrorCode.CANCELLED, "cancelled, and the board is at rest")

    def _step(self) -> None:
        if (runner := self._runner) is None or self._stops.waited_out_a_stall():
            return
        self._pilot.floor, due = self._maps.floor, self._pilot.tracker.time
        if command := runner.step():
            self._send(command, runner)
            self._show(runner)
        if runner.outcome:
            self._end(*runner.outcome)
        elif command or self._pilot.tracker.time != due:
            self._allow_time()

    def _allow_time(self) -> None:
        """A simulated clock may run until the next command is due, or a plan that is being made."""
        if self._runner is None or not self._pilot.estimator.ready:
            self._pacer.allow(0.0)
            return
        tracker, now = self._pilot.tracker, self._pilot.estimator.estimate.time
        until = max(tracker.time, now) + tracker.dt
        if (needed := self._runner.controller.planning_until) is not None:
            until = min(until, needed)
        self._pacer.allow(self._sensing.origin + until)

    def _on_active_gait(self, message: Gait) -> None:
        self._generator.heard()
        # A generator that has only just started says stop until a command reaches it.
        overdue = (
            message.mode != "stop" and time.monotonic() > self._commanding_since + _TAKEOVER_TIME
        )
        if message.mode != "plan" and (self._in_charge or overdue):
            self._end(ErrorCode.REPLACED, f"gait_generator's mode became {message.mode}")
        self._in_charge = message.mode == "plan" and self._commanding_since < math.inf

    def _on_stop(self, stop: Stop) -> None:
        runner = self._runner
        if runner and not runner.giving_up and stop.kind in (Kind.STOP, Kind.CANCEL):
            self._teleop.bar(runner.order)
        if not stop.ends_goals:
            return
        code = ErrorCode.REPLACED if stop.kind is Kind.STOP else error_code(stop.error)
        if self._request and self._request.ticket.stop is stop:
            self._drop_request(code, stop.reason)
        if self._runner and self._ticket.stop is stop:
            if stop.kind is Kind.FREEZE:
                self._runner.give_up(code, f"{stop.reason}, and has brought the board to rest")
            else:
                self._abandon(code, stop.reason)
        if stop.kind is Kind.RESET:
            self._sensing.start_again()

    def _on_death(self, peer: Peer) -> None:
        if peer.sign.node in _NEEDED and not self.peers.living(peer.sign.node):
            self._on_loss(peer.fate)

    def _on_restart(self, node: str) -> None:
        if node == "gait_generator" and self._in_charge:
            self._on_loss("gait_generator was started again")

    def _on_loss(self, reason: str) -> None:
        self._drop_request(ErrorCode.UNAVAILABLE, reason)
        self._abandon(ErrorCode.UNAVAILABLE, reason)

    def _on_blindness(self, reason: str) -> None:
        self._drop_request(ErrorCode.UNAVAILABLE, reason)
        if self._runner:
            self._runner.give_up(ErrorCode.UNAVAILABLE, f"{reason}, so the board was braked blind")

    def _abandon(self, code: int, reason: str) -> None:
        if self._runner:
            self._commands.publish(JointTrajectory())
            self._end(code, reason)

    def _end(self, code: int, message: str) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.report(code, message)
            self._pilot.release()
            self._allow_time()
            self.get_logger().info(f"the move is over: {message}")

    def _tick(self) -> None:
        self._consider()
        if self._request and self._request.job:
            self._request.job.feedback(phase="planning")
        if self._runner:
            self._runner.send_feedback()
            self._allow_time()

    def _send(self, command: Command, runner: MoveRunner) -> None:
        start = float(command.trajectory.times[0])
        trajectory = command.trajectory.shifted(-start)
        message = trajectory_message(trajectory, self.settings.joints, self._sensing.origin + start)
        message.header.frame_id = runner.name + ("+" if self._in_charge else "")
        self._commanding_since = min(self._commanding_since, time.monotonic())
        self._pacer.note_command()
        self._commands.publish(message)

    def _show(self, runner: MoveRunner) -> None:
        """Publish the plan or the path that the board is on, when that has changed."""
        plan, follower = runner.controller.plan, runner.order.follower
        if plan and plan is not self._shown:
            self._shown, poses = plan, plan.states(np.linspace(plan.start, plan.end, _PATH_POSES))
            if plan.plan.notice:
                self.complain(plan.plan.notice)
        elif follower and runner.controller.phase == "following" and follower is not self._shown:
            marks = np.linspace(0, follower.path.length, _PATH_POSES)
            self._shown, poses = follower, placed(follower.path.poses(marks), follower.frame())
        else:
            return
        self._paths.publish(self._path(poses))

    def _path(self, poses: Array) -> Path:
        states = (State(*pose) for pose in poses[:, :3].tolist())
        return path_message(states, header(self.now(), self._sensing.frames.odom))


def main() -> None:
    run_node(MotionPlanner)

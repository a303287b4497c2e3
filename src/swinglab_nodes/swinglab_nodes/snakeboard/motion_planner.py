"""Estimates where the board is, plans its moves and steers them."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path

from swinglab.arbitration.arbiter import Event
from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import placed
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.planning.transcription import prepare
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.snakeboard.simulation.closed_loop import warm_up
from swinglab_msgs.action import FollowPath, IdentifyRobot, Move
from swinglab_msgs.msg import Handover, MoveCommand
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.arbitration import NodeArbiter, on_reset
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import Pacer
from swinglab_nodes.base.qos import LATCHED, LATCHED_EVERY, RELIABLE
from swinglab_nodes.base.slow_services import SlowServices
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.snakeboard.identifying.runner import IdentifyRunner
from swinglab_nodes.snakeboard.identifying.sharing import announced_fit
from swinglab_nodes.snakeboard.map_feed import MapFeed
from swinglab_nodes.snakeboard.motion_watch import MotionWatch
from swinglab_nodes.snakeboard.move_runner import MoveRunner
from swinglab_nodes.snakeboard.orders import (
    BRAKE,
    EMPTY_GOAL,
    Order,
    Situation,
    is_empty,
    read_order,
)
from swinglab_nodes.snakeboard.poses import path_message
from swinglab_nodes.snakeboard.sensing import Sensing
from swinglab_nodes.snakeboard.teleop import Teleop
from swinglab_nodes.trajectories import trajectory_message

_TICK = 0.1
_PATH_POSES = 200
_GENERATOR = "gait_generator"


class MotionPlanner(RobotNode[PlannerParameters]):
    """Its arbiter chooses among its goals and streams. `gait_generator` has the last word."""

    def __init__(self) -> None:
        super().__init__(CONFIG, PlannerParameters)
        self._keeper = announced_fit(self)
        self._keeper.listeners.append(self._use_fit)
        warm_up()
        prepare()
        self._commands = self.create_publisher(MoveCommand, "move_command", RELIABLE)
        self._paths = self.create_publisher(Path, "planned_path", LATCHED)
        self._turn: int | None = None
        self._goal: Any = None
        """The request of the pending goal."""
        self._shown: object = None
        self._was_cut_off = self._was_ready = False
        self._checker, self._planner, self._previewer = Worker(self), Worker(self), Worker(self)
        self._pilot, self._pacer = Pilot(self.settings), Pacer(self)
        self._arbiter = arbiter = NodeArbiter(self, self._veto, self._on_event)
        self._sensing = Sensing(
            self,
            self._pilot,
            partial(self.after_messages, self._step),
            lambda reason: arbiter.lose(Result(Code.UNAVAILABLE, reason)),
            lambda reason: arbiter.fault(Result(Code.UNAVAILABLE, reason)),
        )
        self._maps = MapFeed(self, self._sensing.frames)
        self._teleop = Teleop(self, self._pilot, arbiter, self._runner_of)
        self._watch = MotionWatch(self, self._pilot, self._sensing)
        on_reset(self, self._on_reset)
        self.diagnostics.warnings.append(lambda: self.peers.absence(_GENERATOR))
        self.subscribe(Handover, "handover", self._on_handover, LATCHED_EVERY)
        self.subscribe(PoseStamped, "goal_pose", self._on_goal_pose)
        SlowServices(self).serve(PlanMove, "plan", self._plan)
        for action, name in ((Move, "move"), (FollowPath, "follow_path")):
            JobServer(self, action, name, lambda job: self._take(job.name, job.request, job))
        JobServer(self, IdentifyRobot, "identify", self._identify)
        self.every(_TICK, self._tick)

    def stop(self) -> None:
        """Leave the joints with a whole braking, which is played without feedback."""
        pilot = self._pilot
        if self._runner and pilot.reference:
            self._send(pilot.tracker.brake_now(), self._runner.name, braking=True)
        elif self._watch.is_ready and pilot.rolling:
            self._send(pilot.tracker.brake_now(), "stop", braking=True)
        self._arbiter.lose(Result(Code.UNAVAILABLE, "motion_planner is shutting down"))
        self._turn = None

    @property
    def _runner(self) -> MoveRunner | None:
        runner = self._arbiter.commander
        return runner if isinstance(runner, MoveRunner) else None

    @property
    def _ready(self) -> bool:
        """Whether the board has been located, and the generator has said whose turn it is."""
        return self._turn is not None and self._pilot.estimator.ready

    def _cut_off(self) -> str:
        """Why not even braking is possible, if it is not."""
        sensing, peers = self._sensing, self.peers
        dead = peers.absence("simulator") if "simulator" in peers.names else ""
        unlocated = "" if self._pilot.estimator.ready else sensing.located.problem
        return sensing.jointed.problem or dead or peers.absence(_GENERATOR) or unlocated

    def _veto(self) -> str:
        return self._cut_off() or self._sensing.located.problem

    def _read(self, request: Any) -> Callable[[], Order]:
        if isinstance(request, IdentifyRobot.Goal):  # Its runner checks it, and needs no order.
            return lambda: BRAKE
        situation = Situation(self.settings, self._sensing.pose, self._maps.floor)
        return read_order(request, situation, self._sensing.frames)

    def _plan(self, request: Any, response: Any) -> Future[str]:
        return self._previewer.submit(
            partial(self._preview, self._read(request), self._sensing.pose, response)
        )

    def _preview(self, check: Callable[[], Order], start: State, response: Any) -> str:
        preview = check().preview
        assert preview is not None
        ride = (plan := preview()).ride
        response.trajectory = trajectory_message(plan.trajectory, self.settings.joints)
        rows = np.unique(np.linspace(0, len(ride.times) - 1, _PATH_POSES).astype(int))
        response.path = self._path(placed(np.c_[ride.x, ride.y, ride.theta][rows], start))
        summary = f"{ride.duration:.1f} s, with a peak torque of {ride.peak_torque:.1f} N m"
        return "; ".join(filter(None, (summary, plan.notice)))

    def _on_goal_pose(self, message: PoseStamped) -> None:
        message.header.frame_id = message.header.frame_id or self._sensing.frames.odom
        self._take("goal_pose", Move.Goal(pose=message), None)

    def _take(self, name: str, goal: Any, job: Job | None) -> None:
        if is_empty(goal):
            self._arbiter.halt(self._runner_of(name, EMPTY_GOAL, job))
            return
        runner = MoveRunner(name, job, self._take_over, self._on_end)
        self._arbiter.propose(runner)
        self._goal = goal
        if job:
            job.on_cancel = partial(self._arbiter.cancel, runner)
        self._check_pending()

    def _identify(self, job: Job) -> None:
        tools = self._arbiter, self._keeper, self._previewer, self._pilot
        self._arbiter.propose(IdentifyRunner(job, *tools, self._take_over, self._on_end))
        self._goal = job.request
        self._check_pending()

    def _use_fit(self) -> None:
        """The filter had learned how the old model was wrong, so it starts again."""
        self._pilot.parameters = self.settings
        self._pilot.forget()
        self._teleop.rescale(self._pilot)

    def _runner_of(self, name: str, order: Order, job: Job | None = None) -> MoveRunner:
        """A commander whose order needs no check. One that only brakes waits to be ready."""
        brakes = order in (BRAKE, EMPTY_GOAL)
        runner = MoveRunner(
            name, job, self._controller if brakes else self._take_over, self._on_end
        )
        runner.order = Future()
        runner.order.set_result(order)
        return runner

    def _check_pending(self) -> None:
        """Check the pending goal in the worker, once the other nodes have been heard from."""
        runner = self._arbiter.pending
        if not isinstance(runner, MoveRunner) or runner.order:
            return

        def conclude(order: Future[Order]) -> None:
            if not order.cancelled() and (error := order.exception()):
                self._arbiter.finish(runner, Result.of(error))
            self._arbiter.approve(runner)

        if self._was_ready and self._ready and not self._maps.pending:
            try:
                runner.order = self._checker.submit(self._read(self._goal), conclude)
            except SwinglabError as error:
                self._arbiter.finish(runner, Result.of(error))

    def _take_over(self) -> GoalController:
        self._sensing.require_ready()
        if not self._was_ready:
            raise UnavailableError("motion_planner is still starting")
        return self._controller()

    def _controller(self) -> GoalController:
        """The pilot carries on with what it was doing, until the new order has something better."""
        self._pilot.parameters = self.settings
        if self._watch.subject:  # The generator may have halted what the lookout last heard of.
            self._watch.end()
            self._pilot.release()
        return GoalController(self._pilot, self._planner.submit)

    def _on_end(self, runner: MoveRunner, result: Result) -> None:
        if runner.controller and not self._runner:
            self._pilot.release()
            if self._turn is not None:
                self._commands.publish(MoveCommand(turn=self._turn))
            self.get_logger().info(f"the move is over: {result.message}")
        elif not (runner.controller or runner.job or result.code is Code.REPLACED):
            self.get_logger().warning(f"ignoring the goal on goal_pose: {result.message}")

    def _on_event(self, event: Event, cause: Result) -> None:
        if event is Event.STOP and not self._runner:  # The board may be coasting.
            self._arbiter.halt(self._runner_of("stop", BRAKE))
        self._allow_time()

    def _on_handover(self, message: Handover) -> None:
        before, self._turn = self._turn, message.turn
        cause = Result(Code(min(message.error_code, max(Code))), message.message)
        if before not in (None, self._turn):
            self._arbiter.fault(cause) if message.brake else self._arbiter.lose(cause)

    def _on_reset(self, cause: Result, stamp: float) -> None:
        self._arbiter.lose(cause)
        self._sensing.start_again(stamp)
        self._watch.end()

    def _step(self) -> None:
        self._arbiter.tick()
        self._notice_readiness()
        if not self._ready:
            return
        pilot, due = self._pilot, self._pilot.tracker.time
        pilot.map = self._maps.floor
        pilot.tracker.delay.age = self.now() - self._sensing.origin - pilot.estimator.estimate.time
        if self._runner is None:
            self._keep_lookout()
        sent = self._runner is not None and self._steer(self._runner)
        if sent or pilot.tracker.time != due:
            self._allow_time()

    def _keep_lookout(self) -> None:
        try:
            self._watch.step(self._maps.problem)
        except SwinglabError as error:
            cause = f"{self._watch.subject} was braked, since {error}"
            self.diagnostics.report("lookout", cause)
            self._watch.end()
            self._arbiter.halt(runner := self._runner_of("stop", BRAKE))
            runner.cause = Result(Result.of(error).code, cause)

    def _steer(self, runner: MoveRunner) -> bool:
        """Take the controller's step, and say whether it has sent a command."""
        controller = runner.controller
        assert controller is not None
        began = self.now()
        runner.see(self._pilot.estimator.estimate)
        try:
            command = controller.step()
        except SwinglabError as error:
            code = Code.UNAVAILABLE if isinstance(error, UnavailableError) else Code.FAILED
            end = self._arbiter.cancel if controller.can_brake else self._arbiter.finish
            end(runner, Result(code, str(error)))
            return False
        if command and self._pilot.tracker.withdraw_if_late(self.now() - began):
            command = None
        if command:
            self._send(command, runner.name, self._arbiter.braking)
            self._show(runner, controller)
        if command or controller.waiting:
            self._explain(runner, controller)
        if controller.done:
            runner.conclude(self._arbiter)
        return command is not None

    def _explain(self, runner: MoveRunner, controller: GoalController) -> None:
        """Say why the board is slower than it was asked to be. The log has each reason once."""
        delay, obstacle = self._pilot.tracker.delay.report, controller.hindrance
        subject, doing = ("wait", "waits") if controller.waiting else ("delay", "rides slower")
        reasons = {
            subject: delay and f"the board {doing}, since {delay}",
            "obstacle": obstacle and f"{runner.name} is held back by {obstacle}",
        }
        for subject, text in reasons.items():
            if text:
                tell = self.diagnostics.show if subject in runner.told else self.diagnostics.report
                tell(subject, text)
                runner.told.add(subject)

    def _notice_readiness(self) -> None:
        """On a robot that has been commanded before this node, a stream may have been stopped."""
        if not self._was_ready and self._ready and (generator := self.peers.sign(_GENERATOR)):
            self._was_ready = True
            if generator.commander or generator.message:
                for stream in self._teleop.streams:
                    self._arbiter.distrust(stream)

    def _allow_time(self) -> None:
        """A simulated clock may run until the next command is due, or a plan that is being made."""
        controller = self._runner and self._runner.controller
        if not ((controller or self._watch.is_ready) and self._ready):
            self._pacer.allow(0.0)
            return
        tracker, now = self._pilot.tracker, self._pilot.estimator.estimate.time
        delay = tracker.delay
        until = max(tracker.time - delay.allowance, now) + delay.stride * tracker.dt
        if controller and (needed := controller.planning_until) is not None:
            until = min(until, needed)
        self._pacer.allow(self._sensing.origin + until)

    def _tick(self) -> None:
        arbiter, reason = self._arbiter, self._cut_off()
        if reason and (arbiter.commander or arbiter.pending):
            arbiter.lose(Result(Code.UNAVAILABLE, reason))
        elif self._was_cut_off and not reason and self.peers.latch.stopped:
            arbiter.halt(self._runner_of("stop", BRAKE))
        self._was_cut_off = bool(reason)
        self._check_pending()
        for runner in (arbiter.pending, arbiter.commander):
            if isinstance(runner, MoveRunner):
                runner.send_feedback()
        self._allow_time()

    def _send(self, command: Command, commander: str, braking: bool) -> None:
        start = float(command.trajectory.times[0])
        stamp = self._sensing.origin + start
        trajectory = trajectory_message(
            command.trajectory.shifted(-start), self.settings.joints, stamp
        )
        self._pacer.note_command(stamp)
        self._commands.publish(
            MoveCommand(
                turn=self._turn, commander=commander, braking=braking, trajectory=trajectory
            )
        )

    def _show(self, runner: MoveRunner, controller: GoalController) -> None:
        """Publish the plan or the path that the board is on, when that has changed."""
        plan, follower = controller.plan, runner.follower
        if plan and plan is not self._shown:
            self._shown, poses = plan, plan.states(np.linspace(plan.start, plan.end, _PATH_POSES))
            if plan.plan.notice:
                self.complain(plan.plan.notice)
        elif follower and controller.phase == "following" and follower is not self._shown:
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

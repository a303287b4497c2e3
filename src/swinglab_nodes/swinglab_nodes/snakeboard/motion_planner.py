"""Estimates where the board is, plans its moves and steers them."""

from concurrent.futures import Future
from functools import partial

from swinglab.arbitration.arbiter import Event
from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab.errors import SwinglabError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.planning.transcription import prepare
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.snakeboard.simulation.closed_loop import warm_up
from swinglab_msgs.msg import Handover, MoveCommand
from swinglab_nodes.base.arbitration import NodeArbiter, on_reset
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.pacing import Pacer
from swinglab_nodes.base.qos import LATCHED_EVERY, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.own_model import with_cargo
from swinglab_nodes.snakeboard.goals.desk import GoalDesk
from swinglab_nodes.snakeboard.goals.orders import (
    BRAKE,
    EMPTY_GOAL,
    Order,
)
from swinglab_nodes.snakeboard.goals.runner import Helm, MoveRunner
from swinglab_nodes.snakeboard.identifying.sharing import announced_fit
from swinglab_nodes.snakeboard.lidar.scan_feed import ScanFeed
from swinglab_nodes.snakeboard.map_feed import MapFeed
from swinglab_nodes.snakeboard.motion_watch import MotionWatch
from swinglab_nodes.snakeboard.ride_display import RideDisplay
from swinglab_nodes.snakeboard.sensing import Sensing
from swinglab_nodes.snakeboard.teleop import Teleop
from swinglab_nodes.snakeboard.trajectory_stream import TrajectoryStream
from swinglab_nodes.trajectories import trajectory_message

_TICK = 0.1
_SCANS_AHEAD = 2
_GENERATOR = "gait_generator"


class MotionPlanner(RobotNode[PlannerParameters]):
    """Its arbiter chooses among its goals and streams. `gait_generator` has the last word."""

    def __init__(self) -> None:
        super().__init__(CONFIG, PlannerParameters, with_cargo)
        self._keeper = announced_fit(self)
        self._keeper.listeners.append(self._use_fit)
        warm_up()
        prepare()
        self._commands = self.create_publisher(MoveCommand, "move_command", RELIABLE)
        self._turn: int | None = None
        self._was_cut_off = self._was_ready = False
        self._planner = Worker(self)
        self._pilot, self._pacer = Pilot(self.settings), Pacer(self)
        self._arbiter = arbiter = NodeArbiter(self, self._veto, self._on_event)
        self._sensing = Sensing(
            self,
            self._pilot,
            partial(self.after_messages, self._step),
            lambda reason: arbiter.lose(Result(Code.UNAVAILABLE, reason)),
            self._on_fault,
        )
        self._maps = MapFeed(self, self._sensing.frames, self._pilot)
        self._scans = ScanFeed(self, self._pilot, self._sensing, self._on_scan, self._on_blind)
        self._display = RideDisplay(self, self._sensing.frames)
        self._teleop = Teleop(self, self._pilot, arbiter, self._runner_of)
        self._trajectories = TrajectoryStream(
            self, self._pilot, self._sensing, arbiter, self._runner_of, self._has_obstacles
        )
        self._watch = MotionWatch(self, self._pilot, self._sensing)
        on_reset(self, self._on_reset)
        self.diagnostics.warnings.append(lambda: self.peers.absence(_GENERATOR))
        self.subscribe(Handover, "handover", self._on_handover, LATCHED_EVERY)
        helm = Helm(self._take_over, self._on_end, self._runner_of)
        known = self._pilot, self._sensing, self._maps, self._keeper
        self._desk = GoalDesk(self, arbiter, helm, *known, self._may_check)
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

    def _has_obstacles(self) -> bool:
        maps = self._maps
        return bool(maps.floor or maps.pending or self._pilot.floor or self._scans.watch.problem)

    def _may_check(self) -> bool:
        awaited = self._maps.pending or self._scans.watch.worth_waiting
        return self._was_ready and self._ready and not awaited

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

    def _take_over(self) -> GoalController:
        self._sensing.require_ready()
        if not self._was_ready:
            raise UnavailableError("motion_planner is still starting")
        if problem := self._scans.watch.problem:
            raise UnavailableError(problem)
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
        if event is Event.STALL:
            self._pilot.tracker.delay.note_stall(self.now() - self._sensing.origin)
        self._allow_time()

    def _on_fault(self, reason: str) -> None:
        self._arbiter.fault(Result(Code.UNAVAILABLE, reason))

    def _on_blind(self, reason: str) -> None:
        if self._runner:  # A goal that has not started may still wait for a usable scan.
            self._on_fault(reason)

    def _on_scan(self) -> None:
        if not self._runner:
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
        delay, seen_at = pilot.tracker.delay, pilot.estimator.estimate.time
        if self._arbiter.recovering and delay.has_waited(seen_at):
            return
        pilot.map, delay.age = self._maps.floor, self.now() - self._sensing.origin - seen_at
        if self._runner is None:
            self._keep_lookout()
        sent = self._runner is not None and self._steer(self._runner)
        if sent or pilot.tracker.time != due:
            if self._runner and self.launch_settings.speed > 1:  # The ticks come too seldom.
                self._runner.send_feedback()
            self._allow_time()

    def _keep_lookout(self) -> None:
        try:
            self._watch.step(self._maps.problem or self._scans.watch.fault)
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
            self._display.show(runner, controller)
        if command or controller.waiting or controller.phase == "waiting":
            self._display.explain(runner, controller)
        if controller.done:
            runner.conclude(self._arbiter)
        return command is not None

    def _notice_readiness(self) -> None:
        """On a robot that has been commanded before this node, a stream may have been stopped."""
        if not self._was_ready and self._ready and (generator := self.peers.sign(_GENERATOR)):
            self._was_ready = True
            if generator.commander or generator.message:
                for stream in (*self._teleop.streams, self._trajectories.stream):
                    self._arbiter.distrust(stream)

    def _allow_time(self) -> None:
        if not self._runner:  # The last command may have been dropped, and must not be awaited.
            self._pacer.note_command(0.0)
        until = self._time_limit()
        self._pacer.allow(0.0 if until is None else self._sensing.origin + until)

    def _time_limit(self) -> float | None:
        """How far a simulated clock may run, so that a fast run behaves as one in real time.

        It waits for the next command, a plan that is being made, and the check of a goal that is
        to take over. It also runs no faster than the scans are taken in.
        """
        controller = self._runner and self._runner.controller
        is_scanning = self._scans.watch.is_flowing
        if not (self._ready and (controller or self._watch.is_ready or is_scanning)):
            return None
        tracker, now = self._pilot.tracker, self._pilot.estimator.estimate.time
        if self._arbiter.pending:
            return now
        if not (controller or self._watch.is_ready):
            return now + _SCANS_AHEAD * self._pilot.surroundings.period
        delay = tracker.delay
        until = max(tracker.time - delay.allowance, now) + delay.stride * tracker.dt
        if controller and (needed := controller.planning_until) is not None:
            return min(until, needed)
        return until

    def _tick(self) -> None:
        arbiter, reason = self._arbiter, self._cut_off()
        if reason and (arbiter.commander or arbiter.pending):
            arbiter.lose(Result(Code.UNAVAILABLE, reason))
        elif self._was_cut_off and not reason and self.peers.latch.stopped:
            arbiter.halt(self._runner_of("stop", BRAKE))
        self._was_cut_off = bool(reason)
        self._desk.check_pending()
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


def main() -> None:
    run_node(MotionPlanner)

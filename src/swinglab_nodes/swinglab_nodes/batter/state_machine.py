"""The `state_machine` node: the batter's controller, on the topics of any rig."""

import dataclasses
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.logging import get_logging_directory
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from swinglab.arbitration.arbiter import Event
from swinglab.arbitration.results import Code, Result
from swinglab.batter.config import CONFIG
from swinglab.batter.control.jobs import Preparing
from swinglab.batter.control.state_machine import State
from swinglab.batter.estimation.shot_filter import QuestionedError
from swinglab.batter.robot import Batter
from swinglab.batter.settings import StateMachineSettings
from swinglab.errors import InfeasibleError
from swinglab_msgs.msg import Drive, Flight, RigStatus, Swing, Target
from swinglab_msgs.srv import PrepareShot, ReportHit
from swinglab_nodes.base.arbitration import NodeArbiter, on_reset
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED_EVERY, RELIABLE, SENSOR
from swinglab_nodes.base.slow_services import SlowServices
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.batter.control.actions import Actions
from swinglab_nodes.batter.control.disarmer import Disarmer
from swinglab_nodes.batter.control.operator_guard import OperatorGuard
from swinglab_nodes.batter.control.state_publisher import StatePublisher
from swinglab_nodes.batter.messages import rig as rig_messages
from swinglab_nodes.batter.messages.shots import outcome_from, plan_message
from swinglab_nodes.health.diagnostics import Report
from swinglab_nodes.health.silence import SilenceWatch

_TICK = 0.05
_SAVE_PERIOD = 2.0
_SAVE_TIMEOUT = 9.0
"""A launch kills its nodes 10 s after Ctrl-C."""
_LOCKSTEP_PATIENCE = 3.0
_TARGET_PATIENCE = 3.0
_CAMERA_FAULTS = (Target.CAMERA_MOVED, Target.FORMAT_CHANGED, Target.NO_IMAGE)


class StateMachineNode(RobotNode[StateMachineSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, StateMachineSettings)
        settings = self.settings
        self._worker = worker = Worker(self)
        self._batter = batter = Batter(self._with_files(), lambda job: worker.submit(job, _check))
        self._rig_armed = True
        self._off = Drive()
        self._heard_at = time.monotonic()
        self._drives = self.create_publisher(Drive, "drive", RELIABLE)
        self._swings = self.create_publisher(Swing, "swing", RELIABLE)
        self._publisher = StatePublisher(self, batter)
        self._arbiter = arbiter = NodeArbiter(self, self._veto, self._on_event)
        self._actions = Actions(self, arbiter, batter, worker)
        arbiter.serve_stop(lambda: "the motors are off")
        on_reset(self, lambda cause, _: arbiter.fault(cause))
        patience = _LOCKSTEP_PATIENCE if settings.lockstep else settings.timeouts.reading
        self._joints = SilenceWatch(self, "joint_states", patience, self._on_silence)
        self._targets = SilenceWatch(self, "target", _TARGET_PATIENCE, self._on_no_target)
        self._disarmer = Disarmer(self, self._should_disarm)
        self._operator = None
        if settings.needs_operator:
            timeout = settings.operator_timeout
            self._operator = OperatorGuard(self, timeout, self._on_cut)
        self.subscribe(JointState, "joint_states", self._on_joint_state, SENSOR)
        self.subscribe(RigStatus, "rig_status", self._on_rig_status, LATCHED_EVERY)
        self.subscribe(Target, "target", self._on_target, SENSOR)
        self.subscribe(Flight, "flight", self._on_flight)
        self.serve(PrepareShot, "prepare", self._prepare)
        self.serve(Trigger, "fire", self._fire)
        self.serve(Trigger, "clear_fault", lambda *_: self._actions.clear_fault())
        slow = SlowServices(self)
        slow.serve(ReportHit, "report_hit", self._report_hit)
        slow.serve(Trigger, "undo_report", self._undo_report)
        self.every(_TICK, self._tick)
        self.every(_SAVE_PERIOD, batter.save)
        self.diagnostics.describe("controller", "batter", self._diagnose)

    def stop(self) -> None:
        self._batter.stop()
        self._drives.publish(self._off)
        self._batter.save()
        if not self._worker.drain(_SAVE_TIMEOUT):
            self.get_logger().error(f"exiting after {_SAVE_TIMEOUT:g} s, with work not yet saved")
        elif self._batter.save_error:
            self.get_logger().error(self._batter.save_error)

    def _with_files(self) -> StateMachineSettings:
        settings = self.settings
        name = self.get_namespace().strip("/").replace("/", "-") or "batter"
        kept = f"~/.config/swinglab/{name}-calibration.json" if settings.keep_calibration else ""
        logs = Path(settings.log_folder or get_logging_directory() / f"swinglab-{name}")
        calibration = settings.calibration_file or kept
        return dataclasses.replace(settings, log_folder=str(logs), calibration_file=calibration)

    def _on_joint_state(self, message: JointState) -> None:
        reading = rig_messages.reading_from(message, self.settings.rig, self.settings.joint_names)
        if reading is None or not self.peers.knows_stop:
            return
        self._arbiter.tick()
        before = self._batter.state
        drive, swing = self._batter.step(reading)
        if swing is not None:
            self._swings.publish(rig_messages.swing_message(swing))
        self._off.stamp = message.header.stamp
        self._drives.publish(rig_messages.drive_message(drive, message.header.stamp))
        self._joints.heard()
        self._heard_at = time.monotonic()
        if self._batter.state is not before:
            self._announce()

    def _on_silence(self, _: str) -> None:
        self._batter.silent_for(time.monotonic() - self._heard_at)
        self._drives.publish(self._off)

    def _on_rig_status(self, message: RigStatus) -> None:
        self._rig_armed, settings = message.armed, self.settings
        if settings.rehearsal_lockstep:
            waits = message.rehearsal
            self._joints.timeout = _LOCKSTEP_PATIENCE if waits else settings.timeouts.reading
        self._actions.loads_itself = message.loads_itself
        self._batter.see_rig(rig_messages.status_from(message))

    def _on_target(self, message: Target) -> None:
        self._targets.heard()
        found = message.status == Target.FOUND
        stamp, now = to_seconds(message.header.stamp), self.now()
        age = now - stamp if stamp and now else 0.0
        problem = "" if message.status == Target.NO_TARGET else message.message
        height, distance = message.height if found else None, message.distance or None
        self._batter.see_target(height, message.diameter, age, problem, distance)
        fault = (problem or "the camera is faulty") if message.status in _CAMERA_FAULTS else ""
        self._actions.see_view(fault, message.status == Target.CAMERA_MOVED)

    def _on_no_target(self, reason: str) -> None:
        if self._targets.ever_heard:
            self._actions.see_view(f"nothing watches whether the camera has moved: {reason}")

    def _on_flight(self, flight: Flight) -> None:
        score = outcome_from(flight.outcome) if flight.sure else flight.message or "it is unsure"
        self._actions.score(flight.outcome.shot, score)
        self._announce()

    def _should_disarm(self) -> bool:
        is_cut_off = self._operator is not None and bool(self._operator.problem)
        return self._rig_armed and (is_cut_off or self._batter.wants_disarming)

    def _veto(self) -> str:
        if self._operator and self._operator.problem:
            return self._operator.problem
        return "" if self._joints.fresh else self._joints.reason

    def _on_event(self, event: Event, cause: Result) -> None:
        if event is Event.STOP:
            self._batter.stop()
        if event in (Event.STOP, Event.FAULT, Event.CANCEL):
            self._drives.publish(self._off)
            self._announce()

    def _on_cut(self, reason: str) -> None:
        self._batter.stop()
        self._arbiter.fault(Result(Code.UNAVAILABLE, reason))
        self._disarmer.check()

    def _prepare(self, request: Any, response: Any) -> str:
        target = request.height or None, request.distance or None
        self._arbiter.run(preparing := Preparing(self._batter, self._actions.scorer, *target))
        assert preparing.plan is not None
        response.plan = plan_message(preparing.plan)
        self._announce()
        return f"going to the pose for {preparing.plan.height:.3f} m"

    def _fire(self, *_: Any) -> str:
        news = self._actions.fire()
        self._announce()
        return news

    def _report_hit(self, request: Any, response: Any) -> Future[str]:
        outcome = request.outcome
        try:
            news = self._batter.report_hit(outcome_from(outcome), request.confirm, outcome.shot)
        except QuestionedError:
            response.questioned = True
            raise
        shot = outcome.shot or self._batter.shots[-1].number

        def conclude() -> str:
            lesson = self._batter.lesson(shot, self._if_saved(news))
            response.learned = self._batter.learned_from(shot)
            return lesson

        return self._worker.submit(conclude)

    def _undo_report(self, *_: Any) -> Future[str]:
        news = self._batter.undo()
        return self._worker.submit(lambda: self._if_saved(news))

    def _if_saved(self, news: str) -> str:
        if problem := self._batter.save_error:
            raise InfeasibleError(f"{news}, but {problem}")
        return news

    def _diagnose(self) -> Report:
        batter = self._batter
        values = {"state": batter.state.name, "reports": batter.calibration.reports}
        if batter.state is State.FAULT:
            return DiagnosticStatus.ERROR, f"FAULT: {batter.message}", values
        if batter.save_error:
            return DiagnosticStatus.ERROR, batter.save_error, values
        return DiagnosticStatus.OK, batter.state.name, values

    def _tick(self) -> None:
        self._actions.tick()
        self._announce()

    def _announce(self) -> None:
        problems = [watch.reason for watch in (self._joints, self._targets) if watch.silent]
        problem = (self._operator and self._operator.problem) or "; ".join(problems)
        self._publisher.update(self._rig_armed and self._joints.fresh, problem)
        self._actions.follow()


def _check(job: Any) -> None:
    """Let a crash in the worker end the node, with the motors off."""
    job.result()


def main() -> None:
    run_node(StateMachineNode)

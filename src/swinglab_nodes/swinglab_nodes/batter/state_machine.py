"""The `state_machine` node: the batter's controller, on the topics of any rig."""

import dataclasses
import time
from pathlib import Path
from typing import Any

from rclpy.logging import get_logging_directory
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from swinglab.batter.config import CONFIG
from swinglab.batter.learning import QuestionedError
from swinglab.batter.node_settings import StateMachineSettings
from swinglab.batter.robot import Batter
from swinglab_msgs.msg import Drive, ErrorCode, RigStatus, Swing, Target
from swinglab_msgs.srv import PrepareShot, ReportHit
from swinglab_nodes.batter import rig_messages
from swinglab_nodes.batter.goals import Goals
from swinglab_nodes.batter.operator_guard import OperatorGuard
from swinglab_nodes.batter.shot_messages import outcome_from, plan_message
from swinglab_nodes.batter.state_publisher import StatePublisher
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, RELIABLE, SENSOR
from swinglab_nodes.silence import SilenceWatch
from swinglab_nodes.spinning import run_node
from swinglab_nodes.worker import Worker

_TICK = 0.05
_LOCKSTEP_PATIENCE = 3.0
_TARGET_PATIENCE = 3.0


class StateMachineNode(RobotNode[StateMachineSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, StateMachineSettings)
        settings, worker = self.settings, Worker(self)
        self._batter = batter = Batter(self._with_files(), lambda job: worker.submit(job, _check))
        self._rig_armed = True
        self._off = Drive()
        self._heard_at = time.monotonic()
        self._drives = self.create_publisher(Drive, "drive", RELIABLE)
        self._swings = self.create_publisher(Swing, "swing", RELIABLE)
        self._publisher = StatePublisher(self, batter)
        self._goals = Goals(self, batter, self._require_peers)
        patience = _LOCKSTEP_PATIENCE if settings.lockstep else settings.timeouts.reading
        self._joints = SilenceWatch(self, "joint_states", patience, self._on_silence)
        self._targets = SilenceWatch(self, "target", _TARGET_PATIENCE)
        self._operator = None
        if settings.needs_operator:
            timeout = settings.operator_timeout
            self._operator = OperatorGuard(self, timeout, lambda: self._rig_armed, self._on_cut)
        self.subscribe(JointState, "joint_states", self._on_joint_state, SENSOR)
        self.subscribe(RigStatus, "rig_status", self._on_rig_status, LATCHED)
        self.subscribe(Target, "target", self._on_target, SENSOR)
        self.serve(PrepareShot, "prepare", self._prepare)
        self.serve(Trigger, "fire", self._fire)
        self.serve(Trigger, "stop", lambda *_: self._halt(ErrorCode.CANCELLED, "stopped"))
        self.serve(Trigger, "clear_fault", lambda *_: batter.clear_fault())
        self.serve(ReportHit, "report_hit", self._report_hit)
        self.serve(Trigger, "undo_report", lambda *_: batter.undo())
        self.every(_TICK, self._tick)

    def stop(self) -> None:
        self._batter.stop()
        self._drives.publish(self._off)

    def _with_files(self) -> StateMachineSettings:
        settings = self.settings
        name = self.get_namespace().strip("/").replace("/", "-") or "batter"
        kept = f"~/.config/swinglab/{name}-calibration.json" if settings.keep_calibration else ""
        logs = Path(settings.log_folder or get_logging_directory() / f"swinglab-{name}")
        calibration = settings.calibration_file or kept
        return dataclasses.replace(settings, log_folder=str(logs), calibration_file=calibration)

    def _on_joint_state(self, message: JointState) -> None:
        reading = rig_messages.reading_from(message, self.settings.rig, self.settings.joint_names)
        if reading is None:
            return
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
        self._rig_armed = message.armed
        self._batter.see_rig(rig_messages.status_from(message))

    def _on_target(self, message: Target) -> None:
        self._targets.heard()
        found = message.status == Target.FOUND
        self._batter.see_target(message.height if found else None, message.diameter)

    def _on_cut(self, reason: str) -> None:
        self._halt(ErrorCode.UNAVAILABLE, reason)

    def _halt(self, code: int, reason: str) -> str:
        self._batter.stop()
        self._drives.publish(self._off)
        self._goals.end(code, reason)
        self._announce()
        return reason

    def _require_peers(self) -> None:
        if self._operator is not None:
            self._operator.require_operator()
        self._joints.require_fresh()

    def _prepare(self, request: Any, response: Any) -> str:
        self._require_peers()
        plan = self._batter.prepare(request.height or None)
        self._goals.end(ErrorCode.REPLACED, "replaced by a call to prepare")
        response.plan = plan_message(plan)
        self._announce()
        return f"going to the pose for {plan.height:.3f} m"

    def _fire(self, *_: Any) -> str:
        self._require_peers()
        plan = self._batter.fire()
        self._announce()
        return f"firing at {plan.height:.3f} m"

    def _report_hit(self, request: Any, response: Any) -> str:
        try:
            return self._batter.report_hit(outcome_from(request.outcome), request.confirm)
        except QuestionedError:
            response.questioned = True
            raise

    def _tick(self) -> None:
        self._goals.fire_when_ready()
        self._announce()

    def _announce(self) -> None:
        problems = [watch.reason for watch in (self._joints, self._targets) if watch.silent]
        problem = (self._operator and self._operator.problem) or "; ".join(problems)
        self._publisher.update(self._rig_armed and self._joints.fresh, problem)
        self._goals.follow()


def _check(job: Any) -> None:
    """Let a crash in the worker end the node, with the motors off."""
    job.result()


def main() -> None:
    run_node(StateMachineNode)

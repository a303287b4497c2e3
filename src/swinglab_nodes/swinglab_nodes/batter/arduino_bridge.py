"""The `arduino_bridge` node: an Uno on a serial port, behind the hardware contract."""

import dataclasses
import os
import tempfile
import time
from typing import Any

from sensor_msgs.msg import JointState

from swinglab.batter.config import CONFIG
from swinglab.batter.contract import RigStatus
from swinglab.batter.hardware.bridge import LEGACY_WARNING, Bridge
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.batter.hardware.wiring import is_rehearsal
from swinglab.errors import SwinglabError
from swinglab_msgs import msg
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.batter.arming import serve_arming
from swinglab_nodes.batter.messages import rig as rig_messages
from swinglab_nodes.health.link_diagnostics import LinkDiagnostics
from swinglab_nodes.health.silence import SilenceWatch

_POLL_PERIOD = 0.001
_RESEND_PERIOD = 0.1
_DRIVE_PATIENCE = 2.0
_UNCHECKED_SCALE = "the encoders' scale was never checked: run `swinglab batter commission` again"


def emulated_port(node: RobotNode[Any]) -> str:
    """Where the emulator and its bridge meet: by default, a place of this robot's own."""
    robot = f"{os.getuid()}-{node.context.get_domain_id()}{node.get_namespace().replace('/', '-')}"
    return str(node.settings.emulated_port or f"{tempfile.gettempdir()}/swinglab-uno-{robot}")


class ArduinoBridge(RobotNode[BridgeSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, BridgeSettings)
        settings = self.settings
        if settings.emulated:
            settings = dataclasses.replace(settings, port=emulated_port(self))
        elif settings.format == "legacy":
            self.get_logger().warning(LEGACY_WARNING)
        if not (settings.emulated or is_rehearsal(settings)):  # a real rig cannot wait
            settings = dataclasses.replace(settings, lockstep=False)
        self._bridge = bridge = Bridge(settings, self.now)
        self._status: RigStatus | None = None
        self._obstacle = self._beam_problem = ""
        self._newest: tuple[float, JointState] | None = None
        self._joint_states = self.create_publisher(JointState, "joint_states", RELIABLE)
        self._statuses = self.create_publisher(msg.RigStatus, "rig_status", LATCHED)
        self._drives = SilenceWatch(self, "drive", _DRIVE_PATIENCE)
        self.subscribe(msg.Drive, "drive", self._on_drive)
        self.subscribe(msg.Swing, "swing", lambda m: bridge.swing(rig_messages.swing_from(m)))
        serve_arming(self, self._arm)
        LinkDiagnostics(self, bridge.listener.link, self._values, self._problem)
        self._announce()
        self.every(_POLL_PERIOD, self._poll)
        if settings.lockstep:
            self.every(_RESEND_PERIOD, self._resend)

    def stop(self) -> None:
        self._bridge.close()
        self._announce()

    def _poll(self) -> None:
        if self.settings.emulated and not self.now():
            return  # the stamps start from the emulator's clock, which is yet to be heard
        readings = self._bridge.poll()
        self._announce()
        for reading in readings:
            message = rig_messages.joint_state_message(
                reading, to_stamp(reading.stamp), self.settings.rig, self.settings.joint_names
            )
            self._joint_states.publish(message)
            self._newest = time.monotonic(), message

    def _resend(self) -> None:
        if self._bridge.awaits_drive and self._newest is not None:
            published, message = self._newest
            if time.monotonic() - published > _RESEND_PERIOD:
                self._joint_states.publish(message)

    def _on_drive(self, message: msg.Drive) -> None:
        self._bridge.drive(rig_messages.drive_from(message))
        self._drives.heard()

    def _arm(self, on: bool) -> None:
        self._bridge.arm(on)
        if on and not (
            self._bridge.scale_checked or self.settings.emulated or self._bridge.status.rehearsal
        ):
            self.get_logger().warning(_UNCHECKED_SCALE)
        self._announce()

    def _announce(self) -> None:
        before, self._status = self._status, self._bridge.status
        if self._status != before:
            self._statuses.publish(rig_messages.status_message(self._status))
            if self._status.fault and self._status.fault != (before and before.fault):
                self.get_logger().error(f"disarmed: {self._status.fault}")
        if (problem := self._bridge.beam_problem) not in ("", self._beam_problem):
            self.get_logger().warning(problem)
        self._beam_problem = problem

    def _values(self) -> dict[str, object]:
        uno = self._bridge.listener.uno
        return {
            "format": uno.name if uno else "unknown",
            "armed": self._bridge.status.armed,
            "beam": uno.beam if uno else "unknown",
            "jumps": uno.jumps if uno else 0,
            "dropped": self._bridge.dropped,
        }

    def _problem(self) -> str:
        """What keeps the rig from being armed, or else what last disarmed it."""
        before, self._obstacle = self._obstacle, ""
        try:
            if not self._bridge.status.armed:
                self._bridge.wiring_if_ready()
        except SwinglabError as error:
            self._obstacle = str(error)
            if self._obstacle != before:
                self.get_logger().warning(self._obstacle)
        return self._obstacle or self._bridge.status.fault


def main() -> None:
    run_node(ArduinoBridge)

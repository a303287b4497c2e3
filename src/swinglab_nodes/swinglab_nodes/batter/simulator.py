"""The `simulator` node: a simulated rig behind the hardware contract."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from swinglab.batter.config import CONFIG
from swinglab.batter.contract import RigStatus
from swinglab.batter.settings import SimulatorSettings
from swinglab.batter.simulation.random_rig import with_seeded_errors
from swinglab.batter.simulation.simulated_rig import SimulatedRig
from swinglab.simulation.pacing import ClockHold
from swinglab_msgs import msg
from swinglab_nodes.base.arbitration import ResetAnnouncer
from swinglab_nodes.base.clock import SimulatorClock
from swinglab_nodes.base.conversions import to_seconds, to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.batter.arming import serve_arming
from swinglab_nodes.batter.messages import rig as rig_messages
from swinglab_nodes.batter.stage import Stage
from swinglab_nodes.health.diagnostics import Report
from swinglab_nodes.health.silence import SilenceWatch

_SHORTEST_TICK = 0.001
_CLOCK_PERIOD = 0.02
_RESEND_PERIOD = 0.1
_DRIVE_PATIENCE = 2.0
_MOST_BACKLOG = 0.02
_MOST_SKIP = 0.01
_SET_BACK = 0.25


class Simulator(RobotNode[SimulatorSettings]):
    """On a busy machine it slows down, since steps in a burst would outrun the controller."""

    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatorSettings)
        self._rig = SimulatedRig(with_seeded_errors(self.settings))
        self._stage = Stage(self)
        self._time = SimulatorClock(self)
        self._origin = self._time.time
        self._period = 1 / (self.settings.rate * self.launch_settings.speed)
        self._due = time.monotonic()
        self._hold, self._latest = ClockHold(time.monotonic, lockstep=True), JointState()
        self._powered = False
        self._status: RigStatus | None = None
        self._joint_states = self.create_publisher(JointState, "joint_states", RELIABLE)
        self._statuses = self.create_publisher(msg.RigStatus, "rig_status", LATCHED)
        self._drives = SilenceWatch(self, "drive", _DRIVE_PATIENCE)
        self.subscribe(msg.Drive, "drive", self._on_drive)
        self.subscribe(msg.Swing, "swing", lambda m: self._rig.swing(rig_messages.swing_from(m)))
        self._resets = ResetAnnouncer(self)
        serve_arming(self, self._arm)
        self.serve(Trigger, "reset", self._reset)
        self.diagnostics.describe("rig", "simulated", self._diagnose)
        self._announce()
        self.every(max(self._period, _SHORTEST_TICK), self._tick)
        if self.settings.lockstep:
            self.every(_RESEND_PERIOD, self._resend)

    def _tick(self) -> None:
        self._step()
        self._step()  # to catch up, if a step is still due

    def _step(self) -> None:
        now = time.monotonic()
        if self._hold.is_held or now < self._due:
            return
        self._due = max(self._due, now - _MOST_BACKLOG) + self._period
        reading = self._rig.step()
        stamp = to_stamp(self._moment(reading.stamp))
        settings = self.settings
        message = rig_messages.joint_state_message(
            reading, stamp, settings.rig, settings.joint_names
        )
        self._announce()
        self._joint_states.publish(message)
        self._latest = message
        if settings.lockstep:
            self._hold.allow(math.inf, after=to_seconds(stamp))
        self._stage.show(self._rig.plant)

    def _moment(self, rig_time: float) -> float:
        """The ROS time of a reading. It rejoins the wall clock only while the arm is unpowered."""
        moment = self._origin + rig_time
        lag = self.now() - moment
        if self.sim_time:
            if moment - self._time.time >= _CLOCK_PERIOD:
                self._time.advance_to(moment)
        elif not self._powered and lag > _MOST_BACKLOG:
            self._origin += min(lag, _MOST_SKIP)
        elif not self._powered and lag < -_SET_BACK:
            self._origin += lag
        return moment

    def _resend(self) -> None:
        if self._hold.is_held and time.monotonic() > self._due + _RESEND_PERIOD:
            self._joint_states.publish(self._latest)

    def _on_drive(self, message: msg.Drive) -> None:
        drive = rig_messages.drive_from(message)
        self._drives.heard()
        self._rig.drive(drive)
        self._powered = drive.gate or any(drive.currents)
        if self.settings.lockstep:
            self._hold.note_command(to_seconds(message.stamp))
            self._step()

    def _arm(self, on: bool) -> None:
        self._rig.arm(on)
        self._announce()

    def _reset(self, *_: Any) -> None:
        self._rig.reset()
        self._resets.announce(self.now())

    def _announce(self) -> None:
        if self._rig.status != self._status:
            self._status = self._rig.status
            self._statuses.publish(rig_messages.status_message(self._status))

    def _diagnose(self) -> Report:
        status = self._rig.status
        values = {"armed": status.armed, "balls": self._rig.plant.outcomes}
        if status.fault:
            return DiagnosticStatus.ERROR, status.fault, values
        if not self._drives.fresh:
            return DiagnosticStatus.WARN, self._drives.reason, values
        return DiagnosticStatus.OK, "armed" if status.armed else "disarmed", values


def main() -> None:
    run_node(Simulator)

"""The batter's page: the rig and its trigger, above what the camera sees and the shots so far."""

from functools import partial
from typing import Any

import viser
from std_srvs.srv import SetBool, Trigger

from swinglab_msgs.action import Bat, Calibrate, Identify
from swinglab_msgs.msg import BatterState, RigStatus
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.batter.messages.shots import state_summary
from swinglab_nodes.batter.operating.camera_panel import CameraPanel
from swinglab_nodes.batter.operating.shots_panel import ShotsPanel
from swinglab_nodes.batter.operating.stopping import BatterStopper
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import INK, RED, NumberField, Text
from swinglab_nodes.operating.remote import Newest


class BatterPage(Page):
    camera = ((0.9, -2.2, 1.3), (1.0, 0.0, 0.9))
    arbiters = ("state_machine",)
    doings = {  # noqa: RUF012
        "prepare": "Holding a pose until the service fire is called",
        "bat": "Batting",
        "identify": "Rocking the joints",
        "calibrate": "Calibrating",
    }

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.stopper = BatterStopper(self.node, self.node.peers)
        self.remote.add_service(Trigger, "clear_fault", "fire")
        self.remote.add_service(SetBool, "arm")
        self.add_action(Bat, "bat")
        self.add_action(Identify, "identify")
        self.add_action(Calibrate, "calibrate", self._describe_calibration)
        self._states = Newest(self.node, BatterState, "state", LATCHED)
        self._rig_statuses = Newest(self.node, RigStatus, "rig_status", LATCHED)
        self._state: BatterState | None = None
        self._rig = RigStatus()
        self._last_shot = 0

        self.say("Place a target, and fire.")
        self._summary = Text(self.gui, "Waiting for the state machine.", lines=2)
        self._add_controls()
        self._camera, self._shots = CameraPanel(self), ShotsPanel(self, lambda: self._report_fires)

    @property
    def _calibrating(self) -> bool:
        return self.activity.commander == "calibrate"

    @property
    def _report_fires(self) -> bool:
        """Whether a calibration would answer a report with its next shot."""
        return self._calibrating and self._rig.loads_itself

    def update(self) -> None:
        self._rig = self._rig_statuses.take() or self._rig
        if state := self._states.take():
            self._state = state
            self._shots.show(state)
            if state.state == state.DONE and state.shots:
                if (last := state.shots[-1].number) != self._last_shot and self.remote.awaits(
                    "calibrate"
                ):
                    self._shots.own.add(last)
                self._last_shot = last
        self._show_state()
        self._shots.update()
        self._camera.update()

    def _add_controls(self) -> None:
        """Each keeps its place, so that a second click never lands on another."""
        fire = self.button("Fire", self._fire, moves=True, icon=viser.Icon.BALL_TENNIS)
        aim = NumberField(self.gui, "Aim at (m)", 1.0, above=0)
        bat = self.button("Bat at that height", lambda: self._bat(aim.read()), moves=True)
        with self.gui.add_folder("Rig"):
            self.button("Arm", partial(self._arm, True), moves=True, color="orange")
            self.button("Disarm", partial(self._arm, False), color="gray")
            clear = self.button("Clear fault", self._clear_fault, color="orange")
            identify = self.button("Identify", self._identify, moves=True)
            calibrate = self.button("Calibrate itself", self._calibrate, moves=True)
        self.usable_if(partial(self.runs, "state_machine"), fire, bat, clear, identify, calibrate)
        self.usable_if(lambda: self._state and self._state.state == BatterState.FAULT, clear)

    def _show_state(self) -> None:
        """Whether the rig is armed is for the rig to say, while it is heard."""
        if (state := self._state) is None:
            return
        state.armed = self._rig.armed and self.joint_watch.fresh
        if self.lost("state_machine"):
            known = "armed" if state.armed else "disarmed" if self.joint_watch.fresh else "silent"
            self._summary.show(f"The state is unknown. The rig is {known}.", RED)
        elif state.state == BatterState.FAULT:
            self._summary.show(f"{state_summary(state)}\n{state.message}", RED)
        elif self._rig.fault and not state.armed:
            self._summary.show(f"{state_summary(state)}\n{self._rig.fault}", RED)
        else:
            self._summary.show(state_summary(state), INK)

    def _arm(self, on: bool) -> None:
        self.remote.call("arm", self.tell, data=on)

    def _clear_fault(self) -> None:
        self.remote.call("clear_fault", self.tell)

    def _fire(self) -> None:
        """At the camera's target, or the shot that a calibration is waiting to let go."""
        if self._calibrating:
            self.remote.call("fire", self.tell)
        else:
            self._bat(0.0)

    def _bat(self, height: float) -> None:
        def done(result: Any) -> None:
            if result.shot:
                self._shots.own.add(result.shot)

        self.send("bat", Bat.Goal(height=height), done)

    def _identify(self) -> None:
        self.send("identify", Identify.Goal())

    def _calibrate(self) -> None:
        self.send("calibrate", Calibrate.Goal())

    def _describe_calibration(self, feedback: Any) -> str:
        report = "Report, which fires the next ball" if self._report_fires else "Report"
        step = feedback.message.replace("call fire", "press Fire").replace("report_hit", report)
        return f"after {feedback.shots} shots, {step}"

"""The batter's page: what the camera sees, the trigger, and the shots so far."""

import functools
import time
from typing import Any

import numpy as np
import viser
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool, Trigger

from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterScene, BatterState, Shot, ShotOutcome, Target
from swinglab_msgs.srv import ReportHit, SetBatterScene
from swinglab_nodes.base.qos import LATCHED, NEWEST
from swinglab_nodes.batter.messages.images import image_from
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.remote import Newest
from swinglab_nodes.dashboard.widgets import INK, RED, Text, move_slider

IMAGE_PERIOD = 0.2
HEIGHTS = (0.2, 2.0)
_RESULTS = {
    "arrived": ShotOutcome.ARRIVED,
    "fell short": ShotOutcome.FELL_SHORT,
    "no contact": ShotOutcome.NO_CONTACT,
}


class BatterPage(Page):
    camera = ((1.0, -2.9, 1.5), (1.45, 0.0, 0.9))

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.remote.add_service(Trigger, "stop", "clear_fault", "take_reference", "undo_report")
        self.remote.add_service(SetBool, "arm")
        self.remote.add_service(SetBatterScene, "set_scene")
        self.remote.add_service(ReportHit, "report_hit")
        self.remote.add_action(Bat, "bat")
        self._images = Newest(self.node, Image, "debug_image", NEWEST)
        self._targets = Newest(self.node, Target, "target")
        self._states = Newest(self.node, BatterState, "state", LATCHED)
        self.node.subscribe(BatterScene, "scene", self._on_scene, LATCHED)
        self.node.subscribe(ShotOutcome, "outcome", self._on_outcome)
        self._staged = BatterScene()
        self._outcome: ShotOutcome | None = None
        self._questioned: ShotOutcome | None = None
        self._unreported: set[int] = set()
        self._pictured_at = 0.0

        self.button("Fire", self._fire, moves=True, icon=viser.Icon.BALL_TENNIS)
        self._state = Text(self.gui, "Waiting for the state machine.")
        self._add_rig_controls()
        self._add_camera()
        with self.gui.add_folder("Shots"):
            self._shots = Text(self.gui, "None yet.")
            self._add_report_form()

    def stop(self) -> None:
        """Without its state machine, the rig is disarmed instead."""
        if self.remote.offers("stop"):
            self._trigger("stop")
        else:
            self._arm(False)

    def update(self) -> None:
        if state := self._states.take():
            self._show_state(state)
        if self._outcome is not None and self._outcome.shot in self._unreported:
            self._unreported.remove(self._outcome.shot)
            self._report(self._outcome)
        if time.monotonic() > self._pictured_at + IMAGE_PERIOD:
            self._pictured_at = time.monotonic()
            self._show_camera()

    def _add_rig_controls(self) -> None:
        self._arm_button = self.button("Arm", lambda: self._arm(True), moves=True, color="orange")
        self._disarm_button = self.button("Disarm", lambda: self._arm(False), color="gray")
        clear = functools.partial(self._trigger, "clear_fault")
        self._clear_button = self.button("Clear fault", clear, color="orange", visible=False)

    def _add_camera(self) -> None:
        with self.gui.add_folder("Camera"):
            self._image = self.gui.add_image(np.full((240, 320, 3), 230, np.uint8), format="jpeg")
            self._sighting = Text(self.gui, "No image yet.")
            self._present = self.simulator_only(self.gui.add_checkbox("Target", False))
            self._height = self.simulator_only(
                self.gui.add_slider("Height (m)", *HEIGHTS, 0.01, 1.0, marks=())
            )
            self.on_input(self._present, lambda: self._move_target(self._present.value))
            self.on_input(self._height, lambda: self._move_target(True))
            self.button(
                "Take reference",
                functools.partial(self._trigger, "take_reference"),
                color="gray",
                hint="Photograph the scene without the target",
            )

    def _add_report_form(self) -> None:
        with self.gui.add_folder("Report the last shot", expand_by_default=False):
            result = self.gui.add_dropdown("The ball", tuple(_RESULTS))
            height = self.gui.add_number("At height (m)", 1.0, min=0.0, step=0.01)

            def report() -> None:
                self._report(ShotOutcome(result=_RESULTS[result.value], height=float(height.value)))

            self.button("Report", report)
            self.button(
                "Undo report", functools.partial(self._trigger, "undo_report"), color="gray"
            )

    def _trigger(self, service: str) -> None:
        self.remote.call(service, self.tell)

    def _arm(self, on: bool) -> None:
        self.remote.call("arm", self.tell, data=on)

    def _fire(self) -> None:
        def done(result: Any) -> None:
            if self.tell(result):
                self._unreported.add(result.shot)

        self.remote.send("bat", Bat.Goal(), done, lambda _: None)
        self.say("Firing…")

    def _on_outcome(self, outcome: ShotOutcome) -> None:
        """The simulator's verdict. It is passed on for our own shots; a script reports its own."""
        self._outcome = outcome

    def _report(self, outcome: ShotOutcome) -> None:
        def answered(answer: Any) -> None:
            self._questioned = outcome if answer.questioned else None
            advice = " Report it again to insist." if answer.questioned else ""
            self.say(answer.message + advice, answer.success)

        confirm = outcome is self._outcome or outcome == self._questioned
        self.remote.call("report_hit", answered, outcome=outcome, confirm=confirm)

    def _move_target(self, present: bool) -> None:
        scene = BatterScene(
            has_target=present,
            target_height=float(self._height.value),
            target_diameter=self._staged.target_diameter,
        )
        self.remote.call("set_scene", self.tell, scene=scene)

    def _on_scene(self, scene: BatterScene) -> None:
        self._present.value = scene.has_target
        if not self.remote.awaits("set_scene"):  # an echo would pull the slider back in mid-drag
            move_slider(self._height, scene.target_height)
        self._staged = scene

    def _show_camera(self) -> None:
        if target := self._targets.take():
            found = f"Target at {target.height:.2f} m, {100 * target.diameter:.0f} cm across."
            self._sighting.show(found if target.status == Target.FOUND else target.message)
        if message := self._images.take():
            self._image.image = np.ascontiguousarray(np.atleast_3d(image_from(message))[..., ::-1])

    def _show_state(self, state: BatterState) -> None:
        faulty = state.state == BatterState.FAULT
        reach = f"reaches {state.lowest_height:.2f} to {state.highest_height:.2f} m"
        summary = f"{state.state}, {'armed' if state.armed else 'disarmed'}, {reach}"
        self._state.show(
            f"{summary}\n{state.message}" if faulty else summary, RED if faulty else INK
        )
        self._arm_button.visible, self._disarm_button.visible = not state.armed, state.armed
        self._clear_button.visible = faulty
        if state.shots:
            head = ("Shot", "Aim (m)", "Hit (m)", "Miss (cm)")
            self._shots.show_table(head, map(_row, reversed(state.shots)))


def _row(shot: Shot) -> tuple[str, ...]:
    start, outcome = (str(shot.number), f"{shot.plan.height:.2f}"), shot.outcome
    if not shot.reported:
        return (*start, "not reported", "")
    if outcome.result != ShotOutcome.ARRIVED:
        return (*start, "fell short" if outcome.result == outcome.FELL_SHORT else "no contact", "")
    return (*start, f"{outcome.height:.2f}", f"{100 * (outcome.height - shot.plan.height):+.1f}")

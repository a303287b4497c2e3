"""The presets and nine sliders of the thesis's control panel, in its section 8."""

import math
import time
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter

from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.model.board import JOINTS
from swinglab.snakeboard.model.gait import RATIOS
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab_msgs.msg import Gait
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import move_slider
from swinglab_nodes.operating.remote import Newest

SET_GAIT = "gait_generator/set_parameters_atomically"
GAIT = "a gait"
"""The name of the generator's commander while it plays one."""
TOP_FREQUENCY = 5.0
_HANDS_OFF = 1.0
"""Seconds after a slider was last dragged until the sliders follow the active gait again."""


class GaitControls:
    def __init__(self, page: Page) -> None:
        self._page, gui = page, page.gui
        page.remote.add_service(SetParametersAtomically, SET_GAIT)
        self._active = Newest(page.node, Gait, "active_gait", LATCHED)
        self._hands_off_at, self.moved = -math.inf, False
        settings = page.load(CONFIG, GeneratorParameters)
        self._sliders = {}
        with gui.add_folder("Gait") as self.folder:
            self._presets = gui.add_button_group("Preset", [*RATIOS, "stable"])
            page.on_input(self._presets, self._play_preset)
            for quantity, unit in (("amplitude", "rad"), ("frequency", "rad/s"), ("phase", "rad")):
                with gui.add_folder(f"{quantity.title()} ({unit})"):
                    for joint, limit in zip(JOINTS, settings.limits.angles, strict=True):
                        name = f"{joint}.{quantity}"
                        tops = {"amplitude": limit, "frequency": TOP_FREQUENCY, "phase": math.pi}
                        value = settings.flat()[name]
                        top = max(math.floor(tops[quantity] * 100) / 100, abs(value))
                        bottom = 0.0 if quantity == "frequency" else -top
                        slider = gui.add_slider(joint.title(), bottom, top, 0.01, value, marks=())
                        page.on_input(slider, self._note_drag, moves=True)
                        self._sliders[name] = slider
        page.usable_if(partial(page.runs, "gait_generator"), *self._sliders.values())

    def update(self) -> None:
        if (gait := self._active.take()) and gait.mode in ("custom", "stable", *RATIOS):
            self._page.activity.hear_progress(GAIT, gait.mode)
        if self.moved:
            self.moved = False
            self._play({name: float(slider.value) for name, slider in self._sliders.items()})
        elif gait and gait.mode in ("custom", *RATIOS) and time.monotonic() > self._hands_off_at:
            for name, slider in self._sliders.items():
                joint, quantity = name.split(".")
                move_slider(slider, float(getattr(gait, quantity)[JOINTS.index(joint)]))

    def _note_drag(self) -> None:
        self.moved, self._hands_off_at = True, time.monotonic() + _HANDS_OFF

    def _play_preset(self) -> None:
        self._page.require_may_move()
        self._play({"mode": self._presets.value})

    def _play(self, values: dict[str, Any]) -> None:
        def answered(answer: Any) -> None:
            self._page.say(answer.result.reason, answer.result.successful)

        self._page.begin()
        changes = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        self._page.remote.call(SET_GAIT, self._page.current(answered), parameters=changes)

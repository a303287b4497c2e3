"""What the batter's camera sees, and the simulated target before it."""

import time
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from swinglab.batter.config import CONFIG
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.simulation.room import simulated_lens
from swinglab.batter.vision.camera.view import CameraView
from swinglab_msgs.msg import BatterScene, Target
from swinglab_msgs.srv import SetBatterScene
from swinglab_nodes.base.qos import LATCHED, NEWEST, SENSOR
from swinglab_nodes.batter.messages.images import image_from
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import Text, move_slider
from swinglab_nodes.operating.remote import Newest

IMAGE_PERIOD = 0.2
_STALE_AFTER = 2.5
_MARGIN = 0.15
"""Metres from the edge of the view to the centre of a target that is seen whole."""


class CameraPanel:
    def __init__(self, page: Page) -> None:
        self._page, gui, node = page, page.gui, page.node
        page.remote.add_service(Trigger, "take_reference")
        page.remote.add_service(SetBatterScene, "set_scene")
        self._images = Newest(node, Image, "debug_image", NEWEST)
        node.subscribe(Target, "target", self._on_target, SENSOR)
        node.subscribe(BatterScene, "scene", self._on_scene, LATCHED)
        self._staged, self._reference = BatterScene(), ""
        self._pictured_at = self._seen_at = 0.0
        self._greyed = True
        low, high = _heights_in_view(page.load(CONFIG, SimulatedCameraSettings))
        with gui.add_folder("Camera"):
            self._present = page.simulator_only(gui.add_checkbox("Target", False))
            self._height = page.simulator_only(
                gui.add_slider("Height (m)", low, high, 0.01, min(max(1.0, low), high), marks=())
            )
            page.on_input(self._present, lambda: self._move_target(self._present.value))
            page.on_input(self._height, lambda: self._move_target(True))
            self._image = gui.add_image(np.full((240, 320, 3), 230, np.uint8), format="jpeg")
            self._sighting = Text(gui, "No image yet.")
            hint = "Photograph the scene without the target"
            take = page.button("Take reference", self._take_reference, color="gray", hint=hint)
            page.usable_if(partial(page.runs, "target_detector"), take)

    def update(self) -> None:
        now = time.monotonic()
        if now > self._pictured_at + IMAGE_PERIOD and (message := self._images.take()):
            self._pictured_at, self._greyed = now, False
            self._image.image = np.ascontiguousarray(np.atleast_3d(image_from(message))[..., ::-1])
        self._sighting.stale = (
            self._page.lost("target_detector") or now > self._seen_at + _STALE_AFTER
        )
        if not self._greyed and (self._sighting.stale or now > self._pictured_at + _STALE_AFTER):
            faded = 170 + self._image.image.mean(axis=2, keepdims=True) / 3
            self._image.image, self._greyed = faded.repeat(3, axis=2).astype(np.uint8), True

    def _take_reference(self) -> None:
        def answered(answer: Any) -> None:
            self._reference = "asked" if self._page.tell(answer) else ""

        self._page.remote.call("take_reference", answered)

    def _on_target(self, target: Target) -> None:
        self._seen_at = time.monotonic()
        found = f"Target at {target.height:.2f} m, {100 * target.diameter:.0f} cm across"
        found += f", {target.distance:.2f} m away." if target.distance else "."
        self._sighting.show(found if target.status == Target.FOUND else target.message)
        if self._reference and target.status == Target.SETTLING:
            self._reference = "settling"
        elif self._reference == "settling" and target.status != Target.NO_IMAGE:
            self._reference = ""
            self._page.say("The reference photo is taken. Put the target in view.")

    def _move_target(self, present: bool) -> None:
        scene = BatterScene(
            has_target=present,
            target_height=float(self._height.value),
            target_diameter=self._staged.target_diameter,
            target_distance=self._staged.target_distance,
        )
        self._page.remote.call("set_scene", self._page.tell, scene=scene)

    def _on_scene(self, scene: BatterScene) -> None:
        self._present.value = scene.has_target
        if not self._page.remote.awaits("set_scene"):  # an echo would pull the slider back
            move_slider(self._height, scene.target_height)
        self._staged = scene


def _heights_in_view(camera: SimulatedCameraSettings) -> tuple[float, float]:
    edges = np.array([camera.view.bottom, camera.view.top])
    if camera.camera_pose:
        view = CameraView(simulated_lens(camera), camera.camera_pose, camera.rig.target_distance)
        column = view.pixels([(camera.rig.target_distance, 0.0, 1.0)])[0, 0]
        seen = view.at_target([(column, 0), (column, camera.resolution[1] - 1)])[:, 1]
        edges = np.maximum(seen, 0) if np.isfinite(seen).all() else edges
    margin = min(_MARGIN, np.ptp(edges) / 4)
    return round(float(edges.min() + margin), 2), round(float(edges.max() - margin), 2)

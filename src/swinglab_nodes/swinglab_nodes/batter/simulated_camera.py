"""The `simulated_camera` node: renders the simulator's scene."""

import math
import time

import cv2
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image

from swinglab.batter.config import CONFIG
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings, placed
from swinglab.batter.simulation.rendering import SimulatedCamera
from swinglab.batter.simulation.room import Motion, simulated_lens
from swinglab_msgs.msg import BatterMotion, BatterScene
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, NEWEST, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.batter.messages.camera import CameraDescription
from swinglab_nodes.batter.messages.images import image_message
from swinglab_nodes.batter.messages.scene import check_scene, motion_from

_MOTION_PATIENCE = 0.5


class SimulatedCameraNode(RobotNode[SimulatedCameraSettings]):
    """A posed camera takes its frames by the rig's time while it hears `motion`."""

    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatedCameraSettings)
        self.settings = settings = placed(self.settings)
        cv2.setNumThreads(1)
        self._camera = SimulatedCamera(settings)
        self._lens = simulated_lens(settings) if settings.camera_pose else None
        self._description = CameraDescription(self)
        self._motion, self._moved_at, self._frame = Motion(), -math.inf, 0
        qos = RELIABLE if settings.tracking else NEWEST
        self._publisher = self.create_publisher(Image, "image_raw", qos)
        self.subscribe(BatterScene, "scene", self._on_scene, LATCHED)
        if settings.camera_pose:
            self.subscribe(BatterMotion, "motion", self._on_motion, QoSProfile(depth=50))
        self.every(settings.period, self._tick)

    def _on_scene(self, scene: BatterScene) -> None:
        check_scene(scene)
        if scene.has_target:
            self._camera.place_target(
                scene.target_height, scene.target_diameter, scene.target_distance or None
            )
        else:
            self._camera.remove_target()

    def _on_motion(self, message: BatterMotion) -> None:
        self._motion, self._moved_at = Motion(*motion_from(message)), time.monotonic()
        stamp = to_seconds(message.stamp)
        if (frame := int(stamp / self.settings.period)) != self._frame:
            self._frame = frame
            self._shoot(stamp)

    def _tick(self) -> None:
        if time.monotonic() > self._moved_at + _MOTION_PATIENCE:
            self._shoot(self.now())

    def _shoot(self, stamp: float) -> None:
        frame = self._camera.frame(self.settings.exposure, self._motion)
        source = header(stamp, self._description.frame_id)
        self._description.publish(self._lens, source, self.settings.resolution)
        self._publisher.publish(image_message(frame, source))


def main() -> None:
    run_node(SimulatedCameraNode)

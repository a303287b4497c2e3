"""The `simulated_camera` node: renders the simulator's scene."""

import cv2
from sensor_msgs.msg import Image

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.rendering import SimulatedCamera
from swinglab.batter.vision.settings import SimulatedCameraSettings
from swinglab_msgs.msg import BatterScene
from swinglab_nodes.batter.images import image_message
from swinglab_nodes.batter.scene import check_scene
from swinglab_nodes.conversions import header
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import LATCHED, NEWEST
from swinglab_nodes.silence import PublisherWatch
from swinglab_nodes.spinning import run_node


class SimulatedCameraNode(RobotNode[SimulatedCameraSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, SimulatedCameraSettings)
        cv2.setNumThreads(1)
        self._camera = SimulatedCamera(self.settings)
        self._publisher = self.create_publisher(Image, "image_raw", NEWEST)
        PublisherWatch(self, "scene")
        self.subscribe(BatterScene, "scene", self._on_scene, LATCHED)
        self.every(1 / self.settings.frame_rate, self._shoot)

    def _on_scene(self, scene: BatterScene) -> None:
        check_scene(scene)
        if scene.has_target:
            self._camera.place_target(scene.target_height, scene.target_diameter)
        else:
            self._camera.remove_target()

    def _shoot(self) -> None:
        frame = self._camera.frame(self.settings.exposure)
        self._publisher.publish(image_message(frame, header(self.now(), self.frame("camera"))))


def main() -> None:
    run_node(SimulatedCameraNode)

"""The `camera` node: a webcam or a video file."""

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.capture import Capture
from swinglab.batter.vision.settings import CameraSettings
from swinglab_nodes.batter.images import image_message
from swinglab_nodes.conversions import header
from swinglab_nodes.diagnostics import Diagnostics, Report
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import NEWEST
from swinglab_nodes.spinning import run_node


class Camera(RobotNode[CameraSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, CameraSettings)
        self._capture = Capture(self.settings)
        self._publisher = self.create_publisher(Image, "image_raw", NEWEST)
        Diagnostics(self, "images", self.settings.device, self._diagnose)
        self.every(1 / self.settings.frame_rate, self._publish)
        self.at_exit(self._capture.close)

    def _publish(self) -> None:
        if (frame := self._capture.take()) is not None:
            self._publisher.publish(image_message(frame, header(self.now(), self.frame("camera"))))

    def _diagnose(self) -> Report:
        values = {"locked": " and ".join(self._capture.locked) or "nothing"}
        if problem := self._capture.problem:
            self.complain(problem)
            return DiagnosticStatus.ERROR, problem, values
        return DiagnosticStatus.OK, "receiving", values


def main() -> None:
    run_node(Camera)

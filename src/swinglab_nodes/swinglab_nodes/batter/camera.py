"""The `camera` node: a webcam or a video file."""

import statistics
import time

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.camera.calibration_file import read_lens
from swinglab.batter.vision.camera.capture import Capture
from swinglab.batter.vision.camera.settings import CameraSettings
from swinglab.errors import InputError
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import NEWEST, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.batter.messages.camera import CameraDescription
from swinglab_nodes.batter.messages.images import image_message
from swinglab_nodes.health.diagnostics import Report

_LONGEST_POLL = 0.02


class Camera(RobotNode[CameraSettings]):
    """Publishes each frame that `Capture` has ready, stamped with its time of capture."""

    def __init__(self) -> None:
        super().__init__(CONFIG, CameraSettings)
        settings = self.settings
        self._lens = read_lens(settings.camera_info_file) if settings.camera_info_file else None
        self._lens_problem = ""
        self._description = CameraDescription(self)
        qos = RELIABLE if settings.tracking else NEWEST
        self._publisher = self.create_publisher(Image, "image_raw", qos)
        self._capture = Capture(settings)
        self.diagnostics.describe("images", settings.device, self._diagnose)
        self.every(min(settings.period / 2, _LONGEST_POLL), self._publish)
        self.at_exit(self._capture.close)

    def _publish(self) -> None:
        for frame in self._capture.take():
            source = header(self._ros_time(frame.time), self._description.frame_id)
            rows, columns = frame.image.shape[:2]
            try:
                self._description.publish(self._lens, source, (columns, rows))
                self._lens_problem = ""
            except InputError as error:
                self._lens_problem = f"{self.settings.camera_info_file}: {error}"
            self._publisher.publish(image_message(frame.image, source))

    def _ros_time(self, monotonic: float) -> float:
        """From three readings, since a stall between the two clocks' would shift the stamp."""
        offset = statistics.median(self.now() - time.monotonic() for _ in range(3))
        return max(monotonic + offset, 0.0)

    def _diagnose(self) -> Report:
        values = {"locked": " and ".join(self._capture.locked) or "nothing"}
        if problem := self._capture.problem or self._lens_problem:
            self.complain(problem)
            return DiagnosticStatus.ERROR, problem, values
        if warning := self._capture.warning:
            return DiagnosticStatus.WARN, warning, values
        return DiagnosticStatus.OK, "receiving", values


def main() -> None:
    run_node(Camera)

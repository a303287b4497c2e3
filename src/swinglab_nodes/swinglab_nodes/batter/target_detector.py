"""The `target_detector` node."""

import cv2
from sensor_msgs import msg
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from swinglab.batter.config import CONFIG
from swinglab.batter.simulation.camera_settings import placed
from swinglab.batter.vision.camera.settings import TargetDetectorSettings
from swinglab.batter.vision.detection import Detection, Sight
from swinglab.batter.vision.lookout import Lookout
from swinglab.batter.vision.overlay import annotated
from swinglab.errors import InputError
from swinglab_msgs.msg import Target
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import NEWEST, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.batter.messages.camera import ViewFeed
from swinglab_nodes.batter.messages.image_feed import AnyImage, ImageFeed
from swinglab_nodes.batter.messages.images import image_from, image_message
from swinglab_nodes.health.silence import SilenceWatch

_IMAGE_PATIENCE = 2.0
_TROUBLES = (Sight.CAMERA_MOVED, Sight.FORMAT_CHANGED)


class TargetDetector(RobotNode[TargetDetectorSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, TargetDetectorSettings)
        self.settings = placed(self.settings)
        cv2.setNumThreads(1)  # more gain nothing on so small an image, and crowd the controller
        self._lookout = Lookout()
        self._settling = True
        self._targets = self.create_publisher(Target, "target", RELIABLE)
        self._debug_images = self.create_publisher(msg.Image, "debug_image", NEWEST)
        self._images = SilenceWatch(self, "image_raw", _IMAGE_PATIENCE)
        self._views = ViewFeed(self)
        ImageFeed(self, "image_raw", self._on_image)
        self.serve(Trigger, "take_reference", self._take_reference)
        self.every(_IMAGE_PATIENCE / 4, self._report_silence)

    def _take_reference(self, *_: object) -> str:
        self._lookout.take_reference()
        return "the next steady frames become the reference; keep the target out of view"

    def _on_image(self, message: AnyImage) -> None:
        self._images.heard()
        try:
            image = image_from(message)
            seen = self._lookout.look(image, self.settings, self._views.view(image.shape))
        except InputError as error:
            self._publish(Detection(Sight.NO_IMAGE, str(error)), message.header)
            raise
        self._publish(seen, message.header)
        self._log(seen)
        if self._debug_images.get_subscription_count():
            picture = annotated(image, seen, self.settings)
            self._debug_images.publish(image_message(picture, message.header))

    def _log(self, seen: Detection) -> None:
        was_settling, self._settling = self._settling, seen.sight is Sight.SETTLING
        if was_settling and not self._settling:
            self.get_logger().info("took the reference photo; put the target in view")
        if seen.sight in _TROUBLES:
            self.complain(seen.message)

    def _report_silence(self) -> None:
        if self._images.silent:
            self._publish(Detection(Sight.NO_IMAGE, self._images.reason), header(self.now()))

    def _publish(self, seen: Detection, source: Header) -> None:
        target = Target(header=source, status=int(seen.sight), message=seen.message)
        if seen.pixel is not None:
            target.u, target.v = seen.pixel
            target.height, target.diameter = seen.height, seen.diameter
            target.distance = seen.distance or 0.0
        self._targets.publish(target)


def main() -> None:
    run_node(TargetDetector)

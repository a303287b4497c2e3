"""What a camera says of itself beside its images, and how other nodes hear it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from swinglab.batter.vision.camera.calibration_file import lens_from
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.camera.view import CameraView, optical_axes
from swinglab.errors import InputError
from swinglab_nodes.base.conversions import floats, header, transform_of
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE, SENSOR

_CHECK_PERIOD = 0.5


class CameraDescription:
    """Publishes `camera_info`, and the optical frame of a camera whose `camera_pose` is set.

    Args:
        node: A camera's node, whose settings are a `Placement`.

    Attributes:
        frame_id: The frame of its images. Without a pose it is the URDF's `camera`.
    """

    def __init__(self, node: RobotNode[Any]) -> None:
        pose = node.settings.camera_pose
        self.frame_id = node.frame("camera_optical_frame" if pose else "camera")
        self._publisher = node.create_publisher(CameraInfo, "camera_info", RELIABLE)
        if pose and node.launch_settings.publish_tf:
            base = header(node.now(), node.frame("base_link"))
            mount = transform_of(base, self.frame_id, _optical_pose(pose))
            static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
            static.publish(TFMessage(transforms=[mount]))

    def publish(self, lens: Lens | None, image_header: Header, size: tuple[int, int]) -> None:
        """Describe one image.

        Args:
            lens: The calibration, at any resolution; None if there is none.
            image_header: The image's header.
            size: Its width and height (px).

        Raises:
            InputError: If the calibration does not suit that size. The camera has then been
                described as uncalibrated.
        """
        info = CameraInfo(header=image_header, width=size[0], height=size[1])
        try:
            if lens is not None:
                _fill(info, lens.sized(*size))
        finally:
            self._publisher.publish(info)


class ViewFeed:
    """The camera's view, from `camera_info` and the node's `camera_pose` and `rig`.

    Args:
        node: A node that takes images.
    """

    def __init__(self, node: RobotNode[Any]) -> None:
        self._node = node
        self._info: CameraInfo | None = None
        self._topic = node.subscribe(CameraInfo, "camera_info", self._hear, SENSOR).topic_name
        node.every(_CHECK_PERIOD, self._match)
        self._latched = False

    def view(self, image_shape: Sequence[int]) -> CameraView | None:
        """Give the view for an image.

        Args:
            image_shape: Its rows and columns, and perhaps its channels.

        Returns:
            The view, or None if no `camera_pose` is set.

        Raises:
            InputError: If a pose is set, but no calibration suits such images.
        """
        settings = self._node.settings
        if not settings.camera_pose:
            return None
        if self._info is None:
            raise InputError(f"camera_pose is set, but nothing has been heard on {self._topic}")
        try:
            lens = _lens(self._info).sized(image_shape[1], image_shape[0])
        except InputError as error:
            raise InputError(
                f"camera_pose is set, but {self._topic} is of no use: {error}; "
                "check the camera's calibration file"
            ) from None
        rig = settings.rig
        return CameraView(lens, settings.camera_pose, rig.target_distance, rig.distances)

    def _match(self) -> None:
        """Also hear a publisher that latched its only message. Asking any other for it warns."""
        if self._info is None and not self._latched:
            offers = self._node.get_publishers_info_by_topic(self._topic)
            if any(each.qos_profile.durability == LATCHED.durability for each in offers):
                self._node.subscribe(CameraInfo, "camera_info", self._hear, LATCHED)
                self._latched = True

    def _hear(self, info: CameraInfo) -> None:
        self._info = info


def _lens(info: CameraInfo) -> Lens:
    """Within the region of interest. Binning is a change of resolution, which `sized` takes."""
    lens = lens_from((info.width, info.height), floats(info.k), info.distortion_model, info.d)
    roi = info.roi
    if not (roi.width and roi.height):
        return lens
    centre = lens.centre[0] - roi.x_offset, lens.centre[1] - roi.y_offset
    return dataclasses.replace(lens, size=(roi.width, roi.height), centre=centre)


def _fill(info: CameraInfo, lens: Lens) -> None:
    pinhole = "plumb_bob" if len(lens.distortion) <= 5 else "rational_polynomial"
    info.distortion_model = "equidistant" if lens.fisheye else pinhole
    info.d = floats(lens.distortion)
    info.k = floats(lens.matrix.ravel())
    info.r = floats(np.eye(3).ravel())
    info.p = floats((lens.matrix @ np.eye(3, 4)).ravel())


def _optical_pose(pose: Sequence[float]) -> Pose:
    mount = Pose()
    place, turn = mount.position, mount.orientation
    place.x, place.y, place.z = pose[:3]
    turn.x, turn.y, turn.z, turn.w = floats(Rotation.from_matrix(optical_axes(pose)).as_quat())
    return mount

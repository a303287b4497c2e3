"""The parameters of a camera."""

from dataclasses import dataclass
from typing import Literal

from swinglab.batter.model.rig import Rig
from swinglab.batter.vision.settings import MAX_SIDE, MIN_SIDE, DetectorSettings
from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter

TRACKING_RATE = 30.0
"""The frames a second that the ball's tracker needs."""


@dataclass(frozen=True)
class Placement(Parameters):
    """Base of the nodes that must know where the camera stands."""

    camera_pose: tuple[float, ...] = parameter(
        (),
        "m, rad",
        "The camera's x, y, z, roll, pitch and yaw in base_link, as `batter locate` gives them; "
        "empty if unknown",
        at_least=-100,
        at_most=100,
    )

    def check(self) -> None:
        super().check()
        if len(self.camera_pose) not in (0, 6):
            raise InputError(
                f"camera_pose is {brief(self.camera_pose)}, but must be x, y, z, roll, pitch, yaw"
            )


@dataclass(frozen=True)
class RigPlacement(Placement):
    """Base of the nodes that must also know what the camera looks at."""

    rig: Rig = Rig()
    side_view: bool = parameter(
        False,
        "",
        "Whether an empty camera_pose stands for a view of the whole flight; scoring:=camera sets "
        "it for the simulated camera",
    )


@dataclass(frozen=True)
class Viewer(RigPlacement):
    """Base of the nodes that take images."""

    image_transport: Literal["auto", "raw", "compressed"] = parameter(
        "auto",
        "",
        "Which images to take; auto is the compressed ones only if there are no raw ones",
    )


@dataclass(frozen=True)
class TargetDetectorSettings(Viewer, DetectorSettings):
    """The `target_detector` node, and `batter detect`."""


@dataclass(frozen=True)
class Stream(Placement):
    """Base of the nodes that publish images."""

    resolution: tuple[int, int] = parameter(
        (640, 480), "px", "Image width and height", at_least=MIN_SIDE, at_most=MAX_SIDE
    )
    frame_rate: float = parameter(10.0, "Hz", "Images published a second", at_least=1, at_most=120)
    tracking: bool = parameter(
        False, "", "Whether to publish at least 30 images a second; scoring:=camera sets it"
    )

    @property
    def period(self) -> float:
        """Between two images, in s."""
        return 1 / max(self.frame_rate, self.tracking * TRACKING_RATE)


@dataclass(frozen=True)
class CameraSettings(Stream):
    """A webcam or a video file."""

    device: str = parameter(
        "0", "", "A webcam's number or path (/dev/v4l/by-id/... is stable), or a video file"
    )
    camera_info_file: str = parameter(
        "", "", "The lens's calibration, as camera_calibration's YAML file; empty for none"
    )
    lock: bool = parameter(
        True, "", "Whether to lock a webcam's exposure and white balance, or leave them as they are"
    )
    lock_after: float = parameter(
        2.0,
        "s",
        "Time that a webcam gets to adjust before exposure and white balance are locked",
        at_least=0,
        at_most=60,
    )

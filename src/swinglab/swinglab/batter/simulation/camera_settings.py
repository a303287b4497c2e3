"""The parameters of the simulated camera."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TypeVar

from swinglab.batter.model.rig import Rig
from swinglab.batter.vision.camera.settings import RigPlacement, Stream
from swinglab.batter.vision.settings import HeightMap
from swinglab.parameters import parameter

_Placed = TypeVar("_Placed", bound=RigPlacement)


@dataclass(frozen=True)
class SimulatedCameraSettings(RigPlacement, Stream):
    """A rendered view: of the room from `camera_pose`, or else of the target's plane, square on."""

    view: HeightMap = HeightMap()
    backdrop: int = parameter(0, "", "Seed of the backdrop and of the pixel noise", at_least=0)
    pixel_noise: float = parameter(
        4.0, "grey levels", "Standard deviation of the sensor's noise", at_least=0, at_most=50
    )
    exposure: float = parameter(
        1.0, "", "Brightness, relative to normal", at_least=0, at_most=4, live=True
    )
    field_of_view: float = parameter(
        1.25, "rad", "A posed camera's width of view, before distortion", at_least=0.2, at_most=1.5
    )
    barrel: float = parameter(
        0.2, "", "Its barrel distortion: the negative of k1", at_least=0, at_most=0.4
    )
    shutter_time: float = parameter(
        0.01, "s", "How long a frame is exposed, which blurs the ball", at_least=0, at_most=0.05
    )
    pose_error: tuple[float, float, float, float, float, float] = parameter(
        (0.0,) * 6, "m, rad", "Its true pose less camera_pose", at_least=-1, at_most=1
    )


def side_view(rig: Rig) -> tuple[float, ...]:
    """A pose to the right of the flight, looking down on it, that shows the arm and any target."""
    middle, height = rig.distances[1] / 2, rig.drop_point[1]
    distance = max(1.55 * middle, 1.5 * height)
    pitch, yaw = math.atan2(0.45 * height, distance), math.atan2(distance, 0.2 * middle)
    return 0.8 * middle, -distance, 1.25 * height, 0.0, pitch, yaw


def placed(settings: _Placed) -> _Placed:
    """A node's settings, with the side view for a pose if they ask for that and have no other."""
    if settings.side_view and not settings.camera_pose:
        return dataclasses.replace(settings, camera_pose=side_view(settings.rig))
    return settings

"""The parameters of the ball's tracker."""

from dataclasses import dataclass

from swinglab.batter.vision.camera.settings import Viewer
from swinglab.parameters import parameter


@dataclass(frozen=True)
class TrackerSettings(Viewer):
    """The `ball_tracker` node."""

    watch_time: float = parameter(
        2.0,
        "s",
        "How long the camera is watched, from the start of a shot",
        at_least=0.5,
        at_most=5,
    )
    max_uncertainty: float = parameter(
        0.04, "m", "A height that is less certain is not reported", above=0, live=True
    )

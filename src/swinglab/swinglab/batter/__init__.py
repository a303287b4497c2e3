"""A two-link arm that bats a falling ball at a target that it sees."""

from typing import TYPE_CHECKING

from swinglab.exports import lazy_exports

if TYPE_CHECKING:
    from swinglab.batter.rig import Rig
    from swinglab.batter.vision.detection import Detection, Sight
    from swinglab.batter.vision.detector import Detector
    from swinglab.batter.vision.settings import DetectorSettings, HeightMap

__all__ = ["Detection", "Detector", "DetectorSettings", "HeightMap", "Rig", "Sight"]

__getattr__ = lazy_exports(
    __name__,
    {
        "rig": ["Rig"],
        "vision.detection": ["Detection", "Sight"],
        "vision.detector": ["Detector"],
        "vision.settings": ["DetectorSettings", "HeightMap"],
    },
)

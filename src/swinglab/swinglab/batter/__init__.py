"""A two-link arm that bats a falling ball at a target that it sees."""

from typing import TYPE_CHECKING

from swinglab.exports import lazy_exports

if TYPE_CHECKING:
    from swinglab.batter.contract import Drive, Reading
    from swinglab.batter.outcome import Outcome
    from swinglab.batter.rig import Rig
    from swinglab.batter.robot import Batter
    from swinglab.batter.settings import BatterParameters, SimulationParameters
    from swinglab.batter.simulation import Simulation
    from swinglab.batter.state_machine import State
    from swinglab.batter.table import Plan
    from swinglab.batter.vision.detection import Detection, Sight
    from swinglab.batter.vision.detector import Detector
    from swinglab.batter.vision.settings import DetectorSettings, HeightMap

__all__ = [
    "Batter",
    "BatterParameters",
    "Detection",
    "Detector",
    "DetectorSettings",
    "Drive",
    "HeightMap",
    "Outcome",
    "Plan",
    "Reading",
    "Rig",
    "Sight",
    "Simulation",
    "SimulationParameters",
    "State",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "contract": ["Drive", "Reading"],
        "outcome": ["Outcome"],
        "rig": ["Rig"],
        "robot": ["Batter"],
        "settings": ["BatterParameters", "SimulationParameters"],
        "simulation": ["Simulation"],
        "state_machine": ["State"],
        "table": ["Plan"],
        "vision.detection": ["Detection", "Sight"],
        "vision.detector": ["Detector"],
        "vision.settings": ["DetectorSettings", "HeightMap"],
    },
)

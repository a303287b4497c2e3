"""The parameters of each of the batter's nodes."""

from swinglab.batter.node_settings import SimulatorSettings, StateMachineSettings
from swinglab.batter.vision.settings import (
    CameraSettings,
    DetectorSettings,
    SimulatedCameraSettings,
)
from swinglab.config import RobotConfig

CONFIG = RobotConfig(
    "batter",
    {
        "state_machine": StateMachineSettings,
        "simulator": SimulatorSettings,
        "target_detector": DetectorSettings,
        "camera": CameraSettings,
        "simulated_camera": SimulatedCameraSettings,
    },
)

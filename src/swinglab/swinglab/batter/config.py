"""The parameters of each of the batter's nodes."""

from swinglab.batter.hardware.settings import BridgeSettings, EmulatorSettings
from swinglab.batter.settings import (
    OperatorLinkSettings,
    SimulatorSettings,
    StateMachineSettings,
)
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.batter.vision.camera.settings import CameraSettings, TargetDetectorSettings
from swinglab.config import RobotConfig

CONFIG = RobotConfig(
    "batter",
    {
        "state_machine": StateMachineSettings,
        "simulator": SimulatorSettings,
        "arduino_bridge": BridgeSettings,
        "emulator": EmulatorSettings,
        "target_detector": TargetDetectorSettings,
        "ball_tracker": TrackerSettings,
        "camera": CameraSettings,
        "simulated_camera": SimulatedCameraSettings,
        "operator_link": OperatorLinkSettings,
    },
)

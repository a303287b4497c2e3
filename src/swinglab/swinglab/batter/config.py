"""The parameters of each of the batter's nodes."""

from swinglab.batter.hardware.settings import BridgeSettings, EmulatorSettings
from swinglab.batter.node_settings import (
    OperatorLinkSettings,
    SimulatorSettings,
    StateMachineSettings,
)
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
        "arduino_bridge": BridgeSettings,
        "emulator": EmulatorSettings,
        "target_detector": DetectorSettings,
        "camera": CameraSettings,
        "simulated_camera": SimulatedCameraSettings,
        "operator_link": OperatorLinkSettings,
    },
)

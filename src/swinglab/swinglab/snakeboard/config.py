"""Which parameters each of the snakeboard's nodes has."""

from swinglab.config import RobotConfig
from swinglab.snakeboard.handheld.settings import PicaxeBridgeParameters
from swinglab.snakeboard.settings import GeneratorParameters, PlannerParameters, SimulatorParameters

CONFIG = RobotConfig(
    "snakeboard",
    {
        "simulator": SimulatorParameters,
        "gait_generator": GeneratorParameters,
        "motion_planner": PlannerParameters,
        "picaxe_bridge": PicaxeBridgeParameters,
    },
)

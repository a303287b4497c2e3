"""Which parameters each of the tail's nodes has."""

from swinglab.config import RobotConfig
from swinglab.tail.settings import ControllerSearchParameters, SimulatorParameters

CONFIG = RobotConfig(
    "tail", {"simulator": SimulatorParameters, "controller_search": ControllerSearchParameters}
)

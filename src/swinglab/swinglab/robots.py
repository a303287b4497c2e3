"""The robots by name, for code that serves all of them."""

import importlib
from typing import Literal, get_args

from swinglab.config import RobotConfig
from swinglab.errors import require_known

ROBOTS = ("snakeboard", "tail", "batter")
"""The one list of robots. docs/contributing.md says which modules each must have."""
ROBOT_CHOICES = f"{', '.join(ROBOTS[:-1])} or {ROBOTS[-1]}"

EngineName = Literal["builtin", "mujoco"]
"""What can simulate each robot: our own equations, or MuJoCo."""
ENGINES = get_args(EngineName)


def robot_config(robot: str) -> RobotConfig:
    """The parameters of a robot's nodes."""
    require_known("robot", robot, ROBOTS)
    config: RobotConfig = importlib.import_module(f"swinglab.{robot}.config").CONFIG
    return config

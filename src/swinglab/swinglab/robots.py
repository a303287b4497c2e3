"""The robots by name, for code that serves all of them."""

import importlib

from swinglab.config import RobotConfig
from swinglab.errors import InputError, unknown_name

ROBOTS = ("snakeboard", "tail", "batter")
"""The one list of robots. docs/contributing.md says which modules each must have."""
ROBOT_CHOICES = f"{', '.join(ROBOTS[:-1])} or {ROBOTS[-1]}"


def robot_config(robot: str) -> RobotConfig:
    """The parameters of a robot's nodes."""
    if robot not in ROBOTS:
        raise InputError(unknown_name("robot", robot, ROBOTS))
    config: RobotConfig = importlib.import_module(f"swinglab.{robot}.config").CONFIG
    return config

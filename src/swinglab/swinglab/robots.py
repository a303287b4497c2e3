"""The robots by name, for code that serves all of them."""

import importlib

from swinglab.config import RobotConfig
from swinglab.errors import InputError, unknown_name

ROBOTS = ("snakeboard", "tail", "batter")


def robot_config(robot: str) -> RobotConfig:
    """The parameters of a robot's nodes."""
    if robot not in ROBOTS:
        raise InputError(unknown_name("robot", robot, ROBOTS))
    config: RobotConfig = importlib.import_module(f"swinglab.{robot}.config").CONFIG
    return config

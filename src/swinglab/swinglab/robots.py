"""The robots by name, for code that serves all of them."""

import importlib
from typing import Literal, get_args

from swinglab.config import RobotConfig
from swinglab.errors import InputError, unknown_name

ROBOTS = ("snakeboard", "tail", "batter")
"""The one list of robots. docs/contributing.md says which modules each must have."""
ROBOT_CHOICES = f"{', '.join(ROBOTS[:-1])} or {ROBOTS[-1]}"

EngineName = Literal["builtin", "mujoco"]
"""What can simulate each robot: our own equations, or MuJoCo."""


def check_engine(name: str) -> None:
    if name not in get_args(EngineName):
        raise InputError(unknown_name("engine", name, get_args(EngineName)))


def robot_config(robot: str) -> RobotConfig:
    """The parameters of a robot's nodes."""
    if robot not in ROBOTS:
        raise InputError(unknown_name("robot", robot, ROBOTS))
    config: RobotConfig = importlib.import_module(f"swinglab.{robot}.config").CONFIG
    return config

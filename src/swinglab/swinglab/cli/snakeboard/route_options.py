"""The options that say where a ride goes, and on which plant."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.robots import EngineName
from swinglab.snakeboard.settings import Method, PlannerParameters

Start = Annotated[
    str | None,
    typer.Option("--start", metavar="X,Y,THETA", help="The pose to start from, at rest."),
]
MapFile = Annotated[
    Path | None, typer.Option("--map", help="Obstacles to avoid: a map_server YAML file.")
]
Plant = Annotated[
    EngineName | None,
    typer.Option("--plant", help="Our equations, or a board in MuJoCo whose wheels can skid."),
]
PoseMethod = Annotated[
    Method | None, typer.Option("--method", help="Nearly minimum time, or stroke by stroke.")
]


def pose(option: str, text: str) -> "snakeboard.State":
    return snakeboard.State(*options.numbers(option, text, 3))


def chosen_map(file: Path | None, planner: PlannerParameters) -> "snakeboard.Map | None":
    """The option's, or else the parameter file's."""
    return snakeboard.read_map(file or planner.map) if file or planner.map else None


def given(**choices: str | None) -> dict[str, Any]:
    """The parameters that options replace. A method also replaces a planner of the user's own."""
    values = {name: choice for name, choice in choices.items() if choice}
    return values | {"plugins.planner": ""} if "method" in values else values

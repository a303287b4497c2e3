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
Via = Annotated[
    list[str] | None,
    typer.Option(
        "--via", metavar="X,Y", help="A waypoint to ride through before the goal. Repeat for more."
    ),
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


def waypoints(texts: list[str] | None) -> list[tuple[float, ...]]:
    return [options.numbers("--via", text, 2) for text in texts or ()]


def passed(
    ride: "snakeboard.Ride", via: list[tuple[float, ...]], planner: PlannerParameters
) -> tuple[str, dict[str, Any]]:
    """How the board really passed the waypoints: lines of text, and the same for `--json`."""
    from swinglab.snakeboard.planning.waypoints import checked_via, passings  # slow to load

    if not via:
        return "", {}
    found = passings(ride, checked_via(via), planner.feedback.waypoint_tolerance)
    lines = (
        f"\nWaypoint {number}: {each.miss:.3f} m off at {each.time:.1f} s, at {each.speed:.2f} m/s"
        for number, each in enumerate(found, 1)
    )
    return "".join(lines), {"waypoints": [each._asdict() for each in found]}


def chosen_map(file: Path | None, planner: PlannerParameters) -> "snakeboard.Map | None":
    """The option's, or else the parameter file's."""
    return snakeboard.read_map(file or planner.map) if file or planner.map else None


def given(**choices: str | None) -> dict[str, Any]:
    """The parameters that options replace. A method also replaces a planner of the user's own."""
    values = {name: choice for name, choice in choices.items() if choice}
    return values | {"plugins.planner": ""} if "method" in values else values

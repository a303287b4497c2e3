"""`swinglab export`."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json, writable
from swinglab.files import write_text
from swinglab.robots import ROBOT_CHOICES

Format = Literal["mjcf", "urdf"]


def export(
    robot: Annotated[str, typer.Argument(help=ROBOT_CHOICES)],
    form: Annotated[Format, typer.Option("--format", help="MuJoCo's format, or ROS's.")],
    out: Annotated[Path, typer.Option(callback=writable, help="The file to write.")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Write a robot's model for another program, sized from its parameter file."""
    from swinglab.export import models

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        write_text(out, (models.mjcf if form == "mjcf" else models.urdf)(robot, config))
    remarks = [str(each.message) for each in caught if each.category is UserWarning]
    for remark in remarks:
        note(f"warning: {remark}")
    result = {"success": True, "out": str(out), "warnings": remarks}
    report(result, f"Wrote the {robot} to {out}.", as_json)

"""Print a robot's URDF, sized from the parameter file that its nodes read."""

from pathlib import Path
from typing import Annotated

import typer
import xacro
from ament_index_python.packages import get_package_share_directory

from swinglab.cli.console import run_app
from swinglab.errors import InputError
from swinglab.robots import ROBOT_CHOICES, robot_config

app = typer.Typer(add_completion=False)


def robot_description(
    robot: str, params_file: str = "", model: Path | None = None, namespace: str = ""
) -> str:
    """Expand the robot's xacro, or `model`, with each parameter as an argument.

    A number is `$(arg board.mass)`, and a list is `${$(arg joints)}`.
    """
    config = robot_config(robot)
    place = config.namespace_in(params_file, namespace or robot)
    values: dict[str, object] = {}
    for parameters in reversed(list(config.nodes.values())):
        values |= config.load(parameters, params_file, namespace=place).flat()
    arguments = {k: str(list(v) if isinstance(v, tuple) else v) for k, v in values.items()}
    share = Path(get_package_share_directory("swinglab_description"))
    model = model or share / "urdf" / f"{robot}.urdf.xacro"
    try:
        return str(xacro.process_file(str(model), mappings=arguments).toprettyxml(indent="  "))
    except (xacro.XacroException, xacro.xml.parsers.expat.ExpatError) as error:
        raise InputError(f"{model}: {error}") from None


@app.command(help=__doc__)
def describe(
    robot: Annotated[str, typer.Argument(help=ROBOT_CHOICES)],
    config: Annotated[str, typer.Option(help="The parameter file; empty for the defaults.")] = "",
    model: Annotated[Path | None, typer.Option(help="Your own xacro file.")] = None,
    namespace: Annotated[str, typer.Option(help="Which robot, if the file has several.")] = "",
) -> None:
    print(robot_description(robot, config, model, namespace))


def main() -> None:
    run_app(lambda: app, "describe")

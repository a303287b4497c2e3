"""Do to a running robot what an operator does, with or without `ros2`."""

import importlib
import sys
from collections.abc import Sequence

import typer

from swinglab.cli.console import reserve_stdout, run_app
from swinglab.robots import ROBOTS
from swinglab_nodes.base.transport import avoid_shared_memory


def build_app(robots: Sequence[str] = ROBOTS) -> typer.Typer:
    app = typer.Typer(help=__doc__, add_completion=False, no_args_is_help=True)
    for robot in robots:
        commands = importlib.import_module(f"swinglab_nodes.{robot}.operating.commands")
        app.add_typer(commands.app, name=robot, no_args_is_help=True)
    return app


def main() -> None:
    named = [robot for robot in ROBOTS if [robot] == sys.argv[1:2]]  # a stop must start quickly
    reserve_stdout()
    avoid_shared_memory()
    run_app(lambda: build_app(named or ROBOTS), "operate")


if __name__ == "__main__":
    main()

"""The `swinglab` command."""

import importlib
import sys
from typing import Annotated

import typer

from swinglab.cli.console import run_app
from swinglab.config_template import default_file
from swinglab.robots import ROBOT_CHOICES, ROBOTS, robot_config

__all__ = ["main"]

_GROUPS = (*ROBOTS, "link")


def _config(robot: Annotated[str, typer.Argument(help=ROBOT_CHOICES)]) -> None:
    """Print a robot's parameter file, with every default, unit and range."""
    sys.stdout.write(default_file(robot_config(robot)))


def build_app(first_word: str = "") -> typer.Typer:
    """The command tree. Only the group that `first_word` names is imported, if it names one."""
    app = typer.Typer(no_args_is_help=True, add_completion=False)
    app.callback(help="Simulate, plan and search for robots that swing.")(lambda: None)
    app.command("config")(_config)
    for group in _GROUPS:
        if first_word == group or first_word not in (*_GROUPS, "config"):
            app.add_typer(importlib.import_module(f"swinglab.cli.{group}").app, name=group)
    return app


def main() -> None:
    run_app(lambda: build_app("".join(sys.argv[1:2])), "swinglab")

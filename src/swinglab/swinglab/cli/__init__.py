"""The `swinglab` command."""

import importlib
import sys
from typing import Annotated

import typer

from swinglab import __version__
from swinglab.cli.config_template import default_file
from swinglab.cli.console import run_app
from swinglab.cli.export import export
from swinglab.robots import ROBOT_CHOICES, ROBOTS, robot_config

__all__ = ["main"]

_GROUPS = (*ROBOTS, "link")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"swinglab {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate, plan and search for robots that swing."""


def _config(robot: Annotated[str, typer.Argument(help=ROBOT_CHOICES)]) -> None:
    """Print a robot's parameter file, with every default, unit and range."""
    sys.stdout.write(default_file(robot_config(robot)))


def build_app(first_word: str = "") -> typer.Typer:
    """The command tree. Only the group that `first_word` names is imported, if it names one."""
    app = typer.Typer(no_args_is_help=True, add_completion=False)
    app.callback()(_options)
    app.command("config")(_config)
    app.command("export")(export)
    for group in _GROUPS:
        if first_word == group or first_word not in (*_GROUPS, "config", "export", "--version"):
            app.add_typer(importlib.import_module(f"swinglab.cli.{group}").app, name=group)
    return app


def main() -> None:
    run_app(lambda: build_app("".join(sys.argv[1:2])), "swinglab")

"""The `swinglab batter` commands."""

import typer

from swinglab.cli.batter import detect

app = typer.Typer(no_args_is_help=True, help="See a target, plan a swing and bat a ball at it.")
app.command("detect")(detect.detect)
app.command("fit-heights")(detect.fit_heights)

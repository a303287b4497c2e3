"""`swinglab tail replay`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from swinglab import tail as library
from swinglab.cli.console import report
from swinglab.cli.options import Config, Film, Json, Plot
from swinglab.cli.tail.options import Engine, ModelOption, draw, simulator_settings


def replay(
    file: Annotated[Path, typer.Argument(help="A controller that `search --out` saved.")],
    engine: Engine = "builtin",
    model: ModelOption = None,
    config: Config = None,
    plot: Plot = None,
    film: Film = None,
    as_json: Json = False,
) -> None:
    """Play a controller on the tail that it was saved with, or with --config on that file's."""
    settings = simulator_settings(config, model)
    controller = library.Controller.load(file)
    if config:
        controller = replace(controller, tail=settings.tail)
    motion, verdict = library.replay(controller, engine, settings.model)
    draw(motion, controller.task, plot, film)
    kind, success = controller.task.kind, verdict.success
    fields = {"success": success, "task": kind, "engine": engine, "model": settings.model}
    text = f"the {kind} {'succeeded' if success else 'failed'}:\n{verdict.table}"
    report({**fields, "measured": verdict.values}, text, as_json)
    raise typer.Exit(int(not success))

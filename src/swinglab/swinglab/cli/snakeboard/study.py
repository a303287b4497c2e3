"""`swinglab snakeboard study`."""

from pathlib import Path
from typing import Annotated

import typer

from swinglab.cli import options
from swinglab.cli.console import note, progress, report
from swinglab.cli.snakeboard.reporting import ModelName
from swinglab.files import check_writable
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.model.board import MODELS
from swinglab.snakeboard.settings import SimulatorParameters

_NAMES = """all, timestep, validation, direction, amplitude, frequency, phase, instability, \
rotation, parking, bifurcation, braking, acceleration, planner or stable."""
_DEFAULT_FOLDER = Path("thesis-report")


def study(
    name: Annotated[str, typer.Argument(help=_NAMES)],
    model: Annotated[ModelName | None, typer.Option(help="Run one model, not both.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help=f"Write a report, plots and CSV here; for all, {_DEFAULT_FOLDER} if unset.",
        ),
    ] = None,
    scheduler: options.Scheduler = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Rerun one of the thesis's experiments, or all, and compare with what it printed."""
    # These load Numba and Matplotlib, which is slow.
    from swinglab.snakeboard.studies.thesis import catalogue, writing
    from swinglab.snakeboard.studies.thesis.study import run_studies

    world = CONFIG.load(SimulatorParameters, config)
    studies = catalogue.chosen(name)
    folder = out or (_DEFAULT_FOLDER if name == "all" else None)
    if folder:
        check_writable(folder / writing.REPORT)
    if world.ground.friction or world.ground.slope or world.noise.joint or any(world.initial):
        note("warning: studies take only the board from --config, not ground, noise or initial")
    with progress("Studying") as update:
        models = (model,) if model else MODELS
        results = run_studies(studies, models, world.board, scheduler, update)
    text = writing.summary(results)
    page = None
    if folder:
        with progress("Drawing") as update:
            page = writing.write_report(results, folder, update)
        text += f"\n\nThe report is {page}"
    report({"success": True, **writing.figures(results), "report": page}, text, as_json)

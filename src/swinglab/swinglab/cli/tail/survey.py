"""`swinglab tail survey`."""

import statistics
from pathlib import Path
from typing import Annotated

import typer

from swinglab import tail as library
from swinglab.cli.console import progress, report
from swinglab.cli.options import Config, Json, Scheduler, Seed, writable
from swinglab.cli.tail.options import Behind, Engine, ModelOption, Targets, search_settings
from swinglab.tables import write_table


def survey(
    task: Annotated[str, typer.Argument(help="reach, strike, wrap, suspend, release or carry")],
    targets: Targets = 50,
    engine: Engine = "builtin",
    model: ModelOption = None,
    behind: Behind = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, typer.Option(callback=writable, help="Save a row for each target as CSV.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Search for many random tasks that are sized to the tail, and replay each success."""
    settings = search_settings(config, model)
    running = library.survey(
        task,
        targets,
        settings.tail,
        model=settings.search_model,
        engine=engine,
        seed=seed,
        scheduler=scheduler,
        workers=settings.workers or None,
        behind=behind,
    )
    attempts = []
    with progress(f"searching for {task} controllers") as update:
        for attempt in running:
            attempts.append(attempt)
            update(len(attempts), targets)
    rows = [attempt.row for attempt in attempts]
    if out:
        write_table(out, {name: [row[name] for row in rows] for name in rows[0]})
    found, confirmed = sum(a.success for a in attempts), sum(a.confirmed for a in attempts)
    evaluations = statistics.median(attempt.evaluations for attempt in attempts)
    seconds = statistics.median(attempt.seconds for attempt in attempts)
    fields = {"targets": targets, "found": found, "confirmed": confirmed, "attempts": rows}
    text = (
        f"{task}: found {found} of {targets}, and {confirmed} of those passed again on the "
        f"{engine} engine. The median search took {evaluations:g} evaluations and "
        f"{seconds:.2f} s of one core."
    )
    report({**fields, "median_evaluations": evaluations, "median_seconds": seconds}, text, as_json)

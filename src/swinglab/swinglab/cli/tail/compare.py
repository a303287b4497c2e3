"""`swinglab tail compare`."""

from dataclasses import asdict, astuple
from typing import Annotated

import typer

from swinglab import tail as library
from swinglab.cli.console import progress, report
from swinglab.cli.options import Config, Json, Plot, Scheduler, Seed, numbers
from swinglab.cli.tail.options import Targets, search_settings


def compare(
    dampings: Annotated[
        str, typer.Option(help="Values of tail.damping to try, in s/rad.")
    ] = "0.005,0.015,0.05,0.15,0.5,1.5",
    targets: Targets = 12,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    config: Config = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Measure what the diagonal model loses, and what a second axis at each joint gains."""
    from swinglab.tail.studies.comparison import compare_axes, compare_models

    values = sorted(set(numbers("--dampings", dampings)))
    tail, rows = search_settings(config, None).tail, []
    with progress("comparing") as update:
        for row in compare_models(tail, values, targets, seed, scheduler):
            rows.append(row)
            update(len(rows), len(values) + 1)
        axes = list(compare_axes(tail, targets, seed, scheduler))
    if plot:
        library.plot_comparison(rows, plot)
    lines = ["damping  median gap  worst gap  carried over, of those found on diagonal"]
    for row in rows:
        counts = (f"{kind} {row.carried_over[kind]}/{found}" for kind, found in row.found.items())
        gaps = f"{row.median_gap:8.3f} m  {row.largest_gap:7.3f} m"
        lines.append(f"{row.damping:7g}  {gaps}  {', '.join(counts)}")
    lines += [
        "",
        f"of {targets:<6}  targets in the plane         in space         search (s)",
        "           planar  carried  spatial  planar  spatial  planar  spatial",
        *("{:9}{:8}{:9}{:9}{:8}{:9}{:8.2f}{:9.2f}".format(*astuple(row)) for row in axes),
    ]
    fields = {"dampings": [asdict(row) for row in rows], "axes": [asdict(row) for row in axes]}
    report(fields, "\n".join(lines), as_json)

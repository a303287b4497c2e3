"""`swinglab tail compare`."""

from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swinglab import tail as library
from swinglab.cli.console import note, progress, report
from swinglab.cli.options import Config, Json, Plot, Scheduler, Seed, numbers
from swinglab.cli.tail.options import Targets, search_settings
from swinglab.errors import InputError, require_known

if TYPE_CHECKING:
    from swinglab.tail.studies.cable_models import CableComparison
    from swinglab.tail.studies.comparison import AxesComparison, Comparison

_PARTS = ("dampings", "axes", "cables")


def _dampings_table(rows: "list[Comparison]") -> list[str]:
    lines = ["damping  median gap  worst gap  carried over, of those found on diagonal"]
    for row in rows:
        counts = (f"{kind} {row.carried_over[kind]}/{found}" for kind, found in row.found.items())
        gaps = f"{row.median_gap:8.3f} m  {row.largest_gap:7.3f} m"
        lines.append(f"{row.damping:7g}  {gaps}  {', '.join(counts)}")
    return lines


def _axes_table(rows: "list[AxesComparison]", targets: int) -> list[str]:
    return [
        f"of {targets:<6}  targets in the plane         in space         search (s)",
        "           planar  carried  spatial  planar  spatial  planar  spatial",
        *("{:9}{:8}{:9}{:9}{:8}{:9}{:8.2f}{:9.2f}".format(*astuple(row)) for row in rows),
    ]


def _cables_table(rows: "list[CableComparison]") -> list[str]:
    cells = "{:7}{:9g}{:6}{:8}{:7g}{:9.2f}{:8.3f}{:7.3f}{:9.2f}{:8.3f}{:7.3f}{:7.3f}"
    return [
        f"{'gaps to the motor model (m)':40}{'same torques':24}{'same poses':32}cost",
        "model   friction links tendons   step   travel  median  worst"
        "   travel  median  worst  final",
        *(f"{cells.format(*astuple(row))}{row.seconds / row.motor_seconds:7.1f}x" for row in rows),
        f"the motor model takes {1e6 * rows[0].motor_seconds:.1f} µs for each simulated second",
    ]


def compare(
    only: Annotated[
        str | None, typer.Option(help="Run only these parts, of dampings, axes and cables.")
    ] = None,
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
    """Measure what the diagonal model loses, what a second axis gains, and how cables differ."""
    from swinglab.tail.studies.cable_models import compare_cables, why_no_cable_models
    from swinglab.tail.studies.comparison import compare_axes, compare_models

    parts = set(_PARTS if only is None else only.split(","))
    for part in parts:
        require_known("part", part, _PARTS)
    if plot and "dampings" not in parts:
        raise InputError("--plot draws the part dampings, which --only leaves out")
    values = sorted(set(numbers("--dampings", dampings)))
    tail = search_settings(config, None).tail
    if "cables" in parts and (reason := why_no_cable_models(tail)):
        if only or tail.tendons.count:
            raise InputError(reason)
        note(f"the part cables is left out: {reason}")
        parts.remove("cables")
    results: dict[str, list[Any]] = {part: [] for part in _PARTS if part in parts}
    tables = []
    with progress("comparing") as update:
        if "dampings" in parts:
            for row in compare_models(tail, values, targets, seed, scheduler):
                results["dampings"].append(row)
                update(len(results["dampings"]), len(values) + len(parts) - 1)
            tables.append(_dampings_table(results["dampings"]))
        if "axes" in parts:
            results["axes"] += compare_axes(tail, targets, seed, scheduler)
            tables.append(_axes_table(results["axes"], targets))
        if "cables" in parts:
            results["cables"] += compare_cables(tail, seed)
            tables.append(_cables_table(results["cables"]))
    if plot:
        library.plot_comparison(results["dampings"], plot)
    fields = {part: [asdict(row) for row in rows] for part, rows in results.items()}
    report(fields, "\n\n".join("\n".join(table) for table in tables), as_json)

"""The options and the output that every robot's `identify` shares."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swinglab.cli.console import report
from swinglab.cli.options import writable

if TYPE_CHECKING:
    from swinglab.fitting.fit_file import FitFile, FittedValues
    from swinglab.fitting.result import Fit

Logs = Annotated[
    list[Path] | None,
    typer.Option(
        "--log",
        help="A log of the robot's motion: CSV or a bag. Repeat it for several. "
        "Without it, the simulated robot is moved.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", callback=writable, help="Save the fit as a parameter file (YAML)."),
]


def report_fit(
    fit: "Fit",
    file: "FitFile",
    *,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
    parameters: "FittedValues | None" = None,
    extra: Mapping[str, Any] | None = None,
) -> None:
    """Save the parameter file and the plot, if they are asked for, and print the fit.

    `parameters` are what the file is to hold, if they are not the fit's own unknowns, and `extra`
    is added to the JSON.
    """
    parameters = parameters or fit.fitted_values()
    backup = file.save(out, parameters) if out else None
    if plot:
        from swinglab.fitting.plot import plot_prediction

        plot_prediction(fit, plot)
    result = {**fit.summary(), **parameters.as_json(), "file": out, **(extra or {})}
    report(result, f"{fit}\n{where_saved(out, backup, 'FILE.yaml')}", as_json)


def where_saved(out: Path | None, backup: Path | None, example: str) -> str:
    if not out:
        return f"Not saved: give --out {example} to keep it"
    return f"Saved {out}" + (f"; what it held before is in {backup}" if backup else "")

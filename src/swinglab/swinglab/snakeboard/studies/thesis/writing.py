"""The studies' results as text, as JSON, and as a report with plots."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from swinglab.files import write_document, write_text
from swinglab.pictures import new_figure, save_figure
from swinglab.snakeboard.model.board import Board, ModelName
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.thesis.study import Finding, Result, Value

REPORT = "report.md"

_COLUMNS: tuple[ModelName, ...] = ("jamieson2012", "exact")
_VERDICTS = {True: "yes", False: "NO", None: ""}
_LONGEST_LIST = 4
_INTRODUCTION = """\
# The snakeboard thesis, rerun

The experiments of J. Jamieson, "Dynamics and Simulation of a Snakeboard's Motion" (University of
Strathclyde, 2012). **Printed** is the thesis's value, and ± says how near counts as reproduced.
**jamieson2012** reproduces the thesis's program, errata included. **exact** solves the thesis's
equations. A dash is a value that was not printed, not run, or does not exist."""


def figures(results: Sequence[Result]) -> dict[str, Any]:
    """Each finding's printed value and each model's, by study and key."""
    studies = {
        result.study.name: {
            finding.key: {
                "label": finding.label,
                "printed": finding.printed,
                **{model: values[finding.key] for model, values in result.values.items()},
                "reproduced": result.reproduced(finding),
            }
            for finding in result.findings
        }
        for result in results
    }
    missed = [f"{result.study.name}.{finding.key}" for result, finding in _missed(results)]
    return {"studies": studies, "not_reproduced": missed}


def summary(results: Sequence[Result]) -> str:
    """The table of values, and what was not reproduced."""
    parts = [_table(results)]
    if results[0].board != Board():
        parts.append(f"This is not the thesis's board, so nothing is compared: {results[0].board}")
    elif missed := _missed(results):
        lines = [
            f"- {result.study.section}, {finding.label}: printed {_show(finding.printed)}, "
            f"found {_show(result.values['jamieson2012'][finding.key])}"
            for result, finding in missed
        ]
        parts.append("## Not reproduced\n\n" + "\n".join(lines))
    if notes := [f"- {r.study.section}: {note}" for r in results for note in r.study.notes]:
        heading = "## What was run where the thesis is silent or contradicts itself"
        parts.append(f"{heading}\n\n" + "\n".join(notes))
    return "\n\n".join(parts)


def write_report(
    results: Sequence[Result], folder: Path, progress: Callable[[int, int, str], object]
) -> Path:
    """Write the report, each study's picture and each sweep's CSV. Returns the report's path."""
    parts = [_INTRODUCTION, summary(results)]
    for done, result in enumerate(results):
        study = result.study
        progress(done, len(results), study.name)
        if result.outcomes:
            _plot(result, folder / f"{study.name}.png")
            _save_sweeps(result, folder / "data")
            parts.append(f"## {study.section} {study.title}\n\n![{study.title}]({study.name}.png)")
    write_document(folder / "figures.json", "thesis figures", 1, figures(results))
    write_text(folder / REPORT, "\n\n".join(parts) + "\n")
    return folder / REPORT


def _missed(results: Sequence[Result]) -> list[tuple[Result, Finding]]:
    return [
        (r, finding) for r in results for finding in r.findings if r.reproduced(finding) is False
    ]


def _table(results: Sequence[Result]) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    rows = [("Section", "Finding", "Printed", *_COLUMNS, "Reproduced")]
    for result in results:
        for finding in result.findings:
            printed = _show(finding.printed)
            if finding.within and finding.printed:
                printed += f" ±{finding.within:.2g}"
            found = (_show(result.values.get(model, {}).get(finding.key)) for model in _COLUMNS)
            verdict = _VERDICTS[result.reproduced(finding)]
            rows.append((result.study.section, finding.label, printed, *found, verdict))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _show(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.7g}" if abs(value) >= 0.1 else f"{value:.3g}"
    if isinstance(value, list):
        if len(value) > _LONGEST_LIST:
            return f"{len(value)}, from {value[0]:.3g} to {value[-1]:.3g}"
        return ", ".join(f"{each:.3g}" for each in value) or "none"
    return "–" if value is None else value


def _plot(result: Result, path: Path) -> None:
    """One row for each experiment, and one column for each model."""
    experiments = result.study.experiments
    figure = new_figure(6.2 * len(result.outcomes), 3.3 * len(experiments))
    grid = figure.subplots(len(experiments), len(result.outcomes), squeeze=False)
    for column, (model, outcomes) in zip(grid.T, result.outcomes.items(), strict=True):
        for axes, experiment, outcome in zip(column, experiments, outcomes, strict=True):
            experiment.draw(axes, outcome)
            axes.set_title(f"{experiment.title}\n{model}", loc="left", fontsize="medium")
    save_figure(figure, path)


def _save_sweeps(result: Result, folder: Path) -> None:
    for model, outcomes in result.outcomes.items():
        for number, outcome in enumerate(outcomes, 1):
            if isinstance(outcome, Sweep):
                outcome.save(folder / f"{result.study.name}-{number}-{model}.csv")

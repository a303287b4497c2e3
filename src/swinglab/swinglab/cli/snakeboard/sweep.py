"""`swinglab snakeboard sweep`."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from numpy.typing import ArrayLike

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.console import note, progress, report
from swinglab.cli.snakeboard import gait_options
from swinglab.cli.snakeboard.reporting import ModelOption
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import SimulatorParameters

_VARY_HELP = """A parameter and its values, as START:STOP:STEP or a list. Give one or two.

Names: front, back, rotor or platforms, then .amplitude, .frequency or .phase; tempo (a factor on
all three frequencies); board.mass and the other board parameters; ground.friction, .slope or
.uphill; initial.x, .y, .theta or .v; duration."""


Measure = Literal["x", "y", "theta", "v"]


def sweep(
    vary: Annotated[list[str], typer.Option(metavar="NAME=VALUES", help=_VARY_HELP)],
    duration: Annotated[float, typer.Option(help="Seconds in each run.")] = 30.0,
    gait: gait_options.Preset = None,
    amplitude: gait_options.Amplitude = None,
    frequency: gait_options.Frequency = None,
    phase: gait_options.Phase = None,
    initial: gait_options.Initial = None,
    model: ModelOption = "exact",
    measure: Annotated[Measure, typer.Option(help="What to plot and rank.")] = "x",
    tolerance: Annotated[float, typer.Option(help="Largest error of a final state.")] = 1e-6,
    out: Annotated[
        Path | None, typer.Option(callback=options.writable, help="Save every point as CSV.")
    ] = None,
    plot: options.Plot = None,
    scheduler: options.Scheduler = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Find the final state over a grid of one or two gait or board parameters."""
    world = CONFIG.load(SimulatorParameters, config)
    axes = dict(map(_axis, vary))
    if len(axes) < len(vary):
        raise InputError("--vary names the same parameter twice")
    scenario = snakeboard.Scenario(
        gait_options.chosen_gait(gait, amplitude, frequency, phase),
        checked("--duration", duration, "s"),
        world.board,
        gait_options.chosen_start(initial, world),
        model,
        world.ground,
        world.noise,
    )
    began = time.monotonic()
    with progress("Sweeping") as update:
        result = snakeboard.run_sweep(
            scenario, axes, tolerance=tolerance, scheduler=scheduler, progress=update
        )
    seconds = time.monotonic() - began
    if out:
        result.save(out)
    if plot:
        snakeboard.plot_sweep(result, plot, measure)
    _report(result, measure, seconds, as_json)


def _axis(text: str) -> tuple[str, ArrayLike]:
    from swinglab.snakeboard.studies.sweep.engine import steps  # Numba is slow to load

    name, _, values = (part.strip() for part in text.partition("="))
    if not values or values.count(":") not in (0, 2):
        raise InputError(f"--vary is '{text}', but must be NAME=START:STOP:STEP or NAME=A,B,C")
    if ":" in values:
        return name, steps(*(checked(f"--vary {name}", each) for each in values.split(":")))
    return name, options.numbers(f"--vary {name}", values)


def _report(result: "snakeboard.Sweep", measure: str, seconds: float, as_json: bool) -> None:
    points = result.measure(measure).size
    figures: dict[str, Any] = {"success": True, "points": points, "unresolved": result.unresolved}
    lines = [f"{points:,} runs in {seconds:.2f} s"]
    for end, find in (("largest", result.largest), ("smallest", result.smallest)):
        where, state = find(measure)
        figures[end] = {"parameters": where, "final": state._asdict()}
        place = ", ".join(f"{name} {value:g}" for name, value in where.items())
        lines.append(f"{end.capitalize()} {measure}: {getattr(state, measure):.6g} at {place}")
    if result.unresolved:
        note(
            f"warning: {result.unresolved} runs are too violent to meet --tolerance, and are left "
            "as nan"
        )
    report({**figures, "measure": measure, "seconds": seconds}, "\n".join(lines), as_json)

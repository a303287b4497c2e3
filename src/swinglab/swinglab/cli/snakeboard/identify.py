"""`swinglab snakeboard identify`."""

import statistics
from typing import Annotated

import typer

from swinglab.cli import options
from swinglab.cli.console import note, progress, report
from swinglab.cli.identifying import Logs, Out, report_fit
from swinglab.cli.snakeboard import route_options
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters


def identify(
    log: Logs = None,
    out: Out = None,
    plot: options.Plot = None,
    clear_space: Annotated[
        float,
        typer.Option(help="Metres that are free around the simulated board; 0 for the usual."),
    ] = 0.0,
    plant: route_options.Plant = None,
    hidden: Annotated[
        int, typer.Option(min=0, help="Test the method instead, on this many random worn boards.")
    ] = 0,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same simulation.")
    ] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Fit the board's inertias, zeros, delays and floor to its joints and poses."""
    from swinglab.fitting.fit_file import FitFile
    from swinglab.snakeboard.identification.fitting import fit_board
    from swinglab.snakeboard.identification.logs import read_log
    from swinglab.snakeboard.identification.simulated import excite
    from swinglab.snakeboard.identification.unknowns import MODEL
    from swinglab.snakeboard.simulation.closed_loop import ClosedLoop

    if log and (hidden or plant or clear_space or seed is not None):
        raise InputError("--hidden, --plant, --seed and --clear-space do not go with --log")
    if hidden and (out or plot or clear_space):
        raise InputError("--out, --plot and --clear-space do not go with --hidden")
    planner = CONFIG.load(PlannerParameters, config)
    overrides = route_options.given(plant=plant) | ({} if seed is None else {"noise.seed": seed})
    world = CONFIG.load(SimulatorParameters, config, overrides=overrides)
    if hidden:
        _study(planner, world, hidden, seed or 0, as_json)
        return
    logs = [read_log(path, planner.joints) for path in log or ()]
    if not logs:
        floor = route_options.chosen_map(None, planner)
        logs = [excite(ClosedLoop(planner, world, floor), clear_space)]
    with progress("Fitting") as update:
        fit = fit_board(logs, planner, lambda share: update(share, 1))
    if "servo.delay" not in fit.estimates:
        note("The servos are left as stated, since the logs lack their targets.")
    file = FitFile(CONFIG, planner, MODEL, source=config, hardware="external" if log else "sim")
    report_fit(fit, file, out=out, plot=plot, as_json=as_json, extra={"success": True})


def _study(
    planner: PlannerParameters, world: SimulatorParameters, count: int, seed: int, as_json: bool
) -> None:
    from swinglab.snakeboard.identification.study import identify_hidden

    runs = []
    with progress("Identifying") as update:
        for run in identify_hidden(planner, world, count, seed):
            runs.append(run)
            update(len(runs), count)
    inside = [abs(run.errors[name]) <= 2 * run.sigmas[name] for run in runs for name in run.errors]
    within, improvements, predictions = statistics.fmean(inside or [0]), {}, []
    for plant in runs[0].misses:
        misses = [run.misses[plant] for run in runs]
        gains = [stated / fitted for stated, fitted in misses]
        stated, fitted = (100 * statistics.median(each) for each in zip(*misses, strict=True))
        improvements[plant] = statistics.median(gains)
        predictions.append(
            f"On the plant {plant}, a twin predicted unseen gaits {improvements[plant]:.1f} times "
            f"as closely as the stated values in the median, and {min(gains):.1f} times at worst. "
            f"The median RMS error of its place fell from {stated:.1f} to {fitted:.1f} cm."
        )
    lines = [
        f"On {count} hidden boards, on the plant {world.plant}, {within:.1%} of {len(inside)} "
        "fitted values lay within two σ of the truth.",
        *predictions,
        f"No board went further than {max(run.reach for run in runs):.2f} m from its start, or "
        f"faster than {max(run.top_speed for run in runs):.2f} m/s.",
        *(f"Board {number + 1}: {run.problem}" for number, run in enumerate(runs) if run.problem),
    ]
    fields = {"success": True, "within_two_sigma": within, "improvement": improvements[world.plant]}
    report(fields | {"runs": [run._asdict() for run in runs]}, "\n".join(lines), as_json)

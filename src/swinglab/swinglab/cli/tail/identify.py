"""`swinglab tail identify`."""

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from swinglab.cli.console import note, progress, report
from swinglab.cli.identifying import Logs, Out, report_fit
from swinglab.cli.options import Config, ErrorScale, Json, Plot, Seed, writable
from swinglab.cli.tail.options import search_settings, simulator_settings
from swinglab.errors import InputError
from swinglab.robots import EngineName
from swinglab.tail.config import CONFIG
from swinglab.tail.model.tail import Tail


def identify(
    log: Logs = None,
    out: Out = None,
    plot: Plot = None,
    save_log: Annotated[
        Path | None, typer.Option(callback=writable, help="Save the simulated tail's log (CSV).")
    ] = None,
    clear_space: Annotated[
        float, typer.Option(help="How far the simulated tail may move, in m; 0 for its length.")
    ] = 0.0,
    plant: Annotated[EngineName | None, typer.Option(help="What simulates the true tail.")] = None,
    hidden: Annotated[
        int, typer.Option(min=0, help="Test the method instead, on this many random worn tails.")
    ] = 0,
    error_scale: ErrorScale = 1.0,
    seed: Seed = 0,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Fit the links' masses and the servos to their targets and angles."""
    from swinglab.fitting.fit_file import FitFile
    from swinglab.tail.identification.fitting import HIDDEN, MODEL, fit_tail
    from swinglab.tail.identification.logs import TailLog
    from swinglab.tail.identification.simulated import excite
    from swinglab.tail.simulation.plant import Plant

    if log and (hidden or save_log or plant or clear_space):
        raise InputError("--hidden, --save-log, --plant and --clear-space do not go with --log")
    settings, world = search_settings(config, None), simulator_settings(config, None)
    world = replace(world, plant=plant or world.plant, seed=seed)
    if hidden:
        if out or plot or save_log or clear_space:
            raise InputError("--out, --plot, --save-log and --clear-space do not go with --hidden")
        _study(settings.tail, hidden, world.plant, seed, error_scale, as_json)
        return
    logs = [TailLog.load(path, settings.joint_names) for path in dict.fromkeys(log or ())]
    logs = logs or [excite(settings.tail, Plant(world), clear_space, seed, world.rate)]
    if save_log:
        logs[0].save(save_log, settings.joint_names)
    with progress("Fitting") as update:
        found = fit_tail(settings.tail, logs, lambda share: update(share, 1))
    if found.left_out:
        note(f"warning: {found.left_out:.0f} s that the fit cannot explain are left out")
    file = FitFile(CONFIG, settings, MODEL, HIDDEN, config, hardware="external" if log else "sim")
    report_fit(
        found.fit,
        file,
        out=out,
        plot=plot,
        as_json=as_json,
        parameters=found.parameters,
        extra={"success": True, "left_out": found.left_out},
    )


def _study(
    stated: Tail, count: int, engine: EngineName, seed: int, error_scale: float, as_json: bool
) -> None:
    from swinglab.tail.studies.identification import identify_hidden

    runs = []
    with progress("Identifying") as update:
        for run in identify_hidden(stated, count, engine, seed, error_scale):
            runs.append(run)
            update(len(runs), count)
    inside = [abs(each) <= 2 for run in runs for each in run.deviations.values()]
    gains, within = [run.improvement for run in runs], statistics.fmean(inside or [1])
    joints = [statistics.median(run.joint_errors[kind] for run in runs) for kind in (0, 1)]
    tips = [statistics.median(run.tip_errors[kind] for run in runs) for kind in (0, 1)]
    text = (
        f"On {count} hidden tails, on the plant {engine}, {within:.1%} of {len(inside)} fitted "
        "values lay within two σ of the truth.\n"
        f"The fit predicted an unseen swing {statistics.median(gains):.1f} times as closely as the "
        f"stated values in the median, and {min(gains):.1f} times at worst.\n"
        f"In the median, the joints' RMS error fell from {1000 * joints[0]:.1f} to "
        f"{1000 * joints[1]:.1f} mrad, and the tip's from {1000 * tips[0]:.1f} to "
        f"{1000 * tips[1]:.1f} mm."
    )
    fields = {"success": True, "within_two_sigma": within, "improvement": statistics.median(gains)}
    report(fields | {"runs": [run._asdict() for run in runs]}, text, as_json)

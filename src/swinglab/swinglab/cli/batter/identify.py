"""`swinglab batter identify`."""

from pathlib import Path
from typing import Annotated

from swinglab.cli.batter.loading import (
    PlantOption,
    controller_parameters,
    output,
    simulator_parameters,
)
from swinglab.cli.console import note, report
from swinglab.cli.identifying import Logs, where_saved
from swinglab.cli.options import Config, Json, Plot, Seed
from swinglab.errors import InputError
from swinglab.files import back_up


def identify(
    log: Logs = None,
    out: Annotated[
        Path | None, output("The calibration (JSON) to update; by default the config's, if new.")
    ] = None,
    save_log: Annotated[Path | None, output("Save the sweep (CSV).")] = None,
    plot: Plot = None,
    plant: PlantOption = None,
    seed: Seed = 0,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Fit each joint's torque, friction and delay, each with its σ, and design the hold gains."""
    from swinglab.batter.estimation import identification
    from swinglab.batter.estimation.calibration import Calibration
    from swinglab.batter.logs.sweep_bag import read_log
    from swinglab.batter.simulation.closed_loop import Simulation

    controller = controller_parameters(config)
    paths = list(dict.fromkeys(path.expanduser().resolve() for path in log or ()))
    if save_log and len(paths) > 1:
        raise InputError(f"--save-log holds one log, but --log names {len(paths)}")
    if paths:
        logs = [read_log(path, controller.rig) for path in paths]
    else:
        rig = simulator_parameters(config, plant).updated({"seed": seed})
        logs = [Simulation(controller, rig).sweep()]
    if save_log:
        logs[0].save(save_log)
    configured = Path(controller.calibration_file).expanduser()
    if not out and not configured.exists():  # a calibration is replaced only when it is named
        out = configured
    earlier = out if out and out.expanduser().exists() else configured
    known = None
    if earlier.expanduser().is_file():
        try:
            known = Calibration.load(earlier, controller.rig)
        except InputError as error:
            note(f"The fit starts afresh: {error}")
    result = identification.identify(controller, logs, known)
    backup = back_up(out) if out else None
    if out:
        result.calibration.save(out, controller.rig)
    if plot:
        from swinglab.batter.pictures.bode_plot import plot_identification

        plot_identification(result, plot)
    summary = str(result).replace("; ", "\n")
    text = f"{result.fit}\n\n{summary}\n{where_saved(out, backup, 'FILE.json')}"
    joints, gains = result.calibration.fit, result.calibration.gains.flat()
    report({**joints, "gains": gains, **result.fit.summary()}, text, as_json)

"""`swinglab batter identify`."""

from pathlib import Path
from typing import Annotated

import typer

from swinglab.cli.batter.loading import (
    PlantOption,
    controller_parameters,
    output,
    simulator_parameters,
)
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json, Plot, Seed
from swinglab.errors import InputError
from swinglab.files import back_up


def identify(
    log: Annotated[
        Path | None,
        typer.Option(help="A logged sweep: CSV or a bag. Without it, the simulated rig is swept."),
    ] = None,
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
    """Fit each joint's frequency response: torque, friction, delay and hold gains."""
    from swinglab.bags.reading import is_bag
    from swinglab.batter.estimation import identification
    from swinglab.batter.estimation.calibration import Calibration
    from swinglab.batter.logs.joint_log import JointLog
    from swinglab.batter.logs.sweep_bag import read_sweep
    from swinglab.batter.simulation.closed_loop import Simulation

    controller = controller_parameters(config)
    if log:
        sweep = (read_sweep if is_bag(log) else JointLog.load)(log, controller.rig)
    else:
        rig = simulator_parameters(config, plant).updated({"seed": seed})
        sweep = Simulation(controller, rig).sweep()
    if save_log:
        sweep.save(save_log)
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
    result = identification.identify(controller, sweep, known)
    backup = back_up(out) if out else None
    if out:
        result.calibration.save(out, controller.rig)
    if plot:
        from swinglab.batter.pictures.bode_plot import plot_bode

        plot_bode(result, plot)
    saved = f"Saved {out}" if out else "Not saved: give --out FILE.json to keep it"
    if backup:
        saved += f"; what it held before is in {backup}"
    text = str(result).replace("; ", "\n") + f"\n{saved}"
    report({**result.calibration.fit, "gains": result.calibration.gains.flat()}, text, as_json)

"""`swinglab snakeboard simulate`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.snakeboard import gait_options, reporting
from swinglab.cli.snakeboard.reporting import ModelOption, Out, report_ride
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.model.servo import usable_limits
from swinglab.snakeboard.settings import SimulatorParameters


def simulate(
    gait: gait_options.Preset = None,
    amplitude: gait_options.Amplitude = None,
    frequency: gait_options.Frequency = None,
    phase: gait_options.Phase = None,
    controls: Annotated[
        Path | None,
        typer.Option(help="Play a bag, or a CSV file with the columns t,front,back,rotor."),
    ] = None,
    duration: Annotated[
        float | None, typer.Option(help="Seconds; with --controls, the file's by default.")
    ] = None,
    initial: gait_options.Initial = None,
    model: ModelOption = "exact",
    out: Out = None,
    plot: options.Plot = None,
    overlay: reporting.Overlay = None,
    film: options.Film = None,
    view: reporting.View = "2d",
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Ride a sinusoidal gait, or joint angles from a file."""
    world = CONFIG.load(SimulatorParameters, config)
    if controls and (gait or amplitude or frequency or phase):
        raise InputError("give either --controls or a gait, not both")
    if not controls and duration is None:
        raise InputError("a gait needs --duration")
    ride = snakeboard.simulate(
        snakeboard.read_controls(controls)
        if controls
        else gait_options.chosen_gait(gait, amplitude, frequency, phase),
        duration,
        board=world.board,
        initial=gait_options.chosen_start(initial, world),
        model=model,
        ground=world.ground,
        noise=world.noise,
    )
    reporting.save_ride(ride, out, plot, overlay, film, view)
    limits = usable_limits(world.limits, world.board, world.servo)
    report_ride(ride, dataclasses.replace(world, limits=limits), as_json)

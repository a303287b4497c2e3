"""`swinglab snakeboard simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.snakeboard import drawing
from swinglab.cli.snakeboard.reporting import ModelName, ModelOption, Out, report_ride
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import SimulatorParameters


def _triple(meaning: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="F,B,R", help=f"{meaning} of front, back and rotor."
    )
    return option


def simulate(
    gait: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="resonance (the default), rotation or parking."),
    ] = None,
    amplitude: Annotated[str | None, _triple("Amplitudes (rad)")] = None,
    frequency: Annotated[str | None, _triple("Frequencies (rad/s)")] = None,
    phase: Annotated[str | None, _triple("Phases (rad)")] = None,
    controls: Annotated[
        Path | None,
        typer.Option(help="Play a CSV file with the columns t,front,back,rotor, not a gait."),
    ] = None,
    duration: Annotated[
        float | None, typer.Option(help="Seconds; with --controls, the file's by default.")
    ] = None,
    initial: Annotated[
        str | None, typer.Option(metavar="X,Y,THETA,V", help="The state at the start.")
    ] = None,
    model: ModelOption = ModelName.exact,
    out: Out = None,
    plot: options.Plot = None,
    overlay: drawing.Overlay = None,
    film: options.Film = None,
    view: drawing.View = drawing.Camera.above,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Ride a sinusoidal gait, or joint angles from a file."""
    world = CONFIG.load(SimulatorParameters, config)
    given = {"amplitude": amplitude, "frequency": frequency, "phase": phase}
    triples = {
        k: options.numbers(f"--{k}", text, 3) for k, text in given.items() if text is not None
    }
    if controls and (gait or triples):
        raise InputError("give either --controls or a gait, not both")
    if not controls and duration is None:
        raise InputError("a gait needs --duration")
    start = world.initial if initial is None else options.numbers("--initial", initial, 4)
    ride = snakeboard.simulate(
        snakeboard.read_controls(controls)
        if controls
        else snakeboard.Gait.named(gait or "resonance").updated(triples),
        duration,
        board=world.board,
        initial=snakeboard.State(*start),
        model=model.value,
        ground=world.ground,
        noise=world.noise,
    )
    drawing.draw(ride, plot, overlay, film, view)
    report_ride(ride, world, out, as_json)

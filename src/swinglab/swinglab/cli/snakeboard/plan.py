"""`swinglab snakeboard plan`."""

from enum import Enum
from typing import Annotated

import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.console import note
from swinglab.cli.snakeboard import drawing
from swinglab.cli.snakeboard.reporting import ModelName, ModelOption, Out, report_ride
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters


class Method(str, Enum):
    gait = "gait"
    frequency = "frequency"


def plan(
    distance: Annotated[
        float | None, typer.Option(help="Metres straight ahead; negative goes backwards.")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="Seconds for that distance.")] = None,
    method: Annotated[
        Method, typer.Option(help="gait ends at rest; frequency is the thesis's planner.")
    ] = Method.gait,
    goal: Annotated[
        str | None, typer.Option(metavar="X,Y,THETA", help="A pose to end at, not a distance.")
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
    """Plan a move from rest at the origin: a distance in a duration, or to any pose."""
    planner = CONFIG.load(PlannerParameters, config)
    world = CONFIG.load(SimulatorParameters, config)
    board, limits = planner.board, planner.limits
    if model is not ModelName.exact and method is not Method.frequency:
        raise InputError(f"{model.value} runs only sinusoidal gaits: it needs --method frequency")
    frequency: float | None
    if goal is not None and distance is None and duration is None and method is Method.gait:
        target = snakeboard.State(*options.numbers("--goal", goal, 3))
        frequency, ride = None, snakeboard.plan_pose(target, board=board, limits=limits).ride
    elif goal is None and distance is not None and duration is not None:
        target = snakeboard.State(distance)
        if method is Method.frequency:
            frequency, ride = snakeboard.plan_frequency(
                distance, duration, board=board, limits=limits, model=model.value
            )
        else:
            found = snakeboard.plan_distance(distance, duration, board=board, limits=limits)
            frequency, ride = found.frequency, found.ride
    else:
        raise InputError("give --distance and --duration (and any --method), or --goal alone")
    if world.ground.friction or world.ground.slope or world.noise.joint:
        note("warning: a plan ignores friction, slope and noise; `drive` corrects for them")
    drawing.draw(ride, plot, overlay, film, view, goal=target)
    if frequency is None:
        report_ride(ride, world, out, as_json)
    else:
        rotor = float(abs(ride.angles[:, 2]).max())
        headline = f"Frequency {frequency:.4f} rad/s; the rotor swings {rotor:.4f} rad"
        report_ride(ride, world, out, as_json, headline, frequency=frequency)

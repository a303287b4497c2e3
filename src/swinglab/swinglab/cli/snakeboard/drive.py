"""`swinglab snakeboard drive`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.snakeboard import drawing
from swinglab.cli.snakeboard.reporting import Out, report_ride
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.tables import read_table


def drive(
    goal: Annotated[str | None, typer.Option(metavar="X,Y,THETA", help="A pose to end at.")] = None,
    path: Annotated[
        Path | None, typer.Option(help="A path to follow: a CSV file with the columns x,y.")
    ] = None,
    speed: Annotated[float, typer.Option(help="Metres a second along the path.")] = 0.5,
    out: Out = None,
    plot: options.Plot = None,
    overlay: drawing.Overlay = None,
    film: options.Film = None,
    view: drawing.View = drawing.Camera.above,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Steer the simulated board from its odometry, as the nodes do, to a pose or along a path."""
    planner = CONFIG.load(PlannerParameters, config)
    world = CONFIG.load(SimulatorParameters, config)
    target = route = None
    if goal is not None and path is None:
        target = snakeboard.State(*options.numbers("--goal", goal, 3))
        trip = snakeboard.drive_to(target, planner, world)
        headline, figures = f"Plans needed: {trip.plans}", {}
    elif path is not None and goal is None:
        route = np.column_stack(list(read_table(path, ("x", "y")).values()))
        trip = snakeboard.follow_path(route, speed, planner, world)
        headline = f"Followed within {trip.rms_error:.3f} m RMS, at {trip.mean_speed:.2f} m/s"
        figures = {"rms_error": trip.rms_error, "mean_speed": trip.mean_speed}
    else:
        raise InputError("give either --goal or --path")
    drawing.draw(trip.ride, plot, overlay, film, view, goal=target, route=route)
    report_ride(trip.ride, world, out, as_json, headline, plans=trip.plans, **figures)

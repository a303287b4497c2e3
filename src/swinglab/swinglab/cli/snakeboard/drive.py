"""`swinglab snakeboard drive`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.snakeboard import reporting, route_options
from swinglab.cli.snakeboard.reporting import Out, report_ride
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.tables import read_table


def drive(
    goal: Annotated[str | None, typer.Option(metavar="X,Y,THETA", help="A pose to end at.")] = None,
    via: route_options.Via = None,
    path: Annotated[
        Path | None,
        typer.Option(help="A path to follow: a CSV file with the columns x,y, or a bag."),
    ] = None,
    speed: Annotated[float, typer.Option(help="Metres a second along the path.")] = 0.5,
    start: route_options.Start = None,
    map_file: route_options.MapFile = None,
    method: route_options.PoseMethod = None,
    plant: route_options.Plant = None,
    out: Out = None,
    plot: options.Plot = None,
    overlay: reporting.Overlay = None,
    film: options.Film = None,
    view: reporting.View = "2d",
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Steer the simulated board from its sensors, as the nodes do, to a pose or along a path."""
    planner = CONFIG.load(PlannerParameters, config, overrides=route_options.given(method=method))
    world = CONFIG.load(SimulatorParameters, config, overrides=route_options.given(plant=plant))
    if start is not None:
        world = world.updated({"initial": route_options.pose("--start", start)})
    if (goal is None) == (path is None):
        raise InputError("give either --goal or --path")
    if via and goal is None:
        raise InputError("--via needs --goal: a path has its own points")
    waypoints = route_options.waypoints(via)
    floor = route_options.chosen_map(map_file, planner)
    target = None if goal is None else route_options.pose("--goal", goal)
    route = np.column_stack(list(read_table(path, {"x": "m", "y": "m"}).values())) if path else None

    def save(trip: "snakeboard.Trip | snakeboard.GaveUpError") -> None:
        files = out, plot, overlay, film, view
        reporting.save_ride(trip.ride, *files, target, route, floor, waypoints, trip.sightings)

    try:
        if target:
            trip = snakeboard.drive_to(target, planner, world, floor, waypoints)
            lines, figures = route_options.passed(trip.ride, waypoints, planner)
            headline = f"Plans needed: {trip.plans}{lines}"
        else:
            assert route is not None
            trip = snakeboard.follow_path(route, speed, planner, world, floor)
            headline = f"Followed within {trip.rms_error:.3f} m RMS, at {trip.mean_speed:.2f} m/s"
            figures = {"rms_error": trip.rms_error, "mean_speed": trip.mean_speed}
    except snakeboard.GaveUpError as error:
        save(error)
        raise
    save(trip)
    report_ride(
        trip.ride,
        world,
        as_json,
        headline,
        trip.notice,
        trip.sightings,
        plans=trip.plans,
        **figures,
    )

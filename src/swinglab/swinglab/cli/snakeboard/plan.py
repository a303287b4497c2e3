"""`swinglab snakeboard plan`."""

from typing import Annotated, Literal

import typer

from swinglab import snakeboard
from swinglab.cli import options
from swinglab.cli.console import note
from swinglab.cli.snakeboard import reporting, route_options
from swinglab.cli.snakeboard.reporting import ModelOption, Out, report_ride
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters

Method = Literal["gait", "frequency", "fastest", "strokes"]


def plan(
    distance: Annotated[
        float | None, typer.Option(help="Metres straight ahead; negative goes backwards.")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="Seconds for that distance.")] = None,
    method: Annotated[
        Method,
        typer.Option(
            help="For a distance: gait (the default) ends at rest, and frequency is the thesis's. "
            "For a goal: fastest (the default), or strokes.",
            show_default=False,
        ),
    ] = "gait",
    goal: Annotated[
        str | None, typer.Option(metavar="X,Y,THETA", help="A pose to end at, not a distance.")
    ] = None,
    via: route_options.Via = None,
    start: route_options.Start = None,
    map_file: route_options.MapFile = None,
    model: ModelOption = "exact",
    out: Out = None,
    plot: options.Plot = None,
    overlay: reporting.Overlay = None,
    film: options.Film = None,
    view: reporting.View = "2d",
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Plan a move from rest: a distance in a duration, or to any pose."""
    from swinglab.snakeboard.planning.planners import chosen_planner  # which is slow to load

    planner = CONFIG.load(PlannerParameters, config)
    world = CONFIG.load(SimulatorParameters, config)
    board, limits = planner.board, planner.usable_limits
    if model != "exact" and method != "frequency":
        raise InputError(f"{model} runs only sinusoidal gaits: it needs --method frequency")
    frequency = notice = floor = None
    waypoints = route_options.waypoints(via)
    to_pose = method in ("fastest", "strokes")
    no_distance = distance is None and duration is None and method != "frequency"
    no_goal = not (goal or via or start or map_file or to_pose)
    if goal is not None and no_distance:
        target = route_options.pose("--goal", goal)
        floor = route_options.chosen_map(map_file, planner)
        found = snakeboard.plan_move(
            target,
            start=route_options.pose("--start", start or "0,0,0"),
            board=board,
            limits=limits,
            grip=planner.ground.grip,
            floor=floor,
            method=method if to_pose else chosen_planner(planner),
            via=waypoints,
            via_tolerance=planner.feedback.waypoint_tolerance,
        )
        ride, notice = found.ride, found.notice
    elif distance is not None and duration is not None and no_goal:
        target = snakeboard.State(distance)
        if method == "frequency":
            frequency, ride = snakeboard.plan_frequency(
                distance, duration, board=board, limits=limits, model=model
            )
        else:
            found = snakeboard.plan_distance(distance, duration, board=board, limits=limits)
            frequency, ride = found.frequency, found.ride
    else:
        raise InputError(
            "give --distance and --duration (with --method gait or frequency), or --goal alone "
            "(with --via, --start, --map, or --method fastest or strokes)"
        )
    if world.ground.friction or world.ground.slope or world.noise.joint:
        note("warning: a plan ignores friction, slope and noise; `drive` corrects for them")
    reporting.save_ride(
        ride, out, plot, overlay, film, view, goal=target, floor=floor, via=waypoints
    )
    if frequency is None:
        lines, figures = route_options.passed(ride, waypoints, planner)
        report_ride(ride, world, as_json, lines, notice, **figures)
    else:
        rotor = float(abs(ride.angles[:, 2]).max())
        headline = f"Frequency {frequency:.4f} rad/s; the rotor swings {rotor:.4f} rad"
        report_ride(ride, world, as_json, headline, frequency=frequency)

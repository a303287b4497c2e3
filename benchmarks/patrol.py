"""Five random waypoints on a map, in one ride and as five single goals, on the trial's boards."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from swinglab.cli.console import run_app
from swinglab.snakeboard import PlannerParameters, SimulatorParameters, State, drive_to, read_map
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.planning.waypoints import passings
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.studies.trial import Case, _route, draw_case

app = typer.Typer(add_completion=False)


def single_goals(case: Case, via: np.ndarray) -> float:
    """The time for one goal after the other, each facing the way in which the board arrives."""
    assert case.floor is not None
    loop = ClosedLoop(case.planner, case.simulator, case.floor)
    for x, y in via.tolist():
        here = loop.plant.state
        way = find_route(case.floor, here, State(x, y), case.planner.board.footprint)
        leaving, (dx, dy) = way[:11][-1] - way[0], way[-1] - way[-20:][0]
        backwards = leaving @ (math.cos(here.theta), math.sin(here.theta)) < 0
        goal = State(x, y, math.atan2(dy, dx) + math.pi * backwards)
        loop.run(partial(GoalController.go_to, goal=goal))
        loop.pilot.release()
    return loop.plant.time


@app.command(help=__doc__)
def main(
    map_file: Annotated[Path, typer.Option("--map", help="A map_server YAML file.")] = Path(
        "config/maps/hall.yaml"
    ),
    sets: Annotated[int, typer.Option(min=1, help="How many sets of waypoints.")] = 5,
    first_seed: Annotated[int, typer.Option(min=0, help="The first set's seed.")] = 0,
) -> None:
    floor, planner = read_map(map_file), PlannerParameters()
    for seed in range(first_seed, first_seed + sets):
        case = draw_case(planner, SimulatorParameters(plant="mujoco"), floor, (seed, 0))
        random = np.random.default_rng((seed, 99))
        via = np.array([_route(random, floor, planner.board)[0][:2] for _ in range(5)])
        ride = drive_to(case.goal, case.planner, case.simulator, floor, via).ride
        found = passings(ride, via, planner.feedback.waypoint_tolerance)
        together, apart = found[-1].time, single_goals(case, via)
        print(
            f"Seed {seed}: within {max(each.miss for each in found):.2f} m, at "
            f"{min(each.speed for each in found):.2f} m/s or more, in {together:.1f} s, which is "
            f"{together / apart:.2f} of {apart:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    run_app(lambda: app, "bench patrol")

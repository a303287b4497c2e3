"""The pilot's jobs on a simulated board, without ROS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swinglab.snakeboard.board import State
from swinglab.snakeboard.course import Course
from swinglab.snakeboard.follower import Follower
from swinglab.snakeboard.pilot import Job, Pilot
from swinglab.snakeboard.plant import Plant
from swinglab.snakeboard.ride import Ride
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.shaping import TICK


@dataclass(frozen=True, eq=False)
class Trip:
    """The true ride, and how many plans it took. The rest is as odometry saw it, along a path."""

    ride: Ride
    plans: int
    rms_error: float | None = None
    mean_speed: float | None = None


def drive_to(
    goal: State,
    planner: PlannerParameters = PlannerParameters(),
    simulator: SimulatorParameters = SimulatorParameters(),
) -> Trip:
    """Reach `goal` by feedback. The planner knows its own board, and nothing of the simulator's."""
    goal = State(*goal).checked("goal")
    return Trip(*run_job(lambda pilot: pilot.go_to(goal), planner, simulator))


def follow_path(
    points: ArrayLike,
    speed: float,
    planner: PlannerParameters = PlannerParameters(),
    simulator: SimulatorParameters = SimulatorParameters(),
) -> Trip:
    """Follow the line through (x, y) `points` at `speed`, and stop at its end."""
    follower = Follower(Course(points), speed, planner.board, planner.limits)
    ride, plans = run_job(lambda pilot: pilot.follow(follower), planner, simulator)
    return Trip(ride, plans, follower.rms_error, follower.mean_speed)


def run_job(
    job: Callable[[Pilot], Job], planner: PlannerParameters, simulator: SimulatorParameters
) -> tuple[Ride, int]:
    """The ride that a job gives, and its number of plans."""
    plant, commands = Plant(simulator), []
    pilot = Pilot(planner, plant.read())
    for command in job(pilot):
        if command:
            plant.command(command)
            commands.append((plant.time, command))
        plant.advance(plant.time + 1 / simulator.rate)
        pilot.reading = plant.read()

    # Playing the commands again, one call for each, is far quicker than recording every reading.
    replay, rides = Plant(simulator), []
    ends = [time for time, _ in commands[1:]] + [plant.time]
    for (start, command), end in zip(commands, ends, strict=True):
        replay.command(command)
        rides.append(replay.ride(np.linspace(start, end, max(1, round((end - start) / TICK)) + 1)))
    return Ride.joined(rides), pilot.plans

"""Many goals, each on a board, floor and sensors that the controller does not know."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swinglab.errors import InfeasibleError
from swinglab.parallel import map_jobs
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.model.board import PHYSICAL, Board, Ground, Noise, Servo, State, perturbed
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop, GaveUpError

# Lengths and speeds are for the default board, and are scaled with another's length.
REACH, TOLERANCE, TURN_TOLERANCE, REST_SPEED = 10.0, 0.05, 0.05, 0.005
MODEL_ERROR, FRICTION, SLOPE, LAG = 0.1, (0.005, 0.03), 0.02, 0.03
POSITION_NOISE, HEADING_NOISE, SPEED_NOISE = 0.01, 0.01, 0.02
_WATCH = 2.0
"""The board must still be there and at rest this many seconds after the controller has let go."""
_ROOM = 1.2
"""On a map, starts and goals have this many radii of clearance."""
_DRAWS = 2000


class Case(NamedTuple):
    goal: State
    planner: PlannerParameters
    simulator: SimulatorParameters
    floor: Map | None


class Outcome(NamedTuple):
    """What the board really did. `problem` is why the controller gave up, if it did."""

    arrived: bool
    collided: bool
    duration: float
    distance: float
    turn: float
    plans: int
    peak_torque: float
    problem: str | None


def hidden(size: float) -> str:
    """What the controller is not told, in words."""
    return (
        f"each of the board's parameters {MODEL_ERROR:.0%} wrong, a rolling friction of "
        f"{FRICTION[0]:g} to {FRICTION[1]:g}, slopes up to {SLOPE:g} rad, {1000 * LAG:g} ms of "
        f"servo lag, and noise of {100 * POSITION_NOISE * size:.2g} cm, {HEADING_NOISE:g} rad and "
        f"{100 * SPEED_NOISE * size:.2g} cm/s"
    )


def run_trial(
    count: int,
    planner: PlannerParameters = PlannerParameters(),
    world: SimulatorParameters = SimulatorParameters(),
    floor: Map | None = None,
    seed: int = 0,
) -> Iterator[Outcome]:
    """Ride to random goals, on boards, floors and sensors that the controller does not know.

    Args:
        count: How many goals.
        planner: All that the controller knows. Each true board differs from its `board`.
        world: The `plant`, the sensors and the grip. The trial sets the board, the start, the
            friction, the slope, the servos' lag and the odometry's noise.
        floor: A map to draw starts and goals on.
        seed: The same seed gives the same result, on any number of cores.

    Returns:
        Each outcome as it is done: whether the board `arrived` or `collided`, and the `duration`.
    """
    cases = (draw_case(planner, world, floor, (seed, number)) for number in range(count))
    return map_jobs(ride_case, cases, workers=1 if count < 4 else None)


def draw_case(
    planner: PlannerParameters, world: SimulatorParameters, floor: Map | None, seed: tuple[int, int]
) -> Case:
    random, board = np.random.default_rng(seed), planner.board
    size = board.size
    start, goal = _route(random, floor, board) if floor else (State(), _pose(random, REACH * size))
    errors = 1 + MODEL_ERROR * random.choice((-1, 1), len(PHYSICAL))
    wrong = {
        name: getattr(board, name) * error for name, error in zip(PHYSICAL, errors, strict=True)
    }
    friction, slope = random.uniform(*FRICTION), random.uniform(0, SLOPE)
    noise = Noise(
        position=POSITION_NOISE * size,
        heading=HEADING_NOISE,
        speed=SPEED_NOISE * size,
        turn_rate=SPEED_NOISE,
        seed=int(random.integers(2**32)),
    )
    world = dataclasses.replace(
        world,
        board=perturbed(board, wrong),
        ground=Ground(friction, slope, random.uniform(-math.pi, math.pi), world.ground.grip),
        noise=dataclasses.replace(noise, joint=world.noise.joint, delay=world.noise.delay),
        servo=Servo(LAG, world.servo.torque or planner.limits.torque, world.servo.platform_torque),
        initial=start,
    )
    tolerance = min(planner.feedback.position_tolerance, 0.6 * TOLERANCE * size)
    return Case(goal, planner.updated({"feedback.position_tolerance": tolerance}), world, floor)


def ride_case(case: Case) -> Outcome:
    loop, board = ClosedLoop(case.planner, case.simulator, case.floor), case.planner.board
    plans, problem = 0, None
    try:
        plans = loop.run(lambda controller: controller.go_to(case.goal)).plans
    except GaveUpError as error:
        problem = str(error)
    duration = loop.plant.time
    loop.wait(_WATCH)
    ride = loop.ride
    x, y, turn, _ = ride.final.seen_from(case.goal)
    distance, still = math.hypot(x, y), ride.speed[-1] <= REST_SPEED * board.size
    near = distance <= TOLERANCE * board.size and abs(turn) <= TURN_TOLERANCE
    room = case.floor.clearance(np.c_[ride.x, ride.y]).min() if case.floor else math.inf
    verdicts = bool(near and still and not problem), bool(room < board.footprint)
    return Outcome(*verdicts, duration, distance, abs(turn), plans, ride.peak_torque, problem)


def _pose(random: np.random.Generator, reach: float) -> State:
    bearing, heading = random.uniform(-math.pi, math.pi, 2).tolist()
    distance = reach * math.sqrt(random.random())
    return State(distance * math.cos(bearing), distance * math.sin(bearing), heading)


def _route(random: np.random.Generator, floor: Map, board: Board) -> tuple[State, State]:
    """Two poses anywhere on the map that a route joins."""
    free = np.argwhere(floor.cells == 0)[:, ::-1]
    for _ in range(_DRAWS if len(free) else 0):
        places = (random.choice(free, 2) + 0.5) * floor.resolution
        start, goal = (
            floor.origin.then(State(x, y, random.uniform(-3.14, 3.14))) for x, y in places
        )
        if floor.clearance([start[:2], goal[:2]]).min() >= _ROOM * board.footprint:
            try:
                find_route(floor, start, goal, board.footprint)
            except InfeasibleError:
                continue
            return start, goal
    raise InfeasibleError(f"the map has no room for a board.radius of {board.footprint:.3g} m")

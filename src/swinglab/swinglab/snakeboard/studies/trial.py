"""Many goals, each on a board, floor and sensors that the controller does not know."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swinglab.errors import InfeasibleError
from swinglab.parallel import map_jobs
from swinglab.parameters import checked
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.maps.occupancy import Map, with_disc
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.model.board import (
    MAX_ZERO,
    PHYSICAL,
    STAMP_OFFSETS,
    Board,
    Ground,
    Offsets,
    State,
    perturbed,
)
from swinglab.snakeboard.planning.transcription import prepare
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.closed_loop import (
    ClosedLoop,
    GaveUpError,
    processor_time,
    warm_up,
)
from swinglab.snakeboard.simulation.sensors import Drift
from swinglab.snakeboard.simulation.world.scenery import Scenery
from swinglab.snakeboard.simulation.world.settings import BOX, REACHES, People, rows

# Lengths and speeds are for the default board, and are scaled with another's length.
REACH, TOLERANCE, TURN_TOLERANCE, REST_SPEED = 10.0, 0.05, 0.05, 0.005
MODEL_ERROR, FRICTION, SLOPE, LAG = 0.1, (0.005, 0.03), 0.02, 0.03
POSITION_NOISE, HEADING_NOISE, SPEED_NOISE = 0.01, 0.01, 0.02
ZERO, BACKLASH, STAMP, DELAY = math.radians(2), math.radians(1), 0.1, 0.04
COUNTS, POSE_RATE, SLOWNESS = 4096, 10.0, 3.0
"""The further flaws of a worn board. Its plans take `SLOWNESS` times their processor time."""
SCAN_LATENCY, DROPOUTS = 0.05, 0.02
"""A worn lidar is this late (s), loses this share of its beams, and sweeps for its whole period."""
_WATCH = 2.0
"""The board must still be there and at rest this many seconds after the controller has let go."""
_ROOM = 1.2
"""On a map, starts and goals have this many radii of clearance."""
_DRAWS = 2000
MAX_ERROR_SCALE = 4.0
_BLOCKED_AT, _DISC, _CELLS = (2.5, 6.0), 0.3, 400
"""An impossible goal's obstacle appears at such a distance, has this radius, and on an open floor
is drawn on a map with so many cells a side."""


class Case(NamedTuple):
    """Within `blocked_at` metres of the goal, the map shows that an obstacle stands on it."""

    goal: State
    planner: PlannerParameters
    simulator: SimulatorParameters
    floor: Map | None
    blocked_at: float = 0.0
    slowness: float = 0.0


class Outcome(NamedTuple):
    """What the board really did. `problem` is why the controller gave up, if it did.

    A `false_success` is a ride that the controller called done, but that did not arrive or that
    collided, with anything. It is `detectable` if odometry without noise, or the lidar, would have
    shown that by then. `collided` is for the map and the boxes. A `person_collision` is an overlap
    with a person at over 0.1 m/s, and a `standing_contact` one at a lower speed. `least_gap` is the
    nearest that a person came to the board's circle, if there was one (m).
    """

    arrived: bool
    collided: bool
    duration: float
    distance: float
    turn: float
    plans: int
    peak_torque: float
    problem: str | None
    impossible: bool
    false_success: bool
    detectable: bool
    person_collision: bool = False
    standing_contact: bool = False
    least_gap: float | None = None


def hidden(size: float, scale: float = 1.0, worn: bool = False, lidar: bool = False) -> str:
    """What the controller is not told, in words."""
    low, high = np.multiply(scale, FRICTION)
    wear = (
        f"; also steering zeros up to {math.degrees(scale * ZERO):.2g}° off, "
        f"{math.degrees(scale * BACKLASH):.2g}° of backlash, positions alone in {COUNTS} counts, a "
        f"pose at {POSE_RATE:g} Hz that is up to {1000 * scale * STAMP:g} ms older than its stamp, "
        f"commands {1000 * scale * DELAY:g} ms late, and plans that take {SLOWNESS:g} times their "
        "processor time"
    ) + lidar * (
        f"; and a lidar that sweeps for its whole period, is {1000 * scale * SCAN_LATENCY:g} ms "
        f"late and loses {scale * DROPOUTS:.0%} of its beams"
    )
    return (
        f"each of the board's parameters {scale * MODEL_ERROR:.0%} wrong, a rolling friction of "
        f"{low:g} to {high:g}, slopes up to {scale * SLOPE:g} rad, {1000 * scale * LAG:g} ms of "
        f"servo lag, and noise of {100 * scale * POSITION_NOISE * size:.2g} cm, "
        f"{scale * HEADING_NOISE:g} rad and {100 * scale * SPEED_NOISE * size:.2g} cm/s"
    ) + wear * worn


def run_trial(
    count: int,
    planner: PlannerParameters = PlannerParameters(),
    world: SimulatorParameters = SimulatorParameters(),
    floor: Map | None = None,
    seed: int = 0,
    error_scale: float = 1.0,
    impossible: float = 0.0,
    worn: bool = False,
    people: int | None = None,
) -> Iterator[Outcome]:
    """Ride to random goals, on boards, floors and sensors that the controller does not know.

    Args:
        count: How many goals.
        planner: All that the controller knows. Each true board differs from its `board`.
        world: The `plant`, the sensors and the grip. The trial sets the board, the start, the
            friction, the slope, the servos' lag and the odometry's random noise.
        floor: A map to draw starts and goals on.
        seed: The same seed gives the same result, on any number of cores.
        error_scale: A factor on all that the trial sets.
        impossible: The share of the goals on which an obstacle appears as the board approaches.
        worn: Whether to add wrong steering zeros, backlash, counts, a slow pose with a wrong stamp,
            late commands and slow planning. The result then depends a little on the processor.
        people: How many people walk about. Any number, even 0, also turns the lidar on. The boards,
            the starts and the goals are the same with and without them.

    Returns:
        Each outcome as it is done: whether the board `arrived` or `collided`, and the `duration`.

    Raises:
        InputError: If the factor, the share or the number of people is out of range.
    """
    scale = checked("error_scale", error_scale, at_least=0, at_most=MAX_ERROR_SCALE)
    share = checked("impossible", impossible, at_least=0, at_most=1)
    if people is not None:
        world = world.updated({"lidar.enabled": True, "people.count": people})
    cases = (
        draw_case(
            planner, world, floor, (seed, n), scale, int((n + 1) * share) > int(n * share), worn
        )
        for n in range(count)
    )
    return map_jobs(ride_case, cases, workers=1 if count < 4 else None)


def draw_case(
    planner: PlannerParameters,
    world: SimulatorParameters,
    floor: Map | None,
    seed: tuple[int, int],
    scale: float = 1.0,
    impossible: bool = False,
    worn: bool = False,
) -> Case:
    random, board = np.random.default_rng(seed), planner.board
    size = board.size
    scenery = Scenery(floor, rows(world.boxes, BOX))
    start, goal = _ends(random, scenery, board)
    errors = 1 + scale * MODEL_ERROR * random.choice((-1, 1), len(PHYSICAL))
    wrong = {
        name: getattr(board, name) * error for name, error in zip(PHYSICAL, errors, strict=True)
    }
    friction, slope = scale * random.uniform(*FRICTION), scale * random.uniform(0, SLOPE)
    noise = dataclasses.replace(
        world.noise,
        position=scale * POSITION_NOISE * size,
        heading=scale * HEADING_NOISE,
        speed=scale * SPEED_NOISE * size,
        turn_rate=scale * SPEED_NOISE,
        seed=int(random.integers(2**32)),
    )
    servo = world.servo
    torque = servo.torque or (0.0 if servo.geared else planner.limits.torque)
    world = dataclasses.replace(
        world,
        board=perturbed(board, {**wrong, "radius": board.footprint}),
        ground=Ground(friction, slope, random.uniform(-math.pi, math.pi), world.ground.grip),
        noise=noise,
        servo=dataclasses.replace(servo, lag=scale * LAG, torque=torque),
        initial=start,
        people=_people(world.people, size, noise.seed),
    )
    tolerance = min(planner.feedback.position_tolerance, 0.6 * TOLERANCE * size)
    planner = planner.updated({"feedback.position_tolerance": tolerance})
    blocked_at = impossible * size * random.uniform(*_BLOCKED_AT)
    world = _worn(world, random, scale) if worn else world
    return Case(goal, planner, world, floor, blocked_at, worn * SLOWNESS)


def _people(stated: People, size: float, seed: int) -> People:
    """On an open floor they keep to where the goals are, as far as they have room there."""
    reach = np.clip(stated.reach * size, *REACHES)
    return dataclasses.replace(stated, seed=(stated.seed + seed + 1) % 2**32, reach=reach)


def _worn(
    world: SimulatorParameters, random: np.random.Generator, scale: float
) -> SimulatorParameters:
    """The offsets add to the stated ones. A servo that is already worse stays as it is."""
    stated, servo = world.offsets, world.servo
    front, back = np.clip(
        stated.zeros[:2] + scale * random.uniform(-ZERO, ZERO, 2), -MAX_ZERO, MAX_ZERO
    )
    stamp = min(stated.stamp + scale * random.uniform(0, STAMP), STAMP_OFFSETS[1])
    servo = dataclasses.replace(
        servo,
        backlash=max(servo.play, scale * BACKLASH),
        counts=round(math.tau / max(servo.encoder_step, math.tau / COUNTS)),
        delay=max(servo.dead_time, scale * DELAY),
    )
    lidar = dataclasses.replace(
        world.lidar,
        sweep_time=1 / world.lidar.rate,
        latency=max(world.lidar.latency, scale * SCAN_LATENCY),
        dropouts=max(world.lidar.dropouts, scale * DROPOUTS),
    )
    return dataclasses.replace(
        world,
        servo=servo,
        lidar=lidar,
        offsets=Offsets(front, back, stamp),
        positions_only=True,
        locator="pose",
        pose_rate=min(world.pose_rate or POSE_RATE, POSE_RATE),
    )


@functools.cache
def _prepare_planner() -> None:
    """Do what the node does before it takes a goal, so that no ride is charged for it."""
    warm_up()
    prepare()


def ride_case(case: Case) -> Outcome:
    loop = _BlockedLoop(case)
    if case.slowness:
        _prepare_planner()
        loop.planning_clock = lambda: case.slowness * processor_time()
    plans, problem = 0, None
    try:
        plans = loop.run(lambda controller: controller.go_to(case.goal)).plans
    except GaveUpError as error:
        problem = str(error)
    duration = loop.plant.time
    shown = _is_at_goal(loop.reported, loop.ride.speed[-1], case) and not loop.reported_collision
    met = loop.plant.world.encounters
    shown &= not (case.simulator.lidar.enabled and (met.collided or met.least_box_gap < 0))
    loop.wait(_WATCH)
    ride, collided = loop.ride, loop.has_collided or met.least_box_gap < 0
    x, y, turn, _ = ride.final.seen_from(case.goal)
    arrived = _is_at_goal(ride.final, ride.speed[-1], case) and not problem
    figures = duration, math.hypot(x, y), abs(turn), plans, ride.peak_torque
    false_success = not problem and (collided or met.collided or not arrived)
    verdicts = bool(case.blocked_at), false_success, false_success and not shown
    people = met.collided, met.touched, met.least_gap if len(loop.plant.crowd) else None
    return Outcome(arrived, collided, *figures, problem, *verdicts, *people)


class _BlockedLoop(ClosedLoop):
    """Puts the case's obstacle on the goal in time, and keeps the truth about collisions."""

    def __init__(self, case: Case) -> None:
        super().__init__(case.planner, case.simulator, case.floor)
        self._case, self._blocked_at = case, case.blocked_at
        self._odometry = Drift(case.simulator.noise.drift)
        self.has_collided = False
        self.reported, self.reported_collision = self.plant.state, False
        """The pose that odometry without noise gives, and whether that has shown a collision."""

    def tick(self, command: Command | None) -> None:
        case, board = self._case, self._case.planner.board
        if math.dist(self.plant.state[:2], case.goal[:2]) < self._blocked_at:
            self._blocked_at, side = 0.0, 4 * REACH * board.size
            empty = Map(np.zeros((_CELLS, _CELLS)), side / _CELLS, State(-side / 2, -side / 2))
            self.pilot.map = with_disc(case.floor or empty, case.goal[:2], _DISC * board.size)
            self.plant.world.change_floor(self.pilot.map)
        super().tick(command)
        state, floor = self.plant.state, self.plant.world.scenery.floor
        self.reported = State(*self._odometry.reckon(np.array(state[:3])))
        if floor and self.last_ride.speed.max() > REST_SPEED * board.size:
            room = floor.clearance(np.c_[self.last_ride.x, self.last_ride.y]).min()
            self.has_collided |= bool(room < board.footprint)
            self.reported_collision |= bool(floor.clearance(self.reported[:2])[0] < board.footprint)


def _is_at_goal(pose: State, speed: float, case: Case) -> bool:
    (x, y, turn, _), size = pose.seen_from(case.goal), case.planner.board.size
    near = math.hypot(x, y) <= TOLERANCE * size and abs(turn) <= TURN_TOLERANCE
    return bool(near and speed <= REST_SPEED * size)


def _ends(random: np.random.Generator, scenery: Scenery, board: Board) -> tuple[State, State]:
    """A start and a goal, both clear of the boxes."""
    if scenery.floor:
        return _route(random, scenery.drawn_on(scenery.floor), board)
    for _ in range(_DRAWS):
        goal = _pose(random, REACH * board.size)
        if (
            scenery.box_clearance(np.array([0, complex(*goal[:2])])).min()
            >= _ROOM * board.footprint
        ):
            return State(), goal
    raise InfeasibleError("the boxes leave no room for the start at (0, 0), or for a goal")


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

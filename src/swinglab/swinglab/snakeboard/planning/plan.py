"""What the planners are asked, and what they return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.maps.routes import find_route
from swinglab.snakeboard.model.board import Board, Ground, Limits, Offsets, State
from swinglab.snakeboard.model.step import STATES
from swinglab.snakeboard.settings import Feedback
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.trajectory import Trajectory

MAX_DISTANCE = 1000.0
MAX_GOAL_DISTANCE = 200.0
MAX_DURATION = 3600.0


def checked_goal(goal: State) -> State:
    goal = State(*goal).checked("goal")
    if goal.v:
        raise InputError(f"the goal's speed is {goal.v:g} m/s, but every plan ends at rest")
    return goal


@dataclass(frozen=True, eq=False)
class Plan:
    """A planned move that ends at rest.

    Args:
        trajectory: What the joints do.
        ride: The ride that this gives. It starts at the origin, unless a start was given.
        frequency: The gait's frequency, if the plan is one gait (rad/s).
        notice: Why the plan was not made by the method that was asked for, if it was not.
    """

    trajectory: Trajectory
    ride: Ride
    frequency: float | None = None
    notice: str | None = None


@dataclass(frozen=True, eq=False)
class Request:
    """A move to be planned. `start` is a state of `model.step`."""

    start: Array
    goal: State
    board: Board = Board()
    limits: Limits = Limits()
    ground: Ground = Ground()
    floor: Map | None = None
    parked: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The joints' angles at the end (rad)."""
    margin: float = 0.0
    """How far to keep from obstacles beyond the board's radius, where there is room (m)."""
    strict: bool = True
    """Whether the limits must hold exactly. A plan with a reserve need not be checked."""
    cancelled: Callable[[], bool] = bool
    """Asked now and then. If it says yes, the planner gives up."""
    offsets: Offsets = Offsets()
    """The steering's zeros, which only a plan for feedback allows for."""
    via: Array = field(default_factory=lambda: np.empty((0, 2)))
    """Rows of x and y to pass on the way, in their order."""
    via_tolerance: float = Feedback.waypoint_tolerance
    """How near the board must come to each of them (m)."""
    passed: int = 0
    """How many waypoints came before those, so that an error gives the right number."""

    @property
    def pose(self) -> State:
        return State(*self.start[:3].tolist())

    @property
    def at_rest(self) -> bool:
        return not (self.start[3] or self.start[-3:].any())

    def route(self, points: int = 2) -> Array:
        """Rows of x and y through the waypoints to the goal, round the map's obstacles.

        Without a map, each straight line has so many `points`.
        """
        ways = [way if self.floor else np.linspace(*way, points) for way in self.ways]
        return np.vstack([ways[0], *(way[1:] for way in ways[1:])])

    @cached_property
    def ways(self) -> list[Array]:
        """The route in pieces: to each waypoint from the place before it, and then to the goal."""
        places = [self.pose, *(State(*point) for point in self.via.tolist()), self.goal]
        if not self.floor:
            return [np.array([a[:2], b[:2]]) for a, b in pairwise(places)]
        numbers = range(self.passed + 1, self.passed + len(self.via) + 1)
        names = ["the start", *(f"waypoint {number}" for number in numbers), "the goal"]
        return [
            find_route(self.floor, *ends, self.board.footprint, pair)
            for ends, pair in zip(pairwise(places), pairwise(names), strict=True)
        ]

    def intrusion(self, ride: Ride) -> float:
        """How far the board's circle reaches into an obstacle (m)."""
        room = self.floor.clearance(np.c_[ride.x, ride.y]).min() if self.floor else np.inf
        return float(self.board.footprint - room)


@dataclass(frozen=True)
class Planner:
    """A way to plan a move. The built-in methods and a user's own have this one interface.

    Args:
        plan: Takes a `Request`, and returns a `Plan`, or raises `InfeasibleError`. A user's own
            may return only the `Trajectory` of the joints.
        starts_in_motion: Whether it can plan for a moving board, and so in legs, and again on
            the way. Otherwise the board first comes to rest.
        keeps_all_limits: Whether it keeps the grip, the top speed and the platforms' acceleration
            by itself. A user's own is checked whatever this says.
        takes_reserve: Whether, in closed loop, it is given lower limits so that the rest is left
            for feedback.
    """

    plan: Callable[[Request], Plan]
    starts_in_motion: bool = False
    keeps_all_limits: bool = False
    takes_reserve: bool = False


def centred(state: State) -> Array:
    """The whole state of a board whose joints are centred and still."""
    return np.append(state, np.zeros(STATES - len(state)))


def checked_request(distance: float, duration: float) -> tuple[float, float]:
    """A request for a distance in a duration, or an InputError that names the limit."""
    return (
        checked("distance", distance, "m", at_least=-MAX_DISTANCE, at_most=MAX_DISTANCE),
        checked("duration", duration, "s", at_least=0.1, at_most=MAX_DURATION),
    )

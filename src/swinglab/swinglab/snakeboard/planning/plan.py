"""What the planners are asked, and what they return."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import checked
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.maps.routes import SQUEEZE
from swinglab.snakeboard.model.board import Board, Ground, Limits, Offsets, State
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.model.step import SPEED, STATES
from swinglab.snakeboard.planning.course import Course, find_course
from swinglab.snakeboard.planning.path import arc_lengths
from swinglab.snakeboard.planning.waypoints import passes
from swinglab.snakeboard.settings import Feedback
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.trajectory import Trajectory

MAX_DISTANCE = 1000.0
MAX_GOAL_DISTANCE = 200.0
MAX_DURATION = 3600.0
_APART = 1.0
"""A part of a move ends this far from any waypoint if it can, in the board's own lengths."""
_SWIFT = 0.5
"""Above this speed, in its own units, a board turns round sooner than it reverses."""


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
    """A move to be planned.

    Args:
        start: The board's x, y, theta and speed w, then the joints' three angles and three rates.
        goal: Where to come to rest.
        board: The board's mass and size.
        limits: What its motors can do, and its top speed.
        ground: The floor's friction, slope and grip.
        floor: The obstacles to keep `board.footprint` away from.
        parked: The joints' angles at the end (rad).
        margin: How much further to keep from obstacles, where there is room (m).
        strict: Whether the limits must hold exactly. A plan with a reserve need not be checked.
        cancelled: Is asked now and then. If it says yes, the planner gives up.
        offsets: The steering's zeros, which only a plan for feedback allows for.
        via: Rows of x and y to pass on the way, in their order.
        via_tolerance: How near the board must come to each of them (m).
        passed: How many waypoints came before those, so that an error gives the right number.
        squeeze: How many radii of room a gap must leave the board.
    """

    start: Array
    goal: State
    board: Board = Board()
    limits: Limits = Limits()
    ground: Ground = Ground()
    floor: Map | None = None
    parked: tuple[float, ...] = (0.0, 0.0, 0.0)
    margin: float = 0.0
    strict: bool = True
    cancelled: Callable[[], bool] = field(default_factory=lambda: bool)
    offsets: Offsets = Offsets()
    via: Array = field(default_factory=lambda: np.empty((0, 2)))
    via_tolerance: float = Feedback.waypoint_tolerance
    passed: int = 0
    squeeze: float = SQUEEZE

    @property
    def pose(self) -> State:
        """The pose at the start."""
        return State(*self.start[:3].tolist())

    @property
    def at_rest(self) -> bool:
        """Whether the board and its joints are still at the start."""
        return not (self.start[3] or self.start[-3:].any())

    def route(self, points: int = 2) -> Array:
        """Find the way through the waypoints to the goal, round the map's obstacles.

        Args:
            points: How many rows a route has that is one straight line.

        Returns:
            Rows of x and y (m).
        """
        course = self.course.points
        if self.floor or len(course) > 2:
            return course
        return np.linspace(course[0], course[1], points)

    @cached_property
    def course(self) -> Course:
        """The route in pieces, from waypoint to waypoint."""
        known = self.board, self.floor, self.via_tolerance, self.passed, self.squeeze
        return find_course(self.pose, self.via, self.goal, *known)

    def first_part(self, length: float) -> "Request | None":
        """Cut the move short, where there is most room and away from the waypoints.

        Args:
            length: About how far along the route it is to come to rest (m).

        Returns:
            That move, or None if it would be nearly all of this one.
        """
        route, size = self.route(points=200), self.board.size
        if (marks := arc_lengths(route))[-1] < 1.3 * length:
            return None
        gaps = np.abs(marks[1:-1] / length - 1)
        ends, aims = 1 + np.flatnonzero(gaps <= max(0.15, gaps.min())), self.course.aims
        apart = np.abs(marks[ends, None] - marks[aims]).min(axis=1, initial=_APART * size)
        ends = ends[apart >= 0.9 * apart.max()]
        end = ends[np.argmax(self.floor.clearance(route[ends]) if self.floor else marks[ends])]
        (dx, dy), (x, y) = route[end + 1] - route[end - 1], route[min(8, end)] - route[0]
        backwards = x * math.cos(self.pose.theta) + y * math.sin(self.pose.theta) < 0
        if abs(self.start[SPEED]) > _SWIFT * Scale.of(self.board, self.limits).speed:
            backwards = self.start[SPEED] < 0
        goal = State(route[end, 0], route[end, 1], math.atan2(dy, dx) + math.pi * backwards)
        count = [0, *self.course.counts][np.count_nonzero(aims < end)]
        return replace(self, goal=goal, parked=(0.0, 0.0, 0.0), via=self.via[:count])

    def require_passed(self, plan: Plan) -> None:
        """Refuse a plan that leaves out a waypoint.

        Args:
            plan: The plan for this move.

        Raises:
            InfeasibleError: If it leaves one out.
        """
        count = len(passes(np.c_[plan.ride.x, plan.ride.y], self.via, self.via_tolerance))
        if count < len(self.via):
            raise InfeasibleError(
                f"the plan does not come within {self.via_tolerance:g} m of waypoint "
                f"{self.passed + count + 1}"
            )

    def intrusion(self, ride: Ride) -> float:
        """Measure how far the board's circle reaches into an obstacle.

        Args:
            ride: The ride that a plan gives.

        Returns:
            The greatest depth, which is negative if the board stays clear (m).
        """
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

"""The controller's checks: whether the board is there, is getting there, and has a clear way."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.legs import Leg
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Frame, PlanReference
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.planning.waypoints import Pass, passes


class GoalChecker:
    """Whether the board has passed its `waypoints` and is at its `target`, all in `frame`."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        self.target: State | None = None
        self.frame: Frame = State
        self.waypoints: Array = np.empty((0, 2))
        self.passed = 0
        """How many of the waypoints the estimate has come near enough to, in their order."""
        self._place: tuple[float, ...] | None = None

    @property
    def via(self) -> Array:
        """Rows of x and y that are still to be passed, in the odometry's frame."""
        left = self.waypoints[self.passed :]
        return placed(left, self.frame()) if len(left) else left

    def passes(self, track: Array) -> list[Pass]:
        """How a track in the odometry's frame would pass the next waypoints."""
        return passes(track, self.via, self._pilot.parameters.feedback.waypoint_tolerance)

    def observe(self) -> bool:
        """Count the waypoints that the estimate has just passed, and say if there were any."""
        if self.passed == len(self.waypoints) or not self._pilot.estimator.ready:
            return False
        place, before = self._pilot.estimator.estimate.pose[:2], self._place
        if before is None or math.dist(before, place) > self._pilot.scale.length / 2:
            before = place  # An estimate that jumps has not ridden along the line between.
        count = len(self.passes(np.array([before, place])))
        self._place, self.passed = place, self.passed + count
        return count > 0

    @property
    def report(self) -> str:
        """How far the estimate is from the next waypoint, or else from the goal, in words."""
        pose = self._pilot.estimator.estimate.pose
        if len(via := self.via):
            return f"{math.dist(pose[:2], via[0]):.3f} m from waypoint {self.passed + 1}"
        return "{:.3f} m and {:.3f} rad from the goal".format(*self.miss_from(pose))

    @property
    def pose(self) -> State | None:
        """The goal in the odometry's frame, as the frames are now."""
        return self.target and self.frame().then(self.target)

    def miss_from(self, pose: State) -> tuple[float, float]:
        """The distance (m) and the turn (rad) from a pose to the goal."""
        x, y, theta, _ = (self.pose or pose).seen_from(pose)
        return math.hypot(x, y), abs(theta)

    @property
    def reached(self) -> bool:
        distance, turn = self.miss_from(self._pilot.estimator.estimate.pose)
        feedback = self._pilot.parameters.feedback
        is_there = distance <= feedback.position_tolerance and turn <= feedback.heading_tolerance
        return is_there and not len(self.via)

    @property
    def clearly_missed(self) -> bool:
        """Whether it is further away than the tolerances, even if the estimate is a little off."""
        estimate, feedback = self._pilot.estimator.estimate, self._pilot.parameters.feedback
        (distance, turn), (x, y, theta) = (
            self.miss_from(estimate.pose),
            estimate.covariance.diagonal()[:3],
        )
        too_far = distance - math.sqrt(max(x, y)) > feedback.position_tolerance
        too_turned = turn - math.sqrt(theta) > feedback.heading_tolerance
        return too_far or too_turned or len(self.via) > 0


class ProgressChecker:
    """The board must get `DISTANCE` nearer within `TIME`, both in its own units."""

    DISTANCE, TIME = 0.1, 12.0

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, self._nearest, self._since = pilot, math.inf, 0.0

    def excuse(self, seconds: float) -> None:
        self._since += seconds

    def require(self, remaining: float) -> None:
        """Raise InfeasibleError if the way that remains (m) has not shrunk for too long."""
        scale, now = self._pilot.scale, self._pilot.tracker.time
        if remaining < self._nearest - self.DISTANCE * scale.length:
            self._nearest, self._since = remaining, now
        elif (waited := now - self._since) > self.TIME * scale.time:
            raise InfeasibleError(
                f"the board has made no headway for {waited:.0f} s: {self._pilot.cause}"
            )


class ApproachChecker:
    """The board may not be measured much further from the goal than its plan or its route goes.

    A plan that is made because the board has strayed gives it no more room.
    """

    SLACK = 2.0
    """How much further it may get, in its own lengths."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, self._goal = pilot, State()
        self._remaining = self._furthest = math.inf

    def count_plan(self, plan: PlanReference, goal: State, leg: Leg) -> None:
        slack, remaining = self.SLACK * self._pilot.scale.length, leg.remaining
        if remaining < self._remaining or math.dist(goal[:2], self._goal[:2]) > slack / 2:
            track = plan.states(np.linspace(plan.start, plan.end, 100))[:, :2]
            # A plan from motion starts ahead of the board, by as long as it took to make.
            track = np.vstack((track, self._pilot.tracker.state[:2], leg.route))
            self._furthest = np.hypot(*(track - goal[:2]).T).max() + slack
            self._remaining, self._goal = remaining, goal

    def require(self) -> None:
        """Raise InfeasibleError if the last pose is too far away."""
        poses = self._pilot.estimator.recent
        if poses and (distance := math.dist(poses[-1].pose[:2], self._goal[:2])) > self._furthest:
            raise InfeasibleError(
                f"the board keeps getting further from the goal, now {distance:.1f} m: "
                f"{self._pilot.cause}"
            )


class RetryChecker:
    """Counts a goal's plans against `feedback.max_plans`, and whether its corrections help."""

    LONG_WAY = 2.0
    """A plan that starts this many lengths nearer than the last did is not a retry."""
    FRUITLESS_PLANS = 3
    NARROW = 2.5
    """A miss within this many tolerances may be chance, and gets twice as many plans."""

    def __init__(self, pilot: Pilot, tries: int = 0) -> None:
        self._pilot, self._tries = pilot, tries
        self._remaining = -math.inf  # So the first plan counts.
        self._misses: list[float] = []
        self._was_narrow = False

    @property
    def exhausted(self) -> bool:
        return self._tries >= self._pilot.parameters.feedback.max_plans

    @property
    def is_first_try(self) -> bool:
        """Whether no leg has ended yet, and another plan is allowed."""
        return not (self._misses or self.exhausted)

    def count_plan(self, leg: Leg) -> None:
        if leg.remaining > self._remaining - self.LONG_WAY * self._pilot.scale.length:
            self._tries += 1
        self._remaining = leg.remaining

    def excuse_plan(self) -> None:
        """The last plan was left for somebody's sake, so it was no try, and the next is one."""
        self._tries, self._remaining = max(self._tries - 1, 0), -math.inf

    def count_waypoint(self) -> None:
        """The way on from a waypoint has as many plans as a goal of its own."""
        self._tries, self._misses = min(self._tries, 1), []

    def count_rest(self, leg: Leg, distance: float, turn: float) -> None:
        """Note the miss after a whole leg. One that was not meant to arrive is not a try."""
        if not leg.last:
            self._tries -= 1
            distance, turn = leg.remaining, 0.0  # The route may well lead away from the goal.
        self._misses.append(distance / self._pilot.scale.length + turn)
        feedback = self._pilot.parameters.feedback
        miss = max(distance / feedback.position_tolerance, turn / feedback.heading_tolerance)
        self._was_narrow |= miss < self.NARROW

    @property
    def fruitless(self) -> bool:
        """Whether none of the last few plans has ended nearer than an earlier one."""
        most = self.FRUITLESS_PLANS * (2 if self._was_narrow else 1)
        return len(self._misses) - int(np.argmin(self._misses)) > most


class ObstacleChecker:
    """Checks a plan or a path against each new map, once."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        self._checked_cells: object = None

    def new_map(self) -> Map | None:
        """The map, if it has changed since this was last asked."""
        floor = self._pilot.floor
        before, self._checked_cells = self._checked_cells, floor and floor.cells
        return None if self._checked_cells is before else floor

    def newly_blocked(self, plan: PlanReference) -> bool:
        if (floor := self.new_map()) is None:
            return False
        tracker = self._pilot.tracker
        end = max(plan.end, tracker.time) + 1  # The board may still be settling after the plan.
        track = plan.states(np.arange(tracker.time, end, tracker.dt / 2))
        return bool(floor.clearance(track).min() < self._pilot.parameters.board.footprint)


def require_clear(follower: PathFollower, floor: Map | None, radius: float) -> None:
    """Refuse a path whose remainder runs too near an obstacle."""
    if floor is None:
        return
    path = follower.path
    marks = np.append(np.arange(follower.fix.along, path.length, radius / 10), path.length)
    if (tight := floor.clearance(placed(path.poses(marks), follower.frame())) < radius).any():
        raise InfeasibleError(
            f"the path is blocked {marks[tight][0]:.1f} m along: an obstacle is nearer than "
            f"board.radius, {radius:.3g} m"
        )

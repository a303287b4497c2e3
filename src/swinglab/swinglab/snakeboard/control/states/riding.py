"""Riding a plan, and following a path."""

import math
from collections.abc import Callable

import numpy as np

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.checks import (
    GoalChecker,
    ObstacleChecker,
    ProgressChecker,
    require_clear,
)
from swinglab.snakeboard.control.legs import SPEED_SHARE
from swinglab.snakeboard.control.passing.path_pacer import PathPacer
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import PlanReference
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step
from swinglab.snakeboard.control.states.planning import PlannerClient
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.step import POSE


class Riding(ControlState):
    """Rides the client's plan. One from rest is played open loop while the board stays on it.

    Args:
        last: Whether the plan ends at the goal.
        may_replan: Whether another plan may be asked for before this one has ended.
        must_give_way: Says whether the plan is to be left, for what the lidar shows.
    """

    def __init__(
        self,
        pilot: Pilot,
        client: PlannerClient,
        goal: GoalChecker,
        last: bool,
        may_replan: bool,
        must_give_way: Callable[[PlanReference], bool],
    ) -> None:
        self._must_give_way = must_give_way
        assert client.plan is not None
        self._pilot, self._goal, self._obstacles = pilot, goal, client.obstacles
        self._plan, self._last, self._may_replan = client.plan, last, may_replan
        ride, limits = client.plan.plan.ride, pilot.limits
        self._reference = pilot.reference or client.plan
        self._open_loop = pilot.reference is None and not limits.excess(ride.angles, ride.rates)
        self._open_loop &= pilot.plugins.controller is None
        self._planning_time = (client.head_start + 4) * pilot.tracker.dt
        self._slowing_time = 1.5 * min(ride.speed.max() / SPEED_SHARE, limits.speed) / pilot.thrust
        trajectory = client.plan.plan.trajectory
        self._joints = trajectory.shifted(client.plan.start - trajectory.times[0])
        self._renew_at, self._on_plan_at = -math.inf, math.inf
        self._tracked_at: float | None = None

    def step(self) -> Step:
        pilot, plan, time = self._pilot, self._plan, self._pilot.tracker.time
        if time < plan.end and self._must_give_way(plan):
            return Outcome.GIVE_WAY
        if self._open_loop and self._renew_at == -math.inf:
            return self._play()
        self._on_plan_at = min(self._on_plan_at, time)
        if self._tracked_at is not None:
            self._require_keeping_up(self._tracked_at)
            if self._may_replan and self._will_miss(self._tracked_at):
                return Outcome.REPLAN
        if pilot.settled(plan.end):
            return Outcome.FINISHED
        if self._obstacles.newly_blocked(plan):
            pilot.reference = pilot.brake()
            return Outcome.GIVE_WAY if pilot.surroundings.sight else Outcome.BLOCKED
        next_leg_at = max(plan.end - (self._planning_time + self._slowing_time), plan.start)
        if self._may_replan and not self._last and time > next_leg_at:
            return Outcome.REPLAN
        if self._open_loop and (pilot.parameters.feedback.max_plans == 1 or self._on_plan()):
            return self._play() if time >= self._renew_at else None
        self._open_loop, self._tracked_at = False, time
        if self._last:
            _choose_parking(pilot, plan, self._goal)
        return pilot.track(self._reference)

    def _play(self) -> Command:
        """Send the plan's next part untouched. If that is not safe, feedback takes over."""
        tracker, self._pilot.reference = self._pilot.tracker, self._plan
        most = TUNING.most_steps if tracker.floor else TUNING.open_steps
        command = tracker.follow(self._joints, most)
        steps = tracker.braking.escape.steps
        self._renew_at = tracker.time + (steps - TUNING.most_steps + 0.5) * tracker.dt
        self._open_loop = steps > 0
        return command

    def _on_plan(self) -> bool:
        tracker, scale = self._pilot.tracker, self._pilot.scale
        planned = self._plan.states(np.array([tracker.time]))[0]
        errors = (tracker.state - planned)[:4] / scale.state[:4]
        errors[2] = math.remainder(errors[2], math.tau)
        return bool(np.abs(errors).max() < TUNING.open_loop_error)

    def _require_keeping_up(self, time: float) -> None:
        pilot, tracker = self._pilot, self._pilot.tracker
        behind = math.dist(tracker.state[:2], tracker.table.targets[0, :2]) / pilot.scale.length
        if behind < TUNING.lost_distance:
            self._on_plan_at = time
        elif time > self._on_plan_at + TUNING.lost_time * pilot.scale.time:
            raise InfeasibleError(f"the board cannot keep up with its plan: {pilot.cause}")

    def _will_miss(self, time: float) -> bool:
        """Whether the solution of that time is still off the plan at the end of its horizon."""
        tracker, plan = self._pilot.tracker, self._plan
        if not plan.start + 5 * tracker.dt < time < plan.end - self._planning_time:
            return False
        x, y, theta = tracker.rows[-1, POSE] - tracker.table.targets[-1, POSE]
        distance = math.hypot(x, y) / self._pilot.scale.length
        error = max(distance / TUNING.lost_distance, abs(theta) / TUNING.lost_heading)
        arriving = plan.end < time + (TUNING.horizon - 3) * tracker.dt
        return bool(error > (TUNING.arriving_share if arriving else 1.0))


class Following(ControlState):
    """Follows a path to its end. It slows down or waits on it for what the lidar shows."""

    def __init__(self, pilot: Pilot, follower: PathFollower, goal: GoalChecker) -> None:
        self._pilot, self._follower, self._goal = pilot, follower, goal
        self._progress, self._obstacles = ProgressChecker(pilot), ObstacleChecker(pilot)
        self._pacer = PathPacer(pilot, follower)

    @property
    def hindrance(self) -> str:
        return self._pacer.hindrance

    def step(self) -> Step:
        pilot, follower, estimate = self._pilot, self._follower, self._pilot.estimator.estimate
        if pilot.settled(follower.end):
            return Outcome.FINISHED
        follower.observe(estimate.time, estimate.pose)
        along, offset = follower.fix
        if abs(offset) > pilot.parameters.feedback.max_path_error:
            raise InfeasibleError(
                f"the board is {abs(offset):.2f} m off the path at {along:.1f} m, "
                "past feedback.max_path_error"
            )
        has_lidar, changed = pilot.surroundings.sight is not None, self._obstacles.new_map()
        walls = pilot.map if has_lidar and changed else changed
        require_clear(follower, walls, pilot.parameters.board.footprint)
        if has_lidar:
            self._pacer.step()
        else:
            self._progress.require(follower.path.length - along)
        _choose_parking(pilot, follower, self._goal)
        return pilot.track(follower)


def _choose_parking(pilot: Pilot, way: PlanReference | PathFollower, goal: GoalChecker) -> None:
    """Use what has been learned of the slope, while there is still time to change the angles."""
    time_left = (way.end - pilot.tracker.time) / pilot.scale.time
    if 1 < time_left < 3 and (pose := goal.pose):
        way.parked = pilot.parked(pose.theta, way.parked)

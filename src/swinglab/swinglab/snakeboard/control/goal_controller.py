"""Closed-loop jobs: come to rest, reach a pose, follow a path, hold a speed."""

import dataclasses
import math
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.legs import Leg, plan_leg
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot, Steps
from swinglab.snakeboard.control.references import Frame, Handover, PlanReference, Velocity, placed
from swinglab.snakeboard.control.tracker import HORIZON
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.step import ANGLES, POSE, RATES, SPEED, STATES
from swinglab.snakeboard.planning.plan import MAX_GOAL_DISTANCE, Plan, Request
from swinglab.snakeboard.planning.shaping import centring

Submit = Callable[[Callable[[], Any]], Future[Any]]

_ON_PLAN = 0.003
"""A plan from rest plays untouched while the board is this close to it, in its own units."""
_OFF_PLAN = (0.3, 0.6)
"""Errors of position and heading that feedback will not make good, so that it is planned again."""
_HEAD_START = 6
"""A plan from motion starts this many knots ahead, or more if planning has taken longer."""
_FRUITLESS_PLANS = 3
_HEADWAY = (0.1, 12.0)
"""The board must get this much nearer in this long, in its own units."""


def at_once(function: Callable[[], Any]) -> Future[Any]:
    """A `Submit` that takes no simulated time."""
    future: Future[Any] = Future()
    try:
        future.set_result(function())
    except InfeasibleError as error:
        future.set_exception(error)
    return future


class GoalController:
    """Runs one job as the steps of `pilot`. Its attributes say how far it has come."""

    def __init__(self, pilot: Pilot, submit: Submit = at_once) -> None:
        self.pilot, self._submit = pilot, submit
        self._tracker, self._feedback = pilot.tracker, pilot.parameters.feedback
        self.phase, self.plans = "stopping", 0
        self.notice: str | None = None
        self.plan: PlanReference | None = None
        self.planning_until: float | None = None
        """While a plan is being made, the time by which it is wanted."""
        self._goal: State | None = None
        self._frame: Frame = State
        self._head_start, self._failures = _HEAD_START, 0
        self._nearest = math.inf, 0.0
        self._checked: object = None
        """The cells of the map that the plan or path is known to be clear of."""
        self._replaced, pilot.follower = pilot.follower, None

    @property
    def goal(self) -> State | None:
        """In the odometry's frame, as it is now."""
        return self._goal and self._frame().then(self._goal)

    @property
    def miss(self) -> tuple[float, float]:
        """The distance and the turn from the estimate to the goal."""
        return self.miss_from(self.pilot.estimator.estimate.pose)

    def miss_from(self, pose: State) -> tuple[float, float]:
        x, y, theta, _ = (self.goal or pose).seen_from(pose)
        return math.hypot(x, y), abs(theta)

    def stop(self) -> Steps:
        self.phase, self.planning_until = "stopping", None
        yield from self.pilot.next_knot()
        yield from self.pilot.come_to_rest()

    def go(self, plan: Plan) -> Steps:
        """Stop, ride `plan` from there, and make up for any miss."""
        pilot, parameters = self.pilot, self.pilot.parameters
        yield from self.stop()
        if move := centring(self._tracker.state[ANGLES], 0.0, parameters.board, parameters.limits):
            end = self._tracker.time + move.end
            yield self._tracker.play(move)
            while self._tracker.time < end:
                yield from pilot.next_knot()
        origin = State(*self._tracker.state[POSE].tolist())
        self._goal = origin.then(plan.ride.final._replace(v=0.0))
        self.plan, self.plans = PlanReference(plan, self._tracker.time, origin, State), 1
        if self._map_is_new() and self._blocked(self.plan):
            raise InfeasibleError("the route is blocked: an obstacle is in the way of that gait")
        if (yield from self._ride(self.plan, last=True, patient=True)):
            yield from self._rest()
        yield from self._arrive()

    def go_to(self, goal: State, frame: Frame = State) -> Steps:
        self._goal, self._frame = goal, frame
        yield from self.pilot.next_knot()
        if self._there and not self.pilot.rolling:
            yield from self._rest()
        yield from self._arrive()

    def follow(self, follower: PathFollower) -> Steps:
        """Go to the path's start unless it is near, along it, and to rest at its end."""
        pilot, path = self.pilot, follower.path
        yield from pilot.next_knot()
        if not follower.join(pilot.estimator.estimate.pose, self._replaced):
            first = follower.frame().then(path.pose(0))
            if (
                distance := math.dist(first[:2], pilot.estimator.estimate.pose[:2])
            ) > MAX_GOAL_DISTANCE:
                raise InputError(
                    f"the path starts {distance:,.0f} m from the board, past the limit of "
                    f"{MAX_GOAL_DISTANCE:g} m: shift the path, or put the board at its start, "
                    f"as `drive --start {first.x:.2f},{first.y:.2f},{first.theta:.2f}` does"
                )
            yield from self.go_to(path.pose(0), follower.frame)
        self._goal, self._frame = path.pose(path.length), follower.frame
        self.phase, self.plan, self._nearest = "following", None, (math.inf, 0.0)
        pilot.follower, self._checked = follower, None
        while not pilot.settled(follower.end):
            estimate = pilot.estimator.estimate
            follower.observe(estimate.time, estimate.pose)
            along, offset = follower.fix
            if abs(offset) > self._feedback.max_path_error:
                raise InfeasibleError(
                    f"the board is {abs(offset):.2f} m off the path at {along:.1f} m, "
                    "past feedback.max_path_error"
                )
            if self._map_is_new():
                require_clear(follower, pilot.floor, pilot.parameters.board.footprint)
            self._require_headway(path.length - along)
            self._choose_parking(follower)
            yield from pilot.track(follower)
        yield from self._rest()
        yield from self._arrive()

    def cruise(self, velocity: Velocity) -> Steps:
        """Hold whatever speeds `velocity` has, for ever."""
        self.phase = "cruising"
        yield from self.pilot.next_knot()
        velocity.start_again()
        while True:
            yield from self.pilot.track(velocity)

    def obey(self, angles: Array) -> Steps:
        """Lead the joints to whatever `angles` holds, for ever."""
        self.phase, self.pilot.reference = "obeying", None
        while True:
            yield from self.pilot.next_knot()
            yield self._tracker.reach(angles)

    @property
    def _there(self) -> bool:
        distance, turn = self.miss
        feedback = self._feedback
        return distance <= feedback.position_tolerance and turn <= feedback.heading_tolerance

    def _rest(self) -> Steps:
        self.phase, began = "stopping", self._tracker.time
        if not self.pilot.rolling:
            yield from self.pilot.halt()
        yield from self.pilot.come_to_rest()
        nearest, since = self._nearest  # stopping is no lack of headway
        self._nearest = nearest, since + self._tracker.time - began

    def _arrive(self) -> Steps:
        """Plans that take the board well on its way do not count against `max_plans`."""
        tries, left, most = int(self.plan is not None), math.inf, self._feedback.max_plans
        self._nearest, misses = (math.inf, 0.0), []
        while self.pilot.reference or self.pilot.rolling or not self._there:
            if tries >= most:
                distance, turn = self.miss
                self.phase = "moving"
                raise InfeasibleError(
                    f"the board is {distance:.3f} m and {turn:.3f} rad from the goal, "
                    f"and feedback.max_plans is {most}"
                )
            self.phase = "moving"
            if (leg := (yield from self._plan())) is None:
                continue
            assert self.plan is not None
            tries += leg.remaining > left - 2 * self.pilot.scale.length or left == math.inf
            left, self.plans = leg.remaining, self.plans + 1
            self.notice = self.notice or leg.plan.notice
            if left > 1.5 * self.pilot.scale.length:
                self._require_headway(left)
            patient = tries >= most or self.pilot.parameters.method == "strokes"
            if (yield from self._ride(self.plan, leg.last, patient or bool(leg.plan.notice))):
                tries -= not leg.last
                yield from self._rest()
                distance, turn = self.miss
                misses.append(distance / self.pilot.scale.length + turn)
                fruitless = len(misses) - np.argmin(misses) > _FRUITLESS_PLANS
                if not self._there and (fruitless or not self._can_rest):
                    raise InfeasibleError(
                        f"the board comes to rest {distance:.3f} m and {turn:.3f} rad from the "
                        f"goal, {self._floor}"
                    )

    @property
    def _can_rest(self) -> bool:
        return self.goal is None or self.pilot.can_rest(self.goal.theta)

    def _plan(self) -> Generator[Command | None, None, Leg | None]:
        """Plan from rest, or from a little ahead while the board rides on. None means try again."""
        pilot, tracker, parameters = self.pilot, self._tracker, self.pilot.parameters
        moving = pilot.reference or pilot.rolling or not pilot.joints_still
        if moving and (parameters.method == "strokes" or self._feedback.max_plans == 1):
            yield from self._rest()
            moving = False
        start, time = tracker.state.copy(), tracker.time + self._head_start * tracker.dt
        if before := moving and (pilot.reference or pilot.brake()):
            yield from pilot.track(before)
            start = tracker.rows[self._head_start, :STATES]
        else:
            yield tracker.halt()[0]
            start[SPEED] = start[RATES] = 0
        goal, cancelled = self.goal, threading.Event()
        assert goal is not None
        ground = dataclasses.replace(pilot.estimator.ground, grip=parameters.ground.grip)
        parked = tuple(pilot.parked(goal.theta, self.plan.parked if self.plan else np.zeros(3)))
        known = pilot.estimator.board, parameters.limits, ground, pilot.floor
        request = Request(start, goal, *known, parked, cancelled=cancelled.is_set)
        origin = State().seen_from(self._frame())
        self._checked, self.planning_until = pilot.floor and pilot.floor.cells, time
        work = self._submit(partial(plan_leg, request, parameters.method))
        try:
            while not work.done():
                if before and tracker.time > time + 3 * tracker.dt:
                    yield from self._too_late()
                    return None
                yield from pilot.track(before) if before else pilot.next_knot()
                if not before and pilot.rolling:
                    return None
        finally:
            self.planning_until = None
            cancelled.set()
            work.cancel()
        if before and isinstance(work.exception(), InfeasibleError):
            self._failures += 1
            if self._failures > 1:  # at first, the state a moment later may do
                yield from self._rest()
            return None
        self._failures = 0
        leg: Leg = work.result()
        if not before:
            yield from pilot.next_knot()
        self.plan = PlanReference(leg.plan, time if before else tracker.time, origin, self._frame)
        if before:
            pilot.reference = Handover(before, self.plan)
        return leg

    def _too_late(self) -> Steps:
        if self._head_start == HORIZON - 5:
            yield from self._rest()
        self._head_start = min(2 * self._head_start, HORIZON - 5)

    def _ride(
        self, plan: PlanReference, last: bool, patient: bool
    ) -> Generator[Command | None, None, bool]:
        """Track a plan, and say whether it was ridden to its end or another is needed first."""
        pilot, tracker, scale = self.pilot, self._tracker, self.pilot.scale
        self.phase = "moving"
        reference, top = pilot.reference or plan, float(plan.plan.ride.speed.max()) / 0.88
        beyond = pilot.parameters.limits.excess(plan.plan.ride.angles, plan.plan.ride.rates)
        if untouched := pilot.reference is None and not beyond:
            yield tracker.play(plan.plan.trajectory)
            pilot.reference = plan
            yield from pilot.next_knot()
        on_plan_at = tracker.time
        ending = (self._head_start + 4) * tracker.dt
        slowing = ending + 1.5 * min(top, pilot.parameters.limits.speed) / pilot.thrust
        while not pilot.settled(plan.end):
            time = tracker.time
            if self._map_is_new() and self._blocked(plan):
                pilot.reference = pilot.brake()
                return False
            if not last and not patient and time > max(plan.end - slowing, plan.start):
                return False
            if untouched and self._feedback.max_plans > 1:
                errors = (tracker.state - plan.states(np.array([time]))[0])[:4] / scale.state[:4]
                errors[2] = math.remainder(errors[2], math.tau)
                untouched = np.abs(errors).max() < _ON_PLAN
            if untouched:
                yield from pilot.next_knot()
                continue
            if last:
                self._choose_parking(plan)
            yield from pilot.track(reference, top)
            behind = math.dist(tracker.state[:2], tracker.table.targets[0, :2]) / scale.length
            on_plan_at = time if behind < _OFF_PLAN[0] else on_plan_at
            if time > on_plan_at + _HEADWAY[1] * scale.time / 2:
                raise InfeasibleError(f"the board cannot keep up with its plan, {self._floor}")
            if not patient and plan.start + 5 * tracker.dt < time < plan.end - ending:
                x, y, theta = tracker.rows[-1, POSE] - tracker.table.targets[-1, POSE]
                errors = np.divide((math.hypot(x, y) / scale.length, abs(theta)), _OFF_PLAN)
                arriving = plan.end < time + (HORIZON - 3) * tracker.dt
                if errors.max() > (0.25 if arriving else 1.0):
                    return False
        return True

    def _choose_parking(self, reference: PlanReference | PathFollower) -> None:
        """With what has been learned of the slope, while there is still time to change."""
        left = (reference.end - self._tracker.time) / self.pilot.scale.time
        if 1 < left < 3 and (goal := self.goal):
            reference.parked = self.pilot.parked(goal.theta, reference.parked)

    def _map_is_new(self) -> bool:
        before, self._checked = self._checked, self.pilot.floor and self.pilot.floor.cells
        return self._checked is not before

    def _blocked(self, plan: PlanReference) -> bool:
        if (floor := self.pilot.floor) is None:
            return False
        track = plan.states(np.arange(self._tracker.time, plan.end + 1, self._tracker.dt / 2))
        return bool(floor.clearance(track).min() < self.pilot.parameters.board.footprint)

    def _require_headway(self, remaining: float) -> None:
        scale, (nearest, since), now = self.pilot.scale, self._nearest, self._tracker.time
        if remaining < nearest - _HEADWAY[0] * scale.length:
            self._nearest = remaining, now
        elif now - since > _HEADWAY[1] * scale.time:
            raise InfeasibleError(
                f"the board has made no headway for {now - since:.0f} s, {self._floor}"
            )

    @property
    def _floor(self) -> str:
        ground = self.pilot.estimator.ground
        return (
            f"on a floor that seems to have a friction of {ground.friction:.3f} and a slope of "
            f"{ground.slope:.3f} rad"
        )


def require_clear(follower: PathFollower, floor: Map | None, radius: float) -> None:
    """Refuse a path whose remainder runs too near an obstacle."""
    path = follower.path
    marks = np.append(np.arange(follower.fix.along, path.length, radius / 10), path.length)
    if (
        floor
        and (tight := floor.clearance(placed(path.poses(marks), follower.frame())) < radius).any()
    ):
        raise InfeasibleError(
            f"the path is blocked {marks[tight][0]:.1f} m along: an obstacle is nearer than "
            f"board.radius, {radius:.3g} m"
        )

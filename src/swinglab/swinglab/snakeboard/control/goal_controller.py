"""Closed-loop jobs: come to rest, reach a pose, follow a path, hold a speed.

The states, in `states/`, do the work of each knot. This file says which state follows which:

    approach   PlanningAtRest or PlanningInMotion -> Riding -> Stopping, until at the goal
    stop       Stopping
    go_to      approach
    go         Stopping -> Waiting for the joints to centre -> Riding -> Stopping -> approach
    follow     approach the start, if it is far -> Following -> Stopping -> approach the end
    cruise     Cruising
    obey       Obeying
    play       Playback -> Stopping

A state that asks for another plan leads back to the start of the approach. So does Passing, which
takes over from the approach when a lidar shows that it must give way. At every knot, the guard of
`safety/` may end any job but `stop`.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.checks import (
    ApproachChecker,
    GoalChecker,
    ProgressChecker,
    RetryChecker,
)
from swinglab.snakeboard.control.legs import Leg
from swinglab.snakeboard.control.passing import view
from swinglab.snakeboard.control.passing.patience import Patience
from swinglab.snakeboard.control.passing.router import Router, Way
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Frame, PlanReference, Velocity
from swinglab.snakeboard.control.safety.guard import Guard
from swinglab.snakeboard.control.states.base import (
    ControlState,
    Obeying,
    Outcome,
    Starting,
    Waiting,
)
from swinglab.snakeboard.control.states.cruising import Cruising
from swinglab.snakeboard.control.states.passing import Passing
from swinglab.snakeboard.control.states.planning import (
    PlannerClient,
    PlanningAtRest,
    PlanningInMotion,
    Submit,
    at_once,
)
from swinglab.snakeboard.control.states.riding import Following, Riding
from swinglab.snakeboard.control.states.stopping import Stopping
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.step import ANGLES, POSE
from swinglab.snakeboard.planning.plan import MAX_GOAL_DISTANCE, Plan
from swinglab.snakeboard.planning.shaping import centring
from swinglab.snakeboard.planning.waypoints import checked_via
from swinglab.snakeboard.plugins.chosen import with_plugins

Transition = Callable[[], None]
"""Enters the next state, or ends the job."""

_NEAR_GOAL = 1.5
"""Within this many lengths of the goal, retries are counted and progress is not checked."""


class GoalController:
    """Runs one job, which `stop` may cut short. Its attributes say how far it has come.

    Begin the job, and then call `step` after the estimator has had each joint state.
    """

    def __init__(self, pilot: Pilot, submit: Submit = at_once) -> None:
        self.pilot = pilot
        self._phase, self.plans, self.done = "stopping", 0, False
        self.notice: str | None = None
        self.leg: Leg | None = None
        self._goal = GoalChecker(pilot)
        self._guard, self._is_guarded = Guard(pilot), True
        self._progress, self._retries = ProgressChecker(pilot), RetryChecker(pilot)
        self._nearing = ApproachChecker(pilot)
        self._client = PlannerClient(pilot, submit, self._goal)
        self._submit, self._patience, self._has_passed = submit, Patience(pilot), False
        self._on_arrival: Transition = self._finish
        self._replaced_follower, pilot.follower = pilot.follower, None
        self._enter(Starting(), then=self._finish)

    @property
    def phase(self) -> str:
        """What the board is doing, in a word."""
        is_waiting = isinstance(self._state, Passing) and self._state.is_waiting
        return "waiting" if is_waiting else self._phase

    @property
    def course(self) -> Array | None:
        """While the local planner steers, the rows of x and y that it means to ride next."""
        return self._state.course if isinstance(self._state, Passing) else None

    @property
    def way(self) -> Array | None:
        """While the local planner steers, its whole route, which may no longer be the leg's."""
        return self._state.way if isinstance(self._state, Passing) else None

    @property
    def plan(self) -> PlanReference | None:
        return self._client.plan

    @property
    def planning_until(self) -> float | None:
        """While a plan is being made, the time of the joint state by which it is wanted."""
        wanted_by, is_made = self._client.wanted_by, self._client.work.done()
        return None if wanted_by is None or is_made else wanted_by - self.pilot.tracker.lead

    @property
    def goal(self) -> State | None:
        """The goal in the odometry's frame, as the frames are now."""
        return self._goal.pose

    @property
    def via_remaining(self) -> int:
        """How many waypoints are still to be passed."""
        return len(self._goal.waypoints) - self._goal.passed

    @property
    def miss(self) -> tuple[float, float]:
        """The distance (m) and the turn (rad) from the estimate to the goal."""
        return self.miss_from(self.pilot.estimator.estimate.pose)

    @property
    def can_brake(self) -> bool:
        """Whether `stop` may still do some good, once `step` has raised an error."""
        return self._is_guarded and not (isinstance(self._state, Stopping) and self._state.gave_up)

    @property
    def waiting(self) -> bool:
        """Whether the board stands until the loop's delay is short, or its lidar is uncovered."""
        return self._is_guarded and self._guard.waiting

    @property
    def hindrance(self) -> str:
        """What keeps the board from doing as a stream says, or from riding on, or empty text."""
        return self.pilot.hindrance if self._phase == "obeying" else self._state.hindrance

    def miss_from(self, pose: State) -> tuple[float, float]:
        return self._goal.miss_from(pose)

    def stop(self) -> None:
        """Bring the board to rest, whatever it was doing."""
        self._phase, self._is_guarded = "stopping", False
        self._enter(Stopping(self.pilot), then=self._finish)

    def go(self, plan: Plan) -> None:
        """Stop, ride `plan` from there, and make up for any miss."""
        self._enter(Stopping(self.pilot), then=partial(self._centre, plan))

    def go_to(self, goal: State, frame: Frame = State, via: ArrayLike = ()) -> None:
        """Pass the waypoints `via` in order, and come to rest at a pose. All move with `frame`."""
        self._goal.waypoints, self._goal.passed = checked_via(via), 0
        self._goal.target, self._goal.frame = goal, frame
        self._enter(Starting(), then=self._set_out)

    def follow(self, follower: PathFollower) -> None:
        """Go to the path's start unless it is near, along it, and to rest at its end."""
        self._enter(Starting(), then=partial(self._join_path, follower))

    def cruise(self, velocity: Velocity) -> None:
        """Hold whatever speeds `velocity` has, for ever."""
        self._phase = "cruising"
        self._enter(Cruising(self.pilot, velocity), then=self._finish)

    def obey(self, angles: Array) -> None:
        """Lead the joints to whatever `angles` holds, for ever."""
        self._phase, self.pilot.reference = "obeying", None
        self._enter(Obeying(partial(self.pilot.tracker.reach, angles)), then=self._finish)

    def play(self, playback: ControlState) -> None:
        """Play a user's trajectory in place of any before it, and then see the board to rest.

        It does not replace one that has been braked, since it would snatch the joints back.
        """
        if not self._state.has_given_up:
            self._phase = "playing"
            self._enter(playback, then=partial(self._rest, self._finish))

    @with_plugins
    def step(self) -> Command | None:
        """The command to send now, if there is one.

        Raises:
            SwinglabError: If the job fails. If it `can_brake`, call `stop` next.
        """
        if self._goal.observe():
            self._retries.count_waypoint()
        self._state.observe()
        if knot_is_due := not self.done and self.pilot.advance():
            self._check()
            if isinstance(self._state, Riding) and self._client.missed_waypoint:
                self._check_progress_anew()
                self._approach()
        while knot_is_due and not (self.done or self.waiting):
            match self._state.step():
                case Outcome.FINISHED:
                    self._then()
                case Outcome.REPLAN:
                    self._approach()
                case Outcome.BLOCKED:
                    self._check_progress_anew()
                    self._approach()
                case Outcome.GIVE_WAY:
                    self._give_way()
                case Outcome.STOP_AND_REPLAN:
                    self._rest(then=self._approach)
                case command:
                    return command
        return None

    def close(self) -> None:
        """Cancel a plan that is being made."""
        self._client.close()

    def _check(self) -> None:
        self._guard.observe()
        if self._is_guarded:
            self._guard.check_sensors()
            self._guard.check_motion()
            self._nearing.require()
        if self.waiting:
            self._progress.excuse(self.pilot.tracker.dt * self.pilot.tracker.delay.stride)

    def _enter(self, state: ControlState, then: Transition) -> None:
        self.close()
        self._state, self._then, self.done = state, then, False

    def _finish(self) -> None:
        self._guard.require_no_contact()
        self.done = True

    def _check_progress_anew(self) -> None:
        self._progress, self._nearing = ProgressChecker(self.pilot), ApproachChecker(self.pilot)

    def _rest(self, then: Transition, must_go_on: Callable[[], bool] = bool) -> None:
        """Come to rest. The time that this takes is no lack of progress."""
        tracker, began = self.pilot.tracker, self.pilot.tracker.time

        def rested() -> None:
            self._progress.excuse(tracker.time - began)
            then()

        self._phase = "stopping"
        self._enter(Stopping(self.pilot, not self.pilot.rolling, must_go_on), then=rested)

    def _set_out(self) -> None:
        if self._goal.reached and not self.pilot.rolling:
            self._rest(then=self._approach)
        else:
            self._approach()

    def _approach(self) -> None:
        """Arrive if the board is at rest at the goal, and otherwise make a plan."""
        pilot, max_plans = self.pilot, self.pilot.parameters.feedback.max_plans
        under_way = pilot.reference is not None or pilot.rolling
        if self._goal.reached and not under_way:
            self._on_arrival()
            return
        self._phase = "moving"
        assert self.goal is not None
        pilot.surroundings.cover(np.vstack((self._goal.via, self.goal[:2])))
        if self._retries.exhausted:
            raise InfeasibleError(
                f"the board is {self._goal.report}, and feedback.max_plans is {max_plans}"
            )
        if pilot.joints_still and not under_way:
            self._plan_at_rest()
        elif pilot.planner.starts_in_motion and max_plans > 1:
            self._enter(PlanningInMotion(pilot, self._client), then=self._ride_leg)
        else:
            self._rest(then=self._plan_at_rest)

    def _must_give_way(self, plan: PlanReference) -> bool:
        """A plan that Passing has handed over to is short, and may take its corners as it likes."""
        pilot, leg = self.pilot, self.leg
        if pilot.tracker.traffic.sight is None:
            return False
        is_short = self._has_passed or (leg and leg.remaining < _NEAR_GOAL * pilot.scale.length)
        is_too_fast = not is_short and view.is_too_fast(pilot, plan)
        return is_too_fast or view.is_dangerous(pilot, plan, self._patience.waited)

    def _give_way(self) -> None:
        """The plan that is left is no failed try, and the wait is bounded by the patience alone."""
        pilot, known = self.pilot, None
        if self.leg and isinstance(self._state, Riding):
            self._retries.excuse_plan()
            known = Way(self.leg.route, self._client.via)
        self._check_progress_anew()
        self._phase, self._has_passed = "passing", True
        router = Router(pilot, self._submit, self._goal, known)
        self._enter(Passing(pilot, router, self._goal, self._patience), then=self._approach)

    def _plan_at_rest(self) -> None:
        self._enter(PlanningAtRest(self.pilot, self._client), then=self._ride_leg)

    def _ride_leg(self) -> None:
        pilot, leg = self.pilot, self._client.work.result()
        self.plans, self.notice = self.plans + 1, self.notice or leg.plan.notice
        self.leg = leg
        self._retries.count_plan(leg)
        assert self.plan is not None
        assert self.goal is not None
        self._nearing.count_plan(self.plan, self.goal, leg)
        if leg.remaining > _NEAR_GOAL * pilot.scale.length:
            self._progress.require(leg.remaining)
        as_asked = leg.plan.notice is None
        may_replan = pilot.planner.starts_in_motion and as_asked and not self._retries.exhausted
        self._ride(leg.last, may_replan, then=partial(self._judge_leg, leg))

    def _ride(self, last: bool, may_replan: bool, then: Transition) -> None:
        """Ride the plan, and come to rest at its end."""
        self._phase = "moving"
        riding = Riding(self.pilot, self._client, self._goal, last, may_replan, self._must_give_way)
        self._enter(riding, then=partial(self._rest, then, self._needs_first_correction))

    def _needs_first_correction(self) -> bool:
        """After any later miss the board is watched, since that shows if a slope is the cause."""
        return self._retries.is_first_try and self._goal.clearly_missed

    def _judge_leg(self, leg: Leg) -> None:
        """Give up on a miss that more plans will not mend."""
        assert self.goal is not None
        self._retries.count_rest(leg, *self.miss)
        pilot = self.pilot
        too_steep = pilot.seen_sloping and not pilot.can_rest(self.goal.theta)
        if (self._retries.fruitless or too_steep) and not self._goal.reached:
            raise InfeasibleError(f"the board comes to rest {self._goal.report}: {pilot.cause}")
        self._approach()

    def _centre(self, gait: Plan) -> None:
        tracker, board = self.pilot.tracker, self.pilot.parameters.board
        if move := centring(tracker.state[ANGLES], 0.0, board, self.pilot.limits):
            waiting = Waiting(self.pilot, tracker.play(move), until=tracker.time + move.end)
            self._enter(waiting, then=partial(self._ride_gait, gait))
        else:
            self._ride_gait(gait)

    def _ride_gait(self, gait: Plan) -> None:
        origin = State(*self.pilot.tracker.state[POSE].tolist())
        self._goal.target = origin.then(gait.ride.final._replace(v=0.0))
        self._client.plan = PlanReference(gait, self.pilot.tracker.time, origin, State)
        self.plans, self._retries = 1, RetryChecker(self.pilot, tries=1)
        if self._client.obstacles.newly_blocked(self._client.plan):
            raise InfeasibleError("the route is blocked: an obstacle is in the way of that gait")
        self._ride(last=True, may_replan=False, then=self._approach)

    def _join_path(self, follower: PathFollower) -> None:
        pose, start = self.pilot.estimator.estimate.pose, follower.path.pose(0)
        if follower.join(pose, self._replaced_follower):
            self._follow_path(follower)
            return
        x, y, theta, _ = follower.frame().then(start)
        if (distance := math.dist((x, y), pose[:2])) > MAX_GOAL_DISTANCE:
            raise InputError(
                f"the path starts {distance:,.0f} m from the board, past the limit of "
                f"{MAX_GOAL_DISTANCE:g} m: shift the path, or put the board at its start, "
                f"as `drive --start {x:.2f},{y:.2f},{theta:.2f}` does"
            )
        self._goal.target, self._goal.frame = start, follower.frame
        self._on_arrival = partial(self._follow_path, follower)
        self._enter(Waiting(self.pilot), then=self._set_out)

    def _follow_path(self, follower: PathFollower) -> None:
        pilot, path = self.pilot, follower.path
        self._goal.target, self._goal.frame = path.pose(path.length), follower.frame
        self._check_progress_anew()
        self._retries, self._patience = RetryChecker(pilot), Patience(pilot)
        self._phase, pilot.follower = "following", follower
        self._client.plan, self._on_arrival = None, self._finish
        following = Following(pilot, follower, self._goal)
        self._enter(following, then=partial(self._rest, self._approach))

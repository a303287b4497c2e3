"""Making the next plan in the background, while the board stands or rides on."""

import dataclasses
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.checks import GoalChecker, ObstacleChecker
from swinglab.snakeboard.control.legs import Leg, plan_leg
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Handover, PlanReference
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.maps.occupancy import BlockedError
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.model.step import RATES, SPEED, STATES
from swinglab.snakeboard.planning.plan import Request
from swinglab.snakeboard.planning.waypoints import passes

Submit = Callable[[Callable[[], Any]], Future[Any]]

_FIRST_HEAD_START, _LONGEST_HEAD_START = 6, TUNING.horizon - 5
_GRACE = 3
"""A plan from motion is still used if it comes this many knots after its start."""
_LATE = 0.7
"""A waypoint is missed if it is not passed this long after the plan's time, in own units."""


def at_once(function: Callable[[], Any]) -> Future[Any]:
    """A `Submit` that takes no simulated time."""
    future: Future[Any] = Future()
    try:
        future.set_result(function())
    except InfeasibleError as error:
        future.set_exception(error)
    return future


class PlannerClient:
    """Asks for one leg at a time, and remembers how the planner has done."""

    def __init__(self, pilot: Pilot, submit: Submit, goal: GoalChecker) -> None:
        self._pilot, self._submit, self._goal = pilot, submit, goal
        self.obstacles = ObstacleChecker(pilot)
        self.plan: PlanReference | None = None
        self.wanted_by: float | None = None
        self.head_start = _FIRST_HEAD_START
        """A plan from motion starts this many knots ahead. It grows when a plan comes too late."""
        self.failures = 0
        """How many plans from motion have failed in a row."""
        self.work: Future[Leg] = Future()
        self._cancelled, self._origin = threading.Event(), State()
        self._passed_at_start = 0
        self._due: list[float] = []
        """For each waypoint up to the plan's last, the time by which it should have been passed."""

    @property
    def missed_waypoint(self) -> bool:
        """Whether the plan has left a waypoint behind that the board has not passed."""
        due = self._due[self._goal.passed :]
        return bool(due) and self._pilot.tracker.time > due[0] + _LATE * self._pilot.scale.time

    @property
    def via(self) -> Array:
        """The waypoints that the last request was to pass, in the odometry's frame."""
        return placed(self._goal.waypoints[self._passed_at_start :], self._goal.frame())

    @property
    def next_start(self) -> float:
        return self._pilot.tracker.time + self.head_start * self._pilot.tracker.dt

    def request(self, start: Array, wanted_by: float, lead_in: Array | None = None) -> None:
        """`lead_in` is the track that the board will have ridden by the plan's start."""
        pilot, parameters, goal = self._pilot, self._pilot.parameters, self._goal.pose
        assert goal is not None
        ground = dataclasses.replace(pilot.estimator.ground, grip=parameters.ground.grip)
        parked = tuple(pilot.parked(goal.theta, self.plan.parked if self.plan else np.zeros(3)))
        limits = dataclasses.replace(pilot.limits, speed=max(pilot.top_speed, 0.01))
        known = pilot.estimator.board, limits, ground, pilot.floor
        on_the_way = 0 if lead_in is None else len(self._goal.passes(lead_in))
        self._passed_at_start = self._goal.passed + on_the_way
        self._cancelled = threading.Event()
        request = Request(
            start,
            goal,
            *known,
            parked,
            cancelled=self._cancelled.is_set,
            offsets=pilot.estimator.offsets,
            via=self._goal.via[on_the_way:],
            via_tolerance=parameters.feedback.waypoint_tolerance,
            passed=self._passed_at_start,
        )
        self._origin, self.wanted_by = State().seen_from(self._goal.frame()), wanted_by
        self.obstacles.new_map()  # The planner avoids this map's obstacles itself.
        self.work = self._submit(partial(plan_leg, request, pilot.planner))

    def note_duration(self, seconds: float) -> None:
        """A plan from rest took this long, so one from motion needs about as long a head start."""
        knots = math.ceil(seconds / self._pilot.tracker.dt)
        self.head_start = min(max(knots, _FIRST_HEAD_START), _LONGEST_HEAD_START)

    def close(self) -> None:
        """End the request, and cancel it unless it has been answered."""
        self.wanted_by = None
        self._cancelled.set()
        self.work.cancel()

    def adopt(self, start: float) -> PlanReference:
        """Make the answer the plan, from the time `start` on."""
        self.plan = PlanReference(self.work.result().plan, start, self._origin, self._goal.frame)
        self.failures, self._due = 0, self._passing_times(self.plan)
        return self.plan

    def _passing_times(self, plan: PlanReference) -> list[float]:
        times = plan.start + plan.plan.ride.times - plan.plan.ride.times[0]
        tolerance = self._pilot.parameters.feedback.waypoint_tolerance
        found = passes(plan.states(times), self.via, tolerance)
        return [plan.start] * self._passed_at_start + [times[int(each.row)] for each in found]


def _may_clear(pilot: Pilot, client: PlannerClient) -> bool:
    """Whether the planner found the way blocked, perhaps by something that will go away."""
    return bool(pilot.surroundings.sight) and isinstance(client.work.exception(), BlockedError)


class PlanningAtRest(ControlState):
    """Holds the joints still until the plan comes. It starts again if the board rolls away."""

    def __init__(self, pilot: Pilot, client: PlannerClient) -> None:
        self._pilot, self._client, self._wanted_by = pilot, client, client.next_start
        self._start = pilot.tracker.state.copy()
        self._start[SPEED] = self._start[RATES] = 0
        self._began = pilot.tracker.time
        self._halted = self._requested = self._answered = False

    def observe(self) -> None:
        if not self._requested:  # Asking only now lets the halt be sent first.
            self._requested = True
            self._client.request(self._start, self._wanted_by)
        if not self._answered:
            self._check_answer()

    def step(self) -> Step:
        if not self._halted:
            self._halted = True
            return self._pilot.tracker.halt()
        if self._answered:
            if _may_clear(self._pilot, self._client):
                return Outcome.GIVE_WAY
            self._client.adopt(self._pilot.tracker.time)
            return Outcome.FINISHED
        if self._pilot.rolling:
            self._client.note_duration(self._pilot.tracker.time - self._began)
            return Outcome.REPLAN
        return None

    def _check_answer(self) -> None:
        if self._client.work.done():
            self._client.note_duration(self._pilot.tracker.time - self._began)
            self._client.close()
            if not _may_clear(self._pilot, self._client):
                self._client.work.result()  # This raises the planner's error, if it had one.
            self._answered = True


class PlanningInMotion(ControlState):
    """Rides on, or brakes, and plans from the state that the tracker expects a little ahead."""

    def __init__(self, pilot: Pilot, client: PlannerClient) -> None:
        self._pilot, self._client, self._start_time = pilot, client, client.next_start
        self._meanwhile = pilot.reference or pilot.brake()
        self._predicted = self._requested = False

    def step(self) -> Step:
        pilot, client = self._pilot, self._client
        if not self._predicted:
            self._predicted = True
            return pilot.track(self._meanwhile)
        if not self._requested:
            self._requested = True
            rows = np.vstack((pilot.tracker.state, pilot.tracker.rows[:, :STATES]))
            lead_in = rows[: client.head_start + 2]
            client.request(lead_in[-1], self._start_time, lead_in)
        if client.work.done():
            return self._hand_over()
        if pilot.tracker.time <= self._start_time + _GRACE * pilot.tracker.dt:
            return pilot.track(self._meanwhile)
        if client.head_start == _LONGEST_HEAD_START:
            return Outcome.STOP_AND_REPLAN
        client.head_start = min(2 * client.head_start, _LONGEST_HEAD_START)
        return Outcome.REPLAN

    def _hand_over(self) -> Outcome:
        """After one failure, the state of a moment later may do. After more, the board stops."""
        client = self._client
        if _may_clear(self._pilot, client):
            return Outcome.GIVE_WAY
        if isinstance(client.work.exception(), InfeasibleError):
            client.failures += 1
            return Outcome.REPLAN if client.failures == 1 else Outcome.STOP_AND_REPLAN
        self._pilot.reference = Handover(self._meanwhile, client.adopt(self._start_time))
        return Outcome.FINISHED

"""Closed-loop jobs: come to rest, reach a pose, follow a path.

A job is an iterator. Give the pilot each new reading and then advance the job once: it yields a
command or None, ends when it is done, and raises InfeasibleError when it cannot be.
"""

import math
import time
from collections.abc import Generator, Iterator

import numpy as np

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.board import State
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.follower import Follower
from swinglab.snakeboard.plan import Plan
from swinglab.snakeboard.pose_planner import plan_pose, plan_turn
from swinglab.snakeboard.resonance import Resonance
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.snakeboard.shaping import CENTRED, centring, halt
from swinglab.trajectory import Trajectory

Job = Iterator[Command | None]

_LOOK_TIME = 0.5
"""Odometry is averaged for this many seconds before each decision."""
_PATIENCE = 3.0
"""Seconds for the joints to answer a command."""
_ATTEMPTS = 2
_STILL_RATE = 0.01
_COAST_TIME = 5.0
"""If friction will stop the board within this many seconds, it is left to."""
_FRUITLESS_BRAKINGS = 4
_START_TOLERANCE = 0.1


class Pilot:
    """Steers one job from odometry. Its attributes say how far it has come."""

    def __init__(self, parameters: PlannerParameters, reading: Reading) -> None:
        self._board, self._limits = parameters.board, parameters.limits
        self._feedback = parameters.feedback
        self.reading = reading
        self.phase = "stopping"
        self.state = reading.state
        """The last averaged state."""
        self.goal: State | None = None
        self.plans = 0
        self.plan: tuple[State, Plan] | None = None
        """The last plan, and the pose from which it was played."""

    def stop(self) -> Job:
        """Bring the joints, and then the board, to rest."""
        self.phase = "stopping"
        stop = halt(self.reading.angles, self.reading.rates, self._board, self._limits)
        yield Command(stop)
        yield from self._wait(stop.end)
        deadline = self.reading.time + _PATIENCE
        while np.abs(self.reading.rates).max() > _STILL_RATE and self.reading.time < deadline:
            yield None
        reading, board = self.reading, self._board
        spin = math.sqrt(board.inertia / board.mass) * reading.turning
        speed = math.hypot(reading.state.v, reading.sideways, spin)
        if move := centring(reading.angles, speed, board, self._limits):
            yield from self._play(move)
        yield from self._settle()

    def go(self, plan: Plan) -> Job:
        """Stop, play `plan` from there, and make up for any miss."""
        yield from self.stop()
        yield from self._arrive(self.state.then(plan.ride.final), plan)

    def go_to(self, goal: State) -> Job:
        self.goal = goal
        yield from self.stop()
        yield from self._arrive(goal)

    def follow(self, follower: Follower) -> Job:
        """Go to the path's start, along it, and to rest at its end."""
        course = follower.course
        self.goal = start = course.pose(0)
        yield from self.stop()
        if max(self.miss) > _START_TOLERANCE:
            yield from self._arrive(start)
        self.phase, self.goal, self.plan = "following", course.pose(course.length), None
        while not follower.finished:
            yield follower.step(self.reading)
            if abs(follower.fix.offset) > self._feedback.max_path_error:
                raise InfeasibleError(
                    f"the board is {abs(follower.fix.offset):.2f} m off the path at "
                    f"{follower.fix.along:.1f} m, past feedback.max_path_error"
                )
        yield from self.go_to(self.goal)

    @property
    def miss(self) -> tuple[float, float]:
        """The distance and the turn from the last averaged state to the goal."""
        x, y, theta, _ = (self.goal or self.state).seen_from(self.state)
        return math.hypot(x, y), abs(theta)

    def _arrive(self, goal: State, plan: Plan | None = None) -> Job:
        self.goal, feedback, most = goal, self._feedback, self.plans + self._feedback.max_plans
        while plan := plan or self._correction(goal):
            if self.plans == most:
                distance, turn = self.miss
                raise InfeasibleError(
                    f"the board is {distance:.3f} m and {turn:.3f} rad from the goal, "
                    f"and feedback.max_plans is {feedback.max_plans}"
                )
            self.phase, self.plan = "moving", (self.state, plan)
            self.plans += 1
            yield from self._play(plan.trajectory)
            yield from self._settle()
            plan = None

    def _correction(self, goal: State) -> Plan | None:
        distance, turn = self.miss
        ahead = goal.seen_from(self.state)
        if distance > self._feedback.position_tolerance:
            return plan_pose(ahead, board=self._board, limits=self._limits)
        if turn > self._feedback.heading_tolerance:
            return plan_turn(ahead.theta, board=self._board, limits=self._limits)
        return None

    def _settle(self) -> Job:
        """With the joints centred: wait for friction to stop the board, or brake it."""
        slowest, fruitless = math.inf, 0
        while True:
            drift = yield from self._look()
            speed = self.reading.state.v
            if max(abs(speed), abs(self.state.v)) <= self._feedback.rest_speed:
                return
            if speed * (speed + drift * _COAST_TIME) <= 0:
                continue
            fruitless += abs(speed) >= 0.98 * slowest
            if fruitless == _FRUITLESS_BRAKINGS:
                raise InfeasibleError(
                    f"the board does not come to rest (it rolls at {speed:.3g} m/s): "
                    "is it on a slope?"
                )
            self.phase, slowest = "stopping", min(slowest, abs(speed))
            yield from self._play(
                Resonance.at(speed, self._board, self._limits).brake(speed, drift)
            )

    def _look(self) -> Generator[None, None, float]:
        """Average the odometry into `state`, and return the board's acceleration."""
        first, seen = self.reading, []
        while self.reading.time < first.time + _LOOK_TIME:
            yield None
            seen.append(self.reading.state.seen_from(first.state))
        self.state = first.state.then(State(*np.mean(seen, axis=0).tolist()))
        return (self.reading.state.v - first.state.v) / (self.reading.time - first.time)

    def _play(self, trajectory: Trajectory) -> Job:
        """Send a trajectory and wait it out, counting from when the joints are seen to move."""
        # A slow start may take a while to show.
        shown = np.abs(trajectory.positions - trajectory.positions[0]).max(axis=1) > CENTRED / 2
        if not shown.any():
            return
        patience = _PATIENCE + trajectory.times[shown.argmax()]
        for _ in range(_ATTEMPTS):
            before, sent = self.reading, time.monotonic()
            yield Command(trajectory)
            # Both clocks must run out: a fast simulation outruns any message.
            while self.reading.time < before.time + patience or time.monotonic() < sent + _PATIENCE:
                if np.abs(self.reading.angles - before.angles).max() > CENTRED / 10:
                    yield from self._wait(trajectory.end)
                    return
                yield None
        raise InfeasibleError("the joints do not follow their commands")

    def _wait(self, duration: float) -> Job:
        end = self.reading.time + duration
        while self.reading.time < end:
            yield None

"""The braking that ends each command, and the check that it brings the board safely to rest.

A command follows what the job wants for a few steps, and then brakes. It is sent only if the model
predicts that all of it stays in sight, keeps clear of the map and of what moves, and ends at rest.
Otherwise the braking begins sooner. So the board rides no faster than it can stop, and is safe if
no other command comes.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.references import Table, weight_row
from swinglab.snakeboard.control.safety.limiter import Limiter
from swinglab.snakeboard.control.safety.traffic import TUNING as TRAFFIC, Traffic
from swinglab.snakeboard.control.tuning import TUNING as TRACKER, Weights
from swinglab.snakeboard.control.warm_start import Guess, continued, from_targets, gaits, spirals
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.model.step import POSE, SPEED, STATES
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class BrakingTuning:
    """Lengths, times and speeds are in the board's own units (see `model.scale`)."""

    weights: Weights = Weights(0.7, 0.7, 0, 3, 0.3, 0.1)
    """The cost of errors from a standstill at the place where the braking begins."""
    final_weights: Weights = Weights(0, 0, 0, 30, 0.3, 8)
    """The same in the last `final_steps`."""
    final_steps: int = 3
    warm_iterations: int = 6
    """Iterations from the braking of the knot before."""
    cold_iterations: int = 36
    """Iterations from any other guess."""
    tries: int = 2
    """How many guesses are tried at each place where the braking might begin."""
    longest: int = 120
    """The most steps that a braking may take."""
    strain: float = 300.0
    """The most that it may cost for passing the optimiser's limits, which have a reserve."""
    drift: float = 0.08
    """Without feedback the board may stray by this share of the way that it has ridden."""
    short_steps: int = 3
    """How far a command follows its job if the usual number of steps is not safe."""
    contact_share: float = 0.5
    """Before a contact, it aims to slow to this share of its speed at once."""
    graze: float = 0.03
    """A contact that is less deep counts for less than its speed."""


TUNING = BrakingTuning()
_BRAKING, _FINAL = weight_row(TUNING.weights), weight_row(TUNING.final_weights)

Problems = Callable[[int, Array, Table, Array], ilqr.Problem]
"""Makes the problem from the steps before it, its start, its targets, and each step's margin."""


class Escape(NamedTuple):
    """A way to rest: `braking` is played after `steps` of what the job wants.

    `impact` rates the worst contact by its speed and its depth. `shortfall` rates how far the
    margin for drift, and the rest at the end, are missed.
    """

    impact: float
    shortfall: float
    steps: int
    braking: Trajectory

    @property
    def risk(self) -> float:
        return 10 * self.impact + self.shortfall

    def worse_by(self, impact: float, shortfall: float) -> "Escape":
        return self._replace(impact=self.impact + impact, shortfall=self.shortfall + shortfall)


class BrakingPlanner:
    """Chooses each command's braking. `escape` is the last that it chose."""

    def __init__(self, board: Board, limits: Limits, limiter: Limiter) -> None:
        self._scale, self._thrust = Scale.of(board, limits), thrust(board, limits)
        self._radius, self._limiter = board.footprint, limiter
        self._dt = TRACKER.step * self._scale.time
        self._guesses = deque([from_targets, *gaits(limits), *spirals(limits)])
        self._solution: ilqr.Solution | None = None
        self._begins_at = 0
        """The knot at which that solution begins."""
        self.escape = Escape(0.0, 0.0, 0, Trajectory.holding(np.zeros(3)))

    def plan(
        self, wanted: Array, knot: int, problems: Problems, floor: Map | None, traffic: Traffic
    ) -> Escape:
        """Go on along `wanted`, which has the predicted state at each knot, as far as is safe.

        If nothing is safe, this gives the escape with the least risk.
        """
        found = []
        for steps, guess in self._candidates(len(wanted) - 1, knot):
            problem = problems(steps, wanted[steps, :STATES], *self._targets(wanted[steps]))
            if math.isfinite((solution := guess(problem))[2]):
                escape, track = self._predicted(wanted[: steps + 1], problem, solution)
                if floor:
                    escape = self._on_floor(escape, track, floor)
                if traffic.sight:
                    escape = self._in_traffic(escape, track, traffic, knot)
                found.append((escape, solution))
                if not escape.risk:
                    break
        if not found:
            raise InfeasibleError("the tracker's prediction has diverged")
        self.escape, self._solution = min(found, key=lambda each: each[0].risk)
        self._begins_at = knot + self.escape.steps
        return self.escape

    def _candidates(self, most: int, knot: int) -> Iterator[tuple[int, Guess]]:
        """After how many steps to brake, and from which guess, in the order in which to try them.

        A new braking takes many iterations, so the last one is kept for as long as it will do.
        """
        kept = min(max(self._begins_at - knot, 0), most)
        last: list[tuple[int, Guess]] = []
        if self._solution:
            shift = knot + kept - self._begins_at
            last = [(kept, partial(continued, self._solution, shift, TUNING.warm_iterations))]
        will_do = kept >= most - (TRACKER.most_steps - TRACKER.sure_steps)
        if will_do:
            yield from last
        yield from self._fresh(most, TUNING.tries)
        if kept < TUNING.short_steps:
            yield from self._fresh(min(TUNING.short_steps, most), TUNING.tries)
        if not will_do:
            yield from last
        yield from self._fresh(0, TUNING.tries if self.escape.risk else len(self._guesses))
        yield from ((0, partial(_slowest, guess)) for _, guess in self._fresh(0, TUNING.tries))

    def _fresh(self, steps: int, count: int) -> Iterator[tuple[int, Guess]]:
        """A guess that succeeds is the first to be tried next time."""
        for _ in range(count):
            yield steps, partial(self._guesses[0], TUNING.cold_iterations)
            self._guesses.rotate(-1)

    def _targets(self, start: Array) -> tuple[Table, Array]:
        speed = abs(start[SPEED])
        # At speed, the grip and the rotor's torque allow less thrust.
        slowing = speed / self._thrust * (1.2 + 0.3 * speed / self._scale.speed)
        count = min(math.ceil((1.5 * self._scale.time + slowing) / self._dt), TUNING.longest)
        targets, weights = np.zeros((count, ilqr.WIDTH)), np.tile(_BRAKING, (count, 1))
        targets[:, POSE], weights[-TUNING.final_steps :] = start[POSE], _FINAL
        way = speed * self._dt * np.cumsum(np.linspace(1, 0, count) ** 2)
        return Table(targets, weights), 1.3 * TUNING.drift * way

    def _predicted(
        self, before: Array, problem: ilqr.Problem, solution: ilqr.Solution
    ) -> tuple[Escape, Array]:
        """What the solution does within the hard limits, and its x and y at each half step."""
        scale = self._scale
        braking = self._with_platforms_turned_in(before[-1], solution[0] * scale.row)
        rows, strain = ilqr.predict(
            problem, np.diff(braking.velocities, axis=0) * scale.time / TRACKER.step
        )
        shortfall = max(abs(rows[-1, SPEED]) - TRACKER.standing_speed, 0.0)
        shortfall += max(strain / TUNING.strain - 1, 0.0) / 10
        knots = np.vstack((before[:-1, :2], rows[:, :2] * scale.length)) @ (1, 1j)
        track = np.interp(np.arange(2 * len(knots) - 1) / 2, np.arange(len(knots)), knots)
        return Escape(0.0, shortfall, len(before) - 1, braking), np.c_[track.real, track.imag]

    def _on_floor(self, escape: Escape, track: Array, floor: Map) -> Escape:
        length, room = self._scale.length, floor.clearance(track)
        # A board that is already too near may leave, but may not come any nearer.
        room = (room[1:] - min(self._radius, room[0] - 1e-3 * length)) / length
        strides = np.hypot(*np.diff(track, axis=0).T) / length
        drifts = TUNING.drift * np.cumsum(strides[2 * escape.steps :])
        shortfall = max((drifts - room[2 * escape.steps :]).max(), 0.0)
        return escape.worse_by(_impact(room, strides), shortfall)

    def _in_traffic(self, escape: Escape, track: Array, traffic: Traffic, knot: int) -> Escape:
        """Only a board that moves can run into somebody, or into what it cannot see."""
        length, strides = self._scale.length, np.hypot(*np.diff(track, axis=0).T)
        times = self._dt * (knot + np.arange(1, len(track)) / 2)
        harm = np.clip(strides / (self._dt / 2) / TRAFFIC.harmless_speed - 1, 0, 1)
        gaps = traffic.gaps(times, track[1:])
        impact = _impact(harm * gaps.min(axis=0, initial=length) / length, strides / length)
        shortfall = (harm * (traffic.margins(times) - gaps)).max(initial=0.0)
        shortfall += (harm * strides) @ traffic.hidden(track) / 10
        return escape.worse_by(impact, shortfall / length)

    def _with_platforms_turned_in(self, start: Array, rows: Array) -> Trajectory:
        """The board can then only roll on a tight circle, so it stays if some speed is left."""
        turning_in = self._limiter.turning_in(rows[-1])
        return self._limiter.trajectory(start, np.vstack((rows[:-1, STATES:], turning_in)))


def _impact(room: Array, strides: Array) -> float:
    """Rate the worst contact, from the room after each half step and that half step's length."""
    depths, speeds = np.maximum(-room, 0), strides / (TRACKER.step / 2)
    return float((speeds * np.minimum(depths / TUNING.graze, 1)).max() + depths.max() / 2)


def _slowest(guess: Guess, problem: ilqr.Problem) -> ilqr.Solution:
    """For a contact that cannot be avoided: the speed itself counts as past a limit.

    The map is left out, since the optimiser would speed up to be through a thin wall sooner. Movers
    stay in, as the board runs into more people without them.
    """
    speed = max(TUNING.contact_share * abs(problem.start[SPEED]), TRACKER.standing_speed)
    bounds = problem.bounds._replace(speed=speed)
    return guess(problem._replace(bounds=bounds, obstacles=ilqr.NO_OBSTACLES))

"""The optimiser's guesses: the solution of the knot before, the targets, gaits and spirals."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.board import Limits
from swinglab.snakeboard.model.scale import STROKE, rotor_swing
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED, STATES
from swinglab.snakeboard.planning.shaping import opposed

Guess = Callable[[ilqr.Problem], ilqr.Solution]
"""Solves a problem from one first guess."""
Seed = Callable[[int, ilqr.Problem], ilqr.Solution]
"""The same, in at most so many iterations."""


class WarmStart:
    """Solves the tracker's problem knot after knot. Now and then a gait challenges the solution.

    With the joints still, no small change adds momentum, so a search cannot start from there.
    """

    def __init__(self, limits: Limits) -> None:
        self._guesses = [from_targets, *gaits(limits)]
        self._solves = itertools.count()
        self._last: tuple[int, ilqr.Solution] | None = None

    def solve(self, problem: ilqr.Problem, knot: int, fresh: bool) -> Array:
        """`fresh` says that the targets are not those of last time."""
        best, guesses = (np.zeros(0), ilqr.NO_FEEDBACK, math.inf), self._guesses
        if self._last and 0 <= (shift := knot - self._last[0]) < len(problem.targets) / 3:
            iterations = TUNING.cold_iterations if fresh else TUNING.warm_iterations
            best = continued(self._last[1], shift, iterations, problem)
        turn, wait = divmod(next(self._solves), TUNING.challenge_every)
        cold = fresh or best[2] == math.inf
        for guess in guesses if cold else () if wait else (guesses[turn % len(guesses)],):
            if best[2] > 1:
                other = guess(TUNING.cold_iterations, problem)
                best = other if other[2] < max(0.9 * best[2], best[2] - 5) else best
        if best[2] == math.inf:
            raise InfeasibleError("the tracker's prediction has diverged")
        self._last = knot, best
        return best[0]


def continued(
    earlier: ilqr.Solution, shift: int, iterations: int, problem: ilqr.Problem
) -> ilqr.Solution:
    """Solve from a solution that began `shift` knots sooner."""
    rows, gains, _ = earlier
    later = np.clip(np.arange(len(problem.targets)) + shift, 0, len(gains))
    feedback = np.vstack((gains, np.zeros_like(gains[:1])))
    return ilqr.solve(problem, rows[later], feedback[later], iterations)


def from_targets(iterations: int, problem: ilqr.Problem) -> ilqr.Solution:
    """At first without the obstacles, since a search that starts in one does not get out."""
    states = np.vstack((problem.start, problem.targets[:-1, :STATES]))
    guess = np.hstack((states, problem.targets[:, STATES:]))
    rows, gains, _ = ilqr.solve(problem.in_the_open(), guess, ilqr.NO_FEEDBACK, iterations // 2)
    return ilqr.solve(problem, rows, gains, iterations // 2)


def gaits(limits: Limits) -> list[Seed]:
    """Resonance gaits, with each of the four pairs of signs."""
    platform, rotor = limits.platform_angle, rotor_swing(limits)
    signs = (-1, 1), (1, -1), (-1, -1), (1, 1)
    return [partial(_from_gait, first * platform, second * rotor) for first, second in signs]


def spirals(limits: Limits) -> list[Seed]:
    """Ever tighter turns to either side, which trade the board's speed for a spin on the spot."""
    return [partial(_from_spiral, side * limits.platform_angle) for side in (1, -1)]


def _from_gait(
    platform: float, rotor: float, iterations: int, problem: ilqr.Problem
) -> ilqr.Solution:
    frequency, calm = 1.3 * math.pi / STROKE, 1 + problem.start[SPEED] ** 2
    phase = frequency * problem.dt * np.arange(len(problem.targets))[:, None]
    sizes = 0.35 * opposed(platform / calm, rotor)
    waves = np.sin(phase), frequency * np.cos(phase), -(frequency**2) * np.sin(phase)
    guess = np.hstack([np.zeros((len(phase), 4)), *(sizes * wave for wave in waves)])
    return ilqr.solve(problem, guess, ilqr.NO_FEEDBACK, iterations)


def _from_spiral(platform: float, iterations: int, problem: ilqr.Problem) -> ilqr.Solution:
    guess, start = np.zeros((len(problem.targets), ilqr.WIDTH)), problem.start[ANGLES]
    way = opposed(0.9 * platform, start[2]) - start
    rate = 2 / (1 + abs(problem.start[SPEED]))
    reach = rate * problem.dt * np.arange(len(guess))[:, None]
    guess[:, ANGLES] = start + np.clip(way, -reach, reach)
    guess[:, RATES] = np.gradient(guess[:, ANGLES], problem.dt, axis=0)
    return ilqr.solve(problem, guess, ilqr.NO_FEEDBACK, iterations)

"""Solving the tracker's problem knot after knot, each time from the solution before."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.board import Limits
from swinglab.snakeboard.model.scale import STROKE, rotor_swing
from swinglab.snakeboard.model.step import SPEED, STATES
from swinglab.snakeboard.planning.shaping import opposed

_SEEDS = 5
"""The guesses are the targets themselves and four gaits."""


class WarmStart:
    """Now and then a gait challenges the last solution.

    With the joints still, no small change adds momentum, so a search cannot start from there.
    """

    def __init__(self, limits: Limits) -> None:
        self._swings = limits.platform_angle, rotor_swing(limits)
        self._last: tuple[int, Array, Array] | None = None

    def solve(self, problem: ilqr.Problem, knot: int, fresh: bool) -> Array:
        """`fresh` says that the targets are not those of last time."""
        count, best = len(problem.targets), (np.zeros(0), ilqr.NO_FEEDBACK, math.inf)
        if self._last and 0 <= (shift := knot - self._last[0]) < count / 3:
            _, rows, gains = self._last
            later = np.minimum(np.arange(count) + shift, count)
            feedback = np.vstack((gains[shift:], np.zeros_like(gains[:shift])))
            iterations = TUNING.cold_iterations if fresh else TUNING.warm_iterations
            best = ilqr.solve(problem, rows[later], feedback, iterations)
        turn, wait = divmod(knot, TUNING.challenge_every)
        cold = fresh or best[2] == math.inf
        for seed in range(_SEEDS) if cold else () if wait else (turn % _SEEDS,):
            if best[2] > 1:
                other = self._from_gait(problem, seed) if seed else _from_targets(problem)
                best = other if other[2] < max(0.9 * best[2], best[2] - 5) else best
        if best[2] == math.inf:
            raise InfeasibleError("the tracker's prediction has diverged")
        self._last = knot, best[0], best[1]
        return best[0]

    def _from_gait(self, problem: ilqr.Problem, number: int) -> ilqr.Solution:
        """A resonance gait, with one of four pairs of signs."""
        frequency, calm = 1.3 * math.pi / STROKE, 1 + problem.start[SPEED] ** 2
        phase = frequency * problem.dt * np.arange(len(problem.targets))[:, None]
        signs = (-1) ** number / calm, (-1) ** (number // 2)
        sizes = 0.35 * opposed(*np.multiply(signs, self._swings))
        waves = np.sin(phase), frequency * np.cos(phase), -(frequency**2) * np.sin(phase)
        guess = np.hstack([np.zeros((len(phase), 4)), *(sizes * wave for wave in waves)])
        return ilqr.solve(problem, guess, ilqr.NO_FEEDBACK, TUNING.cold_iterations)


def _from_targets(problem: ilqr.Problem) -> ilqr.Solution:
    """At first without the obstacles, since a search that starts in one does not get out."""
    states = np.vstack((problem.start, problem.targets[:-1, :STATES]))
    guess = np.hstack((states, problem.targets[:, STATES:]))
    in_the_open = problem._replace(obstacles=ilqr.NO_OBSTACLES)
    rows, gains, _ = ilqr.solve(in_the_open, guess, ilqr.NO_FEEDBACK, TUNING.cold_iterations // 2)
    return ilqr.solve(problem, rows, gains, TUNING.cold_iterations // 2)

"""CMA-ES over servo targets that are joined by smoothstep."""

import itertools
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.drive import Drive
from swinglab.tail.guesses import Guess, guess
from swinglab.tail.scoring import Problem, Scores

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it remarks on what it could plot with
    import cma

POPULATION = 24
CASES = 4
_PATIENCE = 30
"""Generations that may pass without a gain of `_GAIN` before the search starts afresh."""
_GAIN = 0.03


def evolve(problem: Problem, random: np.random.Generator) -> Iterator[tuple[Drive, Scores]]:
    """Yield each generation with its scores, for ever."""
    for attempt in itertools.count():
        first = guess(problem.task, problem.tail, problem.start, attempt)
        strategy = _strategy(first, random)
        best, idle = math.inf, 0
        while idle < _PATIENCE and not strategy.stop():
            candidates = strategy.ask()
            drive = _splines(problem, np.array(candidates))
            scores = problem.score(problem.run(drive, CASES), CASES)
            yield drive, scores
            order = np.lexsort((scores.cost, ~scores.robust))
            strategy.tell(candidates, np.argsort(order).tolist())
            cost = scores.cost[order[0]]
            if cost < best - _GAIN * abs(cost):
                best, idle = cost, 0
            elif not scores.robust.any():
                idle += 1


def _strategy(first: Guess, random: np.random.Generator) -> Any:
    options = {
        "popsize": POPULATION,
        "randn": lambda *shape: random.standard_normal(shape),
        "seed": math.nan,  # leave NumPy's global generator alone
        "verbose": -9,
        "signals_filename": "",
        # It is told ranks, which say nothing about convergence.
        "tolfunhist": 0,
        "tolstagnation": 0,
        "tolx": 1e-6,
    }
    return cma.CMAEvolutionStrategy(first.targets.ravel(), first.spread, options)


def _splines(problem: Problem, candidates: Array) -> Drive:
    """A cubic that is at rest at both ends is a smoothstep."""
    task, start = problem.task, problem.start
    targets = candidates.T.reshape(len(task.knot_times), len(start), -1)
    values = np.concatenate((np.broadcast_to(start[:, None], targets[:1].shape), targets))
    return Drive(np.append(0, task.knot_times), values, np.zeros_like(values), task.torque_share)

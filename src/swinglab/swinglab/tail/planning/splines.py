"""The search over servo targets that are joined by smoothstep.

CMA-ES works on any task. One that is a sum of squares is first brought close by Gauss-Newton steps.
"""

import itertools
import math
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.ranges import bounded
from swinglab.tail.planning.guesses import Guess, guess, swing_shapes
from swinglab.tail.planning.least_squares import (
    Smooth,
    linearised,
    residuals,
    squares,
    trial_steps,
)
from swinglab.tail.planning.scoring import Problem, Scores
from swinglab.tail.planning.tasks import Strike
from swinglab.trajectory import Trajectory

POPULATION = 24
CASES = 4
_PATIENCE = 30
"""Generations that may pass without a gain of `_GAIN` before the search starts afresh."""
_GAIN = 0.03
_SCREENED = 96
_DESCENT_STEPS = 40
_DESCENT_GAIN = 0.02
_HOPELESS = 4.0
"""The sum of squares above which a descent's end is not worth polishing."""
_LONGEST_STEP = 2.0
_NEARBY = 0.01
_DIFFERENCE_STEP, _SWING_DIFFERENCE_STEP = 1e-4, 0.3
"""The finite-difference steps of the targets, and of those of a strike on gears (rad)."""


def evolve(problem: Problem, random: np.random.Generator) -> Iterator[tuple[Drive, Scores]]:
    """Yield each generation with its scores, for ever."""
    task = problem.task
    for attempt in itertools.count():
        if isinstance(task, Strike):
            first = Guess(best_swing(problem, task, random).values[1:], _NEARBY)
        else:
            first = guess(task, problem.tail, problem.start, attempt)
        if isinstance(task, Smooth):
            spread = first.spread if attempt > 1 else 0.0
            targets = first.targets.ravel() + random.normal(0, spread, first.targets.size)
            found, cost = yield from descend(problem, targets)
            if cost > _HOPELESS:
                continue
            first = Guess(found, _NEARBY * max(1, cost))
        yield from adapt(problem, first, random)


def _scored(problem: Problem, candidates: Array) -> tuple[Drive, Scores]:
    drive = spline_drives(problem, candidates)
    return drive, problem.score(problem.run(drive, CASES), CASES)


def adapt(
    problem: Problem,
    first: Guess,
    random: np.random.Generator,
    scored: Callable[[Problem, Array], tuple[Drive, Scores]] = _scored,
    patience: int = _PATIENCE,
) -> Iterator[tuple[Drive, Scores]]:
    """Run CMA-ES around a guess, until it stalls. `scored` gives rows of candidates a meaning."""
    strategy, best, idle = _strategy(first, random), math.inf, 0
    while idle < patience and not strategy.stop():
        candidates = strategy.ask()
        drive, scores = scored(problem, np.array(candidates))
        yield drive, scores
        order = np.lexsort((scores.cost, ~scores.robust))
        strategy.tell(candidates, np.argsort(order).tolist())
        cost = scores.cost[order[0]]
        if cost < best - _GAIN * abs(cost):
            best, idle = cost, 0
        elif not scores.robust.any():
            idle += 1


def best_swing(problem: Problem, task: Strike, random: np.random.Generator) -> Drive:
    """Geometry has no guess for a strike, so take the best of many random swings."""
    weights = random.standard_normal((_SCREENED, len(task.knot_times), 3))
    swings = problem.start + weights @ swing_shapes(task, problem.tail)
    drives = spline_drives(problem, swings.reshape(_SCREENED, -1))
    with np.errstate(all="ignore"):
        costs = squares(residuals(task, problem.run(drives, cases=1)))
    return drives.pick(costs.argmin())


def descend(
    problem: Problem, targets: Array
) -> Generator[tuple[Drive, Scores], None, tuple[Array, float]]:
    """Take Gauss-Newton steps while they gain. Returns where they end, and the cost there."""
    sticks = isinstance(problem.task, Strike) and problem.tail.geared
    step = _SWING_DIFFERENCE_STEP if sticks else _DIFFERENCE_STEP

    def residuals_after(changes: Array) -> Array:
        motion = problem.run(spline_drives(problem, targets + changes.T), cases=1)
        return np.vstack((residuals(problem.task, motion, True), problem.nearness(motion)))

    for _ in range(_DESCENT_STEPS):
        with np.errstate(all="ignore"):
            linear = linearised(residuals_after, np.full(len(targets), step))
            candidates = targets + trial_steps(linear, POPULATION, _LONGEST_STEP).T
            drive = spline_drives(problem, candidates)
            motion = problem.run(drive, cases=1)
            costs = squares(np.vstack((residuals(problem.task, motion), problem.nearness(motion))))
        scores = problem.score(motion, cases=1)
        if scores.passed.any():
            scores = problem.score(problem.run(drive, CASES), CASES)
        yield drive, scores
        targets = candidates[best := costs.argmin()]
        if not 1e-2 < costs[best] < (1 - _DESCENT_GAIN) * costs[0]:
            break
    return targets, float(costs[best])


def _strategy(first: Guess, random: np.random.Generator) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it remarks on what it could plot with
        import cma  # which is slow to load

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


def spline_drives(problem: Problem, candidates: Array) -> Drive:
    """A cubic that is at rest at both ends is a smoothstep."""
    task, start = problem.task, problem.first_targets
    targets = candidates.T.reshape(len(problem.knot_times), len(start), -1)
    if route := problem.route:
        assert route.rates is not None
        hats = np.eye(len(targets) + 1)[:, 1:]
        basis = Trajectory(np.append(0, problem.knot_times), hats, 0 * hats)
        values, rates = (
            known[..., None] + np.tensordot(basis.sample(route.times, order), targets, 1)
            for order, known in enumerate((route.values, route.rates))
        )
        return Drive(route.times, *bounded(problem.tail, route.times, values, rates))
    values = np.concatenate((np.broadcast_to(start[:, None], targets[:1].shape), targets))
    joints = problem.tail.motors
    values = np.clip(values, joints.least_target[:, None], joints.most_target[:, None])
    return Drive(np.append(0, task.knot_times), values, np.zeros_like(values), task.torque_share)

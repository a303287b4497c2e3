"""Search for a controller: run a method, check its best candidates, and keep the best so far."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from swinglab.errors import InputError, unknown_name
from swinglab.parameters import checked
from swinglab.tail.controller import Controller
from swinglab.tail.drive import Drive
from swinglab.tail.equations import checked_model
from swinglab.tail.model import Model, Tail
from swinglab.tail.playback import play
from swinglab.tail.scoring import Cost, Problem, Scores
from swinglab.tail.tasks import Pose, Task
from swinglab.tail.verdict import Verdict

Method = Literal["spline", "on-off"]

BUDGETS = {"spline": 24_000, "on-off": 400_000}
MAX_EVALUATIONS = 10_000_000
MAX_LINKS = 40
_POLISH = 1200
"""Evaluations after the first success that may go into passing the perturbed cases too."""


@dataclass(frozen=True)
class SearchResult:
    """The best controller so far. `verdict` is None if its simulation diverged."""

    controller: Controller
    verdict: Verdict | None
    cost: float
    robust: bool  # whether it passed every case that it was scored on
    evaluations: int
    max_evaluations: int
    cancelled: bool = False

    @property
    def success(self) -> bool:
        return self.verdict is not None and self.verdict.success

    @property
    def message(self) -> str:
        found = "found a controller" if self.success else "found no controller"
        head = f"{'cancelled: ' if self.cancelled else ''}{found} in {self.evaluations} evaluations"
        if self.verdict is None:
            return f"{head}: the simulation diverged; use a smaller step"
        return f"{head}: {'' if self.success else 'the best has '}{self.verdict}"

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Sorts better results first."""
        return not self.success, not self.robust, self.cost


def search(
    task: Task,
    tail: Tail = Tail(),
    *,
    start: ArrayLike | None = None,
    method: Method = "spline",
    model: Model = "full",
    seed: int = 0,
    cost: Cost | None = None,
    max_evaluations: int | None = None,
    workers: int | None = None,
    progress: Callable[[SearchResult], object] = lambda result: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> SearchResult:
    """Find a controller that does `task` from rest in the angles `start` (default: hanging).

    The result depends on the seed, and not on `workers`. An impossible task raises InfeasibleError
    at once; a search that fails returns its best attempt. With `cost`, a function of one Motion,
    the search spends all its evaluations to find the cheapest controller that does the task.
    `progress` gets the best so far after each batch, when `cancelled` is asked too.
    """
    angles = tail.hanging if start is None else tail.per_joint("start", start)
    problem = Problem(tail, task, angles, checked_model(model), cost, workers)
    batches = _batches(problem, method, int(checked("seed", seed, at_least=0)))
    limit = BUDGETS[method] if max_evaluations is None else max_evaluations
    limit = int(checked("max_evaluations", limit, at_least=1, at_most=MAX_EVALUATIONS))
    task.require_possible(tail, angles)
    best, evaluations, stop_at = None, 0, limit
    while True:
        drive, scores = next(batches)
        evaluations += len(scores.cost)
        best = _best(problem, drive, scores, best)
        best = replace(best, evaluations=evaluations, max_evaluations=limit)
        progress(best)
        if best.success and not cost:
            stop_at = min(stop_at, evaluations + (0 if best.robust else _POLISH))
        if evaluations >= stop_at or scores.diverged.all():
            return best
        if cancelled():
            return replace(best, cancelled=True)


def _batches(problem: Problem, method: Method, seed: int) -> Iterator[tuple[Drive, Scores]]:
    if problem.tail.size > MAX_LINKS:
        raise InputError(f"a search takes up to {MAX_LINKS} links, not {problem.tail.size}")
    if method == "spline":
        from swinglab.tail.evolution import evolve  # cma is slow to load

        return evolve(problem, np.random.default_rng(seed))
    if method != "on-off":
        raise InputError(unknown_name("method", method, BUDGETS))
    if not isinstance(problem.task, Pose):
        raise InputError(f"the on-off method is for a pose, not for a {problem.task.kind}")
    from swinglab.tail.annealing import anneal

    return anneal(problem, np.random.default_rng(seed))


def _best(problem: Problem, drive: Drive, scores: Scores, old: SearchResult | None) -> SearchResult:
    """The batch's best candidate if, judged at every step, it beats `old`."""
    index = np.lexsort((scores.cost, ~scores.robust, ~scores.passed))[0]
    cost, robust = float(scores.cost[index]), bool(scores.robust[index])
    if old and old.rank <= (not scores.passed[index], not robust, cost):
        return old
    tail, task = problem.tail, problem.task
    controller = Controller(tail, task, problem.start, drive.pick(index), problem.model)
    motion = play(controller, task.duration, problem.model)
    verdict = None if motion.diverged else task.judge(motion)
    new = SearchResult(
        controller, verdict, cost, robust and bool(verdict and verdict.success), 0, 0
    )
    return old if old and old.rank <= new.rank else new

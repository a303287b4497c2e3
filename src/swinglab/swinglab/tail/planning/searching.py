"""Search for a controller: run a method, check its best candidates, and keep the best so far."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from swinglab.errors import InputError, require_known
from swinglab.parameters import checked
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.equations import checked_model
from swinglab.tail.model.scene import Obstacle
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.planning.annealing import anneal
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.handling.search import handled, may_be_routed, routed
from swinglab.tail.planning.handling.staging import staged
from swinglab.tail.planning.handling.tasks import Handling
from swinglab.tail.planning.scoring import Cost, Problem, Scores
from swinglab.tail.planning.splines import evolve
from swinglab.tail.planning.strength import require_strength
from swinglab.tail.planning.tasks import Pose, Task
from swinglab.tail.planning.verdict import Verdict
from swinglab.tail.planning.winches.search import evolve_winches
from swinglab.tail.simulation.playback import aftermath, play

Method = Literal["spline", "on-off"]

BUDGETS = {"spline": 24_000, "on-off": 400_000}
MAX_EVALUATIONS = 10_000_000
MAX_LINKS = 40
_POLISH = {"spline": 1200, "on-off": 50_000}
"""Evaluations after the first success that may go into making the result robust."""
_GRIP_POLISH = 240
"""Those that widen a robust grip's margins. No feedback helps it once it meets the branch."""


@dataclass(frozen=True)
class SearchResult:
    """The best controller that a search has found so far.

    Args:
        controller: That controller, whether or not it does the task.
        verdict: How its motion measures up, or None if its simulation diverged.
        cost: What the search minimises.
        robust: Whether it also passed every perturbed case or, for on-off, has a margin.
        evaluations: How many candidates have been scored.
        max_evaluations: The search's budget.
        cancelled: Whether the search was cut short.
    """

    controller: Controller
    verdict: Verdict | None
    cost: float
    robust: bool
    evaluations: int
    max_evaluations: int
    cancelled: bool = False

    @property
    def success(self) -> bool:
        """Whether the controller does the task."""
        return self.verdict is not None and self.verdict.success

    @property
    def headline(self) -> str:
        """The result in a few words."""
        found = "found a controller" if self.success else "found no controller"
        return f"{'cancelled: ' if self.cancelled else ''}{found} in {self.evaluations} evaluations"

    @property
    def message(self) -> str:
        """The result in words, with what was measured."""
        head = self.headline
        if self.verdict is None:
            return f"{head}: the simulation diverged; use a smaller step"
        return f"{head}: {'' if self.success else 'the best has '}{self.verdict}"

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """A key that sorts better results first."""
        return not self.success, not self.robust, self.cost


def search(
    task: Task,
    tail: Tail = Tail(),
    *,
    start: ArrayLike | None = None,
    method: Method = "spline",
    model: ModelName = "full",
    seed: int = 0,
    cost: Cost | None = None,
    max_evaluations: int | None = None,
    workers: int | None = None,
    progress: Callable[[SearchResult], object] = lambda result: None,
    cancelled: Callable[[], bool] = lambda: False,
    obstacles: Sequence[Obstacle] = (),
    rates: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    after: Controller | None = None,
) -> SearchResult:
    """Search for a controller that does a task.

    The result depends on the seed, and not on the number of workers.

    Args:
        task: What the tail is to do.
        tail: The tail.
        start: The joint angles from which it starts (rad), or None for hanging. It may touch
            things there.
        method: "spline" to optimise servo targets, or "on-off" for simulated annealing over
            switched motors, which does poses only.
        model: "full" for the exact dynamics, or "diagonal" for the MIT project's approximation.
        seed: The seed of the random numbers.
        cost: A function of one `Motion`. With it, the whole budget is spent on finding the cheapest
            controller that does the task.
        max_evaluations: The budget, or None for the method's own.
        workers: How many cores to use, or None for all.
        progress: Called with the best result so far, after each batch.
        cancelled: Asked after each batch whether to stop.
        obstacles: What stands around the tail. It keeps clear of them if it can.
        rates: The joints' rates at the start (rad/s), or None for rest.
        targets: The servos' targets at the start (rad), which in a grip lie past the joints; or
            None for those that hold the tail there in free air.
        after: A controller whose end is the start, in place of `start`, `rates` and `targets`.
            What it leaves of its scene stands around the tail too.

    Returns:
        The best attempt, even if it fails: see its `success`.

    Raises:
        InputError: If an argument is out of range.
        InfeasibleError: At once, if the task is beyond the tail's shape or its motors.
    """
    if after:
        if any(each is not None for each in (start, rates, targets)):
            raise InputError("a search that comes after a controller starts where that one ends")
        start, rates, targets, left = aftermath(replace(after, tail=tail))
        obstacles = (*left, *obstacles)
    angles = tail.hanging if start is None else tail.per_joint("start", start)
    task, obstacles = staged(task, tail, angles, obstacles)
    problem = Problem(tail, task, angles, checked_model(model, tail), cost, workers, obstacles)
    if rates is not None:
        problem = replace(problem, rates=tail.per_joint("rates", rates))
    if targets is not None:
        first = np.array(targets, dtype=np.float64)
        if first.shape != (tail.inputs,) or not np.isfinite(first).all():
            raise InputError(f"targets must be {tail.inputs} finite numbers, one for each motor")
        problem = replace(problem, targets=first)
    batches = _batches(problem, method, int(checked("seed", seed, at_least=0)))
    limit = BUDGETS[method] if max_evaluations is None else max_evaluations
    limit = int(checked("max_evaluations", limit, at_least=1, at_most=MAX_EVALUATIONS))
    task.require_possible(tail, angles)
    problem.scene.require_fit(tail, angles)
    if not obstacles and not np.any(problem.rates):  # Either might help the motors.
        require_strength(task, tail, angles)
    best, evaluations, stop_at = None, 0, limit
    for drive, scores in batches:
        evaluations += len(scores.cost)
        best = _best(problem, drive, scores, best)
        best = replace(best, evaluations=evaluations, max_evaluations=limit)
        progress(best)
        if best.success and not cost:
            polish = _GRIP_POLISH * isinstance(task, Grip) if best.robust else _POLISH[method]
            stop_at = min(stop_at, evaluations + polish)
        if evaluations >= stop_at or scores.diverged.all():
            return best
        if cancelled():
            return replace(best, cancelled=True)
    assert best is not None
    return best


def _batches(problem: Problem, method: Method, seed: int) -> Iterator[tuple[Drive, Scores]]:
    if problem.tail.size > MAX_LINKS:
        raise InputError(f"a search takes up to {MAX_LINKS} links, not {problem.tail.size}")
    require_known("method", method, BUDGETS)
    if problem.tail.tendons.count:
        if method != "spline":
            raise InputError("the on-off method is for joint motors, not for a tail with tendons")
        return evolve_winches(problem, np.random.default_rng(seed))
    if method == "spline":
        generator = routed if may_be_routed(problem) else evolve
        if isinstance(problem.task, Handling):
            generator = handled
        return generator(problem, np.random.default_rng(seed))
    if not isinstance(problem.task, Pose):
        raise InputError(f"the on-off method is for a pose, not for a {problem.task.kind}")
    return anneal(problem, np.random.default_rng(seed))


def _best(problem: Problem, drive: Drive, scores: Scores, old: SearchResult | None) -> SearchResult:
    """The batch's best candidate if, judged at every step, it beats `old`."""
    index = np.lexsort((scores.cost, ~scores.robust, ~scores.passed))[0]
    cost, robust = float(scores.cost[index]), bool(scores.robust[index])
    if old and old.rank <= (not scores.passed[index], not robust, cost):
        return old
    task, model, drive = problem.task, problem.model, drive.pick(index)
    controller = Controller(
        problem.tail, task, problem.start, drive, model, problem.obstacles, problem.rates
    )
    motion = play(controller, task.duration, model)
    verdict = None if motion.diverged else task.judge(motion)
    robust = robust and bool(verdict and verdict.success)
    new = SearchResult(controller, verdict, cost, robust, 0, 0)
    return old if old and old.rank <= new.rank else new

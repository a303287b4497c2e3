"""The search for a tail with tendons: a guess from its statics, Gauss-Newton steps, then CMA-ES."""

import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.guesses import Guess
from swinglab.tail.planning.handling.tasks import Release
from swinglab.tail.planning.least_squares import nearness
from swinglab.tail.planning.scoring import Problem, Scores
from swinglab.tail.planning.splines import CASES, adapt
from swinglab.tail.planning.tasks import Pose, Reach
from swinglab.tail.planning.winches.coils import hooked, turning, unwound
from swinglab.tail.planning.winches.descent import descents
from swinglab.tail.planning.winches.efforts import Course
from swinglab.tail.planning.winches.holding import holding_rests
from swinglab.tail.planning.winches.statics import self_overlap, statics_of
from swinglab.tail.planning.winches.tuning import TUNING
from swinglab.tail.simulation.motion import Motion

Batch = tuple[Drive, Scores]
_SETTLED = 0.9


@dataclass(frozen=True, eq=False)
class _Careful(Problem):
    """A problem whose candidates should touch no obstacle, though it has no route."""

    def nearness(self, batch: Motion) -> Array:
        return nearness(batch, len(self.obstacles))


def evolve_winches(problem: Problem, random: np.random.Generator) -> Iterator[Batch]:
    """Yield each generation with its scores, for ever."""
    problem = _Careful(**{name: getattr(problem, name) for name in problem.__dataclass_fields__})
    course = _course(problem)
    for attempt in itertools.count():
        starts = _guesses(problem, course, attempt)
        starts = starts + random.normal(0, min(0.2 * attempt, 1.0), starts.shape)
        found, cost = yield from _descend(problem, course, starts)
        first = Guess(found, 0.1 if isinstance(problem.task, Grip) else 0.02)
        yield from adapt(problem, first, random, partial(_scored, course), 15)


def _course(problem: Problem) -> Course:
    task = problem.task
    end = task.ready_time if isinstance(task, Reach | Grip) else task.duration
    efforts = statics_of(problem.tail).efforts
    return Course(efforts, problem.first_targets, _SETTLED * end, TUNING.control_points)


def _guesses(problem: Problem, course: Course, attempt: int) -> Array:
    task, tail = problem.task, problem.tail
    if isinstance(task, Reach | Pose):
        return np.array([course.through(each) for each in holding_rests(task, tail).efforts])
    if isinstance(task, Grip):
        side = np.sign(turning(task.branch, tail.places(problem.start)[None, ..., None]))[0] or 1.0
        closed = statics_of(tail).fit(hooked(task, tail, side)).efforts[0]
        stages = [(side * math.radians(each), 0.3 * task.radius) for each in (280, 220, 160)]
        return course.through(*unwound(tail, task.branch, closed, stages)[::-1], closed)[None]
    if isinstance(task, Release):
        now = turning(task.branch, tail.places(problem.start)[None, ..., None])[0]
        windings = np.linspace(now, math.copysign(math.radians(150), now), 5)[1:]
        gaps = task.clearance * np.array([0.3, 0.7, 1.2, 2.5])
        return course.through(*unwound(tail, task.branch, course.first, list(zip(windings, gaps))))[
            None
        ]
    return course.through(course.first)[None]


def _residuals(problem: Problem, batch: Motion) -> Array:
    task, tail = problem.task, problem.tail
    if isinstance(task, Reach):
        offsets = batch.places[batch.since(task.ready_time), -1] - task.point[:, None]
        rows = np.concatenate(offsets) / (task.tolerance * np.sqrt(len(offsets) / 3))
    elif isinstance(task, Pose):
        errors = (batch.angles[-1].T - task.angles).T / task.angle_tolerance
        rows = np.vstack((errors, batch.rates[-1] / task.rate_tolerance))
    else:
        rows = np.maximum([each.excess + 0.6 for each in task.criteria(batch)], 0)
    overlap = self_overlap(tail, batch.places) * 2 / tail.links.radius.min()
    return np.vstack((rows, overlap, problem.nearness(batch)))


def _scored(course: Course, problem: Problem, candidates: Array) -> Batch:
    """The perturbed cases are worth their time only once a candidate passes the nominal one."""
    drive = course.drives(candidates)
    scores = problem.score(problem.run(drive, cases=1), cases=1)
    if scores.passed.any():
        scores = problem.score(problem.run(drive, CASES), CASES)
    return drive, scores


def _descend(
    problem: Problem, course: Course, starts: Array
) -> Generator[Batch, None, tuple[Array, float]]:
    def residuals(candidates: Array) -> Array:
        return _residuals(problem, problem.run(course.drives(candidates), cases=1))

    for candidates, costs in descents(residuals, starts):
        yield _scored(course, problem, candidates)
    return candidates[costs.argmin()], float(costs.min())

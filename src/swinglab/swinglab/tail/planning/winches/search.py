"""The search for a tail with tendons: a guess from its statics, Gauss-Newton steps, then CMA-ES."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.planning.guesses import Guess
from swinglab.tail.planning.handling.tasks import Release
from swinglab.tail.planning.least_squares import Smooth, crossing, nearness, residuals
from swinglab.tail.planning.scoring import Problem, Scores
from swinglab.tail.planning.splines import CASES, adapt
from swinglab.tail.planning.tasks import Custom
from swinglab.tail.planning.winches.descent import descents
from swinglab.tail.planning.winches.efforts import Course
from swinglab.tail.planning.winches.guesses import course_for, guesses
from swinglab.tail.planning.winches.tuning import TUNING
from swinglab.tail.simulation.motion import Motion

_PUSH_SAMPLES = 30


@dataclass(frozen=True, eq=False)
class _Careful(Problem):
    """A problem whose candidates should touch no obstacle, and whose coils should not overlap."""

    def nearness(self, batch: Motion) -> Array:
        return np.vstack((nearness(batch, len(self.obstacles)), crossing(batch)))


def evolve_winches(problem: Problem, random: np.random.Generator) -> Iterator[tuple[Drive, Scores]]:
    """Yield each generation with its scores, for ever."""
    problem = _Careful(**{each.name: getattr(problem, each.name) for each in fields(problem)})
    course = course_for(problem)
    scored = partial(_scored, course)
    spread = TUNING.smooth_spread if isinstance(problem.task, Smooth) else TUNING.contact_spread

    def rows(candidates: Array) -> Array:
        motion = problem.run(course.drives(candidates), cases=1)
        return np.vstack(
            (residuals(problem.task, motion), problem.nearness(motion), _pushes(problem, motion))
        )

    for attempt in itertools.count():
        starts = guesses(problem, course, attempt, random)
        first = Guess(starts[0], TUNING.custom_spread)
        if not isinstance(problem.task, Custom):
            for candidates, costs in descents(rows, starts):
                yield scored(problem, candidates)
                first = Guess(candidates[costs.argmin()], spread)
        yield from adapt(problem, first, random, scored, TUNING.patience)


def _pushes(problem: Problem, batch: Motion) -> Array:
    """Residuals for when and where a release moves its branch, which its largest shift hides."""
    if not isinstance(problem.task, Release):
        return np.zeros((0, batch.angles.shape[2]))
    assert batch.obstacles is not None
    centres = batch.obstacles[:, 0, :3]
    shifts = centres[:: max(1, len(centres) // _PUSH_SAMPLES)] - centres[0]
    return np.asarray(np.concatenate(shifts) / (problem.task.tolerance * np.sqrt(len(shifts) / 4)))


def _scored(course: Course, problem: Problem, candidates: Array) -> tuple[Drive, Scores]:
    """The perturbed cases are worth their time only once a candidate passes the nominal one."""
    drive = course.drives(candidates)
    scores = problem.score(problem.run(drive, cases=1), cases=1)
    if scores.passed.any():
        motion = problem.run(drive, CASES)
        scores = problem.score(motion, CASES)
        if isinstance(task := problem.task, Release):
            # No feedback helps a release, so one that ends barely clear is not robust.
            wider = replace(task, clearance=TUNING.clearance_factor * task.clearance)
            scores = scores._replace(
                robust=replace(problem, task=wider).score(motion, CASES).robust
            )
    return drive, scores

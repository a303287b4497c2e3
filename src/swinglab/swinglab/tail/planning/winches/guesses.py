"""Where the search for a tail with tendons starts."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.handling.tasks import Release
from swinglab.tail.planning.least_squares import residuals, squares
from swinglab.tail.planning.scoring import Problem
from swinglab.tail.planning.tasks import Pose, Reach, Strike
from swinglab.tail.planning.winches.coils import Coil
from swinglab.tail.planning.winches.efforts import Course
from swinglab.tail.planning.winches.holding import holding_rests
from swinglab.tail.planning.winches.statics import statics_of
from swinglab.tail.planning.winches.tuning import TUNING

_OPEN = math.radians(160)
"""The winding of a tail that only passes a branch."""
_EARLY = 0.9
"""The motors are done by this share of the time that a task gives."""
_SNAP = 0.025
"""The share of a release in which the hook first opens."""
_SWINGS = 192


def course_for(problem: Problem) -> Course:
    """The motions among which a problem's controller is sought."""
    task, points = problem.task, TUNING.control_points
    end = task.ready_time if isinstance(task, Reach | Grip) else task.duration
    shares = np.linspace(0, 1, points + 1)[1:]
    if isinstance(task, Release):
        # A hook that lets go slowly drags the branch by friction, so it opens at once.
        shares = np.append(_SNAP, np.linspace(2 * _SNAP, 1, TUNING.release_points - 1))
    elif not isinstance(task, Reach | Pose | Grip):
        shares = task.knot_times / task.knot_times[-1]
    efforts = statics_of(problem.tail).efforts
    return Course(efforts, problem.first_targets, _EARLY * end * shares, task.torque_share)


def guesses(problem: Problem, course: Course, attempt: int, random: np.random.Generator) -> Array:
    """Rows of candidates. Later attempts look ever further afield."""
    task, tail = problem.task, problem.tail
    if isinstance(task, Reach | Pose):
        rows = [course.through(each) for each in holding_rests(task, tail).efforts]
        if problem.obstacles and attempt:
            ends = np.array(rows)[:, -course.efforts.count :]
            return _best(problem, course, _detours(course, ends, random))
    elif isinstance(task, Grip):
        rows = [_wrapping(problem, task, course, attempt)]
    elif isinstance(task, Release):
        coil = Coil(tail, task.branch, problem.start)
        rows = []
        for loosened in (0.2, 0.6, 1.0):
            first = max(coil.first_winding - loosened, _OPEN)
            windings = np.linspace(first, _OPEN, course.points - 1)
            gaps = task.clearance * np.linspace(0.4 * loosened, 2.5, course.points - 1)
            loose, *rest = coil.opening(course.first, windings, gaps)
            rows.append(course.through(loose, loose, *rest))
    elif isinstance(task, Strike):
        swings = course.efforts.drawn(random, _SWINGS * course.points).reshape(_SWINGS, -1)
        return _best(problem, course, swings * random.uniform(0.2, 1, (_SWINGS, 1)))
    else:
        rows = [course.through(course.first)]
    return np.asarray(rows + random.normal(0, min(0.15 * attempt, 1.0), np.shape(rows)))


def _wrapping(problem: Problem, task: Grip, course: Course, attempt: int) -> Array:
    """Open a closed hook along the branch, and play that backwards."""
    coil = Coil(problem.tail, task.branch, problem.start)
    hooks = coil.closed(task).efforts
    closed = hooks[attempt % len(hooks)]
    windings = np.linspace(task.least_winding + TUNING.spare_winding, _OPEN, course.points)[1:]
    opened = coil.opening(closed, windings, np.full(len(windings), task.radius / 3))
    return course.through(*opened[::-1], closed)


def _detours(course: Course, ends: Array, random: np.random.Generator) -> Array:
    """Candidates that pass through one or two random rests on their way to some efforts."""
    atlas = statics_of(course.efforts.tail).atlas.efforts
    ways = random.choice(atlas, (_SWINGS, 2))
    return np.array(
        [course.through(*way[: 1 + i % 2], random.choice(ends)) for i, way in enumerate(ways)]
    )


def _best(problem: Problem, course: Course, candidates: Array) -> Array:
    with np.errstate(all="ignore"):
        motion = problem.run(course.drives(candidates), cases=1)
        costs = squares(np.vstack((residuals(problem.task, motion), problem.nearness(motion))))
    return np.asarray(candidates[costs.argsort()[: TUNING.fit_starts]])

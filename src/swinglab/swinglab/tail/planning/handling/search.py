"""The searches that begin from a collision-free route."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.ranges import bounded
from swinglab.tail.planning.grips import Grip, hook, winding
from swinglab.tail.planning.guesses import Guess, guess
from swinglab.tail.planning.handling.carrying import (
    CAUTION,
    NoWayError,
    TooWeakError,
    carry_targets,
    route_to,
    way_out,
)
from swinglab.tail.planning.handling.feedforward import targets_along
from swinglab.tail.planning.handling.hooks import best_poses
from swinglab.tail.planning.handling.routes import timed
from swinglab.tail.planning.handling.space import Space
from swinglab.tail.planning.handling.tasks import Carry, Release, smoothstep
from swinglab.tail.planning.scoring import Problem, Scores
from swinglab.tail.planning.splines import adapt, descend, evolve
from swinglab.tail.planning.tasks import Pose, Reach

Batches = Iterator[tuple[Drive, Scores]]

PLANS = 12
"""The attempts at a carry or a release. Each is one candidate."""
_MOST_EFFORT, _MOST_MISS = 0.72, 0.3
"""The shares of a motor's torque, and of the task's tolerance, that a robust plan takes."""
_SECOND_TRIES = 2
"""The further plans that may seek a robust one, after one has passed."""
_POINTS = {Carry: 180, Release: 50}
_ROUTED_POINTS, _SUBSTEPS = 30, 4
_ROUTES = 6
"""The routes that are tried before the tail may lean on things."""
_GENERATIONS = 12
"""Those that CMA-ES gets on one route, unless it has succeeded."""


def _drive(problem: Problem, times: Array, targets: Array) -> Drive:
    """A batch of one, with a point at every few of the times."""
    rates = np.gradient(targets, times, axis=0)
    rates[[0, -1]] = 0
    times, targets, rates = (each[::_SUBSTEPS] for each in (times, targets, rates))
    targets, rates = bounded(problem.tail, times, targets, rates)
    return Drive(times, targets[..., None], rates[..., None])


def _times(end: float, points: int) -> Array:
    return np.linspace(0, end, _SUBSTEPS * points + 1)


def handled(problem: Problem, random: np.random.Generator) -> Batches:
    """Yield plans of a carry or a release. Raises why there are none, if none is found."""
    task, failures, passes = problem.task, [], 0
    assert isinstance(task, Carry | Release)
    times = _times(task.last_stretch, _POINTS[type(task)])
    for attempt in range(PLANS):
        try:
            if isinstance(task, Carry):
                side = (-1) ** attempt * (-1 if task.point[0] > 0 else 1)
                targets = carry_targets(problem, task, times, side, random)
            else:
                targets = _release_targets(problem, task, times, random)
        except NoWayError as error:
            failures.append(error)
            continue
        drive = _drive(problem, times, targets)
        scores = problem.score(motion := problem.run(drive, 1), 1)
        effort = (abs(motion.torques[..., 0]) / problem.tail.joints.torque).max()
        miss = next(iter(task.criteria(motion)))  # It has the object's miss, or the branch's shift.
        has_margins = (effort <= _MOST_EFFORT) & (miss.value <= _MOST_MISS * miss.limit)
        yield drive, scores._replace(cost=scores.cost + effort, robust=scores.robust & has_margins)
        if (passes := passes + scores.passed[0]) > _SECOND_TRIES:
            return
    if len(failures) == PLANS:
        raise next((each for each in failures if isinstance(each, TooWeakError)), failures[0])


def _release_targets(
    problem: Problem, task: Release, times: Array, random: np.random.Generator
) -> Array:
    space = Space(problem.tail, (task.branch, *problem.obstacles))
    route = way_out(space, task.branch, task.clearance, problem.start, random)
    poses = timed(space, route, (times / times[-1] - 0.2) / 0.72, CAUTION)
    return targets_along(problem.tail, poses, times[1])


def may_be_routed(problem: Problem) -> bool:
    """Whether something stands around a tail that can follow a route, in a task that has one."""
    tail, task = problem.tail, problem.task
    return bool(
        problem.obstacles and tail.links.torque.all() and not tail.tendons.count
    ) and isinstance(task, Reach | Pose | Grip)


def routed(problem: Problem, random: np.random.Generator) -> Batches:
    """Yield generations for ever: first around routes that touch nothing, and then any."""
    for attempt in range(_ROUTES):
        try:
            along = replace(problem, route=_route(problem, attempt, random))
        except NoWayError:
            continue
        changes = np.zeros((len(along.knot_times), problem.tail.dof))
        if not isinstance(problem.task, Grip):
            changes, cost = yield from descend(along, changes.ravel())
            if cost > 4:
                continue
        for generation, (drive, scores) in enumerate(adapt(along, Guess(changes, 0.03), random)):
            yield drive, scores
            if generation >= _GENERATIONS and not scores.passed.any():
                break
    yield from evolve(problem, random)


def _route(problem: Problem, attempt: int, random: np.random.Generator) -> Drive:
    tail, task, start = problem.tail, problem.task, problem.start
    space, squeeze = Space(tail, problem.scene.obstacles), np.zeros(tail.dof)
    if isinstance(task, Pose):
        goals, end = np.array([task.angles]), 0.8 * task.duration
        goals = goals[space.least_gaps(goals).min(axis=1) > 0]
    elif isinstance(task, Reach):

        def aim(poses: Array) -> Array:
            return np.asarray((tail.places(poses, axis=1)[:, -1] - task.point) / task.tolerance * 3)

        goals, end = best_poses(space, aim, start, random), 0.9 * task.ready_time
    else:
        assert isinstance(task, Grip)
        goals, end = _wrapping(space, task, start, attempt, random), 0.95 * task.ready_time
    route, times = (
        route_to(space, start, goals, random, "to get there"),
        _times(end, _ROUTED_POINTS),
    )
    if isinstance(task, Grip):
        curl = slice((hook(tail, task.radius)[0] + 1) * tail.axes, None)
        squeeze[curl] = 0.3 * route[-1, curl]
    shares = times / end
    targets = targets_along(
        tail, timed(space, route, shares / (0.85 if squeeze.any() else 0.95), 0.5), times[1]
    )
    targets += np.outer(smoothstep(4 * shares - 3), squeeze)
    targets += np.outer(smoothstep(1 - 4 * shares), problem.first_targets - targets[0])
    return _drive(problem, times, targets).pick(0)


def _wrapping(
    space: Space, task: Grip, start: Array, attempt: int, random: np.random.Generator
) -> Array:
    """Poses that are wound loosely around the branch, near the one that geometry guesses."""
    tail, branch = space.tail, task.branch
    first, slack = hook(tail, task.radius)[0], task.radius / 4

    def aim(poses: Array) -> Array:
        around = tail.places(poses, axis=1) - branch.point
        gaps = space.link_gaps(branch, around)[:, first:] / slack - 1
        wound = np.maximum(task.least_winding + 0.4 - winding(branch, around), 0) / 0.4
        aside = around[:, first + 1] @ branch.direction / (task.tolerance / 2)
        return np.column_stack((gaps, wound, aside))

    return best_poses(space, aim, guess(task, tail, start, attempt).targets[-1], random)

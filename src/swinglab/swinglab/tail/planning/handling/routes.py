"""Collision-free routes. OMPL's RRT-Connect finds one, and an elastic band then gives it room."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import block_diag, diags, eye, kron
from scipy.sparse.linalg import spsolve

from swinglab.arrays import Array
from swinglab.errors import import_optional
from swinglab.tail.planning.handling.space import Space, differentiated, resampled
from swinglab.tail.planning.handling.tasks import smoothstep

_MARGIN = 0.1
"""The gap that a route keeps at least, over `Space.room`, unless one of its ends has less."""
_EDGES = 8000
"""How many straight motions RRT-Connect may try."""
_BAND_POINTS, _BAND_STEPS = 30, 40
_BEND = 0.5
"""The radius of a bend that halves the speed along a route, in tail lengths."""
_SEEDING = threading.Lock()
"""OMPL has one source of seeds for the whole process."""

Check = Callable[[Array], bool]


def find_route(
    space: Space, lead: Array, goals: Array, random: np.random.Generator
) -> Array | None:
    """Poses from the start to one of the goals, or None if no way was found.

    `lead` has the start, and any poses after it that lead out of a narrow place.
    """
    ends = space.least_gaps(np.vstack((lead, goals)))
    floors = np.minimum(ends.min(axis=0) - 0.01 * space.room, _MARGIN * space.room)
    spacing = 2 * (space.tail.links.radius.min() + _MARGIN * space.room)

    def is_free(path: Array) -> bool:
        return bool((space.least_gaps(space.between(path, spacing)) >= floors).all())

    straight = (np.array([lead[-1], goal]) for goal in goals)
    path = next(filter(is_free, straight), None)
    if path is None:
        path = _connected(space, lead[-1], goals, is_free, int(random.integers(1, 2**31)))
    return None if path is None else _relaxed(space, np.vstack((lead[:-1], path)), is_free)


def _connected(space: Space, start: Array, goals: Array, is_free: Check, seed: int) -> Array | None:
    """OMPL's states are the joint angles times their levers, so its distances are about metres."""
    base, geometric, util = (
        import_optional("ompl", "a route round obstacles").__dict__[name]
        for name in ("base", "geometric", "util")
    )
    tail, levers, ends, tried = space.tail, space.levers, np.vstack((start, goals)), 0
    slack = np.where(np.arange(tail.dof) < tail.axes, 1.5, 14.0 / tail.size)
    states, bounds = base.RealVectorStateSpace(tail.dof), base.RealVectorBounds(tail.dof)
    least, most = ends.min(axis=0), ends.max(axis=0)
    bounds.low = (levers * np.clip(space.low, least - slack, least)).tolist()
    bounds.high = (levers * np.clip(space.high, most, most + slack)).tolist()
    states.setBounds(bounds)

    def poses(*given: Any) -> Array:
        return np.array([each[0 : tail.dof] for each in given]) / levers

    class Edges(base.MotionValidator):  # type: ignore[name-defined,misc]
        def checkMotion(self, first: Any, second: Any) -> bool:
            nonlocal tried
            tried += 1
            return is_free(poses(first, second))

    with _SEEDING:
        util.noOutputHandler()
        util.RNG.setSeed(seed)
        world = base.SpaceInformation(states)
        world.setStateValidityChecker(lambda _: True)  # Each edge is checked with its ends.
        world.setMotionValidator(Edges(base.SpaceInformation(states)))
        world.setup()
        problem, goal, state = (
            base.ProblemDefinition(world),
            base.GoalStates(world),
            world.allocState(),
        )
        for number, pose in enumerate(ends):
            state[0 : tail.dof] = (levers * pose).tolist()
            goal.addState(state) if number else problem.addStartState(state)
        problem.setGoal(goal)
        planner = geometric.RRTConnect(world)
        planner.setRange(0.5 * tail.length)
        planner.setProblemDefinition(problem)
        planner.setup()
        planner.solve(base.PlannerTerminationCondition(lambda: tried > _EDGES))
        if not problem.hasExactSolution():
            return None
        path = problem.getSolutionPath()
        geometric.PathSimplifier(world).reduceVertices(path)
        return poses(*path.getStates())


def _relaxed(space: Space, path: Array, is_free: Check) -> Array:
    """Shorten and smooth a path and push it away from obstacles, by steps that keep it free."""

    def evenly(path: Array, count: int) -> Array:
        strides = np.linalg.norm(np.diff(path, axis=0) * space.levers, axis=1) + 1e-12
        return resampled(path, np.append(0, np.cumsum(strides)), count)

    def residuals(poses: Array) -> Array:
        return np.hstack((space.crowding(poses), space.strain(poses)))

    length, size = (
        np.linalg.norm(np.diff(path, axis=0) * space.levers, axis=1).sum(),
        space.tail.dof,
    )
    count = int(np.clip(length / (0.7 * space.room), _BAND_POINTS, 3 * _BAND_POINTS))
    while not is_free(band := evenly(path, count)):  # It has cut a corner.
        if (count := 2 * count) > 12 * _BAND_POINTS:
            return path
    first = diags([-1.0, 1.0], [0, 1], shape=(count - 1, count))
    second = diags([1.0, -2.0, 1.0], [0, 1, 2], shape=(count - 2, count))
    elastic = 0.01 * count**2 * (first.T @ first) + 3e-5 * count**4 * (second.T @ second)
    elastic = kron(elastic, diags((space.levers / space.tail.length) ** 2)).tocsr()

    def cost(band: Array) -> float:
        return float(band.ravel() @ elastic @ band.ravel() + (residuals(band) ** 2).sum())

    damping, present, inner = 1.0, cost(band), slice(size, -size)
    for _ in range(_BAND_STEPS):
        rows, jacobian = differentiated(residuals, band)
        gradient = elastic @ band.ravel() + (jacobian @ rows[..., None]).ravel()
        downhill = -gradient.reshape(band.shape)
        stuck = (band <= space.low) & (downhill < 0) | (band >= space.high) & (downhill > 0)
        locks = diags(1e9 * (stuck | (space.high - space.low < 1e-3)).ravel())
        normal = elastic + locks + block_diag(jacobian @ jacobian.swapaxes(1, 2))
        normal = normal.tocsc()[inner, inner]
        for _ in range(6):
            trial = band.copy()
            trial.ravel()[inner] -= spsolve(
                normal + damping * eye(normal.shape[0]), gradient[inner]
            )
            trial[1:-1] = np.clip(trial[1:-1], space.low, space.high)
            if (new := cost(trial)) < present and is_free(trial):
                break
            damping *= 5
        else:
            break
        gain, band, present, damping = 1 - new / present, trial, new, damping / 3
        if gain < 2e-3:
            break
    return band


def timed(space: Space, route: Array, shares: Array, caution: float) -> Array:
    """The poses at shares of a route's time, from rest to rest.

    It slows down for bends. Where it has no room at all, it goes `1 + caution` times as slowly.
    """
    strides = np.gradient(route * space.levers, axis=0)
    bends = np.linalg.norm(np.gradient(strides, axis=0), axis=1)
    tight = np.clip(
        1 - space.least_gaps(route)[:, :-1].min(axis=1, initial=np.inf) / space.room, 0, 1
    )
    spans = np.linalg.norm(strides, axis=1) * (1 + caution * tight)
    spans = gaussian_filter1d(spans + np.sqrt(_BEND * space.tail.length * bends) + 1e-9, 1.5)
    along, points = np.append(0, np.cumsum(spans[1:] + spans[:-1])), np.arange(len(route))
    at = PchipInterpolator(along / along[-1], points)(smoothstep(shares))
    return np.asarray(CubicSpline(points, route, bc_type="natural")(at))

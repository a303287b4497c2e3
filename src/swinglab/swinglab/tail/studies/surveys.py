"""Search for many random targets, on the local cores or on a cluster."""

import contextlib
import math
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from swinglab.errors import InfeasibleError, InputError, require_known
from swinglab.parallel import map_jobs
from swinglab.parameters import checked
from swinglab.robots import EngineName
from swinglab.tail.model.scene import Obstacle
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.planning.catalogue import make_task, scaled, task_class
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Grip, hook
from swinglab.tail.planning.handling.tasks import Carry, Release
from swinglab.tail.planning.searching import search
from swinglab.tail.planning.tasks import Reach, TargetTask
from swinglab.tail.planning.winches.holding import can_meet, random_reach
from swinglab.tail.simulation.motion import DivergedError
from swinglab.tail.simulation.playback import replay
from swinglab.tail.studies.handling import Barrier, random_barrier, random_carry

MAX_TARGETS = 100_000
_PLACES = {
    "reach": ((0.4, 1.25), (-180, 180)),
    "strike": ((1.1, 1.3), (45, 135)),
    "wrap": ((0.75, 1.0), (-180, 180)),
    "suspend": ((0.75, 0.9), (0, 180)),
}
"""Distances for the default tail, which are scaled to the length of any other, and bearings."""
_SLANT = math.radians(30)

Situation = tuple[TargetTask, tuple[Obstacle, ...]]


class Attempt(NamedTuple):
    """One search of a survey."""

    task: TargetTask
    seed: int
    success: bool
    evaluations: int
    seconds: float  # of processor time
    confirmed: bool  # whether it succeeded, and passed again when replayed

    @property
    def row(self) -> dict[str, float]:
        """All that is the same on every machine, as plain numbers."""
        place = dict(zip("xyz", self.task.target, strict=False))
        if isinstance(self.task, Grip):
            place["radius"] = self.task.radius
            place |= zip(("axis_x", "axis_y", "axis_z"), self.task.axis, strict=False)
        if isinstance(self.task, Carry):
            place |= zip(("place_x", "place_y"), self.task.destination, strict=False)
        names = ("seed", "success", "evaluations", "confirmed")
        return place | {name: getattr(self, name) for name in names}


def _span(tail: Tail) -> float:
    """How much of a tail is left to reach out with, once its end is hooked around a branch."""
    resting, _ = hook(tail, Grip.radius * tail.length / Tail().length)
    return sum(tail.lengths[:resting]) + tail.lengths[resting] / 2


def _has_room(task: Grip, tail: Tail) -> bool:
    if task.gaps(tail, tail.hanging).min() <= 0:
        return False
    return not tail.tendons.count or can_meet(task, tail)


def random_task(kind: str, tail: Tail, random: np.random.Generator) -> TargetTask:
    """A task that is sized to the tail. No branch touches the hanging tail.

    For a spatial tail the place is also turned about the vertical by any angle, and a branch lies
    in any direction that is within 30° of square to the line from the base.
    """
    require_known("task", kind, _PLACES)
    if tail.tendons.count and kind == "reach":
        return random_reach(scaled(Reach(), tail), tail, random)
    (distances, bearings), scale = _PLACES[kind], tail.length / Tail().length
    grips = issubclass(task_class(kind), Grip)
    span = _span(tail) / _span(Tail()) if grips else scale
    for _ in range(1000):
        turn = Rotation.from_euler("z", random.uniform(*bearings), degrees=True)
        distance, values = span * random.uniform(*distances), dict[str, Any]()
        if tail.spatial:
            turn = Rotation.from_euler("y", random.uniform(0, math.tau)) * turn
        if grips:
            values["radius"] = scale * random.uniform(0.04, 0.06)
            if tail.spatial:
                roll = math.pi if kind == "wrap" else _SLANT
                slant = Rotation.from_euler("yx", random.uniform((-_SLANT, -roll), (_SLANT, roll)))
                values["axis"] = (turn * slant).apply((0, 0, 1))
        values["target"] = turn.apply((distance, 0, 0))[: tail.axes + 1]
        task = make_task(kind, values, tail)
        assert isinstance(task, TargetTask)
        if not isinstance(task, Grip) or _has_room(task, tail):
            return task
    raise InfeasibleError("there is no room for a branch beside this tail")


def random_situation(
    kind: str, behind: Barrier | None, tail: Tail, random: np.random.Generator
) -> Situation:
    """A task and what stands around it. For a release that is the wrap which comes first."""
    require_known("task", kind, (*_PLACES, "release", "carry"))
    if behind:
        if kind != "reach":
            raise InputError(f"only a reach can be behind a {behind}")
        return random_barrier(behind, tail, random)
    if kind == "carry":
        return random_carry(tail, random)
    return random_task("wrap" if kind == "release" else kind, tail, random), ()


def survey(
    kind: str,
    count: int,
    tail: Tail = Tail(),
    *,
    model: ModelName = "full",
    engine: EngineName = "builtin",
    seed: int = 0,
    max_evaluations: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    behind: Barrier | None = None,
) -> Iterator[Attempt]:
    """Search for many random tasks that are sized to a tail, and replay each success.

    Args:
        kind: One of reach, strike, wrap, suspend, release and carry. A release follows a wrap,
            which is its attempt's `task`, and fails if that does.
        count: How many tasks.
        tail: The tail.
        model: The dynamics to search on, "full" or "diagonal".
        engine: What replays them, "builtin" or "mujoco".
        seed: The same seed gives the same tasks and results.
        max_evaluations: The budget of each search, or None for the usual one.
        scheduler: The address of a Dask cluster, or None for this machine.
        workers: How many local cores to use, or None for all.
        behind: A "wall" or a "shelf" to put in the way of each reach.

    Returns:
        Each attempt as it is done: its `task`, its `success`, and whether it was `confirmed`.

    Raises:
        InputError: If the kind is unknown, or the count out of range.
    """
    checked("targets", count, at_least=1, at_most=MAX_TARGETS)
    random = np.random.default_rng(seed)
    jobs = [
        (random_situation(kind, behind, tail, random), int(random.integers(2**31)))
        for _ in range(count)
    ]
    attempt = partial(_attempt, tail, model, engine, max_evaluations, kind == "release")
    return map_jobs(attempt, jobs, scheduler=scheduler, workers=workers)


def _attempt(
    tail: Tail,
    model: ModelName,
    engine: EngineName,
    budget: int | None,
    releases: bool,
    job: tuple[Situation, int],
) -> Attempt:
    (task, obstacles), seed = job
    find = partial(search, tail=tail, model=model, seed=seed, max_evaluations=budget, workers=1)
    started = time.thread_time()
    try:
        result = find(task, obstacles=obstacles)
        if releases and result.success:
            result = find(scaled(Release(), tail), after=result.controller)
    except InfeasibleError:
        return Attempt(task, seed, False, 0, 0.0, False)
    seconds = time.thread_time() - started
    confirmed = result.success and passes(result.controller, engine)
    return Attempt(task, seed, result.success, result.evaluations, seconds, confirmed)


def passes(controller: Controller, engine: EngineName) -> bool:
    with contextlib.suppress(DivergedError):
        return replay(controller, engine).verdict.success
    return False

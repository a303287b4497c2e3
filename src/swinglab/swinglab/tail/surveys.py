"""Search for many random targets, on the local cores or on a cluster."""

import cmath
import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swinglab.errors import InfeasibleError, InputError, unknown_name
from swinglab.parallel import map_jobs
from swinglab.parameters import checked
from swinglab.tail.controller import Controller
from swinglab.tail.model import Model, Tail
from swinglab.tail.motion import DivergedError
from swinglab.tail.playback import Engine, replay
from swinglab.tail.searching import search
from swinglab.tail.tasks import Reach, Strike, TargetTask, Wrap

MAX_TARGETS = 100_000
_DISTANCES = {"reach": (0.4, 1.25), "strike": (1.1, 1.3), "wrap": (0.75, 1.0)}
"""For the default tail. They are scaled to the length of any other."""
KINDS = tuple(_DISTANCES)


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
        x, y = self.task.target
        radius = {"radius": self.task.radius} if isinstance(self.task, Wrap) else {}
        names = ("seed", "success", "evaluations", "confirmed")
        return {"x": x, "y": y, **radius, **{name: getattr(self, name) for name in names}}


@dataclass(frozen=True)
class _Job:
    task: TargetTask
    tail: Tail
    model: Model
    engine: Engine
    seed: int
    max_evaluations: int | None


def random_task(kind: str, tail: Tail, random: np.random.Generator) -> TargetTask:
    """Strikes lie overhead. The rest lie in any direction, but no branch touches the tail."""
    if kind not in _DISTANCES:
        raise InputError(unknown_name("task", kind, _DISTANCES))
    scale = tail.length / Tail().length
    for _ in range(1000):
        bearing = random.uniform(*((45, 135) if kind == "strike" else (-180, 180)))
        place = cmath.rect(scale * random.uniform(*_DISTANCES[kind]), math.radians(bearing))
        target = (place.real, place.imag)
        if kind != "wrap":
            return Reach(target) if kind == "reach" else Strike(target)
        wrap = Wrap(target, scale * random.uniform(0.04, 0.06))
        if wrap.gaps(tail, tail.hanging).min() > 0:
            return wrap
    raise InfeasibleError("there is no room for a branch beside this tail")


def survey(
    kind: str,
    count: int,
    tail: Tail = Tail(),
    *,
    model: Model = "full",
    engine: Engine = "builtin",
    seed: int = 0,
    max_evaluations: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[Attempt]:
    """Search on `model` for `count` random targets, and replay each success on `engine`."""
    checked("targets", count, at_least=1, at_most=MAX_TARGETS)
    random = np.random.default_rng(seed)
    jobs = [
        _Job(
            random_task(kind, tail, random),
            tail,
            model,
            engine,
            int(random.integers(2**31)),
            max_evaluations,
        )
        for _ in range(count)
    ]
    return map_jobs(_attempt, jobs, scheduler=scheduler, workers=workers)


def _attempt(job: _Job) -> Attempt:
    started = time.thread_time()
    try:
        result = search(
            job.task,
            job.tail,
            model=job.model,
            seed=job.seed,
            max_evaluations=job.max_evaluations,
            workers=1,
        )
    except InfeasibleError:
        return Attempt(job.task, job.seed, False, 0, 0.0, False)
    seconds = time.thread_time() - started
    confirmed = result.success and _passes(result.controller, job.engine)
    return Attempt(job.task, job.seed, result.success, result.evaluations, seconds, confirmed)


def _passes(controller: Controller, engine: Engine) -> bool:
    with contextlib.suppress(DivergedError):
        return replay(controller, engine).verdict.success
    return False

"""What the MIT project's two shortcuts cost: the diagonal model, and having no second axis."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from swinglab.errors import InfeasibleError, InputError
from swinglab.parallel import map_jobs
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.equations import MODELS
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.searching import search
from swinglab.tail.planning.tasks import TargetTask
from swinglab.tail.simulation.rollout import simulate
from swinglab.tail.studies.surveys import passes, random_task, survey

KINDS = ("reach", "strike", "wrap")
_SIDEWAYS = 0.01
"""Radians by which each second axis starts out of the plane."""
_DRIVES = 64
_DURATION, _SEGMENTS = 1.5, 15
_TORQUE_SHARE = 0.25
_EVALUATIONS = 2400
"""Far fewer than a search may take, since at some dampings no search can succeed."""


@dataclass(frozen=True)
class Comparison:
    """The two models at one damping. Counts are by kind of task."""

    damping: float
    median_gap: float  # m, over the random drives, of the largest gap between the two tips
    largest_gap: float
    found: dict[str, int]  # controllers found on the diagonal model
    carried_over: dict[str, int]  # those of them that also pass on the full one


def _require_no_tendons(tail: Tail) -> None:
    if tail.tendons.count:
        raise InputError("the MIT project's shortcuts are compared on a tail without tendons")


def compare_models(
    tail: Tail, dampings: Sequence[float], targets: int, seed: int = 0, scheduler: str | None = None
) -> Iterator[Comparison]:
    """Give both models the same random torques, and search on `diagonal` for random targets.

    Args:
        tail: The tail, which is made planar.
        dampings: Each value of its `damping` to try (s/rad).
        targets: How many of each kind of task.
        seed: The same seed gives the same result.
        scheduler: The address of a Dask cluster, or None for this machine.

    Returns:
        For each damping, the gaps between the two tips (m), and how many controllers were `found`
        and `carried_over` to the full model.
    """
    _require_no_tendons(tail)
    variants = [replace(tail, damping=damping, dampings=(), axes=1) for damping in dampings]
    shares = np.random.default_rng(seed).uniform(-1, 1, (_SEGMENTS, tail.size, _DRIVES))
    times = np.linspace(0, _DURATION, _SEGMENTS, endpoint=False)
    drive = Drive(times, _TORQUE_SHARE * shares * tail.links.torque[:, None])
    try_targets = partial(
        survey, model="diagonal", seed=seed, max_evaluations=_EVALUATIONS, scheduler=scheduler
    )
    for variant in variants:
        full, diagonal = (
            simulate(variant, drive, _DURATION, model=model, period=0.01).require_stable().tip
            for model in MODELS
        )
        gaps = abs(full - diagonal).max(axis=0)
        attempts = {kind: list(try_targets(kind, targets, variant)) for kind in KINDS}
        yield Comparison(
            variant.damping,
            float(np.median(gaps)),
            float(gaps.max()),
            {kind: sum(each.success for each in attempts[kind]) for kind in KINDS},
            {kind: sum(each.confirmed for each in attempts[kind]) for kind in KINDS},
        )


@dataclass(frozen=True)
class AxesComparison:
    """One kind of task, for the same tail with one axis and with two. Counts are of successes."""

    kind: str
    planar_in_plane: int
    carried_over: int  # the planar controllers, on the spatial tail nudged out of its plane
    spatial_in_plane: int
    planar_in_space: int
    spatial_in_space: int
    planar_seconds: float  # of one core, for the median search in the plane
    spatial_seconds: float


def compare_axes(
    tail: Tail, targets: int, seed: int, scheduler: str | None = None
) -> Iterator[AxesComparison]:
    """Give both tails the same targets in the plane, and the same targets anywhere in space."""
    _require_no_tendons(tail)
    planar, spatial = (replace(tail, axes=axes) for axes in (1, 2))
    for kind in KINDS:
        random = np.random.default_rng(seed)
        jobs = [
            (planar, random_task(kind, planar, random), random_task(kind, spatial, random))
            for _ in range(targets)
        ]
        results = np.array(list(map_jobs(_try_both, jobs, scheduler=scheduler)))
        counts, seconds = results[:, :5].sum(axis=0).astype(int), np.median(results[:, 5:], axis=0)
        yield AxesComparison(kind, *counts.tolist(), *seconds.tolist())


def _found(task: TargetTask, tail: Tail) -> tuple[Controller | None, float]:
    began = time.thread_time()
    try:
        result = search(task, tail, max_evaluations=_EVALUATIONS, workers=1)
    except (InfeasibleError, InputError):  # a planar tail refuses what lies out of its plane
        return None, 0.0
    return result.controller if result.success else None, time.thread_time() - began


def _try_both(job: tuple[Tail, TargetTask, TargetTask]) -> list[float]:
    planar, flat, anywhere = job
    spatial = replace(planar, axes=2)
    own, planar_seconds = _found(flat, planar)
    other, spatial_seconds = _found(flat, spatial)
    carried = own is not None and passes(_with_second_axes(own, spatial), "builtin")
    in_space = (_found(anywhere, each)[0] is not None for each in (planar, spatial))
    return [own is not None, carried, other is not None, *in_space, planar_seconds, spatial_seconds]


def _with_second_axes(controller: Controller, spatial: Tail) -> Controller:
    drive, start = controller.drive, np.kron(controller.start, (1, 0)).astype(float)
    start[1::2] = _SIDEWAYS
    values = np.kron(drive.values, (1, 0)).astype(float)
    drive = replace(drive, values=values, rates=0 * values)
    return replace(controller, tail=spatial, start=start, drive=drive)

"""How far the diagonal model strays from the full one, and whether its controllers carry over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from swinglab.tail.drive import Drive
from swinglab.tail.equations import MODELS
from swinglab.tail.model import Tail
from swinglab.tail.rollout import simulate
from swinglab.tail.surveys import KINDS, survey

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


def compare_models(
    tail: Tail, dampings: Sequence[float], targets: int, seed: int, scheduler: str | None = None
) -> Iterator[Comparison]:
    """Give both models the same random torques, and search on `diagonal` for random targets."""
    variants = [replace(tail, damping=damping) for damping in dampings]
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

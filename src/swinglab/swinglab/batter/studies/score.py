"""How a trial went."""

import math
import operator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from swinglab.arrays import Array

WILD = 0.3
"""A shot that misses by more than this is wild (m)."""


class Claim(NamedTuple):
    """What the batter said of one target, and what was true."""

    is_possible: bool
    is_success: bool = False
    is_hit: bool = False
    looks_missed: bool = False
    """Whether the rig's sensors, without their noise, show a miss."""


@dataclass(frozen=True)
class Score:
    """How far above its target each ball arrived, in m; infinite for one that never did.

    A target that was missing or out of reach has no miss, but it has a claim.
    """

    misses: list[float] = field(default_factory=list)
    target_errors: list[float] = field(default_factory=list)
    """The camera's height less the true one, for each target; NaN if it found none."""
    arrival_errors: list[float] = field(default_factory=list)
    """Likewise for each ball: NaN if it was unsure, and infinite if it named the wrong ending."""
    claims: list[Claim] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)
    """For each miss, the spread that its plan expected; NaN if no ball was dropped."""

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(operator.add, vars(self).values(), vars(other).values()))

    def columns(self) -> dict[str, Array]:
        columns = {"miss": np.array(self.misses)}
        return columns | (
            {"target_error": np.array(self.target_errors)} if self.target_errors else {}
        )

    def within(self, distance: float) -> float:
        return sum(abs(miss) <= distance for miss in self.misses) / max(len(self.misses), 1)

    def values(self) -> dict[str, Any]:
        """`rms` is over the balls that arrived. The shares count all others as misses."""
        impossible = sum(not claim.is_possible for claim in self.claims)
        false = [claim for claim in self.claims if claim.is_success and not claim.is_hit]
        fired = [
            abs(a) for a, b in zip(self.misses, self.spreads, strict=False) if math.isfinite(b)
        ]
        values = {
            "shots": len(self.misses) + impossible,
            "impossible": impossible,
            "lost": sum(map(math.isinf, self.misses)),
            "within_10cm": self.within(0.10),
            "within_5cm": self.within(0.05),
            "rms": _rms(self.misses),
            "expected_rms": _rms(self.spreads),
            "refused": sum(map(math.isnan, self.spreads)),
            "wild": sum(miss > WILD for miss in fired),
            "worst": max(filter(math.isfinite, fired), default=None),
            "successes": sum(claim.is_success for claim in self.claims),
            "false_successes": len(false),
            "detectable_false_successes": sum(claim.looks_missed for claim in false),
            "false_failures": sum(claim.is_hit and not claim.is_success for claim in self.claims),
        }
        if not (self.target_errors or self.arrival_errors):
            return values
        return values | {
            "target_rms": _rms(self.target_errors),
            "targets_unseen": sum(map(math.isnan, self.target_errors)),
            "camera_rms": _rms(self.arrival_errors),
            "flights_unsure": sum(map(math.isnan, self.arrival_errors)),
            "flights_misjudged": sum(map(math.isinf, self.arrival_errors)),
        }


def _rms(errors: list[float]) -> float | None:
    finite = [error**2 for error in errors if math.isfinite(error)]
    return math.sqrt(np.mean(finite)) if finite else None

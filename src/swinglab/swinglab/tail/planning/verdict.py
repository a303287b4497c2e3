"""Criteria that a motion has to meet, and how well it meets them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swinglab.arrays import Array

_SPARE = 0.6
"""The margin that a search aims for, in units of each criterion's scale."""


@dataclass(frozen=True)
class Criterion:
    """A measured value, one per rollout in a batch, and its limit.

    `scale` is the change of value that matters. It is negative where the limit is a minimum.
    """

    name: str
    value: Any
    limit: float
    scale: float
    unit: str

    @property
    def excess(self) -> Any:
        """How far past its limit the value is, in units of the scale: at most 0 if it is met."""
        return (self.value - self.limit) / self.scale

    @property
    def shortfall(self) -> Any:
        """How far the value is from the margin that a search aims for, in units of the scale."""
        return np.maximum(self.excess + _SPARE, 0)

    def at(self, sample: Any) -> "Criterion":
        """Of values over time, keep those at `sample`, which has one row."""
        return replace(self, value=np.take_along_axis(self.value, sample, axis=0)[0])

    def row(self, width: int) -> str:
        bound = f"{'at most' if self.scale > 0 else 'at least'} {self.limit:.3g}"
        name, missed = self.name.replace("_", " "), "" if self.excess <= 0 else "  missed"
        return f"{name:{width}} {self.value:9.3g} {self.unit:5} {bound}{missed}"

    def __str__(self) -> str:
        bound = "at most" if self.scale > 0 else "at least"
        missed = "" if self.excess <= 0 else ": missed"
        name = self.name.replace("_", " ")
        return f"{name} {self.value:.3g} {self.unit} ({bound} {self.limit:.3g}{missed})"


@dataclass(frozen=True)
class Verdict:
    """All the criteria of a task, as measured on a motion or a batch."""

    criteria: tuple[Criterion, ...]

    @property
    def passed(self) -> Any:
        return np.all([criterion.excess <= 0 for criterion in self.criteria], axis=0)

    @property
    def penalty(self) -> Array:
        """What a search minimises. It grows slowly, so that no one criterion hides the others."""
        return np.asarray(np.log1p([each.shortfall for each in self.criteria]).sum(axis=0))

    @property
    def success(self) -> bool:
        return bool(np.all(self.passed))

    @property
    def values(self) -> dict[str, float]:
        """The measured values of a single motion, by name."""
        return {criterion.name: float(criterion.value) for criterion in self.criteria}

    @property
    def table(self) -> str:
        """A single motion's criteria, a line for each."""
        width = max(len(criterion.name) for criterion in self.criteria)
        return "\n".join(f"  {criterion.row(width)}" for criterion in self.criteria)

    def __str__(self) -> str:
        return ", ".join(map(str, self.criteria))

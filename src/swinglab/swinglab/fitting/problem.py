"""What a robot gives the solver: its unknowns, its logs, and a way to predict them."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError

_HELD_OUT_EVERY = 4
_GAP = 10
"""Rows that are this many usual periods apart have a gap between them."""


@dataclass(frozen=True)
class Unknown:
    """A value to be fitted.

    Attributes:
        name: The parameter's dotted name, with `[i]` for an item of a list.
        stated: The value that the user gave.
        spread: The standard deviation of the stated value's error.
        lower: The least value that can be true.
        upper: The greatest.
        unit: The unit of all these.
        floor: The standard deviation of a bias that is alike in all data, so no scatter shows it.
        start: The first guess, if it is not the stated value.
    """

    name: str
    stated: float
    spread: float
    lower: float = -math.inf
    upper: float = math.inf
    unit: str = ""
    floor: float = 0.0
    start: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.spread < math.inf:
            raise InputError(f"the spread of {self.name} is {self.spread:g}, but must be above 0")
        if not self.lower <= self.stated <= self.upper or self.lower == self.upper:
            raise InputError(
                f"{self.name} is {self.stated:g}, but can be fitted only from {self.lower:g} "
                f"to {self.upper:g}"
            )


@dataclass(frozen=True)
class Channel:
    """One measured quantity. Its noise is taken to be at least `resolution`."""

    name: str
    unit: str
    resolution: float = 1e-6


@dataclass(frozen=True, eq=False)
class Segment:
    """A stretch of a log, which is predicted in one go.

    Attributes:
        times: The time of each row (s).
        measured: A column for each channel, with NaN where a reading is missing.
        data: What the robot's prediction needs, such as the commands and the starting state.
        log: The name of the recording that it was cut from.
        held_out: Whether it is kept from the fit, to test it.
    """

    times: Array
    measured: Array
    data: Any = None
    log: str = ""
    held_out: bool = False


Predictor = Callable[[dict[str, float], Sequence[Segment]], Sequence[Array]]
"""Given each unknown's value, it predicts each segment's `measured`."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A fit to be made.

    Attributes:
        unknowns: What is to be fitted.
        channels: What each column of a segment's `measured` is.
        segments: The data, in order of time within each log.
        predict: The model. It may give NaN for values at which it diverges.
        step: The finite-difference step, as a share of each spread.
    """

    unknowns: Sequence[Unknown]
    channels: Sequence[Channel]
    segments: Sequence[Segment]
    predict: Predictor
    step: float = 0.01

    def partition(self) -> tuple[list[Segment], list[Segment]]:
        """The segments to fit, and those to hold out: the marked ones, or else every fourth."""
        segments = [each for each in self.segments if np.isfinite(each.measured).any()]
        held = [each.held_out for each in segments]
        if not any(held):
            held = [each.held_out for each in with_held_out(segments)]
        if all(held):
            raise InputError("the logs are too short to fit one part and test the fit on another")
        fitted = [each for each, out in zip(segments, held, strict=True) if not out]
        return fitted, list(itertools.compress(segments, held))


def with_held_out(segments: Sequence[Segment]) -> list[Segment]:
    """The segments with every fourth marked as held out, or the last if there are fewer."""
    every = min(_HELD_OUT_EVERY, len(segments))
    return [replace(each, held_out=n % every == 0) for n, each in enumerate(segments, 1)]


def split(times: Array, seconds: float) -> list[slice]:
    """Cut a log at its gaps, and into equal pieces of about `seconds`. Scraps are left out."""
    if len(times) < 2:
        return []
    steps = np.diff(times)
    gaps = np.flatnonzero(steps > _GAP * np.median(steps)) + 1
    pieces = []
    for first, end in itertools.pairwise([0, *gaps.tolist(), len(times)]):
        count = round(float(times[end - 1] - times[first]) / seconds)
        edges = np.linspace(first, end, count + 1).round().astype(int).tolist()
        pieces += [slice(a, b) for a, b in itertools.pairwise(edges) if b - a > 1]
    return pieces

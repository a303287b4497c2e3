"""From noisy counts to a smooth trajectory that is safe to play if no other follows."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.links.picaxe import PicaxeFrame
from swinglab.snakeboard.handheld.parameters import PicaxeBridgeParameters
from swinglab.trajectory import Trajectory

LEAD = 0.04
"""How far ahead, in seconds, a trajectory's first point lies: time for the next to arrive."""

_MEDIAN_OF = 3
_MAX_STEP = 0.1


class KnobFollower:
    """Leads the joints from where they are to where the knobs are.

    A median drops a lone bad line, since the format has no checksum. Two equal low-pass stages
    follow, the first with a rate limit. They cannot overshoot, so the clamps still hold.
    """

    def __init__(self, parameters: PicaxeBridgeParameters, angles: ArrayLike) -> None:
        self._parameters = parameters
        self._counts: deque[PicaxeFrame] = deque(maxlen=_MEDIAN_OF)
        self._first = self._second = np.array(angles, dtype=float)

    def hear(self, frames: Iterable[PicaxeFrame]) -> None:
        self._counts.extend(frames)

    def step(self, elapsed: float) -> Trajectory:
        """Advance by `elapsed` seconds. The result, timed from now, brakes to rest at its end."""
        lag = self._parameters.smoothing
        if len(self._counts) == _MEDIAN_OF and elapsed > 0:
            self._advance(self._knobs(), min(elapsed, _MAX_STEP))
        rates = (self._first - self._second) / lag
        # Even braking from these rates, over twice the lag, ends exactly at the first stage.
        return Trajectory(
            np.array([LEAD, LEAD + 2 * lag]),
            np.array([self._second, self._first]),
            np.array([rates, np.zeros_like(rates)]),
        )

    def _knobs(self) -> Array:
        clamps = np.array(self._parameters.limits.angles)
        angles = self._parameters.calibration.angles(np.median(self._counts, axis=0).tolist())
        return np.clip(angles, -clamps, clamps)

    def _advance(self, knobs: Array, step: float) -> None:
        lag, furthest = self._parameters.smoothing, self._parameters.limits.rate * step
        decay = math.exp(-step / lag)
        move = np.clip((knobs - self._first) * (1 - decay), -furthest, furthest)
        trailing = move / step * lag  # how far the second stage trails a steady ramp
        gap = trailing + (self._first - self._second - trailing) * decay
        self._first = self._first + move
        self._second = self._first - gap

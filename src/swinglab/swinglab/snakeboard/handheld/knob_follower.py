"""From noisy counts to a smooth trajectory that is safe to play if no other follows."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.links.picaxe import PicaxeFrame
from swinglab.snakeboard.control.lead_in import lead_in, still_to_come
from swinglab.snakeboard.handheld.settings import PicaxeBridgeParameters
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class KnobTuning:
    """The filter's tuning, beside the parameter `smoothing`."""

    lead: float = 0.04
    """How far ahead a trajectory's first point lies, so that the next has time to arrive (s)."""
    median_of: int = 3
    """How many lines the median is taken of."""
    max_step: float = 0.1
    """The longest time by which one step advances the filter (s)."""
    furthest_ahead: float = 0.25
    """Joints this far behind were reset or held up, and are led on from where they are (s)."""


TUNING = KnobTuning()


class KnobFollower:
    """Leads the joints from where they are to where the knobs are.

    A median drops a lone bad line, since the format has no checksum. Two equal low-pass stages
    follow, the first with a rate limit. They cannot overshoot, so the clamps still hold.
    """

    def __init__(self, parameters: PicaxeBridgeParameters, angles: ArrayLike) -> None:
        self._parameters = parameters
        self._counts: deque[PicaxeFrame] = deque(maxlen=TUNING.median_of)
        self._first = self._second = np.array(angles, dtype=float)
        self._last: Trajectory | None = None
        self._elapsed = 0.0

    def hear(self, frames: Iterable[PicaxeFrame]) -> None:
        self._counts.extend(frames)

    def step(self, elapsed: float, angles: Array, rates: Array) -> Trajectory:
        """Advance by `elapsed` seconds, given the joints' measured angles and rates.

        The result is timed from now, keeps to the rate limit from there, and brakes to rest.
        """
        lag, limits = self._parameters.smoothing, self._parameters.limits
        usual, self._elapsed = self._elapsed, elapsed
        if self._last and elapsed > TUNING.lead + usual:  # The joints began to brake in a stall.
            self._second, elapsed = self._last.sample(TUNING.lead + elapsed - usual), usual
        if np.abs(self._second - angles).max() > limits.rate * TUNING.furthest_ahead:
            self._first = self._second = np.clip(angles, np.negative(limits.angles), limits.angles)
        if len(self._counts) == TUNING.median_of and elapsed > 0:
            self._advance(self._knobs(), min(elapsed, TUNING.max_step))
        wanted = (self._first - self._second) / lag
        # Even braking from these rates, over twice the lag, ends exactly at the first stage.
        self._last = trajectory = Trajectory(
            np.array([TUNING.lead, TUNING.lead + 2 * lag]),
            np.array([self._second, self._first]),
            np.array([wanted, np.zeros_like(wanted)]),
        )
        rates = np.clip(rates, -limits.rate, limits.rate)
        return still_to_come(lead_in(trajectory, 0.0, angles, rates, limits), 0.0)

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

"""Joint rates from angles alone, for servos that report nothing else."""

from collections import deque

import numpy as np

from swinglab.arrays import Array

WINDOW = 0.085
"""Seconds: long enough to smooth a 12-bit encoder's counts at 100 Hz."""
_SLACK = 0.05
"""Radians by which noise may make a joint seem to outrun its top rate."""


class RateEstimator:
    """The slope, at its end, of a parabola through the last `window` seconds of angles.

    It starts again from rest after a jump that no joint of `max_rate` (rad/s) can make.
    """

    def __init__(self, max_rate: float, window: float = WINDOW) -> None:
        self._max_rate, self._window = max_rate, window
        self._samples: deque[tuple[float, Array]] = deque(maxlen=300)

    def rates(self, time: float, angles: Array) -> Array:
        """The rates (rad/s), given the newest angles (rad) and their time (s)."""
        samples = self._samples
        if samples and time == samples[-1][0]:
            samples.pop()
        if samples:
            then, before = samples[-1]
            if np.abs(angles - before).max() > _SLACK + self._max_rate * (time - then):
                samples.clear()
        while samples and samples[-1][0] > time:
            samples.pop()
        samples.append((time, angles))
        while len(samples) > 3 and samples[0][0] < time - self._window:
            samples.popleft()
        if len(samples) == 1:
            return np.zeros_like(angles)
        times, rows = map(np.array, zip(*samples, strict=True))
        powers = np.vander(times - time, min(len(times), 3), increasing=True)
        slope = np.linalg.lstsq(powers, rows - angles, rcond=None)[0][1]
        return np.asarray(np.clip(slope, -self._max_rate, self._max_rate))

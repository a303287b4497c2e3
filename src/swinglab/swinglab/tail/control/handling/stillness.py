"""Whether a tail is at rest, from joint states that have noise."""

from collections import deque

import numpy as np

from swinglab.arrays import Array

_WINDOW = 0.5
"""The time over which the states are kept (s)."""
_FEWEST = 5
"""The states that are kept however old they are, and the parts in which angles are averaged."""
_SIGMAS = 4.0
_MEDIAN_STEP = 0.954
"""The median difference between two samples of white noise, in its standard deviations."""


class Stillness:
    """Tell it each joint state."""

    def __init__(self) -> None:
        self._states: deque[tuple[float, Array, Array]] = deque(maxlen=1000)

    def observe(self, time: float, angles: Array, rates: Array) -> None:
        states = self._states
        if states and time < states[-1][0]:
            states.clear()
        states.append((time, angles, rates))
        while len(states) > _FEWEST and states[1][0] <= time - _WINDOW:
            states.popleft()

    def rates(self, rest_rate: float) -> Array:
        """The newest rates, or zeros if none is over `rest_rate` by more than its noise (rad/s)."""
        if not self._states:
            return np.zeros(0)
        rates = np.array([each for _, _, each in self._states])
        steps = abs(np.diff(rates, axis=0)) if len(rates) >= _FEWEST else 0 * rates
        noise = np.median(steps, axis=0) / _MEDIAN_STEP
        is_moving = (abs(rates[-1]) > rest_rate + _SIGMAS * noise).any()
        return np.asarray(rates[-1] * is_moving)

    def has_settled(self, within: float) -> bool:
        """Whether each joint has stayed in a span of this many radians for the last half second."""
        states = self._states
        if len(states) < _FEWEST or states[-1][0] - states[0][0] < _WINDOW:
            return False
        parts = np.array_split(np.array([angles for _, angles, _ in states]), _FEWEST)
        return bool(np.ptp([part.mean(axis=0) for part in parts], axis=0).max() <= within)

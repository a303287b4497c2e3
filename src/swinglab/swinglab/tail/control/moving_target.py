"""Where a target that has been seen to move will be next."""

from collections import deque

import numpy as np

from swinglab.arrays import Array

_MEMORY = 0.5
_FORESIGHT = 1.4
"""For how many memories after the last sighting its motion is taken to go on."""
_FASTEST = 40.0
"""In jumps a second."""
_RIDGE = np.diag([0.0, 2e-4, 1e-3])
"""On its speed and acceleration, so that a few sightings are not carried far."""


class MovingTarget:
    """A parabola through the latest sightings. One that is `jump` metres off starts afresh.

    `pace` is the time that it takes to turn, over that of a target for the default tail.
    """

    def __init__(self, jump: float, pace: float) -> None:
        self._jump, self._memory = jump, _MEMORY * pace
        self._seen: deque[tuple[float, Array]] = deque(maxlen=500)

    def see(self, time: float, place: Array) -> None:
        if self._seen:
            last, there = self._seen[-1]
            if time < last:
                return
            if np.linalg.norm(place - there) > self._jump * (1 + _FASTEST * min(time - last, 0.1)):
                self._seen.clear()
        self._seen.append((time, place))
        while self._seen[0][0] < time - self._memory:
            self._seen.popleft()

    def predict(self, times: Array) -> Array:
        """A row of x, y, z for each time."""
        stamps, places = map(np.array, zip(*self._seen, strict=True))
        past = np.vander((stamps - stamps[-1]) / self._memory, 3, increasing=True)
        fit = np.linalg.solve(past.T @ past + _RIDGE, past.T @ places)
        ahead = np.clip((times - stamps[-1]) / self._memory, -1, _FORESIGHT)
        return np.asarray(np.vander(ahead, 3, increasing=True) @ fit)

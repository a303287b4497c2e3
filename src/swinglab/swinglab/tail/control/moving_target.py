"""Where a target that has been seen to move will be next."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array


@dataclass(frozen=True)
class TargetTuning:
    """How a target's motion is fitted and extrapolated.

    Args:
        memory: How far back the sightings count, for the default tail (s).
        foresight: For how many memories after the last sighting the motion is taken to go on.
        fastest: The speed above which a target has jumped and not moved (jumps/s).
        ridge: Weights that shrink the fitted place, speed and acceleration (no unit).
    """

    memory: float = 0.5
    foresight: float = 1.4
    fastest: float = 40.0
    ridge: tuple[float, float, float] = (0.0, 2e-4, 1e-3)


class MovingTarget:
    """A parabola through the latest sightings. One that is `jump` metres off starts afresh.

    `pace` is the time that it takes to turn, over that of a target for the default tail.
    """

    tuning = TargetTuning()

    def __init__(self, jump: float, pace: float) -> None:
        self._jump, self._memory = jump, self.tuning.memory * pace
        self._seen: deque[tuple[float, Array]] = deque(maxlen=500)

    def see(self, time: float, place: Array) -> None:
        if self._seen:
            last, there = self._seen[-1]
            if time < last:
                return
            furthest = self._jump * (1 + self.tuning.fastest * min(time - last, 0.1))
            if np.linalg.norm(place - there) > furthest:
                self._seen.clear()
        self._seen.append((time, place))
        while self._seen[0][0] < time - self._memory:
            self._seen.popleft()

    def predict(self, times: Array) -> Array:
        """A row of x, y, z for each time."""
        stamps, places = map(np.array, zip(*self._seen, strict=True))
        past = np.vander((stamps - stamps[-1]) / self._memory, 3, increasing=True)
        fit = np.linalg.solve(past.T @ past + np.diag(self.tuning.ridge), past.T @ places)
        ahead = np.clip((times - stamps[-1]) / self._memory, -1, self.tuning.foresight)
        return np.asarray(np.vander(ahead, 3, increasing=True) @ fit)

"""A vehicle's speed over the floor."""

import math
from collections.abc import Sequence


class Speedometer:
    """Takes the length of the velocity, so neither its axes nor a sideways part can mislead it."""

    def __init__(self) -> None:
        self._last: tuple[float, Sequence[float]] | None = None

    def reset(self) -> None:
        """Call this when the vehicle has been put somewhere else."""
        self._last = None

    def read(self, stamp: float, place: Sequence[float], velocity: Sequence[float]) -> float:
        """The speed (m/s). Some odometry leaves its velocity at zero, so the places then tell."""
        last, self._last = self._last, (stamp, place)
        if any(velocity) or last is None or stamp <= last[0]:
            return math.hypot(*velocity)
        return math.dist(place, last[1]) / (stamp - last[0])

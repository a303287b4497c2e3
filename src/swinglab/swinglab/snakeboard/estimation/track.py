"""The board's speed from its poses alone, with no model and no twist."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Odometry
from swinglab.snakeboard.model.scale import Scale


@dataclass(frozen=True)
class TrackTuning:
    """How a speed is fitted to poses."""

    window: float = 0.5
    """How much of the past the speed is the mean of (s)."""
    fewest_poses: int = 4
    """The window is longer if it would hold fewer poses than this."""
    noise_poses: int = 30
    """How many poses their noise is measured from."""
    least_jump: float = 0.05
    """A step that is this far from the usual one, besides noise, is a jump (board lengths)."""
    significance: float = 5.0
    """How many times the poses' median scatter may be noise."""


TUNING = TrackTuning()


class Track:
    """The latest poses, in the order of their times."""

    def __init__(self, scale: Scale) -> None:
        self._least_jump = TUNING.least_jump * scale.length
        self._times: deque[float] = deque()
        self._places: deque[complex] = deque()

    def add(self, odometry: Odometry) -> None:
        times = self._times
        if times and odometry.time < times[-1] + 1e-6:
            return
        times.append(odometry.time)
        self._places.append(complex(*odometry.pose[:2]))
        while len(times) > TUNING.noise_poses and times[0] < odometry.time - TUNING.window:
            times.popleft()
            self._places.popleft()

    @property
    def speed(self) -> float:
        """The slope of a line through the last places, once jumps are taken out of them (m/s)."""
        if len(self._times) < TUNING.fewest_poses:
            return 0.0
        times, places = np.array(self._times), np.array(self._places)
        if times[-1] - times[0] < TUNING.window / 2:
            return 0.0
        noise = TUNING.significance * _scatter(times, places)
        count = max(TUNING.fewest_poses, int((times >= times[-1] - TUNING.window).sum()))
        times, steps = times[-count:], np.diff(places[-count:])
        velocities = steps / np.diff(times)
        usual = complex(np.median(velocities.real), np.median(velocities.imag)) * np.diff(times)
        jumps = np.abs(steps - usual) > self._least_jump + noise + np.abs(usual) / 2
        places = np.append(0, np.where(jumps, usual, steps).cumsum())
        times = times - times.mean()
        return float(abs(times @ places) / (times @ times))


def _scatter(times: Array, places: Array) -> float:
    """The median distance of a place from the line between its two neighbours."""
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    return float(np.median(np.abs(places[:-2] + share * (places[2:] - places[:-2]) - places[1:-1])))

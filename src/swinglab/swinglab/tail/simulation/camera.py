"""A simulated camera that sees the tip of a tail with tendons."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.parameters import Parameters, parameter

_KEPT = 1000
"""The most sightings that wait to be fetched."""


@dataclass(frozen=True)
class Camera(Parameters):
    """The camera that sees the tip of a simulated tail with tendons. Other tails have none."""

    rate: float = parameter(
        30.0, "Hz", "Its frames in a second; 0 for no camera", at_least=0, at_most=1000
    )
    noise: float = parameter(
        0.001, "m", "Standard deviation of the tip's place along each axis", at_least=0, at_most=1
    )
    delay: float = parameter(
        0.04, "s", "How long after its stamp a sighting arrives", at_least=0, at_most=10
    )
    dropout: float = parameter(
        0.05, "", "The share of the frames in which the tip is not found", at_least=0, at_most=1
    )
    outliers: float = parameter(
        0.0, "", "The share in which something else is taken for the tip", at_least=0, at_most=1
    )


class Sighting(NamedTuple):
    """The tip was at `place`, as x, y, z (m), `age` seconds ago."""

    age: float
    place: Array


class Frames:
    """The frames that a camera has taken and not yet handed over. An outlier is within `reach`."""

    def __init__(self, camera: Camera, reach: float, seed: int) -> None:
        self._camera, self._reach = camera, reach
        self._random, self._due = np.random.default_rng((seed, 2)), 0.0
        self._taken: deque[tuple[float, Array]] = deque(maxlen=_KEPT)

    def expose(self, time: float, tip: Array) -> None:
        """Take a frame of the tip, if one is due."""
        camera, random = self._camera, self._random
        if not camera.rate or time < self._due - 1e-9:
            return
        self._due = max(self._due + 1 / camera.rate, time)
        place = tip + random.normal(0, camera.noise, 3)
        if random.random() < camera.outliers:
            place = random.uniform(-self._reach, self._reach, 3)
        if random.random() >= camera.dropout:
            self._taken.append((time, place))

    def arrived(self, now: float) -> list[Sighting]:
        """Hand over those whose delay has passed."""
        sightings = []
        while self._taken and self._taken[0][0] + self._camera.delay <= now + 1e-9:
            time, place = self._taken.popleft()
            sightings.append(Sighting(now - time, place))
        return sightings

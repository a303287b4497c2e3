"""Things that move, or that might, and where they are expected to be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array


class Movers(NamedTuple):
    """A row or a value for each, in the odometry's frame, as they were estimated at `time`.

    Attributes:
        places: The centres (m).
        velocities: Their velocities (m/s).
        radii: The circles that cover them (m).
        speed_errors: The standard deviation of each component of the velocity (m/s).
        unseen: For how long each has been out of sight (s).
        has_moved: Whether it has been seen to move. One that has not may be a post.
    """

    time: float
    places: Array
    velocities: Array
    radii: Array
    speed_errors: Array
    unseen: Array
    has_moved: NDArray[np.bool_]

    def paths(self, times: Array) -> Array:
        """Where each is at these times, if it keeps its velocity: movers by times by x and y."""
        spans = (times - self.time)[:, None]
        paths: Array = self.places[:, None] + self.velocities[:, None] * spans
        return paths


NOBODY = Movers(
    0.0,
    np.zeros((0, 2)),
    np.zeros((0, 2)),
    np.zeros(0),
    np.zeros(0),
    np.zeros(0),
    np.zeros(0, bool),
)

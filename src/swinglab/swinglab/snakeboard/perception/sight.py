"""The floor that the last scans show to be free, and where somebody could step onto it."""

import numpy as np

from swinglab.arrays import Array


class Sight:
    """What the last scans show."""

    edges: Array = np.zeros((0, 2))

    def sees(self, points: Array) -> Array:
        return np.ones(len(points), bool)

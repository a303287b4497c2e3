"""The covariances that the simulated odometry is published with."""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.estimation.covariance import LEAST_ERROR
from swinglab.snakeboard.model.board import Noise, State
from swinglab.snakeboard.simulation.sensors import Drift


class OdometrySpread:
    """What a driver could state that knows the size of its errors, but not their sign.

    It reckons the ride with the drift going either way, and takes the mean of the two squared
    errors. A loop may happen to cancel them, but the variance never shrinks.

    Attributes:
        twist: The covariance of the forward, sideways and turning speed.
    """

    def __init__(self, noise: Noise) -> None:
        self._drifts = Drift(noise.drift), Drift(-noise.drift)
        self._noise = _variances(noise.position, noise.heading)
        self._drifted = np.zeros(3)
        self.twist = np.diag(_variances(noise.speed, noise.turn_rate))

    def pose(self, truth: State) -> Array:
        """The covariance of x, y and heading, once the board has come to this pose."""
        pose = np.array(truth[:3])
        x, y, theta = np.mean([(each.reckon(pose) - pose) ** 2 for each in self._drifts], axis=0)
        self._drifted = np.maximum(self._drifted, (x + y, x + y, theta))
        return np.diag(self._noise + self._drifted)


def _variances(linear: float, angular: float) -> Array:
    variances: Array = np.maximum((linear, linear, angular), LEAST_ERROR) ** 2
    return variances

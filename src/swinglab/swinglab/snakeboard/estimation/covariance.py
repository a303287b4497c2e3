"""The covariances that go with a published pose and twist."""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.estimation.estimator import Estimate

LEAST_ERROR = 1e-3
"""No standard deviation is given as less than this, in SI units: a filter such as that of
robot_localization takes a variance of zero for an exact value."""
UNMEASURED = 1e6
"""The variance of an axis about which nothing is known."""
_DIRECTION_ERROR = 0.02
"""The steering's angles give the direction of the board's motion to about this share."""


class EstimateSpread:
    """The estimate's covariances, of x, y and heading and of the three speeds.

    The filter averages the odometry's noise away, but it follows its drift. So whatever the
    odometry's own variances have grown by is added to the filter's.
    """

    def __init__(self) -> None:
        self._least, self._growth = np.full(3, np.inf), np.zeros(3)

    def hear(self, variances: Array) -> None:
        """Take the odometry's variances of x, y and heading. Many drivers leave them at zero."""
        if ((variances > 0) & (variances < np.inf)).all():
            self._least = np.minimum(self._least, variances)
            self._growth = variances - self._least

    def of(self, estimate: Estimate) -> tuple[Array, Array]:
        along = estimate.direction * estimate.speed_error
        across = _DIRECTION_ERROR * np.linalg.norm(estimate.twist)
        return (
            estimate.covariance[:3, :3] + np.diag(self._growth + LEAST_ERROR**2),
            np.outer(along, along) + np.eye(3) * (across**2 + LEAST_ERROR**2),
        )

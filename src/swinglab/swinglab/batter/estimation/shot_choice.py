"""Choose calibration shots: each is the one that most lowers the variance of all the others."""

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.shot_filter import TUNING
from swinglab.batter.planning.plan import Plan, arrivals
from swinglab.batter.planning.table import Table
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError

_HEIGHTS = 11
_STEP = 0.1
"""Of each error's standard deviation, for the finite differences."""


def most_informative(parameters: BatterParameters, table: Table) -> tuple[float, float]:
    """The height to aim at, and the RMS miss that the belief's uncertainty leaves, both in m."""
    belief, ranges = table.belief, table.ranges()
    heights = [
        height
        for height in np.linspace(*parameters.heights, _HEIGHTS).tolist()
        if any(low <= height <= high for low, high in ranges)
    ]
    if not heights:
        raise InfeasibleError(f"none of `heights` is in reach, which is {table.describe_reach()}")
    steps = np.maximum(_STEP * belief.deviations, 1e-7)
    plans = [table.plan(height, learning=True) for height in heights]
    jacobian = np.array([_gradient(parameters, belief, plan, steps) for plan in plans])
    shared = jacobian @ belief.covariance @ jacobian.T
    variances = (
        np.diag(shared) + np.square([plan.scatter for plan in plans]) + TUNING.report_sigma**2
    )
    gains = np.sum(shared**2, axis=0) / variances
    return heights[int(gains.argmax())], float(np.sqrt(np.diag(shared).mean()))


def _gradient(parameters: BatterParameters, belief: Belief, plan: Plan, steps: Array) -> Array:
    """How the plan's arrival changes with each error; not at all where the ball would be lost."""
    errors = belief.mean + np.vstack((0 * steps, np.diag(steps)))
    heights = arrivals(parameters, plan, errors)
    return np.asarray(np.nan_to_num((heights[1:] - heights[0]) / steps, posinf=0, neginf=0))

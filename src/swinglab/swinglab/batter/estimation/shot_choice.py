"""Choose calibration shots: each is the one that most lowers the variance of all the others."""

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief, shot_deviations
from swinglab.batter.estimation.shot_filter import TUNING
from swinglab.batter.planning.table import Plan, Table
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError

_HEIGHTS = 11
_STEP = 0.1
"""Of each error's standard deviation, for the finite differences."""


def most_informative(
    parameters: BatterParameters, belief: Belief, table: Table
) -> tuple[float, float]:
    """The height to aim at, and the RMS miss that the belief's uncertainty leaves, both in m."""
    heights = [
        height
        for height in np.linspace(*parameters.heights, _HEIGHTS).tolist()
        if any(low <= height <= high for low, high in table.ranges)
    ]
    if not heights:
        raise InfeasibleError(f"none of `heights` is in reach, which is {table.describe_reach()}")
    noise = shot_deviations(parameters, table.timing)
    steps = np.maximum(_STEP * np.hypot(belief.deviations, noise), 1e-9)
    plans = map(table.plan, heights)
    jacobian = np.array([_gradient(parameters, belief, plan, steps) for plan in plans])
    shared = jacobian @ belief.covariance @ jacobian.T
    variances = np.diag(shared) + jacobian**2 @ noise**2 + TUNING.report_sigma**2
    gains = np.sum(shared**2, axis=0) / variances
    return heights[int(gains.argmax())], float(np.sqrt(np.diag(shared).mean()))


def _gradient(parameters: BatterParameters, belief: Belief, plan: Plan, steps: Array) -> Array:
    """How the plan's arrival changes with each error; not at all where the ball would be lost."""
    errors = belief.mean + np.vstack((0 * steps, np.diag(steps)))
    heights = plan.stroke.predict(parameters, errors, plan.delay, plan.from_beam)[:, 0, 0]
    return np.asarray(np.nan_to_num((heights[1:] - heights[0]) / steps, posinf=0, neginf=0))

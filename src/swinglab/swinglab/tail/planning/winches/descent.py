"""Gauss-Newton steps from several starts at once, since a small batch costs as much as one."""

from collections.abc import Callable, Iterator

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.planning.least_squares import Linearised, squares, trial_steps
from swinglab.tail.planning.winches.tuning import TUNING

_TRIALS = 8


def descents(residuals: Callable[[Array], Array], starts: Array) -> Iterator[tuple[Array, Array]]:
    """Yield where each row of `starts` has got to, and its sum of squares, after each step.

    `residuals` takes rows of unknowns, and gives a column for each. Where that is not finite, no
    step is taken.
    """
    points, unknowns = starts.copy(), starts.shape[1]
    costs, active = np.full(len(points), np.inf), np.arange(len(points))
    nudges = TUNING.difference_step * np.eye(unknowns + 1, unknowns, -1)

    def around(changes: Array) -> Array:
        with np.errstate(all="ignore"):
            rows = residuals((points[active, None] + changes).reshape(-1, unknowns))
        return rows.reshape(len(rows), len(active), -1)

    def steps(rows: Array) -> Array:
        jacobian = (rows[:, 1:] - rows[:, :1]) / TUNING.difference_step
        linear = Linearised(
            *(np.where(np.isfinite(each), each, 0) for each in (rows[:, 0], jacobian))
        )
        return trial_steps(linear, _TRIALS, TUNING.longest_step).T

    for _ in range(TUNING.most_steps):
        with np.errstate(all="ignore"):
            tried = np.array([steps(rows) for rows in around(nudges).swapaxes(0, 1)])
            found = squares(around(tried))
        points[active] += tried[np.arange(len(active)), found.argmin(axis=1)]
        costs[active] = found.min(axis=1)
        yield points.copy(), costs.copy()
        active = active[costs[active] < (1 - TUNING.least_gain) * found[:, 0]]
        if not len(active):
            return

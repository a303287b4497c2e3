"""Find where a small change of one parameter changes the ride in kind.

The thesis looked through a picture of each run. These two rules read the runs' end points.
"""

import itertools

import numpy as np

from swinglab.snakeboard.studies.sweep.result import Sweep

_REAL_TRAVEL = 0.25
_ABRUPT = 0.5


def reversals(sweep: Sweep) -> list[float]:
    """The values at which the direction of travel along x turns round.

    On both sides x must reach a quarter of the sweep's largest, so a ripple about 0 is no reversal.
    """
    (values,), x = sweep.axes.values(), sweep.measure("x")
    crossings = np.flatnonzero((x[:-1] > 0) != (x[1:] > 0))
    reach = [np.abs(stretch).max() for stretch in np.split(x, crossings + 1)]
    return [
        float(values[i] + (values[i + 1] - values[i]) * x[i] / (x[i] - x[i + 1]))
        for i, sides in zip(crossings, itertools.pairwise(reach), strict=True)
        if min(sides) >= _REAL_TRAVEL * max(reach)
    ]


def jumps(sweep: Sweep) -> list[float]:
    """The values at which one step has moved the end point by over half the longest journey."""
    (values,), ends = sweep.axes.values(), sweep.measure("x") + 1j * sweep.measure("y")
    abrupt = np.abs(np.diff(ends)) > _ABRUPT * np.abs(ends).max()
    return [float(value) for value in values[1:][abrupt]]

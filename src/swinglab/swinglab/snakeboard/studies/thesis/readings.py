"""How findings are read from the outcomes of experiments.

The thesis found bifurcations in a picture of each run. `reversals` and `jumps` read end points.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.studies.sweep.result import Sweep

_STRAIGHT = 0.05
"""A curve is linear if no point is further from its best line than this share of its range."""
_REAL_TRAVEL = 0.25
_ABRUPT = 0.5


def final(measure: str) -> Callable[[Sequence[Ride]], float]:
    return lambda rides: float(getattr(rides[0].final, measure))


def sign(measure: str, run: int, words: tuple[str, str]) -> Callable[[Sequence[Ride]], str]:
    """The first word if the run's final measure is positive, and else the second."""
    return lambda rides: words[0] if getattr(rides[run].final, measure) > 0 else words[1]


def largest_x(sweep: Sweep) -> float:
    return sweep.largest("x")[1].x


def best(parameter: str) -> Callable[[Sweep], float]:
    """The parameter's value where x is largest."""
    return lambda sweep: sweep.largest("x")[0][parameter]


def first_peak(sweep: Sweep) -> float | None:
    """The first value after which x falls."""
    (values,) = sweep.axes.values()
    return next(map(float, values[:-1][np.diff(sweep.measure("x")) < 0]), None)


def linearity(measure: str) -> Callable[[Sweep], str]:
    def read(sweep: Sweep) -> str:
        (values,), curve = sweep.axes.values(), sweep.measure(measure)
        line = np.polyval(np.polyfit(values, curve, 1), values)
        return "linear" if np.abs(curve - line).max() <= _STRAIGHT * np.ptp(curve) else "non-linear"

    return read


def doubles_back(rides: Sequence[Ride]) -> float | None:
    """When the first ride, having made a metre, first loses ground along x."""
    ride = rides[0]
    losing = (np.diff(ride.x) < 0) & (ride.x[1:] > 1)
    return next(map(float, ride.times[1:][losing]), None)


def radius(ride: Ride) -> float:
    """The radius of the circle that fits the path best."""
    terms = np.c_[2 * ride.x, 2 * ride.y, np.ones_like(ride.x)]
    x, y, rest = np.linalg.lstsq(terms, ride.x**2 + ride.y**2, rcond=None)[0]
    return float(np.sqrt(rest + x**2 + y**2))


def mean_speeds(rides: Sequence[Ride]) -> list[float]:
    """The first ride's mean speed in its first quarter and in its last."""
    first, *_, last = np.array_split(rides[0].v, 4)
    return [float(first.mean()), float(last.mean())]


def row(index: int, table: Array) -> list[float] | None:
    return None if np.isnan(table[index]).any() else [float(each) for each in table[index]]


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

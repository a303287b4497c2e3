"""How findings are read from the outcomes of experiments."""

from collections.abc import Callable, Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.studies.sweep.result import Sweep

_STRAIGHT = 0.05
"""A curve is linear if no point is further from its best line than this share of its range."""


def final(measure: str, run: int = 0) -> Callable[[Sequence[Ride]], float]:
    return lambda rides: float(getattr(rides[run].final, measure))


def sign(measure: str, run: int, words: tuple[str, str]) -> Callable[[Sequence[Ride]], str]:
    """The first word if the run's final measure is positive, and else the second."""
    return lambda rides: words[0] if final(measure, run)(rides) > 0 else words[1]


def largest_x(sweep: Sweep) -> float:
    return sweep.largest("x")[1].x


def best(parameter: str) -> Callable[[Sweep], float]:
    """The parameter's value where x is largest."""
    return lambda sweep: sweep.largest("x")[0][parameter]


def first_peak(sweep: Sweep) -> float | None:
    """The first value after which x falls."""
    (values,) = sweep.axes.values()
    return next(map(float, values[:-1][np.diff(sweep.measure("x")) < 0]), None)


def first_reaching(distance: float) -> Callable[[Sweep], float | None]:
    """The first value at which x is at least `distance`."""

    def read(sweep: Sweep) -> float | None:
        (values,) = sweep.axes.values()
        return next(map(float, values[sweep.measure("x") >= distance]), None)

    return read


def x_at(value: float) -> Callable[[Sweep], float]:
    return lambda sweep: float(
        np.interp(value, next(iter(sweep.axes.values())), sweep.measure("x"))
    )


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

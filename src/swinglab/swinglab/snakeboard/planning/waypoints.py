"""Places that a ride passes on its way, and whether a track has passed them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.model.board import MAX_COORDINATE
from swinglab.snakeboard.simulation.ride import Ride

MAX_WAYPOINTS = 1000


def checked_via(via: ArrayLike) -> Array:
    """Waypoints as rows of x and y, or an InputError that says what is wrong with them."""
    try:
        points = np.array(via, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("each waypoint must be two numbers, x and y") from None
    if points.shape == (0,):
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError("each waypoint must be two numbers, x and y")
    checked("the number of waypoints", len(points), "", at_most=MAX_WAYPOINTS)
    for number, point in enumerate(points.tolist(), 1):
        for axis, value in zip("xy", point, strict=True):
            name = f"waypoint {number}'s {axis}"
            checked(name, value, "m", at_least=-MAX_COORDINATE, at_most=MAX_COORDINATE)
    return points


class Pass(NamedTuple):
    """Where a track comes nearest to a waypoint: at which row, with a fraction, and how near."""

    row: float
    miss: float


def passes(track: Array, via: Array, tolerance: float) -> list[Pass]:
    """How a track, whose rows begin with x and y, passes the waypoints one after the other.

    The list ends before the first waypoint that the track does not come within `tolerance` of.
    """
    places = track[:, :2] @ (1, 1j)
    steps = np.append(np.diff(places), 0)
    found: list[Pass] = []
    first = 0
    for point in via @ (1, 1j):
        offsets, ahead = point - places[first:], steps[first:]
        shares = np.clip((offsets * ahead.conj()).real / (np.abs(ahead) ** 2 + 1e-30), 0, 1)
        gaps = np.abs(offsets - shares * ahead)
        if not (near := gaps <= tolerance).any():
            break
        entry = int(np.argmax(near))
        leaving = entry + int(np.argmin(np.append(near[entry:], False)))
        nearest = entry + int(np.argmin(gaps[entry:leaving]))
        found.append(Pass(float(first + nearest + shares[nearest]), float(gaps[nearest])))
        first += entry
    return found


class Passing(NamedTuple):
    """A waypoint (m), and the moment at which the board's centre was nearest to it (s, m, m/s)."""

    x: float
    y: float
    time: float
    miss: float
    speed: float


def passings(ride: Ride, via: Array, tolerance: float) -> list[Passing]:
    """How a ride passed each waypoint, also if it did not come within the `tolerance`."""
    while len(found := passes(np.c_[ride.x, ride.y], via, tolerance)) < len(via):
        tolerance *= 1.2
    rows, at = np.arange(len(ride.times)), [each.row for each in found]
    times, speeds = (np.interp(at, rows, column) for column in (ride.times, ride.speed))
    table = np.c_[via, times, [each.miss for each in found], speeds]
    return [Passing(*row) for row in table.tolist()]

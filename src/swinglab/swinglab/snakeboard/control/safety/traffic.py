"""What the lidar adds to the check of a command: the movers, and how far the board can see."""

import math
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.perception.movers import NOBODY, Movers
from swinglab.snakeboard.perception.sight import Sight
from swinglab.snakeboard.perception.sweep import Mask


@dataclass(frozen=True)
class TrafficTuning:
    """People do not scale with the board, so these are in SI units."""

    harmless_speed: float = 0.1
    """A board whose centre is slower than this does not run into anybody."""
    margin: float = 0.1
    """The gap that is kept from a mover's predicted place, at first."""
    margin_growth: float = 0.1
    """How fast that gap grows with the age of the prediction, besides the velocity's error."""
    longest_growth: float = 2.0
    """For how long it grows."""
    largest_speed_error: float = 0.3
    """A velocity that is less sure than this does not widen the gap further."""
    blur: float = 0.15
    """So near to a known obstacle, the scan's noise hides what is free."""


TUNING = TrafficTuning()


@dataclass(frozen=True)
class Traffic:
    """`radius` is the board's. Without a lidar nobody is there, and `sight` is None."""

    radius: float
    movers: Movers = NOBODY
    sight: Sight | None = None
    floor: Map | None = None

    def gaps(self, times: Array, track: Array) -> Array:
        """From the board's edge to each mover's (m): a row for each, and a column for each time."""
        offsets = self.movers.paths(times) - track
        gaps: Array = np.linalg.norm(offsets, axis=2) - self.movers.radii[:, None] - self.radius
        return gaps

    def margins(self, times: Array) -> Array:
        """The gaps to keep, in the same form."""
        movers = self.movers
        errors = np.minimum(movers.speed_errors, TUNING.largest_speed_error)
        growth = (TUNING.margin_growth + errors) * movers.has_moved
        ages = np.clip(times - movers.time, 0, TUNING.longest_growth)
        margins: Array = TUNING.margin * (1 + movers.has_moved[:, None]) / 2 + np.outer(
            growth, ages
        )
        return margins

    def discs(self, times: Array) -> Array:
        """Where the board's centre should not be: x, y and a radius, by time and then by mover."""
        radii = self.margins(times) + self.movers.radii[:, None] + self.radius
        return np.dstack((self.movers.paths(times), radii)).transpose(1, 0, 2)

    def nearest(self, times: Array, track: Array, walkers: bool = False) -> tuple[float, str]:
        """The least gap along a track (m), and the mover that leaves it, in words.

        With `walkers`, only those count that have been seen to move.
        """
        counts = self.movers.has_moved | (not walkers)
        gaps = np.where(counts, self.gaps(times, track).min(axis=1), math.inf)
        if not counts.any():
            return math.inf, ""
        index = np.argmin(gaps)
        (x, y), moves = self.movers.places[index], self.movers.has_moved[index]
        kind = "something that moves" if moves else "something that is not on the map"
        return float(gaps[index]), f"{kind} near ({x:.1f}, {y:.1f})"

    def hidden(self, track: Array) -> Mask:
        """For each step of a track, whether the board's leading edge is then out of sight."""
        steps = np.diff(track, axis=0)
        lengths = np.hypot(*steps.T)
        hidden = np.zeros(len(steps), bool)
        if self.sight:
            edges = track[1:] + steps * (self.radius / np.maximum(lengths, 1e-9))[:, None]
            hidden |= ~self.sight.sees(edges) & (lengths > 1e-4 * self.radius)
            if hidden.any() and self.floor:
                room = self.floor.clearance(edges[hidden])
                hidden[hidden] = (room > TUNING.blur) | (room == 0)
        return hidden

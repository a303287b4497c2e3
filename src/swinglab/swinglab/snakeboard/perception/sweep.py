"""A scan's beams on the floor: where each began, what it hit, and how far it showed free space.

Throughout this package a place on the floor is a complex number, x + iy.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.perception.tuning import TUNING

Places = NDArray[np.complex128]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A value for each beam, anticlockwise, in the odometry's frame.

    Attributes:
        bearings: The directions, which rise from beam to beam without wrapping (rad).
        free: How far each beam shows free space. A lost one has the lesser of its neighbours' (m).
        hit: Whether it ended on something at that range.
        lost: Whether it is one of a few without a return, between beams that have one.
        unsure: Whether it is one of many that gave 0 or NaN, which may or may not mean no return.
        step: The angle between two beams (rad).
        closed: Whether the beams go all the way round.
        centre: Where the board was in the middle of the sweep.
        turn_rate: How fast it turned (rad/s).
    """

    times: Array
    origins: Places
    bearings: Array
    free: Array
    hit: Mask
    lost: Mask
    unsure: Mask
    step: float
    closed: bool
    centre: complex
    turn_rate: float

    @cached_property
    def origin(self) -> complex:
        """Where the lidar was in the middle of the sweep."""
        return complex(self.origins[len(self.origins) // 2])

    @cached_property
    def directions(self) -> Places:
        return np.exp(1j * self.bearings)

    @cached_property
    def ends(self) -> Places:
        ends: Places = self.origins + self.free * self.directions
        return ends

    @cached_property
    def time(self) -> float:
        """That of the last beam."""
        return float(max(self.times[0], self.times[-1]))

    @cached_property
    def tolerances(self) -> Array:
        """How far from the truth each beam's end may be (m)."""
        near, growth = TUNING.tolerance
        return near + (growth + TUNING.timing_error * abs(self.turn_rate)) * self.free

    def moved(self, shift: complex, turn: float) -> "Sweep":
        """The same, turned about the board and then shifted."""
        origins = (self.origins - self.centre) * np.exp(1j * turn) + self.centre + shift
        return replace(self, origins=origins, bearings=self.bearings + turn)

    def depth(self, places: Places) -> Array:
        """How far the two beams beside each place went on past it; negative if it is hidden (m)."""
        origins: complex | Places = self.origin
        first, bounds = self.bearings[0], self._passed
        for _ in range(2):  # The second round allows for the board's motion during the sweep.
            rays = places - origins
            after = np.searchsorted(self.bearings, (np.angle(rays) - first) % math.tau + first)
            origins = self.origins.take(after, mode="clip")
        depths: Array = bounds[after] - np.abs(places - origins)
        return depths

    def sees_through(self, places: Places, width: float, margin: float) -> Mask:
        """Whether the beams went `margin` past each place, and past those `width` to each side."""
        rays = places - self.origin
        ranges = np.abs(rays) + 1e-9
        aside = 1j * rays / ranges * (width + TUNING.pose_noise[1] * ranges)
        depths = self.depth(np.concatenate((places, places + aside, places - aside)))
        clear: Mask = depths.reshape(3, -1).min(axis=0) > margin
        return clear

    def gaps(self, places: Places) -> Array:
        """How far each place is from the nearest return (m)."""
        gaps: Array = self._returns.query(as_rows(places))[0]
        return gaps

    @cached_property
    def _returns(self) -> KDTree:
        return KDTree(as_rows(self.ends[self.hit]), balanced_tree=False, compact_nodes=False)

    @cached_property
    def _passed(self) -> Array:
        """How far the space between each beam and the one before it is known to be free."""
        free = np.where(self.lost, 0.0, self.free)
        seam = min(free[0], free[-1]) if self.seamless else 0.0
        return np.concatenate(([seam], np.minimum(free[:-1], free[1:]), [seam]))

    @property
    def seamless(self) -> bool:
        """Whether the last beam meets the first. A board that turns may open a gap between them."""
        gap = math.tau - (self.bearings[-1] - self.bearings[0])
        return bool(self.closed and gap < self.step + TUNING.dropout[1])


def as_rows(places: Places) -> Array:
    return np.ascontiguousarray(places, complex).view(float).reshape(-1, 2)


def beam_times(scan: Scan) -> Array:
    return scan.time + scan.beam_time * np.arange(len(scan.ranges), dtype=float)


def place_scan(scan: Scan, poses: Array, radius: float, gives_infinity: bool) -> Sweep:
    """Lay a scan out on the floor.

    Args:
        scan: The scan.
        poses: The board's x, y and heading at each beam's time.
        radius: The circle that holds the board's own body (m).
        gives_infinity: Whether the lidar is known to give infinity for no return. If so, 0 and NaN
            show nothing.

    Raises:
        InputError: If the scan can show nothing, with the reason.
    """
    if not math.hypot(*scan.mount[2, :2]) <= TUNING.steepest:
        raise InputError("the lidar is tilted too far to see along the floor")
    rays = scan.mount[:3, :2] @ (np.cos(scan.angles), np.sin(scan.angles))
    bearings, lever = np.arctan2(rays[1], rays[0]), complex(*scan.mount[:2, 3])
    turns = (np.diff(bearings) + math.pi) % math.tau - math.pi
    bearings[1:] = bearings[0] + turns.cumsum()
    step = abs(bearings[-1] - bearings[0]) / len(turns)
    if not (step > 1e-5 and ((turns >= 0).all() or (turns <= 0).all())):
        raise InputError("the scan's angles neither rise nor fall")
    closed = step * len(bearings) > math.tau - TUNING.dropout[1]

    ranges, level = np.asarray(scan.ranges, float), np.hypot(rays[0], rays[1])
    reach = np.minimum(_useful_ranges(scan, rays[2]) * level, TUNING.reach)
    invalid = np.isnan(ranges) | (ranges == 0)
    silent = invalid | (ranges >= scan.range_max)
    returned = ~silent & (ranges >= max(scan.range_min, 0.0))
    free = np.where(returned, ranges, 0.0) * level
    returned &= np.abs(lever + free * np.exp(1j * bearings)) > TUNING.body_margin * radius
    hit = returned & (free < reach)
    shares = np.where(invalid, 0.0 if gives_infinity else TUNING.unsure_reach, silent)
    free = np.minimum(np.where(returned, free, shares * min(scan.range_max, 1e3)), reach)
    lost = _bridge(free, silent, invalid & gives_infinity, step, closed)
    if not free.any():
        raise InputError("no beam of the scan shows anything outside the board")

    times, places = beam_times(scan), poses[:, 0] + 1j * poses[:, 1]
    origins = places + lever * np.exp(1j * poses[:, 2])
    turn_rate = (poses[-1, 2] - poses[0, 2]) / (times[-1] - times[0] or math.inf)
    order = slice(None, None, 1 if bearings[-1] > bearings[0] else -1)
    unsure = invalid & ~lost & (free > 0)
    return Sweep(
        times[order],
        origins[order],
        np.maximum.accumulate((bearings + poses[:, 2])[order]),
        free[order],
        hit[order],
        lost[order],
        unsure[order],
        step,
        closed,
        complex(places[len(places) // 2]),
        turn_rate,
    )


def _useful_ranges(scan: Scan, climbs: Array) -> Array:
    """The range at which each beam meets the floor or passes over people's heads."""
    height, (lowest, highest) = scan.mount[2, 3], TUNING.heights
    # A lidar that is said to be at the floor's height has a frame whose height is not known.
    drop = height - min(lowest, height / 4) if height > lowest else math.inf
    room = np.where(climbs < 0, drop, max(highest - height, lowest))
    ranges: Array = np.minimum(room / (np.abs(climbs) + 1e-12), scan.range_max)
    return ranges


def _bridge(free: Array, silent: Mask, invalid: Mask, step: float, closed: bool) -> Mask:
    """Find the lost beams, and give each the lesser range of its neighbours in `free`."""
    lost, count = np.zeros(len(free), bool), len(free)
    most = max(TUNING.dropout[0], TUNING.dropout[1] / step)
    for missing in (invalid, silent):
        gaps, kept = np.flatnonzero(missing), np.flatnonzero(~missing)
        if len(gaps) and len(kept):
            ends = (kept[-1] - count, kept[0] + count) if closed else (-1, count)
            bounds, after = (
                np.concatenate(([ends[0]], kept, [ends[1]])),
                np.searchsorted(kept, gaps),
            )
            short = bounds[after + 1] - bounds[after] <= most + 1
            sides = kept.take((after - 1, after), mode="wrap" if closed else "clip")
            free[gaps[short]], lost[gaps[short]] = free[sides].min(axis=0)[short], True
    return lost

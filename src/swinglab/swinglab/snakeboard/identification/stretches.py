"""Cutting a log into the short stretches that the fit predicts, each from its own start."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import median_filter
from scipy.signal import savgol_filter

from swinglab.arrays import Array
from swinglab.fitting.problem import split
from swinglab.snakeboard.identification.logs import BoardLog
from swinglab.snakeboard.model.board import STAMP_OFFSETS
from swinglab.snakeboard.model.scale import Scale
from swinglab.trajectory import Trajectory

# Lengths and times without a unit are in the board's own (see `model.scale`).
_DURATION, _LEAST_SECONDS, _FEWEST_POSES = 3.0, 2.0, 6
_KNOT_SPACING = 0.02
_SMOOTHING = 0.2
"""A quartic through this much of the encoders' readings gives the joints' angles and rates."""
_LONGEST_SILENCE = 0.25
"""The joints' motion cannot be told across a longer gap in their readings."""
_JUMP = 0.2
"""A step between two poses that differs by this much from the steps around it was not ridden."""
_LEAST_MOTION = 0.1
_MOST_POSES = 90


@dataclass(frozen=True, eq=False)
class Stretch:
    """A few seconds of a log, without a gap or a jump.

    Args:
        log: The log that it is from.
        stamps: The poses' stamps (s).
        poses: Their x, y and heading, which is not wrapped.
        joints: The smoothed encoders, at every time at which one of those poses may have been true.
    """

    log: BoardLog
    stamps: Array
    poses: Array
    joints: Trajectory


def stretches(log: BoardLog, scale: Scale) -> Iterator[Stretch]:
    """The stretches in which both the joints and the board move.

    A board that moves with its joints still may be being pushed or carried, and one that stays
    put while they move may be being held.
    """
    earliest, latest = -STAMP_OFFSETS[1], -STAMP_OFFSETS[0]
    for stamps, poses in _runs(log, scale):
        for piece in split(stamps, max(_DURATION * scale.time, _LEAST_SECONDS)):
            rows = slice(piece.start, piece.stop, -((piece.start - piece.stop) // _MOST_POSES))
            first, last = np.searchsorted(log.times, stamps[rows][[0, -1]] + (earliest, latest))
            around = slice(max(first - 1, 0), last + 1)
            times, angles = log.times[around], log.angles[around]
            if min(len(times), len(stamps[rows])) < _FEWEST_POSES:
                continue
            moves = (
                np.ptp(angles, axis=0).max(),
                np.ptp(_in_units(poses[rows], scale), axis=0).max(),
            )
            is_heard = np.diff(times).max() <= max(_LONGEST_SILENCE * scale.time, 0.15)
            if is_heard and min(moves) > _LEAST_MOTION:
                yield Stretch(log, stamps[rows], poses[rows], _smoothed(times, angles, scale))


def _in_units(poses: Array, scale: Scale) -> Array:
    return poses / (scale.length, scale.length, 1)


def _runs(log: BoardLog, scale: Scale) -> Iterator[tuple[Array, Array]]:
    """The poses between one jump and the next, without the copies that some publishers send."""
    covered = (log.stamps >= log.times[0] + STAMP_OFFSETS[1]) & (
        log.stamps <= log.times[-1] + STAMP_OFFSETS[0]
    )
    is_new = np.diff(log.poses, axis=0, prepend=np.nan).any(axis=1)
    stamps, poses = log.stamps[covered & is_new], log.poses[covered & is_new]
    if len(stamps) < _FEWEST_POSES:
        return
    poses[:, 2] = np.unwrap(poses[:, 2])
    steps, spans = np.diff(_in_units(poses, scale), axis=0), np.diff(stamps)[:, None]
    surprises = np.abs(steps - spans * median_filter(steps / spans, size=(5, 1))).max(axis=1)
    jumps = np.flatnonzero(surprises > _JUMP + 4 * np.median(surprises)) + 1
    for first, end in itertools.pairwise([0, *jumps.tolist(), len(stamps)]):
        yield stamps[first:end], poses[first:end]


def _smoothed(times: Array, angles: Array, scale: Scale) -> Trajectory:
    period = min(float(np.median(np.diff(times))), _KNOT_SPACING * scale.time)
    even = np.linspace(times[0], times[-1], round((times[-1] - times[0]) / period) + 1)
    rows, period = CubicSpline(times, angles)(even), even[1] - even[0]
    window = 2 * round(_SMOOTHING * scale.time / period / 2 - 0.5) + 1
    positions, rates = (savgol_filter(rows, window, 4, order, period, axis=0) for order in (0, 1))
    knots = slice(None, None, max(round(_KNOT_SPACING * scale.time / period), 1))
    return Trajectory(even[knots], positions[knots], rates[knots])

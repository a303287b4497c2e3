"""Cuts logs into segments, and simulates all of them at once in the kernel's lanes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.fitting.problem import Segment, split
from swinglab.tail.identification.logs import TailLog
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.rollout import Rollouts
from swinglab.trajectory import Trajectory

LONGEST_DELAY: float = dict(Tail.specs()["delay"].bounds)["<="]

_SEGMENT = 1.25
_SETTLING = 0.15
"""The seconds at a segment's start that are not compared, while its first state's error fades."""
_STATE_READINGS = 7
"""A cubic through this many readings gives a segment's first angles and rates."""
_LEAST_MOTION = 0.01
"""Targets that move by less than this in a segment teach nothing (rad)."""
_STATE_ERRORS = 0.003, 0.1
"""How wrong a segment's first angles (rad) and rates (rad/s) may well be."""
_UNNOTICED = 1e-3
"""An effect whose root sum of squares over a segment is less than this does not matter (rad)."""
_TARGET_PERIOD = 0.005
_RECORD_PERIOD = 0.004


class _Start(NamedTuple):
    """The state from which a segment is simulated, and its log's targets."""

    time: float
    angles: Array
    rates: Array
    targets: Trajectory


def segments_of(log: TailLog) -> list[Segment]:
    """The pieces of a log in which the servos' targets are known, and move."""
    known = log.times >= log.targets.times[0]
    times, angles = log.times[known], log.angles[known]
    segments = []
    for rows in split(times, _SEGMENT):
        piece, measured = times[rows], angles[rows]
        moves = np.ptp(log.targets.sample(piece), axis=0).max() > _LEAST_MOTION
        if len(piece) < 2 * _STATE_READINGS or not moves:
            continue
        middle = _STATE_READINGS // 2
        early = piece[:_STATE_READINGS] - piece[middle]
        state = np.polynomial.polynomial.polyfit(early, measured[:_STATE_READINGS], 3)
        start = _Start(piece[middle], state[0], state[1], log.targets)
        compared = piece >= max(start.time, piece[0] + _SETTLING)
        segments.append(Segment(piece[compared], measured[compared], start, log.name))
    return segments


class Batch:
    """Some segments, made ready to be simulated on one tail after another."""

    def __init__(self, segments: Sequence[Segment], step: float) -> None:
        starts: list[_Start] = [each.data for each in segments]
        elapsed = [each.times - each.data.time for each in segments]
        self._stride = max(1, round(_RECORD_PERIOD / step))
        samples = math.floor(max(map(np.max, elapsed)) / (step * self._stride)) + 1
        self._steps = samples * self._stride
        times = np.arange(0, LONGEST_DELAY + self._steps * step + _TARGET_PERIOD, _TARGET_PERIOD)
        values, rates = (
            np.dstack([s.targets.sample(s.time - LONGEST_DELAY + times, order) for s in starts])
            for order in (0, 1)
        )
        self._drive = Drive(times, values, rates)
        self._states = np.array([np.append(each.angles, each.rates) for each in starts])
        lengths = [len(each) for each in elapsed]
        self._lanes, self._ends = np.repeat(range(len(starts)), lengths), np.cumsum(lengths)[:-1]
        share, rows = np.modf(np.concatenate(elapsed) / (step * self._stride))
        self._share, self._rows = share[:, None], rows.astype(int)

    def simulate(self, tail: Tail, offsets: Array | float = 0.0) -> Motion:
        """Each segment is one rollout. `offsets` are added to its first angles and rates."""
        angles, rates = np.split((self._states + offsets).T, 2)
        rollouts = Rollouts(tail, angles, rates, count=len(self._states), workers=1)
        since = tail.servo_delay - LONGEST_DELAY
        return rollouts.advance(self._drive, self._steps, self._stride, since)

    def predict(self, tail: Tail, offsets: Array | float = 0.0) -> list[Array]:
        """Each segment's angles at the times of its readings."""
        angles = self.simulate(tail, offsets).angles
        before, after = (angles[rows, :, self._lanes] for rows in (self._rows, self._rows + 1))
        with np.errstate(invalid="ignore", over="ignore"):  # The solver deals with a divergence.
            return np.split(before + self._share * (after - before), self._ends)

    def transients(self, tail: Tail) -> list[Array]:
        """For each segment, orthonormal rows that span the effects of a wrong first state."""
        offsets = np.diag(np.repeat(_STATE_ERRORS, tail.dof))
        changes = [
            [(a - b).ravel() / 2 for a, b in zip(*pair, strict=True)]
            for pair in ((self.predict(tail, each), self.predict(tail, -each)) for each in offsets)
        ]
        bases = (
            np.linalg.svd(np.nan_to_num(rows, posinf=0, neginf=0), full_matrices=False)
            for rows in zip(*changes, strict=True)
        )
        return [rows[sizes > _UNNOTICED] for _, sizes, rows in bases]

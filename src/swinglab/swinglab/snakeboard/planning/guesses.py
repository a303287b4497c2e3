"""First guesses for the optimiser: along a route, forwards or backwards, with a resonance gait.

Everything is in the board's own units (`model.scale`).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d

from swinglab.arrays import Array
from swinglab.snakeboard.model.scale import STROKE
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED
from swinglab.snakeboard.planning.path import arc_lengths
from swinglab.snakeboard.planning.shaping import ease, opposed
from swinglab.snakeboard.planning.transcription import DT, PUSH, WIDTH

STEP = 0.1
_BLOCK = 4
"""The number of steps is a multiple of this, so that problems of one size are used again."""
_TURN_TIME = 1.5
_TURN_RATE = 1.2
"""The mean rate at which a board can turn from waypoint to waypoint."""
_FEWEST_STEPS = 4
"""A ride has so many steps before its first waypoint, and after its last."""
_SHORT = 0.2
"""On a way that is shorter than this, the board need not turn to face along it."""
_AMPLITUDES = (0.57, 0.4)
"""Of the platforms and the rotor, as shares of their ranges."""


class Pace(NamedTuple):
    """What the board can do: its mean acceleration and braking, its top speed, and its ranges."""

    speeding: float
    slowing: float
    top: float
    platform_angle: float
    rotor_angle: float


class Guess(NamedTuple):
    """`effort` ranks guesses. The last row of `stages` has the goal's heading, unwrapped.

    `knots` are the rows that lie on the aims for waypoints, and `way` is -1 if it rides backwards.
    """

    effort: float
    stages: Array
    knots: tuple[int, ...]
    way: int


def guesses(
    start: Array, route: Array, aims: NDArray[np.intp], heading: float, parked: Array, pace: Pace
) -> list[Guess]:
    """The most promising first. `aims` are the rows of the route that the board must pass."""
    options = [
        _guess(start, route, aims, heading, parked, pace, way, hand)
        for way in (1, -1)
        for hand in (1, -1)
    ]
    return sorted(options, key=lambda guess: guess.effort)


def _guess(
    start: Array,
    route: Array,
    aims: NDArray[np.intp],
    heading: float,
    parked: Array,
    pace: Pace,
    way: int,
    hand: int,
) -> Guess:
    legs = np.diff(route, axis=0)
    marks = arc_lengths(route)
    length = marks[-1]
    tangents = np.unwrap(np.arctan2(way * legs[:, 1], way * legs[:, 0]))
    first = math.remainder(tangents[0] - start[2], math.tau)
    last = math.remainder(heading - tangents[-1], math.tau)
    if length < _SHORT:
        last = math.remainder(heading - start[2], math.tau) - first
    tangents += start[2] + first - tangents[0]

    carried = way * start[SPEED] * math.cos(first / 2) ** 2
    wasted = abs(start[SPEED]) - max(carried, 0)
    both = 1 / pace.speeding + 1 / pace.slowing
    peak = min(pace.top, math.sqrt((2 * length + max(carried, 0) ** 2 / pace.speeding) / both))
    rise = abs(peak - carried) / pace.speeding
    fall = max(peak, carried) / pace.slowing
    cruise = max(0.0, length - rise * (peak + carried) / 2 - fall * peak / 2) / max(peak, 1e-9)
    duration = max(rise + cruise + fall + 0.4 * STROKE, 1.4 * STROKE) + wasted / pace.slowing / 2
    bends = np.abs(np.diff(tangents, prepend=tangents[0])) * (len(aims) > 0)
    duration = max(duration, bends.sum() / _TURN_RATE)
    count = _BLOCK * math.ceil(duration / STEP / _BLOCK)
    t = np.linspace(0, duration, count + 1)

    speed = np.minimum(max(carried, 0) + pace.speeding * t, pace.slowing * (duration - t))
    speed = np.minimum(speed, pace.top)
    along = cumulative_trapezoid(speed, t, initial=0)
    speed, along = (each * length / along[-1] for each in (speed, along))
    leaving, arriving = (1 - ease(each / _TURN_TIME) for each in (t, duration - t))
    tangent = np.interp(along, (marks[:-1] + marks[1:]) / 2, tangents)
    tangent = gaussian_filter1d(tangent, 2, mode="nearest")
    stages = np.zeros((count + 1, WIDTH))
    stages[:, :2] = np.column_stack([np.interp(along, marks, axis) for axis in route.T])
    stages[:, 2] = tangent - first * leaving + last * arriving
    stages[-1, 2] = tangents[-1] + last
    direct = start[2] + (stages[-1, 2] - start[2]) * ease(t / duration)
    stages[:, 2] += (direct - stages[:, 2]) * math.exp(-length / _SHORT)
    stages[:, SPEED] = way * speed + (start[SPEED] - way * speed[0]) * leaving

    wave = hand * math.copysign(1, first) * way * np.sin(np.pi * t / STROKE * 1.2)
    wave *= 1 - arriving
    pushing = np.tanh(3 * np.gradient(stages[:, SPEED], t) / pace.speeding)
    swing = _AMPLITUDES[0] * pace.platform_angle / np.maximum(1, speed)
    stages[:, ANGLES] = opposed(swing * wave, _AMPLITUDES[1] * pace.rotor_angle * pushing * wave)
    stages[:, ANGLES] *= 1 - np.outer(leaving, np.abs(start[ANGLES]) / np.pi * 2).clip(max=1)
    stages[:, ANGLES] += np.outer(leaving, start[ANGLES]) + np.outer(arriving, parked)
    stages[:, RATES] = np.gradient(stages[:, ANGLES], t, axis=0)
    stages[:, PUSH] = np.gradient(stages[:, RATES], t, axis=0)
    stages[:, DT] = t[1]
    turns = abs(first) + abs(last) + (hand > 0)
    if len(route) == 2 and abs(first + last) > math.pi + 1e-9:  # which winds the heading round
        turns += 2
    if not len(aims):
        return Guess(duration + 0.3 * turns, stages, (), way)
    stages, knots = _with_knots_at(np.interp(marks[aims], along, t), t, stages)
    stages[list(knots), :2] = route[aims]
    return Guess(duration + 0.3 * turns, stages, knots, way)


def _with_knots_at(times: Array, t: Array, stages: Array) -> tuple[Array, tuple[int, ...]]:
    """The stages of the times `t` again, in even steps between knots at `times`, and those rows."""
    ends = np.hstack((0, times, t[-1]))
    counts = np.maximum(np.round(np.diff(ends) / STEP), 2)
    counts[[0, -1]] = np.maximum(counts[[0, -1]], _FEWEST_STEPS)
    rows = np.append(0, np.cumsum(counts)).astype(int)
    new = np.interp(np.arange(rows[-1] + 1), rows, ends)
    stages = np.column_stack([np.interp(new, t, column) for column in stages.T])
    stages[:, DT] = np.append(np.diff(new), new[-1] - new[-2])
    return stages, tuple(rows[1:-1].tolist())

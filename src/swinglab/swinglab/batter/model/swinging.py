"""Whole swings, compiled by Numba: as a rig corrects them, as they were logged, and their hits.

The notation is that of `physics`. A motion has a row of encoder angles and rates for each
`MOTION_STEP`, and a launch is the place of a hit along the bat and the ball's state after it.
"""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.contract import CORRECTION_PERIOD, PATH_TERMS, Correction
from swinglab.batter.model.constants import Constants
from swinglab.batter.model.physics import (
    MOTION_STEP,
    arrival_height,
    bias_torques,
    compiled,
    step_arm,
    strike,
)
from swinglab.batter.model.rig import Pair

UNCORRECTED = Correction(1.0, 0.0, 0.0, (0.0,) * 2 * PATH_TERMS, (0.0,) * 4, (0.0,) * 5)
_ROWS_PER_PERIOD = round(CORRECTION_PERIOD / MOTION_STEP)


@compiled
def correct(c: Correction, time: float, angles: Pair, limits: Pair, estimates: Array) -> None:
    """End a period of a correction, in which the encoders read `angles` on average.

    `estimates` has a row for each motor, and starts as zeros: its lead over the path, the rate of
    that, the current that would explain its surplus of torque, and the current to add. The
    firmware's `correction.cpp` does the same.
    """
    share, first, second = (time - CORRECTION_PERIOD / 2) / c.duration, 0.0, 0.0
    for term in range(PATH_TERMS):
        first, second = first * share + c.path[term], second * share + c.path[PATH_TERMS + term]
    for motor in range(2):
        lead, rate, surplus, extra = estimates[motor]
        push = extra + surplus
        lead, rate = lead + rate + push / 2, rate + push
        seen = c.inertia[2 * motor] * (angles[0] - first)
        surprise = seen + c.inertia[2 * motor + 1] * (angles[1] - second) - lead
        lead += c.gains[0] * surprise
        rate += c.gains[1] * surprise
        surplus += c.gains[2] * surprise
        room = c.room * limits[motor] if c.quiet <= time < c.duration else 0.0
        extra = min(max(-surplus - c.gains[3] * lead - c.gains[4] * rate, -room), room)
        estimates[motor] = lead, rate, surplus, extra


@compiled
def _swing(
    m: Constants, pose: Array, shares: Pair, stops: Pair, c: Correction, noise: Array, motion: Array
) -> float:
    q1, q2 = pose[0] + m.zero1, pose[1] + m.zero2
    hold1, hold2 = bias_torques(m, q1, q2, 0.0, 0.0)
    arm = q1, q2, 0.0, 0.0, hold1 / m.gain1, hold2 / m.gain2
    end, estimates = math.inf, np.zeros((2, 4))
    for row in range(len(motion)):
        motion[row] = arm[0] - m.zero1, arm[1] - m.zero2, arm[2], arm[3]
        for joint in range(2):
            left = shares[joint] * (stops[joint] - motion[row, joint])
            rate = shares[joint] * motion[row, 2 + joint]
            if rate > 0 and 0 <= left < rate * MOTION_STEP * 1.5:
                end = min(end, row * MOTION_STEP + left / rate)
        period, within = divmod(row, _ROWS_PER_PERIOD)
        if period and not within and period <= len(noise):
            middle, error = motion[row - _ROWS_PER_PERIOD // 2], noise[period - 1]
            seen = middle[0] + error[0], middle[1] + error[1]
            correct(c, period * CORRECTION_PERIOD, seen, (m.limit1, m.limit2), estimates)
        power = min(max(end / MOTION_STEP - row, 0.0), 1.0)
        u1, u2 = shares[0] * m.limit1 + estimates[0, 3], shares[1] * m.limit2 + estimates[1, 3]
        arm = step_arm(m, arm, power * u1, power * u2, MOTION_STEP)
    return end


@compiled
def swings(
    models: Constants,
    poses: Array,
    shares: Pair,
    stops: Pair,
    c: Correction,
    noise: Array,
    rows: int,
) -> tuple[Array, Array]:
    """Each model's motion from its held pose through a swing and its coast.

    `shares` are the signed shares of the motors' limits. `noise` has the encoders' mean errors in
    each of the correction's periods, and no periods for a swing without one. Also returns when the
    power ends, which is never if no stop angle is reached.
    """
    motions, ends = np.empty((len(models), rows, 4)), np.empty(len(models))
    for n in range(len(models)):
        ends[n] = _swing(models[n], poses[n], shares, stops, c, noise[n], motions[n])
    return motions, ends


@compiled
def replay(m: Constants, pose: Pair, currents: Array) -> Array:
    """The encoders' angles from rest on, under the mean `currents` that flowed in each step."""
    angles = np.empty((len(currents) + 1, 2))
    angles[0] = pose
    arm = pose[0] + m.zero1, pose[1] + m.zero2, 0.0, 0.0, 0.0, 0.0
    for row in range(len(currents)):
        i1, i2 = currents[row]
        arm = step_arm(m, (arm[0], arm[1], arm[2], arm[3], i1, i2), i1, i2, MOTION_STEP)
        angles[row + 1] = arm[0] - m.zero1, arm[1] - m.zero2
    return angles


@compiled
def launches(models: Constants, motions: Array, drop_times: Array) -> Array:
    """A launch for each model and each of its drop times. Its place is NaN if the bat misses."""
    found = np.empty((*drop_times.shape, 5))
    for n in range(len(models)):
        for index in range(drop_times.shape[1]):
            along, ball = strike(models[n], motions[n], drop_times[n, index])
            found[n, index] = along, ball[0], ball[1], ball[2], ball[3]
    return found


@compiled
def arrivals(drag: float, launches: Array, distance: float) -> Array:
    """Each launch's `arrival_height`, or NaN for a ball that was missed."""
    heights = np.empty(launches.shape[:2])
    for n, index in np.ndindex(heights.shape):
        along, x, y, vx, vy = launches[n, index]
        ball = x, y, vx, vy, 0.0
        heights[n, index] = along if math.isnan(along) else arrival_height(drag, ball, distance)
    return heights

"""The extended Kalman filter's two steps, compiled. Everything is in the board's own units.

The state is x, y, theta and p; the friction; gravity along x and y; the logarithms of how far the
length, the rotor's inertia and the rest's inertia are off, each per unit mass; how far the two
steering zeros are from the stated ones; the wheels' half track; how much older a pose is than its
stamp; and a gyro's bias.
"""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.estimation.tuning import TUNING
from swinglab.snakeboard.model.equations import (
    Constants,
    body_gravity,
    direction,
    exact_rates,
    friction_share,
)
from swinglab.snakeboard.model.step import follow, recoil

MOMENTUM, FRICTION, GRAVITY, SHAPE, ZEROS = 3, 4, slice(5, 7), slice(7, 10), slice(10, 12)
TRACK, STAMP, BIAS = 12, 13, 14
SIZE = BIAS + 1
GYRO = 6
"""The sensors are numbered: x, y, theta, forward, sideways and turning speed, and the gyro."""

_DIFFERENCE_STEP = 1e-6
# Numba cannot read a dataclass, so the kernels have the tuning as constants.
_SLIP, _HEADING_SLIP, _JOLT = TUNING.slip_noise, TUNING.heading_slip, TUNING.momentum_noise
_ROLLING, _DRIFTS, _MAX_SHAPE = TUNING.rolling_speed, TUNING.drifts, TUNING.max_shape_error
_MEMORY, _OUTLIER, _MAX_ZERO = TUNING.sensor_memory, TUNING.outlier, TUNING.max_zero_error
_DATING_RATE, _TRACKS = TUNING.dating_rate, TUNING.half_tracks


@register_jitable
def learned(nominal: Constants, mean: Array, friction: float) -> Constants:
    rotor = nominal.rotor * math.exp(mean[8])
    return Constants(
        nominal.half_length * math.exp(mean[7]),
        rotor + (nominal.inertia - nominal.rotor) * math.exp(mean[9]),
        rotor,
        nominal.platform,
        mean[5],
        mean[6],
        nominal.normal_gravity,
        max(friction, 0.0),
        nominal.front_zero + mean[10],
        nominal.back_zero + mean[11],
        mean[TRACK],
    )


@njit(cache=True, nogil=True, error_model="numpy")
def predict(
    nominal: Constants, mean: Array, covariance: Array, before: Array, after: Array, dt: float
) -> None:
    """Advance both in place, while the joints go between two rows of angles and rates."""
    c = learned(nominal, mean, mean[FRICTION])
    end = follow(c, mean, before, after, dt)
    w, later = mean[MOMENTUM] - recoil(c, before), end[MOMENTUM] - recoil(c, after)
    # A board that friction holds tells nothing of how strong the friction or the slope is.
    rolling = abs(w) > _ROLLING + 3 * math.sqrt(covariance[MOMENTUM, MOMENTUM])
    e, _, drag = direction(c, before[:3], before[3:])
    along, across = body_gravity(c, math.cos(mean[2]), math.sin(mean[2]))
    held = not rolling and abs(along * e[0] + across * e[1]) < drag
    jacobian, free = np.eye(SIZE), follow(learned(nominal, mean, 0.0), mean, before, after, dt)
    for j in range(2, TRACK):
        if j != FRICTION and not (held and 5 <= j <= 6):
            mean[j] += _DIFFERENCE_STEP
            nudged = follow(learned(nominal, mean, 0.0), mean, before, after, dt)
            mean[j] -= _DIFFERENCE_STEP
            for i in range(4):
                jacobian[i, j] = (nudged[i] - free[i]) / _DIFFERENCE_STEP
    if rolling and w * later > 0:
        _, _, drag = direction(learned(nominal, mean, 1.0), before[:3], before[3:])
        loss, share = -math.copysign(drag * dt, w), friction_share(c, e, before[3:], w)
        mean[TRACK] += _DIFFERENCE_STEP
        change = friction_share(learned(nominal, mean, 0.0), e, before[3:], w) - share
        mean[TRACK] -= _DIFFERENCE_STEP
        jacobian[MOMENTUM, FRICTION] = loss * share
        jacobian[MOMENTUM, TRACK] = loss * c.friction * change / _DIFFERENCE_STEP
    for i in range(4):
        mean[i] = end[i]

    spread = np.zeros((SIZE, SIZE))
    for i in range(SIZE):
        for j in range(SIZE):
            for k in range(SIZE):
                spread[i, j] += jacobian[i, k] * covariance[k, j]
    for i in range(SIZE):
        for j in range(i + 1):
            total = 0.0
            for k in range(SIZE):
                total += spread[i, k] * jacobian[j, k]
            covariance[i, j] = covariance[j, i] = total
    slip = _SLIP[0] + _SLIP[1] * abs(w)
    jolt = _JOLT[0] + _JOLT[1] * abs(w) + _JOLT[2] * abs(later - w) / dt
    way = math.sqrt(abs(w))  # The floor changes from place to place, not with time.
    friction, gravity, shape, zero, stamp, bias = _DRIFTS
    floor = friction * way, gravity * way, gravity * way
    board = shape, shape, shape, zero, zero, 0.0, stamp
    noise = (slip, slip, _HEADING_SLIP * slip, jolt, *floor, *board, bias)
    for i in range(SIZE):
        covariance[i, i] += noise[i] ** 2 * dt * (way if 7 <= i < BIAS else 1.0)


@register_jitable
def _expected(nominal: Constants, mean: Array, joints: Array, age: float, sensor: int) -> float:
    """Odometry is true at a time that may differ a little from the filter's, as STAMP says."""
    c, ahead = learned(nominal, mean, 0.0), (age - mean[STAMP]) * (sensor != GYRO)
    slopes, _, _, _ = exact_rates(c, joints[:3], joints[3:6], joints[6:], mean[2], mean[MOMENTUM])
    if sensor < 3:
        return float(mean[sensor] + slopes[sensor] * ahead)
    then = np.empty(6)
    for j in range(6):
        then[j] = joints[j] + joints[3 + j] * ahead
    e, _, _ = direction(c, then[:3], then[3:])
    speed = (mean[MOMENTUM] + slopes[MOMENTUM] * ahead - recoil(c, then)) * e[min(sensor - 3, 2)]
    return float(speed + mean[BIAS] * (sensor == GYRO))


@njit(cache=True, nogil=True, error_model="numpy")
def correct(
    nominal: Constants,
    mean: Array,
    covariance: Array,
    joints: Array,
    age: float,
    first: int,
    values: Array,
    noise: Array,
) -> None:
    """Take in the `values` of the sensors from number `first` on, and learn how noisy they are.

    `joints` holds angles, rates and accelerations. The filter's time is `age` before the stamp.
    `noise` has a row for each sensor: its variance, its last innovation, and its count so far.
    Variances come from the change between innovations, which an error of the model hardly affects.
    """
    jacobian, gains = np.empty(SIZE), np.empty(SIZE)
    for sensor in range(first, first + len(values)):
        expected = _expected(nominal, mean, joints, age, sensor)
        innovation = values[sensor - first] - expected
        if sensor == 2:
            innovation = (innovation + math.pi) % math.tau - math.pi
        variance, last, count = noise[sensor, 0], noise[sensor, 1], noise[sensor, 2]
        if count:
            variance += ((innovation - last) ** 2 / 2 - variance) / min(count / 2 + 2, _MEMORY)
        noise[sensor, 0], noise[sensor, 1], noise[sensor, 2] = variance, innovation, count + 1
        for j in range(SIZE):
            mean[j] += _DIFFERENCE_STEP
            jacobian[j] = (
                _expected(nominal, mean, joints, age, sensor) - expected
            ) / _DIFFERENCE_STEP
            mean[j] -= _DIFFERENCE_STEP
        total = variance + 1e-6
        for i in range(SIZE):
            gains[i] = 0.0
            for j in range(SIZE):
                gains[i] += covariance[i, j] * jacobian[j]
            total += jacobian[i] * gains[i]
        total = max(total, innovation**2 / _OUTLIER**2)
        stamp, doubt = mean[STAMP], covariance[STAMP, STAMP]
        for i in range(SIZE):
            mean[i] += gains[i] * innovation / total
            for j in range(SIZE):
                covariance[i, j] -= gains[i] * gains[j] / total
        # Only the joints' motion dates a pose. Without it, the offset is allowed for, not learned.
        if max(abs(joints[3]), abs(joints[4]), abs(joints[5])) < _DATING_RATE:
            mean[STAMP], covariance[STAMP, STAMP] = stamp, doubt
    confine(mean, covariance)


@register_jitable
def confine(mean: Array, covariance: Array) -> None:
    """Move to the likeliest state whose friction is possible, and keep the model near its own."""
    excess = mean[FRICTION] - min(max(mean[FRICTION], 0.0), 1.0)
    for i in range(SIZE):
        mean[i] -= excess * covariance[i, FRICTION] / covariance[FRICTION, FRICTION]
    for j in range(7, TRACK):
        most = _MAX_SHAPE if j < 10 else _MAX_ZERO
        mean[j] = min(max(mean[j], -most), most)
    mean[TRACK] = min(max(mean[TRACK], _TRACKS[0]), _TRACKS[1])


@njit(cache=True, nogil=True, error_model="numpy")
def coast(c: Constants, board: Array, times: Array, joints: Array) -> Array:
    """The state of `model.step` at the last time, from x, y, theta and p at the first."""
    state = np.empty(10)
    for i in range(4):
        state[i] = board[i]
    for k in range(1, len(times)):
        if times[k] > times[k - 1] + 1e-6:
            end = follow(c, state, joints[k - 1], joints[k], times[k] - times[k - 1])
            for i in range(4):
                state[i] = end[i]
    state[MOMENTUM] -= recoil(c, joints[-1])
    for i in range(6):
        state[4 + i] = joints[-1, i]
    return state

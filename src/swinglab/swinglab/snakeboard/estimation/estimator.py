"""The board's pose, momentum and model, from joint states and whatever locates it."""

import bisect
import dataclasses
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Gyro, Joints, Odometry, Reading
from swinglab.snakeboard.estimation import kalman
from swinglab.snakeboard.estimation.track import Track
from swinglab.snakeboard.estimation.tuning import TUNING
from swinglab.snakeboard.model.board import GRAVITY, Board, Ground, Limits, State
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.model.step import ANGLES, POSE, RATES, SPEED


class Estimate(NamedTuple):
    """`state` is that of `model.step`. `covariance` is of its first four values."""

    time: float
    state: Array
    covariance: Array
    c: Constants

    @property
    def pose(self) -> State:
        return State(*self.state[POSE].tolist())._replace(v=float(self.twist[0]))

    @property
    def direction(self) -> Array:
        return np.array(direction(self.c, self.state[ANGLES], self.state[RATES])[0])

    @property
    def twist(self) -> Array:
        """The forward, sideways and turning speed."""
        twist: Array = self.state[SPEED] * self.direction
        return twist

    @property
    def speed_error(self) -> float:
        """The standard deviation of w (m/s)."""
        return math.sqrt(self.covariance[SPEED, SPEED])


class Estimator:
    """Filters each measurement at the time of its stamp, and predicts from there to the present."""

    def __init__(self, board: Board, limits: Limits) -> None:
        self._board, self._scale = board, Scale.of(board, limits)
        self._nominal = self._scale.constants(Constants.of(board))
        self._units = np.array(self._scale.state)
        speed, time = self._scale.speed, self._scale.time
        self._sensor_units = np.array([*self._units[POSE], speed, speed, 1 / time, 1 / time])
        floor = TUNING.friction_prior, TUNING.gravity_prior, TUNING.gravity_prior
        prior = *[TUNING.state_prior] * 4, *floor, *TUNING.shape_prior, TUNING.bias_prior
        self._mean, self._covariance = np.zeros(kalman.SIZE), np.diag(np.square(prior))
        self._noise = np.tile([TUNING.sensor_prior**2, 0.0, 0.0], (kalman.GYRO + 1, 1))
        self.recent: deque[Odometry] = deque(maxlen=2000)
        """The last odometry, as it came."""
        self.reset()

    def reset(self) -> None:
        """Forget where the board is, and keep what has been learned."""
        self._history: list[tuple[float, Array]] = []
        """The joints, from the filter's own time on."""
        self._waiting: list[Odometry | Gyro] = []
        self.ready = False
        """Whether the board has been located."""
        self.located_at = -math.inf
        """The time of the last pose that was used."""
        self._track = Track(self._scale)
        self._doubted = False
        self._estimate: Estimate | None = None
        self.recent.clear()

    def hear(self, reading: Reading) -> None:
        self.hear_joints(reading.joints)
        for odometry in reading.odometry:
            self.measure(odometry)

    def hear_joints(self, joints: Joints) -> None:
        if self._history and abs(joints.time - self._history[-1][0]) > 2 * TUNING.max_age:
            self.reset()
        if not self._history or joints.time > self._history[-1][0]:
            row = np.append(joints.angles, joints.rates * self._scale.time)
            self._history.append((joints.time, row))
            self._catch_up()

    def measure(self, measurement: Odometry | Gyro) -> None:
        bisect.insort(self._waiting, measurement, key=lambda each: each.time)
        del self._waiting[:-5000]
        if isinstance(measurement, Odometry) and self._history:
            self._catch_up()

    def _catch_up(self) -> None:
        """A gyro's samples wait for the odometry of their time, which may come later."""
        now, self._estimate = self._history[-1][0], None
        due = [
            each.time for each in self._waiting if isinstance(each, Odometry) and each.time <= now
        ]
        until = max([now - TUNING.max_age, *due])
        while self._waiting and self._waiting[0].time <= until:
            measurement = self._waiting.pop(0)
            if measurement.time >= self._history[0][0] - 1e-6:
                self._advance(measurement.time)
                self._correct(measurement)
        self._advance(until)

    def _advance(self, time: float) -> None:
        history, unit = self._history, self._scale.time
        while len(history) > 1 and time > history[0][0] + 1e-6:
            (start, before), (end, after) = history.pop(0), history[0]
            if end > time + 1e-6:
                share = (time - start) / (end - start)
                between = before + share * (after - before)
                bend = (before[3:] - after[3:]) * share * (1 - share)
                between[:3] += bend * (end - start) / unit / 2
                end, after = time, between
                history.insert(0, (end, after))
            if self.ready:
                dt = (end - start) / unit
                kalman.predict(self._nominal, self._mean, self._covariance, before, after, dt)

    def _correct(self, measurement: Odometry | Gyro) -> None:
        if isinstance(measurement, Gyro):
            first, values = kalman.GYRO, np.array([measurement.turning]) / self._sensor_units[-1]
        else:
            _, pose, twist = measurement
            values = pose if twist is None else np.append(pose, twist)
            first, values = 0, values / self._sensor_units[: len(values)]
            self._track.add(measurement)
            if not self._believes(values):
                return
            self.located_at = measurement.time
            self.recent.append(measurement)
        if self.ready:
            joints = self._history[0][1]
            kalman.correct(
                self._nominal, self._mean, self._covariance, joints, first, values, self._noise
            )

    def _believes(self, values: Array) -> bool:
        """One pose that jumps is dropped. At a second, the filter starts again from there."""
        x, y, theta = values[POSE] - self._mean[POSE]
        gaps = np.abs([x, y, math.remainder(theta, math.tau)])
        errors = np.sqrt(self._noise[:3, 0] + self._covariance.diagonal()[:3])
        jumped = bool((gaps > TUNING.jump + 6 * errors).any())
        if not self.ready or (jumped and self._doubted):
            self._mean[:4] = *values[:3], 0
            self._covariance[:4] = self._covariance[:, :4] = 0
            self._covariance[:4, :4] = TUNING.state_prior**2 * np.eye(4)
            self._noise[:, 2] = 0
            self.ready, jumped = True, False
            self.recent.clear()
        self._doubted = jumped
        return not jumped

    def seen_coasting(self, speed: float, acceleration: float, error: float) -> None:
        """With the joints still, w has kept one sign and changed at this rate, ± `error`.

        By itself the filter learns nothing of a floor that it believes to be holding the board.
        """
        state, unit = self.estimate.state, self._scale.speed / self._scale.time
        c = kalman.learned(self._nominal, self._mean, 1.0)
        e, _, drag = direction(c, state[ANGLES], state[RATES])
        way, jacobian = complex(*e[:2]) * np.exp(1j * state[2]), np.zeros(kalman.SIZE)
        jacobian[kalman.FRICTION] = -math.copysign(drag, speed)
        jacobian[kalman.GRAVITY] = way.real, way.imag
        gains = self._covariance @ jacobian
        total = jacobian @ gains + (error / unit) ** 2 + TUNING.negligible**2
        change = gains * (acceleration / unit - jacobian @ self._mean) / total
        self._mean[kalman.FRICTION :] += change[kalman.FRICTION :]
        self._covariance -= np.outer(gains, gains) / total
        kalman.confine(self._mean, self._covariance)
        self._mean[kalman.MOMENTUM], self._estimate = speed / self._scale.speed, None

    @property
    def measured_speed(self) -> float:
        """The speed over the ground (m/s), from the last half second of poses and nothing else.

        A jump in the poses does not count. It is 0 until there are enough of them.
        """
        return self._track.speed

    @property
    def estimate(self) -> Estimate:
        """At the time of the last joint state."""
        if self._estimate is None:
            times, rows = (np.array(each) for each in zip(*self._history, strict=True))
            mean, scale, units = self._mean, self._scale, self._units
            c = kalman.learned(self._nominal, mean, mean[kalman.FRICTION])
            state = kalman.coast(c, mean, (times - times[0]) / scale.time, rows) * units
            covariance = self._covariance[:4, :4] * np.outer(units[:4], units[:4])
            covariance[[0, 1], [0, 1]] += covariance[3, 3] * (times[-1] - times[0]) ** 2
            c = Scale(1 / scale.length, 1 / scale.time).constants(c)
            self._estimate = Estimate(float(times[-1]), state, covariance, c)
        return self._estimate

    @property
    def board(self) -> Board:
        """The board as it has been found to behave."""
        if np.abs(self._mean[kalman.SHAPE]).max() < 10 * TUNING.negligible:
            return self._board
        board, c = self._board, self.estimate.c
        mass = board.rotor_inertia / c.rotor
        rest = max(mass * (c.inertia - c.rotor - 2 * c.platform), board.body_inertia / 10)
        return dataclasses.replace(
            board,
            mass=min(max(mass, 1e-3), 1e4),
            half_length=min(max(c.half_length, 1e-3), 10),
            body_inertia=min(rest, 1e4),
            platform_inertia=mass * c.platform,
            radius=board.footprint,
        )

    @property
    def ground(self) -> Ground:
        """The friction and slope that have been found."""
        c = self.estimate.c
        slope = min(math.hypot(c.gravity_x, c.gravity_y) / GRAVITY, 0.5)
        uphill = math.atan2(-c.gravity_y, -c.gravity_x)
        friction, slope = (each * (each > TUNING.negligible) for each in (c.friction, slope))
        return Ground(friction, slope, uphill)

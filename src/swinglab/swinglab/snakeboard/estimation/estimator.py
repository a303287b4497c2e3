"""The board's pose, momentum and model, from joint states and whatever locates it."""

import bisect
import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Gyro, Joints, Odometry, Reading
from swinglab.snakeboard.estimation import kalman
from swinglab.snakeboard.estimation.cross_checks import GyroCheck, TwistCheck
from swinglab.snakeboard.estimation.track import Track
from swinglab.snakeboard.estimation.trail import Trail
from swinglab.snakeboard.estimation.tuning import TUNING
from swinglab.snakeboard.model.board import (
    GRAVITY,
    JOINTS,
    MAX_ZERO,
    STAMP_OFFSETS,
    Board,
    Ground,
    Limits,
    Offsets,
    State,
    perturbed,
)
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.model.step import ANGLES, POSE, RATES, SPEED

_LATE = {
    Odometry: "poses are left out because they come too late, or after newer ones",
    Gyro: "the IMU's samples are left out because they come after the pose of their time",
}
_FROZEN = "the odometry's pose has stopped changing at speed: it is frozen, or the board is blocked"
_WILD = "poses are left out because they are far from those before and after them"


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


class Jump(NamedTuple):
    """A break in the poses, after which the board may not be where they say. `reason` tells it."""

    time: float
    reason: str


class Estimator:
    """Filters each measurement at the time when it was true, and predicts on to the present.

    A twist or a gyro is used only once the poses have borne it out, and until they contradict it.

    Attributes:
        jump: The latest break in the poses. A job that was running then must not go on.
        starts: How often the filter has started from a pose, as it does after each such break.
        listeners: Each is told of every joint state and measurement, just as it came.
        dropped: The reasons for which measurements have been left out, in words.
        recent: The last odometry that was used, at its true time, without any twist that was not.
    """

    def __init__(self, board: Board, limits: Limits, offsets: Offsets = Offsets()) -> None:
        self._board, self._scale, self._stated = board, Scale.of(board, limits), offsets
        self._nominal = self._scale.constants(Constants.of(board, offsets=offsets))
        self._units = np.array(self._scale.state)
        speed, time = self._scale.speed, self._scale.time
        self._sensor_units = np.array([*self._units[POSE], speed, speed, 1 / time, 1 / time])
        floor = TUNING.friction_prior, TUNING.gravity_prior, TUNING.gravity_prior
        wear = (
            TUNING.zero_prior,
            TUNING.zero_prior,
            TUNING.track_prior[1],
            TUNING.stamp_prior / time,
        )
        prior = *[TUNING.state_prior] * 4, *floor, *TUNING.shape_prior, *wear, TUNING.bias_prior
        self._prior, self._mean = np.diag(np.square(prior)), np.zeros(kalman.SIZE)
        self._twists, self._gyro = TwistCheck(self._scale), GyroCheck(self._scale)
        self.jump: Jump | None = None
        self.starts = 0
        self.dropped: set[str] = set()
        self.listeners: list[Callable[[Joints | Odometry | Gyro], object]] = []
        self.recent: deque[Odometry] = deque(maxlen=2000)
        self._unlearn()
        self.reset()

    def _unlearn(self) -> None:
        """Forget what has been learned of the floor, the board and the sensors."""
        self._mean[kalman.FRICTION :], self._covariance = 0, self._prior.copy()
        self._mean[kalman.TRACK] = TUNING.track_prior[0]
        self._mean[kalman.STAMP] = self._stated.stamp / self._scale.time
        self._noise = np.tile([TUNING.sensor_prior**2, 0.0, 0.0], (kalman.GYRO + 1, 1))
        self.recent.clear()

    def reset(self) -> None:
        """Forget where the board is, and keep what has been learned."""
        self._history: list[tuple[float, Array]] = []
        """The joints, from the filter's own time on."""
        self._pushes = np.zeros(3)
        """Their accelerations just before that time."""
        self._waiting: list[tuple[float, Odometry | Gyro]] = []
        """Measurements, in the order of the times at which they are taken to have been true."""
        self._newest_stamp = -math.inf
        self.ready = False
        """Whether the board has been located."""
        self.located_at = -math.inf
        """The stamp of the last pose that was used."""
        self._track, self._trail = Track(self._scale), Trail()
        self._last: Odometry | None = None
        self._last_gap = np.zeros(3)
        """How far the last pose that was used lay from the filter's, once that was corrected."""
        self._doubted, self._leeway = False, 0.0
        self._estimate: Estimate | None = None
        self.recent.clear()

    def hear(self, reading: Reading) -> None:
        self.hear_joints(reading.joints)
        for odometry in reading.odometry:
            self.measure(odometry)

    def hear_joints(self, joints: Joints) -> None:
        for listener in self.listeners:
            listener(joints)
        if self._history and abs(joints.time - self._history[-1][0]) > 2 * TUNING.max_age:
            self.reset()
        if not self._history or joints.time > self._history[-1][0]:
            row = np.append(joints.angles, joints.rates * self._scale.time)
            self._history.append((joints.time, row))
            self._catch_up()

    def measure(self, measurement: Odometry | Gyro) -> None:
        for listener in self.listeners:
            listener(measurement)
        time = measurement.time
        if isinstance(measurement, Odometry):
            time -= self._stamp_offset
        bisect.insort(self._waiting, (time, measurement), key=lambda each: each[0])
        del self._waiting[:-5000]
        if isinstance(measurement, Odometry) and self._history:
            self._catch_up()

    def _catch_up(self) -> None:
        """A gyro's samples wait for the odometry of their time, which may come later."""
        now, self._estimate = self._history[-1][0], None
        due = [time for time, each in self._waiting if isinstance(each, Odometry) and time <= now]
        until = max([now - TUNING.max_age, *due])
        while self._waiting and self._waiting[0][0] <= until:
            time, measurement = self._waiting.pop(0)
            is_newest = isinstance(measurement, Odometry) and measurement.time > self._newest_stamp
            leeway = TUNING.extrapolation if is_newest and self.ready else 1e-6
            if time >= self._history[0][0] - leeway:
                self._advance(time)
                self._correct(time, measurement)
            elif self.ready:
                self.dropped.add(_LATE[type(measurement)])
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
            dt = (end - start) / unit
            self._pushes = (after[3:] - before[3:]) / dt
            if self.ready:
                pose = self._mean[POSE].tolist()
                kalman.predict(self._nominal, self._mean, self._covariance, before, after, dt)
                self._trail.extend(start, end, pose, self._mean[POSE].tolist())

    def _correct(self, time: float, measurement: Odometry | Gyro) -> None:
        if isinstance(measurement, Odometry):
            self._locate(time, measurement)
            return
        self._gyro.hear(measurement)
        if self.ready and self._gyro.trusted:
            self._update(kalman.GYRO, time, np.array([measurement.turning]))

    def _locate(self, time: float, odometry: Odometry) -> None:
        """What compares the poses with each other uses their stamps, which are evenly spaced."""
        self._newest_stamp = odometry.time
        if self._is_copy(odometry):
            self.located_at = odometry.time
            return
        self._track.add(odometry)
        if not self._believes(odometry):
            return
        self.located_at, self._last = odometry.time, odometry
        trusted = self._twists.trusted, self._gyro.trusted
        self._twists.compare(odometry)
        self._gyro.compare(odometry, time)
        if (trusted[0] and not self._twists.trusted) or (trusted[1] and not self._gyro.trusted):
            self._unlearn()
        if odometry.twist is not None and self._twists.trusted:
            self._update(0, odometry.time, np.append(odometry.pose, odometry.twist))
        else:
            self._update(0, odometry.time, odometry.pose)
            odometry = odometry._replace(twist=None)
        self.recent.append(odometry._replace(time=time))
        self._last_gap = self._gap(odometry)

    def _is_copy(self, odometry: Odometry) -> bool:
        """Some publishers repeat a slow sensor's last pose under new stamps, even if it is dead."""
        if self._last is None or (odometry.pose != self._last.pose).any():
            return False
        momentum, rates = abs(self._mean[kalman.MOMENTUM]), self._history[0][1][3:]
        if odometry.time < self._last.time + TUNING.copy_time:
            return bool(max(momentum, *np.abs(rates)) > TUNING.rolling_speed)
        twist = np.zeros(3) if odometry.twist is None else odometry.twist
        speeds = self.measured_speed, math.hypot(*twist[:2])
        if max(speeds) > TUNING.frozen_speed * self._scale.speed:
            self._track = Track(self._scale)
            self.jump = Jump(odometry.time, _FROZEN)
            self._start_at(odometry)
        return False

    def _update(self, first: int, stamp: float, values: Array) -> None:
        """Take in the values of the sensors from number `first` on, which are in SI units."""
        values, (time, joints) = (
            values / self._sensor_units[first:][: len(values)],
            self._history[0],
        )
        joints, age = np.append(joints, self._pushes), (stamp - time) / self._scale.time
        kalman.correct(
            self._nominal, self._mean, self._covariance, joints, age, first, values, self._noise
        )
        offset = self._mean[kalman.STAMP] * self._scale.time
        self._mean[kalman.STAMP] = np.clip(offset, *STAMP_OFFSETS) / self._scale.time

    def _gap(self, odometry: Odometry) -> Array:
        """From the filter's pose to the measured one, in the board's own units."""
        gap: Array = odometry.pose / self._units[POSE] - self._mean[POSE]
        gap[2] = math.remainder(gap[2], math.tau)
        return gap

    def _believes(self, odometry: Odometry) -> bool:
        """One pose that jumps is dropped. At a second, the filter starts again from there."""
        if self._last is None:
            self._mean[kalman.MOMENTUM] = 0
            self._start_at(odometry)
            return True
        gap, since = self._gap(odometry), (odometry.time - self._last.time) / self._scale.time
        step = gap - self._last_gap
        x, y, theta = self._noise[:3, 0] + self._covariance.diagonal()[:3]
        noise = 6 * np.sqrt([max(x, y), theta])
        if not self._doubted:
            self._leeway = TUNING.surprise * since**2 / 2
        bounds = TUNING.jump + noise + self._leeway
        jumped = (_sizes(step) > bounds).any()
        if not (jumped or (_sizes(gap) > TUNING.lost + noise).any()):
            if self._doubted:
                self.dropped.add(_WILD)
            self._doubted = False
        elif not self._doubted:
            self._doubted = True
        else:
            if jumped:
                distance, turn = _sizes(step) * (self._scale.length, 1)
                reason = f"the odometry jumped by {distance:.2f} m and {turn:.2f} rad"
                self.jump = Jump(odometry.time, reason)
            self._start_at(odometry)
        return not self._doubted

    def _start_at(self, odometry: Odometry) -> None:
        """The momentum is kept as a first guess, since a jump in the poses does not change it."""
        self._mean[POSE] = odometry.pose / self._units[POSE]
        self._covariance[:4] = self._covariance[:, :4] = 0
        self._covariance[:4, :4] = self._prior[:4, :4]
        self._noise[:, 2] = 0
        self.ready, self._doubted, self.starts = True, False, self.starts + 1
        self.recent.clear()

    def seen_coasting(self, speed: float, acceleration: float, error: float) -> None:
        """With the joints still, w has kept one sign and changed at this rate, ± `error`.

        By itself the filter learns nothing of a floor that it believes to be holding the board.
        """
        state, unit = self.estimate.state, self._scale.speed / self._scale.time
        jacobian = self._coasting_jacobian(speed, state[2], state[ANGLES])
        gains = self._covariance @ jacobian
        total = jacobian @ gains + (error / unit) ** 2 + TUNING.negligible**2
        change = gains * (acceleration / unit - jacobian @ self._mean) / total
        self._mean[kalman.FRICTION :] += change[kalman.FRICTION :]
        self._covariance -= np.outer(gains, gains) / total
        kalman.confine(self._mean, self._covariance)
        self._mean[kalman.MOMENTUM], self._estimate = speed / self._scale.speed, None

    def _coasting_jacobian(self, speed: float, heading: float, angles: Array) -> Array:
        """With the joints still, w's rate of change is this row times the filter's state."""
        e, _, drag = direction(kalman.learned(self._nominal, self._mean, 1.0), angles, np.zeros(2))
        way, jacobian = complex(*e[:2]) * np.exp(1j * heading), np.zeros(kalman.SIZE)
        jacobian[kalman.FRICTION] = -math.copysign(drag, speed)
        jacobian[kalman.GRAVITY] = way.real, way.imag
        return jacobian

    def surely_holds(self, heading: float, angles: Array, margin: float) -> bool:
        """Whether friction exceeds the slope's pull either way, by `margin` standard deviations."""
        pulls = (way * self._coasting_jacobian(way, heading, angles) for way in (1, -1))
        return all(
            row @ self._mean + margin * math.sqrt(row @ self._covariance @ row) < 0 for row in pulls
        )

    @property
    def findings(self) -> list[str]:
        """Each offset that is plainly not as stated, in words."""
        found, stated = self.offsets, self._stated
        doubts = np.sqrt(self._covariance.diagonal())
        errors = zip(JOINTS, found.zeros - stated.zeros, doubts[kalman.ZEROS], strict=False)
        texts = [
            f"the {joint} platform's zero is {math.degrees(error):+.0f}° from offsets.{joint}"
            for joint, error, doubt in errors
            if abs(error) > max(TUNING.notable[0], TUNING.outlier * doubt)
        ]
        error, doubt = found.stamp - stated.stamp, doubts[kalman.STAMP] * self._scale.time
        if abs(error) > max(TUNING.notable[1], TUNING.outlier * doubt):
            age = f"{abs(found.stamp):.2f} s {'older' if found.stamp > 0 else 'newer'}"
            texts.append(f"the poses are {age} than their stamps, not as offsets.stamp says")
        return texts

    @property
    def disagreements(self) -> list[str]:
        """For the twist and the gyro, how the poses contradict it, if they do."""
        return [check.problem for check in (self._twists, self._gyro) if check.problem]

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

    def poses_at(self, times: Array) -> Array:
        """Rows of x, y and heading at times in the last two seconds, or just after the present."""
        knots, joints = (np.array(each) for each in zip(*self._history, strict=True))
        mean, since, estimate = self._mean, times.min(), self.estimate
        rows = [*self._trail.leading_to(mean[POSE], since), (knots[0], *mean[POSE])]
        c, spans = kalman.learned(self._nominal, mean, mean[kalman.FRICTION]), knots - knots[0]
        first = max(int(np.searchsorted(knots, since)) - 1, 1)
        for last in range(len(knots) - 1, first - 1, -1 - (len(knots) - first) // 6)[::-1]:
            state = kalman.coast(c, mean, spans[: last + 1] / self._scale.time, joints[: last + 1])
            rows.append((knots[last], *state[POSE]))
        path = np.array(rows) * (1, *self._units[POSE])
        forward, sideways, turning = estimate.twist
        velocity = complex(forward, sideways) * np.exp(1j * path[-1, 3])
        path = np.vstack((path, path[-1] + (1, velocity.real, velocity.imag, turning)))
        return np.column_stack([np.interp(times, path[:, 0], each) for each in path.T[1:]])

    @property
    def board(self) -> Board:
        """The board as it has been found to behave."""
        if np.abs(self._mean[kalman.SHAPE]).max() < 10 * TUNING.negligible:
            return self._board
        board, c = self._board, self.estimate.c
        mass = board.rotor_inertia / c.rotor
        rest = max(mass * (c.inertia - c.rotor - 2 * c.platform), board.body_inertia / 10)
        found = {
            "mass": min(max(mass, 1e-3), 1e4),
            "half_length": min(max(c.half_length, 1e-3), 10),
            "body_inertia": min(rest, 1e4),
            "platform_inertia": mass * c.platform,
            "radius": board.footprint,
        }
        return perturbed(board, found)

    @property
    def offsets(self) -> Offsets:
        """The steering zeros and the stamps' offset that have been found."""
        found = self._mean[kalman.ZEROS]
        zeros = self._stated.zeros[:2] + found * (np.abs(found).max() > TUNING.negligible)
        front, back = np.clip(zeros, -MAX_ZERO, MAX_ZERO)
        return Offsets(front, back, self._stamp_offset)

    @property
    def _stamp_offset(self) -> float:
        offset = float(self._mean[kalman.STAMP]) * self._scale.time
        return float(np.clip(offset, *STAMP_OFFSETS)) if abs(offset) > TUNING.negligible else 0.0

    @property
    def ground(self) -> Ground:
        """The friction and slope that have been found."""
        c = self.estimate.c
        slope = min(math.hypot(c.gravity_x, c.gravity_y) / GRAVITY, 0.5)
        uphill = math.atan2(-c.gravity_y, -c.gravity_x)
        friction, slope = (each * (each > TUNING.negligible) for each in (c.friction, slope))
        return Ground(friction, slope, uphill)

    @property
    def slope_error(self) -> float:
        """The standard deviation of that slope, in the direction where it is largest (rad)."""
        covariance = self._covariance[kalman.GRAVITY, kalman.GRAVITY]
        return math.sqrt(np.linalg.eigvalsh(covariance)[-1]) / GRAVITY


def _sizes(gap: Array) -> Array:
    """The distance and the angle of a difference between two poses."""
    return np.array([math.hypot(gap[0], gap[1]), abs(gap[2])])

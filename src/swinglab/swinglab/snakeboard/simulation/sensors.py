"""What simulated sensors make of the truth."""

import math
from collections import deque

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Gyro, Joints, Odometry, Reading
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.engine import POSE, SHAFT_ANGLES, SHAFT_RATES, TWIST

_SOONER = 1e-9
"""A time that is this much short of another counts as having reached it (s)."""


class Drift:
    """Dead reckoning, whose error grows by `share` of the way, and by as many radians a metre."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._reckoned: tuple[State, State] | None = None

    def reckon(self, pose: Array) -> Array:
        """What it makes of the next true pose."""
        if not (drift := self._share):
            return pose
        now = State(*pose.tolist())
        before, believed = self._reckoned or (now, now)
        x, y, _, _ = now.seen_from(before)
        turn = now.theta - before.theta + drift * math.hypot(x, y)
        believed = believed.then(State(x * (1 + drift), y * (1 + drift), turn))
        self._reckoned = now, believed
        return np.array(believed[:3])


class Sensors:
    """Odometry comes `noise.delay` after its stamp, and was true `offsets.stamp` before that."""

    def __init__(self, parameters: SimulatorParameters) -> None:
        self._parameters, noise = parameters, parameters.noise
        self._encoder_step = parameters.servo.encoder_step
        self._random = np.random.default_rng(noise.seed)
        self._spread = np.array([noise.position] * 2 + [noise.heading])
        self._twist_spread = np.array([noise.speed] * 2 + [noise.turn_rate])
        self.reset()

    def reset(self) -> None:
        self._under_way: deque[Odometry] = deque()
        self._past: deque[tuple[float, Array]] = deque()
        self._drift, self._due = Drift(self._parameters.noise.drift), -math.inf

    def witness(self, times: Array, truth: Array) -> None:
        """Keep as much of the truth as a late pose needs."""
        if (age := self._parameters.offsets.stamp) > 0:
            self._past.extend(zip(times.tolist(), truth, strict=True))
            while len(self._past) > 1 and self._past[1][0] <= times[-1] - age:
                self._past.popleft()

    def read(self, time: float, truth: Array) -> Reading:
        parameters, errors = self._parameters, self._random.standard_normal(7)
        if time >= self._due - _SOONER:
            period = 1 / (parameters.pose_rate or math.inf)
            self._due = self._due + period if time < self._due + period else time + period
            self._under_way.append(self._odometry(time, truth, errors))
        arrived = []
        while (
            self._under_way and self._under_way[0].time + parameters.noise.delay <= time + _SOONER
        ):
            arrived.append(self._under_way.popleft())
        angles = truth[SHAFT_ANGLES] - parameters.offsets.zeros
        if self._encoder_step:
            angles = self._encoder_step * np.rint(angles / self._encoder_step)
        gyro = Gyro(time, truth[TWIST][2] + errors[6] * parameters.noise.turn_rate)
        return Reading(Joints(time, angles, truth[SHAFT_RATES]), arrived, gyro)

    def _odometry(self, time: float, truth: Array, errors: Array) -> Odometry:
        if len(self._past) > 1:
            (start, first), (end, second) = self._past[0], self._past[1]
            since = max(time - self._parameters.offsets.stamp - start, 0.0)
            truth = first + (second - first) * since / max(end - start, _SOONER)
        pose = self._drift.reckon(truth[POSE]) + errors[:3] * self._spread
        twist = truth[TWIST] + errors[3:6] * self._twist_spread
        stamp = time + min(self._parameters.offsets.stamp, 0.0)
        return Odometry(stamp, pose, twist if self._parameters.locator == "odom" else None)

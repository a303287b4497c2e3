"""What simulated sensors make of the truth."""

import math
from collections import deque

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Gyro, Joints, Odometry, Reading
from swinglab.snakeboard.model.board import Noise, State
from swinglab.snakeboard.simulation.engine import ANGLES, POSE, RATES, TWIST


class Sensors:
    """Odometry comes late, with the stamp of the time at which it was true."""

    def __init__(self, noise: Noise, with_twist: bool) -> None:
        self._noise, self._with_twist = noise, with_twist
        self._random = np.random.default_rng(noise.seed)
        self._spread = np.array([noise.position] * 2 + [noise.heading])
        self._twist_spread = np.array([noise.speed] * 2 + [noise.turn_rate])
        self._under_way: deque[Odometry] = deque()
        self._reckoned: tuple[State, State] | None = None

    def reset(self) -> None:
        self._under_way.clear()
        self._reckoned = None

    def read(self, time: float, truth: Array) -> Reading:
        errors = self._random.standard_normal(7)
        twist = truth[TWIST] + errors[3:6] * self._twist_spread if self._with_twist else None
        pose = self.drifted(truth[POSE]) + errors[:3] * self._spread
        self._under_way.append(Odometry(time, pose, twist))
        arrived = []
        while self._under_way and self._under_way[0].time + self._noise.delay <= time + 1e-9:
            arrived.append(self._under_way.popleft())
        gyro = Gyro(time, truth[TWIST][2] + errors[6] * self._noise.turn_rate)
        return Reading(Joints(time, truth[ANGLES], truth[RATES]), arrived, gyro)

    def drifted(self, pose: Array) -> Array:
        if not (drift := self._noise.drift):
            return pose
        now = State(*pose.tolist())
        before, believed = self._reckoned or (now, now)
        x, y, _, _ = now.seen_from(before)
        turn = now.theta - before.theta + drift * math.hypot(x, y)
        believed = believed.then(State(x * (1 + drift), y * (1 + drift), turn))
        self._reckoned = now, believed
        return np.array(believed[:3])

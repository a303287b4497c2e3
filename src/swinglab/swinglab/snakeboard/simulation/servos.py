"""Servos that lag and have only so much torque, and our equations driven by them."""

import math

import numpy as np
from numba import njit

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Ground, Servo, State
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.step import STATES, step
from swinglab.snakeboard.simulation.engine import GRIP

STEP = 0.001
_STIFFNESS = 100.0
"""The rate at which a servo makes up for an error (1/s)."""
_STICKING = 1e-9


class Servos:
    """Each follows its command through a first-order lag, as closely as its torque allows."""

    def __init__(self, servo: Servo, board: Board) -> None:
        limits = (servo.platform_torque, servo.platform_torque, servo.torque)
        inertias = np.maximum([*[board.platform_inertia] * 2, board.rotor_inertia], 1e-12)
        self.torques = np.array([each or math.inf for each in limits])
        self.pushes = self.torques / inertias
        self._lag = servo.lag
        self._aim = np.zeros(3)

    def place(self, angles: Array) -> None:
        self._aim = angles.copy()

    def aims(self, motion: JointSignal, times: Array) -> tuple[Array, Array, list[int]]:
        """The ends of short steps, the lagged commands there, and which ends are `times`."""
        counts = np.maximum(np.ceil(np.diff(times) / STEP - 1e-6), 1).astype(int)
        rows = np.append(0, np.cumsum(counts))
        ends = np.interp(np.arange(rows[-1] + 1), rows, times)
        aims = np.hstack((motion.sample(ends), motion.sample(ends, 1)))
        if self._lag:
            _lag(ends, aims, self._aim, self._lag)
        return ends, aims, rows.tolist()


@njit(cache=True, nogil=True)
def _lag(times: Array, aims: Array, aim: Array, lag: float) -> None:
    for j in range(3):
        rate = before = aims[0, j]
        for k in range(len(times)):
            command = aims[k, j]
            if k:
                dt = times[k] - times[k - 1]
                rate = (command - before) / dt
                aim[j] = command - rate * lag + (aim[j] - before + rate * lag) * math.exp(-dt / lag)
            aims[k, j], aims[k, 3 + j], before = aim[j], (command - aim[j]) / lag, command


@njit(cache=True, nogil=True)
def wanted_rate(error: float, rate: float, push: float) -> float:
    """The rate that makes up for `error`, and that an acceleration of `push` can still undo."""
    if error == 0:
        return rate
    return rate + math.copysign(min(_STIFFNESS * abs(error), math.sqrt(push * abs(error))), error)


class ServoEngine:
    def __init__(self, board: Board, ground: Ground, servo: Servo) -> None:
        self._mass, self._c = board.mass, Constants.of(board, ground)
        self._servos = Servos(servo, board)
        self._state, self._loads = np.zeros(STATES), np.zeros(4)

    def place(self, state: State, motion: JointSignal, time: float) -> None:
        angles, rates = motion.sample(time), np.zeros(3)
        speed = state.v / direction(self._c, angles, rates)[0][0]
        self._state, self._loads = np.hstack((state[:3], speed, angles, rates)), np.zeros(4)
        self._servos.place(angles)

    def play(self, motion: JointSignal, times: Array) -> Array:
        servos = self._servos
        ends, aims, rows = servos.aims(motion, times)
        truth = np.empty((len(ends), GRIP + 1))
        _play(self._c, self._mass, servos.pushes, ends, aims, self._state, self._loads, truth)
        return truth[rows]


@njit(cache=True, nogil=True, error_model="numpy")
def _play(
    c: Constants,
    mass: float,
    most: Array,
    times: Array,
    aims: Array,
    state: Array,
    loads: Array,
    truth: Array,
) -> None:
    push = np.zeros(3)
    for k in range(len(times)):
        if k:
            dt = times[k] - times[k - 1]
            for j in range(3):
                rate = wanted_rate(aims[k - 1, j] - state[4 + j], aims[k, 3 + j], most[j])
                push[j] = (rate - state[7 + j]) / max(dt, STEP / 2)
            for j in range(2):
                push[j] = min(max(push[j], -most[j]), most[j])
            after, early, _ = step(c, state, push, dt, _STICKING)
            for _ in range(4):  # the torque is all but linear in the rotor's acceleration
                if abs(early[0]) <= most[2]:
                    break
                e, _, _ = direction(c, state[4:7], state[7:10])
                push[2] -= (early[0] - math.copysign(most[2], early[0])) / (1 - c.rotor * e[2] ** 2)
                after, early, _ = step(c, state, push, dt, _STICKING)
            for i in range(STATES):
                state[i] = after[i]
            for j in range(2):
                loads[j] = mass * c.platform * (early[0] - push[2] + push[j])
            loads[2], loads[3] = mass * c.rotor * early[0], max(abs(early[1]), abs(early[2]))
        e, _, _ = direction(c, state[4:7], state[7:10])
        for i in range(3):
            truth[k, i], truth[k, 3 + i] = state[i], state[3] * e[i]
        for i in range(6):
            truth[k, 6 + i] = state[4 + i]
        for i in range(4):
            truth[k, 12 + i] = loads[i]

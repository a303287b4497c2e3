"""Servos that lag, stall, give way and have play, and our equations driven by them.

Each servo turns a shaft, which its encoder reads. The backlash lies between the shaft and the
joint, so no sensor sees it.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Ground, State
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.servo import Servo
from swinglab.snakeboard.model.step import STATES, step
from swinglab.snakeboard.simulation.engine import COLUMNS

STEP = 0.001
_STIFFNESS = 100.0
"""The rate at which a stiff servo makes up for an error (1/s)."""
_STICKING = 1e-9
_LEAST_INERTIA = 1e-12


class Drive(NamedTuple):
    """A servo's values, in a form that compiled code can take. `stall` is 0 for a stiff one."""

    play: float
    encoder_step: float
    stall: float = 0.0
    stiffness: float = 0.0
    back_emf: float = 0.0
    armature: float = 0.0
    dry: float = 0.0
    load: float = 0.0
    viscous: float = 0.0

    @classmethod
    def of(cls, servo: Servo) -> "Drive":
        values = [servo.play, servo.encoder_step]
        if geared := servo.geared:
            values += geared.stall_torque, geared.stiffness, geared.back_emf, geared.armature
            values += geared.dry_friction, geared.load_friction, geared.viscous_friction
        return cls(*map(float, values))


class Servos:
    """Each follows its command through a first-order lag, as closely as its torque allows."""

    def __init__(self, servo: Servo, board: Board) -> None:
        inertias = [*[board.platform_inertia] * 2, board.rotor_inertia]
        self.drive, self.torques = Drive.of(servo), np.array(servo.torques)
        self.pushes = self.torques / np.maximum(inertias, _LEAST_INERTIA)
        self.gains = np.ones(3)
        """Factors on a geared servo's stiffness, for a driver that changes its P gain."""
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


@register_jitable
def wanted_rate(error: float, rate: float, push: float) -> float:
    """The rate that makes up for `error`, and that an acceleration of `push` can still undo."""
    if error == 0:
        return rate
    return rate + math.copysign(min(_STIFFNESS * abs(error), math.sqrt(push * abs(error))), error)


@register_jitable
def geared_torques(d: Drive, error: float, rate: float, most: float) -> tuple[float, float]:
    """A geared servo's torque without its Coulomb friction, and the size of that friction."""
    if d.encoder_step:
        error = d.encoder_step * np.rint(error / d.encoder_step)
    motor = min(max(d.stiffness * error, -d.stall), d.stall) - d.back_emf * rate
    motor = min(max(motor, -most), most)
    return motor - d.viscous * rate, d.dry + d.load * abs(motor)


class ServoEngine:
    def __init__(self, board: Board, ground: Ground, servo: Servo) -> None:
        self._mass, self._c = board.mass, Constants.of(board, ground)
        self.servos = Servos(servo, board)
        self._state, self._shafts, self._loads = np.zeros(STATES), np.zeros(6), np.zeros(5)

    def place(self, state: State, motion: JointSignal, time: float) -> None:
        angles, rates = motion.sample(time), np.zeros(3)
        speed = state.v / direction(self._c, angles, rates)[0][0]
        self._state, self._loads = np.hstack((state[:3], speed, angles, rates)), np.zeros(5)
        self._shafts = np.hstack((angles, rates))
        self.servos.place(angles)

    def play(self, motion: JointSignal, times: Array) -> Array:
        servos = self.servos
        ends, aims, rows = servos.aims(motion, times)
        truth = np.empty((len(ends), COLUMNS))
        bounds = np.array([servos.torques, servos.pushes, servos.gains])
        now = self._state, self._shafts, self._loads
        _play(self._c, self._mass, servos.drive, bounds, ends, aims, *now, truth)
        return truth[rows]


@register_jitable
def _rate_after(rate: float, inertia: float, torque: float, grip: float, held: float) -> float:
    """The rate after a step, if a friction of `grip` pulls it towards the rate `held`.

    `inertia` is over the step's length.
    """
    free, most = rate + torque / inertia, grip / inertia
    return min(max(held, free - most), free + most)


@register_jitable
def _mesh(
    play: float,
    forces: tuple[float, float, float, float],
    load: tuple[float, float],
    now: tuple[float, float, float],
    dt: float,
) -> tuple[float, float]:
    """The rates of a shaft and its joint after a step. They move apart only within the play.

    `forces` are the shaft's inertia, its torque, its friction and the rate that this holds. The
    joint needs the torque `load[0] * acceleration + load[1]`. `now` is the joint's angle less the
    shaft's, and their two rates.
    """
    (armature, torque, grip, held), (inertia, bias), (gap, shaft, joint) = forces, load, now
    armature, inertia = max(armature, _LEAST_INERTIA) / dt, max(inertia, _LEAST_INERTIA) / dt
    alone, loose = _rate_after(shaft, armature, torque, grip, held), joint - bias / inertia
    apart = min(max(loose - alone, (-play / 2 - gap) / dt), (play / 2 - gap) / dt)
    if apart == loose - alone:
        return alone, loose
    both = armature + inertia
    mean = (armature * shaft + inertia * (joint - apart)) / both
    shaft = _rate_after(mean, both, torque - bias, grip, held)
    return shaft, shaft + apart


@njit(cache=True, nogil=True, error_model="numpy")
def _advance(
    c: Constants,
    mass: float,
    d: Drive,
    bounds: Array,
    aim: Array,
    dt: float,
    state: Array,
    shafts: Array,
    loads: Array,
) -> None:
    """One step. `loads` are the three torques, the grip, and the board's angular acceleration."""
    push, span = np.zeros(3), max(dt, STEP / 2)
    after, early, _ = step(c, state, push, dt, _STICKING)
    for j in range(3):
        angle, rate = shafts[j], shafts[3 + j]
        forces = 0.0, 0.0, bounds[0, j], wanted_rate(aim[j] - angle, aim[3 + j], bounds[1, j])
        if d.stall:
            error = bounds[2, j] * (aim[j] - angle)
            torque, friction = geared_torques(d, error, rate, bounds[0, j])
            forces = d.armature, torque, friction, 0.0
        now = state[4 + j] - angle, rate, state[7 + j]
        if j < 2:
            inertia = mass * c.platform
            new, joint = _mesh(d.play, forces, (inertia, inertia * loads[4]), now, span)
            push[j] = (joint - state[7 + j]) / span
        else:
            # The torque is linear in the rotor's acceleration, except where friction holds the
            # board. The secant method finds the slope, between the rolling and the held one.
            e, _, _ = direction(c, state[4:7], state[7:10])
            slope = least = 1 - c.rotor * e[2] ** 2
            inertia, new = mass * c.rotor, rate
            after, early, _ = step(c, state, push, dt, _STICKING)
            for _ in range(6):
                load = inertia * slope, inertia * (early[0] - slope * push[2])
                new, joint = _mesh(d.play, forces, load, now, span)
                change, before = (joint - state[9]) / span - push[2], early[0]
                if abs(change) < 1e-6:
                    break
                push[2] += change
                after, early, _ = step(c, state, push, dt, _STICKING)
                slope = min(max((early[0] - before) / change, least), 1.0)
        new = rate + (new - rate) * dt / span
        shafts[j], shafts[3 + j] = angle + (rate + new) * dt / 2, new
    for i in range(STATES):
        state[i] = after[i]
    loads[4] = early[0] - push[2]
    for j in range(2):
        loads[j] = mass * c.platform * (loads[4] + push[j])
    loads[2], loads[3] = mass * c.rotor * early[0], max(abs(early[1]), abs(early[2]))


@njit(cache=True, nogil=True, error_model="numpy")
def _play(
    c: Constants,
    mass: float,
    d: Drive,
    bounds: Array,
    times: Array,
    aims: Array,
    state: Array,
    shafts: Array,
    loads: Array,
    truth: Array,
) -> None:
    aim = np.empty(6)
    for k in range(len(times)):
        if k:
            for j in range(3):
                aim[j], aim[3 + j] = aims[k - 1, j], aims[k, 3 + j]
            _advance(c, mass, d, bounds, aim, times[k] - times[k - 1], state, shafts, loads)
        e, _, _ = direction(c, state[4:7], state[7:10])
        for i in range(3):
            truth[k, i], truth[k, 3 + i] = state[i], state[3] * e[i]
        for i in range(6):
            truth[k, 6 + i], truth[k, 16 + i] = state[4 + i], shafts[i]
        for i in range(4):
            truth[k, 12 + i] = loads[i]

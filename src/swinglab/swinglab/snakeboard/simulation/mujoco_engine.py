"""The board in MuJoCo: a free body on four wheels, which can skid. It shares none of our equations.

A stiff servo is a motor that turns as it is told, joined to its shaft by a clutch that slips at the
servo's torque. MuJoCo solves that together with the contacts, so it can be as stiff as we like. A
geared servo puts its torque and its friction on the shaft. Backlash is a pair of stops
between the shaft and the joint.
"""

import itertools
import math

import numpy as np
from numba import njit
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, import_optional
from swinglab.snakeboard.model.board import JOINTS, Board, Ground, State
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.servo import Servo
from swinglab.snakeboard.simulation.engine import (
    ANGLES,
    COLUMNS,
    GRIP,
    POSE,
    RATES,
    SHAFT_ANGLES,
    SHAFT_RATES,
    TORQUES,
    TWIST,
)
from swinglab.snakeboard.simulation.mjcf import WHEEL_RADIUS, plant_mjcf
from swinglab.snakeboard.simulation.servos import Drive, Servos, geared_torques, wanted_rate

SKID_NAMES = (
    *("sideways_slip", "turning_slip"),
    *(f"{end}_{side}_slip" for end in JOINTS[:2] for side in ("left", "right")),
    *("lift", "climb", "roll", "pitch", "roll_rate", "pitch_rate"),
)
"""How a board on real wheels can differ from one that rolls exactly."""
_DOFS, _WHEELS = np.array([6, 9, 12]), np.array([7, 8, 10, 11])
_BOARD_DOFS = 13


class MujocoEngine:
    def __init__(self, board: Board, ground: Ground, servo: Servo) -> None:
        self._mujoco = mujoco = import_optional("mujoco", "the plant mujoco")
        self.servos = Servos(servo, board)
        self._model = mujoco.MjModel.from_xml_string(plant_mjcf(board, ground, self.servos))
        drive = self.servos.drive
        self._shafts = _BOARD_DOFS + np.arange(3) if drive.stall or drive.play else _DOFS
        self._data = mujoco.MjData(self._model)
        self._radius, self._heading = WHEEL_RADIUS * board.size, 0.0
        self._half_length = board.half_length

    def place(self, state: State, motion: JointSignal, time: float) -> None:
        data, half = self._data, state.theta / 2
        self._mujoco.mj_resetData(self._model, data)
        data.qpos[:2], data.qpos[3:7] = state[:2], (math.cos(half), 0, 0, math.sin(half))
        data.qpos[_DOFS + 1] = data.qpos[self._shafts + 1] = angles = motion.sample(time)
        data.qvel[:2] = state.v * math.cos(state.theta), state.v * math.sin(state.theta)
        data.qvel[_WHEELS] = state.v / self._radius
        self.servos.place(angles)
        self._heading = state.theta

    def load(self, state: Array, force: Array) -> None:
        """Take on a whole state, as `save` gives it, and a force (x, y) on the centre."""
        data = self._data
        (x, y, theta, v), angles, rates, slips, rest = np.split(state, (4, 7, 10, 16))
        lift, climb, roll, pitch, roll_rate, pitch_rate = rest
        sideways, turning, *wheels = self._rolling(v, angles) + slips
        self._mujoco.mj_resetData(self._model, data)
        turn = Rotation.from_euler("ZYX", (theta, pitch, roll))
        data.qpos[:7] = x, y, self._radius + lift, *np.roll(turn.as_quat(), 1)
        velocity = State(theta=theta).then(State(v, sideways))
        data.qvel[:6] = velocity.x, velocity.y, climb, roll_rate, pitch_rate, turning
        data.qpos[_DOFS + 1], data.qvel[_DOFS], data.qvel[_WHEELS] = angles, rates, wheels
        data.qfrc_applied[:2], self._heading = force, theta

    def save(self) -> Array:
        """A `State`, the joints' angles and rates, and the values of `SKID_NAMES`."""
        data, truth = self._data, self._truth()
        slips = np.append(truth[4:6], data.qvel[_WHEELS]) - self._rolling(truth[3], truth[ANGLES])
        _, pitch, roll = Rotation.from_quat(np.roll(data.qpos[3:7], -1)).as_euler("ZYX")
        rest = data.qpos[2] - self._radius, data.qvel[2], roll, pitch, *data.qvel[3:5]
        return np.concatenate((truth[:4], truth[ANGLES], truth[RATES], slips, rest))

    def _rolling(self, v: float, angles: Array) -> Array:
        """The sideways speed, the turning rate and the wheels' rates, about, without a skid."""
        front, back = np.tan(angles[:2])
        wheels = np.repeat(1 / np.cos(angles[:2]) / self._radius, 2)
        return v * np.append(((front + back) / 2, (front - back) / 2 / self._half_length), wheels)

    def play(self, motion: JointSignal, times: Array) -> Array:
        model, data, advance = self._model, self._data, self._mujoco.mj_step
        servos, state = self.servos, (self._shafts, data.qpos, data.qvel)
        forces, is_geared = (data.qfrc_applied, model.dof_frictionloss), servos.drive.stall > 0
        motors = servos.drive, servos.torques, servos.gains
        ends, aims, rows = self.servos.aims(motion, times)
        truth = [self._truth()]
        for first, last in itertools.pairwise(rows):
            model.opt.timestep = (ends[last] - ends[first]) / (last - first)
            for k in range(first, last):
                if is_geared:
                    _push_shafts(*state, aims, k, *motors, *forces)
                else:
                    _turn_motors(*state, aims, k, servos.pushes)
                advance(model, data)
            truth.append(self._truth())
        if data.warning[self._mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise InfeasibleError("the motion is too violent for MuJoCo")
        return np.array(truth)

    def _truth(self) -> Array:
        data, row = self._data, np.empty(COLUMNS)
        (w, x, y, z), (vx, vy) = data.qpos[3:7].tolist(), data.qvel[:2].tolist()
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        self._heading += math.remainder(yaw - self._heading, math.tau)
        cos, sin = math.cos(yaw), math.sin(yaw)
        row[POSE] = *data.qpos[:2], self._heading
        row[TWIST] = vx * cos + vy * sin, vy * cos - vx * sin, data.qvel[5]
        row[ANGLES], row[RATES] = data.qpos[_DOFS + 1], data.qvel[_DOFS]
        row[SHAFT_ANGLES], row[SHAFT_RATES] = data.qpos[self._shafts + 1], data.qvel[self._shafts]
        row[TORQUES] = self._torques()
        forces = data.efc_force[data.ne + data.nf + data.nl :].reshape(-1, 3)
        row[GRIP] = (np.hypot(forces[:, 1], forces[:, 2]) / (forces[:, 0] + 1e-9)).max(initial=0)
        return row

    def _torques(self) -> Array:
        """What the servos put on the joints: through the clutches, the ties or the stops."""
        data, torques = self._data, np.zeros(3)
        if not self.servos.drive.stall:
            torques -= data.qfrc_constraint[-3:]
        elif data.ne:
            torques += data.efc_force[:3]
        else:
            rows = slice(data.nf, data.nf + data.nl)
            joints = data.efc_id[rows]
            torques[joints] = -np.sign(data.ten_length[joints]) * data.efc_force[rows]
        return torques


@njit(cache=True, nogil=True)
def _turn_motors(
    shafts: Array, positions: Array, velocities: Array, aims: Array, k: int, pushes: Array
) -> None:
    for j in range(3):
        error = aims[k, j] - positions[shafts[j] + 1]
        velocities[j - 3] = wanted_rate(error, aims[k + 1, 3 + j], pushes[j])


@njit(cache=True, nogil=True)
def _push_shafts(
    shafts: Array,
    positions: Array,
    velocities: Array,
    aims: Array,
    k: int,
    drive: Drive,
    most: Array,
    gains: Array,
    torques: Array,
    frictions: Array,
) -> None:
    for j, dof in enumerate(shafts):
        error = gains[j] * (aims[k, j] - positions[dof + 1])
        torques[dof], frictions[dof] = geared_torques(drive, error, velocities[dof], most[j])

"""The board in MuJoCo: a free body on four wheels, which can skid. It shares none of our equations.

A servo is a shaft that turns as it is told, joined to its joint by a clutch that slips at the
servo's torque. MuJoCo solves that together with the contacts, so it can be as stiff as we like.
"""

import itertools
import math

import numpy as np
from numba import njit

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, import_optional
from swinglab.snakeboard.model.board import GRAVITY, JOINTS, Board, Ground, Servo, State
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.simulation.engine import GRIP
from swinglab.snakeboard.simulation.servos import STEP, Servos, wanted_rate

_WHEEL_RADIUS, _HALF_TRACK = 0.035, 0.12
"""On the default board; both grow with its length."""
_PART_MASS = 1e-3
"""The share of the mass in each wheel and platform."""
_STIFF = 'solreffriction="0.002 1" solimpfriction="0.9999 0.9999 0.001"'
_DOFS = np.array([6, 9, 12])
_SHAFTS = 13


def board_xml(board: Board, ground: Ground, torques: Array) -> str:
    """MJCF whose floor is level, and whose gravity leans instead."""
    radius, track, part = (
        _WHEEL_RADIUS * board.size,
        _HALF_TRACK * board.size,
        _PART_MASS * board.mass,
    )
    pull, normal = -GRAVITY * math.sin(ground.slope), GRAVITY * math.cos(ground.slope)
    rolling = ground.friction * board.mass * normal / 4 * radius
    wheel = 0.4 * part * radius**2
    steering = max(board.platform_inertia - 2 * (part * track**2 + wheel), wheel)
    crossbar = max(board.body_inertia - 6 * part * board.half_length**2, board.body_inertia / 10)

    def inertial(mass: float, inertia: float) -> str:
        return f'<inertial pos="0 0 0" mass="{mass}" diaginertia="{inertia} {inertia} {inertia}"/>'

    wheels = "".join(
        f"""<body pos="0 {side * track} 0">{inertial(part, wheel)}<geom size="{radius}"/>
          <joint axis="0 1 0" frictionloss="{rolling}" {_STIFF}/></body>"""
        for side in (1, -1)
    )
    platforms = "".join(
        f"""<body pos="{side * board.half_length} 0 0">{inertial(part, steering)}
          <joint name="{name}"/>{wheels}</body>"""
        for name, side in zip(JOINTS[:2], (1, -1), strict=True)
    )
    shafts = "".join(
        f'<body>{inertial(1, 1e6 * board.inertia)}<joint name="{name}_shaft"/></body>'
        for name in JOINTS
    )
    clutches = "".join(
        f"""<fixed frictionloss="{min(torque, 1e4 * board.mass)}" {_STIFF}>
          <joint joint="{name}" coef="1"/><joint joint="{name}_shaft" coef="-1"/></fixed>"""
        for name, torque in zip(JOINTS, torques, strict=True)
    )
    return f"""<mujoco model="snakeboard">
      <option timestep="{STEP}" tolerance="1e-16" cone="elliptic" impratio="10"
        gravity="{pull * math.cos(ground.uphill)} {pull * math.sin(ground.uphill)} {-normal}"/>
      <default><geom friction="{ground.grip}" solref="0.004 1" solimp="0.99 0.99 0.001"
        contype="0"/></default>
      <worldbody><geom type="plane" size="0 0 1" contype="1"/>
        <body pos="0 0 {radius}"><freejoint/>{inertial(board.mass - 7 * part, crossbar)}{platforms}
          <body>{inertial(part, board.rotor_inertia)}<joint name="rotor"/></body>
        </body>{shafts}
      </worldbody><tendon>{clutches}</tendon></mujoco>"""


class MujocoEngine:
    def __init__(self, board: Board, ground: Ground, servo: Servo) -> None:
        self._mujoco = mujoco = import_optional("mujoco", "the plant mujoco")
        self._servos = Servos(servo, board)
        self._model = mujoco.MjModel.from_xml_string(board_xml(board, ground, self._servos.torques))
        self._data = mujoco.MjData(self._model)
        self._radius, self._heading = _WHEEL_RADIUS * board.size, 0.0

    def place(self, state: State, motion: JointSignal, time: float) -> None:
        data, half = self._data, state.theta / 2
        self._mujoco.mj_resetData(self._model, data)
        data.qpos[:2], data.qpos[3:7] = state[:2], (math.cos(half), 0, 0, math.sin(half))
        data.qpos[_DOFS + 1] = angles = motion.sample(time)
        data.qvel[:2] = state.v * math.cos(state.theta), state.v * math.sin(state.theta)
        data.qvel[[7, 8, 10, 11]] = state.v / self._radius
        self._servos.place(angles)
        self._heading = state.theta

    def play(self, motion: JointSignal, times: Array) -> Array:
        model, data, advance = self._model, self._data, self._mujoco.mj_step
        positions, velocities, pushes = data.qpos, data.qvel, self._servos.pushes
        ends, aims, rows = self._servos.aims(motion, times)
        truth = [self._truth()]
        for first, last in itertools.pairwise(rows):
            model.opt.timestep = (ends[last] - ends[first]) / (last - first)
            for k in range(first, last):
                _turn_shafts(positions, velocities, aims, k, pushes)
                advance(model, data)
            truth.append(self._truth())
        if data.warning[self._mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise InfeasibleError("the motion is too violent for MuJoCo")
        return np.array(truth)

    def _truth(self) -> Array:
        data, row = self._data, np.empty(GRIP + 1)
        (w, x, y, z), (vx, vy) = data.qpos[3:7].tolist(), data.qvel[:2].tolist()
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        self._heading += math.remainder(yaw - self._heading, math.tau)
        cos, sin = math.cos(yaw), math.sin(yaw)
        row[:6] = (
            *data.qpos[:2],
            self._heading,
            vx * cos + vy * sin,
            vy * cos - vx * sin,
            data.qvel[5],
        )
        row[6:12] = *data.qpos[_DOFS + 1], *data.qvel[_DOFS]
        row[12:GRIP] = -data.qfrc_constraint[_SHAFTS:]
        forces = data.efc_force[data.nf :].reshape(-1, 3)
        row[GRIP] = (np.hypot(forces[:, 1], forces[:, 2]) / (forces[:, 0] + 1e-9)).max(initial=0)
        return row


@njit(cache=True, nogil=True)
def _turn_shafts(positions: Array, velocities: Array, aims: Array, k: int, pushes: Array) -> None:
    for j in range(3):
        error = aims[k, j] - positions[_DOFS[j] + 1]
        velocities[_SHAFTS + j] = wanted_rate(error, aims[k + 1, 3 + j], pushes[j])

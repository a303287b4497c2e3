"""The same tail in MuJoCo, as an independent check: its own dynamics and its own contacts."""

from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import import_optional
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.mjcf import has_play, is_free, tail_mjcf
from swinglab.tail.simulation.motion import DivergedError, Motion, recorded
from swinglab.tail.simulation.mujoco_tendons import MujocoTendons
from swinglab.tail.simulation.rollout import check_columns, check_size, step_size

mujoco = import_optional("mujoco", "the tail in MuJoCo")


def mujoco_model(tail: Tail, scene: Scene, time: float = 0.0, end_stops: bool = True) -> Any:
    """The model of `tail_mjcf`, whose motors `set_motors` sets up."""
    model = mujoco.MjModel.from_xml_string(tail_mjcf(tail, scene, time, end_stops))
    if not scene.obstacles:
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    model.body_inertia[2 : 2 + tail.size, 0] = tail.links.axial  # which MJCF may have to cap
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def set_motors(model: Any, tail: Tail, drive: Drive) -> None:
    """Make the motors take `controls`: as servos if the drive has targets, and within its share."""
    motors, servo, winches = tail.motors, drive.rates is not None, slice(tail.dof, tail.inputs)
    bias, forces = model.actuator_biasprm[: tail.inputs], model.actuator_forcerange[: tail.inputs]
    model.actuator_gainprm[:, 0] = 1.0
    bias[:, 1], bias[:, 2] = -motors.kp * servo, -motors.kd * servo
    forces[:] = np.outer(drive.torque_share * motors.torque, (-1, 1))
    # A winch's actuator measures its cable's length, not an angle, and it only pulls.
    bias[winches, 1] /= tail.tendons.spool_radius
    bias[winches, 0] = -bias[winches, 1] * model.actuator_length0[winches]
    forces[winches, 0] = 0.0


def controls(tail: Tail, drive: Drive, times: Array) -> Array:
    """The part of each motor's torque that does not depend on the state, at each time."""
    if targets := drive.trajectory:
        return tail.motors.kp * targets.sample(times) + tail.motors.kd * targets.sample(times, 1)
    return drive.values[np.searchsorted(drive.times, times + 1e-9) - 1]


class MujocoEngine:
    """An `Engine`. Whenever something is let go, a model with its joints takes over.

    A joint's angle is its motor's plus its play. The play is no part of the saved state.
    """

    def __init__(self, tail: Tail, scene: Scene, angles: Array, rates: Array) -> None:
        scene.require_fit(tail)
        self.tail, self.scene = tail, scene
        self.step, self.taken = step_size(tail, scene), 0
        times = [scene.released_at, *(each.freed_at for each in scene.obstacles if each.mass)]
        self._releases = [round(time / self.step) for time in times]
        self._released = -1
        self._plays = self._play_rates = np.zeros(tail.dof)
        joints = tail.joints
        self._gears = (joints.dry, joints.load, joints.back_emf) if joints.load.any() else None
        self._force, self._spans = np.zeros(3), np.zeros(sum(tail.tendons.ends))
        self._base = np.eye(13)[9]
        self._bodies = np.array([np.append(each.point, np.zeros(3)) for each in scene.obstacles])
        self._bodies = self._bodies.reshape(-1, 6)
        self._enter(angles, rates)

    def push(self, force: Array) -> None:
        self._force = force

    def save(self) -> Array:
        parts = self._angles, self._rates, self._base, self._bodies.ravel(), self._spans
        return np.concatenate(parts)[:, None]

    def load(self, state: Array, taken: int) -> None:
        sizes = np.cumsum((self.tail.dof, self.tail.dof, len(self._base), self._bodies.size))
        angles, rates, self._base, bodies, self._spans = np.split(state.flatten(), sizes)
        self.taken, self._bodies = taken, bodies.reshape(-1, 6)
        self._enter(angles, rates)

    @property
    def _angles(self) -> Array:
        return self._motors + self._plays

    @property
    def _rates(self) -> Array:
        return self._motor_rates + self._play_rates

    @property
    def _outdated(self) -> bool:
        """Whether something has been let go since the model was built, or is held again."""
        return self._released != self._releases_so_far

    @property
    def _releases_so_far(self) -> int:
        return sum(step <= self.taken for step in self._releases)

    def _build(self) -> None:
        scene, time = self.scene, (self.taken + 0.5) * self.step
        self._model = model = mujoco_model(self.tail, scene, time)
        self._data = data = mujoco.MjData(model)
        self._released = self._releases_so_far
        self._tendons = MujocoTendons(self.tail, model, data) if len(self._spans) else None
        self._floating = bool(model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE)
        self._free = [o for o, each in enumerate(scene.obstacles) if is_free(each, time)]
        parts = 1 + has_play(self.tail)
        sizes = np.array([0, parts * self.tail.dof])
        _, angles, self._shifts = np.split(data.qpos, 7 * self._floating + sizes)
        _, rates, self._slides = np.split(data.qvel, 6 * self._floating + sizes)
        self._motors, self._motor_rates = angles[::parts], rates[::parts]
        self._frictions = model.dof_frictionloss[6 * self._floating :][: len(rates) : parts]
        if has_play(self.tail):
            angles[1::2], rates[1::2] = self._plays, self._play_rates
            self._plays, self._play_rates = angles[1::2], rates[1::2]

    def _enter(self, angles: Array, rates: Array) -> None:
        """Put these joints, and the base and obstacles that we hold, into the right model."""
        if self._outdated:
            self._build()
        model, data = self._model, self._data
        self._motors[:], self._motor_rates[:] = angles - self._plays, rates - self._play_rates
        data.qacc_warmstart[:] = 0.0
        model.body_pos[1], model.body_quat[1] = self._base[:3], self._base[9:]
        model.body_pos[2 + self.tail.size :] = self._bodies[:, :3]
        self._origins = self._bodies[self._free, :3]
        self._shifts[:], self._slides[:] = 0.0, self._bodies[self._free, 3:].ravel()
        if self._floating:
            data.qpos[:3], data.qvel[:3], spin, data.qpos[3:7] = np.split(self._base, (3, 6, 9))
            mujoco.mju_rotVecQuat(data.qvel[3:6], spin, data.qpos[3:7] * (1, -1, -1, -1))

    def _read_scene(self) -> None:
        if self._free:
            self._bodies[self._free, :3] = self._origins + self._shifts.reshape(-1, 3)
            self._bodies[self._free, 3:] = self._slides.reshape(-1, 3)
        if self._floating:
            base, place, velocity = self._base, self._data.qpos, self._data.qvel
            base[:3], base[3:6], base[9:] = place[:3], velocity[:3], place[3:7]
            mujoco.mju_rotVecQuat(base[6:9], velocity[3:6], place[3:7])

    def _apply_loads(self, pulls: Array, most: Array) -> None:
        model, data, tail = self._model, self._data, self.tail
        data.qfrc_applied[:] = 0
        if self._free:
            data.qfrc_applied[-len(self._slides) :] = pulls[self._free].ravel()
        if self._force.any():
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            last = data.body(tail.size + 1)
            tip = last.xpos + tail.lengths[-1] * last.xmat[::3]
            mujoco.mj_applyFT(
                model, data, self._force, np.zeros(3), tip, last.id, data.qfrc_applied
            )
        if tail.speed_limit:
            room = np.array([-1, 1]) * tail.speed_limit - self._motor_rates[:, None]
            model.actuator_forcerange[: tail.dof] = most[:, None] * np.clip(room, -1, 1)
        if self._gears:
            dry, load, back_emf = self._gears
            self._frictions[:] = dry + load * abs(
                data.actuator_force[: tail.dof] - back_emf * self._motor_rates
            )

    def _step(self) -> None:
        model, data, tendons = self._model, self._data, self.tail.tendons
        if self._tendons and tendons.friction:
            mujoco.mj_step1(model, data)
            mujoco.mj_fwdActuation(model, data)
            self._tendons.rub(self._spans)
            mujoco.mj_step2(model, data)
        else:
            mujoco.mj_step(model, data)
        self.taken += 1

    def advance(self, drive: Drive, steps: int, stride: int = 1, since: float = 0.0) -> Motion:
        tail, scene = self.tail, self.scene
        check_columns(tail, drive)
        check_size(steps, 1, tail.dof)
        times = np.arange(self.taken, self.taken + steps + 1, dtype=float) * self.step
        inputs = controls(tail, drive, np.maximum(times - since, 0))
        most = drive.torque_share * tail.joints.torque
        pulls = np.zeros((len(times), len(scene.obstacles), 3))
        for o, obstacle in enumerate(scene.obstacles):
            pulls[:, o, : len(obstacle.position)] = obstacle.pull(times)
        joints = np.empty((3, len(times), tail.dof))
        wound, targets = np.empty((2, len(times), tail.tendons.count)), None
        if self._tendons and drive.rates is not None:
            targets = inputs[:, tail.dof :] / tail.motors.kp[tail.dof :]
        bases, bodies = np.empty((len(times), 13)), np.empty((len(times), *self._bodies.shape))
        set_motors(self._model, tail, drive)
        for k in range(len(times)):
            self._read_scene()
            joints[0, k], joints[1, k] = self._angles, self._rates
            bases[k], bodies[k] = self._base, self._bodies
            if self._outdated:
                self._enter(self._angles, self._rates)
                set_motors(self._model, tail, drive)
            self._apply_loads(pulls[k], most)
            self._data.ctrl[: tail.inputs] = inputs[k]
            if k == steps:
                mujoco.mj_fwdPosition(self._model, self._data)
                mujoco.mj_fwdVelocity(self._model, self._data)
                mujoco.mj_fwdActuation(self._model, self._data)
            else:
                self._step()
            joints[2, k] = self._data.actuator_force[: tail.dof]
            if self._tendons:
                wound[:, k] = self._tendons.read(None if targets is None else targets[k])
            if not abs(self._rates).max() * self.step < 1:  # before MuJoCo resets itself
                raise DivergedError(f"the simulation diverged in MuJoCo at {times[k]:.3g} s")
        kept = np.minimum(np.arange(0, steps + stride, stride), steps)
        if self._tendons and steps and not tail.tendons.friction:
            self._spans = np.repeat(wound[1, -2], tail.tendons.ends)
        moving = bases[kept], bodies[kept], list(wound[:, kept]) if self._tendons else []
        return recorded(tail, scene, self.step, times[kept], list(joints[:, kept]), *moving)

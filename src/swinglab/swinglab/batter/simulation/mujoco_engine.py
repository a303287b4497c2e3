"""The arm and the ball in MuJoCo: a second plant that shares no equation with the planner."""

import math

from swinglab.batter.model.constants import Constants
from swinglab.batter.model.physics import Arm, BallState
from swinglab.batter.model.rig import Belts
from swinglab.batter.simulation.mjcf import NEAR_STEP, contact_spring, contact_step, rig_mjcf
from swinglab.errors import import_optional

_FLIGHT_STEP, _HOLD_STEP = 5e-4, 2e-3
"""The longest steps with the ball beyond the arm's reach, and out of play."""
_BELT_STEP = 2.5e-4
_LINK_GEOMS, _BALL_GEOM, _ROTORS = (0, 1), 2, 5


class MujocoEngine:
    """A `PhysicsEngine` whose ball is soft and whose joints stick. MuJoCo's z is our y.

    The ball grips as MuJoCo's contact makes it, whatever the model's `grip`.
    """

    def __init__(self, m: Constants, belts: Belts = Belts()) -> None:
        self._mujoco = import_optional("mujoco", "the mujoco plant")
        self._world = self._mujoco.MjModel.from_xml_string(rig_mjcf(m, belts=belts))
        self._data = self._mujoco.MjData(self._world)
        self._tuned_for: Constants = None
        self._longest_step = _HOLD_STEP if belts == Belts() else _BELT_STEP

    def __call__(
        self,
        m: Constants,
        arm: Arm,
        ball: BallState,
        free: bool,
        u1: float,
        u2: float,
        seconds: float,
    ) -> tuple[Arm, BallState, bool]:
        if m is not self._tuned_for:
            self._tune(m)
        data = self._data
        x, y, vx, vy, spin = ball if free else (-self._reach - 1, 0.0, 0.0, 0.0, 0.0)
        if self._world.nq > _ROTORS:  # The belts keep their twist wherever the arm is put.
            data.qpos[_ROTORS:] += arm[:2] - data.qpos[:2]
            data.qvel[_ROTORS:] += arm[2:4] - data.qvel[:2]
        data.qpos[:_ROTORS] = arm[0], arm[1], x, y, 0.0
        data.qvel[:_ROTORS] = arm[2], arm[3], vx, vy, spin
        data.act[:], data.ctrl[:] = arm[4:], (u1, u2)
        drag = self._drag * math.hypot(vx, vy)
        data.qfrc_applied[:4] = m.push1, m.push2, -drag * vx, -drag * vy
        near = math.hypot(x, y - self._shoulder_y) < self._reach + 0.1
        step = NEAR_STEP if near else _FLIGHT_STEP if free else _HOLD_STEP
        if near and self._may_touch(seconds):
            step = contact_step(m)
        steps = max(math.ceil(seconds / min(step, self._longest_step) - 1e-6), 1)
        self._world.opt.timestep = seconds / steps
        self._mujoco.mj_step(self._world, data, steps)
        q, v, currents = data.qpos.tolist(), data.qvel.tolist(), data.act.tolist()
        touched = data.ncon > 0 or v[4] != spin
        if free:
            ball = q[2], q[3], v[2], v[3], v[4]
        return (q[0], q[1], v[0], v[1], currents[0], currents[1]), ball, touched

    def forget(self) -> None:
        """Drop the solver's first guess, which is all that one call leaves to the next."""
        self._data.qacc_warmstart[:] = 0.0

    def _may_touch(self, seconds: float) -> bool:
        """Whether the ball and a link could close their gap in this time, with 1 m/s to spare."""
        world, data = self._world, self._data
        closing = math.hypot(*data.qvel[2:4]) + self._reach * abs(data.qvel[:2]).sum() + 1
        self._mujoco.mj_kinematics(world, data)
        gaps = (
            self._mujoco.mj_geomDistance(world, data, link, _BALL_GEOM, self._reach, None)
            for link in _LINK_GEOMS
        )
        return bool(min(gaps) < closing * seconds)

    def _tune(self, m: Constants) -> None:
        """Take on what changes from shot to shot."""
        self._tuned_for = m
        self._reach = float(m.length1 + m.length2 + m.ball_radius)
        self._drag, self._shoulder_y = float(m.drag * m.ball_mass), float(m.shoulder_y)
        self._world.actuator_gainprm[:, 0] = m.gain1, m.gain2
        self._world.dof_damping[:2] = m.viscous1, m.viscous2
        self._world.dof_frictionloss[:2] = m.dry1, m.dry2
        self._world.geom_solref[:] = contact_spring(m)

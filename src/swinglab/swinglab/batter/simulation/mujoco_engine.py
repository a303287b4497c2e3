"""The arm and the ball in MuJoCo: a second plant that shares no equation with the planner."""

import math

from scipy.optimize import brentq

from swinglab.batter.model.constants import GRAVITY, Constants
from swinglab.batter.model.physics import Arm, BallState
from swinglab.errors import import_optional

_NEAR_STEP, _FLIGHT_STEP, _HOLD_STEP = 1e-4, 5e-4, 2e-3
"""The longest steps with the ball in the arm's reach, beyond it, and out of play."""
_STEPS_PER_CONTACT = 200
"""With ten, where a step happens to fall in the contact moves the ball's arrival by centimetres."""
_LINK_GEOMS, _BALL_GEOM = (0, 1), 2


class MujocoEngine:
    """An `Engine` whose ball is soft and whose joints stick. MuJoCo's z is our y.

    The ball grips as MuJoCo's contact makes it, whatever the model's `grip`.
    """

    def __init__(self, m: Constants) -> None:
        self._mujoco = import_optional("mujoco", "the mujoco plant")
        self._world = self._mujoco.MjModel.from_xml_string(_describe(m))
        self._data = self._mujoco.MjData(self._world)
        self._tuned_for: Constants = None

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
        data.qpos[:] = arm[0], arm[1], x, y, 0.0
        data.qvel[:] = arm[2], arm[3], vx, vy, spin
        data.act[:], data.ctrl[:] = arm[4:], (u1, u2)
        drag = self._drag * math.hypot(vx, vy)
        data.qfrc_applied[2:4] = -drag * vx, -drag * vy
        near = math.hypot(x, y - self._shoulder_y) < self._reach + 0.1
        step = _NEAR_STEP if near else _FLIGHT_STEP if free else _HOLD_STEP
        if near and self._may_touch(seconds):
            step = min(step, m.contact_time / _STEPS_PER_CONTACT)
        steps = max(math.ceil(seconds / step - 1e-6), 1)
        self._world.opt.timestep = seconds / steps
        self._mujoco.mj_step(self._world, data, steps)
        q, v, currents = data.qpos.tolist(), data.qvel.tolist(), data.act.tolist()
        touched = data.ncon > 0 or v[4] != spin
        if free:
            ball = q[2], q[3], v[2], v[3], v[4]
        return (q[0], q[1], v[0], v[1], currents[0], currents[1]), ball, touched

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
        omega = math.pi / m.contact_time
        self._world.geom_solref[:] = -(omega**2), -2 * _damping_ratio(m.restitution) * omega


def _damping_ratio(restitution: float) -> float:
    """That of a spring and damper which cannot pull, and which bounce with this restitution."""

    def excess(ratio: float) -> float:
        angle = math.acos(ratio)
        return math.exp(-2 * angle / math.tan(angle)) - restitution

    return float(brentq(excess, 1e-6, 1 - 1e-6)) if excess(1 - 1e-6) < 0 else 1.0


def _describe(m: Constants) -> str:
    def link(n: int) -> str:
        inertia = m[f"inertia{n}"]
        return f"""
          <joint name="joint{n}" axis="0 -1 0" armature="{m[f"rotor{n}"]}"
                 damping="{m[f"viscous{n}"]}" frictionloss="{m[f"dry{n}"]}"/>
          <inertial pos="0 0 {-m[f"centre{n}"]}" mass="{m[f"mass{n}"]}"
                    diaginertia="{inertia} {inertia} {inertia}"/>
          <geom type="capsule" fromto="0 0 0 0 0 {-m[f"length{n}"]}" size="{m[f"radius{n}"]}"/>"""

    spin = m.ball_inertia_ratio * m.ball_mass * m.ball_radius**2
    return f"""
    <mujoco>
      <option integrator="implicitfast" cone="elliptic" gravity="0 0 {-GRAVITY}"/>
      <default>
        <geom solimp=".99 .99 .001" friction="{m.friction} 0 0"/>
        <general dyntype="filterexact" dynprm="{m.lag}"/>
      </default>
      <worldbody>
        <body pos="0 0 {m.shoulder_y}">{link(1)}
          <body pos="0 0 {-m.length1}">{link(2)}</body>
        </body>
        <body>
          <joint type="slide" axis="1 0 0"/>
          <joint type="slide" axis="0 0 1"/>
          <joint axis="0 -1 0"/>
          <inertial pos="0 0 0" mass="{m.ball_mass}" diaginertia="{spin} {spin} {spin}"/>
          <geom type="sphere" size="{m.ball_radius}"/>
        </body>
      </worldbody>
      <actuator><general joint="joint1"/><general joint="joint2"/></actuator>
    </mujoco>"""

"""The arm and the ball as a MuJoCo model, whose z is our y."""

import math
from collections.abc import Sequence
from html import escape

from scipy.optimize import brentq

from swinglab.batter.model.constants import GRAVITY, Constants, build_constants, error_vector
from swinglab.batter.model.rig import JOINTS, Belts, Pair
from swinglab.batter.settings import SimulatorSettings
from swinglab.batter.simulation.random_rig import with_seeded_errors

NEAR_STEP = 1e-4
"""The longest step with the ball in the arm's reach."""
_STEPS_PER_CONTACT = 200
"""With ten, where a step happens to fall in the contact moves the ball's arrival by centimetres."""
_THIN_AIR = 1e-6
"""MuJoCo's air also lifts a ball that spins. At this density only a huge drag counts."""
_BELT_DAMPING, _LEAST_STRETCH, _LEAST_ROTOR = 0.1, 0.002, 0.01
"""A rotor's damping ratio on its belt; and the least stretch (rad) and rotor, as a share of its
link's inertia, that are stable."""


def contact_step(m: Constants) -> float:
    return float(min(NEAR_STEP, m.contact_time / _STEPS_PER_CONTACT))


def contact_spring(m: Constants) -> Pair:
    """The `solref` of a contact with the ball's time and restitution."""
    omega = math.pi / m.contact_time
    return -(omega**2), -2 * _damping_ratio(m.restitution) * omega


def exported_mjcf(settings: SimulatorSettings) -> str:
    """The simulator's true rig, with air."""
    errors = error_vector(with_seeded_errors(settings).errors)
    names = list(map(escape, settings.joint_names))
    return rig_mjcf(build_constants(settings.rig, errors), names, air=True)


def rig_mjcf(
    m: Constants, names: Sequence[str] = JOINTS, air: bool = False, belts: Belts = Belts()
) -> str:
    """The joints are the arm's, and the ball's x, height and spin. The motors take currents.

    Without `air`, the ball's drag is the caller's to apply. With `belts` that give way, each rotor
    has a joint of its own after those, and pulls its link by a spring with a dead band.
    """
    gives = belts != Belts()
    blunt = m.drag * m.ball_mass / (math.pi * m.ball_radius**2) / _THIN_AIR
    spared = 'fluidshape="ellipsoid" fluidcoef="0 0 0 0 0"' * air
    spin = m.ball_inertia_ratio * m.ball_mass * m.ball_radius**2
    ball = f"""<joint name="ball_spin" axis="0 -1 0"/>
      <inertial pos="0 0 0" mass="{m.ball_mass}" diaginertia="{spin} {spin} {spin}"/>
      <geom name="ball" size="{m.ball_radius}" rgba=".8 .9 .2 1" fluidcoef="{blunt} 0 0 0 0"/>"""

    def link(n: int) -> str:
        inertia = m[f"inertia{n}"]
        return f"""
          <joint name="{names[n - 1]}" axis="0 -1 0" armature="{m[f"rotor{n}"] * (not gives)}"
                 damping="{m[f"viscous{n}"]}" frictionloss="{m[f"dry{n}"]}"/>
          <inertial pos="0 0 {-m[f"centre{n}"]}" mass="{m[f"mass{n}"]}"
                    diaginertia="{inertia} {inertia} {inertia}"/>
          <geom type="capsule" fromto="0 0 0 0 0 {-m[f"length{n}"]}" size="{m[f"radius{n}"]}"/>"""

    def motor(n: int) -> str:
        joint = f"rotor{n}" if gives else names[n - 1]
        return f"""<general name="{names[n - 1]}" joint="{joint}" gainprm="{m[f"gain{n}"]}"
          ctrlrange="{-m[f"limit{n}"]} {m[f"limit{n}"]}"/>"""

    def rotor(n: int) -> str:
        inertia = max(m[f"rotor{n}"], _LEAST_ROTOR * m[f"inertia{n}"])
        return f"""<body><joint name="rotor{n}"/>
          <inertial pos="0 0 0" mass="1" diaginertia="{inertia} {inertia} {inertia}"/></body>"""

    def belt(n: int) -> str:
        spring = m[f"gain{n}"] * m[f"limit{n}"] / max(belts.stretch, _LEAST_STRETCH)
        damper = 2 * _BELT_DAMPING * math.sqrt(spring * m[f"rotor{n}"])
        return f"""<fixed stiffness="{spring}" damping="{damper}"
                          springlength="{-belts.play / 2} {belts.play / 2}">
          <joint joint="rotor{n}" coef="1"/><joint joint="{names[n - 1]}" coef="-1"/></fixed>"""

    stiffness, damping = contact_spring(m)
    return f"""<mujoco model="batter">
      <option timestep="{contact_step(m)}" integrator="implicitfast" cone="elliptic"
              gravity="0 0 {-GRAVITY}" density="{_THIN_AIR * air}"/>
      <default>
        <geom solimp=".99 .99 .001" solref="{stiffness} {damping}" friction="{m.friction} 0 0"
              {spared}/>
        <general dyntype="filterexact" dynprm="{m.lag}"/>
      </default>
      <worldbody>
        <body pos="0 0 {m.shoulder_y}">{link(1)}
          <body pos="0 0 {-m.length1}">{link(2)}</body>
        </body>
        <body pos="{m.drop_x} 0 {m.drop_y}">
          <joint name="ball_x" type="slide" axis="1 0 0" ref="{m.drop_x}"/>
          <joint name="ball_height" type="slide" axis="0 0 1" ref="{m.drop_y}"/>{ball}
        </body>{(rotor(1) + rotor(2)) * gives}
      </worldbody>{f"<tendon>{belt(1)}{belt(2)}</tendon>" * gives}
      <actuator>{motor(1)}{motor(2)}</actuator>
    </mujoco>"""


def _damping_ratio(restitution: float) -> float:
    """That of a spring and damper which cannot pull, and which bounce with this restitution."""

    def excess(ratio: float) -> float:
        angle = math.acos(ratio)
        return math.exp(-2 * angle / math.tan(angle)) - restitution

    return float(brentq(excess, 1e-6, 1 - 1e-6)) if excess(1 - 1e-6) < 0 else 1.0

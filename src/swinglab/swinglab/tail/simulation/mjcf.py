"""The tail and its scene as a MuJoCo model, in the tail's own axes, where y is up."""

import cmath
import math
import warnings
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from swinglab.errors import InputError
from swinglab.tail.model.scene import Box, Branch, Obstacle, Scene, footprint
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import SimulatorParameters
from swinglab.tail.simulation.rollout import step_size

MAX_LINKS = 400  # MuJoCo's XML parser nests no deeper
_PLAY_INERTIA = 0.05
"""The share of a motor's inertia that turns with the link inside the play."""
_AXES = ("1 0 0", "0 1 0", "0 0 1")


def tail_mjcf(
    tail: Tail, scene: Scene, time: float = 0.0, end_stops: bool = True, names: Sequence[str] = ()
) -> str:
    """A model in which all that has been let go by `time` is free.

    Its joints are the body's, the tail's and then three slides for each free obstacle. If the tail
    has backlash, each of its joints is followed by one for its play. Its motors are the tail's
    servos and then its winches, which take target angles. If the tendons have friction, a motor
    follows for each of their spans, through which the engine applies it.
    """
    if tail.size > MAX_LINKS:
        raise InputError(f"MuJoCo takes up to {MAX_LINKS} links, not {tail.size}")
    names = names or [str(j) for j in range(tail.inputs)]
    joints = list(zip(names[: tail.dof], tail.joints, strict=True))
    cables, winches = _tendons(tail, names[tail.dof :])
    stops = (_end_stop(*each, has_play(tail)) for each in joints)
    body = f"""<freejoint/><inertial pos="0 0 0" mass="{scene.body_mass}"
               diaginertia="{_text([scene.body_inertia] * 3)}"/>"""
    idle = np.zeros(len(winches) - tail.tendons.count)
    held = np.append(tail.holding_targets(tail.hanging), idle)
    pose = np.kron(tail.hanging, (1, 0)) if has_play(tail) else tail.hanging
    hanging = f'<key name="hanging" qpos="{_text(pose)}" ctrl="{_text(held)}"/>'
    # MuJoCo's default contacts are too soft to hold a grip, and its default friction creeps.
    return f"""<mujoco model="tail">
      <compiler angle="radian"/>
      <option timestep="{step_size(tail, scene)}" gravity="{_text(-tail.lift)}"
              integrator="Euler" cone="elliptic" impratio="10"/>
      <default>
        <geom friction="{tail.friction}" solref="0.004 1"/>
        <joint solreffriction="0.004 1" solimpfriction="0.999 0.999 0.001"
               solreflimit="0.004 1" solimplimit="0.99 0.99 0.001"/>
      </default>
      <worldbody>
        <body>{body if scene.body_mass and time >= scene.released_at else ""}
          {_guides(tail, 0)}{"".join(_link(tail, i, names) for i in range(tail.size))}
          <site name="tip" pos="{tail.lengths[-1]} 0 0"/>{"</body>" * tail.size}
        </body>
        {"".join(_obstacle(tail, each, is_free(each, time)) for each in scene.obstacles)}
      </worldbody>
      <tendon>{"".join(stops) if end_stops else ""}{"".join(cables)}</tendon>
      <actuator>{"".join(_servo(*each) for each in joints)}{"".join(winches)}</actuator>
      <keyframe>{hanging if scene == Scene() else ""}</keyframe>
    </mujoco>"""


def exported_mjcf(parameters: SimulatorParameters) -> str:
    """The simulator's true tail."""
    tail = parameters.errors.applied_to(parameters.tail)
    if tail.speed_limit:
        warnings.warn(
            "MJCF has no speed limit for a motor: tail.speed_limit is left out", stacklevel=2
        )
    if tail.links.load.any():
        warnings.warn("MJCF has no friction that grows with the load: it is left out", stacklevel=2)
    if tail.tendons.friction:
        warnings.warn("MJCF has no friction in a tendon's guides: it is left out", stacklevel=2)
        tail = tail.updated({"tendons.friction": 0.0})
    return tail_mjcf(tail, Scene(), names=list(map(escape, parameters.input_names)))


def has_play(tail: Tail) -> bool:
    return bool(tail.links.backlash.any())


def is_free(obstacle: Obstacle, time: float) -> bool:
    return obstacle.mass > 0 and time >= obstacle.freed_at


def _servo(name: str, joint: Any) -> str:
    most = joint.torque or 1.0  # a passive joint has no gains, and the range may not be empty
    return f"""<general name="{name}" joint="{name}" gainprm="{joint.kp}" biastype="affine"
      biasprm="0 {-joint.kp} {-joint.kd}" forcerange="{-most} {most}"/>"""


def _guides(tail: Tail, link: int) -> str:
    """The tendons' guides on a link, counted from 1, or on the base for 0."""
    tendons, own = tail.tendons, tail.links[max(link - 1, 0)]
    turn = 0.0 if link else tail.mount_angle
    offsets = zip(tendons.ends, tendons.y, tendons.z or [0.0] * tendons.count, strict=True)
    sites = ""
    for number, (end, y, z) in enumerate(offsets, 1):
        flat = complex(own.length / 2 if link else -own.length / 2, y * own.radius)
        flat *= cmath.rect(1, turn)
        sites += (
            (link <= end)
            * f"""<site name="guide_{number}_{link}" size="{own.radius / 12}"
          pos="{_text((flat.real, flat.imag, z * own.radius))}" euler="0 0 {turn}"/>"""
        )
    return sites


def _tendons(tail: Tail, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The tendons and their motors. A motor's gear is -1, so that a positive force pulls."""
    tendons, stiffness, width = tail.tendons, tail.tendons.stiffness, tail.links.radius.min() / 20

    def cable(name: str, number: int, guides: range) -> str:
        sites = "".join(f'<site site="guide_{number}_{link}"/>' for link in guides)
        return f'<spatial name="{name}" width="{width}" rgba="0.1 0.3 0.7 1">{sites}</spatial>'

    cables, motors = [], []
    for t, (name, end) in enumerate(zip(names, tendons.ends, strict=True)):
        cables.append(cable(f"tendon_{t + 1}", t + 1, range(end + 1)))
        motors.append(f"""<general name="{name}" tendon="tendon_{t + 1}" gear="-1"
          gainprm="{stiffness * tendons.spool_radius}" biastype="affine"
          biasprm="{-stiffness * tail.cables.straight[t]} {-stiffness} 0"
          forcerange="0 {tendons.tension_limits[t]}"/>""")
    for number, end in enumerate(tendons.ends if tendons.friction else (), 1):
        for i in range(end):
            cables.append(cable(f"span_{number}_{i + 1}", number, range(i, i + 2)))
            motors.append(f'<motor tendon="span_{number}_{i + 1}" gear="-1"/>')
    return cables, motors


def _text(numbers: Any) -> str:
    return " ".join(str(float(each)) for each in numbers)


def _link(tail: Tail, i: int, names: Sequence[str]) -> str:
    link = tail.links[i]
    place = f'pos="{tail.lengths[i - 1]} 0 0"' if i else f'euler="0 0 {tail.mount_angle}"'
    centre = link.moment / link.mass
    inertia = link.inertia - link.mass * centre**2
    axial = min(link.axial, 1.999 * inertia)  # MuJoCo refuses more, as of a link that is stubby
    own = zip(names[i * tail.axes :], _AXES[::-1][: tail.axes], strict=False)
    extra = tail.cables.friction_armatures[i * tail.axes] if tail.tendons.friction else 0.0
    joints = (_joint(name, axis, link, extra, has_play(tail)) for name, axis in own)
    return f"""<body {place}>{"".join(joints)}
      <inertial pos="{centre} 0 0" mass="{link.mass}" diaginertia="{axial} {inertia} {inertia}"/>
      <geom type="capsule" fromto="0 0 0 {link.length} 0 0" size="{link.radius}"
            contype="1" conaffinity="0"/>{_guides(tail, i + 1)}"""


def _joint(name: str, axis: str, link: Any, extra_armature: float, play: bool) -> str:
    motor = f"""<joint name="{name}" axis="{axis}" damping="{link.damping + link.back_emf}"
      armature="{link.armature + extra_armature}" stiffness="{link.spring}"
      frictionloss="{link.dry}"/>"""
    half = max(link.backlash / 2, 1e-6)
    # Two joints on one axis need some inertia of their own, and grease keeps the play from ringing.
    inertia = _PLAY_INERTIA * (link.armature or link.inertia)
    slack = f"""<joint name="{name}_play" axis="{axis}" range="{-half} {half}"
      armature="{inertia}" damping="{link.damping}"/>"""
    return motor + slack * play


def _end_stop(name: str, joint: Any, play: bool) -> str:
    if joint.lower == -math.inf and joint.upper == math.inf:
        return ""
    parts = "".join(
        f'<joint joint="{each}" coef="1"/>' for each in (name, f"{name}_play")[: 1 + play]
    )
    travel = _text(np.clip((joint.lower, joint.upper), -1e6, 1e6))
    return f'<fixed stiffness="{joint.limit_stiffness}" springlength="{travel}">{parts}</fixed>'


def _obstacle(tail: Tail, obstacle: Obstacle, free: bool) -> str:
    if isinstance(obstacle, Box):
        shape = f'type="box" size="{_text(obstacle.half)}"'
    else:
        assert isinstance(obstacle, Branch)
        half = 2 * tail.length + np.linalg.norm(obstacle.point)
        shape = f'type="capsule" size="{obstacle.radius} {half}" zaxis="{_text(obstacle.axis)}"'
    falls = free and obstacle.falls(tail)
    drag = 0.0 if falls else obstacle.drag
    slides = (f'<joint type="slide" axis="{axis}" damping="{drag}"/>' for axis in _AXES)
    # Links are of the contact type 1, and what a falling thing stands on is of the type 2.
    types, feet = f'contype="{2 * falls}" conaffinity="3"', ""
    if isinstance(obstacle, Branch):
        types, rim = 'contype="0" conaffinity="1"', footprint(obstacle)[1]
        feet = f'<geom type="sphere" size="{rim}" mass="0" contype="2" conaffinity="0"/>' * falls
    return f"""<body pos="{_text(obstacle.point)}" gravcomp="{int(not falls)}">
      {"".join(slides) if free else ""}
      <geom {shape} mass="{obstacle.mass or 1}" {types}/>{feet}</body>"""

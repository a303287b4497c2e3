"""The tail and its scene as a MuJoCo model."""

from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, import_optional
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Box, Branch, Obstacle, Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.rollout import step_size

mujoco = import_optional("mujoco", "the tail in MuJoCo")

MAX_LINKS = 400  # its XML parser nests no deeper
_AXES = ("1 0 0", "0 1 0", "0 0 1")


def mujoco_model(tail: Tail, scene: Scene, time: float = 0.0, end_stops: bool = True) -> Any:
    """A model in which all that has been let go by `time` is free.

    Its joints are the body's, the tail's and then three slides for each free obstacle. Its motors
    are the tail's, which `set_motors` sets up.
    """
    if tail.size > MAX_LINKS:
        raise InputError(f"MuJoCo takes up to {MAX_LINKS} links, not {tail.size}")
    stops = (_end_stop(j, joint) for j, joint in enumerate(tail.joints) if j >= tail.axes)
    motors = (
        f'<general joint="{j}" biastype="affine" forcerange="-1 1"/>' for j in range(tail.dof)
    )
    body = f"""<freejoint/><inertial pos="0 0 0" mass="{scene.body_mass}"
               diaginertia="{_text([scene.body_inertia] * 3)}"/>"""
    # MuJoCo's default contacts are too soft to hold a grip.
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{step_size(tail, scene)}" gravity="{_text(-tail.lift)}"
              integrator="Euler" cone="elliptic" impratio="10">
        <flag contact="{"enable" if scene.obstacles else "disable"}"/>
      </option>
      <default><geom friction="{tail.friction}" solref="0.004 1"/></default>
      <worldbody>
        <body>{body if scene.body_mass and time >= scene.released_at else ""}
          {"".join(_link(tail, i) for i in range(tail.size))}{"</body>" * tail.size}
        </body>
        {"".join(_obstacle(tail, each, is_free(each, time)) for each in scene.obstacles)}
      </worldbody>
      <tendon>{"".join(stops) if end_stops else ""}</tendon>
      <actuator>{"".join(motors)}</actuator>
    </mujoco>""")
    # The compiler refuses a thin rod's inertia for a link that is shorter than it is thick.
    model.body_inertia[2 : 2 + tail.size, 0] = tail.links.axial
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def is_free(obstacle: Obstacle, time: float) -> bool:
    return obstacle.mass > 0 and time >= obstacle.freed_at


def set_motors(model: Any, tail: Tail, drive: Drive) -> None:
    """Make the motors servos if the drive has targets, and limit them to its share."""
    joints, servo = tail.joints, drive.rates is not None
    model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = (
        -joints.kp * servo,
        -joints.kd * servo,
    )
    model.actuator_forcerange[:] = np.outer(drive.torque_share * joints.torque, (-1, 1))


def controls(tail: Tail, drive: Drive, times: Array) -> Array:
    """The part of each motor's torque that does not depend on the state, at each time."""
    if targets := drive.trajectory:
        return tail.joints.kp * targets.sample(times) + tail.joints.kd * targets.sample(times, 1)
    return drive.values[np.searchsorted(drive.times, times + 1e-9) - 1]


def _text(numbers: Any) -> str:
    return " ".join(str(float(each)) for each in numbers)


def _link(tail: Tail, i: int) -> str:
    link = tail.links[i]
    place = f'pos="{tail.lengths[i - 1]} 0 0"' if i else f'euler="0 0 {tail.mount_angle}"'
    centre = link.moment / link.mass
    inertia = link.inertia - link.mass * centre**2
    joints = (
        f"""<joint name="{i * tail.axes + j}" axis="{_AXES[2 - j]}" damping="{link.damping}"
                   armature="{link.armature}" stiffness="{link.spring}"/>"""
        for j in range(tail.axes)
    )
    return f"""<body {place}>{"".join(joints)}
      <inertial pos="{centre} 0 0" mass="{link.mass}" diaginertia="{_text([inertia] * 3)}"/>
      <geom type="capsule" fromto="0 0 0 {link.length} 0 0" size="{link.radius}"
            contype="1" conaffinity="0"/>"""


def _end_stop(j: int, joint: Any) -> str:
    return f"""<fixed stiffness="{joint.limit_stiffness}"
      springlength="{-joint.limit} {joint.limit}"><joint joint="{j}" coef="1"/></fixed>"""


def _obstacle(tail: Tail, obstacle: Obstacle, free: bool) -> str:
    if isinstance(obstacle, Box):
        shape = f'type="box" size="{_text(obstacle.half)}"'
    else:
        assert isinstance(obstacle, Branch)
        half = 2 * tail.length + np.linalg.norm(obstacle.point)
        shape = f'type="capsule" size="{obstacle.radius} {half}" zaxis="{_text(obstacle.axis)}"'
    slides = (f'<joint type="slide" axis="{axis}" damping="{obstacle.drag}"/>' for axis in _AXES)
    return f"""<body pos="{_text(obstacle.point)}" gravcomp="1">{"".join(slides) if free else ""}
      <geom {shape} mass="{obstacle.mass or 1}" contype="0" conaffinity="1"/></body>"""

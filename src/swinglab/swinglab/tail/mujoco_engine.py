"""The same tail in MuJoCo, as an independent check: its own dynamics and its own contacts."""

from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, import_optional
from swinglab.tail.branch import DRAG, MASS, Branch
from swinglab.tail.controller import Controller
from swinglab.tail.drive import Drive
from swinglab.tail.model import Tail
from swinglab.tail.motion import DivergedError, Motion
from swinglab.tail.rollout import check_size, step_size

mujoco = import_optional("mujoco", "a replay in MuJoCo")

MAX_LINKS = 400  # its XML parser nests no deeper


def mujoco_model(
    tail: Tail,
    drive: Drive,
    branch: Branch | None = None,
    *,
    freed: bool = False,
    end_stops: bool = True,
) -> Any:
    """A model whose controls are `controls(...)`, followed by the pull on a freed branch."""
    if tail.size > MAX_LINKS:
        raise InputError(f"MuJoCo takes up to {MAX_LINKS} links, not {tail.size}")
    links = list(enumerate(tail.links))
    stops = [_end_stop(i, link) for i, link in links[1:]] if end_stops else []
    motors = [_motor(i, link, drive) for i, link in links]
    pull = '<motor joint="x"/><motor joint="y"/>' if freed else ""
    # MuJoCo's default contacts are too soft to hold a grip.
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{step_size(tail, branch)}" gravity="0 {-tail.plane_gravity} 0"
              integrator="Euler" cone="elliptic" impratio="10">
        <flag contact="{"enable" if branch else "disable"}"/>
      </option>
      <default><geom friction="{tail.friction}" solref="0.004 1"/></default>
      <worldbody>
        {"".join(_link(tail, i, link) for i, link in links)}{"</body>" * tail.size}
        {_branch(branch, freed) if branch else ""}
      </worldbody>
      <tendon>{"".join(stops)}</tendon>
      <actuator>{"".join(motors)}{pull}</actuator>
    </mujoco>""")


def _link(tail: Tail, i: int, link: Any) -> str:
    place = f'pos="{tail.lengths[i - 1]} 0 0"' if i else f'euler="0 0 {tail.mount_angle}"'
    centre = link.moment / link.mass
    inertia = link.inertia - link.mass * centre**2
    return f"""<body {place}>
      <joint name="{i}" axis="0 0 1" damping="{link.damping}" armature="{link.armature}"/>
      <inertial pos="{centre} 0 0" mass="{link.mass}" diaginertia="{inertia} {inertia} {inertia}"/>
      <geom type="capsule" fromto="0 0 0 {link.length} 0 0" size="{tail.link_radius}"
            contype="1" conaffinity="0"/>"""


def _end_stop(i: int, link: Any) -> str:
    return f"""<fixed stiffness="{link.limit_stiffness}" springlength="{-link.limit} {link.limit}">
      <joint joint="{i}" coef="1"/></fixed>"""


def _motor(i: int, link: Any, drive: Drive) -> str:
    most = drive.torque_share * link.torque
    servo = "" if drive.rates is None else f'biastype="affine" biasprm="0 {-link.kp} {-link.kd}"'
    return f'<general joint="{i}" forcelimited="true" forcerange="{-most} {most}" {servo}/>'


def _branch(branch: Branch, freed: bool) -> str:
    slides = f"""<joint name="x" type="slide" axis="1 0 0" damping="{DRAG}"/>
                 <joint name="y" type="slide" axis="0 1 0" damping="{DRAG}"/>"""
    return f"""<body pos="{branch.centre.real} {branch.centre.imag} 0" gravcomp="1">
      {slides if freed else ""}
      <geom type="sphere" size="{branch.radius}" mass="{MASS}" contype="0" conaffinity="1"/>
    </body>"""


def controls(tail: Tail, drive: Drive, times: Array) -> Array:
    """The part of each motor's torque that does not depend on the state, at each time."""
    if targets := drive.trajectory:
        return tail.links.kp * targets.sample(times) + tail.links.kd * targets.sample(times, 1)
    return drive.values[np.searchsorted(drive.times, times + 1e-9) - 1]


def play_in_mujoco(controller: Controller) -> Motion:
    """The controller's motion at every step. A second model takes over when the branch is freed."""
    tail, drive, branch = controller.tail, controller.drive, controller.task.branch
    step, n = step_size(tail, branch), tail.size
    steps = max(1, round(controller.task.duration / step))
    check_size(steps, 1, n)
    times = np.arange(steps + 1, dtype=float) * step
    pull = branch.pull(times) if branch else np.zeros((len(times), 2))
    inputs = np.hstack((controls(tail, drive, times), pull))
    places, speeds, forces = np.zeros((3, len(times) + 1, n + 2))
    places[0, :n] = controller.start
    freed_at = round(branch.freed_at / step) if branch else None
    for k in range(len(times)):
        if k in (0, freed_at):
            model = mujoco_model(tail, drive, branch, freed=k == freed_at)
            data, size = mujoco.MjData(model), model.nv
            data.qpos[:], data.qvel[:] = places[k, :size], speeds[k, :size]
        data.ctrl[:] = inputs[k, :size]
        mujoco.mj_step(model, data)
        places[k + 1, :size], speeds[k + 1, :size] = data.qpos, data.qvel
        forces[k, :size] = data.actuator_force
        if not (abs(data.qvel) * step < 1).all():  # before MuJoCo resets itself and writes a log
            raise DivergedError(f"the simulation diverged in MuJoCo at {times[k]:.3g} s")
    joints = (places[:-1, :n], speeds[:-1, :n], forces[:-1, :n])
    if not branch:
        return Motion(tail, step, times, *joints)
    shift, velocity = (np.dot(array[:-1, n:], (1, 1j)) for array in (places, speeds))
    return Motion(tail, step, times, *joints, branch.centre + shift, velocity)

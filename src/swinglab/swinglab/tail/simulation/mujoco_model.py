"""The tail's model, loaded into MuJoCo, and its motors' inputs."""

from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import import_optional
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.mjcf import tail_mjcf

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
    joints, servo = tail.joints, drive.rates is not None
    model.actuator_gainprm[:, 0] = 1.0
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

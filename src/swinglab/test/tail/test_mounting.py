"""The motion of a tail's base, from noisy poses."""

import mujoco
import numpy as np
import pytest

from swinglab import InfeasibleError
from swinglab.export.models import urdf
from swinglab.tail import Reach, Tail
from swinglab.tail.mounting import BaseMotion, compliance


def observed(way, noise=0.0, rate=50, turn=lambda time: 0.0, seed=0):
    motion, random = BaseMotion(), np.random.default_rng(seed)
    for time in np.arange(0, 2, 1 / rate):
        cos, sin, pose = np.cos(turn(time)), np.sin(turn(time)), np.eye(4)
        pose[:2, :2] = [[cos, -sin], [sin, cos]]
        pose[:2, 3] = (way(time), 0) + noise * random.standard_normal(2)
        motion.observe(1.8e9 + time, pose)
    return motion


@pytest.mark.parametrize("rate", [5, 50])
def test_it_measures_speed_and_acceleration_and_a_turn_at_the_target(rate):
    still = np.zeros(3)
    assert observed(lambda t: 0.3 * t, rate=rate).rates(still) == pytest.approx((0.3, 0), abs=1e-3)
    assert observed(lambda t: t**2, rate=rate).rates(still)[1] == pytest.approx(2, abs=0.01)
    turning = observed(lambda t: 0, rate=rate, turn=lambda t: 0.1 * t)
    assert turning.rates(np.array([2, 0, 0]))[0] == pytest.approx(0.2, abs=0.005)


def test_noise_is_no_motion_but_a_ride_shows_through_it():
    for seed in range(200):
        resting = observed(lambda t: 0, noise=0.01, seed=seed)
        resting.require_still(Tail(), Reach())
        resting.require_steady(Tail(), Reach())
    with pytest.raises(InfeasibleError, match="would drift"):
        observed(lambda t: 0.2 * t, noise=0.01).require_still(Tail(), Reach())


def test_the_sway_is_that_of_a_hanging_tail_in_mujoco_whose_gravity_is_tilted():
    tail, acceleration = Tail(), 0.2
    model = mujoco.MjModel.from_xml_string(urdf("tail"))
    model.jnt_stiffness[:], model.qpos_spring[:] = tail.links.kp, tail.hanging
    model.opt.gravity[0], model.opt.disableflags = acceleration, mujoco.mjtDisableBit.mjDSBL_CONTACT
    model.dof_damping[:] = 0.3 * tail.links.kp
    data = mujoco.MjData(model)
    data.qpos[:] = tail.hanging
    mujoco.mj_step(model, data, 5000)
    sway = tail.places(data.qpos)[-1, 0]
    assert acceleration * compliance(tail) == pytest.approx(sway, rel=0.15)

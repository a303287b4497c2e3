"""The plain equations against MuJoCo, and the kernel against the plain equations."""

from dataclasses import replace

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.tail import Drive, Tail, accelerations, simulate


@pytest.fixture
def mujoco():
    return pytest.importorskip("mujoco")


def random_tail(size, random, **changes):
    return Tail(
        lengths=tuple(random.uniform(0.1, 0.3, size)),
        torque_limits=tuple(random.uniform(0.2, 2, size)),
        mount_angle=random.uniform(-3, 3),
        **changes,
    )


def rods_in_mujoco(mujoco, tail):
    """Written from the tail's parameters alone: MuJoCo works out the masses and inertias."""
    text, place = "", f'euler="0 0 {tail.mount_angle}"'
    for length, torque in zip(tail.lengths, tail.torque_limits, strict=True):
        text += f"""<body {place}>
          <joint axis="0 0 1" damping="{tail.damping * torque}"
                 armature="{tail.armature * torque}"/>
          <geom type="box" size="{length / 2} 1e-7 1e-2" pos="{length / 2} 0 0"
                mass="{tail.density * length}"/>"""
        place = f'pos="{length} 0 0"'
    if tail.payload:
        text += f'<geom type="box" size="1e-7 1e-7 1" {place} mass="{tail.payload}"/>'
    gravity = tail.gravity if tail.plane == "vertical" else 0
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><compiler angle="radian"/>
        <option gravity="0 {-gravity} 0" timestep="{tail.step}"><flag contact="disable"/></option>
        <worldbody>{text}{"</body>" * tail.size}</worldbody></mujoco>"""
    )
    return model, mujoco.MjData(model)


@pytest.mark.parametrize("changes", [{}, {"payload": 0.05}, {"plane": "horizontal"}])
@pytest.mark.parametrize("size", [1, 6, 20])
def test_full_has_mujocos_accelerations(mujoco, size, changes):
    random = np.random.default_rng(size)
    tail = random_tail(size, random, **changes)
    model, data = rods_in_mujoco(mujoco, tail)
    for q, v, torques in random.uniform(-2, 2, (20, 3, size)):
        data.qpos, data.qvel, data.qfrc_applied = q, v, torques
        mujoco.mj_forward(model, data)
        error = accelerations(tail, q, v, torques) - data.qacc
        assert np.linalg.norm(error) < 1e-9 * np.linalg.norm(data.qacc)


@pytest.mark.parametrize("size", [1, 6, 20])
def test_diagonal_has_mujocos_mass_diagonal_and_gravity_torques(mujoco, size):
    random = np.random.default_rng(size)
    tail = random_tail(size, random, payload=0.02)
    model, data = rods_in_mujoco(mujoco, tail)
    rest, column = np.zeros(size), np.empty(size)
    for q in random.uniform(-2, 2, (10, size)):
        data.qpos = q
        mujoco.mj_forward(model, data)
        diagonal = []
        for joint, unit in enumerate(np.eye(size)):
            mujoco.mj_mulM(model, data, column, unit)
            diagonal.append(column[joint])
        falling = accelerations(tail, q, rest, rest, "diagonal")
        inertias = 1 / (accelerations(tail, q, rest, rest + 1, "diagonal") - falling)
        assert inertias == pytest.approx(diagonal, rel=1e-9)
        assert -inertias * falling == pytest.approx(data.qfrc_bias, rel=1e-9, abs=1e-12)
        assert tail.holding_torques(q) == pytest.approx(data.qfrc_bias, rel=1e-9, abs=1e-12)


def test_a_rollout_has_mujocos_angles(mujoco):
    tail, torques = Tail(payload=0.01), [0.4, -0.2, 0.1, 0.05, -0.02, 0.01]
    model, data = rods_in_mujoco(mujoco, tail)
    data.qpos, data.qfrc_applied = tail.hanging, torques
    mujoco.mj_step(model, data, 250)
    assert simulate(tail, Drive.constant(torques), 0.5).angles[-1] == pytest.approx(
        data.qpos, abs=1e-9
    )


@pytest.mark.parametrize("model", ["full", "diagonal"])
@pytest.mark.parametrize("size", [1, 6, 20])
def test_a_step_of_the_kernel_is_a_step_of_the_equations(size, model):
    """The angles pass the end stops and the torques their limits. Damping is implicit."""
    random = np.random.default_rng(size)
    tail = random_tail(size, random, payload=0.02)
    implicit = replace(tail, armature=tail.armature + tail.step * tail.damping)
    for q, v, torques in random.uniform(-3, 3, (10, 3, size)):
        motion = simulate(tail, Drive.constant(torques), tail.step, angles=q, rates=v, model=model)
        limited = np.clip(torques, -tail.links.torque, tail.links.torque)
        rates = v + tail.step * accelerations(implicit, q, v, limited, model)
        assert motion.torques[0] == pytest.approx(limited)
        assert motion.rates[-1] == pytest.approx(rates, rel=1e-10)
        assert motion.angles[-1] == pytest.approx(q + tail.step * rates, rel=1e-10)


def test_a_free_tail_without_gravity_keeps_its_angular_momentum():
    tail = Tail(plane="horizontal", damping=0, armature=0, limit_stiffness=0, step=1e-5)
    motion = simulate(tail, Drive.constant([0] * 6), 0.5, rates=[1, -2, 1, 2, -1, 1], period=0.1)
    a, b = motion.points[:, :-1], motion.points[:, 1:]
    spins = motion.rates.cumsum(axis=1)
    swings = 1j * spins * (b - a)
    velocities = swings.cumsum(axis=1) - swings / 2
    orbit = (((a + b) / 2).conj() * velocities).imag
    momentum = (tail.links.mass * (orbit + spins * tail.links.length**2 / 12)).sum(axis=1)
    assert momentum == pytest.approx(momentum[0], rel=1e-3)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_batch_is_its_rollouts_one_by_one(workers):
    tail, random = Tail(), np.random.default_rng(0)
    values = tail.hanging[:, None] + random.uniform(-1, 1, (3, 6, 301))
    drives = Drive([0, 0.5, 1], values, 0 * values)
    batch = simulate(tail, drives, 1.5, period=0.1, workers=workers)
    for index in (0, 7, 150, 300):
        alone = simulate(tail, drives.pick(index), 1.5, period=0.1)
        assert batch.pick(index).angles == pytest.approx(alone.angles, abs=1e-12)


def test_the_end_stops_hold_against_full_torque():
    tail = Tail(plane="horizontal")
    motion = simulate(tail, Drive.constant([0, 0, 0, 0, 0, 9]), 3)
    assert motion.angles[-1, -1] == pytest.approx(2.3 + 1 / tail.limit_stiffness, abs=1e-3)


def test_divergence_is_an_error_alone_and_a_mark_in_a_batch():
    tail = Tail(damping=0, armature=0, step=0.02)
    with pytest.raises(InfeasibleError, match="diverged"):
        simulate(tail, Drive.constant([1] * 6), 1)
    batch = simulate(tail, Drive.constant(np.tile([0, 1], (6, 1))), 1)
    assert batch.diverged.tolist() == [False, True]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tail(lengths=(0.3, 0.3)), "torque_limits"),
        (lambda: Tail(lengths=(0.1,) * 1001, torque_limits=(1,) * 1001), "limit is 1 to 1000"),
        (lambda: Tail(density=-1), "density is -1"),
        (lambda: Drive([0, 0], np.zeros((2, 6))), "increase"),
        (lambda: Drive.constant([np.nan] * 6), "finite"),
        (lambda: simulate(Tail(), Drive.constant([0] * 5), 1), "5 joints"),
        (lambda: simulate(Tail(), Drive.constant([0] * 6), 1e9), "3600"),
        (lambda: simulate(Tail(step=1e-6), Drive.constant([0] * 6), 100), "limit is 20,000,000"),
        (lambda: simulate(Tail(), Drive.constant([0] * 6), 1, model="ful"), "'full'"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()

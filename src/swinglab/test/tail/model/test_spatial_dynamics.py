"""Two-axis joints and a free base: the plain equations against MuJoCo, the kernel against both."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from swinglab import InputError
from swinglab.tail import Box, Branch, Drive, Scene, Tail, accelerations, simulate
from swinglab.tail.model.geometry import crossing_depth
from swinglab.tail.model.spatial_equations import Body, spatial_accelerations
from swinglab.tail.simulation.engine import make_engine


def random_tail(size, random, **changes):
    ranges = {"lengths": (0.1, 0.3), "torque_limits": (0.2, 2), "masses": (0.01, 0.1)}
    ranges |= {"radii": (0.005, 0.03), "springs": (0, 0.5)}
    values = {name: tuple(random.uniform(*each, size)) for name, each in ranges.items()}
    return Tail(mount_angle=random.uniform(-3, 3), payload=0.03, **values | changes)


def chain_in_mujoco(mujoco, tail, body):
    """Written from the tail's parameters alone, with the payload as a body of its own."""
    text, place = "", f'euler="0 0 {tail.mount_angle}"'
    for length, torque, mass, radius, spring in zip(
        tail.lengths, tail.torque_limits, tail.masses, tail.radii, tail.springs, strict=True
    ):
        joint = f"""damping="{tail.damping * torque}" armature="{tail.armature * torque}"
                    stiffness="{spring}" """
        across = mass * length**2 / 12
        text += f"""<body {place}><joint axis="0 0 1" {joint}/>
          {f'<joint axis="0 1 0" {joint}/>' * (tail.axes - 1)}
          <inertial pos="{length / 2} 0 0" mass="{mass}"
                    diaginertia="{mass * radius**2 / 2} {across} {across}"/>"""
        place = f'pos="{length} 0 0"'
    point = f'<inertial pos="0 0 0" mass="{tail.payload}" diaginertia="2e-15 2e-15 2e-15"/>'
    text += f"<body {place}>{point}</body>"
    free = f'<freejoint/><geom size="0.05" mass="{body}"/>' if body else ""
    gravity = "0 -9.81 0" if tail.plane == "vertical" else "0 0 -9.81"
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><compiler angle="radian"/>
        <option gravity="{gravity}"><flag contact="disable"/></option>
        <worldbody><body>{free}{text}{"</body>" * tail.size}</body></worldbody></mujoco>"""
    )
    return model, mujoco.MjData(model)


@pytest.mark.parametrize("plane", ["vertical", "horizontal"])
@pytest.mark.parametrize("size", [1, 6, 20])
def test_a_fixed_tail_has_mujocos_accelerations_places_and_weight(size, plane):
    mujoco, random = pytest.importorskip("mujoco"), np.random.default_rng(size)
    tail = random_tail(size, random, axes=2, plane=plane)
    model, data = chain_in_mujoco(mujoco, tail, 0)
    for q, v, torques in random.uniform(-2, 2, (10, 3, tail.dof)):
        data.qpos, data.qvel, data.qfrc_applied = q, v, torques
        mujoco.mj_forward(model, data)
        error = accelerations(tail, q, v, torques) - data.qacc
        assert np.linalg.norm(error) < 1e-9 * np.linalg.norm(data.qacc)
        assert tail.points(q) == pytest.approx(data.xpos[2:], abs=1e-12)
        data.qvel = 0
        mujoco.mj_forward(model, data)
        assert tail.holding_torques(q) == pytest.approx(
            data.qfrc_bias - data.qfrc_passive, abs=1e-9
        )


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("size", [1, 6, 20])
def test_a_free_tail_has_mujocos_accelerations(size, axes):
    mujoco, random = pytest.importorskip("mujoco"), np.random.default_rng(size)
    tail = random_tail(size, random, axes=axes)
    model, data = chain_in_mujoco(mujoco, tail, 0.3)
    for q, v, torques in random.uniform(-2, 2, (10, 3, tail.dof)):
        turn, (velocity, spin) = (
            Rotation.from_rotvec(random.normal(size=3)),
            random.normal(size=(2, 3)),
        )
        data.qpos[3:] = *np.roll(turn.as_quat(), 1), *q
        data.qvel = *velocity, *turn.inv().apply(spin), *v
        data.qfrc_applied[6:] = torques
        mujoco.mj_forward(model, data)
        net = torques - tail.joints.damping * v - tail.joints.spring * q
        body = Body(0.3, 0.4 * 0.3 * 0.05**2, turn.as_matrix(), spin)
        joints, angular, linear = spatial_accelerations(tail, q, v, net, body)
        error = np.concatenate((linear, turn.inv().apply(angular), joints)) - data.qacc
        assert np.linalg.norm(error) < 1e-9 * np.linalg.norm(data.qacc)


@pytest.mark.parametrize("size", [1, 6, 20])
def test_in_its_plane_a_spatial_tail_is_the_planar_one(size):
    random = np.random.default_rng(size)
    planar = random_tail(size, random)
    spatial, state = replace(planar, axes=2), random.uniform(-2, 2, (3, size))
    expected = np.kron(accelerations(planar, *state), (1, 0))
    assert accelerations(spatial, *np.kron(state, (1, 0))) == pytest.approx(
        expected, rel=1e-9, abs=1e-9
    )
    flat, same = (
        simulate(tail, Drive.constant(np.kron(0.1 * state[2], (1, 0)[: tail.axes])), 0.3)
        for tail in (planar, spatial)
    )
    assert same.places == pytest.approx(flat.places, abs=1e-9)
    assert same.tip_velocity[:, :2] @ (1, 1j) == pytest.approx(flat.tip_velocity, abs=1e-8)


@pytest.mark.parametrize(("axes", "body_mass"), [(2, 0), (2, 0.3), (1, 0.3)])
@pytest.mark.parametrize("size", [1, 6, 20])
def test_a_step_of_the_kernel_is_a_step_of_the_equations(size, axes, body_mass):
    """The step that is compared is the last of some, so that a free base has turned."""
    random, scene = np.random.default_rng(size), Scene(body_mass=body_mass)
    tail = random_tail(size, random, axes=axes, limit_stiffness=0)
    implicit = replace(tail, armature=tail.armature + tail.step * tail.damping)
    start, rates, torques = random.uniform(-0.2, 0.2, (3, tail.dof))
    motion = simulate(
        tail, Drive.constant(torques), 0.2, angles=5 * start, rates=rates, scene=scene
    )
    q, v, body = motion.angles[-2], motion.rates[-2], None
    if body_mass:
        turn = Rotation.from_quat(np.roll(motion.base[-2, 9:], -1))
        assert turn.magnitude() > 0.01
        body = Body(body_mass, scene.body_inertia, turn.as_matrix(), motion.base[-2, 6:9])
    net = torques - tail.joints.damping * v - tail.joints.spring * q
    joints, angular, linear = spatial_accelerations(implicit, q, v, net, body)
    assert motion.rates[-1] == pytest.approx(v + tail.step * joints, rel=1e-9)
    if body_mass:
        change = (motion.base[-1] - motion.base[-2])[3:9] / tail.step
        assert change == pytest.approx([*linear, *angular], rel=1e-7, abs=1e-9)


def swing(tail):
    targets = tail.hanging + np.outer((0, 1, -1), np.resize((0.9, 0.2, 0.3), tail.dof))
    return Drive([0, 0.5, 1], targets, 0 * targets)


def on_both_engines(tail, scene, force=(0, 0, 0)):
    pytest.importorskip("mujoco")
    for name in ("builtin", "mujoco"):
        engine = make_engine(name, tail, scene, tail.hanging, np.zeros(tail.dof))
        engine.push(np.array(force, float))
        yield engine.advance(swing(tail), round(1 / engine.step))


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize(("scene", "error"), [(Scene(), 1e-9), (Scene((), 0.3, 0.4), 1e-3)])
def test_the_engines_agree_on_a_pushed_tail_with_every_kind_of_joint(axes, scene, error):
    limits = (2, 1.5, 0, 0.6, 0, 0.2)
    tail = Tail(torque_limits=limits, springs=(0.1,) * 6, speed_limit=2, axes=axes, payload=0.02)
    ours, theirs = on_both_engines(tail, scene, (0.1, 0, 0.1 * (axes - 1)))
    assert ours.places == pytest.approx(theirs.places, abs=error)
    assert ours.torques == pytest.approx(theirs.torques, abs=10 * error)
    assert not ours.torques[:, 2 * axes].any()
    moved = np.diff(ours.tip, axis=0) / ours.step
    assert abs(moved - ours.tip_velocity[1:]).max() < 0.02 * abs(moved).max()


@pytest.mark.parametrize("axes", [1, 2])
def test_the_engines_agree_on_a_fixed_branch_and_a_free_box(axes):
    branch = Branch((0.25, -0.5), axis=(0, 0.3 * (axes - 1), 1))
    tail, box = Tail(axes=axes), Box((-0.2, -0.9), mass=0.2, size=(0.1, 0.2, 1), weightless=True)
    ours, theirs = on_both_engines(tail, Scene((branch, box)))
    unhindered = simulate(tail, swing(tail), 1.0, period=0.002)
    assert abs(ours.places[::2] - unhindered.places).max() > 0.2
    assert np.sqrt(np.mean((ours.places - theirs.places) ** 2)) < 0.02
    assert ours.obstacles[-1, 0, :3].tolist() == [0.25, -0.5, 0]
    assert ours.obstacles[-1, 1, 0] < -0.25
    assert ours.obstacles[-1, 1, :3] == pytest.approx(theirs.obstacles[-1, 1, :3], abs=0.05)


def test_a_motor_keeps_to_its_speed_limit():
    def fastest(limit):
        rod = Tail((0.3,), (1,), plane="horizontal", speed_limit=limit)
        return simulate(rod, Drive.constant([1]), 2).rates.max()

    assert fastest(0) == pytest.approx(1 / 0.05, rel=1e-3)
    assert 3.5 < fastest(4) <= 4


def test_a_spatial_batch_is_its_rollouts_one_by_one():
    tail = Tail(axes=2)
    values = tail.hanging[:, None] + np.random.default_rng(0).uniform(-1, 1, (2, 12, 19))
    drives, scene = Drive([0, 0.5], values, 0 * values), Scene((Branch((0.2, -0.6)),), 0.3, 0.3)
    batch = simulate(tail, drives, 0.6, scene=scene, period=0.1)
    for index in (0, 7, 18):
        alone = simulate(tail, drives.pick(index), 0.6, scene=scene, period=0.1)
        assert batch.pick(index).points == pytest.approx(alone.points, abs=1e-9)


def test_links_in_space_may_pass_each_other_but_not_overlap():
    def depth(height):
        places = np.array([(0, 0, 0), (2, 0, 0), (1, 1, height), (1, -1, height)], float)
        tail = Tail(np.linalg.norm(np.diff(places, axis=0), axis=1), (1,) * 3, axes=2)
        return crossing_depth(tail, places[None, ..., None])[0]

    assert [depth(each) for each in (0, 0.015, 0.021)] == pytest.approx([0.02, 0.005, 0], abs=1e-7)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tail(masses=(1, 2)), "masses is .* 6 numbers"),
        (lambda: Tail(axes=3), "axes is 3"),
        (lambda: Tail(speed_limit=0.2), "speed_limit"),
        (lambda: Branch((1,)), "x, y or x, y, z"),
        (lambda: Branch(axis=(0, 0, 0)), "a direction"),
        (lambda: Scene(body_mass=-1), "body_mass"),
        (lambda: Scene((Box(),) * 33), "limit of 32"),
        (lambda: accelerations(Tail(axes=2), *np.zeros((3, 6))), "two for each link"),
        (lambda: accelerations(Tail(axes=2), *np.zeros((3, 12)), "diagonal"), "planar"),
        (lambda: simulate(Tail(), swing(Tail()), 1, scene=Scene((Box((1, 0, 1)),))), "z = 0"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()

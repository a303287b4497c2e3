"""Tendons: the plain form against MuJoCo and the laws of cables, and the kernel against both."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from swinglab import InputError
from swinglab.export.models import mjcf, urdf
from swinglab.tail import Branch, Drive, Scene, Stepper, Tail, accelerations, simulate
from swinglab.tail.config import CONFIG
from swinglab.tail.model.tendons import Tendons
from swinglab.tail.settings import Errors, SimulatorParameters
from swinglab.tail.simulation.driven_joints import DrivenTail
from swinglab.tail.simulation.engine import make_engine
from swinglab.tail.simulation.rollout import Rollouts, Variation
from swinglab.tail.studies.cable_models import as_tensions, cable_model

FILE = Path(__file__).parents[5] / "config" / "tail-tendons.yaml"
SETTINGS = CONFIG.load(SimulatorParameters, FILE)
TAIL = SETTINGS.tail


def mixed_tail(size, axes, random, friction=0.0):
    """Springs, three tendons, and a motor at every other joint."""
    ranges = {"lengths": (0.1, 0.2), "masses": (0.02, 0.1), "radii": (0.01, 0.03)}
    ranges |= {"springs": (0.1, 0.5), "dampings": (0.02, 0.05)}
    values = {name: tuple(random.uniform(*each, size)) for name, each in ranges.items()}
    y, z = map(tuple, random.uniform(-1, 1, (2, 3)))
    tendons = Tendons((size, (size + 1) // 2, size), y, z, (8, 8, 8), friction)
    motors = tuple(np.resize((1.0, 0.0), size))
    return Tail(
        torque_limits=motors,
        mount_angle=-1.0,
        axes=axes,
        limit_stiffness=0,
        tendons=tendons,
        **values,
    )


def in_mujoco(mujoco, tail):
    """Written from the tail's parameters alone."""
    tendons = tail.tendons

    def sites(link, x, radius):
        return "".join(
            f'<site name="{t}_{link}" pos="{x} {y * radius} {z * radius}"/>'
            for t, (y, z) in enumerate(zip(tendons.y, tendons.z, strict=True))
        )

    text = sites(0, -tail.lengths[0] / 2, tail.radii[0])
    for i, (length, mass, radius) in enumerate(
        zip(tail.lengths, tail.masses, tail.radii, strict=True)
    ):
        joint = f"""damping="{tail.dampings[i]}" stiffness="{tail.springs[i]}"
                    armature="{tail.armature * tail.torque_limits[i]}" """
        across = mass * length**2 / 12
        text += f"""<body pos="{tail.lengths[i - 1] if i else 0} 0 0"><joint axis="0 0 1" {joint}/>
          {f'<joint axis="0 1 0" {joint}/>' * (tail.axes - 1)}{sites(i + 1, length / 2, radius)}
          <inertial pos="{length / 2} 0 0" mass="{mass}"
                    diaginertia="{mass * radius**2 / 2} {across} {across}"/>"""
    cables = motors = ""
    for t, end in enumerate(tendons.ends):
        path = "".join(f'<site site="{t}_{link}"/>' for link in range(end + 1))
        cables += f'<spatial name="{t}">{path}</spatial>'
        motors += f'<motor tendon="{t}" gear="-1"/>'
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><compiler angle="radian"/><option gravity="0 -9.81 0" timestep="{tail.step}"/>
        <worldbody><body euler="0 0 {tail.mount_angle}">{text}{"</body>" * tail.size}</body>
        </worldbody><tendon>{cables}</tendon><actuator>{motors}</actuator></mujoco>"""
    )
    return model, mujoco.MjData(model)


def winding(tail, targets, seconds=1.0):
    """Wind from zero through each row of targets, taking this long for each."""
    values = np.zeros((1 + len(targets), tail.inputs))
    values[1:, tail.dof :] = targets
    return Drive(seconds * np.arange(len(values)), values, 0 * values)


def relative(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("size", [1, 6, 16])
def test_the_plain_form_and_the_kernel_have_mujocos_accelerations(size, axes):
    mujoco, random = pytest.importorskip("mujoco"), np.random.default_rng(size)
    tail = mixed_tail(size, axes, random)
    model, data = in_mujoco(mujoco, tail)
    for q, v, shares in random.uniform(-1, 1, (5, 3, tail.dof)):
        torques, tensions = shares * tail.joints.torque, random.uniform(0, 8, 3)
        data.qpos, data.qvel, data.qfrc_applied, data.ctrl = q, v, torques, tensions
        mujoco.mj_forward(model, data)
        plain = accelerations(tail, q, v, torques + tail.cables.torques(q, tensions))
        assert relative(plain, data.qacc) < 1e-9
        assert tail.cables.lengths(q) == pytest.approx(data.ten_length, abs=1e-12)
        sites = [data.site(f"2_{link}").xpos for link in range(size + 1)]
        assert tail.cables.guides(q)[2] == pytest.approx(np.array(sites), abs=1e-12)
        drive = Drive.constant([*torques, *tensions])
        motion = simulate(tail, drive, tail.step, angles=q, rates=v)
        mujoco.mj_step(model, data)
        assert relative(motion.rates[1] - v, data.qvel - v) < 1e-9


@pytest.mark.parametrize("axes", [1, 2])
def test_a_step_of_the_kernel_with_friction_is_a_step_of_the_plain_form(axes):
    tail = mixed_tail(6, axes, np.random.default_rng(1), friction=0.4)
    cables, drive = tail.cables, winding(tail, [(3, 1, -1), (-1, 2, 2)], 0.3)
    inertia = tail.links.armature + tail.step * tail.links.damping
    implicit = replace(tail, armatures=tuple(inertia + cables.friction_armatures[::axes]))
    rollouts, held = Rollouts(tail, np.zeros(tail.dof), np.zeros(tail.dof)), 0
    for _ in range(20):
        rollouts.advance(drive, 20)
        previous = np.zeros((3, tail.size))
        previous[cables.crosses] = rollouts.save()[-cables.crosses.sum() :, 0]
        motion = rollouts.advance(drive, 1)
        q, v, targets = motion.angles[0], motion.rates[0], drive.trajectory.sample(motion.times[0])
        pulls = cables.tensions(q, targets[-3:])
        assert motion.tensions[0] == pytest.approx(pulls, abs=1e-9)
        assert motion.winches[0] == pytest.approx(cables.measured_angles(q, targets[-3:]))
        spans = cables.span_tensions(q, v, pulls, previous, tail.step)
        expected = accelerations(implicit, q, v, motion.torques[0] + cables.span_torques(q, spans))
        assert relative((motion.rates[1] - v) / tail.step, expected) < 1e-7
        held += (abs(spans[0, 1:] / (spans[0, :-1] + 1e-30) - 1) > 0.01).sum()
    assert held > 10


@pytest.mark.parametrize("friction", [0.0, 0.2])
@pytest.mark.parametrize(("axes", "body_mass"), [(1, 0), (1, 0.5), (2, 0), (2, 0.5)])
def test_both_engines_move_alike_and_resume_from_a_saved_state(axes, body_mass, friction):
    pytest.importorskip("mujoco")
    tail = mixed_tail(5, axes, np.random.default_rng(2), friction)
    drive, scene = winding(tail, [(3, 1, -1), (-1, 2, 2)], 0.2), Scene((), body_mass, 0.1)
    motions = []
    for name in ("builtin", "mujoco"):
        first, second = (make_engine(name, tail, scene, *np.zeros((2, tail.dof))) for _ in "ab")
        first.advance(drive, 130)
        second.load(first.save(), first.taken)
        motions.append(first.advance(drive, 70))
        assert second.advance(drive, 70).angles == pytest.approx(motions[-1].angles, abs=1e-10)
    assert motions[0].tensions.max() > 1
    for name in ("places", "winches", "tensions"):
        ours, theirs = (getattr(each, name) for each in motions)
        assert ours == pytest.approx(theirs, abs=1e-4 if body_mass and axes == 2 else 1e-8)


@pytest.mark.parametrize("engine", ["builtin", "mujoco"])
def test_tension_follows_the_capstan_law_both_ways(engine):
    """A cable on the axis of a tail that is held in an arc turns by that arc's whole angle."""
    if engine == "mujoco":
        pytest.importorskip("mujoco")
    tendons = Tendons((6,), (0.0,), (), (50.0,), friction=0.3)
    tail = Tail((0.1,) * 6, (1e3,) * 6, gravity=0, kd=0, armature=1, tendons=tendons)
    arc = np.full(6, 0.4)
    rollout = make_engine(engine, tail, Scene(), arc, 0 * arc)
    ratio = math.exp(0.3 * (arc.sum() - 0.2))  # The last span lies halfway between its two links.

    def at_the_far_end(tension):
        rollout.advance(Drive.constant([0] * 6 + [tension]), 2)
        return rollout.save()[-1, 0]

    assert at_the_far_end(20) == pytest.approx(20 / ratio, rel=1e-4)
    assert at_the_far_end(10) == pytest.approx(20 / ratio, rel=1e-4)  # The guides hold it.
    assert at_the_far_end(2) == pytest.approx(2 * ratio, rel=1e-4)
    assert at_the_far_end(0) == 0


def test_a_cable_goes_slack_stretches_and_stalls_its_winch():
    """On the axis of a straight tail, a cable and its servo are two springs in series."""
    tendons = Tendons((2,), (0.0,), (), (10.0,), 0, 0.02, cable_stiffness=300, servo_stiffness=0.24)
    tail = Tail((0.1, 0.1), (0, 0), gravity=0, springs=(5, 5), tendons=tendons)
    motion = simulate(tail, winding(tail, [[-1], [1], [9]]), 3, period=1)
    assert motion.tensions[:, 0] == pytest.approx([0, 0, 0.02 / (1 / 300 + 1 / 600), 10])
    assert motion.winches[:, 0] == pytest.approx([0, -1, 2 / 3, 10 / 300 / 0.02])
    pushed = simulate(tail, Drive.constant([0, 0, -5]), 0.1)
    assert not pushed.tensions.any()


def test_friction_leaves_a_tail_at_rest_and_makes_its_pose_depend_on_the_way_there():
    def tip(friction, detour):
        tail = TAIL.updated({"tendons.friction": friction})
        motion = simulate(tail, winding(tail, [(-9, -9, detour, -9), (-9, -9, 3, -9)]), 6)
        assert abs(motion.rates[-1]).max() < 0.01
        return motion.tip[-1]

    assert abs(tip(0, 1) - tip(0, 6)) < 1e-4
    assert abs(tip(0.2, 1) - tip(0.2, 6)) > 2e-3


def test_each_rollout_of_a_batch_is_the_tail_with_its_own_errors():
    drive, start = winding(TAIL, [(1, -1, 4, -3)], 0.3), (TAIL.hanging, np.zeros(16))
    shares = {"strength": 0.9, "gain": 1.2, "springs": 0.8}
    variation = Variation(
        **{name: np.array([1, share]) for name, share in shares.items()},
        tendon_friction=np.array([0, 0.2]),
    )
    batch = Rollouts(TAIL, *start, count=2, variation=variation).advance(drive, 250)
    true = Errors(torque=-0.1, gain=0.2, springs=-0.2, tendon_friction=0.2).applied_to(TAIL)
    plain, flawed = (Rollouts(tail, *start).advance(drive, 250) for tail in (TAIL, true))
    assert batch.pick(0).angles == pytest.approx(plain.angles, abs=1e-10)
    assert abs(batch.pick(1).tip - flawed.tip).max() < 0.02 * abs(plain.tip - flawed.tip).max()


def test_links_of_a_few_grams_rest_on_a_branch_and_on_their_stops():
    scene = Scene((Branch((0.055, -0.3), radius=0.03),))
    motion = simulate(TAIL, winding(TAIL, [(-3, 0, 8, -9)]), 2.5, scene=scene)
    assert motion.tensions[-1, 2] == 25
    assert abs(motion.rates[-100:]).max() < 0.05
    assert 1 < motion.angles[-1].max() < 1.2


@pytest.mark.parametrize("mount_angle", [-1.5708, 0.0])
def test_a_tail_starts_at_rest_with_its_cables_just_taut(mount_angle):
    tail = replace(TAIL, mount_angle=mount_angle)
    targets = tail.holding_targets(tail.hanging)[None]
    motion = simulate(tail, Drive([0.0], targets, 0 * targets), 0.5)
    assert abs(motion.angles - tail.hanging).max() < 1e-5
    assert motion.tensions.max() < 1e-3
    assert tail.cables.tensions(tail.hanging, targets[0, 16:] + 0.01).min() > 0.05


def test_holding_targets_keep_a_pose_that_tensions_can_hold():
    tail = replace(TAIL, torque_limits=(0.5,) + (0,) * 15)
    pose = simulate(tail, Drive.constant([0.01] + [0] * 15 + [2, 0, 0, 1]), 40, period=40).angles[
        -1
    ]
    assert tail.cables.holding_tensions(pose) == pytest.approx([2, 0, 0, 1], abs=1e-3)
    targets = tail.holding_targets(pose)[None]
    held = simulate(tail, Drive([0.0], targets, 0 * targets), 1, angles=pose)
    assert abs(held.angles - pose).max() < 1e-4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tendons.ends": (8, 8, 16, 17)}, "only 16 links"),
        ({"tendons.y": (0.9,)}, "tendons.y .* must be 4 numbers"),
        ({"tendons.z": (0.9,)}, "tendons.z .* must be 4 numbers"),
        ({"tendons.ends": ()}, "must be 0 numbers"),
        ({"tendons.tension_limits": (1, 1, 1, 0)}, "tendons.tension_limits"),
        ({"tendons.cable_stiffness": 1e5, "tendons.servo_stiffness": 10}, "too stiff .* set step"),
    ],
)
def test_bad_tendons_are_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        TAIL.updated(changes)


def test_the_step_that_stiff_tendons_ask_for_is_stable():
    stiff = TAIL.updated(
        {"tendons.cable_stiffness": 1e5, "tendons.servo_stiffness": 10, "step": 1e-5}
    )
    tail = replace(stiff, step=stiff.cables.longest_step(0.002))
    assert tail.step > 2e-4
    targets = tail.cables.winch_targets(tail.hanging, (3, 1, 2, 1))
    assert abs(simulate(tail, winding(tail, [targets], 0.1), 1).rates[-9:]).max() < 0.01


def test_the_stepper_drives_winches_alike_on_both_engines():
    pytest.importorskip("mujoco")
    states = []
    for engine in ("builtin", "mujoco"):
        stepper = Stepper(TAIL, engine=engine)
        stepper.vary({"errors.springs": -0.2, "errors.tendon_friction": 0.1})
        states.append([stepper.step([0] * 16 + [0, 0, 3, 0]) for _ in range(10)][-1])
    assert states[0] == pytest.approx(states[1], abs=1e-8)
    assert stepper.action_names[-1] == "winch_4"
    assert 2 < stepper.columns(states[0])["tendon_3_span_16_tension"] < 2.9


def test_what_has_no_winches_refuses_them():
    from swinglab.envs.tail import TailReach

    with pytest.raises(InputError, match="has tendons"):
        TailReach(1, TAIL)
    with pytest.raises(InputError, match="has tendons"):
        DrivenTail(SETTINGS)
    with pytest.raises(InputError, match="16 for its joints and then 4 for its winches"):
        simulate(TAIL, Drive.constant([0] * 16), 1)


def test_the_exports_have_the_winches():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(mjcf("tail", FILE))
    data, targets = mujoco.MjData(model), np.array([[0.0] * 16 + [0.5, -0.5, 2, -2]])
    data.ctrl = targets[0]
    mujoco.mj_step(model, data, 200)
    ours = simulate(TAIL, Drive([0.0], targets, 0 * targets), 0.4, angles=np.zeros(16))
    assert data.qpos == pytest.approx(ours.angles[-1], abs=1e-9)
    limit = ElementTree.fromstring(urdf("tail", FILE)).find("joint[@name='winch_4']/limit")
    assert float(limit.get("upper")) == TAIL.motors.most_target[-1]
    assert list(SETTINGS.rest_angles) == ["winch_1", "winch_2", "winch_3", "winch_4"]


def test_the_command_pulls_and_draws_tendons(command, tmp_path):
    line = f"tail simulate --config {FILE} --duration 8 --tensions"
    final = command(f"{line} 0,0,4,0 --plot a.svg")[1]["final"]
    assert math.degrees(sum(final["angles"][8:])) == pytest.approx(324, abs=10)
    assert "tension (N)" in (tmp_path / "a.svg").read_text()
    assert command(f"{line} 0,0,-4,0")[0] == command(f"{line} 1,2")[0] == 2
    assert command("tail simulate --duration 1 --tensions 1")[0] == 2


def test_under_small_torques_the_hooked_cables_are_the_motor_model():
    motors = Tail(mount_angle=-math.pi / 2, armature=0)
    cabled, times = cable_model(motors, 1, 0.0), np.arange(5) / 10
    torques = 1e-5 * np.random.default_rng(0).uniform(-1, 1, (5, 6, 4))
    pushed = simulate(motors, Drive(times, torques), 0.5).angles
    pulled = simulate(cabled, Drive(times, as_tensions(cabled, torques)), 0.5).angles
    assert relative(pulled, pushed) < 1e-2


def test_the_cable_models_are_compared_alone(command, tmp_path):
    (tmp_path / "two.yaml").write_text(
        "/**: {ros__parameters: {tail: {lengths: [0.3, 0.2], torque_limits: [0.6, 0.2]}}}"
    )
    _, result, _ = command("tail compare --only cables --config two.yaml")
    hooked, _, disks, _ = result["cables"]
    assert (hooked["links"], disks["links"], "axes" in result) == (2, 6, False)
    assert hooked["median_final_gap"] < 0.01 < hooked["pose_travel"]
    assert 0 < disks["median_torque_gap"] < disks["torque_travel"] / 2
    assert command(f"tail compare --only cables --config {FILE}")[0] == 2

"""The tail's excitation and fit, against plants that hide their true values."""

import os
from dataclasses import replace

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.tail.config import CONFIG
from swinglab.tail.control.execution import StrayedError
from swinglab.tail.identification.excitation import DURATION, Excitation
from swinglab.tail.identification.fitting import fit_tail
from swinglab.tail.identification.logs import TailLog
from swinglab.tail.identification.simulated import excite, identify
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Box, link_gaps
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.simulation.rollout import simulate
from swinglab.tail.studies.identification import deviations, identify_hidden, swung, unseen_swing
from swinglab.trajectory import Trajectory

DESK = Tail(servo="xl330", lengths=(0.06,) * 6, masses=(0.025,) * 6)
SHORT = Tail(lengths=(0.3, 0.2, 0.2), torque_limits=(1.0, 0.6, 0.3))
WORN = Errors(mass=0.15, gain=-0.2, dry_friction=0.06, delay=0.012, counts=4096)


def plant_of(tail, errors=WORN):
    return Plant(SimulatorParameters(tail=tail, errors=errors))


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.fixture(scope="module")
def log():
    return excite(SHORT, plant_of(SHORT))


@pytest.mark.parametrize(
    ("tail", "room"),
    [
        (Tail(), 0.3),
        (replace(DESK, lower_limits=(-1.5, *[-0.3] * 5), upper_limits=(1.5, *[0.4] * 5)), 0.0),
        (replace(SHORT, torque_limits=(0.15, 0.06, 0.0), speed_limit=1.5), 0.0),
    ],
)
def test_the_excitation_keeps_within_every_limit(tail, room):
    wall = Box(position=(0.45 * tail.length, -0.5 * tail.length), size=(0.02, tail.length))
    path = Excitation(tail, tail.hanging, None, room, [wall]).trajectory
    targets, joints = path.sample(np.linspace(0, DURATION, 9000)), tail.joints
    assert (joints.least_target <= targets).all()
    assert (targets <= joints.most_target).all()
    assert targets[-1] == pytest.approx(targets[0])
    assert not path.velocities[[0, -1]].any()
    assert np.ptp(targets, axis=0)[joints.kp > 0].min() > 0.05
    motion = simulate(tail, Drive.following(path.shifted(-path.times[0])), DURATION, period=0.05)
    moved = tail.places(motion.angles, axis=1) - tail.places(tail.hanging)
    assert np.linalg.norm(moved, axis=-1).max() < (room or tail.length)
    assert min(link_gaps(wall, tail, angles).min() for angles in motion.angles) > 0
    assert (abs(motion.torques) <= 0.8 * joints.torque).all()
    assert abs(motion.rates[:, joints.kp > 0]).max() < (tail.speed_limit or 4.1)


def test_it_is_refused_without_room_or_motors():
    with pytest.raises(InfeasibleError, match=r"clear space of 0\.005 m"):
        Excitation(SHORT, SHORT.hanging, clear_space=0.005)
    with pytest.raises(InfeasibleError, match="passive"):
        Excitation(replace(SHORT, torque_limits=(0.0,) * 3), SHORT.hanging)


def test_a_joint_that_does_not_follow_ends_it():
    with pytest.raises(StrayedError, match="joint_2 was"):
        excite(SHORT, plant_of(replace(SHORT, dry_frictions=(0.0, 5.0, 0.0))))


@pytest.mark.parametrize(
    ("tail", "errors"),
    [
        (SHORT, replace(WORN, gain=9.0)),
        (replace(SHORT, torque_limits=(1.0, 0.6, 0.0), springs=(0.0, 0.0, 0.05)), WORN),
        (Tail(lengths=(0.3, 0.2), torque_limits=(1.0, 0.5), axes=2), WORN),
    ],
    ids=["stiff", "passive", "spatial"],
)
def test_other_kinds_of_tail_are_fitted(tail, errors):
    plant = plant_of(tail, errors)
    fit, true = identify(tail, plant), replace(plant.tail, delay=errors.delay)
    assert np.mean(np.abs([*deviations(fit, true).values()]) < 2) >= 0.85
    swing = unseen_swing(tail, np.random.default_rng(0))
    stated, fitted = (rms(swung(each, swing) - swung(true, swing)) for each in (tail, fit.tail))
    assert fitted < stated / 5


def test_a_heavy_tail_with_strong_motors_is_not_claimed_to_be_known():
    """It moves exactly as the stated one does."""
    scaled = {"density": 0.115, "torque_limits": (1.15, 0.69, 0.345)}
    true = SHORT.updated(scaled)
    fit = identify(SHORT, plant_of(true, Errors()))
    assert fit.tail.links.kp == pytest.approx(SHORT.links.kp, rel=0.05)
    assert max(map(abs, deviations(fit, true).values())) < 2


@pytest.mark.parametrize("tail", [Tail(), DESK], ids=["default", "desk"])
def test_worn_tails_in_mujoco_lie_within_their_sigma_and_are_predicted(tail):
    pytest.importorskip("mujoco")
    count, share = (20, 0.9) if os.environ.get("SWINGLAB_FULL_SIZE") else (1, 0.8)
    runs = list(identify_hidden(tail, count, "mujoco"))
    assert np.mean([abs(z) < 2 for run in runs for z in run.deviations.values()]) >= share
    assert np.median([run.improvement for run in runs]) >= 5


def played_under_bam(path, duration):
    """The times and counted angles of a desk tail that is 10% heavier, and 10 ms late."""
    mujoco, bam = pytest.importorskip("mujoco"), pytest.importorskip("bam.mujoco")
    from bam.model import load_model

    link = """<body pos="{} 0 0"><joint name="j{}" axis="0 0 1"/>
      <inertial pos="0.03 0 0" mass="0.0275" diaginertia="1e-6 8.25e-6 8.25e-6"/>"""
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option timestep="0.002" gravity="0 -9.81 0"/>
        <worldbody>{"".join(link.format(0.06 * bool(i), i) for i in range(6))}{"</body>" * 6}
        </worldbody><actuator>{"".join(f'<motor name="j{i}" joint="j{i}"/>' for i in range(6))}
        </actuator></mujoco>"""
    )
    servo = load_model(motor_name="xl330", model="m6")
    servo.actuator.vin, servo.actuator.kp = 5.0, 400
    data = mujoco.MjData(model)
    servos = bam.MujocoController(servo, [f"j{i}" for i in range(6)], model, data)
    data.qpos[:] = DESK.hanging
    times, angles = np.arange(0, duration + 0.001, 0.002), []
    for targets in path.sample(times - 0.01):
        angles.append(DESK.encoder_step * np.rint(data.qpos / DESK.encoder_step))
        servos.q_target[:] = targets
        servos.update()
        mujoco.mj_step(model, data)
    return times, np.array(angles)


def test_a_tail_under_a_published_servo_model_is_predicted():
    path = Excitation(DESK, DESK.hanging).trajectory
    times, angles = played_under_bam(path, DURATION)
    fit = fit_tail(DESK, [TailLog(times[::10], angles[::10], path)])
    swing = unseen_swing(DESK, np.random.default_rng(0))
    actual = played_under_bam(swing.trajectory, 5.5)[1]
    stated, fitted = (rms(swung(each, swing) - actual) for each in (DESK, fit.tail))
    print(f"stated {stated:.4f} rad, fitted {fitted:.4f} rad, delay {fit.tail.servo_delay} s")
    assert fitted < min(stated, 0.005)
    assert fit.tail.servo_delay == pytest.approx(0.01, abs=0.004)


def test_jittered_stamps_gaps_and_a_disturbance_do_not_spoil_it(log):
    random = np.random.default_rng(1)
    kept = (random.random(len(log.times)) > 0.2) & (abs(log.times - 12) > 0.4)
    times = np.sort(log.times + random.normal(0, 0.002, len(log.times)))
    bumped = log.angles + 0.15 * np.exp(-(((times - 7) / 0.2) ** 2))[:, None]
    fit = fit_tail(SHORT, [TailLog(times[kept], bumped[kept], log.targets)])
    assert 0 < fit.left_out < 4
    assert max(map(abs, deviations(fit, replace(plant_of(SHORT).tail, delay=0.012)).values())) < 3


def test_logs_that_no_such_tail_could_give_are_refused(log):
    with pytest.raises(InfeasibleError, match="no tail like the stated one"):
        fit_tail(SHORT, [replace(log, angles=log.angles * (1, -1, 1))])
    with pytest.raises(InfeasibleError, match="joint_3 hardly moved"):
        fit_tail(SHORT, [replace(log, angles=log.angles * (1, 1, 0))])
    with pytest.raises(InputError, match="too little motion"):
        fit_tail(SHORT, [replace(log, targets=Trajectory.holding(SHORT.hanging))])


def test_a_table_may_log_targets_and_angles_at_different_rates(log, tmp_path):
    names, sent = SHORT.joint_names, np.arange(0, DURATION + 0.02, 0.007)
    rows = [(t, *angles, "", "", "") for t, angles in zip(log.times, log.angles, strict=True)]
    rows += [(t, "", "", "", *np.degrees(log.targets.sample(t))) for t in sent]
    header = ["time", *names, *(f"{name}_target [deg]" for name in names)]
    lines = [",".join(map(str, row)) for row in (header, *sorted(rows, key=lambda row: row[0]))]
    (file := tmp_path / "log.csv").write_text("\n".join(lines))
    read = TailLog.load(file, names)
    assert read.angles == pytest.approx(log.angles)
    assert abs(read.targets.sample(read.times) - log.targets.sample(log.times)).max() < 1e-3


def test_the_command_makes_a_twin_from_a_saved_log(command, tmp_path):
    (tmp_path / "tail.yaml").write_text(
        "/**: {ros__parameters: {tail: {lengths: [0.3, 0.2], torque_limits: [1, 0.5]}, "
        "errors: {mass: 0.2, dry_friction: 0.05, delay: 0.015}}}"
    )
    line, out = "tail identify --config tail.yaml", tmp_path / "fit.yaml"
    assert command(f"{line} --save-log log.csv")[0] == 0
    status, found, _ = command(f"{line} --log log.csv --out fit.yaml --plot fit.png")
    assert status == 0
    assert found["tail.delay"] == pytest.approx(0.015, abs=2 * found["tail.delay_sigma"])
    assert found["improvement"] > 5
    assert (tmp_path / "fit.png").stat().st_size
    twin = CONFIG.load(SimulatorParameters, out)
    assert twin.errors == Errors()
    assert twin.tail == CONFIG.load(ControllerSearchParameters, out).tail
    assert list(twin.tail.stiffnesses) == found["tail.stiffnesses"]

"""Logs that are no sweep of ours, from an arm in MuJoCo that is not quite as it is stated."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from swinglab import InfeasibleError, InputError
from swinglab.batter import BatterParameters, Simulation, SimulationParameters, identify
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.sweep_bag import read_log
from swinglab.batter.model.constants import ERROR_NAMES, build_constants, error_vector
from swinglab.batter.simulation.random_rig import misbuilt, random_errors

mujoco = pytest.importorskip("mujoco")

PARAMETERS = BatterParameters()
TRUTH = {
    "shoulder": {"torque_per_amp": 0.6, "viscous_friction": 0.06, "dry_friction": 0.08},
    "elbow": {"torque_per_amp": 0.28, "viscous_friction": 0.02, "dry_friction": 0.03},
}
DELAY = 0.012
ARM = """
<mujoco><option timestep="0.0005"/><worldbody><body>
  <joint axis="0 -1 0" armature="0.003" damping="0.06"/>
  <inertial pos="0 0 -0.155" mass="0.43" diaginertia="0.0038 0.0038 1e-5"/>
  <body pos="0 0 -0.3">
    <joint axis="0 -1 0" armature="0.0004" damping="0.02"/>
    <inertial pos="0 0 -0.17" mass="0.26" diaginertia="0.0024 0.0024 1e-5"/>
</body></body></worldbody></mujoco>
"""


def recorded(shoulder, elbow, seconds=6.0):
    """A log at 500 Hz, in open loop, of currents that are sums of (amplitude, frequency) sines.

    The friction ripples with the angle, as a gear's does. The model has no such term.
    """
    world = mujoco.MjModel.from_xml_string(ARM)
    data, times = mujoco.MjData(world), np.arange(0, seconds, 0.002)
    currents = np.column_stack(
        [
            sum((a * np.sin(2 * np.pi * f * times) for a, f in e), 0 * times)
            for e in (shoulder, elbow)
        ]
    )
    gains, dry = ([TRUTH[j][name] for j in TRUTH] for name in ("torque_per_amp", "dry_friction"))
    angles = []
    for applied in np.vstack((np.zeros((round(DELAY / 0.002), 2)), currents))[: len(times)]:
        angles.append(data.qpos.copy())
        world.dof_frictionloss[:] = dry * (1 + 0.4 * np.sin(9 * data.qpos + 1))
        data.qfrc_applied[:] = gains * applied
        mujoco.mj_step(world, data, 4)
    return JointLog(times, np.round(np.array(angles) / 4e-4) * 4e-4, currents)


@pytest.fixture(scope="module")
def rich():
    return recorded([(0.9, 0.6), (1.2, 2.9)], [(0.7, 1.1), (1.0, 4.1)])


@pytest.fixture(scope="module")
def one_tone():
    return recorded([], [(0.9, 0.5)])


def scores(found):
    """How many σ each fitted value is from the truth."""
    return np.array(
        [
            abs(getattr(joint, name) - true) / joint.sigmas[name]
            for joint, truth in zip(found.joints, TRUTH.values(), strict=True)
            for name, true in (truth | {"delay": DELAY}).items()
        ]
    )


def test_sines_in_open_loop_give_the_true_values_within_their_sigma(rich):
    found = identify(PARAMETERS, rich)
    assert scores(found).max() < 3
    assert np.mean(scores(found) < 2) >= 7 / 8
    for joint in found.joints:
        assert joint.sigmas["torque_per_amp"] < 0.07 * joint.torque_per_amp
        assert joint.sigmas["delay"] < 0.002
    assert found.fit.improvement > 5
    lag = found.calibration.belief.mean[ERROR_NAMES == "current_lag"]
    assert lag == pytest.approx(DELAY - 0.004, abs=0.002)


def test_one_slow_tone_says_what_it_cannot_show_and_that_is_kept_as_it_was_known(one_tone):
    known = Calibration.of(PARAMETERS)
    mean = -0.15 * (ERROR_NAMES == "torque") + 0.008 * (ERROR_NAMES == "current_lag")
    known = replace(known, belief=Belief(mean, known.belief.covariance))
    found = identify(PARAMETERS, one_tone, known)
    assert scores(found).max() < 3
    assert {"shoulder.torque_per_amp", "shoulder.delay"} <= set(found.fit.undetermined)
    assert found.fit.estimates["elbow.delay"].verdict != "fitted"
    assert "not determined" in str(found)
    after = found.calibration.belief.mean
    assert after[ERROR_NAMES == "current_lag"] == 0.008
    assert after[ERROR_NAMES == "torque"] == pytest.approx([-0.15, 0.28 / 0.24 - 1], abs=0.08)
    assert after[0] == -0.15


@pytest.mark.slow
def test_the_sweep_gives_hidden_rigs_values_within_two_sigma(full_size):
    within = []
    for seed in range(20 if full_size else 1):
        rng, given = np.random.default_rng(seed), SimulationParameters(plant="mujoco", seed=seed)
        errors = random_errors(given.errors, PARAMETERS.tolerances, rng, unmodelled=True)
        hidden = replace(given, rig=misbuilt(given.rig, rng), errors=errors)
        (simulation := Simulation(PARAMETERS, hidden)).sweep()
        m = build_constants(hidden.rig, error_vector(errors))
        for n, joint in enumerate(simulation.batter.identification.joints, 1):
            truth = m[f"gain{n}"], m[f"viscous{n}"], m[f"dry{n}"], hidden.rig.usb_delay + m.lag
            for name, true in zip((*TRUTH["elbow"], "delay"), truth, strict=True):
                within.append(abs(getattr(joint, name) - true) < 2 * joint.sigmas[name])
    print(f"{sum(within)} of {len(within)} values are within two σ")
    assert np.mean(within) >= (0.9 if full_size else 7 / 8)


def write_bag(folder, log):
    types = get_typestore(Stores.ROS2_JAZZY)
    names = "builtin_interfaces/msg/Time", "std_msgs/msg/Header", "sensor_msgs/msg/JointState"
    time, header, state = (types.types[name] for name in names)
    with Writer(folder, version=8) as writer:
        topic = writer.add_connection("/joint_states", names[2], typestore=types)
        efforts = log.currents * [link.torque_per_amp for link in PARAMETERS.rig.links]
        for t, angles, effort in zip(log.times, log.angles, efforts, strict=True):
            stamp = 10**18 + round(t * 1e9)
            head = header(time(*divmod(stamp, 10**9)), "")
            message = state(head, ["shoulder_joint", "elbow_joint"], angles, np.zeros(0), effort)
            writer.write(topic, stamp, types.serialize_cdr(message, names[2]))


def test_a_table_and_a_bag_are_fitted_together(command, tmp_path, rich, one_tone):
    one_tone.save(tmp_path / "tone.csv")
    write_bag(tmp_path / "bag", rich)
    status, found, _ = command("batter identify --log tone.csv --log bag --out rig.json")
    assert status == 0
    for joint, truth in TRUTH.items():
        assert set(found[joint]) == {
            "misfit",
            *(
                f"{name}{end}"
                for name in (*truth, "delay", "inertia", "stiffness")
                for end in ("", "_sigma")
            ),
        }
        for name, true in (truth | {"delay": DELAY}).items():
            assert abs(found[joint][name] - true) < 3 * found[joint][f"{name}_sigma"]
        assert found["held_out"][joint]["fitted"] < found["held_out"][joint]["stated"] / 3
    assert "shoulder.torque_per_amp" not in found["undetermined"]
    assert Calibration.load(tmp_path / "rig.json", PARAMETERS.rig).fit["elbow"] == found["elbow"]


def test_angles_from_0_to_2_pi_give_the_same_fit(rich, tmp_path):
    replace(rich, angles=rich.angles % (2 * np.pi)).save(tmp_path / "a.csv")
    wrapped = identify(PARAMETERS, read_log(tmp_path / "a.csv", PARAMETERS.rig))
    assert scores(wrapped) == pytest.approx(scores(identify(PARAMETERS, rich)), abs=0.2)


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda log: replace(log, currents=log.currents * [1, -1]), InfeasibleError, "the signs"),
        (lambda log: replace(log, angles=log.angles * [1, 0]), InfeasibleError, "as strong"),
        (lambda log: replace(log, angles=log.angles * 0), InfeasibleError, "hardly moves"),
        (lambda log: [log, replace(log, currents=None)], InputError, "log 2 needs the columns"),
        (lambda log: JointLog(*(e[:900] for e in vars(log).values())), InputError, "needs 3 s"),
        (lambda log: JointLog(*(e[:1] for e in vars(log).values())), InputError, "needs 3 s"),
    ],
)
def test_a_log_that_cannot_be_fitted_is_refused_with_the_cause(rich, spoil, error, cause):
    with pytest.raises(error, match=cause):
        identify(PARAMETERS, spoil(rich))

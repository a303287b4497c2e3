"""Odometry and gyros as other people's sensors give them, and as they fail."""

import cmath
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from swinglab.snakeboard import (
    Board,
    Limits,
    Noise,
    PlannerParameters,
    SimulatorParameters,
    State,
    drive_to,
    plan_move,
)
from swinglab.snakeboard.contract import Command, Joints, Odometry
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.estimation.mounts import at_centre
from swinglab.snakeboard.simulation.plant import Plant

NOISE = Noise(position=0.01, heading=0.01, speed=0.02, turn_rate=0.02)
GOAL, RATE = State(3, 3, 2), 50


def in_world_axes(odometry):
    velocity = complex(*odometry.twist[:2]) * cmath.exp(1j * odometry.pose[2])
    return odometry._replace(twist=np.array([velocity.real, velocity.imag, odometry.twist[2]]))


def scaled(factors):
    return lambda odometry: odometry._replace(twist=odometry.twist * factors)


@pytest.fixture(scope="module")
def ride():
    """The noisy readings of a ride and of the rest after it, each with the true state."""
    plant, rows = Plant(SimulatorParameters(noise=NOISE)), []
    plant.command(Command(plan_move(GOAL, limits=Limits(torque=30), grip=0.3).trajectory))
    for _ in range(7 * RATE):
        plant.advance(1 / RATE)
        rows.append((plant.read(), plant.state))
    return rows


def watch(ride, change=lambda odometry: odometry, every=1, gyro=None):
    """The estimator at the end, and the greatest error of its speed after the first second."""
    estimator, errors = Estimator(Board(), Limits()), []
    for tick, (reading, truth) in enumerate(ride):
        if gyro is not None:
            estimator.measure(reading.gyro._replace(turning=gyro * reading.gyro.turning))
        odometry = [] if tick % every else map(change, reading.odometry)
        estimator.hear(reading._replace(odometry=list(odometry)))
        if tick > RATE:
            errors.append(abs(estimator.estimate.pose.v - truth.v))
    return estimator, max(errors)


@pytest.mark.parametrize("every", [1, 5, 10])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (scaled(0), "it is zero while they move"),
        (in_world_axes, "must be in the board's axes"),
        (scaled(-1), "it gave"),
        (scaled(2), "it gave"),
        (scaled((1, 1, 180 / math.pi)), "rad/s where they turned"),
        (scaled((1, 1, 0)), "it gave 0 rad/s"),
    ],
)
def test_a_wrong_twist_is_named_and_does_no_harm(ride, change, words, every):
    estimator, error = watch(ride, change, every)
    (problem,) = estimator.disagreements
    assert "twist is not used" in problem
    assert words in problem.replace("-0 ", "0 ")
    assert error < 0.15
    assert estimator.jump is None
    assert estimator.recent[-1].twist is None


@pytest.mark.parametrize("every", [1, 5, 10])
def test_true_sensors_are_used_without_a_word(ride, every):
    estimator, _ = watch(ride, every=every, gyro=1)
    assert (estimator.disagreements, estimator.dropped, estimator.jump) == ([], set(), None)
    assert estimator.recent[-1].twist is not None


def test_lost_messages_are_not_held_against_the_twist(ride):
    for seed in range(5):
        estimator, random, due = Estimator(Board(), Limits()), np.random.default_rng(seed), 0
        for tick, (reading, truth) in enumerate(ride):
            exact = [reading.odometry[0]._replace(pose=np.array(truth[:3]))] * (tick == due)
            due += len(exact) * int(random.choice([1, 1, 10, 22]))
            estimator.hear(reading._replace(odometry=exact))
        assert (estimator.disagreements, estimator.jump) == ([], None)


def test_a_twist_that_fails_on_the_way_leaves_no_false_floor_behind(ride):
    estimator, _ = watch(ride, lambda odometry: scaled(odometry.time < 3)(odometry))
    assert "zero while they move" in estimator.disagreements[0]
    assert estimator.ground.friction < 0.01
    assert estimator.estimate.pose == pytest.approx(ride[-1][1], abs=0.02)


@pytest.mark.parametrize("factor", [-1, 0, 180 / math.pi])
def test_a_wrong_gyro_is_named_and_does_no_harm(ride, factor):
    estimator, error = watch(ride, gyro=factor)
    assert [each.partition(",")[0] for each in estimator.disagreements] == ["the IMU is not used"]
    assert error < 0.05


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("step", [(0, -1, 0), (0.5, 0, 0), (0, 0, 1)])
def test_a_jump_is_named_and_the_speed_is_kept(ride, step, every):
    here = ride[3 * RATE][1]
    there = State(*np.add(here[:3], step))

    def jumped(odometry):
        pose = there.then(State(*odometry.pose).seen_from(here))
        return odometry._replace(pose=np.array(pose[:3])) if odometry.time >= 3 else odometry

    estimator, error = watch(ride, jumped, every)
    assert 3 <= estimator.jump.time < 3.5
    sizes = [float(word) for word in estimator.jump.reason.split() if word[0].isdigit()]
    assert sizes == pytest.approx([math.hypot(*step[:2]), step[2]], abs=0.3 if step[2] else 0.1)
    assert error < 0.15


@pytest.mark.parametrize("every", [1, 10])
def test_a_localisers_small_corrections_are_no_jump(ride, every):
    def corrected(odometry):
        correction = np.multiply((0.08, -0.06, 0.05), odometry.time // 1.5)
        return odometry._replace(pose=odometry.pose + correction)

    assert watch(ride, corrected, every)[0].jump is None


def held(period, start=0.0):
    """Makes a sensor give a new pose only so often, and repeat it in between."""
    poses = {}
    return lambda odometry: odometry._replace(
        pose=poses.setdefault((odometry.time - start) // period, odometry.pose)
        if odometry.time > start
        else odometry.pose,
        twist=None,
    )


def test_a_repeated_pose_is_no_measurement_and_a_frozen_one_is_a_fault(ride):
    estimator, error = watch(ride, held(0.2))
    assert (estimator.jump, error < 0.15) == (None, True)
    jump = watch(ride[: int(3.6 * RATE)], held(100, 3))[0].jump
    assert "has stopped changing" in jump.reason


def test_poses_that_are_left_out_are_told_of(ride):
    def spoiled(odometry):
        tick = round(odometry.time * RATE)
        return odometry._replace(
            time=odometry.time - (tick == 90), pose=odometry.pose + (tick == 99)
        )

    wild, late = sorted(watch(ride, spoiled)[0].dropped)
    assert ("far from" in wild + late, "too late" in wild + late) == (True, True)


@pytest.mark.parametrize(("rate", "speed"), [(5, 1.7), (50, 1.7), (50, 0)])
def test_the_measured_speed_ignores_the_twist_a_jump_and_a_wild_pose(rate, speed):
    estimator, random, speeds = Estimator(Board(), Limits()), np.random.default_rng(0), []
    for tick in range(5 * rate):
        time = tick / rate
        pose = np.array([speed * time + (time > 2) + (tick == 4 * rate), 0, 0])
        estimator.hear_joints(Joints(time, np.zeros(3), np.zeros(3)))
        estimator.measure(Odometry(time, pose + random.normal(0, 0.01, 3), np.full(3, 9.0)))
        speeds.append(estimator.measured_speed)
    assert speeds[0] == 0
    assert speeds[rate:] == pytest.approx([speed] * 4 * rate, abs=0.2)
    assert estimator.located_at == time


def test_a_sensors_odometry_is_moved_to_the_centre_however_it_is_mounted():
    mount = np.eye(4)
    mount[:3, :3], mount[:3, 3] = Rotation.from_rotvec((1, -2, 0.5)).as_matrix(), (0.3, -0.1, 0.4)
    start, twist, dt = State(1, 2, 2.5), np.array([0.8, -0.2, 1.3]), 1e-7

    def sensor(state):
        board = np.eye(4)
        board[:3, :3] = Rotation.from_rotvec((0, 0, state.theta)).as_matrix()
        board[:2, 3] = state[:2]
        return board @ mount

    step = np.linalg.solve(sensor(start), sensor(start.then(State(*twist * dt))))
    angular = Rotation.from_matrix(step[:3, :3]).as_rotvec() / dt
    pose, speeds = at_centre(sensor(start), step[:3, 3] / dt, angular, mount)
    assert (pose, speeds) == (pytest.approx(start[:3]), pytest.approx(twist, abs=1e-5))


@pytest.mark.slow
@pytest.mark.parametrize(("change", "every"), [(scaled(0), 10), (in_world_axes, 5)])
def test_the_board_arrives_with_a_wrong_twist_and_slow_noisy_poses(monkeypatch, change, every):
    read = Plant.read

    def spoiled(plant):
        reading, due = read(plant), round(plant.time * RATE) % every == 0
        return reading._replace(odometry=[change(each) for each in reading.odometry if due])

    monkeypatch.setattr(Plant, "read", spoiled)
    world = SimulatorParameters(noise=NOISE, initial=(0, 0, 3, 0)).updated(
        {"ground.friction": 0.01}
    )
    ride = drive_to(State(2, 1, 1.57), PlannerParameters(), world).ride
    assert ride.final.seen_from(State(2, 1, 1.57)) == pytest.approx((0, 0, 0, 0), abs=0.05)
    assert ride.speed.max() < 2

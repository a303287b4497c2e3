import numpy as np
import pytest

from swinglab.snakeboard import Board, Ground, Limits, Noise, SimulatorParameters, State, plan_move
from swinglab.snakeboard.contract import Command, Joints, Odometry
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.simulation.plant import Plant

TRUE = Board(82.5, 0.2565, 0.242, 12.6, 0.013)
NOISE = Noise(position=0.01, heading=0.01, speed=0.02, turn_rate=0.02)


@pytest.fixture(scope="module")
def moves():
    return plan_move(State(3, 3, 2), limits=Limits(torque=30), grip=0.3).trajectory


def watch(moves, gyro_bias=None, **changes):
    """The estimator after a ride in MuJoCo, and its errors and stated deviations along the way."""
    world = SimulatorParameters(
        board=TRUE, ground=Ground(0.01, 0.008, 2), noise=NOISE, plant="mujoco"
    )
    plant, estimator, rows = Plant(world.updated(changes)), Estimator(Board(), Limits()), []
    plant.command(Command(moves))
    for time in np.arange(0, moves.end, 1 / changes.get("rate", 50)):
        plant.advance(time - plant.time)
        reading = plant.read()
        if gyro_bias is not None:
            estimator.measure(reading.gyro._replace(turning=reading.gyro.turning + gyro_bias))
        estimator.hear(reading)
        if time > 2:
            estimate = estimator.estimate
            rows.append((np.subtract(estimate.pose, plant.state), estimate.covariance.diagonal()))
    return estimator, *np.sqrt(
        [np.mean(np.square([r[0] for r in rows]), 0), np.mean([r[1] for r in rows], 0)]
    )


@pytest.mark.parametrize("changes", [{}, {"locator": "pose"}, {"noise.delay": 0.15}])
def test_it_beats_its_sensors_and_learns_the_floor_and_the_drive(moves, changes):
    estimator, errors, stated = watch(moves, **changes)
    assert (errors < (0.005, 0.005, 0.007, 0.02)).all()
    assert (errors[:3] < 3 * stated[:3]).all()
    assert (stated[:3] < 0.01).all()
    ground, board = estimator.ground, estimator.board
    assert ground.friction == pytest.approx(0.01, abs=0.005)
    assert board.half_length == pytest.approx(TRUE.half_length, rel=0.02)
    gain = board.rotor_inertia / board.mass / (12.6 / 82.5)  # which starts at 1.22
    if "locator" in changes:  # from poses alone, one short ride hardly tells slope from gain
        assert gain == pytest.approx(1, abs=0.1)
    else:
        assert gain == pytest.approx(1, abs=0.06)
        assert abs(ground.slope * np.exp(1j * ground.uphill) - 0.008 * np.exp(2j)) < 0.005


def test_a_biased_gyro_still_helps_a_poor_heading(moves):
    poor = {
        "locator": "pose",
        "noise.heading": 0.3,
        "noise.position": 0.1,
        "noise.turn_rate": 0.005,
    }
    without, with_gyro = (watch(moves, bias, **poor)[1][2] for bias in (None, 0.01))
    assert with_gyro < 0.8 * without  # It is not used until the poses have borne it out.


def test_one_wild_pose_is_dropped_and_a_lasting_jump_is_followed():
    estimator, seen = Estimator(Board(), Limits()), []
    for tick, x in enumerate([0] * 20 + [50, 0, 0, 7, 7, 7]):
        estimator.hear_joints(Joints(tick / 50, np.zeros(3), np.zeros(3)))
        estimator.measure(Odometry(tick / 50, np.array([x, 0, np.pi * (-1) ** tick])))
        seen.append(estimator.estimate.pose)
    assert [pose.x for pose in seen[20:]] == pytest.approx([0, 0, 0, 0, 7, 7], abs=1e-6)
    assert np.abs([(pose.v, np.sin(pose.theta)) for pose in seen]).max() < 1e-6

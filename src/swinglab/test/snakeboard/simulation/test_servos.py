import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from swinglab.errors import InputError
from swinglab.servos.presets import PRESETS
from swinglab.snakeboard import Board, Ground, Limits, Offsets, Servo, SimulatorParameters
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.estimation.kalman import coast
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.planning.shaping import sampled
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.trajectory import Trajectory

BOTH = pytest.mark.parametrize("plant", ["builtin", "mujoco"])
SMALL = Board(2.0, 0.12, 0.008, 0.012, 0.0002)


def swing(angles, seconds):
    return Trajectory(np.array([0.0, seconds]), np.array([[0, 0, 0], angles]), np.zeros((2, 3)))


def played(trajectory, duration, **parameters):
    plant = Plant(SimulatorParameters(limits=Limits(rate=100), **parameters))
    plant.command(Command(trajectory))
    return plant, plant.ride(np.arange(0, duration, 0.01))


@BOTH
@pytest.mark.parametrize(("model", "voltage", "gain"), [("xl330", 4, 900), ("mx64", 11, 20)])
def test_a_geared_servo_turns_the_rotor_as_its_motor_s_equation_says(plant, model, voltage, gain):
    """Straight platforms keep the crossbar from turning, so the rotor is a plain flywheel."""
    servo, m = Servo(model=model, voltage=voltage, gain=gain, backlash=0, counts=0), PRESETS[model]
    command = swing([0, 0, 1.2], 0.15)

    def slopes(time, state):
        angle, rate = state
        duty = np.clip(gain * m.duty_scale * (command.sample(time - m.delay)[2] - angle), -1, 1)
        motor = m.torque_constant * (duty * voltage - m.torque_constant * rate) / m.resistance
        friction = (m.dry_friction + m.load_friction * abs(motor)) * math.tanh(rate / 0.002)
        torque = motor - friction - m.viscous_friction * rate
        return rate, torque / (SMALL.rotor_inertia + m.armature)

    _, ride = played(command, 0.8, plant=plant, board=SMALL, servo=servo)
    solved = solve_ivp(slopes, (0, 0.8), (0, 0), "LSODA", ride.times, max_step=0.005, rtol=1e-6)
    assert ride.angles[:, 2] == pytest.approx(solved.y[0], abs=0.01)
    assert np.abs(ride.angles[:, 2] - command.sample(ride.times)[:, 2]).max() > 0.5
    pushed = np.gradient(solved.y[1], ride.times) * SMALL.rotor_inertia
    assert ride.torque[5:20] == pytest.approx(pushed[5:20], abs=0.1 * pushed.max())


@BOTH
@pytest.mark.parametrize("model", ["none", "mx64"])
def test_the_encoder_does_not_see_the_backlash(plant, model):
    servo = Servo(model=model, backlash=0.04, counts=0)
    driven, _ = played(swing([0, 0, 1], 1), 0.01, plant=plant, board=SMALL, servo=servo)
    gaps = []
    for _ in range(100):
        ride = driven.ride(driven.time + np.array([0, 0.01]))
        gaps.append(ride.angles[-1, 2] - driven.read().joints.angles[2])
    # The shaft pushes the rotor while that speeds up, and holds it back while it slows down.
    assert (gaps[30], gaps[90]) == pytest.approx((-0.02, 0.02), abs=0.001)
    assert np.abs(gaps).max() < 0.021


@BOTH
def test_zeros_counts_and_delay_lie_between_the_command_and_the_truth(plant):
    command, flaws = swing([0.4, -0.2, 0.1], 1), Servo(counts=256, delay=0.1)
    driven, ride = played(command, 0.61, plant=plant, servo=flaws, offsets=Offsets(0.03, -0.05))
    late, count = command.sample(0.5), math.tau / 256
    assert ride.angles[-1] == pytest.approx(late + np.array([0.03, -0.05, 0]), abs=0.001)
    assert driven.read().joints.angles == pytest.approx(count * np.rint(late / count))
    driven.command(Command(Trajectory.holding(np.zeros(3), 1)))
    on_the_way = driven.ride(driven.time + np.array([0, 0.09])).angles[-1]
    assert on_the_way[2] == pytest.approx(command.sample(0.59)[2], abs=0.001)


@pytest.mark.parametrize("offset", [0.07, -0.03])
def test_a_pose_is_as_old_and_as_rare_as_it_is_told(offset):
    world = SimulatorParameters(initial=(0, 0, 0, 2), offsets=Offsets(stamp=offset), pose_rate=10)
    plant, poses = Plant(world), []
    for _ in range(50):
        plant.advance(0.02)
        poses += plant.read().odometry
    stamps, places = np.transpose([(each.time, each.pose[0]) for each in poses[1:]])
    assert np.diff(stamps) == pytest.approx([0.1] * 8)
    assert places == pytest.approx(2 * (stamps - offset))


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ({"voltage": 12}, "servo.model is none"),
        ({"model": "mx64", "voltage": 0.1}, "cannot turn"),
        ({"model": "xl330", "back_emf": 50}, "at most 1.79"),
        ({"model": "mx65"}, "one of none, xl330"),
    ],
)
def test_a_servo_that_cannot_be_is_refused(values, problem):
    with pytest.raises(InputError, match=problem):
        Servo(**values)


def test_steering_cancels_a_slow_board_s_friction_as_it_does_on_mujoco_s_four_wheels():
    times, ground = np.arange(0, 0.61, 0.02), Ground(0.02)
    wiggle = sampled(lambda t: np.outer(0.1 * (1 - np.cos(20 * t)), [1, 1, 0]), times)
    _, ride = played(wiggle, 0.605, plant="mujoco", ground=ground, initial=(0, 0, 0, 0.12))
    rows, speeds = np.hstack((wiggle.positions, wiggle.velocities)), []
    for half_track in (0.0, 0.12):
        c = Constants.of(Board(), ground)._replace(half_track=half_track)
        speeds.append(coast(c, np.array([0, 0, 0, 0.12]), times, rows)[3])
    assert speeds[0] < 0.01 < 0.06 < ride.final.v
    assert speeds[1] == pytest.approx(ride.final.v, abs=0.02)

import numpy as np
import pytest

from swinglab.snakeboard import Board, Ground, Noise, Servo, SimulatorParameters, State, plan_move
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.step import at_end, step
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.trajectory import Trajectory

BOTH = pytest.mark.parametrize("plant", ["builtin", "mujoco"])


@pytest.fixture(scope="module")
def plan():
    return plan_move(State(2, 1, 1), grip=0.4)


def played(trajectory, **parameters):
    plant = Plant(SimulatorParameters(**parameters))
    plant.command(Command(trajectory))
    return plant.ride(np.arange(0, trajectory.end + 0.5, 0.01))


@pytest.mark.parametrize("ground", [Ground(), Ground(0.01, 0.005, 1)])
def test_three_engines_agree_while_the_wheels_hold(plan, ground):
    start = (1, 2, 3, 0.2)
    exact = played(plan.trajectory, ground=ground, initial=start)
    for changes, error in (({"servo": Servo(torque=1e4)}, 0.003), ({"plant": "mujoco"}, 0.06)):
        ride = played(plan.trajectory, ground=ground, initial=start, **changes)
        assert ride.final == pytest.approx(exact.final, abs=error)
        assert np.median(np.abs(ride.torque - exact.torque)) < 1
        assert np.abs(ride.angles - exact.angles).max() < 1e-3


def test_mujoco_s_wheels_skid_where_ours_only_warn(plan):
    ours, theirs = (
        played(plan.trajectory, plant=p, ground=Ground(grip=0.1)) for p in ("builtin", "mujoco")
    )
    assert ours.final == pytest.approx(plan.ride.final, abs=1e-6)
    assert "would skid" in ours.skid(0.1)
    assert np.abs(theirs.final.seen_from(ours.final)).max() > 0.3
    assert "wheels skid" in theirs.skid(0.1)


@BOTH
def test_friction_holds_a_slope_below_it_and_no_steeper(plant):
    still = Trajectory.holding(np.zeros(3), 1.5)
    held, rolled = (played(still, plant=plant, ground=Ground(0.01, s)) for s in (0.009, 0.02))
    assert abs(held.final.x) < 1e-3
    assert rolled.final.v == pytest.approx(-9.81 * 0.01 * rolled.duration, rel=0.02)


@BOTH
def test_a_servo_trails_a_ramp_by_its_lag(plant):
    ramp = Trajectory(
        np.arange(1.0, 5),
        np.outer([0.1, 0.4, 0.7, 0.8], [1, 1, 1]),
        np.outer([0.3, 0.3, 0.3, 0], [1, 1, 1]),
    )
    ride = played(ramp, plant=plant, servo=Servo(lag=0.1))
    assert ride.angles[250] == pytest.approx(ramp.sample(2.4), abs=1e-3)


@BOTH
def test_a_servo_gives_no_more_than_its_torque_and_catches_up(plant):
    jerk = Trajectory(np.array([0.8, 4]), np.array([[0, 0, 1.5]] * 2), np.zeros((2, 3)))
    ride = played(jerk, plant=plant, servo=Servo(torque=20))
    assert ride.peak_torque == pytest.approx(20, rel=1e-3)
    assert ride.angles[50, 2] == pytest.approx(20 / 14 * 0.5**2 / 2, rel=0.02)
    assert ride.angles[-1] == pytest.approx([0, 0, 1.5], abs=1e-3)


def test_odometry_is_late_noisy_and_drifts_as_it_is_told():
    noise = Noise(speed=0.02, turn_rate=0.05, delay=0.1, drift=0.01)
    plant, readings = Plant(SimulatorParameters(noise=noise, initial=(0, 0, 0, 1))), []
    for tick in range(501):
        plant.advance(tick * 0.02 - plant.time)
        readings += plant.read().odometry
    assert readings[-1].time == pytest.approx(9.9)
    radius, turn = 1.01 / 0.01, 0.099
    assert readings[-1].pose == pytest.approx(
        [radius * np.sin(turn), radius * (1 - np.cos(turn)), turn], abs=0.002
    )
    assert np.std([each.twist for each in readings], axis=0) == pytest.approx(
        [0.02, 0.02, 0.05], rel=0.1
    )
    assert plant.state == pytest.approx((10, 0, 0, 1))


def test_the_predicted_step_and_its_loads_agree_with_newton_and_euler(newton):
    random, other = np.random.default_rng(2), newton(Board(), slope=0.05, uphill=1)
    c, dt = Constants.of(Board(), Ground(0, 0.05, 1)), 1e-3
    for _ in range(20):
        angles, rates, pushes = random.uniform(-1, 1, (3, 3)) * [[1.3], [3], [10]]
        state = other.start(angles, 0.5)
        ours = np.r_[0, 0, 0, 0.5 / direction(c, angles, rates)[0][0], angles, rates]
        after, early, late = step(c, ours, pushes, dt, 1e-9)
        change, forces = other.solve(state, angles, rates, pushes)
        assert after[:3] == pytest.approx(state[3:] * dt + change * dt**2 / 2, abs=1e-6)
        loads = at_end(np.array(early), np.array(late))
        assert np.abs(loads) == pytest.approx(
            np.abs([change[2] + pushes[2], *forces / other.axle_load]), rel=2e-3, abs=1e-3
        )


def test_a_command_whose_stamp_was_rounded_up_plays_like_one_that_was_not():
    def final(rounding):
        plant = Plant(SimulatorParameters(ground=Ground(0.01), servo=Servo(delay=0.03)))
        plant.advance(60.0)
        angles = np.array([[0.5, -0.5, 0.6], [0.2, 0.1, -0.6]])
        swing = Trajectory(np.array([61.0, 62.0]), angles, 0 * angles)
        plant.command(Command(swing, stamped=True))
        for _ in range(5):
            plant.advance(0.13)
            times, playing = np.append(plant.time, swing.times), plant.playing
            rows = playing.sample(times), playing.sample(times, 1)
            plant.command(Command(Trajectory(times + rounding, *rows), stamped=True))
        plant.advance(2.0)
        return plant.state

    assert final(1.2e-9) == pytest.approx(final(0.0), abs=1e-6)

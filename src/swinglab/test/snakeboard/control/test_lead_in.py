"""The way from the joints' present state onto a trajectory."""

import numpy as np
import pytest

from swinglab import Trajectory
from swinglab.snakeboard import Gait, Limits
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.lead_in import lead_in
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.waypoints import Waypoints

LIMITS = Limits()


def test_a_trajectory_that_the_joints_are_on_is_left_alone():
    times = np.arange(0, 5, 0.1)
    gait = Trajectory(times, Gait().sample(times), Gait().sample(times, 1))
    played = lead_in(gait, 1.234, gait.sample(1.234), gait.sample(1.234, 1), LIMITS)
    assert list(played.times[1:]) == list(times[13:])


def test_a_small_error_is_made_up_without_falling_behind():
    times = np.arange(0, 5, 0.01)
    gait = Trajectory(times, Gait().sample(times), Gait().sample(times, 1))
    assert lead_in(gait, 0.999, gait.sample(1.0) + 0.2, np.zeros(3), LIMITS).end == gait.end


def test_from_any_state_a_point_is_reached_within_the_limits():
    random, bounds = np.random.default_rng(0), np.array(LIMITS.angles)
    for _ in range(300):
        angles, goal = random.uniform(-0.95, 0.95, (2, 3)) * bounds
        command = Trajectory.holding(goal, 10 ** random.uniform(-6, 0.5))
        played = lead_in(command, 0.0, angles, random.uniform(-3, 3, 3), LIMITS)
        times = np.linspace(0, played.end, 2000)
        assert not LIMITS.excess(played.sample(times), played.sample(times, 1), slack=(1.03, 1.03))
        assert list(played.positions[-1]) == list(goal)


def test_the_plant_jumps_onto_a_trajectory_that_has_begun_as_fast_as_it_may():
    plant = Plant(SimulatorParameters())
    away = Trajectory([0.0, 5.0], np.full((2, 3), 0.3), np.zeros((2, 3)))
    assert plant.command(Command(away)) == pytest.approx(0.3)
    ride = plant.ride(np.linspace(0, 0.25, 251))
    assert ride.angles[-1] == pytest.approx(0.3)
    assert np.abs(ride.rates).max() <= 1.01 * LIMITS.rate


def test_a_corner_gives_the_board_the_same_push_in_mujoco():
    rows = np.array([[0, 0, 0], [0.4, -0.4, 0], [0.4, -0.4, 1.0], [0, 0, 1.0]])
    lines = Waypoints(np.arange(4.0), rows, rows * np.nan, rows * np.nan).trajectory()
    ends = []
    for engine in ("builtin", "mujoco"):
        plant = Plant(SimulatorParameters(plant=engine))
        plant.command(Command(lines))
        plant.advance(4.0)
        ends.append(plant.state[:3])
    assert np.abs(ends[0]).max() > 0.05
    assert ends[1] == pytest.approx(ends[0], abs=0.02)

"""The way from the joints' present state onto a trajectory."""

import numpy as np

from swinglab import Trajectory
from swinglab.snakeboard import Gait, Limits
from swinglab.snakeboard.control.lead_in import lead_in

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

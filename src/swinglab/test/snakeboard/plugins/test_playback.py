"""A user's trajectory among obstacles, of which only what has been checked reaches the joints."""

import contextlib

import numpy as np
import pytest

from swinglab import InputError, Trajectory
from swinglab.snakeboard import (
    Board,
    GaveUpError,
    Map,
    PlannerParameters,
    SimulatorParameters,
    State,
    plan_distance,
    plan_move,
)
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.plugins.playback import Playback
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop


class Hall(ClosedLoop):
    """The board faces a wall that is so many metres ahead."""

    def __init__(self, wall):
        cells = np.zeros((120, 320))
        cells[:, round(20 * (wall + 2)) :] = 100
        self.walls = Map(cells, 0.05, State(-2, -3))
        super().__init__(PlannerParameters(), SimulatorParameters(rate=20), self.walls)
        self.wait(0.5)

    def play(self, trajectory, until=np.inf, stamped=False):
        """The times of one that is not `stamped` count from now."""
        command = Command(trajectory.shifted(0 if stamped else self.plant.time), stamped)
        return self.run(lambda job: job.play(Playback(self.pilot, command)), until)

    def assert_safe(self):
        ride = self.ride
        assert ride.speed[-1] < 0.01
        assert self.walls.clearance(np.c_[ride.x, ride.y]).min() >= Board().footprint


@pytest.fixture(scope="module")
def dash():
    return plan_move(State(7)).trajectory


@pytest.mark.parametrize("stamped", [False, True])
def test_a_trajectory_with_room_is_played_as_it_is(stamped):
    hall = Hall(4)
    hall.play(plan_distance(1, 6).trajectory.shifted(stamped), stamped=stamped)
    assert hall.ride.final == pytest.approx((1, 0, 0, 0), abs=0.005)


@pytest.mark.parametrize("wall", [0.6, 5])
def test_one_that_would_hit_a_wall_is_braked(dash, wall):
    hall = Hall(wall)
    with pytest.raises(GaveUpError, match=rf"heading for an obstacle near \({wall:.1f}, "):
        hall.play(dash)
    hall.assert_safe()


def test_the_board_is_safe_if_the_planner_dies_at_speed(dash):
    hall = Hall(5)
    hall.play(dash, until=2.5)
    assert hall.ride.speed[-1] > 1
    hall.wait(8)
    hall.assert_safe()


def test_new_trajectories_cannot_undo_the_braking(dash):
    """Straight platforms would let the board coast into the wall."""
    hall = Hall(5)
    hall.play(dash, until=2.5)
    for _ in range(6):
        straight = Trajectory.holding(hall.ride.angles[-1] * (0, 0, 1), 0.6)
        with contextlib.suppress(GaveUpError):
            hall.play(straight, until=hall.plant.time + 0.6)
    hall.run(GoalController.stop)
    hall.assert_safe()


def test_a_trajectory_that_comes_just_after_the_braking_was_sent_does_not_replace_it(dash):
    hall = Hall(5)
    command, job = Command(dash.shifted(hall.plant.time), stamped=True), GoalController(hall.pilot)

    def send_again(seconds, times=1):
        for _ in range(times):
            job.play(Playback(hall.pilot, command))
            hall.complete(job, until=hall.plant.time + seconds)

    send_again(0.5)
    while hall.pilot.tracker.braking.escape.steps:
        send_again(0.01)
    ticks_in_a_knot = round(hall.pilot.tracker.dt * 20)
    with pytest.raises(GaveUpError, match=r"^the board is heading for an obstacle near \(5\.0, "):
        send_again(0.01, times=ticks_in_a_knot + 1)
    hall.assert_safe()


@pytest.mark.parametrize(
    ("trajectory", "reason"),
    [
        (Trajectory.holding([0, 0, 2], 5), "the rotor's angle reaches 2 rad"),
        (Trajectory.holding([0, 0, 1], 0.1), "before it could start"),
    ],
    ids=["limit", "over"],
)
def test_one_that_cannot_be_played_is_refused(trajectory, reason):
    with pytest.raises(InputError, match=reason):
        Hall(4).play(trajectory, stamped=True)

"""Plans through waypoints, and through doors."""

import math

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import Board, Ground, Limits, Map, State, plan_move
from swinglab.snakeboard.control.legs import plan_leg
from swinglab.snakeboard.planning.plan import Planner, Request, centred
from swinglab.snakeboard.planning.planners import FASTEST, require_way
from swinglab.snakeboard.planning.strokes import plan_strokes
from swinglab.snakeboard.planning.waypoints import passes


def nearest_rows(ride, via):
    gaps = np.hypot(*(np.c_[ride.x, ride.y] - np.array(via)[:, None]).T)
    return gaps.argmin(axis=0), gaps.min(axis=0)


def door(width, cell):
    """A wall along x = 0 with a door of so many of the default board's diameters."""
    y, x = cell * np.mgrid[-80:81, -80:81]
    return Map(100 * ((abs(x) < 0.3) & (abs(y) > width / 2)), cell, State(*[-80.5 * cell] * 2))


def test_a_waypoint_counts_only_after_those_before_it():
    there_and_back = np.c_[4 - abs(np.linspace(-4, 4, 21)), np.zeros(21)]
    found = passes(there_and_back, np.array([[3, 0.1], [1, 0], [3, 0]]), 0.25)
    assert np.ravel(found[0]) == pytest.approx([7.5, 0.1])
    assert [each.row for each in found] == pytest.approx([7.5, 17.5])


def test_a_long_loop_with_hairpins_and_a_wall_between_is_one_ride(yard, replay, tmp_path):
    via = [(1.29, 0), (7, 3.3), (7, 3.3), (-0.7, 1)]
    ride = plan_move(State(), via=via, floor=yard).ride
    rows, misses = nearest_rows(ride, via)
    assert misses.max() < 0.25
    assert rows[1] < rows[3]
    assert ride.speed[rows[1:]].min() > 0.5
    assert yard.clearance(np.c_[ride.x, ride.y]).min() >= 0.5
    ride.save(tmp_path / "ride.csv")
    (end,), peaks = replay(Board(), [tmp_path / "ride.csv"])
    assert [*end[:2], math.sin(end[2]), *end[3:]] == pytest.approx(np.zeros(6), abs=2e-3)
    assert peaks["torque"] <= Limits().torque
    assert peaks["speed"] <= Limits().speed


def test_strokes_pass_waypoints_too():
    ride = plan_move(State(), via=[(1, 0), (0, 1)], method="strokes").ride
    rows, misses = nearest_rows(ride, [(1, 0), (0, 1)])
    assert misses.max() < 0.01
    assert rows[0] < rows[1]


def test_a_plan_that_leaves_a_waypoint_out_is_refused():
    direct = Planner(lambda request: plan_strokes(Request(request.start, request.goal)))
    with pytest.raises(InfeasibleError, match="waypoint 2"):
        plan_move(State(1), via=[(0, 0), (0, 5)], method=direct)


@pytest.mark.parametrize(
    ("via", "error", "cause"),
    [
        ([(0, 1), (2, 0)], InfeasibleError, "waypoint 2 .* in an obstacle"),
        ([(0, 1), (0, math.nan)], InputError, "waypoint 2's y"),
        ([(500, 0)], InputError, "waypoint 1's distance"),
        ([(0, 1, 2)], InputError, "two numbers"),
        ([(0, 1), (2,)], InputError, "two numbers"),
    ],
)
def test_a_bad_waypoint_is_named(yard, via, error, cause):
    with pytest.raises(error, match=cause):
        plan_move(State(), via=via, floor=yard)


def test_a_door_that_is_too_narrow_is_refused_before_the_start():
    with pytest.raises(InfeasibleError, match=r"no way to waypoint 1 .* a gap of 1\.2 m"):
        require_way(State(-2), State(-2), Board(), door(1.19, 1.19 / 23), via=[(2, 0)])


def test_a_leg_slows_down_for_a_narrow_door():
    floor = door(1.23, 1.23 / 23)
    request = Request(centred(State(-3.5, 1)), State(3.5, -1), ground=Ground(0.01), floor=floor)
    plan = plan_leg(request, FASTEST).plan
    assert plan.notice is None
    assert floor.clearance(np.c_[plan.ride.x, plan.ride.y]).min() > 0.55
    assert plan.ride.speed[abs(plan.ride.x) < 0.2].max() < 1.1 < plan.ride.speed.max()

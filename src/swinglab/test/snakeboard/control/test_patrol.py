"""Closed-loop rides through waypoints, and goals that take over from others."""

import math

import numpy as np
import pytest

from swinglab.snakeboard import Ground, PlannerParameters, SimulatorParameters, State, drive_to
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.planning.waypoints import passings
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.studies.trial import draw_case


@pytest.mark.slow
def test_a_patrol_of_the_yard_passes_each_waypoint_at_speed(yard):
    case = draw_case(PlannerParameters(), SimulatorParameters(plant="mujoco"), None, (0, 0))
    via = np.array([(0.3, 2), (3.7, 1.5), (7, 0), (7, 3.3), (-0.5, 1.8)])
    ride = drive_to(State(), case.planner, case.simulator, yard, via).ride
    found = passings(ride, via, 0.3)
    assert max(each.miss for each in found) < 0.3
    assert min(each.speed for each in found) > 0.3
    assert math.hypot(*ride.final[:2]) < 0.05
    assert yard.clearance(np.c_[ride.x, ride.y]).min() > 0.5


@pytest.mark.slow
def test_a_missed_waypoint_is_ridden_to_again():
    loop = ClosedLoop(PlannerParameters(), SimulatorParameters())
    controller = GoalController(loop.pilot)
    controller.go_to(State(4), via=[(2, 0)])
    loop.complete(controller, until=1.0)
    controller._goal.waypoints[0] = 2, 1.5  # The plan that is being ridden now misses it.
    assert controller.via_remaining == 1
    loop.complete(controller)
    assert controller.via_remaining == 0
    assert np.hypot(loop.ride.x - 2, loop.ride.y - 1.5).min() < 0.25
    assert loop.ride.final[:2] == pytest.approx((4, 0), abs=0.03)


@pytest.mark.slow
def test_a_new_goal_behind_the_board_is_reached_by_turning_round():
    loop = ClosedLoop(PlannerParameters(), SimulatorParameters(ground=Ground(0.01)))
    loop.run(lambda controller: controller.go_to(State(10)), until=3.0)
    loop.run(lambda controller: controller.go_to(State(-15)), until=7.0)
    assert loop.ride.speed[loop.ride.times > 3].min() > 0.3
    assert loop.ride.x[-1] < loop.ride.x.max() - 1

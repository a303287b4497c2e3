"""Driving on a MuJoCo board, with sensors and a floor that the planner does not know."""

import math

import numpy as np
import pytest

from swinglab.snakeboard import Map, PlannerParameters, SimulatorParameters, State
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop

pytestmark = pytest.mark.slow

HIDDEN = {
    "board": {"mass": 82.5, "half_length": 0.2565, "rotor_inertia": 12.6, "body_inertia": 0.242},
    "ground": {"friction": 0.015, "slope": 0.01, "uphill": 1},
    "servo": {"lag": 0.03, "torque": 60},
    "noise": {"position": 0.01, "heading": 0.01, "speed": 0.02, "turn_rate": 0.02, "delay": 0.06},
}


def unknown_board(floor=None, **more):
    pytest.importorskip("mujoco")
    flat = {f"{name}.{key}": value for name, each in HIDDEN.items() for key, value in each.items()}
    plant = SimulatorParameters(plant="mujoco", **more).updated(flat)
    loop = ClosedLoop(PlannerParameters(), plant, floor)
    loop.wait(1)
    return loop


@pytest.mark.parametrize(("speed", "turning"), [(-0.4, 0.0), (0.0, -0.5)])
def test_a_velocity_is_held_backwards_and_on_the_spot(speed, turning):
    loop = unknown_board()
    velocity = Velocity(loop.pilot.scale, loop.pilot.thrust, 0.9 * PlannerParameters().limits.speed)
    velocity.speed, velocity.turning = speed, turning
    loop.run(lambda controller: controller.cruise(velocity), until=16.5)
    ride = loop.ride
    times, x, y, theta = (
        each[ride.times > 4.5] for each in (ride.times, ride.x, ride.y, ride.theta)
    )
    rate, heading = np.polyfit(times - times[0], np.unwrap(theta), 1)
    course = np.exp(1j * (heading + rate * (times[1:] - times[0])))
    along = (np.diff(x + 1j * y) / course).real.sum() / np.ptp(times)
    # On the spot, the board shuffles to and fro, and the window ends within a stroke.
    assert along == pytest.approx(speed, rel=0.15, abs=0.04)
    assert rate == pytest.approx(turning, rel=0.15, abs=0.02)
    loop.run(GoalController.stop)
    loop.wait(1)
    assert abs(loop.plant.state.v) < 0.025


def test_an_obstacle_that_appears_on_the_route_is_ridden_round(yard):
    cells = np.zeros_like(yard.cells)
    loop = unknown_board(Map(cells.copy(), 0.05, yard.origin), locator="pose", imu=True)
    cells[22:52, 130:136] = 100
    blocked, controller = Map(cells, 0.05, yard.origin), GoalController(loop.pilot)
    controller.go_to(State(7))
    while not controller.done:
        if loop.plant.state.x > 1:
            loop.pilot.map = blocked
        loop.tick(controller.step())
    x, y, theta, _ = loop.plant.state.seen_from(State(7))
    assert max(math.hypot(x, y), abs(theta)) < 0.05
    assert blocked.clearance(np.c_[loop.ride.x, loop.ride.y]).min() > 0.46

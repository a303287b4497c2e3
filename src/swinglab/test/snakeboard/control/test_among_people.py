"""Rides with a lidar, judged by the simulated world's truth."""

import math

import numpy as np
import pytest

from swinglab.snakeboard import GaveUpError, Map, PlannerParameters, SimulatorParameters, State
from swinglab.snakeboard.control.checks import ObstacleChecker
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop

FOR_EVER = 1000.0


def world(walkers=(), floor=None, patience=30.0, **more):
    values = {"lidar.enabled": True, "people.walkers": walkers, "ground.friction": 0.01}
    values |= {"rate": 25.0, "noise.position": 0.003, "lidar.beams": 360}
    simulator = SimulatorParameters().updated(values | more)
    return ClosedLoop(
        PlannerParameters().updated({"feedback.patience": patience}), simulator, floor
    )


def go_to(loop, *pose):
    return loop.run(lambda controller: controller.go_to(State(*pose)))


def cruise(loop, speed, until):
    velocity = Velocity(loop.pilot.scale, loop.pilot.thrust, 1.8)
    velocity.speed = speed
    return loop.run(lambda controller: controller.cruise(velocity), until)


def follow(loop, length):
    board, limits = loop.pilot.parameters.board, loop.pilot.limits
    follower = PathFollower(ReferencePath([(0, 0), (length, 0)]), 0.6, board, limits)
    return loop.run(lambda controller: controller.follow(follower))


def walls(*boxes):
    """A room from (-2, -3) to (10, 7), with these boxes of left, right, bottom and top in it."""
    cells = np.zeros((200, 240))
    for left, right, bottom, top in np.multiply(np.add(boxes, (2, 2, 3, 3)), 20).astype(int):
        cells[bottom:top, left:right] = 100
    return Map(cells, 0.05, State(-2, -3))


@pytest.mark.parametrize("lidar", [True, False])
def test_it_passes_behind_somebody_whom_a_blind_board_hits(lidar):
    loop = world((4, -3, 4, 20, 1.0, 0.3), **{"lidar.enabled": lidar})
    go_to(loop, 8, 0, 0)
    met, ride = loop.plant.world.encounters, loop.ride
    assert met.collided != lidar
    assert math.dist(ride.final[:2], (8, 0)) < 0.05
    if lidar:
        crossing = np.argmax(ride.x > 4)
        assert met.least_gap > 0.25
        assert ride.y[crossing] < -3 + (ride.times[crossing] - 0.3) - 0.75


def test_it_waits_for_somebody_who_stands_on_the_goal():
    loop = world((3, 0, 3, 30, 1.0, 8.0))
    controller = loop.run(lambda controller: controller.go_to(State(3, 0, 0)), until=7.5)
    assert controller.phase == "waiting"
    assert "(3.0" in controller.hindrance
    loop.complete(controller)
    assert loop.plant.world.encounters.least_gap > 0.1
    assert math.dist(loop.ride.final[:2], (3, 0)) < 0.05


def test_it_gives_up_at_a_door_that_stays_blocked_once_its_patience_is_over():
    door = walls((3, 3.2, -3, -0.8), (3, 3.2, 0.8, 7))
    loop = world(floor=door, patience=4.0, boxes=(3.1, 0, 0.5, 0.9, 0))
    with pytest.raises(GaveUpError, match=r"4 s, which is feedback.patience.*not on the map"):
        go_to(loop, 6, 0, 0)
    assert 4 < loop.plant.time < 20
    assert loop.plant.world.encounters.least_box_gap > 0
    assert loop.ride.speed[-1] < 0.005


def test_without_a_map_it_rides_round_what_it_sees():
    loop = world(boxes=(3, 0, 0.5, 2.0, 0.2))
    go_to(loop, 6, 0, 0)
    assert loop.plant.world.encounters.least_box_gap > 0.03
    assert math.dist(loop.ride.final[:2], (6, 0)) < 0.05


def test_a_map_that_changes_long_after_a_plans_end_is_checked_at_that_end():
    loop = world(**{"lidar.enabled": False})
    plan = go_to(loop, 1, 0, 0).plan
    loop.wait(2)
    loop.pilot.advance()
    loop.pilot.map = walls((1.2, 2, -1, 1))
    assert ObstacleChecker(loop.pilot).newly_blocked(plan)


def test_it_slows_at_a_blind_corner():
    speeds = []
    for lidar in (False, True):
        loop = world(
            floor=walls((-2, 5, 1, 7), (7, 10, -3, 7), (-2, 7, -3, -1)), **{"lidar.enabled": lidar}
        )
        loop.run(lambda controller: controller.go_to(State(6, 6, math.pi / 2)), until=7)
        speeds.append(loop.ride.speed[np.argmax(loop.ride.x > 4.5)])
    assert 0.2 < speeds[1] < 0.7 * speeds[0]


def test_it_rides_no_faster_than_it_can_stop_within_a_short_range():
    loop = world(boxes=(7, 0, 0.3, 8, 0), **{"lidar.range_max": 2.0})
    controller = cruise(loop, 1.8, until=12)
    assert 0.5 < loop.ride.speed.max() < 1.5
    assert 0 < loop.plant.world.encounters.least_box_gap < 0.5
    assert controller.hindrance


def test_it_does_not_back_into_its_lidars_blind_side():
    loop = world(boxes=(-1.2, 0, 0.3, 3, 0), **{"lidar.field_of_view": math.pi})
    controller = cruise(loop, -0.5, until=4)
    assert loop.plant.world.encounters.least_box_gap > 0.1
    assert "the lidar does not show" in controller.hindrance


def test_it_turns_round_for_a_goal_on_its_blind_side():
    loop = world(**{"lidar.field_of_view": math.pi})
    go_to(loop, -4, 0, math.pi)
    assert math.dist(loop.ride.final[:2], (-4, 0)) < 0.05


def test_it_brakes_when_the_scan_falls_silent():
    loop = world()
    controller = loop.run(lambda controller: controller.go_to(State(20, 0, 0)), until=3)
    loop.pilot.hear_scan = lambda scan: None
    with pytest.raises(GaveUpError, match=r"the newest usable scan is 0\.\d s old"):
        loop.complete(controller)
    assert loop.ride.speed[-1] < 0.005
    assert loop.ride.final.x < 8


def test_on_a_path_it_waits_for_a_walker_without_leaving_the_path():
    loop = world((2.5, -3.6, 2.5, 20, 0.8, 0.0))
    follow(loop, 4)
    assert loop.plant.world.encounters.least_gap > 0.15
    assert np.abs(loop.ride.y).max() < 0.15


@pytest.mark.parametrize("speed", [0.6, 1.5])
@pytest.mark.parametrize("side", [1, -1])
def test_braking_beside_somebody_neither_gains_speed_nor_swings_toward_them(speed, side):
    ahead = speed * 4 - speed**2 + 0.7 + speed
    loop = world((ahead, side * 1.1, ahead, side * 9, 1.0, FOR_EVER))
    controller = cruise(loop, speed, until=4)
    controller.stop()
    before = loop.plant.state
    loop.complete(controller)
    ride = loop.ride
    braking = ride.times > 4
    assert (
        ride.speed[braking].max() < 1.05 * ride.speed[(ride.times > 3.8) & (ride.times < 4.2)].max()
    )
    assert (side * (ride.y[braking] - before.y)).max() < 0.1
    assert ride.speed[-1] < 0.005

"""The controller's states and checks, with a planner and a map that the test controls."""

from concurrent.futures import Future

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import (
    Board,
    Feedback,
    GaveUpError,
    Ground,
    Limits,
    Map,
    PlannerParameters,
    SimulatorParameters,
    State,
    plan_distance,
)
from swinglab.snakeboard.control.checks import RetryChecker
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.legs import Leg
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop


@pytest.fixture
def loop():
    return ClosedLoop(PlannerParameters(), SimulatorParameters(ground=Ground(0.01), rate=10))


def run_until(loop, controller, condition):
    while not condition():
        assert loop.plant.time < 60
        loop.tick(controller.step())


def cruise(loop, seconds):
    velocity = Velocity(loop.pilot.scale, loop.pilot.thrust, 1.8)
    velocity.speed = 0.6
    return loop.run(lambda controller: controller.cruise(velocity), until=seconds)


def never_answering(requests):
    def submit(function):
        requests.append((function, Future()))
        return requests[-1][1]

    return submit


def wall(x):
    """A floor with a wall across the x axis, which ends at y = 1."""
    cells = np.zeros((160, 240))
    cells[:100, round(20 * (x + 2)) :][:, :4] = 100
    return Map(cells, 0.05).placed(State(-2, -4))


def follower(points):
    return PathFollower(ReferencePath(points), 0.6, Board(), Limits())


def test_a_fast_clock_waits_before_a_plan_is_due_and_only_until_it_is_made(loop):
    controller = GoalController(loop.pilot, never_answering(asked := []))
    tracker = loop.pilot.tracker
    tracker.delay.age = 0.25
    controller.go_to(State(3))
    run_until(loop, controller, lambda: asked)
    assert loop.plant.time < controller.planning_until < 7 * tracker.dt  # The lead adds nothing.
    ((function, work),) = asked
    work.set_result(function())
    assert controller.planning_until is None


@pytest.mark.parametrize("end", [GoalController.stop, GoalController.close])
def test_a_plan_that_is_being_made_is_cancelled(loop, end):
    controller = GoalController(loop.pilot, never_answering(requests := []))
    controller.go_to(State(3))
    run_until(loop, controller, lambda: requests)
    assert controller.planning_until > loop.plant.time
    end(controller)
    ((function, work),) = requests
    assert (work.cancelled(), controller.planning_until, controller.goal) == (True, None, State(3))
    with pytest.raises(InfeasibleError, match="cancelled"):
        function()


def test_a_planner_that_is_always_too_late_gets_longer_and_then_a_board_at_rest(loop):
    cruise(loop, 2)
    controller = GoalController(loop.pilot, never_answering(requests := []))
    controller.go_to(State(9))
    run_until(loop, controller, lambda: len(requests) == 5)
    assert [work.cancelled() for _, work in requests] == [True] * 4 + [False]
    assert loop.ride.speed[-1] < 0.005
    assert not controller.done


def test_a_planner_that_fails_twice_in_motion_is_asked_from_rest_and_then_believed(loop):
    speeds = []

    def failing(_):
        speeds.append(loop.plant.state.v)
        (work := Future()).set_exception(InfeasibleError("no plan"))
        return work

    cruise(loop, 2)
    controller = GoalController(loop.pilot, failing)
    controller.go_to(State(9))
    with pytest.raises(InfeasibleError, match="no plan"):
        run_until(loop, controller, lambda: controller.done)
    assert [abs(speed) > 0.005 for speed in speeds] == [True, True, False]


def test_a_speed_is_held_until_the_board_is_stopped(loop):
    controller = cruise(loop, 6)
    assert (controller.phase, controller.done) == ("cruising", False)
    assert np.interp(6, loop.ride.times, loop.ride.x) - loop.ride.x[300] == pytest.approx(1.8, 0.1)
    controller.stop()
    run_until(loop, controller, lambda: controller.done)
    assert (controller.phase, controller.step()) == ("stopping", None)
    assert loop.ride.speed[-1] <= Feedback().rest_speed


def test_joints_that_were_led_away_are_centred_before_a_gait(loop):
    angles = np.array([0.4, -0.3, 0.5])
    assert loop.run(lambda controller: controller.obey(angles), until=1.5).phase == "obeying"
    assert loop.ride.angles[-1] == pytest.approx(angles, abs=0.01)
    controller = GoalController(loop.pilot)
    controller.go(plan_distance(1, 5))
    run_until(loop, controller, lambda: controller.plan)
    assert np.abs(loop.ride.angles[-1]).max() < 0.01
    run_until(loop, controller, lambda: controller.done)
    assert max(controller.miss) < 0.03


def test_a_new_map_that_blocks_the_plan_brings_another(loop):
    controller = GoalController(loop.pilot)
    controller.go_to(State(8))
    run_until(loop, controller, lambda: loop.plant.time > 1.5)
    loop.pilot.map = wall(5.5)
    run_until(loop, controller, lambda: controller.done)
    assert loop.pilot.floor.clearance(np.c_[loop.ride.x, loop.ride.y]).min() >= Board().footprint
    assert loop.plant.state[:3] == pytest.approx((8, 0, 0), abs=0.04)


def test_a_new_map_that_blocks_a_path_ends_the_job(loop):
    controller = GoalController(loop.pilot)
    controller.follow(follower([(0, 0), (6, 0)]))
    run_until(loop, controller, lambda: loop.plant.time > 1)
    loop.pilot.map = wall(4.5)
    with pytest.raises(InfeasibleError, match=r"blocked 4\.0 m along"):
        run_until(loop, controller, lambda: controller.done)
    assert controller.phase == "following"


def test_a_blocked_gait_and_a_far_path_are_refused_without_moving(loop):
    loop.pilot.map = wall(1)
    with pytest.raises(GaveUpError, match="in the way of that gait"):
        loop.run(lambda controller: controller.go(plan_distance(1, 5)))
    with pytest.raises(InputError, match="starts 300 m from the board"):
        loop.run(lambda controller: controller.follow(follower([(300, 0), (303, 0)])))
    assert not loop.ride.angles.any()


def test_only_plans_that_gain_little_count_as_retries():
    retries = RetryChecker(Pilot(PlannerParameters(feedback=Feedback(max_plans=2))))
    for remaining in (30, 20, 10):
        retries.count_plan(Leg(None, False, remaining))
    assert not retries.exhausted
    retries.count_plan(Leg(None, True, 9))
    assert retries.exhausted


def test_three_corrections_that_do_no_good_are_fruitless():
    retries, verdicts = RetryChecker(Pilot(PlannerParameters())), []
    for miss in (0.3, 0.1, 0.2, 0.1, 0.15):
        retries.count_rest(Leg(None, True, miss), miss, 0.0)
        verdicts.append(retries.fruitless)
    assert verdicts == [False] * 4 + [True]

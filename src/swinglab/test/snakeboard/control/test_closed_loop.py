"""The controller on boards, floors and sensors that it does not know."""

from concurrent.futures import Future
from functools import partial

import numpy as np
import pytest
from scipy.spatial import KDTree

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import (
    Board,
    Feedback,
    GaveUpError,
    Ground,
    Limits,
    Noise,
    PlannerParameters,
    Servo,
    SimulatorParameters,
    State,
    drive_to,
    follow_path,
    plan_distance,
)
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.states.planning import at_once
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.studies.trial import draw_case, ride_case

AROUND = np.linspace(0, 2 * np.pi, 6001)
PATHS = {
    "line": np.c_[np.linspace(0, 10, 6001), np.zeros(6001)],
    "circle": 2 * np.c_[np.sin(AROUND), 1 - np.cos(AROUND)],
}
MUJOCO = SimulatorParameters(plant="mujoco")
NOISE = Noise(position=0.01, heading=0.01, speed=0.02, turn_rate=0.02)


def hidden(seed, planner=PlannerParameters()):
    return draw_case(planner, MUJOCO, None, (7, seed)).simulator


def run(job, planner=PlannerParameters(), **world):
    loop = ClosedLoop(planner, SimulatorParameters(**world))
    return loop, loop.run(job)


def assert_arrived(ride, goal):
    x, y, theta, _ = ride.final.seen_from(goal)
    assert max(np.hypot(x, y), abs(theta)) < 0.05
    assert ride.speed[-1] < 0.005


def assert_within(ride, limits=Limits()):
    assert ride.excess(limits) is None
    assert ride.speed.max() <= limits.speed
    pushes = np.diff(ride.rates[:, :2], axis=0) / np.diff(ride.times)[:, None]
    assert np.abs(pushes).max() <= 1.01 * limits.platform_acceleration


@pytest.mark.slow
@pytest.mark.parametrize(("small", "on_map", "seed"), [(0, 0, 1), (0, 0, 2), (1, 0, 3), (0, 1, 4)])
def test_a_trial_s_goal_is_reached(table_top, yard, small, on_map, seed):
    sizes = table_top if small else {}
    world = SimulatorParameters(plant="mujoco", **sizes)
    case = draw_case(PlannerParameters(**sizes), world, yard if on_map else None, (0, seed))
    ratios = np.divide(*([*each.board.flat().values()][:5] for each in (case.simulator, world)))
    assert np.abs(ratios - 1) == pytest.approx([0.1] * 5)
    outcome = ride_case(case)
    assert (outcome.arrived, outcome.collided) == (True, False)
    assert outcome.duration < 20


@pytest.mark.slow
def test_a_trial_counts_a_miss_and_a_collision(yard):
    case = draw_case(PlannerParameters(), SimulatorParameters(), yard, (0, 0))
    world = case.simulator.updated({"noise.drift": 0.4, "initial": (0, 0, 0, 0)})
    outcome = ride_case(case._replace(goal=State(3.4, 1, 0), simulator=world))
    assert (outcome.arrived, outcome.collided, outcome.problem) == (False, True, None)
    assert (outcome.false_success, outcome.detectable) == (True, False)  # Drift cannot be seen.


@pytest.mark.slow
def test_a_trial_counts_a_verdict_that_the_sensors_contradict_and_an_impossible_goal():
    case = draw_case(PlannerParameters(), SimulatorParameters(rate=20), None, (0, 0), scale=0)
    careless = case.planner.updated({"feedback.position_tolerance": 0.5})
    outcome = ride_case(case._replace(goal=State(0.3), planner=careless))
    assert (outcome.false_success, outcome.detectable) == (True, True)
    outcome = ride_case(case._replace(goal=State(6), blocked_at=3))
    assert "is blocked" in outcome.problem
    assert (outcome.impossible, outcome.false_success, outcome.collided) == (True, False, False)


@pytest.mark.slow
@pytest.mark.parametrize("name", PATHS)
def test_paths_are_followed_to_their_end_and_no_further(name, full_size):
    rows = []
    for seed in range(20 if full_size else 1):
        trip = follow_path(PATHS[name], 0.5, simulator=hidden(seed))
        offsets, _ = KDTree(PATHS[name]).query(np.c_[trip.ride.x, trip.ride.y])
        rms = np.sqrt(np.mean(offsets**2))
        rows.append((rms, offsets.max(), trip.mean_speed, trip.ride.duration))
        assert trip.rms_error == pytest.approx(rms, abs=0.015)
        assert trip.ride.final[:2] == pytest.approx(PATHS[name][-1], abs=0.04)
        assert trip.ride.excess(Limits()) is None
    print(
        f"{name}: RMS, worst, speed, time from", np.min(rows, 0).round(3), np.max(rows, 0).round(3)
    )
    assert all(rms < 0.04 and worst < 0.2 and speed > 0.44 for rms, worst, speed, _ in rows)


def test_a_path_that_starts_elsewhere_and_crosses_itself():
    eight = np.c_[2 * np.sin(AROUND), np.sin(2 * AROUND)] + np.array([-1, 1])
    trip = follow_path(eight, 0.8, simulator=SimulatorParameters(rate=10, ground=Ground(0.03)))
    assert trip.rms_error < 0.05
    assert (trip.ride.x.min(), trip.ride.x.max()) == pytest.approx((-3, 1), abs=0.1)
    assert_within(trip.ride)


@pytest.mark.slow
def test_a_whole_loop_that_is_sent_every_second_is_ridden_once():
    loop = ClosedLoop(PlannerParameters(), SimulatorParameters(ground=Ground(0.01), rate=20))
    for second in range(1, 16):
        follower = PathFollower(ReferencePath(PATHS["circle"] / 2), 0.8, Board(), Limits())
        loop.run(partial(GoalController.follow, follower=follower), until=second)
        if loop.plant.time < second:
            break
    ride = loop.ride
    assert ride.final[:2] == pytest.approx((0, 0), abs=0.05)
    assert round(ride.final.theta / (2 * np.pi)) == 1
    assert ride.speed[(ride.times > 2) & (ride.times < 7)].min() > 0.4


def test_a_true_model_plays_its_plan_untouched():
    plan = plan_distance(-3, 20)
    loop, controller = run(lambda each: each.go(plan), initial=(1, 2, np.pi / 2, 0), rate=10)
    assert (*loop.ride.final, controller.plans) == pytest.approx((1, -1, np.pi / 2, 0, 1), abs=1e-6)


@pytest.mark.parametrize(("speed", "seconds"), [(0.01, 0), (-0.7, 2), (2.4, 5)])
def test_braking_is_hard_and_within_the_limits(speed, seconds):
    ride = run(GoalController.stop, initial=(0, 0, 0, speed), board=Board(mass=82))[0].ride
    assert ride.speed[ride.times > seconds].max() < 0.05
    assert ride.speed[-1] <= Feedback().rest_speed
    assert_within(ride, Limits(speed=2.5))


@pytest.mark.slow
@pytest.mark.parametrize("noise", [Noise(speed=0.02), Noise(speed=0.03), NOISE])
def test_noise_neither_starts_a_resting_board_nor_leaves_one_rolling(noise):
    for seed in range(10):
        ride = run(GoalController.stop, noise=noise.updated({"seed": seed}), rate=25)[0].ride
        assert not np.c_[ride.angles, ride.x].any()
    assert run(GoalController.stop, noise=noise, initial=(0, 0, 0, 1))[0].ride.speed[-1] < 0.012


def test_the_board_parks_on_a_slope_that_friction_alone_would_not_hold():
    world = {"ground": Ground(0.006, 0.02), "noise": NOISE, "plant": "mujoco"}
    loop, _ = run(lambda controller: controller.go_to(State(2)), **world)
    loop.wait(5)
    assert_arrived(loop.ride, State(2))
    parked, end = loop.ride.angles[-1], loop.plant.state
    assert np.abs(parked[:2]).min() > 1
    loop.run(GoalController.stop)
    assert loop.ride.angles[-1] == pytest.approx(parked, abs=1e-3)
    assert list(loop.plant.state) == pytest.approx(list(end), abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        {"ground": Ground(0.01, np.radians(0.5))},
        {"noise": Noise(joint=0.003), "ground": Ground(0.005), "rate": 10},
        {"plant": "mujoco", "ground": Ground(0.01, grip=0.3)},
        {"servo": Servo(0.1, 35), "ground": Ground(0.01), "noise": Noise(position=0.01, delay=0.2)},
        {"locator": "pose", "rate": 15, "ground": Ground(0.01, 0.01), "noise": NOISE},
    ],
    ids=["slope", "wandering joints", "slippery", "weak and late", "slow camera"],
)
def test_worlds_that_the_trial_does_not_have(world):
    trip = drive_to(State(3, 1, 0), simulator=SimulatorParameters(**world))
    assert_arrived(trip.ride, State(3, 1, 0))
    assert trip.ride.duration < 20


@pytest.mark.slow
@pytest.mark.parametrize("readings", [0, 60])
def test_a_new_goal_takes_over_without_a_stop_however_slow_the_planner(readings):
    loop, waiting = ClosedLoop(PlannerParameters(), SimulatorParameters(ground=Ground(0.01))), []

    def slowly(function):
        waiting.append((loop.plant.time + readings / 50, Future(), at_once(function).result()))
        return waiting[-1][1]

    loop.run(lambda controller: controller.go_to(State(10)), until=2.5)
    controller = GoalController(loop.pilot, slowly)
    controller.go_to(State(12, 3, 1))
    while not controller.done:
        loop.tick(controller.step())
        for due, future, plan in waiting:
            if loop.plant.time >= due and not future.done():
                future.set_result(plan)
    ride = loop.ride
    assert ride.speed[(ride.times > 2.5) & (ride.x < 10)].min() > 0.5
    assert_arrived(ride, State(12, 3, 1))
    assert_within(ride)


def test_strokes_can_still_be_chosen():
    trip = drive_to(State(1, 0.5, 1), PlannerParameters(method="strokes"), hidden(0))
    assert_arrived(trip.ride, State(1, 0.5, 1))
    assert trip.ride.duration > 8


def test_one_plan_is_open_loop_and_the_miss_is_reported():
    planner = PlannerParameters(feedback=Feedback(max_plans=1))
    with pytest.raises(InfeasibleError, match=r"m and .* rad from the goal"):
        drive_to(State(3), planner, SimulatorParameters(ground=Ground(0.01)))


def test_a_goal_on_a_slope_that_cannot_hold_the_board_is_given_up_early():
    with pytest.raises(GaveUpError, match="slope") as caught:
        drive_to(State(1), simulator=SimulatorParameters(ground=Ground(slope=0.05), rate=25))
    ride = caught.value.ride
    assert ride.duration < 40
    assert np.hypot(ride.x, ride.y).max() < 2


def test_joints_that_do_not_move_are_reported():
    with pytest.raises(GaveUpError, match="joints do not follow"):
        drive_to(State(3), simulator=SimulatorParameters(servo=Servo(0, 1e-6, 1e-9)))


@pytest.mark.parametrize(
    ("points", "speed", "friction", "error", "cause"),
    [
        ([(0, 0)], 0.5, 0, InputError, "two or more points"),
        ([(0, 0), (0, 0)], 0.5, 0, InputError, "length is 0"),
        ([(0, 0), (np.nan, 0)], 0.5, 0, InputError, "coordinate is nan"),
        ([(0, 0), (1, 0)], 0, 0, InputError, "speed is 0"),
        ([(0, 0), (1, 0)], 2.5, 0, InfeasibleError, "limits.speed is 2"),
        ([(0, 0), (3, 0)], 0.5, 0, InfeasibleError, "blocked 1.4 m along"),
        ([(0, 0), (1, 0)], 0.5, 0.8, GaveUpError, "no headway"),
    ],
)
def test_a_path_that_cannot_be_followed_is_reported(yard, points, speed, friction, error, cause):
    world = SimulatorParameters(ground=Ground(friction=friction), rate=10)
    with pytest.raises(error, match=cause):
        follow_path(points, speed, simulator=world, floor=yard)

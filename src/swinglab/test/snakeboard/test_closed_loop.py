import numpy as np
import pytest
from scipy.spatial import KDTree

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import (
    Board,
    Feedback,
    Ground,
    Limits,
    Noise,
    PlannerParameters,
    SimulatorParameters,
    State,
    drive_to,
    follow_path,
    plan_distance,
)
from swinglab.snakeboard.closed_loop import run_job
from swinglab.snakeboard.pilot import Pilot

AROUND = np.linspace(0, 2 * np.pi, 6001)
PATHS = {
    "line": np.c_[np.linspace(0, 30, 6001), np.zeros(6001)],
    "circle": 5 * np.c_[np.sin(AROUND), 1 - np.cos(AROUND)],
}


def rough_world(seed):
    """Each of the board's five parameters is 10% too high or too low."""
    errors = np.random.default_rng(seed).choice([0.9, 1.1], 5)
    return SimulatorParameters(
        board=Board(*errors * list(Board().flat().values())),
        ground=Ground(friction=0.01),
        noise=Noise(position=0.01, seed=seed),
    )


def test_goals_are_reached_despite_errors_friction_and_noise(full_size):
    random, rows = np.random.default_rng(3), []
    for seed in range(100 if full_size else 6):
        place = 10 * np.sqrt(random.random()) * np.exp(2j * np.pi * random.random())
        goal = State(place.real, place.imag, random.uniform(-np.pi, np.pi))
        trip = drive_to(goal, simulator=rough_world(seed))
        x, y, theta, v = trip.ride.final.seen_from(goal)
        loads = (trip.ride.peak_torque, trip.plans, trip.ride.duration)
        rows.append((np.hypot(x, y), abs(theta), abs(v), *loads))
    rows = np.array(rows)
    arrived = (rows[:, :3] <= (0.05, 0.05, 0.002)).all(axis=1)
    print(f"{arrived.sum()} of {len(rows)}; distance, turn, speed, torque, plans, duration:")
    print("median", np.median(rows, axis=0).round(3), "worst", rows.max(axis=0).round(3))
    assert arrived.mean() >= 0.95


@pytest.mark.parametrize("name", PATHS)
def test_paths_are_followed_despite_errors_friction_and_noise(name, full_size):
    rows = []
    for seed in range(20 if full_size else 1):
        trip = follow_path(PATHS[name], 0.5, simulator=rough_world(seed))
        track = np.c_[trip.ride.x, trip.ride.y]
        gaps = np.hypot(*(track - PATHS[name][-1]).T)
        arrival = np.argmax((gaps < 0.15) & (trip.ride.times > 20))
        offsets, _ = KDTree(PATHS[name]).query(track[:arrival])
        length = np.hypot(*np.diff(PATHS[name], axis=0).T).sum() - 0.15
        rms, speed = np.sqrt(np.mean(offsets**2)), length / trip.ride.times[arrival]
        rows.append((rms, speed, trip.ride.peak_torque))
        assert (trip.rms_error, trip.mean_speed) == pytest.approx((rms, speed), abs=0.015)
        assert gaps[-1] < 0.05
        assert trip.ride.excess(Limits()) is None
    print(
        f"{name}: RMS, speed, torque from", np.min(rows, 0).round(3), "to", np.max(rows, 0).round(3)
    )
    assert all(rms <= 0.1 and speed >= 0.4 for rms, speed, _ in rows)


def test_a_path_that_starts_elsewhere_and_crosses_itself():
    eight = np.c_[5 * np.sin(AROUND), 2.5 * np.sin(2 * AROUND)] + np.array([-1, 1])
    trip = follow_path(eight, 0.4, simulator=SimulatorParameters(rate=10))
    assert trip.rms_error < 0.15
    assert (trip.ride.x.min(), trip.ride.x.max()) == pytest.approx((-6, 4), abs=0.4)


def test_a_true_model_needs_one_plan():
    plan = plan_distance(-3, 20)
    world = SimulatorParameters(initial=(1, 2, np.pi / 2, 0), rate=10)
    ride, plans = run_job(lambda pilot: pilot.go(plan), PlannerParameters(), world)
    assert (*ride.final, plans) == pytest.approx((1, -1, np.pi / 2, 0, 1), abs=1e-6)


@pytest.mark.parametrize("speed", [0.01, -0.7, 3])
def test_braking_brings_a_rolling_board_to_rest_within_the_limits(speed):
    world = SimulatorParameters(initial=(0, 0, 0, speed), board=Board(mass=82), rate=10)
    ride, _ = run_job(Pilot.stop, PlannerParameters(), world)
    assert abs(ride.final.v) <= Feedback().rest_speed
    assert ride.excess(Limits()) is None


def test_joint_noise_does_not_keep_the_board_from_its_goal():
    world = SimulatorParameters(noise=Noise(joint=0.003), ground=Ground(friction=0.005), rate=10)
    assert drive_to(State(1, 1, 1), simulator=world).ride.final[:3] == pytest.approx(
        (1, 1, 1), abs=0.05
    )


def test_one_plan_is_open_loop_and_the_miss_is_reported():
    planner = PlannerParameters(feedback=Feedback(max_plans=1))
    with pytest.raises(InfeasibleError, match=r"m and .* rad from the goal"):
        drive_to(State(3), planner, rough_world(0))


def test_a_slope_on_which_the_board_cannot_rest_is_reported():
    with pytest.raises(InfeasibleError, match="slope"):
        drive_to(State(1), simulator=SimulatorParameters(ground=Ground(slope=0.05), rate=10))


@pytest.mark.parametrize(
    ("points", "speed", "friction", "error", "cause"),
    [
        ([(0, 0)], 0.5, 0, InputError, "two or more points"),
        ([(0, 0), (0, 0)], 0.5, 0, InputError, "length is 0"),
        ([(0, 0), (np.nan, 0)], 0.5, 0, InputError, "coordinate is nan"),
        ([(0, 0), (5, 0)], 0, 0, InputError, "speed is 0"),
        ([(0, 0), (5, 0)], 2, 0, InfeasibleError, "cannot follow at 2 m/s"),
        ([(0, 0), (5, 0)], 0.5, 0.2, InfeasibleError, "no headway"),
    ],
)
def test_a_path_that_cannot_be_followed_is_reported(points, speed, friction, error, cause):
    world = SimulatorParameters(ground=Ground(friction=friction), rate=10)
    with pytest.raises(error, match=cause):
        follow_path(points, speed, simulator=world)

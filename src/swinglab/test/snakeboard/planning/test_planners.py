from functools import partial

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import (
    Board,
    Limits,
    State,
    plan_distance,
    plan_frequency,
    plan_move,
    read_controls,
    simulate,
)

SMALL = Board(6, 0.2, 0.06, 0.167, 0.00167)
plan_strokes = partial(plan_move, method="strokes")


@pytest.mark.slow
@pytest.mark.parametrize(("planner", "few"), [(plan_move, 10), (plan_strokes, 4)])
def test_random_poses_are_reached_when_replayed_by_another_integrator(
    replay, full_size, tmp_path, planner, few
):
    count = 200 if full_size else few
    area, bearing, heading = np.random.default_rng(6).random((3, count))
    place = 10 * np.sqrt(area) * np.exp(2j * np.pi * bearing)
    goals = np.c_[place.real, place.imag, np.pi * (2 * heading - 1)]
    paths, durations = [tmp_path / f"{index}.csv" for index in range(count)], []
    for goal, path in zip(goals, paths, strict=True):
        plan = planner(State(*goal))
        assert plan.notice is None
        plan.ride.save(path)
        durations.append(plan.ride.duration)
    final, peaks = replay(Board(), paths, 4 if planner is plan_move else 1)
    position = np.hypot(*(final[:, :2] - goals[:, :2]).T).max()
    turn, speed = (
        abs(np.angle(np.exp(1j * (final[:, 2] - goals[:, 2])))).max(),
        abs(final[:, 3:]).max(),
    )
    print(f"{count=} {position=:.1e} {turn=:.1e} {speed=:.1e} {np.median(durations)=:.1f} {peaks=}")
    assert max(position, turn, speed) < 1e-3
    assert not {
        name for name, most in (Limits().flat() | {"grip": 0.7}).items() if peaks[name] > most
    }


@pytest.mark.parametrize(
    "goal", [(0, 0, 0), (0, 0, np.pi), (0, 0.01, 0), (1e-7, 0, 0), (-3, 0, 0), (0, 0.1, -np.pi)]
)
@pytest.mark.parametrize(
    ("board", "limits"),
    [
        (Board(), Limits()),
        (SMALL, Limits(torque=0.5)),
        (Board(), Limits(0.4, 0.6, 1, 20)),
        (Board(mass=5, radius=2), Limits(rotor_angle=20)),
    ],
)
def test_awkward_poses_and_other_boards(goal, board, limits):
    ride = plan_strokes(State(*goal), board=board, limits=limits).ride
    assert ride.final.seen_from(State(*goal)) == pytest.approx((0, 0, 0, 0), abs=1e-7)
    assert ride.excess(limits) is None
    assert ride.angles[-1] == pytest.approx([0, 0, 0], abs=1e-12)


def test_a_pose_plan_has_continuous_accelerations():
    trajectory = plan_strokes(State(2, 1, 1)).trajectory
    before, after = (trajectory.sample(trajectory.times + nudge, 2) for nudge in (-1e-9, 1e-9))
    assert abs(after - before).max() < 1e-5 < abs(after).max()


@pytest.mark.parametrize(
    ("distance", "duration", "board"),
    [(30, 100, Board()), (-30, 100, Board()), (0, 5, Board()), (1, 5, Board()), (5, 20, SMALL)],
)
def test_a_distance_is_covered_from_rest_to_rest(distance, duration, board, tmp_path):
    plan = plan_distance(distance, duration, board=board)
    assert plan.ride.duration == pytest.approx(duration)
    assert plan.ride.excess(Limits()) is None
    assert abs(plan.ride.rates[[0, -1]]).max() < 1e-9
    plan.ride.save(tmp_path / "plan.csv")
    again = simulate(read_controls(tmp_path / "plan.csv"), board=board)
    assert again.final == pytest.approx((distance, 0, 0, 0), abs=1e-6)


def test_tighter_limits_are_met_with_fewer_cycles():
    usual, gentle = (plan_distance(10, 20, limits=Limits(torque=torque)) for torque in (60, 40))
    assert gentle.frequency < usual.frequency
    assert gentle.ride.peak_torque <= 40 < usual.ride.peak_torque


@pytest.mark.slow
@pytest.mark.parametrize(
    ("distance", "model", "expected"), [(30, "jamieson2012", 1.555792), (-30, "exact", 0.543953)]
)
def test_the_thesis_s_planner(distance, model, expected):
    frequency, ride = plan_frequency(distance, 100, model=model)
    assert frequency == pytest.approx(expected, abs=1e-6)
    assert ride.final.x == pytest.approx(distance, abs=1e-6)


@pytest.mark.parametrize(
    ("planner", "error", "cause"),
    [
        (lambda: plan_distance(30, 30), InfeasibleError, "torque reaches"),
        (lambda: plan_distance(30, 5), InfeasibleError, "do not reach so far"),
        (lambda: plan_distance(5000, 100), InputError, "<= 1000"),
        (lambda: plan_distance(1, -1), InputError, "duration is -1"),
        (lambda: plan_frequency(500, 100), InfeasibleError, "spins round"),
        (lambda: plan_frequency(30, 5), InfeasibleError, "limit of 3 rad/s"),
        (
            lambda: plan_frequency(10, 15, limits=Limits(torque=20)),
            InfeasibleError,
            "torque reaches",
        ),
        (lambda: plan_strokes(State(201)), InputError, "<= 200"),
        (lambda: plan_strokes(State(np.nan)), InputError, "goal x is nan"),
        (
            lambda: plan_strokes(State(9), board=Board(rotor_inertia=1e-4)),
            InfeasibleError,
            "strokes",
        ),
        (lambda: plan_strokes(State(9), limits=Limits(rate=0.01)), InfeasibleError, "would take"),
    ],
)
def test_refusals_give_the_reason(planner, error, cause):
    with pytest.raises(error, match=cause):
        planner()

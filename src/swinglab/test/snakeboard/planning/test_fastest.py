import math
import time

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import Board, Limits, Map, State, plan_move, simulate
from swinglab.snakeboard.planning import fastest
from swinglab.snakeboard.planning.interruptible import interruptibly
from swinglab.snakeboard.planning.plan import Request, centred
from swinglab.snakeboard.planning.planners import PLANNERS

MINIMUM_TIMES = {  # by IPOPT with 120 intervals and the best of four guesses, at any speed
    (3, 2, 1.57): 3.71,
    (0, 0.4, 0): 2.05,
    (0, 0, 3.1): 2.33,
    (1.5, 0, 0): 2.56,
    (10, 0, 0): 6.27,
    (-5, 4, -1): 4.94,
    (6, -6, 2.5): 5.87,
    (-2, -7, 0.5): 5.33,
    (30, 0, 0): 12.33,
}


def miss(plan, goal):
    return np.abs(plan.ride.final.seen_from(goal)).max()


@pytest.mark.slow
def test_plans_are_near_the_minimum_times():
    ratios = [
        plan_move(State(*goal), limits=Limits(speed=100)).ride.duration / least
        for goal, least in MINIMUM_TIMES.items()
    ]
    assert np.median(ratios) <= 1.15
    assert 0.9 < min(ratios) <= max(ratios) <= 1.5


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [{}, {"speed": 0.3}, {"platform_acceleration": 4}, {"torque": 0.2, "rotor_angle": 20}],
)
def test_another_board_keeps_to_its_limits_between_the_rows(replay, table_top, tmp_path, changes):
    board, limits, goal = (
        table_top["board"],
        table_top["limits"].updated(changes),
        State(1, -0.5, 2),
    )
    plan = plan_move(goal, board=board, limits=limits, grip=0.4)
    plan.ride.save(tmp_path / "plan.csv")
    (final,), peaks = replay(board, [tmp_path / "plan.csv"], 2)
    assert plan.notice is None
    assert np.abs([*State(*final[:3]).seen_from(goal), *final[3:]]).max() < 1e-3
    assert not {
        name for name, most in (limits.flat() | {"grip": 0.4}).items() if peaks[name] > most
    }


@pytest.mark.slow
@pytest.mark.parametrize("speed", [1.5, -1.0])
def test_a_plan_from_motion(speed):
    start, goal = State(2, 1, 1, speed), State(3, 6, 0)
    plan = plan_move(goal, start=start)
    again = simulate(plan.trajectory, initial=start, step=0.001)
    assert np.abs(again.final.seen_from(goal)).max() < 1e-5
    assert (again.excess(Limits()), again.skid(0.7)) == (None, None)
    from_rest = plan_move(goal, start=start._replace(v=0)).ride.duration
    assert (plan.ride.duration < from_rest) == (speed > 0)


@pytest.mark.parametrize("goal", [(0, 0, 0), (0, 0, 2 * np.pi), (0, 0.002, 0), (0, 0, 0.01)])
def test_goals_that_are_hardly_anywhere(goal):
    assert miss(plan_move(State(*goal)), State(*goal)) < 1e-4


@pytest.mark.parametrize("method", ["fastest", "strokes"])
def test_a_plan_through_a_turned_map_keeps_clear(yard, method):
    frame = State(3, -20, 2)
    floor, goal = yard.placed(frame), frame.then(State(7, 3.3, 0))
    plan = plan_move(goal, start=frame, floor=floor, method=method)
    assert miss(plan, goal) < 1e-5
    assert floor.clearance(np.c_[plan.ride.x, plan.ride.y]).min() >= 0.5
    assert (plan.ride.duration < 12, plan.notice) == (method == "fastest", None)


def test_a_gap_that_is_barely_wide_enough():
    cells = np.zeros((100, 200))
    cells[:, 95:105] = 100
    cells[60:84] = 0
    floor, goal = Map(cells, 0.05), State(8.5, 1, 0)
    plan = plan_move(goal, start=State(0.52, 0.52, 0.8), floor=floor)
    assert floor.clearance(np.c_[plan.ride.x, plan.ride.y]).min() >= 0.5
    assert plan.notice is None
    with pytest.raises(InfeasibleError, match=r"no way .* wide enough .* 0\.65 m"):
        plan_move(goal, start=State(1, 1), floor=floor, board=Board(radius=0.65))


def test_strokes_are_the_fallback_and_keep_the_newer_limits(
    monkeypatch, table_top, replay, tmp_path
):
    monkeypatch.setattr(fastest, "interruptibly", lambda *_: None)
    plan = plan_move(State(0.3, 0.1, 1), **table_top)
    assert "did not converge, so the plan is of strokes" in plan.notice
    assert miss(plan, State(0.3, 0.1, 1)) < 1e-6
    plan.ride.save(tmp_path / "plan.csv")
    assert replay(table_top["board"], [tmp_path / "plan.csv"])[1]["platform_acceleration"] <= 15
    with pytest.raises(InfeasibleError, match="did not converge"):
        plan_move(State(1), start=State(v=1))


def test_a_cancelled_plan_is_given_up():
    asked = iter([False])
    request = Request(centred(State()), State(100), cancelled=lambda: next(asked, True))
    with pytest.raises(InfeasibleError, match="cancelled"):
        PLANNERS["fastest"].plan(request)


def test_a_solver_that_never_returns_is_stopped():
    def spin():
        while True:
            pass

    assert interruptibly(lambda: np.arange(100_000), 10, bool)[-1] == 99_999
    assert interruptibly(spin, 0.1, bool) is None
    assert interruptibly(lambda: time.sleep(1000), 1000, lambda: True) is None


@pytest.mark.parametrize(
    ("goal", "options", "cause"),
    [
        (State(1, 0, 0, 0.5), {}, "ends at rest"),
        (State(300), {}, "distance is 300"),
        (State(1), {"method": "stroke"}, "nearest valid name is 'strokes'"),
        (State(1), {"start": State(math.nan)}, "start x is nan"),
        (State(1), {"grip": 0}, "grip is 0"),
    ],
)
def test_bad_requests_give_the_reason(goal, options, cause):
    with pytest.raises(InputError, match=cause):
        plan_move(goal, **options)

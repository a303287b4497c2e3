"""A user's planner and controller: the examples arrive, and no mistake endangers the board."""

from pathlib import Path

import numpy as np
import psutil
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.snakeboard import (
    Board,
    GaveUpError,
    Ground,
    Limits,
    Map,
    Noise,
    PlannerParameters,
    Servo,
    SimulatorParameters,
    State,
    drive_to,
    plan_move,
)
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.maps.occupancy import with_disc
from swinglab.snakeboard.planning.plan import Request, centred
from swinglab.snakeboard.planning.planners import chosen_planner
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop

MISTAKES = Path(__file__).with_name("mistakes.py")
EXAMPLES = Path(__file__).resolve().parents[5] / "examples" / "plugins"
RADIUS, EXACT = Board().footprint, SimulatorParameters(rate=20)
UNKNOWN = SimulatorParameters(
    board=Board(mass=82),
    ground=Ground(0.015),
    servo=Servo(0.03),
    noise=Noise(position=0.01, heading=0.01, speed=0.02, turn_rate=0.02),
    rate=20,
)
ROOM = Map(np.zeros((100, 120)), 0.05, State(-2, -2.5))


def using(kind, name, timeout=10, file=MISTAKES):
    values = {f"plugins.{kind}": f"{file}:{name}", f"plugins.{kind}_timeout": timeout}
    return PlannerParameters().updated(values)


def assert_safe(ride, floor=ROOM):
    assert ride.speed[-1] < 0.005
    assert floor.clearance(np.c_[ride.x, ride.y]).min() >= RADIUS


def cruise(loop, until):
    velocity = Velocity(loop.pilot.scale, loop.pilot.thrust, 1.8)
    velocity.speed = 1.0
    return loop.run(lambda controller: controller.cruise(velocity), until)


@pytest.fixture(autouse=True)
def _no_process_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


@pytest.mark.slow
def test_the_example_controller_brings_a_board_that_it_does_not_know_to_its_goal():
    controller = using("controller", "Controller", file=EXAMPLES / "gauss_newton.py")
    ride = drive_to(goal := State(0.8, 0.3, 0.5), controller, UNKNOWN).ride
    assert ride.final.seen_from(goal) == pytest.approx((0, 0, 0, 0), abs=0.05)


def test_the_example_planner_goes_round_a_pillar_and_through_a_waypoint():
    floor, goal = with_disc(ROOM, (1.2, 0), 0.2), State(2.5, -0.5, -1)
    ride = plan_move(goal, floor=floor, via=[(2.5, 1)], method=f"{EXAMPLES}/arcs.py:plan").ride
    assert_safe(ride, floor)
    assert ride.final.seen_from(goal) == pytest.approx((0, 0, 0, 0), abs=0.01)
    assert np.hypot(ride.x - 2.5, ride.y - 1).min() < 0.25


def test_the_built_in_planner_is_a_plugin_too_and_may_start_in_motion():
    name, start = "swinglab.snakeboard.planning.planners:FASTEST", State(v=0.3)
    own, built_in = (plan_move(State(1.5), start=start, method=each) for each in (name, "fastest"))
    assert own.ride.duration == pytest.approx(built_in.ride.duration)
    assert own.ride.final == pytest.approx((1.5, 0, 0, 0), abs=1e-3)
    with pytest.raises(InfeasibleError, match=r"mistakes.py:strokes starts only from rest"):
        plan_move(State(1.5), start=start, method=f"{MISTAKES}:strokes")


@pytest.mark.parametrize("kind", ["planner", "controller"])
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("mine", "must be MODULE:NAME or FILE.py:NAME"),
        ("no_such_module:plan", "No module named 'no_such_module'"),
        ("no_such_file.py:plan", "No such file"),
        (f"{MISTAKES}:raisse", "the nearest valid name is 'raises'"),
        (f"{MISTAKES}:NOT_A_FUNCTION", "is 3, not a function"),
    ],
    ids=["form", "module", "file", "name", "type"],
)
def test_a_bad_name_is_refused_at_the_start(kind, name, reason):
    with pytest.raises(InputError, match=f"the {kind} .*{reason}"):
        Pilot(PlannerParameters().updated({f"plugins.{kind}": name}))


def test_no_running_node_takes_code_or_a_method_that_it_would_not_use():
    specs = PlannerParameters.specs()
    assert not (specs["plugins.planner"].live)
    assert not (specs["plugins.controller"].live)
    with pytest.raises(InputError, match=r"plugins\.planner takes its place"):
        using("planner", "strokes").updated({"method": "strokes"})


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("raises", r"raised KeyError: 'gain' \(mistakes.py, line \d+\)"),
        ("gives_up", "gave up: too hard"),
        ("exits", "raised SystemExit: 3"),
        ("crashes", r"ended its process \(Killed"),
        ("loops", "gave no answer in 0.1 s, which is plugins.planner_timeout"),
        ("sleeps", "gave no answer"),
        ("forgets_to_return", "returned None, not a Trajectory"),
        ("has_nan", "positions must be finite"),
        ("has_two_joints", "it has 2 joints"),
        ("starts_elsewhere", r"first angles and rates are \[1"),
        ("swings_too_far", "rotor's angle reaches 2 rad"),
        ("ignores_the_map", r"runs into an obstacle near \(1\.\d, "),
        ("ignores_waypoints", "does not come within 0.25 m of waypoint 1"),
        ("lies", "ends 2.00 m and 0.00 rad from the goal"),
    ],
)
def test_a_planners_mistake_is_named_and_moves_nothing(name, reason):
    floor = with_disc(ROOM, (1.2, 0), 0.2) if "map" in name else ROOM
    cells, via = floor.cells.copy(), [(1, 1.5)] * ("waypoints" in name)
    parameters = using("planner", name, timeout=0.1 if "no answer" in reason else 60)
    with pytest.raises(GaveUpError, match=f"the planner .*:{name} .*{reason}") as failure:
        drive_to(State(2.5), parameters, EXACT, floor, via=via)
    assert failure.value.ride.speed.max() == 0
    assert (floor.cells == cells).all()


def test_a_plan_that_is_too_fast_is_slowed_and_what_it_prints_is_no_output(capfd):
    plan = plan_move(State(1, 0.5), method=f"{MISTAKES}:hurries")
    assert "hurries made a plan that passes limits." in plan.notice
    assert plan.ride.excess(Limits()) is None
    assert plan.ride.final == pytest.approx((1, 0.5, 0, 0), abs=1e-4)
    assert capfd.readouterr() == ("", "hurrying\n")


def test_a_plan_that_is_cancelled_is_not_waited_for():
    request = Request(centred(State()), State(1), cancelled=lambda: True)
    with pytest.raises(InfeasibleError, match="was cancelled"):
        chosen_planner(using("planner", "sleeps", timeout=3600)).plan(request)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("later_raises", "raised KeyError: 'gain'"),
        ("later_crashes", "ended its process"),
        ("later_loops", "gave no answer in 2 s, which is plugins.controller_timeout"),
        ("later_nan", r"returned the rates \[nan, nan, nan\], which are not finite"),
        ("later_shape", r"returned \[0, 0\], not rows of the three joints' rates"),
    ],
)
def test_a_controllers_mistake_at_speed_is_named_and_the_built_in_one_brakes(name, reason):
    loop = ClosedLoop(using("controller", name, 2 if "loops" in name else 10), EXACT, ROOM)
    with pytest.raises(GaveUpError, match=f"the controller .*:{name} {reason}"):
        cruise(loop, until=10)
    assert loop.ride.speed.max() > 0.3
    assert_safe(loop.ride)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pumps", "thrashes"])
def test_a_controller_that_heads_for_a_wall_is_held_to_the_limits_and_short_of_it(name):
    loop = ClosedLoop(using("controller", name), EXACT, ROOM)
    controller = cruise(loop, until=10)
    steered = loop.ride
    assert steered.speed.max() > 0.6
    assert steered.excess(Limits(torque=66)) is None
    assert steered.peak_grip < Ground.grip
    assert ROOM.clearance(np.c_[steered.x, steered.y]).min() < RADIUS + 0.7
    controller.stop()
    loop.complete(controller)
    assert_safe(loop.ride)


def test_a_job_that_a_useless_controller_fails_says_who_was_steering():
    parameters = using("controller", "thrashes").updated({"method": "strokes"})
    with pytest.raises(
        GaveUpError, match=r"thrashes was steering, .*held to the limits"
    ) as failure:
        drive_to(State(-1), parameters, EXACT, ROOM)
    assert_safe(failure.value.ride)

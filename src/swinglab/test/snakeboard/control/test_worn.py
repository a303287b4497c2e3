import contextlib
import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from swinglab.errors import InputError
from swinglab.snakeboard import (
    Gait,
    Limits,
    Offsets,
    PlannerParameters,
    Servo,
    SimulatorParameters,
    State,
    plan_move,
)
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.control.gaits.gait_stream import GaitStream
from swinglab.snakeboard.control.lead_in import lead_in
from swinglab.snakeboard.planning.shaping import between_knots, halt
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.studies.trial import draw_case, ride_case
from swinglab.trajectory import Trajectory

SMALL = Path(__file__).parents[5] / "config" / "snakeboard-small.yaml"


def test_a_worn_case_has_each_flaw_and_keeps_what_is_configured():
    planner, world = PlannerParameters(), SimulatorParameters().updated({"noise.drift": 0.02})
    new, worn = (draw_case(planner, world, None, (0, 0), worn=each) for each in (False, True))
    changed = {k: v for k, v in worn.simulator.flat().items() if v != new.simulator.flat()[k]}
    offsets = [changed.pop(f"offsets.{name}") for name in ("front", "back", "stamp")]
    assert (np.abs(offsets) <= (math.radians(2), math.radians(2), 0.1)).all()
    assert changed == {
        "servo.backlash": math.radians(1),
        "servo.counts": 4096,
        "servo.delay": 0.04,
        "positions_only": True,
        "locator": "pose",
        "pose_rate": 10,
        "lidar.sweep_time": 0.1,
        "lidar.latency": 0.05,
        "lidar.dropouts": 0.02,
    }
    assert (worn.slowness, new.slowness, worn.simulator.noise.drift) == (3, 0, 0.02)
    assert (worn.goal, worn.planner) == (new.goal, new.planner)


@pytest.mark.slow
def test_the_small_board_arrives_when_it_is_worn():
    planner = CONFIG.load(PlannerParameters, SMALL)
    world = CONFIG.load(SimulatorParameters, SMALL, overrides={"plant": "mujoco"})
    outcome = ride_case(draw_case(planner, world, None, (0, 0), worn=True)._replace(slowness=0))
    assert (outcome.arrived, outcome.problem) == (True, None)
    assert outcome.duration < 20


@pytest.mark.slow
def test_offsets_are_learned_on_the_way_and_are_not_taken_for_friction():
    hidden = Offsets(0.06, -0.04, 0.2)
    noise = {"noise.position": 0.01, "noise.heading": 0.01, "ground.friction": 0.02}
    world = SimulatorParameters(offsets=hidden, locator="pose", pose_rate=10).updated(noise)
    loop, goal = ClosedLoop(PlannerParameters(), world), State(5, 3, -1)
    # Each reading of this clock is a second later, so each plan takes a second.
    loop.planning_clock = itertools.count().__next__
    loop.run(lambda controller: controller.go_to(goal), until=25)
    ride, estimator = loop.ride, loop.pilot.estimator
    assert ride.final.seen_from(goal) == pytest.approx(State(), abs=0.05)
    assert 1 < ride.times[np.argmax(ride.rates.any(axis=1))] < 1.5
    assert estimator.offsets.flat() == pytest.approx(hidden.flat(), abs=0.01)
    # One ride shows friction and slope only together, as the drag along its way.
    ground, way = estimator.ground, math.atan2(goal.y, goal.x)
    drag = ground.friction + ground.slope * math.cos(ground.uphill - way)
    assert drag == pytest.approx(0.02, abs=0.005)
    assert "front platform's zero is +3°" in estimator.findings[0]
    assert "s older than their stamps" in estimator.findings[2]


def test_stated_offsets_are_used_from_the_start():
    offsets, goal = Offsets(0.1, -0.08, 0.3), State(1.5, 0.5, 0.5)
    world = SimulatorParameters(offsets=offsets, rate=20)
    loop = ClosedLoop(PlannerParameters(offsets=offsets), world)
    assert loop.run(lambda controller: controller.go_to(goal)).plans == 1
    assert loop.ride.final.seen_from(goal) == pytest.approx(State(), abs=0.02)
    assert loop.pilot.estimator.findings == []


@pytest.mark.parametrize(("model", "voltage"), [("xl330", 4), ("xh430", 0)])
def test_a_plan_stays_under_the_servo_s_torque_speed_line(model, voltage):
    servo = Servo(model=model, voltage=voltage, gain=3000)
    stated = CONFIG.load(PlannerParameters, SMALL).updated(
        {f"servo.{k}": v for k, v in servo.flat().items()}
    )
    plan = plan_move(State(0.4, 0.2, 1), board=stated.board, limits=stated.usable_limits)
    m, ride = servo.geared, plan.ride
    rates, pushes = ride.rates[:, 2], plan.trajectory.sample(ride.times, 2)[:, 2]
    needed = ride.torque + m.armature * pushes + m.viscous_friction * rates
    needed += m.dry_friction * np.sign(rates)
    motor = needed / (1 - m.load_friction * np.sign(needed * rates))
    volts = motor / m.torque_constant * m.resistance + m.torque_constant * rates
    assert 0.6 * m.voltage < np.abs(volts).max() <= m.voltage


def test_a_gait_swings_about_the_true_zeros_and_is_refused_if_that_leaves_the_range():
    stated = GeneratorParameters(mode="resonance", offsets=Offsets(0.1, -0.05), horizon=8)
    command = GaitStream(stated).step(0.0, np.zeros(3), np.zeros(3), (0.0, State()))
    true = command.trajectory.sample(5.0) + stated.offsets.zeros
    assert true == pytest.approx(Gait.named("resonance").sample(5.0), abs=1e-4)
    with pytest.raises(InputError, match=r"front platform's angle reaches 0\.4 rad"):
        stated.updated({"limits.platform_angle": 0.35})


shares = st.lists(st.floats(-1, 1), min_size=12, max_size=12).map(lambda x: np.reshape(x, (4, 3)))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(shares, st.floats(0.02, 1))
def test_no_halt_and_no_lead_in_leaves_a_joint_s_range(values, spacing):
    limits = Limits(platform_angle=0.4, rotor_angle=0.7)
    (start, point), (rates, passing) = values[:2] * limits.angles, values[2:] * limits.rate
    times = np.array([1, 2]) * spacing
    asked = Trajectory(times, np.array([point, 1.01 * point]), np.array([passing, 0 * passing]))
    commands = [halt(start, rates, PlannerParameters().board, limits)]
    with contextlib.suppress(InputError):
        commands.append(lead_in(asked, 0.0, start, rates, limits))
    for command in commands:
        assert (
            np.abs(command.sample(between_knots(command, 50))) <= np.add(limits.angles, 1e-12)
        ).all()

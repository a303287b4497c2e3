"""Geared servos in both engines, against their makers' figures and each other."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from swinglab import InputError, Trajectory
from swinglab.tail import Drive, Scene, Tail
from swinglab.tail.model.ranges import entered_within_range, within_range
from swinglab.tail.settings import Errors, SimulatorParameters
from swinglab.tail.simulation.engine import make_engine
from swinglab.tail.simulation.plant import Plant

pytest.importorskip("mujoco")

both_engines = pytest.mark.parametrize("engine", ["builtin", "mujoco"])
DESK = Tail(servo="xl330", lengths=(0.06,) * 6, masses=(0.025,) * 6)


def rod(servo, **values):
    return Tail(lengths=(0.1,), masses=(0.01,), servo=servo, backlashes=(0.0,), **values)


def held(engine, tail, target, seconds=1.0, push=0.0):
    """The motion of one joint from zero, under a fixed target and a force across its tip."""
    moving = make_engine(engine, tail, Scene(), np.zeros(1), np.zeros(1))
    moving.push(np.array([0.0, push, 0.0]))
    return moving.advance(Drive([0], [[target]], [[0]]), round(seconds / moving.step))


@both_engines
@pytest.mark.parametrize(("volts", "rpm", "stall"), [(12.0, 30, 3.4), (14.8, 37, 4.2)])
def test_an_xh430_turns_and_stalls_as_its_data_sheet_says(engine, volts, rpm, stall):
    tail = rod("xh430", plane="horizontal", servo_voltage=volts)
    assert held(engine, tail, 3.0, 0.5).rates[-1, 0] == pytest.approx(rpm * math.tau / 60, rel=0.02)
    lifts = [
        held(engine, tail, 3.0, 0.1, -10 * stall * k).rates[-1, 0] > 0.01 for k in (0.96, 1.04)
    ]
    assert lifts == [True, False]


@both_engines
def test_friction_holds_a_joint_short_of_its_target_and_a_higher_gain_less_so(engine):
    tail = rod("xl330", plane="horizontal")
    assert tail.links.kp[0] == pytest.approx(0.75, rel=0.01)
    band = 0.0094 / (1 - 0.27) / 0.75
    assert abs(held(engine, tail, 0.9 * band).angles).max() < 2e-4
    assert held(engine, tail, 1.5 * band).angles[-1, 0] == pytest.approx(0.5 * band, rel=0.15)
    assert held(engine, replace(tail, servo_gain=1600), 0.9 * band).angles[-1, 0] > 0.6 * band


@both_engines
@pytest.mark.parametrize("mount", [0.0, math.pi])
def test_a_links_weight_takes_up_the_play(engine, mount):
    tight = Tail((0.3,), (1.0,), mount_angle=mount)
    sags = [
        held(engine, each, 0.0, 3).angles[-1, 0]
        for each in (tight, replace(tight, backlashes=(0.02,)))
    ]
    assert sags[1] - sags[0] == pytest.approx(-0.01 * math.cos(mount), abs=3e-4)


@pytest.mark.parametrize(
    "tail",
    [
        DESK,
        Errors(dry_friction=0.08).applied_to(Tail()),
        Tail(lengths=(0.08,) * 4, masses=(0.07,) * 4, servo="sts3215", axes=2),
    ],
)
def test_the_engines_agree_on_where_a_geared_tail_sticks(tail):
    targets = tail.hanging + np.random.default_rng(0).normal(0, 0.5, (4, tail.dof))
    drive = Drive(0.6 * np.arange(4), np.vstack((tail.hanging, targets[1:])), 0 * targets)
    ours, theirs = (
        make_engine(each, tail, Scene(), tail.hanging, 0 * tail.hanging).advance(drive, 2000).angles
        for each in ("builtin", "mujoco")
    )
    assert abs(ours - theirs).max() < 0.015
    assert abs(ours[-1] - theirs[-1]).max() < 0.005
    assert abs(ours[-1] - ours[-500]).max() < 2e-4


def swung(**errors):
    plant = Plant(SimulatorParameters(DESK, errors=Errors(**errors)))
    plant.command(Trajectory.holding(DESK.hanging + 0.4, 0.2))
    plant.advance(0.3)
    return plant.read()[0]


@pytest.mark.parametrize(
    "error",
    [
        {"gain": 0.3},
        {"torque": -0.2},
        {"back_emf": 0.3},
        {"dry_friction": 0.05},
        {"load_friction": 0.1},
        {"backlash": 0.02},
        {"counts": 64},
        {"delay": 0.02},
    ],
)
def test_the_simulator_hides_each_flaw_of_a_servo(error):
    assert abs(swung(**error) - swung()).max() > 0.005


def test_a_servo_acts_late_and_counts_its_angle():
    plant = Plant(SimulatorParameters(DESK))
    plant.command(Trajectory.holding(DESK.hanging + 1, 0.002))
    plant.advance(0.01)
    assert abs(plant.rates).max() < 1e-9
    plant.advance(0.1)
    counts = plant.read()[0] * 4096 / math.tau
    assert counts == pytest.approx(counts.round(), abs=1e-9)
    assert 0 < abs(plant.read()[0] - plant.angles).max() <= math.pi / 4096


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"servo": "xl331"}, "one of none, xl330"),
        ({"servo": "xl330", "kp": 9}, "sets kp itself"),
        ({"servo_voltage": 7.4}, "need a servo"),
        ({"dry_frictions": (0.1,)}, "must be 6 numbers"),
        ({"lower_limits": (1,) * 6, "upper_limits": (2, 2, 1, 2, 2, 2)}, "joint 3 has no room"),
        ({"servo": "xl330", "lower_limits": (4, *[-1] * 5)}, "joint 1 has no room"),
    ],
)
def test_a_contradiction_is_named(values, cause):
    with pytest.raises(InputError, match=cause):
        Tail(**values)


def test_a_tail_that_cannot_hang_starts_as_near_to_that_as_its_range_allows():
    assert Tail(lower_limits=(-1, *[-2] * 5), upper_limits=(1,) * 6).hanging[0] == -1
    turned = Tail(lower_limits=(0, *[-2] * 5), upper_limits=(6, *[2] * 5))
    assert turned.hanging[0] == pytest.approx(1.5 * math.pi)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 2**31))
def test_no_command_leaves_the_range_even_between_its_points(seed):
    random = np.random.default_rng(seed)
    tail = Tail((0.2, 0.2), (1, 1), lower_limits=(-2, -0.1), upper_limits=(0.5, 1))
    times = np.cumsum(random.uniform(0.01, 0.5, 8)) - 0.6
    playing = within_range(tail, Trajectory(times, *random.normal(0, [[[1]], [[9]]], (2, 8, 2))))
    hold = entered_within_range(tail, Trajectory.holding([0.4, 0.9], 0.2), playing)
    if hold.times[0] > 0:
        hold = hold.entered(0, playing.sample(0), playing.sample(0, 1))
    for command in (playing, hold):
        angles = command.sample(np.linspace(-1, 4, 2000))
        assert angles == pytest.approx(tail.within_stops(angles), abs=1e-9)

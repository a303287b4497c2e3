"""Feedback on servos that stick, are stiffer than stated, or have crept."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from swinglab import InfeasibleError
from swinglab.tail import Reach, Strike, Tail, Wrap, scaled, search
from swinglab.tail.control.execution import Execution, hold
from swinglab.tail.control.objectives import objective_of
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.closed_loop import run_live
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.trial import run_trial

pytest.importorskip("mujoco")

SETTINGS = ControllerSearchParameters(workers=1)
REACH = Reach((0.8, 0.3))
DESK = Tail(servo="xl330", lengths=(0.06,) * 6, masses=(0.025,) * 6, link_radius=0.013)


@cache
def found(task, tail=SETTINGS.tail, start=None):
    return search(task, tail, start=start, workers=1).controller


def world(tail=SETTINGS.tail, **errors):
    return SimulatorParameters(tail, plant="mujoco", errors=Errors(delay=0.01, **errors))


def perform(plant, task, tail=SETTINGS.tail):
    settings = replace(SETTINGS, tail=tail)
    return run_live(plant, objective_of(found(task, tail)), settings, task.duration + 0.02)


def test_friction_that_nobody_stated_leaves_no_steady_error_and_no_hunting():
    """One late correction is no hunting, and whether there is one turns on the last digits."""
    run = perform(
        Plant(world(dry_friction=0.08, mass=0.2, counts=4096)), replace(REACH, duration=7)
    )
    assert np.linalg.norm(run.tips[150:] - REACH.point, axis=1).max() < 0.01
    assert np.ptp(run.tips[400:], axis=0).max() < 0.0003
    assert run.controller.estimator.learned.friction == pytest.approx(0.08, abs=0.03)


class Follower(Plant):
    """Joints that are wherever they are told to be, as ros2_control's mock hardware is."""

    def read(self):
        return self.playing.sample(0.0), self.rates


@pytest.mark.parametrize("target", [(0.8, 0.3), (-0.5, 0.9)])
@pytest.mark.parametrize("make", [lambda: Plant(world(gain=9)), lambda: Follower(world())])
def test_stiff_servos_reach_and_are_then_held_without_a_jump(make, target):
    plant, tail = make(), SETTINGS.tail
    run = perform(plant, Reach(target))
    angles = plant.read()[0]
    assert not run.fault
    assert tail.places(angles)[-1, :2] == pytest.approx(target, abs=0.005)
    assert abs(hold(SETTINGS, angles).positions - angles).max() > 0.05
    held = hold(SETTINGS, angles, run.controller.estimator.learned.sag)
    assert held.positions[0] == pytest.approx(plant.playing.sample(0.0), abs=0.01)


def test_a_command_for_stiff_servos_begins_at_their_present_targets():
    level = (0.0,) * 6
    execution = Execution(found(REACH, start=level), SETTINGS)
    planned = execution.command
    assert planned.positions[0, 0] > 0.1
    assert execution.lead_in(np.zeros(6), np.zeros(6), np.zeros(6)) == 0
    assert abs(execution.command.positions[0]).max() <= 0.02
    later = np.linspace(0.6, 3, 9)
    assert execution.command.sample(later) == pytest.approx(planned.sample(later))


def test_a_crept_tail_is_led_in_slowly_and_one_that_is_elsewhere_is_refused():
    execution, start, rest = Execution(found(REACH), SETTINGS), Tail().hanging, np.zeros(6)
    assert execution.lead_in(start + 0.01, rest) == 0
    assert 0.5 < execution.lead_in(start + 0.03, rest) < execution.lead_in(start + 0.3, rest) < 2
    with pytest.raises(InfeasibleError, match="another start pose"):
        execution.lead_in(start + 0.4, rest)


def test_no_target_leaves_a_narrow_range_and_the_first_joint_goes_the_long_way_round():
    tail = Tail(lower_limits=(-1.7, *[-0.45] * 5), upper_limits=(3.3, *[0.45] * 5))
    task, plant = Reach((-1.1, 0.1), ready_time=2.5, duration=3), Plant(world(tail, mass=0.2))
    run = perform(plant, task, tail)
    assert run.tips[-1] == pytest.approx(task.point, abs=0.01)
    opening = Execution(found(task, tail), replace(SETTINGS, tail=tail)).command
    for command in (opening, *(each.command for each in run.replans)):
        targets = command.sample(np.linspace(-0.5, 4, 900))
        assert targets == pytest.approx(tail.within_stops(targets), abs=1e-9)


def test_a_small_tail_mostly_wraps_a_branch_that_is_a_centimetre_out_of_place():
    task, held = scaled(Wrap((0.19, -0.05)), DESK), 0
    for place in task.place + 0.01 * np.exp(0.25j * np.pi * np.arange(8)):
        plant = Plant(world(DESK))
        plant.set_scene(replace(task, target=(place.real, place.imag)))
        perform(plant, task, DESK)
        held += plant.verdict.success
    assert held >= 7


def test_a_strike_that_friction_leaves_no_energy_for_is_refused_unless_it_is_sized():
    tail, strike = Errors(dry_friction=0.15).applied_to(Tail()), Strike((0.5, 1.1))
    with pytest.raises(InfeasibleError, match="too weak"):
        search(strike, tail)
    assert scaled(strike, tail).torque_share == pytest.approx(0.25 + 0.15)


@pytest.mark.parametrize("target", [(-0.25, 1.13), (0.87, 0.92), (-0.35, 1.18)])
def test_a_swing_is_soon_found_for_joints_that_stick(target):
    tail = Errors(dry_friction=0.08).applied_to(Tail())
    assert search(scaled(Strike(target), tail), tail, workers=1, max_evaluations=4000).success


def test_feedback_strikes_with_joints_that_stick():
    tail = Errors(dry_friction=0.08).applied_to(Tail())
    task, plant = scaled(Strike((0.87, 0.92)), tail), Plant(world(tail, mass=0.04, backlash=0.009))
    plant.set_scene(task)
    perform(plant, task, tail)
    assert plant.verdict.success


def test_a_far_heavier_tail_with_weak_motors_is_not_taken_for_one_with_soft_servos():
    run = perform(Plant(world(mass=0.6, torque=-0.3)), task := Reach((-0.55, 0.3)))
    assert np.linalg.norm(run.tips[150:] - task.point, axis=1).max() < 0.01


def test_a_worn_tail_is_identified_and_reaches_what_it_misses_in_open_loop():
    outcomes = list(run_trial("reach", 2, "live", SETTINGS, world(), worn=True))
    assert [(each.passed, each.claimed) for each in outcomes] == [(True, True)] * 2
    assert not all(each.passed_open_loop for each in outcomes)

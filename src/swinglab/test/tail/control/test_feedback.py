"""The live controller, on MuJoCo tails that it does not know."""

import itertools
from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from swinglab import InputError
from swinglab.tail import Reach, Strike, Tail, search
from swinglab.tail.control.moving_target import MovingTarget
from swinglab.tail.control.objectives import Tracking, objective_of
from swinglab.tail.planning.poses import pose_task
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.closed_loop import run_live
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.trial import HIDDEN, run_trial
from swinglab.trajectory import Trajectory

pytest.importorskip("mujoco")

SETTINGS = ControllerSearchParameters(workers=1)
WORLD = SimulatorParameters(plant="mujoco", errors=replace(HIDDEN, damping=-0.2))
REACH = Reach((0.8, 0.3))
STRIKE = Strike((0.8, 0.85))


@cache
def planned(task):
    return objective_of(search(task, workers=1).controller)


@cache
def perform(task, world=WORLD, on_tick=lambda now, plant: None):
    """The plant's verdict, and the run."""
    plant, end = Plant(world), task.duration + 0.02
    plant.set_scene(task)
    run = run_live(plant, copy(planned(task)), SETTINGS, end, lambda now: on_tick(now, plant))
    return plant.verdict, run


def passes(kind, count, control, axes=1):
    tail = Tail(axes=axes)
    outcomes = run_trial(
        kind, count, control, replace(SETTINGS, tail=tail), replace(WORLD, tail=tail)
    )
    return [each.passed for each in outcomes]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "count"), [("reach", 4), ("track", 2)])
def test_feedback_does_what_open_loop_cannot(kind, count):
    assert all(passes(kind, count, "live"))
    assert sum(passes(kind, count, "open")) <= count / 2


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "axes"), [("wrap", 1), ("reach", 2), ("wrap", 2)])
def test_other_tasks_pass_with_feedback(kind, axes):
    assert passes(kind, 2, "live", axes) == [True, True]


def test_a_strike_is_corrected_and_no_command_asks_for_much_more_than_its_share():
    verdict, run = perform(STRIKE)
    assert verdict.success
    joints = Tail().joints
    for start, command, _, expected in run.replans[5:]:
        times = start + expected.times - expected.times[0]
        asked = joints.kp * (command.sample(times) - expected.angles)
        asked += joints.kd * (command.sample(times, 1) - expected.rates)
        assert (abs(asked).mean(axis=0) < 0.3 * joints.torque).all()


def test_a_pose_is_corrected():
    assert perform(pose_task(Tail(), (), "grip", "spline"))[0].success


def test_it_learns_the_mass_the_damping_and_the_delay():
    learned = perform(REACH)[1].controller.estimator.learned
    assert learned.mass / learned.torque == pytest.approx(1.2 / 1.1, abs=0.03)
    assert learned.damping / learned.torque == pytest.approx(0.8 / 1.1, abs=0.08)
    assert learned.delay == pytest.approx(0.01, abs=0.002)


@pytest.mark.parametrize(
    "errors", [Errors(payload=0.03), Errors(delay=0.04, angle_noise=0.004, mass=-0.4)]
)
def test_it_reaches_with_errors_that_the_trial_lacks(errors):
    assert perform(REACH, replace(WORLD, errors=errors))[0].success


def test_it_recovers_from_a_push_and_learns_nothing_wrong_from_it():
    def push(now, plant):
        if round(now, 2) == 1.5:
            plant.push(np.array([0.5, -3, 0]), 0.15)

    _, run = perform(replace(REACH, duration=3.5), on_tick=push)
    misses = np.linalg.norm(run.tips - REACH.point, axis=1)
    assert misses[150:].max() > 0.1
    assert misses[250:].max() < 0.01
    learned = run.controller.estimator.learned
    assert learned.mass / learned.torque == pytest.approx(1.2 / 1.1, abs=0.05)


def test_each_command_goes_on_from_the_servos_present_target_and_ends_at_rest():
    replans = perform(REACH)[1].replans
    for old, new in itertools.pairwise(replans):
        shared = np.linspace(new.command.times[0], new.start, 9)
        for order in (0, 1):
            assert new.command.sample(shared, order) == pytest.approx(
                old.command.sample(shared, order), abs=1e-9
            )
        assert not new.command.velocities[-1].any()


def test_a_tail_whose_controller_falls_silent_in_a_strike_comes_to_rest():
    plant = Plant(WORLD)
    run_live(plant, copy(planned(STRIKE)), SETTINGS, 1.5)
    assert abs(plant.rates).max() > 1
    plant.advance(4)
    assert abs(plant.rates).max() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "nearest"), [((-0.6, 0.7, 0), (-0.6, 0.7, 0)), ((30, 0, 5), (1.372, 0, 0))]
)
def test_a_target_that_jumps_or_is_out_of_reach_is_approached_calmly(target, nearest):
    objective = Tracking(Tail())

    def sight(now):
        objective.target.see(now, np.array(target if now > 2 else (0.6, -0.7, 0), float))

    tips, replans, *_ = run_live(Plant(WORLD), objective, SETTINGS, 7, sight)
    assert replans[-1].command.end < replans[-1].start + 0.75
    assert tips[-1] == pytest.approx(nearest, abs=0.02)
    assert np.linalg.norm(np.diff(tips, axis=0), axis=1).max() / 0.01 < 2.5


def test_a_moving_target_is_carried_on_but_a_jump_is_not():
    target = MovingTarget(0.05, 1.0)
    for time in np.arange(0, 1, 0.03):
        target.see(time, np.array([0.3 * time, -0.2 * time**2, 0]))
    assert target.predict(np.array([1.2]))[0] == pytest.approx([0.36, -0.288, 0], abs=0.002)
    target.see(1.02, np.ones(3))
    assert target.predict(np.array([1.5]))[0] == pytest.approx(np.ones(3))


def test_a_new_trajectory_starts_from_the_servos_target_and_not_from_the_sagging_joints():
    plant, level = Plant(SimulatorParameters()), Tail().holding_targets(np.zeros(6))
    plant.command(Trajectory.holding(level, 1.0))
    plant.advance(5)
    plant.command(Trajectory.holding(level, 1.0))
    plant.advance(0.3)
    assert plant.angles == pytest.approx(np.zeros(6), abs=1e-3)


def test_torques_cannot_be_corrected():
    found = search(pose_task(Tail(), (), "rest", "on-off"), method="on-off", max_evaluations=1)
    with pytest.raises(InputError, match="servo targets"):
        objective_of(found.controller)

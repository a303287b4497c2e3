from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from swinglab.arbitration.results import UnavailableError
from swinglab.tail import (
    Box,
    Carry,
    ControllerSearchParameters,
    Reach,
    SimulatorParameters,
    Wrap,
    run_trial,
    search,
)
from swinglab.tail.control.execution import Execution
from swinglab.tail.control.handling.following import commander_for
from swinglab.tail.control.objectives import objective_of
from swinglab.tail.planning.handling.staging import holds
from swinglab.tail.simulation.closed_loop import TICK, run_live
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.trial import HIDDEN

SETTINGS = ControllerSearchParameters(workers=1)
WORLD = SimulatorParameters(errors=replace(HIDDEN, torque=-0.1))
PHASES = {phase.name: phase for phase in Carry().phases}


@cache
def planned():
    return search(Carry()).controller


def staged_plant():
    plant = Plant(WORLD)
    plant.set_scene(replace(planned().task, object_mass=0.048), planned().obstacles)
    return plant


def perform(plant, controller, until=None, on_tick=lambda now: None, targets=None):
    execution = Execution(controller, SETTINGS)
    end, objective = until or execution.duration + TICK, objective_of(controller)
    run = run_live(plant, objective, SETTINGS, end, on_tick, execution.judge, execution, targets)
    return execution, run


def finding_of(execution):
    return execution.judge.finding(execution.command.positions[-1])


def test_a_lighter_object_is_carried_on_a_heavier_tail_and_weighed():
    execution, run = perform(plant := staged_plant(), planned())
    finding = finding_of(execution)
    assert plant.verdict.success
    assert plant.verdict.values["miss"] < 0.005
    assert finding.success
    assert not run.fault
    assert finding.values["felt_mass"] == pytest.approx(0.048 / 0.9, rel=0.2)


def test_a_missing_object_is_a_failure():
    plant = Plant(WORLD)
    plant.set_scene(None, planned().obstacles)
    execution, _ = perform(plant, planned(), PHASES["carrying"].start + 1)
    assert "nothing was lifted" in finding_of(execution).result.message
    assert execution.judge.whereabouts_of_object is None


def test_an_object_that_leaves_the_hook_is_a_failure():
    plant = staged_plant()

    def snatch(now):
        if round(now / TICK) == 1200:
            plant.set_scene(None, planned().obstacles)

    execution, _ = perform(plant, planned(), PHASES["setting down"].end, snatch)
    assert not finding_of(execution).success
    assert "was dropped" in finding_of(execution).result.message


def test_the_hook_stays_closed_over_a_missing_table():
    plant, task = Plant(WORLD), planned().task
    plant.set_scene(None, (task.branch, planned().obstacles[0]))
    execution, _ = perform(plant, planned())
    assert "has not let go" in finding_of(execution).result.message
    plant.advance(2.0)
    assert holds(plant.tail, plant.angles, plant.things[0])
    assert plant.things[0].point == pytest.approx(task.goal, abs=0.1)


def test_a_box_in_the_way_stops_the_carry():
    plant, task = Plant(WORLD), planned().task
    plant.set_scene(None, (task.branch, *planned().obstacles, Box((0.8, -0.365), size=(0.2, 0.09))))
    _, run = perform(plant, planned(), PHASES["letting go"].start + 1)
    assert "holds it back" in run.fault
    assert abs(plant.rates).max() < 0.05


def test_a_stop_keeps_the_grip_and_another_carry_goes_on_from_there():
    plant, now = staged_plant(), 13.5
    execution, run = perform(plant, planned(), now)
    stop = execution.keeping_grip(now, plant.read()[0], run.controller.sent.sample(now))
    plant.command(stop)
    before = plant.things[0].point
    plant.advance(3.0)
    assert plant.things[0].point == pytest.approx(before, abs=0.03)
    task = replace(Carry(), target=execution.judge.whereabouts_of_object)
    again = search(task, start=plant.read()[0], obstacles=planned().obstacles).controller
    assert again.task.in_hand
    plant.set_task(task)
    execution, _ = perform(plant, again, targets=stop.positions[-1])
    assert plant.verdict.success, plant.verdict
    assert finding_of(execution).success, finding_of(execution).result


def test_a_command_ends_at_rest_and_a_stalled_controller_does_not_jump():
    controller = planned()
    live = commander_for(SETTINGS.tail, objective_of(controller), 0.001, 0.0, controller.start)
    live.commit(replan := live.replan(0.03))
    assert replan.command.end < 3
    assert not replan.command.velocities[-1].any()
    with pytest.raises(UnavailableError, match="behind"):
        live.replan(4.0)


def test_a_new_task_leaves_the_scene_as_it_is():
    plant, wrap = Plant(SimulatorParameters()), search(Wrap((0.85, -0.1))).controller
    plant.set_scene(wrap.task, (box := Box((-0.8, -0.5)),))
    plant.command(wrap.drive.trajectory)
    plant.advance(6.0)
    held = plant.things[0].point
    plant.set_task(Reach())
    plant.advance(1.0)
    assert np.linalg.norm(held - wrap.task.point) > 0.01
    assert plant.things[0].point == pytest.approx(held, abs=0.001)
    assert plant.things[1] == box


def test_a_release_on_hidden_errors_leaves_the_branch_in_mujoco():
    (outcome,) = run_trial(
        "release", 1, settings=SETTINGS, world=SimulatorParameters(plant="mujoco")
    )
    assert outcome.passed
    assert outcome.claimed
    assert outcome.measured["branch_shift"] < 0.005

"""What the controller believes of the scene, held against a plant whose errors it is not told."""

from dataclasses import replace

import numpy as np
import pytest

from swinglab.errors import InfeasibleError, InputError
from swinglab.tail import Reach, Tail, Wrap, search
from swinglab.tail.control.execution import Execution, hold
from swinglab.tail.control.handling.memory import Forecast, SceneMemory, things_of
from swinglab.tail.control.handling.stillness import Stillness
from swinglab.tail.model.scene import Box, Branch, Floor
from swinglab.tail.planning.handling.tasks import Carry, Release
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.plant import Plant
from swinglab.trajectory import Trajectory

TAIL, SETTINGS, CARRY = Tail(), ControllerSearchParameters(), Carry()
GIVEN = {"target", "destination"}
OBJECT, FIRST_STAND, SECOND_STAND = things_of(TAIL, CARRY, ())


@pytest.fixture(scope="module")
def carry():
    return search(CARRY, workers=1).controller


def moment(phase, share=0.5):
    _, start, end = next(each for each in CARRY.phases if each.name == phase)
    return start + share * (end - start)


def play(controller, until, things=None):
    """Play it blind until then, or until its judge gives up, and hold the tail as the node does."""
    plant = Plant(SimulatorParameters(errors=Errors(angle_noise=0.001)))
    if things is None:
        plant.set_scene(controller.task, controller.obstacles)
    else:
        plant.set_scene(None, things)
    execution, forecast = Execution(controller, SETTINGS), Forecast.of(controller)
    memory = SceneMemory(TAIL)
    memory.begin(forecast, plant.angles)
    at_the_start = memory.to_json()
    plant.command(execution.command)
    while plant.time < until and not execution.judge.over:
        plant.advance(0.04)
        execution.judge.observe(plant.time, angles := plant.read()[0])
    memory.conclude(forecast, execution.judge, plant.time, angles)
    if grip := execution.keeping_grip(plant.time, angles, plant.playing.sample(0.0)):
        plant.command(grip)
    plant.advance(2.0)
    return plant, memory, at_the_start


@pytest.mark.parametrize(
    ("until", "is_borne"),
    [
        (moment("approaching", 0.99), False),
        (moment("lifting", 0.9), True),
        (moment("carrying"), True),
        (moment("letting go", 0.1), False),
        (CARRY.duration + 1, False),
    ],
)
def test_a_stopped_carry_is_remembered_and_a_respawn_finds_it_by_the_pose(carry, until, is_borne):
    plant, memory, at_the_start = play(carry, until)
    respawned = SceneMemory(TAIL)
    respawned.restore(at_the_start)
    for each in (memory, respawned):
        believed = each.things(angles := plant.read()[0])
        assert believed[0].position == pytest.approx(plant.things[0].position, abs=0.012)
        assert (len(believed), bool(each.borne(angles))) == (3, is_borne)


def test_only_a_carry_may_follow_while_the_tail_bears_the_object(carry):
    plant, memory, _ = play(carry, moment("carrying"))
    angles, where = plant.angles, plant.things[0].position
    for task in (None, Reach(), Release(where), CARRY):
        with pytest.raises(InfeasibleError, match="bears the object"):
            memory.require_may_move(task, angles)
    memory.require_may_move(replace(CARRY, in_hand=True), angles)
    for given in (GIVEN, {"destination"}):  # The first is the same request again.
        task, _ = memory.fitted(CARRY, given, (), angles)
        assert task.target == pytest.approx(where, abs=0.005)
    assert memory.fitted(Carry((-0.5, -0.6)), GIVEN, (), angles)[0].target == (-0.5, -0.6)

    targets = hold(SETTINGS, angles).positions[-1] + memory.sag(angles)
    plant.command(Trajectory.holding(targets, 0.2))
    plant.advance(3.0)
    assert plant.things[0].position == pytest.approx(where, abs=0.01)
    assert memory.borne(TAIL.hanging) is None
    assert [each.kind for each in memory.things(TAIL.hanging)] == ["box", "box"]
    memory.reset()
    assert (memory.things(angles), memory.to_json()) == ((), "")


def test_a_missing_object_or_table_is_forgotten(carry):
    plant, memory, _ = play(carry, CARRY.duration, (FIRST_STAND, SECOND_STAND))
    assert memory.things(plant.angles) == (FIRST_STAND, SECOND_STAND)
    plant, memory, _ = play(carry, CARRY.duration, (OBJECT, FIRST_STAND))
    assert memory.borne(plant.angles).position == pytest.approx(plant.things[0].position, abs=0.012)
    assert memory.things(plant.angles)[1:] == (FIRST_STAND,)


def test_a_wrapped_branch_is_remembered_unless_the_links_passed_through_it():
    wrap = search(Wrap((0.85, -0.1)), workers=1).controller
    plant, memory, _ = play(wrap, 9.0)
    (branch,) = memory.things(plant.angles)
    assert branch.position == pytest.approx(plant.things[0].position, abs=0.005)
    memory.require_may_move(Release(), plant.angles)
    plant, memory, _ = play(wrap, 9.0, things=())
    assert memory.things(plant.angles) == ()


def test_a_request_takes_what_it_leaves_out_from_the_scene_and_changes_nothing():
    thing = Branch((0.5, -0.6), mass=0.2, radius=0.03, rim=0.1)
    scene, memory = (thing, Floor((0.0, -0.7)), Branch((-0.8, 0.0))), SceneMemory(TAIL)
    memory.set_scene(scene)
    wall, angles = Box((1.2, 0.0)), TAIL.hanging
    task, things = memory.fitted(
        Carry(object_mass=0.1), GIVEN | {"object_mass"}, (wall, thing), angles
    )
    assert (task.target, task.radius, task.rim, task.object_mass) == ((0.5, -0.6), 0.03, 0.1, 0.1)
    assert (things, memory.things(angles)) == ((*scene, wall), scene)
    for task, given, cause in [
        (CARRY, {"destination"}, "needs a target"),
        (Carry((-0.8, 0.0)), GIVEN, "cannot be carried"),
        (Carry((0.9, -0.6), destination=(0.5, -0.6)), GIVEN, "an object at the destination"),
    ]:
        with pytest.raises(InfeasibleError, match=cause):
            memory.fitted(task, given, (), angles)
    with pytest.raises(InputError):
        memory.restore(memory.to_json().replace("floor", "flaw"))
    assert memory.things(angles) == scene


def test_noise_is_no_motion_but_a_sway_is():
    random, times = np.random.default_rng(0), np.arange(200) / 100
    noisy, swaying = Stillness(), Stillness()
    for time in times:
        noisy.observe(time, random.normal(0, 0.002, 6), random.normal(0, 0.1, 6))
        swaying.observe(
            time, np.full(6, 0.1 * np.sin(3 * time)), np.full(6, 0.3 * np.cos(3 * time))
        )
        assert time < 0.3 or not noisy.rates(0.1).any()
        assert not swaying.has_settled(0.005)
    assert noisy.has_settled(0.005)
    assert swaying.rates(0.1) == pytest.approx([0.3 * np.cos(3 * times[-1])] * 6)

import json
from dataclasses import replace
from functools import cache

import mujoco
import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.tail import (
    Box,
    Branch,
    Carry,
    Controller,
    Floor,
    Reach,
    Release,
    Scene,
    Tail,
    Wrap,
    replay,
    search,
)
from swinglab.tail.model.scene import link_gaps
from swinglab.tail.planning.handling.feedforward import joint_torques
from swinglab.tail.planning.tasks import obstacle_gaps
from swinglab.tail.simulation.mujoco_engine import mujoco_model
from swinglab.tail.simulation.playback import aftermath
from swinglab.tail.studies.surveys import survey

WALL = Box((0.45, -1.1), size=(0.05, 1.2))
SHELF = Box((1.3, -0.6), size=(2.0, 0.04))


@cache
def wrapped(axes=1):
    task = Wrap((0.85, -0.1)) if axes == 1 else Wrap((0.7, -0.2, 0.45), axis=(-1, 1, 2))
    return search(task, Tail(axes=axes)).controller


@pytest.mark.parametrize(("barrier", "target"), [(WALL, (0.9, -0.6)), (SHELF, (0.8, -0.45))])
def test_a_reach_goes_round_a_barrier_without_touching_it(barrier, target):
    motion, verdict = replay(search(Reach(target), obstacles=[barrier]).controller, "mujoco")
    assert verdict.success
    assert obstacle_gaps(motion.batch, 0)[1].min() > 0.005


def test_the_seed_decides_the_route():
    first, second = (search(Reach((0.9, -0.6)), obstacles=[WALL], seed=3) for _ in range(2))
    assert first.controller.to_json() == second.controller.to_json()


def test_a_target_on_a_wall_is_still_reached_by_touching_it():
    assert search(Reach((0.423, -0.8)), obstacles=[WALL]).success


@pytest.mark.parametrize("axes", [1, 2])
def test_a_release_follows_a_wrap_and_leaves_the_branch(axes):
    controller = search(Release(), Tail(axes=axes), after=wrapped(axes)).controller
    motion, verdict = replay(Controller.from_json(controller.to_json()), "mujoco")
    assert verdict.success
    (branch,) = aftermath(wrapped(axes)).obstacles
    assert link_gaps(branch, controller.tail, motion.angles[0]).min() < 0
    assert link_gaps(branch, controller.tail, motion.angles[-1]).min() > 0.06
    assert np.linalg.norm(motion.obstacles[-1, 0, :3] - branch.point) < 0.005


def test_a_search_starts_from_a_moving_tail():
    rates = [3.0, -2.0, 0, 1.0, 0, 0]
    controller = search(Reach((0.8, 0.3)), rates=rates).controller
    motion, verdict = replay(Controller.from_json(controller.to_json()), "mujoco")
    assert verdict.success
    assert motion.rates[0] == pytest.approx(rates)


def test_an_object_is_carried_from_the_floor_onto_a_box():
    tail, things = Tail(mount_angle=1.0), [Floor((0, -0.6)), Box((0.8, -0.5), size=(0.3, 0.2))]
    found = search(
        Carry((0.4, -0.49), destination=(0.8, -0.29)), tail, start=[0] * 6, obstacles=things
    )
    motion, verdict = replay(found.controller, "mujoco")
    assert verdict.success
    assert motion.obstacles[-1, 0] == pytest.approx([0.8, -0.29, 0, 0, 0, 0], abs=0.005)


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        (Release(), {}, "nothing to release"),
        (Carry(), {"obstacles": [Floor((0, -1.5))]}, "on the box there it is at y = -1.39 m"),
        (Carry(), {"obstacles": [Box((-1, 0))]}, "no box or floor beneath it"),
        (Carry(destination=(1.35, 0)), {}, "too far"),
        (Carry(rim=0.06), {}, "too little for a tail"),
        (Carry(object_mass=2), {}, "too weak"),
        (Carry(), {"tail": Tail(axes=2)}, "only a planar tail"),
    ],
)
def test_what_cannot_be_handled_is_refused_with_its_cause(task, options, cause):
    with pytest.raises(InfeasibleError, match=cause):
        search(task, **options)


@pytest.mark.parametrize("task", [Release(), Reach()])
def test_no_task_drops_what_the_tail_bears(task):
    angles, _, _, (branch,) = aftermath(wrapped())
    with pytest.raises(InfeasibleError, match="would fall"):
        search(task, start=angles, obstacles=[replace(branch, weightless=False)])
    with pytest.raises(InputError, match="starts where that one ends"):
        search(task, start=angles, after=wrapped())


def test_the_free_obstacles_of_an_older_controller_still_float():
    saved = json.loads(replace(wrapped(), obstacles=(Branch((-1, 0), mass=0.1),)).to_json())
    del saved["start_rates"], saved["obstacles"][0]["weightless"], saved["obstacles"][0]["rim"]
    motion, _ = replay(Controller.from_json(json.dumps(saved | {"version": 2})))
    assert motion.obstacles[-1, 1, 1] == 0


def test_the_inverse_dynamics_are_mujocos():
    tail, step = Tail(payload=0.03, springs=(0.1,) * 6), 1e-4
    q, v, a = np.random.default_rng(0).uniform(-1, 1, (3, 6))
    times = step * np.arange(-3, 4)[:, None]
    model = mujoco_model(tail, Scene())
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.qacc = q, v, a
    mujoco.mj_inverse(model, data)
    torques = joint_torques(tail, q + v * times + a * times**2 / 2, step=step)[3]
    assert torques == pytest.approx(data.qfrc_inverse, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "behind"), [("carry", None), ("release", None), ("reach", "wall")]
)
def test_a_survey_draws_scenes_in_which_it_can_handle_things(kind, behind):
    (attempt,) = survey(kind, 1, engine="mujoco", workers=1, behind=behind)
    assert attempt.confirmed
    with pytest.raises(InputError, match="only a reach"):
        survey("carry", 1, behind="shelf")

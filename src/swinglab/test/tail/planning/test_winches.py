"""The search for a tail that only winches drive. MuJoCo judges what it finds."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from swinglab import InfeasibleError
from swinglab.tail import Controller, Pose, Reach, Release, Wrap, replay, scaled, search
from swinglab.tail.config import CONFIG
from swinglab.tail.model.scene import link_gaps
from swinglab.tail.planning.winches import search as winch_search
from swinglab.tail.planning.winches.statics import statics_of
from swinglab.tail.planning.winches.tuning import TUNING
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.tail.simulation.playback import aftermath

FILE = Path(__file__).parents[5] / "config" / "tail-tendons.yaml"
TAIL = CONFIG.load(ControllerSearchParameters, FILE).tail


@cache
def wrapped():
    return search(scaled(Wrap((0.1, -0.2)), TAIL), TAIL, workers=1).controller


def in_mujoco(controller):
    motion, verdict = replay(Controller.from_json(controller.to_json()), "mujoco")
    assert verdict.success, verdict
    return motion


def refusal(task):
    with pytest.raises(InfeasibleError, match="the winches cannot hold") as refused:
        search(task, TAIL, workers=1)
    return tuple(map(float, re.search(r"(-?[\d.]+,)+-?[\d.]+", str(refused.value))[0].split(",")))


def test_a_place_out_of_reach_is_refused_with_one_that_can_be_reached():
    task = scaled(Reach((0.39, 0.0)), TAIL)  # The tail is long enough, but cannot turn at its base.
    nearest = refusal(task)
    assert np.hypot(nearest[0] - 0.39, nearest[1]) > 0.02
    in_mujoco(search(replace(task, target=nearest), TAIL, workers=1).controller)


def test_a_zigzag_is_refused_with_a_pose_that_can_be_held():
    task = scaled(Pose((0.5, -0.3) * 8), TAIL)
    in_mujoco(search(replace(task, angles=refusal(task)), TAIL, workers=1).controller)


def test_the_rests_of_the_atlas_are_equilibria_that_a_reach_ends_in():
    atlas = statics_of(TAIL).atlas
    tip = atlas.tips[atlas.tips[:, 1].argsort()[len(atlas.tips) // 2], :2]
    motion = in_mujoco(search(scaled(Reach(tuple(tip)), TAIL), TAIL, workers=1).controller)
    assert motion.places[-1, -1, :2] == pytest.approx(tip, abs=0.003)
    assert motion.tensions.min() >= 0
    assert motion.tensions.max() <= 25


@pytest.mark.slow
def test_winches_wrap_a_branch_and_let_it_go():
    (branch,) = aftermath(wrapped()).obstacles
    assert link_gaps(branch, TAIL, in_mujoco(wrapped()).angles[-1]).min() < 0.002
    release = search(scaled(Release(), TAIL), TAIL, after=wrapped(), workers=1)
    assert release.success
    motion, verdict = replay(release.controller, "mujoco")
    assert link_gaps(branch, TAIL, motion.angles[-1]).min() > 0.015
    assert verdict.values["branch_shift"] < 0.01  # Other contacts drag it a little further.


@pytest.mark.slow
def test_a_release_is_robust_only_with_clearance_to_spare(monkeypatch):
    def released():
        return search(scaled(Release(), TAIL), TAIL, after=wrapped(), workers=1, max_evaluations=12)

    first = released()
    spare = first.verdict.values["clearance"] / first.controller.task.clearance
    assert first.robust
    assert spare > TUNING.clearance_factor
    monkeypatch.setattr(winch_search, "TUNING", replace(TUNING, clearance_factor=2 * spare))
    second = released()
    assert second.success
    assert not second.robust

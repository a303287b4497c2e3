import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.tail import Controller, Custom, Pose, Reach, Strike, Tail, Wrap, replay, search
from swinglab.tail.model.geometry import crossing_depth
from swinglab.tail.planning.poses import PRESETS, pose_task
from swinglab.tail.studies.surveys import survey

REACH = Reach((0.6, -0.8))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["reach", "strike", "wrap"])
def test_random_targets_are_solved_and_hold_in_mujoco(kind, full_size):
    pytest.importorskip("mujoco")
    count = 50 if full_size else 6
    attempts = list(survey(kind, count, engine="mujoco", workers=1))
    found = sum(attempt.success for attempt in attempts)
    assert found >= 0.95 * count
    assert sum(attempt.confirmed for attempt in attempts) >= 0.85 * found


def test_a_reach_and_a_strike_meet_their_criteria_when_measured_afresh():
    motion = replay(search(REACH).controller).motion
    tips = np.exp(1j * motion.angles.cumsum(axis=1)) @ Tail().lengths
    assert abs(tips[motion.times >= 1.5] - (0.6 - 0.8j)).max() <= 0.01

    motion = replay(search(Strike((0.5, 1.1))).controller).motion
    assert (abs(motion.torques) <= 0.25 * np.array(Tail().torque_limits)).all()
    near = abs(motion.tip - (0.5 + 1.1j)) <= 0.02 + 0.002 * abs(motion.tip_velocity) / 2
    assert abs(motion.tip_velocity[near]).max() >= 2.9


def test_a_wrap_holds_the_branch_and_a_hanging_tail_does_not():
    wrap = search(Wrap((0.85, -0.1))).controller
    held = replay(wrap)
    assert held.verdict.success
    assert np.linalg.norm(held.motion.obstacles[:, 0, :3] - (0.85, -0.1, 0), axis=1).max() <= 0.1
    idle = replace(wrap.drive, values=np.tile(wrap.start, (len(wrap.drive.times), 1)))
    lost = replay(replace(wrap, drive=idle)).verdict
    assert not lost.success
    # A mass of 0.2 kg, against a drag of 2 N s/m, settles at 1.5 m/s under 3 N.
    assert lost.values["branch_speed"] == pytest.approx(1.5, abs=1e-3)


def test_crossed_links_are_measured_and_touching_ones_are_not():
    def depth(*points):
        places = np.array([(each.real, each.imag, 0) for each in map(complex, points)])
        return crossing_depth(Tail(), places[None, ..., None])[0]

    assert depth(0, 2, 1 + 1j, 1 - 0.25j) == pytest.approx(0.25)
    assert depth(0, 2, 1 + 1j, 1) == depth(0, 1, 2, 3) == 0


@pytest.mark.parametrize("method", ["spline", pytest.param("on-off", marks=pytest.mark.slow)])
@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_pose_is_reached(preset, method):
    task = pose_task(Tail(), (), preset, method)
    result = search(task, method=method, workers=1)
    motion = replay(result.controller).motion
    assert motion.angles[-1] == pytest.approx(PRESETS[preset], abs=task.angle_tolerance)
    assert abs(motion.rates[-1]).max() <= task.rate_tolerance
    if method == "on-off":
        torques = result.controller.drive.values
        assert torques.shape == (15, 6)
        used = max(each.value / each.limit for each in result.verdict.criteria)
        assert result.robust == (used <= 0.8)
        assert all(len(set(motor) - {0}) <= 1 for motor in torques.T)


def test_another_tail_on_another_mount_starts_from_where_it_is():
    tail = Tail((0.2,) * 4, (1, 0.8, 0.5, 0.3), payload=0.02, mount_angle=1.0)
    result = search(Reach((0.3, 0.4)), tail, start=[-1.5, 0.2, 0.2, 0.2])
    motion = replay(result.controller).motion
    assert motion.angles[0].tolist() == [-1.5, 0.2, 0.2, 0.2]
    assert abs(motion.tip[-1] - (0.3 + 0.4j)) <= 0.01


def test_the_seed_alone_decides_the_result():
    def found(**options):
        return search(Strike((0.5, 1.1)), max_evaluations=200, **options).controller.to_json()

    assert found(seed=1, workers=1) == found(seed=1, workers=2) != found(seed=2)


def test_a_cancelled_search_keeps_its_best_so_far():
    seen = []
    result = search(Strike((0.5, 1.1)), progress=seen.append, cancelled=lambda: len(seen) == 3)
    assert (result.cancelled, result.success, result.evaluations) == (True, False, 72)
    assert result.cost == min(each.cost for each in seen)
    assert "cancelled: found no controller" in result.message


def test_a_users_cost_is_minimised():
    def lowness(motion):
        return -motion.tip[-1].imag

    result = search(Custom(), cost=lowness, max_evaluations=1000)
    assert replay(result.controller).motion.tip[-1].imag > 1.3


def test_a_diverging_search_says_so():
    result = search(REACH, Tail(damping=0, armature=0, step=0.05))
    assert not result.success
    assert "diverged" in result.message


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (Reach((2, 0)), "2 m from the base"),
        (Strike((0, 1.5)), "reaches from 0 to 1.4 m"),
        (Wrap((1.35, 0)), "takes 1.5"),
        (Wrap((0.02, -0.8)), "overlaps link 3"),
        (Pose((0, 3, 0, 0, 0, 0)), "stops at"),
        (Pose((0, 2.2, 2.2, 2.2, 0, 0)), "cross"),
    ],
)
def test_an_impossible_task_is_refused_before_any_work(task, cause):
    with pytest.raises(InfeasibleError, match=cause):
        search(task, progress=pytest.fail)


def test_a_controller_is_saved_with_its_tail(tmp_path):
    found = search(REACH, Tail(payload=0.01)).controller
    found.save(tmp_path / "reach.json")
    loaded = Controller.load(tmp_path / "reach.json")
    assert (loaded.tail, loaded.task) == (found.tail, found.task)
    assert (replay(loaded).motion.angles == replay(found).motion.angles).all()


def test_a_controller_of_format_1_still_does_its_task():
    assert replay(Controller.load(Path(__file__).with_name("controller_1.json"))).verdict.success


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.pop("drive"), "drive"),
        (lambda file: file.update(version=99), "99"),
        (lambda file: file.update(start=[0]), "start"),
        (lambda file: file["tail"].update(density=-1), "density"),
        (lambda file: file["task"].update(kind="wrop"), "'wrap'"),
        (lambda file: file["drive"].update(times="soon"), "soon"),
    ],
)
def test_a_damaged_controller_is_named(change, cause):
    file = json.loads(Path(__file__).with_name("controller_1.json").read_text())
    change(file)
    with pytest.raises(InputError, match=cause):
        Controller.from_json(json.dumps(file))

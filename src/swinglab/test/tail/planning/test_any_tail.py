"""Searches on other tails, in space, among obstacles and with a body to carry."""

from dataclasses import replace

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.tail import (
    Box,
    Branch,
    Controller,
    Pose,
    Reach,
    Strike,
    Suspend,
    Tail,
    Wrap,
    replay,
    scaled,
    search,
)
from swinglab.tail.planning.poses import pose_task
from swinglab.tail.planning.strength import require_strength
from swinglab.tail.studies.surveys import survey

SPATIAL = Tail(axes=2)
SMALL = Tail((0.04,) * 8, tuple(np.linspace(0.1, 0.01, 8)), 0.08, 0.004, joint_limit=1.3)
HEAVY = Tail(
    (0.25, 0.2, 0.2, 0.15, 0.15),
    (50, 35, 20, 10, 5),
    masses=(1.2, 1, 0.7, 0.4, 0.3),
    radii=(0.04, 0.035, 0.03, 0.025, 0.02),
)
SPRINGY = Tail(torque_limits=(2, 1.5, 0, 0.6, 0.4, 0.2), springs=(0, 0, 2, 0, 0, 0), speed_limit=6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["reach", "strike", "wrap"])
@pytest.mark.parametrize("tail", [SPATIAL, SMALL, HEAVY], ids=["spatial", "small", "heavy"])
def test_random_tasks_are_solved_and_hold_in_mujoco(tail, kind):
    pytest.importorskip("mujoco")
    attempts = list(survey(kind, 3, tail, engine="mujoco", workers=1, max_evaluations=6000))
    assert sum(attempt.confirmed for attempt in attempts) >= 2


def test_a_tail_with_a_passive_joint_reaches():
    motion = replay(search(Reach((0.8, 0.3)), SPRINGY).controller).motion
    assert abs(motion.tip[motion.since(1.5)] - (0.8 + 0.3j)).max() <= 0.01
    assert not motion.torques[:, 2].any()


@pytest.mark.parametrize("tail", [Tail(), SPATIAL])
@pytest.mark.parametrize("task", [Reach(), Strike(), Wrap(), Suspend(), Pose()])
def test_scaling_changes_nothing_for_the_default_tail(task, tail):
    assert scaled(task, tail) == task


def test_a_tail_that_is_four_times_the_size_gets_the_same_task_at_that_size():
    """Lengths grow by 4, masses by 64, torques by 256 and a pendulum's period by 2."""
    usual = Tail()
    giant = Tail(4 * np.array(usual.lengths), 256 * np.array(usual.torque_limits), density=1.6)
    strike, wrap = scaled(Strike(), giant), scaled(Wrap(), giant)
    assert (strike.tolerance, strike.speed, strike.duration, strike.torque_share) == pytest.approx(
        (0.08, 6, 5, 0.25)
    )
    assert (wrap.radius, wrap.pull, wrap.branch_mass, wrap.ready_time) == pytest.approx(
        (0.2, 192, 12.8, 4)
    )


def test_a_tasks_own_values_are_what_is_searched_for():
    task = Reach((0.6, -0.8), tolerance=0.002, ready_time=3, duration=3.5)
    motion = replay(search(task).controller).motion
    assert motion.times[-1] == pytest.approx(3.5)
    assert abs(motion.tip[motion.since(3)] - (0.6 - 0.8j)).max() <= 0.002


def test_a_slanting_branch_is_wrapped_at_its_target():
    task = Wrap((0.7, -0.2, 0.45), axis=(-0.4, 0.4, 0.8))
    motion, verdict = replay(search(task, SPATIAL).controller)
    assert verdict.success
    axis = np.array(task.axis) / np.linalg.norm(task.axis)
    across = np.cross(axis, motion.points[-1] - motion.obstacles[-1, 0, :3])
    turns = np.arctan2(
        np.cross(across[:-1], across[1:]) @ axis, (across[:-1] * across[1:]).sum(axis=1)
    )
    assert abs(turns.sum()) >= np.radians(300)
    assert np.linalg.norm(motion.points[-1] - task.target, axis=1).min() < 0.2
    assert (
        not replace(task, target=task.point + 0.3 * axis)
        .judge(replace(motion, obstacles=motion.obstacles + np.append(0.3 * axis, [0] * 3)))
        .success
    )


def test_a_spatial_pose_is_reached():
    angles = np.array(pose_task(SPATIAL, (), "grip", "spline").angles)
    angles[1::2] = 0.2
    motion = replay(search(Pose(angles), SPATIAL).controller).motion
    assert motion.angles[-1] == pytest.approx(angles, abs=0.02)


@pytest.mark.parametrize(("tail", "target"), [(Tail(), (0.5, 0.65)), (SPATIAL, (0.4, 0.65, 0.3))])
def test_a_body_hangs_by_the_tail_and_falls_without_its_grip(tail, target):
    pytest.importorskip("mujoco")
    found = search(Suspend(target), tail).controller
    motion, verdict = replay(found, "mujoco")
    assert verdict.success
    body = motion.places[:, 0]
    assert not body[motion.times <= 2].any()
    assert np.linalg.norm(body - found.task.point, axis=1).max() < 1.1
    assert body[:, 0].max() > target[0]  # it swings through under the branch
    idle = replace(found.drive, values=np.tile(found.start, (len(found.drive.times), 1)))
    motion, verdict = replay(replace(found, drive=idle))
    assert not verdict.success
    assert motion.base[-1, 1] == pytest.approx(-9.81 * 4**2 / 2, rel=1e-3)


@pytest.mark.slow
def test_a_search_allows_for_obstacles_and_saves_them(tmp_path):
    pytest.importorskip("mujoco")
    task, obstacles = (
        Reach((0.9, -0.3)),
        (Box((0.5, -1.05), size=(0.2, 0.3)), Branch((-0.4, -0.5), mass=0.1)),
    )
    assert not replay(replace(search(task).controller, obstacles=obstacles)).verdict.success
    search(task, obstacles=obstacles).controller.save(tmp_path / "a.json")
    loaded = Controller.load(tmp_path / "a.json")
    assert loaded.obstacles == obstacles
    assert replay(loaded, "mujoco").verdict.success


WEAK = Tail(torque_limits=(0.2,) * 6)


@pytest.mark.parametrize(
    ("task", "tail", "cause"),
    [
        (Reach((1.3, 0)), WEAK, "too weak: holding the tip there takes 0.[78]"),
        (Strike((0, 1.2)), WEAK, "too weak: the strike takes"),
        (Wrap((0.1, 0.9), pull=0), Tail(torque_limits=(0,) * 6), "too weak: the wrap takes"),
        (Suspend((0.5, 0.65), body_mass=20), Tail(), "too weak: a load of 196 N"),
        (Strike((0, -1.2), speed=12, torque_share=1), Tail(speed_limit=1), "too slow"),
        (Reach((0.5, 0, 0.5)), Tail(), "the tail is planar"),
        (Pose((0, 0, 0, 0, 0, 0)), Tail(torque_limits=(2, 0, 1, 1, 1, 1)), "limit is 0 N m"),
    ],
)
def test_a_task_that_the_motors_cannot_do_says_so(task, tail, cause):
    with pytest.raises(InfeasibleError, match=cause):
        search(task, tail, progress=pytest.fail)


def test_no_pose_that_can_be_held_is_called_too_heavy():
    random = np.random.default_rng(0)
    for angles in random.uniform(-1, 1, (40, 6)):
        limits = np.maximum(abs(Tail().holding_torques(angles)), 1e-3)
        tail = Tail(torque_limits=limits)
        require_strength(Reach(tail.places(angles)[-1], 1e-6, 20, 21), tail, angles)
    assert replay(search(Reach((0.1, -1.2)), WEAK).controller).verdict.success


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Reach((1,)), "x, y or x, y, z"),
        (lambda: Wrap(ready_time=5), "less than the duration"),
        (lambda: Wrap(axis=(0, 1)), "a direction"),
        (lambda: search(Wrap(axis=(0, 1, 1))), "planar tail's branch"),
        (lambda: search(Suspend((0.5, 0.65)), model="diagonal"), "fixed base"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()

"""Feedback, verdicts and the observer on tails that measure only their winches and their tip."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from swinglab import InfeasibleError
from swinglab.tail import Box, Controller, Drive, Pose, Reach, Tail, Wrap, scaled, search, simulate
from swinglab.tail.config import CONFIG
from swinglab.tail.control.execution import Execution, StrayedError, hold
from swinglab.tail.control.judging import TrackJudge
from swinglab.tail.control.objectives import Tracking, objective_of
from swinglab.tail.control.observer import Observer
from swinglab.tail.control.sensing import driven_names, felt_tensions, narrowed, tip_jacobian
from swinglab.tail.control.smoothing import is_outlier
from swinglab.tail.identification.simulated import identify
from swinglab.tail.model.tendons import Tendons
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.camera import Camera
from swinglab.tail.simulation.closed_loop import TICK, Link, run_blind, run_live
from swinglab.tail.simulation.plant import Plant, Torques
from swinglab.tail.studies.trial import run_trial
from swinglab.trajectory import Trajectory

FILE = Path(__file__).parents[5] / "config" / "tail-tendons.yaml"
SETTINGS = replace(CONFIG.load(ControllerSearchParameters, FILE), workers=1)
TAIL = SETTINGS.tail
HIDDEN = Errors(mass=-0.2, springs=0.2, tendon_friction=0.15, delay=0.01, angle_noise=0.001)
PULLS = (5.0, 0.5, 1.5, 0.5)
SPATIAL = Tail(
    lengths=(0.06,) * 5,
    radii=(0.02,) * 5,
    masses=(0.02,) * 5,
    springs=(0.0, 0.2, 0.15, 0.12, 0.1),
    dampings=(0.02,) * 5,
    torque_limits=(1.0, 0.0, 0.0, 0.0, 0.0),
    mount_angle=-math.pi / 2,
    axes=2,
    tendons=Tendons((5, 5, 5), (0.9, -0.45, -0.45), (0.0, 0.78, -0.78), (25.0,) * 3),
)


@cache
def pulling(kind=Reach, tail=TAIL, pulls=PULLS):
    """A controller that winds in to some tensions, with the task that this does."""
    torques = Drive.constant(np.append(np.zeros(tail.dof), pulls))
    pose = simulate(replace(tail, dampings=tuple(5 * tail.links.damping)), torques, 10.0).angles[-1]
    ends = [
        tail.holding_targets(tail.hanging),
        np.append(pose, tail.cables.winch_targets(pose, pulls)),
    ]
    drive = Drive(np.array([0, 1.0]), np.array(ends), np.zeros((2, tail.inputs)))
    pose = simulate(tail, drive, 5.0).angles[-1]
    task = Reach(tuple(tail.places(pose)[-1, : tail.axes + 1]), 0.005, 1.4, 1.8)
    return Controller(
        tail, task if kind is Reach else Pose(tuple(pose), duration=2.5), tail.hanging, drive
    )


@cache
def wrapping():
    return search(scaled(Wrap((-0.1, -0.24)), TAIL), TAIL, workers=1).controller


class Rig:
    """One playing of a controller. `lie` changes each sighting, given its time and place."""

    def __init__(
        self, controller, live, errors=HIDDEN, true=None, things=(), lie=None, zeros=0.0, **camera
    ):
        tail, self.peak = controller.tail, 0.0
        settings = replace(SETTINGS, tail=tail)
        world = SimulatorParameters(tail, errors=errors, camera=Camera(**camera))
        plant = self.plant = Plant(world, zeros)
        plant.set_scene(true or controller.task, things)
        if lie:
            honest = plant.sightings
            plant.sightings = lambda: [
                each._replace(place=lie(plant.time, each.place)) for each in honest()
            ]
        execution = self.execution = Execution(controller, settings)
        self.observer = Observer(tail) if isinstance(controller.task, Wrap) else None
        if live:
            end, objective = execution.duration + TICK, objective_of(controller)
            self.run = run_live(
                plant, objective, settings, end, self._tick, execution.judge, execution
            )
            self.fault = self.run.fault
        else:
            self.fault = run_blind(plant, execution, settings, self._tick, self.observer)
        self.finding = execution.judge.finding(execution.command.positions[-1])
        self.truth, self.message = plant.verdict, self.finding.result.message

    def _tick(self, now):
        self.peak = max(self.peak, self.plant.latest.tensions.max())


def shape_error(observer, plant):
    return np.linalg.norm(TAIL.places(observer.angles) - plant.latest.places[-1], axis=1).max()


def test_a_plant_shows_its_winches_and_its_tip_and_no_passive_joint():
    camera = Camera(rate=25, noise=0.0, delay=0.05, dropout=0.0)
    plant, tips, seen = Plant(SimulatorParameters(TAIL, camera=camera)), {}, []
    command = narrowed(TAIL, pulling().drive.trajectory)
    plant.command(command)
    for _ in range(200):
        plant.advance(TICK)
        tips[round(plant.time, 2)] = plant.latest.places[-1, -1]
        seen += [(plant.time - age, age, place) for age, place in plant.sightings()]
    assert driven_names(SETTINGS) == ["winch_1", "winch_2", "winch_3", "winch_4"]
    assert len(seen) == pytest.approx(49, abs=1)
    for time, age, place in seen:
        assert age == pytest.approx(0.05)
        assert place == pytest.approx(tips[round(time, 2)])
    felt = felt_tensions(TAIL, plant.read()[0], command.positions[-1])
    assert felt == pytest.approx(plant.latest.tensions[-1])
    assert felt == pytest.approx(PULLS, abs=0.2)
    assert plant.playing.sample(0.0) == pytest.approx(command.positions[-1])
    plant.command(Torques(np.array([0.0, 1.0]), np.array([[0.03, 0, 0, 0]] * 2)))
    plant.advance(0.1)
    assert plant.latest.tensions[-1] == pytest.approx([3, 0, 0, 0])
    assert plant.efforts == pytest.approx([0.03, 0, 0, 0])


def test_the_tips_jacobian_is_that_of_finite_differences():
    angles = np.random.default_rng(0).uniform(-0.5, 0.5, SPATIAL.dof)
    tip, jacobian = tip_jacobian(SPATIAL, angles)
    moved = SPATIAL.places(angles + 1e-7 * np.eye(SPATIAL.dof), axis=1)[:, -1]
    assert jacobian == pytest.approx((moved - tip).T / 1e-7, abs=1e-6)


def test_outliers_are_found_on_a_fast_tip_even_in_pairs():
    times = np.arange(40) / 30
    places = 0.3 * np.column_stack((np.cos(2 * times), np.sin(2 * times)))
    places[[0, 10, 11, 39]] += np.random.default_rng(0).normal(0, 0.1, (4, 2))
    assert np.flatnonzero(is_outlier(times, places, 0.006)).tolist() == [0, 10, 11, 39]


def test_feedback_reaches_what_open_loop_misses_through_a_poor_camera_and_wrong_zeros():
    zeros = np.array([0.1, -0.1, -0.1, 0.05])
    blind = Rig(pulling(), False, zeros=zeros)
    assert blind.truth.values["miss"] > 0.015
    assert not blind.finding.success
    assert blind.finding.miss == pytest.approx(blind.truth.values["miss"], abs=0.002)
    live = Rig(pulling(), True, zeros=zeros, outliers=0.1, dropout=0.2, delay=0.08)
    assert live.truth.success
    assert live.finding.success, live.message
    assert not live.fault
    learned = live.run.controller.estimator.learned
    assert learned.tendon_friction == pytest.approx(0.15, abs=0.07)
    assert learned.springs / learned.mass == pytest.approx(1.2 / 0.8, abs=0.25)


def test_feedback_steers_a_spatial_tail_with_winches_and_motors():
    controller = pulling(Reach, SPATIAL, (3.0, 2.0, 0.5))
    assert not Rig(controller, False).truth.success
    live = Rig(controller, True)
    assert live.truth.success
    assert live.finding.success, live.message


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ({"rate": 0}, "unconfirmed, since the tip was not seen; the winches ended pulling with"),
        ({"lie": lambda time, place: place * (1 if time < 1.2 else np.nan)}, "not seen for"),
        ({"lie": lambda time, place: 1000 * place}, "the tip was not seen"),
        ({"outliers": 1.0}, "too scattered"),
        ({"lie": lambda time, place: pulling().task.point}, "the camera and the winches disagree"),
    ],
    ids=["none", "falls silent", "in millimetres", "only outliers", "stuck on the target"],
)
def test_a_reach_that_no_camera_confirms_is_no_success(camera, cause):
    rig = Rig(pulling(), False, Errors(), **camera)
    assert rig.truth.success
    assert not rig.finding.success
    assert cause in rig.message


def test_a_camera_that_drifts_away_winds_no_winch_far():
    rig = Rig(pulling(), True, lie=lambda time, place: place + np.array([-0.1, -0.1, 0]) * time)
    assert not rig.finding.success or rig.fault
    assert rig.peak < 0.7 * TAIL.tendons.tension_limits[0]


def test_a_blocked_tail_is_held_and_eased_before_a_winch_is_at_its_limit():
    wall = Box((math.copysign(0.045, pulling().task.target[0]), -0.2), size=(0.04, 0.4))
    rig = Rig(pulling(), True, things=(wall,))
    assert "something holds the tail or the winch back" in rig.fault
    assert not rig.finding.success
    assert rig.plant.latest.tensions[-1].max() < rig.peak < 0.85 * TAIL.tendons.tension_limits[0]


def test_a_winch_that_does_not_follow_is_a_fault():
    execution = Execution(pulling(), SETTINGS)
    with pytest.raises(StrayedError, match=r"winch_2 was .* past its target"):
        execution.check(1.5, execution.command.positions[-1, TAIL.driven] + (0, 1, 0, 0), SETTINGS)


def test_a_pose_is_confirmed_only_if_the_passive_joints_are_in_it():
    exact = Rig(pulling(Pose), True, Errors(angle_noise=0.001))
    assert exact.truth.success
    assert exact.finding.success, exact.message
    assert "unconfirmed: the passive joints' angles" in exact.message
    rubbing = Rig(pulling(Pose), False)
    assert not rubbing.truth.success
    assert not rubbing.finding.success
    assert rubbing.finding.miss == pytest.approx(rubbing.truth.values["angle_error"], abs=0.015)


def test_a_grip_is_felt_and_seen_and_a_hold_keeps_it():
    rig = Rig(wrapping(), False)
    assert rig.truth.success
    assert rig.finding.success, rig.message
    assert rig.finding.values["winding"] == pytest.approx(rig.truth.values["winding"], abs=0.15)
    assert "no sensor shows where the links touch" in rig.execution.no_feedback
    plant, observer = rig.plant, rig.observer
    link, squeeze = Link(plant, observer), plant.latest.tensions[-1].max()
    link.command(hold(SETTINGS, observer.angles, targets=observer.targets))
    link.wait(0.5)
    assert plant.latest.tensions[-1].max() == pytest.approx(squeeze, rel=0.3)
    assert shape_error(observer, plant) < 0.012
    assert math.dist(observer.things[0].point, plant.things[0].point) < wrapping().task.radius
    assert abs(observer.rates).max() < SETTINGS.rest_rate


def test_a_missing_branch_is_noticed():
    rig = Rig(wrapping(), False, true=wrapping().task.updated({"target": (-2, -2)}))
    assert not rig.finding.success
    assert "nothing resists the grip" in rig.message


@pytest.mark.parametrize("told", [True, False])
def test_the_observer_finds_the_pose_whoever_drives(told):
    plant = Plant(SimulatorParameters(TAIL, errors=HIDDEN, camera=Camera(outliers=0.1)))
    link = Link(plant, observer := Observer(TAIL))
    link.command(Trajectory.holding(observer.targets, 0.1))
    (link if told else plant).command(pulling().drive.trajectory)
    link.wait(2.5)
    assert math.dist(plant.latest.places[-1, -1], pulling().task.point) > 0.015
    assert shape_error(observer, plant) < 0.004


def test_a_lead_in_brings_the_winches_to_their_first_targets():
    execution, still = Execution(pulling(), SETTINGS), np.zeros(TAIL.dof)
    first = execution.command.positions[0]
    assert execution.lead_in(TAIL.hanging, still, first) == 0
    assert execution.lead_in(TAIL.hanging, still, first - 1.0) > 1
    with pytest.raises(InfeasibleError, match="another start pose"):
        execution.lead_in(TAIL.hanging + 0.5, still, first)


@pytest.mark.parametrize(
    "job",
    [
        lambda: Tracking(TAIL),
        lambda: TrackJudge(TAIL, 1.0),
        lambda: run_trial("track", 1, settings=SETTINGS),
        lambda: identify(TAIL, Plant(SimulatorParameters(TAIL))),
        lambda: Execution(pulling(), replace(SETTINGS, send="angles")),
    ],
    ids=["tracking", "its judge", "its trial", "identify", "send angles"],
)
def test_what_needs_every_joint_is_refused(job):
    with pytest.raises(InfeasibleError, match="a tail with tendons"):
        job()


@pytest.mark.slow
def test_the_trial_hides_springs_and_friction_and_compares_with_open_loop():
    (outcome,) = run_trial("reach", 1, settings=SETTINGS, seed=1)
    assert outcome.errors["springs"] == 0.2
    assert 0.1 <= outcome.errors["tendon_friction"] <= 0.2
    assert outcome.measured["miss"] < min(0.01, outcome.measured_open_loop["miss"])

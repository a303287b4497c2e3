"""Verdicts from the measured angles, against what the simulated tail truly did."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.arbitration.results import Code, UnavailableError
from swinglab.tail import Box, Custom, Reach, Strike, Suspend, Tail, Wrap, replay, search
from swinglab.tail.control.execution import Execution, StrayedError, hold
from swinglab.tail.control.judging import Finding, TrackJudge
from swinglab.tail.control.live import LiveController
from swinglab.tail.control.objectives import Tracking, objective_of
from swinglab.tail.control.smoothing import measured_motion
from swinglab.tail.control.supervision import Supervisor
from swinglab.tail.planning.poses import pose_task
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.closed_loop import run_blind, run_live
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.trial import run_trial, tally

SETTINGS = ControllerSearchParameters(workers=1)
NOISY = Errors(angle_noise=0.001)
REACH, STRIKE = Reach((0.8, 0.3)), Strike((0.8, 0.85))
WRAP, SUSPEND = Wrap((0.85, -0.1)), Suspend((0.5, 0.65))
POSE = pose_task(Tail(), (), "grip", "spline")


@cache
def found(task, tail=Tail()):
    return search(task, tail, workers=1).controller


def play(controller, true_task, errors=NOISY):
    """The finding on a controller that is played blind, and the plant's verdict."""
    settings = replace(SETTINGS, tail=controller.tail)
    plant = Plant(SimulatorParameters(controller.tail, errors=errors))
    plant.set_scene(true_task)
    execution = Execution(controller, settings)
    run_blind(plant, execution, settings)
    return execution.judge.finding(execution.command.sample(execution.duration)), plant.verdict


def watch(controller, seen=lambda time: True, period=0.01, task=None, noise=0.0, seed=0):
    """The finding on a controller's own simulated motion, of which only some states come."""
    execution = Execution(replace(controller, task=task or controller.task), SETTINGS)
    motion, random = replay(controller).motion, np.random.default_rng(seed)
    for time in filter(seen, np.arange(0, execution.duration + period, period)):
        angles = motion.angles[motion.since(time).start]
        execution.judge.observe(time, angles + random.normal(0, noise, angles.shape))
    return execution.judge.finding(execution.command.sample(execution.duration))


@pytest.mark.slow
@pytest.mark.parametrize("task", [REACH, STRIKE, POSE], ids=lambda task: task.kind)
def test_a_task_succeeds_only_if_it_was_done_and_the_miss_is_the_true_one(task):
    for errors, code in ((NOISY, Code.SUCCESS), (replace(NOISY, mass=0.4), Code.FAILED)):
        finding, truth = play(found(task), task, errors)
        assert (finding.result.code, truth.success) == (code, code is Code.SUCCESS)
        assert finding.miss == pytest.approx(truth.criteria[0].value, rel=0.1, abs=0.004)
        assert f"{finding.miss:.3g}" in finding.result.message


@pytest.mark.slow
@pytest.mark.parametrize(("task", "axes"), [(WRAP, 1), (SUSPEND, 1), (Wrap((0.7, -0.2, 0.45)), 2)])
def test_a_grip_fails_without_its_branch_or_on_one_that_is_elsewhere(task, axes):
    controller = found(task, Tail(axes=axes))
    finding, truth = play(controller, task)
    assert truth.success
    assert finding.success
    assert "unconfirmed: that the grip bore" in finding.result.message
    assert finding.values["winding"] == pytest.approx(truth.values["winding"], abs=0.4)
    for other in (None, replace(task, target=tuple(1.2 * task.point[: axes + 1]))):
        finding, _ = play(controller, other)
        assert ("passed through where the branch should be" in finding.result.message) == (
            not other
        )
        assert (finding.result.code, finding.miss > 0.02) == (Code.FAILED, True)


def test_a_grip_fails_if_nothing_resists_it_or_it_gives_way_or_drops_the_body():
    controller = found(WRAP)
    execution, motion = Execution(controller, SETTINGS), replay(controller).motion
    for time in np.arange(0, execution.duration, 0.01):
        execution.judge.observe(time, motion.angles[motion.since(time).start])
    unopposed = execution.judge.finding(Tail().holding_targets(motion.angles[-1]))
    assert "failed: nothing resists the grip" in unopposed.result.message

    for task, harder in ((WRAP, {"pull": 15.0}), (SUSPEND, {"body_mass": 3.0})):
        finding, truth = play(found(task), replace(task, **harder))
        assert (finding.success, truth.success) == (False, False)


def test_links_that_pass_through_an_obstacle_fail_a_task():
    execution = Execution(
        replace(found(REACH), obstacles=(Box((0.8, -0.5), size=(1, 0.1)),)), SETTINGS
    )
    run_blind(Plant(SimulatorParameters()), execution, SETTINGS)
    assert "obstacle penetration" in execution.judge.finding(Tail().hanging).result.message


def test_a_custom_task_must_follow_its_simulation_and_its_cost_is_unconfirmed():
    controller = replace(found(REACH), task=Custom(duration=2.0))
    assert "unconfirmed: its cost" in play(controller, None)[0].result.message
    assert not play(controller, None, Errors(mass=1.0))[0].success


@pytest.mark.parametrize(
    ("task", "seen"),
    [
        (REACH, lambda time: not 1.6 < time < 2.4),
        (REACH, lambda time: time < 1.9),
        (REACH, lambda time: time > 2.77),
        (STRIKE, lambda time: round(100 * time) % 10 == 0),
    ],
)
def test_what_the_encoders_did_not_see_is_unconfirmed(task, seen):
    assert watch(found(task)).success
    result = watch(found(task), seen).result
    assert (result.code, "it is unconfirmed" in result.message) == (Code.FAILED, True)


@pytest.mark.parametrize("period", [0.001, 0.1])
def test_a_reach_is_judged_at_any_rate_of_joint_states(period):
    assert watch(found(REACH), period=period).success


@pytest.mark.parametrize("lost", [0.0, 0.2])
def test_a_strike_is_confirmed_whichever_states_are_lost(lost):
    controller = found(Strike((0.5, 1.1)))
    speed = controller.task.judge(replay(controller).motion).values["speed"]
    for seed in range(5):
        random = np.random.default_rng(seed)
        finding = watch(controller, lambda _, random=random: random.random() >= lost)
        assert finding.success, finding.result.message
        # The tip gains 0.017 m/s in each step of the simulation.
        assert finding.values["speed"] == pytest.approx(speed, abs=0.05)
        assert finding.doubts["speed"] < 0.1


@pytest.mark.parametrize("period", [0.01, 0.02])
def test_noise_leaves_a_strike_little_doubt_and_no_less_than_its_error(period):
    controller = found(STRIKE)
    speed = watch(controller).values["speed"]
    findings = [watch(controller, period=period, noise=0.001, seed=s) for s in range(30)]
    errors = np.array([each.values["speed"] - speed for each in findings])
    doubts = np.array([each.doubts["speed"] for each in findings])
    assert doubts.max() < STRIKE.speed / 10  # That is the margin which feedback aims for.
    assert (errors > doubts).sum() <= 1


def test_a_miss_that_noise_could_hide_is_no_success():
    true_miss = watch(found(REACH)).miss
    finding = watch(found(REACH), noise=0.003)
    assert finding.success
    assert true_miss < finding.miss + finding.doubts["miss"]
    close = watch(found(REACH), task=replace(REACH, tolerance=1.01 * finding.miss), noise=0.003)
    assert close.result.code is Code.FAILED
    assert "unconfirmed, since noise leaves" in close.result.message


def test_smoothing_beats_one_sample_at_rest_and_knows_its_own_error():
    random = np.random.default_rng(1)
    times = np.cumsum(random.uniform(0.005, 0.015, 400))
    truth = np.outer(np.sin(8 * np.minimum(times, 2.0) ** 2 * np.pi / 64), np.ones(6))
    batch = measured_motion(Tail(), times, truth + random.normal(0, 0.003, truth.shape), times)
    errors, spread = batch.angles[..., 0] - truth, batch.angles[..., 1:].std(axis=2)
    assert errors[250:-30].std() < 0.001
    assert (errors / spread).std() == pytest.approx(1, abs=0.3)


def test_smoothing_mostly_keeps_a_small_slip_that_only_the_tip_shows():
    tail, times, hidden = Tail(), np.arange(0, 2, 0.01), 0
    truth = np.outer(np.interp(times, (1, 1.06), (0.003, 0)), np.ones(6))
    peak = tail.places(truth[100])[-1, 1]
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(0, 0.001, truth.shape)
        batch = measured_motion(tail, times, truth + noise, np.array([1, 1.01]), by_tip=True)
        heights = batch.places[0, -1, 1]
        hidden += heights[0] + 2.5 * heights[1:].std() < peak
    assert hidden <= 6  # The joints alone would hide 19.


@pytest.mark.parametrize("phase", [0.0, 0.003, 0.005, 0.008])
def test_a_switch_of_torque_leaves_doubt_even_without_noise(phase):
    times = np.arange(-0.5, 0.5, 0.01) + phase
    angles = np.outer(5 * np.maximum(times, 0) ** 2, np.ones(6))
    rates = measured_motion(Tail(), times, angles, np.array([0.0, 0.3])).rates[:, 0]
    assert 0.005 < abs(rates[0, 0]) < 2.5 * rates[0, 1:].std() < 0.1  # The true rate is 0.
    assert rates[1] == pytest.approx(3.0, abs=1e-3)


def track(offset, duration=8.0, seen=lambda time: True, lag=0.0) -> Finding:
    """The finding on a swinging tail, whose target is `offset(time)` from its tip."""
    tail, judge = Tail(), TrackJudge(Tail(), duration)
    for time in np.arange(0, duration + 0.01, 0.02):
        if seen(then := time - lag):
            judge.see(then, tail.places(np.full(6, 0.1 * then))[-1] + (offset(then), 0, 0))
        judge.observe(time, np.full(6, 0.1 * time))
    assert judge.over
    return judge.finding()


def test_tracking_is_judged_once_the_tip_could_catch_up_and_at_the_sightings_own_times():
    for lag in (0.0, 0.51, -0.05):
        finding = track(lambda time: 1.0 if time < 3 else 0.01, lag=lag)
        assert (finding.success, finding.miss) == (True, pytest.approx(0.01, abs=1e-3))
    assert "failed: rms error 3.6 m" in track(lambda time: 3.6, 3.0).result.message
    assert "final error" in track(lambda time: 0.07 * (time > 29), 30.0).result.message
    unseen = track(lambda time: 0.0, seen=lambda time: time < 3)
    assert (unseen.success, math.isnan(unseen.miss)) == (False, True)


@pytest.mark.parametrize("task", [WRAP, SUSPEND], ids=lambda task: task.kind)
def test_a_grip_is_refused_on_servos_that_are_sent_angles(task):
    with pytest.raises(InfeasibleError, match=f"a {task.kind} needs send: targets"):
        Execution(found(task), replace(SETTINGS, send="angles"))


def test_a_grip_keeps_the_bend_that_feedback_gave_it_and_may_stray_no_further():
    controller = found(WRAP)
    motion, bend = replay(controller).motion, np.array([0.5, -0.5, 0, 0, 0, 0])
    supervisor = Supervisor(0.0, Execution(controller, SETTINGS))
    live = LiveController(Tail(), objective_of(controller), 0.001, 0.0, Tail().hanging)
    supervisor.note(live.replan(0.03), live.estimator, sent=True)
    supervisor.leave_alone()

    def check(time, share):
        return supervisor.check(
            time, motion.angles[motion.since(time).start] + share * bend, SETTINGS
        )

    assert [check(1.2, 1), check(1.3, 0.5), check(1.4, 0)] == pytest.approx([0, 0, 0], abs=1e-9)
    with pytest.raises(StrayedError):
        check(1.9, 2)


def test_a_branch_that_may_have_begun_elsewhere_is_not_said_to_have_moved_less_than_it_did():
    for offset in 0.011 * np.exp(0.5j * np.pi * np.arange(4)):
        place = WRAP.place + offset
        finding, truth = play(found(WRAP), replace(WRAP, target=(place.real, place.imag)))
        assert finding.values["branch_shift"] > truth.values["branch_shift"] - 0.002


def test_a_fit_that_cannot_be_true_is_a_fault():
    late = Plant(SimulatorParameters(errors=Errors(delay=0.12)))
    run = run_live(late, objective_of(found(REACH)), replace(SETTINGS, tracking_limit=9), 2.0)
    assert "feedback's fit cannot be true" in run.fault


@pytest.mark.parametrize(("age", "cause"), [(0.0, "too busy"), (0.4, "states come 0.40 s after")])
def test_late_feedback_names_its_cause_and_only_a_controller_plays_on(age, cause):
    tail, objective = Tail(), Tracking(Tail())
    objective.target.see(0.0, REACH.point)
    live = LiveController(tail, objective, 0.001, 0.0, tail.hanging)
    tracking, playing = Supervisor(0.0), Supervisor(0.0, Execution(found(REACH), SETTINGS))
    for each in (tracking, playing):
        each.note(live.replan(0.03), live.estimator, sent=False, state_age=age)
    with pytest.raises(UnavailableError, match=cause):
        tracking.check(2.1, tail.hanging, SETTINGS)
    assert playing.check(2.1, replay(found(REACH)).motion.angles[-1], SETTINGS) < 0.01
    assert playing.summary.startswith("without feedback")
    assert cause in playing.summary
    with pytest.raises(StrayedError):
        playing.check(2.2, tail.hanging, SETTINGS)


def test_the_plant_gives_no_verdict_on_a_stop_and_judges_the_next_attempt():
    plant, command = Plant(SimulatorParameters()), Execution(found(WRAP), SETTINGS).command
    plant.set_scene(WRAP)
    for _ in range(2):  # The hold may come before the news of the stop, or after it.
        plant.command(hold(SETTINGS, plant.angles))
        plant.advance(0.1)
        if not plant.stopped:
            plant.stopped = True
            plant.call_off()
    plant.advance(5)
    assert plant.verdict is None
    plant.stopped = False
    plant.command(command.shifted(1.0), lead=1.0)
    plant.advance(4.9)
    assert plant.verdict is None
    plant.advance(0.2)
    assert plant.verdict.success


def test_a_trial_counts_the_successes_that_a_careless_verdict_would_claim(monkeypatch):
    def counts():
        return tally(list(run_trial("wrap", 3, "open", SETTINGS, None, 0, None, 2.0, 0.67)))

    assert counts() == {
        "impossible": 2,
        "successes": 1,
        "false_successes": 0,
        "detectable_false_successes": 0,
        "false_failures": 0,
    }
    monkeypatch.setattr(Finding, "success", True)
    monkeypatch.setattr(Execution, "check", lambda *_: 0.0)
    assert counts()["detectable_false_successes"] == 2
    for bad in ({"error_scale": 5.0}, {"impossible": 1.5}):
        with pytest.raises(InputError, match=next(iter(bad))):
            run_trial("reach", 1, **bad)

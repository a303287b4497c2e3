"""The batter's jobs under a real arbiter, on the simulated rig, with a clock that the test owns."""

import contextlib
import dataclasses
import json
import math
from collections import deque
from concurrent.futures import Future

import pytest

from swinglab import InfeasibleError, InputError, SwinglabError
from swinglab.arbitration.arbiter import DDS_DELAY, Arbiter
from swinglab.arbitration.results import CancelledError, Code, Result, UnavailableError
from swinglab.batter import Batter, BatterParameters, Outcome, SimulationParameters, State
from swinglab.batter.control import jobs
from swinglab.batter.control.state_machine import UNPOWERED
from swinglab.batter.control.verdict import SCORE_PATIENCE, Scorer
from swinglab.batter.estimation.shot_filter import QuestionedError, is_outlier
from swinglab.batter.simulation.simulated_rig import SimulatedRig

RIG = SimulationParameters(noisy=False, rate=200)
SHOT = [
    State.SET_START_ANGLE,
    State.WAITING_FOR_DROP,
    State.WAITING_FOR_POS,
    State.BATTING,
    State.DONE,
]
STARTS = ["prepare", "bat", "identify", "calibrate"]


class Bench:
    """Wires the parts as the node does. Slow work waits in `work` until the next step."""

    def __init__(self, rig=RIG, **changes):
        self.work, self.worker_is_free, self.loads_itself = deque(), True, True
        self.batter = Batter(BatterParameters().updated(changes), self.submit)
        self.rig, self.frozen_for, self.states = SimulatedRig(rig), 0.0, []
        self.arbiter = Arbiter("state_machine", lambda: self.rig.plant.time + self.frozen_for)
        self.scorer = Scorer(lambda: self.rig.plant.time + self.waited)
        self.runner, self.waited = jobs.JobRunner(self.arbiter, self.batter, self.scorer), 0.0
        self.step()

    def submit(self, function):
        self.work.append((function, future := Future()))
        return future

    def step(self):
        reading = self.rig.step()
        self.batter.see_rig(self.rig.status)
        self.arbiter.tick()
        self.drive, swing = self.batter.step(reading)
        if swing:
            self.rig.swing(swing)
        self.rig.drive(self.drive)
        if self.states[-1:] != [self.batter.state]:
            self.states.append(self.batter.state)
        while self.work and self.worker_is_free:
            function, future = self.work.popleft()
            future.set_result(function())
        self.runner.follow()

    def until(self, condition, seconds=60):
        end = self.rig.plant.time + seconds
        while not condition():
            assert self.rig.plant.time < end, f"stuck in {self.batter.state}: {self.batter.message}"
            self.runner.tick()
            self.step()

    def reach(self, state):
        self.until(lambda: self.batter.state is state)

    def start(self, name, height=1.0, spread=0.001, max_shots=20):
        """The running job, whose `results` are all that it has reported."""
        job = {
            "prepare": lambda: jobs.Preparing(self.batter, self.scorer, height),
            "bat": lambda: jobs.Batting(self.batter, self.scorer, height),
            "identify": lambda: jobs.Identifying(self.batter, self.scorer),
            "calibrate": lambda: jobs.Calibrating(
                self.batter, self.scorer, self.submit, spread, max_shots, lambda: self.loads_itself
            ),
        }[name]()
        job.results = []
        job.report = job.results.append
        self.arbiter.run(job)
        return job

    def power(self, name):
        job = self.start(name)
        self.until(lambda: any(self.drive.currents))
        return job

    def result(self, job):
        self.until(lambda: job.results)
        (result,) = job.results
        return result

    def landing(self):
        self.until(lambda: self.rig.plant.outcome)
        return self.rig.plant.outcome

    def shoot(self, height=1.0):
        job = self.start("bat", height)
        assert self.result(job).code is Code.SUCCESS
        return job.shot, self.landing()

    def await_score(self, job):
        self.until(lambda: job.step == jobs.SCORING)
        return job.shot, self.landing()

    def stays_off(self, seconds=1.0):
        end, drops = self.rig.plant.time + seconds, self.rig.plant.drops
        while self.rig.plant.time < end:
            self.runner.tick()
            self.step()
            if any(self.drive.currents) or self.drive.gate or self.batter.state not in UNPOWERED:
                return False
        return self.rig.plant.drops == drops

    def show(self, height, age=0.0):
        for _ in range(round(0.4 * RIG.rate)):
            self.batter.see_target(height, 0.2, age)
            self.step()


@pytest.fixture
def bench():
    return Bench()


def test_bat_hits_the_cameras_targets_through_the_five_states(bench):
    for number, height in enumerate((0.95, 1.3), 1):
        bench.show(height)
        assert bench.stays_off(0.1)
        bench.states.clear()
        job = bench.start("bat", None)
        while not job.results:
            bench.batter.see_target(height, 0.2)
            bench.runner.tick()
            bench.step()
        ((code, message),) = job.results
        assert code is Code.SUCCESS
        assert message.startswith(f"shot {number} was swung, but a hit is unconfirmed")
        assert (bench.states, job.plan.height) == (SHOT, pytest.approx(height))
        assert bench.landing().height == pytest.approx(height, abs=0.05)


def test_a_bat_whose_target_has_gone_drops_no_ball(bench):
    bench.show(1.0)
    job = bench.start("bat", None)
    bench.batter.see_target(None)
    code, message = bench.result(job)
    assert (code, "no target" in message, bench.batter.shots) == (Code.INFEASIBLE, True, [])
    assert bench.stays_off()


def test_prepare_holds_its_pose_until_fire(bench):
    job = bench.start("prepare")
    with pytest.raises(InfeasibleError, match="cannot fire in state SET_START_ANGLE"):
        bench.runner.fire()
    bench.until(lambda: bench.rig.plant.time > 5)
    assert (bench.batter.state, job.results) == (State.WAITING_FOR_DROP, [])
    assert bench.runner.fire() == "firing at 1.000 m"
    assert bench.result(job).code is Code.SUCCESS
    with pytest.raises(InfeasibleError, match="cannot fire in state DONE"):
        bench.runner.fire()


def test_bad_requests_are_refused_and_move_nothing(bench):
    for height, cause in [(None, "no target"), (9.0, "9"), (math.nan, "nan")]:
        with pytest.raises(SwinglabError, match=cause):
            bench.start("bat", height)
    for height, age, cause in [
        (1.0, -3600, "in the future"),
        (1.0, 6, "s old"),
        (1e308, 0, "cannot be true"),
    ]:
        bench.show(height, age)
        with pytest.raises(InfeasibleError, match=cause):
            bench.start("prepare", None)
    for limits in ({"spread": 0.0}, {"spread": math.nan}, {"max_shots": 0}, {"max_shots": 1001}):
        with pytest.raises(InputError, match=next(iter(limits))):
            bench.start("calibrate", **limits)
    assert bench.arbiter.commander is None
    assert bench.stays_off()


def test_a_refused_request_leaves_the_running_job_and_any_other_replaces_it(bench):
    sweep = bench.power("identify")
    for name in STARTS:
        with pytest.raises(InfeasibleError, match="SWEEPING"):
            bench.start(name)
    assert (bench.runner.running, sweep.results) == (sweep, [])
    bench.arbiter.cancel(sweep)
    started = [bench.start(name) for name in ("calibrate", "calibrate", "bat", "bat", "prepare")]
    assert [bench.result(job).code for job in started[:-1]] == [Code.REPLACED] * 4
    bench.arbiter.cancel(started[-2])
    bench.until(lambda: bench.rig.plant.time > 5)
    assert (bench.batter.state, bench.batter.shots) == (State.WAITING_FOR_DROP, [])


def freeze(bench, seconds):
    bench.frozen_for += seconds


RESET = Result(Code.CANCELLED, "the simulator was reset")
ENDINGS = {
    "cancelled": (lambda bench, job: bench.arbiter.cancel(job), Code.CANCELLED, State.IDLE),
    "by hand": (lambda bench, _: bench.arbiter.stop("by hand"), Code.CANCELLED, State.IDLE),
    "reset": (lambda bench, _: bench.arbiter.fault(RESET), Code.CANCELLED, State.IDLE),
    "disarmed": (lambda bench, _: bench.rig.arm(False), Code.FAILED, State.FAULT),
    "stalled": (lambda bench, _: freeze(bench, 2), Code.UNAVAILABLE, State.FAULT),
}


@pytest.mark.parametrize("cause", ENDINGS)
def test_every_job_ends_once_with_its_cause_and_nothing_starts_again(bench, cause):
    end, code, state = ENDINGS[cause]
    for name in STARTS:
        job = bench.power(name)
        end(bench, job)
        assert bench.stays_off(0.2)
        bench.arbiter.resume()
        bench.rig.arm(True)
        assert bench.stays_off(DDS_DELAY if cause == "stalled" else 0.2)
        result = bench.result(job)
        assert (result.code, cause in result.message, bench.batter.state) == (code, True, state)
        bench.runner.clear_fault()
    assert bench.stays_off()
    assert not bench.batter.shots


def test_a_fault_that_is_cleared_at_once_still_ends_the_job(bench):
    job = bench.power("bat")
    bench.rig.arm(False)
    bench.batter.see_rig(bench.rig.status)
    bench.runner.clear_fault()
    assert job.results == [(Code.FAILED, "the rig was disarmed")]


@pytest.mark.parametrize("state", SHOT[:-1])
def test_a_stop_before_the_swing_is_for_good_and_refuses_all_until_resume(bench, state):
    job = bench.start("bat")
    bench.reach(state)
    bench.arbiter.stop("by hand")
    assert job.results == [(Code.CANCELLED, "by hand, and the motors are off")]
    for request in [bench.runner.fire, *(lambda name=name: bench.start(name) for name in STARTS)]:
        with pytest.raises(CancelledError, match="stopped until `resume`: by hand"):
            request()
    bench.arbiter.resume()
    assert bench.stays_off()
    assert not any(shot.is_complete for shot in bench.batter.shots)
    assert bench.shoot()[1].height == pytest.approx(1.0, abs=0.05)


def test_a_short_stall_keeps_the_pose_but_refuses_a_fire_that_waited(bench):
    job = bench.start("prepare")
    bench.reach(State.WAITING_FOR_DROP)
    freeze(bench, 1.2)
    with pytest.raises(UnavailableError, match=r"was stalled for 1\.2 s"):
        bench.runner.fire()
    bench.until(lambda: not bench.arbiter.recovering)
    assert (bench.batter.state, job.results) == (State.WAITING_FOR_DROP, [])
    bench.runner.fire()
    assert bench.result(job).code is Code.SUCCESS


@pytest.mark.slow
def test_identify_lasts_until_its_fit_is_saved_and_fails_if_it_cannot_be(tmp_path):
    file = tmp_path / "kept" / "calibration.json"
    bench = Bench(calibration_file=str(file), log_folder=str(tmp_path))
    job, bench.worker_is_free = bench.start("identify"), False
    bench.reach(State.DONE)
    assert bench.stays_off()
    assert not job.results
    bench.worker_is_free = True
    code, message = bench.result(job)
    assert (code, "shoulder" in message) == (Code.SUCCESS, True)
    fit = json.loads(file.read_text())["fit"]
    assert fit["shoulder"]["torque_per_amp"] == pytest.approx(0.72, rel=0.1)
    assert len(list(tmp_path.glob("*/sweep-1.csv"))) == 1

    file.parent.rename(tmp_path / "away")
    file.parent.write_text("a file in the folder's place")
    for name in ("identify", "calibrate"):
        code, message = bench.result(bench.start(name))
        assert (code, "not saved yet" in message) == (Code.FAILED, True)


def test_the_camera_never_overrules_a_person_and_its_outliers_are_questioned(bench):
    shot, outcome = bench.shoot()
    with pytest.raises(QuestionedError):
        bench.runner.score(shot, Outcome(height=7.0))
    bench.runner.score(shot, "too dark")
    bench.runner.score(shot, Outcome(height=1.02, uncertainty=0.01))
    assert bench.batter.shots[-1].tracked
    assert "in place of the camera's" in bench.batter.report_hit(outcome)
    bench.runner.score(shot, Outcome(height=1.03))
    assert (bench.batter.shots[-1].outcome, bench.batter.shots[-1].tracked) == (outcome, False)
    with pytest.raises(InfeasibleError, match="reported already"):
        bench.batter.report_hit(outcome)


def test_a_calibration_shoots_until_the_rig_is_known(bench):
    wanted = 0.8 * bench.batter.next_calibration_shot()[1]
    job = bench.start("calibrate", spread=wanted)
    while not job.results:
        bench.runner.score(*bench.await_score(job))
        bench.step()
        bench.step()
    assert (job.results[0].code, job.spread <= wanted) == (Code.SUCCESS, True)
    assert job.shots == len(bench.batter.shots) == bench.batter.calibration.reports > 0
    again = bench.start("calibrate", spread=wanted)
    assert (bench.result(again).code, again.shots) == (Code.SUCCESS, 0)


def test_a_stop_between_shots_ends_the_calibration_and_a_late_score_starts_nothing(bench):
    job = bench.start("calibrate")
    score = bench.await_score(job)
    bench.arbiter.stop("by hand")
    assert (bench.result(job).code, job.shots) == (Code.CANCELLED, 1)
    bench.arbiter.resume()
    bench.runner.score(*score)
    assert bench.stays_off()
    assert bench.batter.calibration.reports == 1


def test_a_choice_that_is_made_after_a_stop_starts_nothing(bench):
    job = bench.start("calibrate")
    bench.arbiter.stop("by hand")
    bench.arbiter.resume()
    assert bench.stays_off()
    assert (bench.result(job).code, job.shots) == (Code.CANCELLED, 0)


def test_on_a_real_rig_the_arm_hangs_unpowered_until_each_shot_is_asked_for(bench):
    earlier, bench.loads_itself = bench.shoot(), False
    job = bench.start("calibrate", max_shots=1)
    with pytest.raises(InfeasibleError, match="the calibration is choosing"):
        bench.runner.fire()
    assert bench.stays_off()
    assert job.step == jobs.LOADING

    spread = job.spread
    bench.runner.score(*earlier)
    bench.rig.arm(False)  # as whoever loads the ball may do
    assert bench.stays_off(0.1)
    assert (job.step, job.spread < spread) == (jobs.LOADING, True)
    with pytest.raises(InfeasibleError, match="not armed"):
        bench.runner.fire()
    bench.rig.arm(True)
    bench.step()

    assert "calibrating with a shot" in bench.runner.fire()
    with pytest.raises(InfeasibleError, match="the calibration is shooting"):
        bench.runner.fire()
    bench.runner.score(*bench.await_score(job))
    code, message = bench.result(job)
    assert (code, job.shots, "not by 0.001 m" in message) == (Code.FAILED, 1, True)
    assert bench.batter.shots[-1].tracked


def test_a_calibration_believes_a_lone_outlier_only_while_the_rig_is_unknown():
    bench = Bench(RIG.updated({"errors.release_delay": 0.06}))
    job = bench.start("calibrate", max_shots=7)
    shot, outcome = bench.await_score(job)
    assert is_outlier(bench.batter.plan, outcome)
    bench.runner.score(shot, outcome)
    for _ in range(5):
        bench.until(lambda: job.step != jobs.SCORING)
        bench.runner.score(*bench.await_score(job))
    bench.until(lambda: job.step != jobs.SCORING)
    shot, outcome = bench.await_score(job)
    with pytest.raises(QuestionedError):
        bench.runner.score(shot, Outcome(height=outcome.height + 1))
    assert (bench.result(job).code, bench.batter.calibration.reports) == (Code.FAILED, 6)


def test_three_unscored_shots_in_a_row_fail_a_calibration(bench):
    job = bench.start("calibrate")
    for is_scored in (False, True, False, False, False):
        shot, outcome = bench.await_score(job)
        bench.runner.score(shot - 1, "an earlier shot")
        bench.runner.follow()
        assert job.step == jobs.SCORING
        bench.runner.score(shot, outcome if is_scored else "too dark")
        bench.step()
    assert (job.results, job.shots) == ([(Code.FAILED, "3 shots went unscored: too dark")], 5)
    assert bench.stays_off()


@pytest.mark.parametrize("is_back", [False, True])
def test_a_calibration_finishes_its_swing_but_awaits_no_score_from_a_dead_tracker(bench, is_back):
    job = bench.start("calibrate")
    bench.reach(State.BATTING)
    bench.runner.watch_camera("ball_tracker has exited")
    if is_back:
        bench.runner.follow()
        bench.runner.watch_camera("")
    result = bench.result(job)
    assert result == (Code.UNAVAILABLE, "no shot can be scored, as ball_tracker has exited")
    assert (job.shots, bench.batter.shots[-1].is_complete) == (1, True)


MOVED = "the camera has moved"


def test_a_calibration_neither_starts_nor_drops_a_ball_with_a_faulty_camera(bench):
    job = bench.power("calibrate")
    bench.runner.watch_camera(MOVED)
    assert bench.result(job) == (Code.UNAVAILABLE, f"no shot can be scored, as {MOVED}")
    with pytest.raises(UnavailableError, match=MOVED):
        bench.start("calibrate")
    assert (bench.stays_off(), bench.batter.state, bench.batter.shots) == (True, State.IDLE, [])


def test_whoever_loads_may_cover_the_camera_which_only_holds_back_the_shot(bench):
    bench.loads_itself = False
    job = bench.start("calibrate")
    bench.runner.watch_camera(MOVED, may_be_covered=True)
    bench.until(lambda: job.step == jobs.LOADING)
    with pytest.raises(UnavailableError, match=MOVED):
        bench.runner.fire()
    bench.runner.watch_camera("")
    bench.runner.fire()
    bench.runner.score(*bench.await_score(job))
    bench.step()
    assert (job.results, bench.batter.calibration.reports) == ([], 1)
    bench.until(lambda: job.step == jobs.LOADING)
    bench.runner.watch_camera("the camera is silent")
    assert bench.result(job).code is Code.UNAVAILABLE


def test_a_score_is_not_learned_if_the_camera_was_knocked_at_any_time_in_the_shot(bench):
    job = bench.start("bat")
    bench.reach(State.BATTING)
    for fault in (MOVED, ""):
        bench.runner.watch_camera(fault)
    assert bench.result(job) == (Code.FAILED, f"shot 1 is unconfirmed: {MOVED}")
    bench.runner.score(1, Outcome(height=1.05, uncertainty=0.008))
    bench.step()
    assert bench.batter.message == f"shot 1 is not scored: {MOVED}"
    assert (bench.batter.shots[-1].outcome, bench.batter.calibration.reports) == (None, 0)


def test_bat_waits_for_the_camera_and_succeeds_only_if_that_shows_a_hit(bench):
    bench.runner.watch_camera("")
    for score, code, words in [
        (Outcome(height=1.03, uncertainty=0.01), Code.SUCCESS, "hit: arrived at 1.030"),
        (Outcome(height=0.85, uncertainty=0.01), Code.FAILED, "0.150 m low"),
        (Outcome(height=1.09, uncertainty=0.01), Code.FAILED, "too near"),
        (Outcome(height=7.0), Code.FAILED, "6.000 m high"),
        (Outcome(contact=False), Code.FAILED, "missed: no contact"),
        ("too dark", Code.FAILED, "unconfirmed: too dark"),
        (None, Code.FAILED, "no score within"),
    ]:
        job = bench.start("bat")
        bench.reach(State.DONE)
        assert (bench.stays_off(0.1), job.results) == (True, [])
        if score is None:
            bench.waited += SCORE_PATIENCE
        else:
            with contextlib.suppress(QuestionedError):
                bench.runner.score(job.shot, score)
        result = bench.result(job)
        assert (result.code, words in result.message) == (code, True), result.message


def test_the_encoders_fail_a_swing_that_has_grown_weak_but_not_one_that_was_learned(tmp_path):
    file = str(tmp_path / "rig.json")
    weak = {"errors.torque": (-0.1, -0.2), "noisy": True}
    bench = Bench(RIG.updated(weak), calibration_file=file)
    for _ in range(4):
        bench.result(bench.start("bat"))
        bench.batter.report_hit(bench.landing(), confirm=True)
        bench.step()
    assert Bench(RIG.updated(weak), calibration_file=file).shoot()[1].height == pytest.approx(
        1.0, abs=0.1
    )
    bench = Bench(RIG.updated(weak | {"errors.torque": (-0.1, -0.4)}), calibration_file=file)
    code, message = bench.result(bench.start("bat"))
    assert (code, "by the encoders, the elbow swung with" in message) == (Code.FAILED, True), (
        message
    )
    assert (bench.landing().height or 0) < 0.7


def test_the_encoders_show_a_swing_that_the_computer_started_late():
    bench = Bench(timing="computer")
    job = bench.start("bat")
    bench.reach(State.BATTING)
    due = bench.rig.plant.time + job.plan.delay
    bench.until(lambda: bench.rig.plant.time > due - 0.01)
    for _ in range(round(0.06 * RIG.rate)):  # The rig runs on while the computer is held up.
        bench.rig.step()
    code, message = bench.result(job)
    assert (code, "ms late" in message) == (Code.FAILED, True), message
    assert (bench.landing().height or 0) < 0.8


@pytest.mark.parametrize("loads_itself", [False, True])
def test_a_rig_that_a_person_loads_does_not_hold_its_pose_for_ever(loads_itself):
    bench = Bench(**{"timeouts.idle": 2})
    bench.rig.status = dataclasses.replace(bench.rig.status, loads_itself=loads_itself)
    job = bench.start("prepare")
    bench.reach(State.WAITING_FOR_DROP)
    end = bench.rig.plant.time + 2
    bench.until(lambda: job.results or bench.rig.plant.time > end + 0.1)
    assert bench.rig.plant.time > end
    assert bench.batter.wants_disarming == bool(job.results) == (not loads_itself)
    if not loads_itself:
        assert "no `fire` came within 2 s" in job.results[0].message
        assert bench.stays_off(0.1)
        bench.rig.arm(False)
        bench.step()
        assert not bench.batter.wants_disarming

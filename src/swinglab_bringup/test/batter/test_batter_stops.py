"""Stop means stop, and what was acknowledged is kept: the batter's controller on its simulator."""

import json
import math
import os
import signal

import pytest
from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from swinglab_msgs.action import Bat, Identify
from swinglab_msgs.msg import BatterState, ErrorCode, ShotOutcome, Target
from swinglab_msgs.srv import PrepareShot, ReportHit
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE, UnavailableError

LONG = 240
GOAL = Bat.Goal(height=1.0)


class Rig:
    def __init__(self, graph, folder):
        self.file = folder / "kept" / "calibration.json"
        timing = {"lockstep": True, "use_sim_time": True, "speed": 4}
        self.machine = graph.node(
            "batter_state_machine",
            calibration_file=self.file,
            log_folder=folder,
            **timing,
            **{"target.max_age": 4},
        )
        graph.node("batter_simulator", **timing)
        self.client = graph.client("batter")
        self.joints = self.client.watch(JointState, "joint_states")
        self.state = self.client.watch(BatterState, "state", LATCHED)
        self.outcomes = self.client.watch(ShotOutcome, "outcome", RELIABLE, keep=10)
        self.state.wait(lambda state: state.armed, LONG)

    def let_pass(self, seconds):
        """The joints, once the rig has run for this long."""
        self.joints.messages.clear()
        end = to_seconds(self.joints.wait().header.stamp) + seconds
        return self.joints.wait(lambda joints: to_seconds(joints.header.stamp) > end, LONG)

    def is_unpowered(self):
        return max(map(abs, self.let_pass(0.3).effort)) < 1e-6

    def bat(self, goal=GOAL):
        result = self.client.send(Bat, "bat", goal).result(LONG)
        assert result.error_code == ErrorCode.SUCCESS, result.message
        return result.shot

    def report(self, outcome):
        request = ReportHit.Request(outcome=outcome, confirm=True)
        return self.client.call(ReportHit, "report_hit", request, LONG)

    def shoot(self):
        shot = self.bat()
        return self.outcomes.wait(lambda outcome: outcome.shot == shot, LONG)

    def saved(self):
        return json.loads(self.file.read_text())


@pytest.fixture(scope="module")
def running(shared_graph, tmp_path_factory):
    return Rig(shared_graph, tmp_path_factory.mktemp("rig"))


@pytest.fixture
def rig(running):
    running.client.call(SetBool, "arm", SetBool.Request(data=True))
    for service in ("stop", "reset"):
        running.client.call(Trigger, service)
    running.let_pass(0.1)
    assert running.client.call(Trigger, "clear_fault").success
    return running


STARTS = {
    "bat": (Bat, GOAL),
    "identify": (Identify, Identify.Goal()),
    "prepare": (PrepareShot, PrepareShot.Request(height=1.0)),
}
STOPS = {
    "stop": (Trigger, Trigger.Request()),
    "bat/_action/cancel_goal": (CancelGoal, CancelGoal.Request()),
    "reset": (Trigger, Trigger.Request()),
    "arm": (SetBool, SetBool.Request(data=False)),
}


@pytest.mark.parametrize(
    ("start", "stop"),
    [*(("bat", stop) for stop in STOPS), ("identify", "stop"), ("prepare", "stop")],
)
def test_nothing_that_was_sent_before_a_stop_starts_after_it(rig, sender, start, stop):
    client = rig.client
    begin, end = sender(client, STARTS[start][0], start), sender(client, STOPS[stop][0], stop)
    shots = rig.state.wait().shots
    for _ in range(5):
        answers = [begin(STARTS[start][1]), end(STOPS[stop][1])]
        client.wait_until(lambda: all(each.done() for each in answers), "both answers")  # noqa: B023
        client.call(SetBool, "arm", SetBool.Request(data=True))
        assert rig.is_unpowered()
        client.call(Trigger, "clear_fault")
    assert rig.state.wait().shots == shots
    assert client.call(PrepareShot, "prepare", STARTS["prepare"][1]).success
    assert not rig.is_unpowered()


def test_a_stalled_state_machine_refuses_what_waited_for_it(rig, frozen):
    with frozen(rig.machine.pid), pytest.raises(UnavailableError, match="dead or frozen"):
        rig.client.send(Bat, "bat", GOAL)
    rig.machine.wait_for("state_machine was stalled")
    assert rig.is_unpowered()
    assert rig.bat()


def test_a_fault_is_an_error_on_diagnostics(rig):
    health = rig.client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    rig.client.call(PrepareShot, "prepare", STARTS["prepare"][1])
    rig.client.call(SetBool, "arm", SetBool.Request(data=False))
    (status,) = health.wait(lambda array: "FAULT" in array.status[0].message).status
    assert (status.level, status.name) == (
        DiagnosticStatus.ERROR,
        "batter/state_machine: controller",
    )


@pytest.mark.parametrize(
    ("height", "age", "refusal"),
    [(1.0, -3600, "in the future"), (1.0, 6, "s old"), (1e308, 0, "cannot be true"), (1.0, 0, "")],
)
def test_only_a_fresh_and_plausible_target_counts(rig, height, age, refusal):
    rig.let_pass(age * (age > 0))
    for _ in range(10):
        stamp = to_seconds(rig.let_pass(0.05).header.stamp) - age
        seen = Target(header=header(stamp), status=Target.FOUND, height=height, diameter=0.2)
        rig.client.publish("target", seen)
    answer = rig.client.call(PrepareShot, "prepare")
    assert (answer.success, refusal in answer.message) == (not refusal, True), answer.message


def test_a_ball_is_credited_to_the_shot_that_dropped_it(rig):
    first, second = rig.shoot(), rig.bat(Bat.Goal(height=1.4))
    assert rig.report(first).message.startswith(f"shot {second - 1}: ")
    assert "reported already" in rig.report(first).message
    assert "no shot 999" in rig.report(ShotOutcome(height=1.0, shot=999)).message
    assert rig.report(ShotOutcome(height=1.4)).message.startswith(f"shot {second}: ")


def test_a_report_is_saved_before_it_is_answered_or_else_saved_later(rig):
    assert rig.report(rig.shoot()).success
    reports = rig.saved()["reports"]
    assert rig.client.call(Trigger, "undo_report", timeout=LONG).success
    assert rig.saved()["reports"] == reports - 1

    outcome, folder = rig.shoot(), rig.file.parent
    away = folder.rename(folder.with_name("away"))
    folder.write_text("a file in the folder's place")
    answer = rig.report(outcome)
    assert (answer.success, "not saved yet" in answer.message) == (False, True)
    folder.unlink()
    away.rename(folder)
    rig.client.wait_until(lambda: rig.saved()["reports"] == reports, "the next attempt")


def test_ctrl_c_keeps_a_sweep_whose_fit_is_under_way(rig):
    assert not rig.file.exists() or not rig.saved()["fit"]
    rig.client.send(Identify, "identify", Identify.Goal())
    rig.state.wait(lambda state: state.state == "SWEEPING", LONG)
    assert rig.state.wait(lambda state: state.state == "DONE", LONG).busy
    os.kill(rig.machine.pid, signal.SIGINT)
    assert rig.machine.wait() == 0
    assert math.isclose(rig.saved()["fit"]["shoulder"]["torque_per_amp"], 0.72, rel_tol=0.1)

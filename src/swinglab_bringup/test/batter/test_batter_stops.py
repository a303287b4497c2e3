"""Stop holds, and what was acknowledged is kept: the state machine and its simulator, alone."""

import json
import math
import os
import signal
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from swinglab_msgs.action import Bat, Calibrate, Identify
from swinglab_msgs.msg import BatterState, ErrorCode, RigStatus, ShotOutcome, Target
from swinglab_msgs.srv import PrepareShot, ReportHit
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE, UnavailableError

LONG = 120
LONG_FREEZE = 4.0
"""Longer than DDS_DELAY, for which a node distrusts requests after a stall."""
TIMING = {"lockstep": True, "use_sim_time": True, "speed": 10}
GOAL, POSE = Bat.Goal(height=1.0), PrepareShot.Request(height=1.0)
GOALS = {
    "bat": (Bat, GOAL),
    "identify": (Identify, Identify.Goal()),
    "calibrate": (Calibrate, Calibrate.Goal()),
}


class Rig:
    def __init__(self, graph, folder):
        self.graph, self.file = graph, folder / "kept" / "calibration.json"
        files = {"calibration_file": self.file, "log_folder": folder}
        self._parameters = {
            # At ten times the speed, this still leaves half a second from `bat` to the drop.
            "state_machine": files | {"hold.settle_time": 5, "timeouts.idle": 2},
            "simulator": {"rate": 100, "noisy": False},
        }
        self.nodes = {}
        self.start(*self._parameters)

    def start(self, *names):
        """Start nodes, and a new client, which has never known those that died."""
        if self.nodes:
            self.client.close()
        for name in names:
            self.nodes[name] = self.graph.node(f"batter_{name}", **TIMING, **self._parameters[name])
        self.client = client = self.graph.client("batter")
        self.joints = client.watch(JointState, "joint_states")
        self.state = client.watch(BatterState, "state", LATCHED)
        self.outcomes = client.watch(ShotOutcome, "outcome", RELIABLE, keep=10)
        self.let_pass(0.3)
        self.await_signs(lambda sign: not sign.recovering)  # A slow start can count as a stall.

    def kill(self, name):
        os.kill(self.nodes[name].pid, signal.SIGKILL)
        self.nodes[name].wait()

    def let_pass(self, seconds):
        """The joints, once the rig has run for this long."""
        self.joints.messages.clear()
        end = to_seconds(self.joints.wait(timeout=LONG).header.stamp) + seconds
        return self.joints.wait(lambda joints: to_seconds(joints.header.stamp) > end, LONG)

    def is_unpowered(self):
        return max(map(abs, self.let_pass(0.3).effort)) < 1e-6

    def reach(self, name):
        return self.state.wait(lambda state: state.state == name, LONG)

    def answer(self, future):
        self.client.wait_until(future.done, "an answer")
        return future.result()

    def call(self, name):
        answer = self.client.call(Trigger, name, timeout=LONG)
        assert answer.success, answer.message

    def arm(self, on=True):
        return self.client.call(SetBool, "arm", SetBool.Request(data=on))

    def resume(self):
        self.call("resume")
        self.await_stop(False)

    def await_signs(self, wanted):
        def both():
            return all(sign and wanted(sign) for sign in map(self.client.peers.sign, self.nodes))

        self.client.wait_until(both, "the right sign from both nodes", LONG)

    def await_stop(self, stopped):
        self.await_signs(lambda sign: (sign.state == "stopped") == stopped)

    def hold_pose(self):
        answer = self.client.call(PrepareShot, "prepare", POSE)
        assert answer.success, answer.message
        self.reach("WAITING_FOR_DROP")
        assert not self.is_unpowered()

    def operate(self, command):
        words = "-m", "swinglab_nodes.operate", "batter", command, "--json"
        process = self.graph.start(sys.executable, *words)
        self.client.wait_until(lambda: process.status is not None, "operate", LONG)
        assert process.wait() == 0, process.output
        return json.loads(process.output[process.output.index("{") :])

    def assert_refuses_all(self, reason):
        client = self.client
        results = [client.send(kind, n, goal).result(LONG) for n, (kind, goal) in GOALS.items()]
        assert {result.error_code for result in results} == {ErrorCode.CANCELLED}
        answers = client.call(PrepareShot, "prepare", POSE), client.call(Trigger, "fire")
        for answer in (*answers, self.arm()):
            assert not answer.success
            results.append(answer)
        for result in results:
            assert f"stopped until `resume`: {reason}" in result.message
        assert self.is_unpowered()

    def bat(self, goal=GOAL):
        result = self.client.send(Bat, "bat", goal).result(LONG)
        assert result.error_code == ErrorCode.SUCCESS, result.message
        return result.shot

    def report(self, outcome):
        request = ReportHit.Request(outcome=outcome, confirm=True)
        return self.client.call(ReportHit, "report_hit", request, LONG)

    def saved(self):
        return json.loads(self.file.read_text())


@pytest.fixture(scope="module")
def rig(shared_graph, tmp_path_factory):
    """Each test leaves it armed and at rest, and the last one ends it."""
    return Rig(shared_graph, tmp_path_factory.mktemp("rig"))


def test_nothing_that_was_sent_just_before_a_stop_swings(rig, sender):
    client = rig.client
    stop = sender(client, Trigger, "stop")
    for name, (kind, request) in (GOALS | {"prepare": (PrepareShot, POSE)}).items():
        send = sender(client, kind, name)
        for _ in range(5):
            answers = send(request), stop(Trigger.Request())
            taken, stopped = map(rig.answer, answers)
            assert stopped.success
            if name in GOALS:
                assert rig.answer(taken.get_result_async()).result.error_code == ErrorCode.CANCELLED
            rig.resume()
            assert rig.is_unpowered()
    assert not rig.reach("IDLE").shots


def test_a_stop_outlives_each_node_and_resuming_starts_nothing(rig):
    rig.hold_pose()
    assert rig.operate("stop")["answers"]["state_machine"] == "stopped"
    rig.await_stop(True)
    rig.assert_refuses_all(reason := "the operator pressed Stop")
    for name in ("state_machine", "simulator"):
        rig.kill(name)
        rig.start(name)
        rig.assert_refuses_all(reason)
    assert rig.operate("resume")["success"]
    rig.await_stop(False)
    assert rig.is_unpowered()
    assert not rig.reach("IDLE").shots


def test_without_the_state_machine_a_stop_disarms_the_rig(rig):
    health = rig.client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    assert rig.arm().success
    rig.hold_pose()
    rig.kill("state_machine")
    assert rig.operate("stop")["answers"] == {"state_machine": "no answer", "rig": "disarmed"}
    assert not rig.client.watch(RigStatus, "rig_status", LATCHED).wait().armed
    assert "stopped until `resume`" in rig.arm().message
    rig.nodes["simulator"].wait_for("/batter/drive has been silent")
    health.wait(lambda array: "drive has been silent" in array.status[0].message)
    rig.start("state_machine")
    rig.assert_refuses_all("the operator pressed Stop")
    rig.resume()
    assert not rig.reach("IDLE").armed
    assert rig.arm().success
    rig.state.wait(lambda state: state.armed)


def test_a_frozen_state_machine_refuses_what_waited_for_it(rig, frozen, sender):
    client, machine = rig.client, rig.nodes["state_machine"]
    bat, prepare = sender(client, Bat, "bat"), sender(client, PrepareShot, "prepare")
    fire = sender(client, Trigger, "fire")
    with frozen(machine.pid):
        end, goals = time.monotonic() + LONG_FREEZE, [bat(GOAL)]
        client.wait_until(lambda: time.monotonic() > end, "the end of the freeze")
        goals.append(bat(GOAL))
        answers = [prepare(POSE)]
    results = [rig.answer(rig.answer(goal).get_result_async()).result for goal in goals]
    assert {result.error_code for result in results} == {ErrorCode.UNAVAILABLE}
    machine.wait_for("takes requests again")
    assert rig.is_unpowered()

    rig.hold_pose()
    recoveries = machine.output.count("takes requests again")
    with frozen(machine.pid):
        answers.append(fire(Trigger.Request()))
        with pytest.raises(UnavailableError, match="dead or frozen"):
            client.send(Bat, "bat", GOAL)
    for news in (*results, *map(rig.answer, answers), rig.reach("FAULT")):
        assert "state_machine was stalled" in news.message
    rig.call("clear_fault")
    machine.wait_for("takes requests again", recoveries + 1)
    assert rig.is_unpowered()
    assert not rig.reach("IDLE").shots


def test_a_cancel_a_reset_or_disarming_ends_a_goal_but_does_not_latch(rig):
    client = rig.client
    health = client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
    for end, code, cause in [
        (lambda sweep: sweep.cancel(), ErrorCode.CANCELLED, "cancelled"),
        (lambda _: rig.call("reset"), ErrorCode.CANCELLED, "reset"),
        (lambda _: rig.arm(False), ErrorCode.FAILED, "disarmed"),
    ]:
        sweep = client.send(Identify, "identify", Identify.Goal())
        rig.reach("SWEEPING")
        assert "SWEEPING" in client.send(Bat, "bat", GOAL).result(LONG).message
        end(sweep)
        result = sweep.result(LONG)
        assert (result.error_code, cause in result.message) == (code, True), result.message
        assert rig.is_unpowered()
    (status,) = health.wait(lambda array: "FAULT: the rig" in array.status[0].message).status
    assert status.level == DiagnosticStatus.ERROR
    assert status.name == "batter/state_machine: controller"
    assert rig.arm().success
    rig.state.wait(lambda state: state.armed and state.state == "FAULT")
    rig.call("clear_fault")
    assert not rig.reach("IDLE").shots

    stamp = to_seconds(rig.let_pass(0).header.stamp) + 3600
    seen = Target(header=header(stamp), status=Target.FOUND, height=1.0, diameter=0.2)
    for _ in range(10):  # As a camera would, since `target` is best effort.
        client.publish("target", seen)
        rig.let_pass(0.1)
    assert "in the future" in client.call(PrepareShot, "prepare").message


def test_a_pose_that_nobody_fires_disarms_a_rig_that_a_person_loads(rig):
    statuses = rig.client.node.create_publisher(RigStatus, "rig_status", LATCHED)
    rig.client.wait_until(statuses.get_subscription_count, "the state machine", LONG)
    rig.hold_pose()
    statuses.publish(RigStatus(armed=True, times_swings=True, loads_itself=False))
    assert "no `fire` came" in rig.reach("FAULT").message
    rig.state.wait(lambda state: not state.armed, LONG)
    rig.client.node.destroy_publisher(statuses)
    assert rig.is_unpowered()
    assert rig.arm().success
    rig.state.wait(lambda state: state.armed, LONG)
    rig.call("clear_fault")


def test_reports_are_saved_before_their_answer_and_ctrl_c_keeps_a_sweep(rig):
    client, shot = rig.client, rig.bat()
    first = rig.outcomes.wait(lambda outcome: outcome.shot == shot, LONG)
    assert rig.bat(Bat.Goal(height=1.4)) == shot + 1
    assert rig.report(first).message.startswith(f"shot {shot}: ")
    assert rig.saved()["reports"] == 1
    assert "reported already" in rig.report(first).message
    assert "no shot 999" in rig.report(ShotOutcome(height=1.0, shot=999)).message
    rig.call("undo_report")
    assert rig.saved()["reports"] == 0

    folder = rig.file.parent
    away = folder.rename(folder.with_name("away"))
    folder.write_text("a file in the folder's place")
    answer = rig.report(ShotOutcome(height=1.4))
    assert (answer.success, "not saved yet" in answer.message) == (False, True)
    assert answer.message.startswith(f"shot {shot + 1}: ")
    folder.unlink()
    away.rename(folder)
    client.wait_until(lambda: rig.saved()["reports"] == 1, "the next attempt")

    assert not rig.saved()["fit"]
    client.send(Identify, "identify", Identify.Goal())
    rig.reach("SWEEPING")
    assert rig.reach("DONE").busy
    assert rig.nodes["state_machine"].stop() == 0
    assert math.isclose(rig.saved()["fit"]["shoulder"]["torque_per_amp"], 0.72, rel_tol=0.1)

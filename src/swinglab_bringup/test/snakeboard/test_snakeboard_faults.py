"""Nodes that freeze, die or run twice, on the wall clock. The last test ends the launch."""

import importlib
import os
import signal
import time

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab import InfeasibleError, InputError
from swinglab.snakeboard import State
from swinglab_msgs.action import Move
from swinglab_msgs.msg import ErrorCode, Gait, Handover
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import header, joint_state_message, to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE, UnavailableError
from swinglab_nodes.snakeboard.poses import stamped_pose
from workspace.layout import ROOT

LONG = 120
JOINTS = ["front", "back", "rotor"]
FAR = Move.Goal(distance=100.0, duration=200.0)
RECOVERED = "it takes requests again"


class Board:
    """Its hardware is started apart, under a name that the other nodes do not know."""

    def __init__(self, graph):
        self.graph, self.launch = graph, graph.launch("snakeboard", hardware="external")
        self.start_hardware()
        self.client = graph.client("snakeboard")
        self.joints = self.client.watch(JointState, "joint_states", QoSProfile(depth=1000), 5000)
        self.gait = self.client.watch(Gait, "active_gait", LATCHED)
        self.client.send(Move, "move", Move.Goal(), timeout=LONG).result(LONG)
        self.launch.wait_for("process started", 2)
        self.pids = {
            name.removeprefix("snakeboard_"): pid for name, pid in self.launch.pids.items()
        }

    def start_hardware(self):
        self.hardware = self.graph.node("snakeboard_simulator", "-r", "__node:=rig")

    def start_generator(self):
        """Start it again, and wait until the planner has been told whose turn it is."""
        self.graph.node("snakeboard_gait_generator")
        handovers = self.client.watch(Handover, "handover", LATCHED)
        handovers.wait(lambda handover: "started again" in handover.message, LONG)
        self.report(lambda status: "planner" in status.name and status.message == "running")
        self.client.send(Move, "move", Move.Goal()).result(LONG)

    def let_pass(self, seconds):
        end = time.time() + seconds
        return self.joints.wait(lambda joints: to_seconds(joints.header.stamp) > end, LONG)

    def swing(self):
        self.client.set_parameters("gait_generator", {"mode": "resonance"})
        self.joints.wait(lambda joints: joints.position[2] > 0.4, LONG)

    def move(self, goal=FAR):
        phases = []
        sent = self.client.send(Move, "move", goal, on_feedback=lambda f: phases.append(f.phase))
        self.client.wait_until(lambda: sent.done or "moving" in phases, "the move", LONG)
        assert not sent.done, sent.result(0).message
        self.joints.wait(lambda joints: any(joints.velocity), LONG)
        return sent

    def brakes_by_its_last_command(self):
        """That ends with the platforms turned in."""
        self.joints.wait(lambda m: abs(m.position[0]) > 1.3 and not any(m.velocity), LONG)
        assert abs(self.client.watch(Odometry, "odom").wait().twist.twist.linear.x) < 0.02

    def fastest(self):
        """The highest mean rate between two joint states."""
        stamps = [to_seconds(joints.header.stamp) for joints in self.joints.messages]
        steps = np.abs(np.diff([joints.position for joints in self.joints.messages], axis=0))
        return (steps.max(axis=1) / np.diff(stamps)).max()

    def report(self, wanted):
        health = self.client.watch(DiagnosticArray, "/diagnostics", RELIABLE)
        return health.wait(lambda array: wanted(array.status[0]), LONG).status[0]


@pytest.fixture(scope="module")
def launched(shared_graph):
    return Board(shared_graph)


@pytest.fixture
def board(launched):
    assert launched.client.call(Trigger, "reset").success
    launched.let_pass(0.2)
    launched.joints.messages.clear()
    return launched


def test_frozen_nodes_refuse_what_waited_and_bring_the_board_to_rest(board, frozen, sender):
    client, odometry = board.client, board.client.watch(Odometry, "odom")
    send = sender(client, Move, "move")
    goal = board.move(Move.Goal(distance=3.0, duration=30.0))
    odometry.wait(lambda message: message.twist.twist.linear.x > 0.01, LONG)
    with frozen(board.pids["motion_planner"]):
        with pytest.raises(UnavailableError, match="frozen"):
            goal.result(LONG)
        waited = send(FAR)
    client.wait_until(lambda: goal.done and waited.done(), "the move to end", LONG)
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    assert abs(odometry.wait().twist.twist.linear.x) <= 0.002
    assert board.fastest() <= 3.05
    refusal = waited.result().get_result_async()
    client.wait_until(refusal.done, "the refusal")
    assert "motion_planner was stalled" in refusal.result().result.message

    client.call(Trigger, "reset")
    board.let_pass(0.2)
    board.joints.messages.clear()
    board.swing()
    with frozen(board.pids["gait_generator"]):
        board.let_pass(2)
        client.publish("gait", Gait(mode="rotation"))
    board.gait.wait(lambda gait: gait.mode == "stop")
    board.launch.wait_for(f"gait_generator]: {RECOVERED}")
    assert not any(board.let_pass(0).velocity)
    assert board.fastest() < 1.5  # That is the gait's own rate, as it fades in.


def test_no_message_jerks_the_joints(board, monkeypatch):
    client, goal = board.client, [0.5, 0.5, 1.5]  # Parallel platforms do not drive the board.
    for topic, late in (
        ("joint_trajectory", 0),
        ("joint_trajectory", 9),
        ("planned_trajectory", 9),
    ):
        goal = [-each for each in goal]
        due = Duration(sec=late, nanosec=500_000_000 if late else 2_000_000)
        point = JointTrajectoryPoint(positions=goal, velocities=[0.0] * 3, time_from_start=due)
        stamp = header(time.time() - late) if late else Header()
        client.publish(topic, JointTrajectory(header=stamp, joint_names=JOINTS, points=[point]))
        board.joints.wait(lambda joints, goal=goal: list(joints.position) == pytest.approx(goal))
    assert 1 < board.fastest() <= 3.05

    client.call(Trigger, "reset")
    board.let_pass(0.2)
    absurd = [(0, 1e308, 0), (0, 0, 1e308), (0, 40, 0), (0, -1.3, 0), (1e6, 0, 0)]
    for offset, angle, rate in absurd:
        client.set_parameters("gait_generator", {"mode": "resonance"})
        board.joints.wait(lambda joints: abs(joints.velocity[2]) > 0.1, LONG)
        state = joint_state_message(time.time() + offset, JOINTS, [angle] * 3, [rate] * 3)
        client.publish("joint_states", state)
        client.set_parameters("gait_generator", {"mode": "stop"})
        board.joints.messages.clear()
        client.wait_until(lambda: len(board.joints.messages) > 10, "the true states")
        board.joints.messages.clear()
        assert not any(board.let_pass(0.6).velocity)
        assert board.fastest() < 1.5

    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    soak = importlib.import_module("soak")
    monkeypatch.setattr(soak, "STILL_FOR", 1.0)
    soak.require_rest(client, "snakeboard", 30)
    client.set_parameters("gait_generator", {"mode": "resonance"})
    with pytest.raises(InfeasibleError, match="not at rest"):  # A moment of quiet is not enough.
        soak.require_rest(client, "snakeboard", 0.5)


def test_a_cancel_waits_for_no_slow_service_and_a_client_works_in_its_callbacks(board, sender):
    client, masses = board.client, []

    def ask(_):
        masses.append(client.get_parameter("motion_planner", "board.mass"))
        return True

    plan = sender(client, PlanMove, "plan")
    goal = client.send(Move, "move", FAR, on_feedback=lambda news: len(masses) < 3 and ask(news))
    board.joints.wait(lambda joints: any(joints.velocity) and ask(joints), LONG)
    client.wait_until(lambda: len(masses) > 2, "feedback", LONG)
    answers = [plan(PlanMove.Request(distance=1000.0, duration=3600.0)) for _ in range(2)]
    assert ask(None)
    assert not answers[-1].done()
    assert goal.cancel(LONG).error_code == ErrorCode.CANCELLED
    client.wait_until(answers[-1].done, "the plans", LONG)
    assert answers[-1].result().trajectory.points
    assert set(masses) == {75}

    with board.graph.client("snakeboard") as client:
        client.node.create_subscription(JointState, "joint_states", ask, 1)
        with pytest.raises(InputError, match="cannot be called from a callback"):
            client.wait_until(lambda: False, "the callback")


def test_what_dies_is_named_and_ends_the_move_and_is_used_again_when_it_returns(board, kill):
    client, goal = board.client, board.move()
    assert "snakeboard_simulator" not in board.launch.pids
    kill(board.hardware.pid)
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    board.launch.wait_for("gait_generator]: /snakeboard/joint_states has been silent")
    with pytest.raises(InputError, match="silent"):
        client.set_parameters("gait_generator", {"mode": "resonance"})
    assert client.send(Move, "move", FAR).result(LONG).error_code == ErrorCode.UNAVAILABLE
    board.start_hardware()
    for topic in ("planner]: /snakeboard/odom", "planner]: /snakeboard/joint_states"):
        board.launch.wait_for(f"{topic} is back")
    board.launch.wait_for("generator]: /snakeboard/joint_states is back")

    goal = board.move()
    os.kill(board.pids["gait_generator"], signal.SIGTERM)
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    board.brakes_by_its_last_command()
    board.start_generator()

    goal = board.move()
    kill(board.pids["motion_planner"])
    for wait in (goal.result, lambda _: client.call(PlanMove, "plan")):
        with pytest.raises(UnavailableError, match="motion_planner is dead"):
            wait(LONG)
    assert client.node.count_publishers("move_command")  # DDS itself does not know yet.
    for peer in ("gait_generator", "rig"):
        status = board.report(lambda s, p=peer: p in s.name and "planner is dead" in s.message)
        assert status.level == DiagnosticStatus.WARN


def test_two_copies_are_named_and_start_nothing_and_ctrl_c_in_the_solver_is_clean(board, sender):
    planners = [board.graph.node("snakeboard_motion_planner") for _ in range(2)]
    generator = board.graph.node("snakeboard_gait_generator")
    words = "two copies of motion_planner"
    assert board.report(lambda status: words in status.message).level == DiagnosticStatus.ERROR
    for planner in planners:
        planner.wait_for(f"motion_planner]: {words}")
    generator.wait_for("gait_generator]: two copies of gait_generator")
    with board.graph.client("snakeboard") as client:
        client.wait_until(lambda: len(client.peers.duplicates()) == 2, "all to be heard", LONG)
        with pytest.raises(UnavailableError, match=words):
            client.send(Move, "move", FAR)
        with pytest.raises(InputError, match="two copies of gait_generator"):
            client.set_parameters("gait_generator", {"mode": "resonance"})
    assert (planners[0].stop(), generator.stop()) == (0, 0)
    board.report(lambda status: "planner" in status.name and "copies" not in status.message)
    handovers = board.client.watch(Handover, "handover", RELIABLE, keep=2)
    board.client.wait_until(lambda: len(handovers.messages) == 2, "the turn to be repeated")

    client = board.graph.client("snakeboard")
    plan = sender(client, PlanMove, "plan")
    goal = client.send(Move, "move", FAR)
    board.joints.wait(lambda joints: abs(joints.velocity[2]) > 0.1, LONG)
    goals = [stamped_pose(State(9, y, 2), Header(frame_id="odom")) for y in range(3, 9)]
    answers = [plan(PlanMove.Request(pose=goal)) for goal in goals]
    client.wait_until(answers[0].done, "the first plan", LONG)
    assert not answers[-1].done()
    assert planners[1].stop() == 0
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    board.joints.messages.clear()
    board.joints.wait(lambda joints: not any(joints.velocity), 30)

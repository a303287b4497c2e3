"""Stop means stop, and no command jerks the joints: the snakeboard, on the wall clock."""

import importlib
import time

import numpy as np
import pytest
from action_msgs.srv import CancelGoal
from builtin_interfaces.msg import Duration
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab import InfeasibleError, InputError
from swinglab.snakeboard import State
from swinglab_msgs.action import Move
from swinglab_msgs.msg import ErrorCode, Gait, Stop
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import header, joint_state_message, to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE, UnavailableError
from swinglab_nodes.snakeboard.poses import stamped_pose
from swinglab_nodes.trajectories import read_trajectory
from workspace.layout import ROOT

LONG = 120
JOINTS = ["front", "back", "rotor"]
FAR = Move.Goal(distance=30.0, duration=100.0)
SET = "gait_generator/set_parameters_atomically"


def mode(name):
    change = Parameter("mode", value=name).to_parameter_msg()
    return SetParametersAtomically.Request(parameters=[change])


class Board:
    def __init__(self, graph):
        self.launch = graph.launch("snakeboard")
        self.client = graph.client("snakeboard")
        self.joints = self.client.watch(JointState, "joint_states", QoSProfile(depth=1000), 5000)
        self.gait = self.client.watch(Gait, "active_gait", LATCHED)
        self.commands = self.client.watch(JointTrajectory, "joint_trajectory", RELIABLE)
        self.gait.wait(timeout=LONG)
        self.client.get_parameter("motion_planner", "board.mass", LONG)
        # A stop is answered once the planner hears the board, and so is linked to its peers.
        self.client.send(Move, "move", Move.Goal(), timeout=LONG).result(LONG)

    def pid(self, node):
        return self.launch.pids[f"snakeboard_{node}"]

    def let_pass(self, seconds):
        end = time.time() + seconds
        return self.joints.wait(lambda joints: to_seconds(joints.header.stamp) > end, LONG)

    def swing(self):
        self.client.set_parameters("gait_generator", {"mode": "resonance"})
        self.joints.wait(lambda joints: joints.position[2] > 0.4, LONG)

    def is_still(self):
        return not any(self.let_pass(0.8).velocity) and not any(self.let_pass(0.2).velocity)

    def fastest(self):
        """The highest mean rate between two joint states."""
        stamps = [to_seconds(joints.header.stamp) for joints in self.joints.messages]
        steps = np.abs(np.diff([joints.position for joints in self.joints.messages], axis=0))
        return (steps.max(axis=1) / np.diff(stamps)).max()


@pytest.fixture(scope="module")
def launched(shared_graph):
    board = Board(shared_graph)
    yield board
    assert not board.launch.deaths


@pytest.fixture
def board(launched):
    launched.client.set_parameters("gait_generator", {"mode": "stop"})
    assert launched.client.call(Trigger, "reset").success
    launched.let_pass(0.2)
    launched.joints.messages.clear()
    return launched


STARTS = {"move": (Move, FAR), SET: (SetParametersAtomically, mode("resonance"))}
STOPS = {
    "reset": (Trigger, Trigger.Request()),
    SET: (SetParametersAtomically, mode("stop")),
    "move/_action/cancel_goal": (CancelGoal, CancelGoal.Request()),
    "move": (Move, Move.Goal()),
}


@pytest.mark.parametrize(
    ("start", "stop"), [*(("move", stop) for stop in STOPS), (SET, "reset"), (SET, "move")]
)
def test_nothing_that_was_sent_before_a_stop_starts_after_it(board, sender, frozen, start, stop):
    client = board.client
    begin, end = sender(client, STARTS[start][0], start), sender(client, STOPS[stop][0], stop)
    with frozen(board.pid("motion_planner" if start == "move" else "gait_generator")):
        answers = [begin(STARTS[start][1]), end(STOPS[stop][1])]
        if stop == "reset" or (start == "move") == (stop == SET):  # its server is not frozen
            client.wait_until(answers[1].done, "the stop's answer")
        board.let_pass(0.4)  # in which joint states queue up, and a braking plan grows old
    client.wait_until(lambda: all(each.done() for each in answers), "both answers")
    board.let_pass(1.5)
    assert board.is_still()
    assert np.abs([joints.position for joints in board.joints.messages]).max() < 0.01
    board.swing()


def test_a_stop_ends_a_gait_although_its_braking_plan_comes_too_late(board, sender, frozen):
    stop = sender(board.client, Move, "move")
    board.swing()
    with frozen(board.pid("gait_generator")):
        board.client.wait_until(stop(Move.Goal()).done, "the stop's answer")
        board.let_pass(0.6)
    board.gait.wait(lambda gait: gait.mode == "stop")


def test_a_cancel_ends_a_gait(board):
    board.swing()
    board.client.call(CancelGoal, "move/_action/cancel_goal")
    board.gait.wait(lambda gait: gait.mode == "stop")
    assert board.is_still()


def test_a_gait_on_its_topic_does_not_outlive_a_later_stop_by_parameter(board, sender, frozen):
    stop = sender(board.client, SetParametersAtomically, SET)
    board.client.publish("gait", Gait(mode="stop"))
    for _ in range(5):
        with frozen(board.pid("gait_generator")):
            board.client.publish("gait", Gait(mode="resonance"))
            answer = stop(mode("stop"))
        board.client.wait_until(answer.done, "the answer")
        board.let_pass(0.1)
        assert board.client.get_parameter("gait_generator", "mode") == "stop"


def test_a_node_that_is_linked_just_after_a_stop_still_hears_of_it(board):
    asked = time.time()
    board.client.call(Trigger, "reset")
    stops = board.client.watch(Stop, "stops", RELIABLE, keep=10)
    heard = stops.wait(lambda stop: to_seconds(stop.stamp) >= asked)
    assert heard.kind == Stop.RESET


def test_a_reset_ends_a_gait_and_leaves_the_joints_centred(board):
    board.swing()
    board.client.call(Trigger, "reset")
    assert board.is_still()
    assert list(board.joints.wait().position) == pytest.approx([0, 0, 0], abs=1e-3)


def test_a_stalled_planner_refuses_what_waited_for_it(board, frozen):
    with frozen(board.pid("motion_planner")), pytest.raises(UnavailableError, match="frozen"):
        board.client.send(Move, "move", FAR)
    board.launch.wait_for("motion_planner was stalled")
    board.let_pass(1.5)
    assert board.is_still()


def test_a_planner_that_was_frozen_in_a_move_brakes_the_board(board, frozen):
    odometry = board.client.watch(Odometry, "odom")
    goal = board.client.send(Move, "move", Move.Goal(distance=3.0, duration=30.0))
    odometry.wait(lambda message: message.twist.twist.linear.x > 0.01, LONG)
    with frozen(board.pid("motion_planner")):
        board.let_pass(1.6)
        with pytest.raises(UnavailableError, match="frozen"):
            goal.result(LONG)
    board.client.wait_until(lambda: goal.done, "the move to end", LONG)
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    assert abs(odometry.wait().twist.twist.linear.x) <= 0.002
    assert board.fastest() <= 3.05


def test_a_stalled_generator_brings_the_joints_to_rest_gently(board, frozen):
    board.swing()
    with frozen(board.pid("gait_generator")):
        board.let_pass(3)
    board.gait.wait(lambda gait: gait.mode == "stop")
    assert board.is_still()
    assert board.fastest() < 1.5  # the gait, as it fades in


@pytest.mark.parametrize("topic", ["joint_trajectory", "planned_trajectory"])
@pytest.mark.parametrize("late", [0, 9])
def test_the_way_to_the_first_point_keeps_to_the_rate_limit(board, topic, late):
    goal = [0.5, -0.5, 1.5]
    due = Duration(sec=late, nanosec=500_000_000 if late else 2_000_000)
    point = JointTrajectoryPoint(positions=goal, velocities=[0.0] * 3, time_from_start=due)
    stamp = header(time.time() - late) if late else Header()
    board.commands.messages.clear()
    published = to_seconds(board.joints.wait().header.stamp)
    board.client.publish(topic, JointTrajectory(header=stamp, joint_names=JOINTS, points=[point]))
    board.joints.wait(lambda joints: list(joints.position) == pytest.approx(goal))
    assert 1 < board.fastest() <= 3.05
    if topic == "planned_trajectory":  # as a real controller would get it
        sent = read_trajectory(board.commands.wait(), JOINTS, published, published)
        played = sent.entered(0.0, np.zeros(3), np.zeros(3))
        assert sent.times[0] > 0.5
        assert np.abs(played.sample(np.linspace(0, played.end), 1)).max() <= 3.05


def test_the_generator_does_not_take_up_a_move_that_another_began(board):
    for name, rotor in (("move_old+", 1.0), ("move_new", -0.5)):
        point = JointTrajectoryPoint(positions=[0, 0, rotor], time_from_start=Duration(sec=1))
        plan = JointTrajectory(header=Header(frame_id=name), joint_names=JOINTS, points=[point])
        board.client.publish("planned_trajectory", plan)
        board.let_pass(0.5)
    board.joints.wait(lambda joints: joints.position[2] == pytest.approx(-0.5))
    assert max(joints.position[2] for joints in board.joints.messages) < 1e-6


@pytest.mark.parametrize(
    ("offset", "angle", "rate"),
    [(0, 1e308, 0), (0, 0, 1e308), (0, 40, 0), (0, -1.3, 0), (1e6, 0, 0)],
)
def test_one_absurd_joint_state_neither_jerks_a_gait_nor_keeps_it_going(board, offset, angle, rate):
    board.swing()
    absurd = joint_state_message(time.time() + offset, JOINTS, [angle] * 3, [rate] * 3)
    board.client.publish("joint_states", absurd)
    board.client.set_parameters("gait_generator", {"mode": "stop"})
    board.joints.messages.clear()
    board.client.wait_until(lambda: len(board.joints.messages) > 10, "the true states")
    board.joints.messages.clear()
    assert board.is_still()
    assert board.fastest() < 1.5


def test_a_cancel_does_not_wait_for_the_plan_service(board, sender):
    plan = sender(board.client, PlanMove, "plan")
    goal = board.client.send(Move, "move", FAR)
    board.joints.wait(lambda joints: any(joints.velocity), LONG)
    slow = PlanMove.Request(distance=1000.0, duration=3600.0)
    answers = [plan(slow) for _ in range(3)]
    assert board.client.get_parameter("motion_planner", "board.mass") == 75
    assert not answers[-1].done()
    assert goal.cancel(LONG).error_code == ErrorCode.CANCELLED
    board.client.wait_until(answers[-1].done, "the plans", LONG)
    assert answers[-1].result().trajectory.points


def test_a_client_may_be_used_in_its_own_callbacks(board, shared_graph):
    client, masses = board.client, []

    def ask(_):
        masses.append(client.get_parameter("simulator", "board.mass"))
        return True

    goal = Move.Goal(pose=stamped_pose(State(1.0), Header(frame_id="odom")))
    running = client.send(Move, "move", goal, on_feedback=ask)
    client.wait_until(lambda: len(masses) > 2, "feedback", LONG)
    board.joints.messages.clear()
    board.joints.wait(ask)
    assert running.cancel(LONG).error_code == ErrorCode.CANCELLED
    assert set(masses) == {75}

    with shared_graph.client("snakeboard") as client:
        client.node.create_subscription(JointState, "joint_states", ask, 1)
        with pytest.raises(InputError, match="cannot be called from a callback"):
            client.wait_until(lambda: False, "the callback")


def test_the_soak_does_not_take_a_moment_of_quiet_for_rest(board, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    require_rest = importlib.import_module("soak").require_rest
    require_rest(board.client, "snakeboard", 30)
    board.client.set_parameters("gait_generator", {"mode": "resonance"})
    with pytest.raises(InfeasibleError, match="not at rest"):
        require_rest(board.client, "snakeboard", 1)


def test_ctrl_c_in_the_middle_of_the_solver_is_a_clean_exit(board, sender):
    """It comes last, since it ends the launch."""
    plan = sender(board.client, PlanMove, "plan")
    goals = [stamped_pose(State(9, y, 2), Header(frame_id="odom")) for y in range(3, 9)]
    answers = [plan(PlanMove.Request(pose=goal)) for goal in goals]
    board.client.wait_until(answers[0].done, "the first plan", LONG)
    assert not answers[-1].done()
    assert board.launch.stop() == 0

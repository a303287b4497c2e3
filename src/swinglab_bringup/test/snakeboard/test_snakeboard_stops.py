"""A stop holds until `resume`, and the other ways to end a motion start no stream again."""

import json
import sys
import threading

import numpy as np
import pytest
from action_msgs.srv import CancelGoal
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab import InputError
from swinglab.snakeboard import State
from swinglab_msgs.action import Move
from swinglab_msgs.msg import ErrorCode, Gait, Stop
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import RELIABLE
from swinglab_nodes.snakeboard.poses import stamped_pose

LONG = 120
FAR = Move.Goal(distance=30.0, duration=100.0)
FORWARD = Twist(linear=Vector3(x=0.6))
BARRED = "cmd_vel was interrupted, so it must pause"
PARAMETERS = "/**: {ros__parameters: {cmd_vel_timeout: 2}}"


class Board:
    """Whatever `streams` holds is sent ten times a second, from a thread, and so never pauses."""

    def __init__(self, graph, folder):
        (file := folder / "p.yaml").write_text(PARAMETERS)
        self.launch = graph.launch(
            "snakeboard", use_sim_time=True, speed=4, respawn=True, params_file=file
        )
        self.graph, self.client, self.streams = graph, graph.client("snakeboard"), {}
        self.odometry = self.client.watch(Odometry, "odom")
        self.joints = self.client.watch(JointState, "joint_states", keep=10_000)
        create = self.client.node.create_publisher
        self._publishers = {"cmd_vel": create(Twist, "cmd_vel", 10), "joy": create(Joy, "joy", 10)}
        ended, thread = threading.Event(), threading.Thread(target=lambda: self._stream(ended))
        graph.callback(thread.join)
        graph.callback(ended.set)
        thread.start()
        self.come_to_rest()

    def _stream(self, ended):
        while not ended.wait(0.1):
            for topic, message in list(self.streams.items()):
                self._publishers[topic].publish(message)

    def come_to_rest(self):
        result = self.client.send(Move, "move", Move.Goal(), timeout=LONG).result(LONG)
        assert result.error_code == ErrorCode.SUCCESS, result.message

    def planner(self, wanted):
        def holds():
            return (sign := self.client.peers.sign("motion_planner")) and wanted(sign) and sign

        return self.client.wait_until(holds, "the planner's state", LONG)

    def drive(self):
        """Pause with a zero, and then stream until the board rolls."""
        self.streams = {"cmd_vel": Twist()}
        self.let_pass(1)
        self.streams = {"cmd_vel": FORWARD}
        self.planner(lambda sign: sign.commander == "cmd_vel")
        self.odometry.wait(lambda message: message.twist.twist.linear.x > 0.25, LONG)

    def let_pass(self, seconds):
        self.odometry.messages.clear()
        end = to_seconds(self.odometry.wait(timeout=LONG).header.stamp) + seconds
        return self.odometry.wait(lambda m: to_seconds(m.header.stamp) > end, LONG)

    def is_left_alone(self):
        """Whether nothing moves the joints once the planner is done, while the streams go on."""
        self.planner(lambda sign: not sign.commander)
        self.let_pass(1.5)
        self.joints.messages.clear()
        self.let_pass(2.5)
        return not np.any([message.velocity for message in self.joints.messages])

    @property
    def speed(self):
        return abs(self.let_pass(0).twist.twist.linear.x)

    def operate(self, verb, status=0):
        words = ("-m", "swinglab_nodes.operate", "snakeboard", verb, "--json")
        process = self.graph.start(sys.executable, *words)
        assert process.wait(LONG) == status, process.output
        return json.loads(next(line for line in process.output.splitlines() if line[0] == "{"))

    def restart(self, node, kill):
        old = self.client.wait_until(lambda: self.client.peers.sign(node), node, LONG).process
        kill(self.launch.pids[f"snakeboard_{node}"])
        self.client.wait_until(
            lambda: (sign := self.client.peers.sign(node)) and sign.process != old, node, LONG
        )


@pytest.fixture(scope="module")
def launched(shared_graph, tmp_path_factory):
    return Board(shared_graph, tmp_path_factory.mktemp("board"))


@pytest.fixture
def board(launched):
    launched.streams = {}
    for service in ("resume", "reset"):
        assert launched.client.call(Trigger, service, timeout=LONG).success
    launched.let_pass(0.5)
    return launched


def test_a_stop_brakes_and_holds_through_each_nodes_restart_until_resume(board, kill):
    client, stops = board.client, board.client.watch(Stop, "stops", RELIABLE)
    board.drive()
    assert board.operate("stop")["answers"] == {"motion_planner": "the board is at rest"}
    assert board.speed <= 0.002
    assert stops.wait().reason == "the operator pressed Stop"

    board.streams = {"cmd_vel": Twist()}  # Nav2 sends a zero, and then tries again.
    board.let_pass(1)
    board.streams = {"cmd_vel": FORWARD, "joy": Joy(axes=[1.0] * 4, buttons=[1] * 6)}
    point = JointTrajectoryPoint(positions=[0.0, 0.0, 1.0], time_from_start=Duration(sec=1))
    path = JointTrajectory(joint_names=["front", "back", "rotor"], points=[point])
    client.publish("planned_trajectory", path)
    client.publish("gait", Gait(mode="resonance"))
    client.publish("goal_pose", stamped_pose(State(1), Header()))
    for topic in ("cmd_vel", "joy", "planned_trajectory", "gait", "goal_pose"):
        board.launch.wait_for(f"on {topic}: the robot is stopped until `resume`")
    assert board.is_left_alone()
    del board.streams["joy"]

    for node in ("gait_generator", "motion_planner", "simulator"):
        board.restart(node, kill)
    assert board.is_left_alone()
    with board.graph.client("snakeboard") as newcomer:  # It never knew the nodes that died.
        refused = newcomer.send(Move, "move", FAR, timeout=LONG).result(LONG)
        assert refused.error_code == ErrorCode.CANCELLED
        assert "until `resume`: the operator pressed Stop" in refused.message
        with pytest.raises(InputError, match="until `resume`"):
            newcomer.set_parameters("gait_generator", {"mode": "resonance"})

    assert board.operate("resume")["success"]
    board.launch.wait_for(BARRED)
    assert board.is_left_alone()
    board.drive()


def test_the_service_ends_a_goal_or_a_gait_at_rest_and_braking_outlasts_other_stops(board):
    client = board.client
    goal = client.send(Move, "move", Move.Goal(distance=300.0, duration=600.0))
    board.odometry.wait(lambda message: message.twist.twist.linear.x > 0.05, LONG)
    assert "motion_planner brakes" in client.call(Trigger, "stop").message
    result = goal.result(LONG)
    assert result.error_code == ErrorCode.CANCELLED
    assert result.message == "the service stop was called, and the board is at rest"

    client.call(Trigger, "resume")
    client.set_parameters("gait_generator", {"mode": "resonance"})
    client.call(CancelGoal, "move/_action/cancel_goal")  # It has no goal of ours to cancel.
    board.odometry.wait(lambda message: message.twist.twist.linear.x > 0.4, LONG)
    for _ in range(3):
        client.call(Trigger, "stop")
        client.set_parameters("gait_generator", {"mode": "stop"})
    count = client.peers.sign("gait_generator").stop_count
    done = board.planner(lambda sign: sign.stop_count >= count and not sign.commander)
    assert (done.state, done.message, board.speed <= 0.002) == (
        "stopped",
        "the board is at rest",
        True,
    )


def test_no_stream_that_never_paused_drives_after_the_other_endings(board, frozen):
    client = board.client

    def joystick():
        for held in (1, 0):
            board.streams["joy"] = Joy(axes=[0.0] * 4, buttons=[held] * 6)
            board.planner(lambda sign, held=held: (sign.commander == "joy") == held)

    def stall():
        with frozen(board.launch.pids["snakeboard_motion_planner"]):
            client.wait_until(lambda: client.peers.absence("motion_planner"), "its silence")
        board.launch.wait_for("motion_planner]: it takes requests again")

    for ending in (
        board.come_to_rest,
        lambda: client.call(Trigger, "reset"),
        joystick,
        stall,
        lambda: client.publish("gait", Gait(mode="stop")),
    ):
        board.drive()
        ending()
        assert board.is_left_alone(), ending


def test_the_stable_gait_holds_its_line_and_a_reset_ends_it_with_the_joints_centred(board):
    board.client.set_parameters("gait_generator", {"mode": "stable"})
    far = board.odometry.wait(lambda message: message.pose.pose.position.x > 20, LONG)
    assert abs(far.pose.pose.position.y) < 2
    board.client.call(Trigger, "reset")
    assert board.is_left_alone()
    assert list(board.joints.wait().position) == pytest.approx([0, 0, 0], abs=1e-3)
    assert board.speed == 0


def test_without_its_planner_a_stop_admits_that_the_board_coasts(board, frozen):
    board.client.set_parameters("gait_generator", {"mode": "resonance"})
    board.odometry.wait(lambda message: message.twist.twist.linear.x > 0.3, LONG)
    with frozen(board.launch.pids["snakeboard_motion_planner"]):
        assert board.operate("stop", status=1)["answers"] == {
            "gait_generator": "the joints have stopped",
            "the board": "nothing brakes it, so it coasts",
        }
        assert not any(board.let_pass(1) and board.joints.wait().velocity)
    board.odometry.wait(lambda message: abs(message.twist.twist.linear.x) < 0.1, LONG)
    board.planner(lambda sign: sign.state == "stopped" and not sign.commander)
    assert board.speed <= 0.002


def test_without_its_planner_a_stop_lets_the_last_command_brake(board, frozen):
    board.planner(lambda sign: not sign.recovering)
    board.drive()
    with frozen(board.launch.pids["snakeboard_motion_planner"]):
        board.client.call(Trigger, "stop")
        board.joints.wait(lambda m: abs(m.position[0]) > 1.3 and not any(m.velocity), LONG)
        assert board.speed < 0.02

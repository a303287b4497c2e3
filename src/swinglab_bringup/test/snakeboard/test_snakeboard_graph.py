"""One launched snakeboard, on a fast simulated clock."""

import math

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab.errors import InputError
from swinglab.snakeboard import State
from swinglab_msgs.action import Move
from swinglab_msgs.msg import ErrorCode, Gait
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import LATCHED
from swinglab_nodes.snakeboard.poses import read_pose, stamped_pose

PATIENCE = 200
TRAIL_POINTS = 50


class Board:
    """A client of one launched snakeboard."""

    def __init__(self, graph, folder, parameters, speed):
        (folder / "p.yaml").write_text(
            f"/**: {{ros__parameters: {{peer_timeout: 30, {parameters}}}}}"
        )
        self.launch = graph.launch(
            "snakeboard", use_sim_time=True, speed=speed, params_file=folder / "p.yaml"
        )
        self.client = graph.client("snakeboard")
        self.odometry = self.client.watch(Odometry, "odom")
        self.joints = self.client.watch(JointState, "joint_states", keep=5000)
        self.gait = self.client.watch(Gait, "active_gait", LATCHED)
        for watch in (self.odometry, self.gait):
            watch.wait(timeout=PATIENCE)

    def state(self, wanted=lambda state: True):
        def read(message):
            return read_pose(message.pose.pose, "odometry", message.twist.twist.linear.x)

        return read(self.odometry.wait(lambda message: wanted(read(message)), PATIENCE))

    def let_pass(self, seconds):
        end = to_seconds(self.odometry.wait().header.stamp) + seconds
        self.odometry.wait(lambda message: to_seconds(message.header.stamp) > end, PATIENCE)

    def send(self, **goal):
        return self.client.send(Move, "move", Move.Goal(**goal), timeout=PATIENCE)

    def set(self, values):
        self.client.set_parameters("gait_generator", values)

    def reset(self):
        assert self.client.call(Trigger, "reset").success
        self.let_pass(2)
        self.state(lambda state: state == State())
        self.joints.messages.clear()


def pose(x, y, theta, frame="odom"):
    return stamped_pose(State(x, y, theta), Header(frame_id=frame))


@pytest.fixture(scope="module")
def launched(shared_graph, tmp_path_factory):
    parameters = f"trail_points: {TRAIL_POINTS}, limits.speed: 20"  # A gait is to make it skid.
    board = Board(shared_graph, tmp_path_factory.mktemp("p"), parameters, 25)
    yield board
    assert board.launch.stop() == 0
    assert not board.launch.deaths


@pytest.fixture
def board(launched):
    launched.reset()
    return launched


def test_the_standard_request_is_played_exactly_as_it_was_solved(board):
    planned, trail = (board.client.watch(Path, name, LATCHED) for name in ("planned_path", "path"))
    phases = set()
    goal = board.client.send(
        Move,
        "move",
        Move.Goal(distance=30.0, duration=100.0),
        on_feedback=lambda feedback: phases.add(feedback.phase),
        timeout=PATIENCE,
    )
    result = goal.result(PATIENCE)
    assert (result.error_code, result.plans) == (ErrorCode.SUCCESS, 1)
    assert board.state() == pytest.approx((30, 0, 0, 0), abs=1e-5)
    assert "moving" in phases
    assert planned.wait().poses[-1].pose.position.x == pytest.approx(30)
    crumbs = trail.wait(lambda path: path.poses[-1].pose.position.x > 29.9).poses
    assert len(crumbs) == TRAIL_POINTS
    torque = max(abs(message.effort[2]) for message in board.joints.messages)
    assert torque == pytest.approx(7.3, abs=1)


def test_a_gait_changes_without_a_jump_keeps_its_last_good_values_and_may_skid(board):
    board.client.publish("gait", Gait(mode="resonance"))
    board.state(lambda state: state.v > 0.2)
    board.set({"mode": "rotation"})
    assert board.client.get_parameter("gait_generator", "rotor.frequency") == 2
    board.let_pass(3)
    board.set({"rotor.amplitude": 1, "front.phase": 2})
    active = board.gait.wait(lambda gait: gait.mode == "custom")
    assert (list(active.amplitude), list(active.frequency)) == ([0.3, -0.3, 1], [1, 1, 2])
    board.joints.wait(lambda message: abs(message.position[2]) > 0.95, PATIENCE)
    board.set({"mode": "stop"})
    held = board.joints.wait(lambda message: not any(message.velocity), PATIENCE)
    board.let_pass(1)
    before = board.state()
    board.let_pass(5)
    assert board.joints.wait().position == held.position
    assert board.state().v == pytest.approx(before.v)
    assert board.state().x != before.x

    messages = list(board.joints.messages)
    spans = np.diff([to_seconds(message.header.stamp) for message in messages])
    steps = np.abs(np.diff([message.position for message in messages], axis=0)).max(axis=1)
    assert np.all(steps <= 10 * spans)  # at this speed a message can be a second late

    board.set({"mode": "resonance"})
    for values, cause in (({"rotor.amplitude": 2}, "angle"), ({"back.phase": math.nan}, "nan")):
        with pytest.raises(InputError, match=cause):
            board.set(values)
    board.client.publish("gait", Gait(mode="parkour"))
    board.launch.wait_for("mode is 'parkour'")
    assert board.client.get_parameter("gait_generator", "mode") == "resonance"

    diagnostics = board.client.watch(DiagnosticArray, "/diagnostics")
    board.set({"mode": "resonance"})
    warning = diagnostics.wait(lambda message: "skid" in message.status[0].message, PATIENCE)
    assert warning.status[0].level == DiagnosticStatus.WARN


def test_goal_pose_drives_the_board_in_any_frame_and_the_plan_service_moves_nothing(board):
    anchor = TransformStamped(header=Header(frame_id="world"), child_frame_id="odom")
    anchor.transform.translation.y = 5.0
    static = board.client.node.create_publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(TFMessage(transforms=[anchor]))
    goal, request = pose(1, 6, 2, "world"), PlanMove.Request(pose=pose(0, 5, 1, "world"))
    board.client.wait_until(
        lambda: not board.client.call(PlanMove, "plan", request).error_code, "the frame"
    )
    board.client.publish("goal_pose", goal)
    board.state(lambda state: state == pytest.approx((1, 1, 2, 0), abs=1e-5))

    board.reset()
    answer = board.client.call(PlanMove, "plan", PlanMove.Request(pose=pose(2, 1, 0, "base_link")))
    assert answer.error_code == ErrorCode.SUCCESS
    assert read_pose(answer.path.poses[-1].pose, "end") == pytest.approx((2, 1, 0, 0), abs=1e-6)
    assert answer.trajectory.joint_names == ["front", "back", "rotor"]
    assert board.client.call(PlanMove, "plan").error_code == ErrorCode.INVALID
    board.let_pass(2)
    assert board.state() == State()


def test_a_move_outlasts_refused_goals_but_not_a_cancel_another_goal_or_a_gait(board):
    running = board.send(distance=-5.0, duration=40.0)
    board.state(lambda state: state.x < -0.01)
    for goal, code, cause in (
        ({"distance": 30.0, "duration": 30.0}, ErrorCode.INFEASIBLE, "torque"),
        ({"distance": math.nan, "duration": 30.0}, ErrorCode.INVALID, "distance is nan"),
        ({"distance": 1.0}, ErrorCode.INVALID, "duration is 0"),
        ({"distance": 1.0, "pose": pose(1, 0, 0)}, ErrorCode.INVALID, "not both"),
        ({"pose": pose(1, 0, 0, "map")}, ErrorCode.INVALID, "frame is 'map'"),
        ({"pose": pose(math.inf, 0, 0)}, ErrorCode.INVALID, "x is inf"),
        ({"pose": pose(1, 0, math.nan)}, ErrorCode.INVALID, "no heading"),
    ):
        result = board.send(**goal).result(PATIENCE)
        assert result.error_code == code
        assert cause in result.message
    assert running.result(PATIENCE).error_code == ErrorCode.SUCCESS
    assert board.state().x == pytest.approx(-5, abs=1e-5)

    board.reset()
    goal = board.send(distance=300.0, duration=600.0)
    board.state(lambda state: state.v > 0.15)
    assert goal.cancel(PATIENCE).error_code == ErrorCode.CANCELLED
    board.let_pass(1)
    assert abs(board.state().v) <= 0.002
    assert not any(board.joints.wait().velocity)

    board.reset()
    first = board.send(distance=300.0, duration=600.0)
    board.state(lambda state: state.v > 0.05)
    second = board.send(pose=pose(100, 0, 0))
    assert first.result(PATIENCE).error_code == ErrorCode.REPLACED
    board.state(lambda state: state.x > 3)
    board.set({"mode": "resonance"})
    assert second.result(PATIENCE).error_code == ErrorCode.REPLACED
    board.let_pass(5)
    assert board.send().result(PATIENCE).error_code == ErrorCode.SUCCESS
    assert board.client.get_parameter("gait_generator", "mode") == "stop"
    assert abs(board.state().v) <= 0.002


def test_the_simulator_takes_joints_in_any_order_and_ignores_nonsense(board):
    def command(*positions):
        point = JointTrajectoryPoint(
            positions=positions, velocities=[0.0] * 3, time_from_start=Duration(sec=2)
        )
        message = JointTrajectory(joint_names=["rotor", "back", "front"], points=[point])
        board.client.publish("joint_trajectory", message)

    command(math.nan, 0.0, 0.0)
    board.launch.wait_for("positions must be finite")
    command(3.0, 0.0, 0.0)
    board.launch.wait_for("rotor's angle reaches 3")
    command(0.3, 0.2, 0.1)
    board.joints.wait(lambda message: list(message.position) == pytest.approx([0.1, 0.2, 0.3]))

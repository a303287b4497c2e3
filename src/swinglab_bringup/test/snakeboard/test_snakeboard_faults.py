"""Two snakeboards in one graph on the wall clock, and nodes that are killed."""

import os
import signal
import xml.etree.ElementTree as ET

import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from swinglab.errors import InputError
from swinglab_msgs.action import Move
from swinglab_msgs.msg import ErrorCode, Gait
from swinglab_nodes.client import LATCHED, UnavailableError
from swinglab_nodes.describe import robot_description
from tf2_msgs.msg import TFMessage

PATIENCE = 120
LONG = Move.Goal(distance=100.0, duration=200.0)


class Copy:
    """One launch, with a client in its namespace."""

    def __init__(self, graph, name, **arguments):
        self.launch = graph.launch(
            "snakeboard", namespace=name, frame_prefix=f"{name}/", respawn=True, **arguments
        )
        self.client = graph.client(name)
        self.odometry = self.client.watch(Odometry, "odom")
        self.joints = self.client.watch(JointState, "joint_states")
        self.gait = self.client.watch(Gait, "active_gait", LATCHED)

    def wait_for_joints(self, moving):
        self.joints.messages.clear()
        self.joints.wait(lambda message: any(message.velocity) == moving, PATIENCE)

    def start_move(self):
        """Send goals until one is under way: those before the nodes are back are refused."""

        def attempt():
            phases = []
            try:
                goal = self.client.send(
                    Move, "move", LONG, on_feedback=lambda f: phases.append(f.phase), timeout=5
                )
            except UnavailableError:  # it went to a planner that had just ended
                return None
            self.client.wait_until(lambda: goal.done or "moving" in phases, "the move", PATIENCE)
            return not goal.done and goal

        goal = self.client.wait_until(attempt, "a goal to be taken", PATIENCE)
        self.wait_for_joints(moving=True)
        return goal

    def signal(self, node, number):
        os.kill(self.launch.pids[f"snakeboard_{node}"], number)


@pytest.fixture(scope="module")
def left(shared_graph):
    return Copy(shared_graph, "left")


@pytest.fixture(scope="module")
def right(shared_graph):
    """Its hardware is started apart, under a name that the other nodes do not know."""
    copy = Copy(shared_graph, "right", hardware="external")
    copy.start_hardware = lambda: shared_graph.node(
        "snakeboard_simulator",
        "-r",
        "__ns:=/right",
        "-r",
        "__node:=rig",
        publish_tf=False,
        frame_prefix="right/",
    )
    copy.hardware = copy.start_hardware()
    return copy


def test_two_copies_do_not_disturb_each_other(left, right):
    transforms = left.client.watch(TFMessage, "/tf", keep=1000)
    right.gait.wait(timeout=PATIENCE)
    left.start_move()
    moving = left.odometry.wait(lambda message: message.pose.pose.position.x, PATIENCE)
    assert (moving.header.frame_id, moving.child_frame_id) == ("left/odom", "left/base_link")
    now = moving.header.stamp.sec
    still = right.odometry.wait(lambda message: message.header.stamp.sec > now, PATIENCE)
    assert (still.pose.pose.position.x, right.gait.wait().mode) == (0, "stop")
    transforms.wait()
    roots = {each.header.frame_id for message in transforms.messages for each in message.transforms}
    assert "left/odom" in roots
    assert all(root.startswith(("left/", "right/")) for root in roots)
    assert "snakeboard_simulator" not in right.launch.pids
    assert left.launch.stop() == 0


def test_lost_hardware_ends_the_move_and_the_rest_carry_on_when_it_returns(right, kill):
    goal = right.start_move()
    kill(right.hardware.pid)
    result = goal.result(PATIENCE)
    assert result.error_code in (ErrorCode.UNAVAILABLE, ErrorCode.REPLACED)
    right.launch.wait_for("right.gait_generator]: /right/joint_states has been silent")
    with pytest.raises(InputError, match="silent"):
        right.client.set_parameters("gait_generator", {"mode": "resonance"})
    refused = right.client.send(Move, "move", LONG).result(PATIENCE)
    assert refused.error_code == ErrorCode.UNAVAILABLE
    right.hardware = right.start_hardware()
    right.wait_for_joints(moving=False)
    right.start_move()


def test_a_killed_generator_ends_the_move_and_is_used_again_when_it_returns(right, kill):
    goal = right.start_move()
    kill(right.launch.pids["snakeboard_gait_generator"])
    assert goal.result(PATIENCE).error_code in (ErrorCode.UNAVAILABLE, ErrorCode.REPLACED)
    right.start_move()


@pytest.mark.parametrize("node", ["motion_planner", "gait_generator"])
def test_a_node_that_is_stopped_leaves_the_joints_still(right, node):
    goal = right.start_move()
    starts = right.launch.output.count("process started")
    right.signal(node, signal.SIGTERM)
    assert goal.result(PATIENCE).error_code != ErrorCode.SUCCESS
    right.wait_for_joints(moving=False)
    right.launch.wait_for("process started", starts + 1)
    right.start_move()


def test_the_model_has_the_parameters_sizes_and_inertias(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {joints: [a, b, c], board: {mass: 40, half_length: 0.4}}}"
    )
    model = ET.fromstring(robot_description("snakeboard", str(tmp_path / "p.yaml")))
    places = {
        joint.find("child").get("link"): float(joint.find("origin").get("xyz").split()[0])
        for joint in model.findall("joint[@type='revolute']")
    }
    assert [joint.get("name") for joint in model.findall("joint[@type='revolute']")] == list("abc")
    assert list(places.values()) == [0.4, -0.4, 0]
    centres = {name: complex(x) for name, x in places.items()}
    for joint in model.findall("joint[@type='fixed'][origin]"):
        x, y, _ = map(float, joint.find("origin").get("xyz").split())
        parent, child = (joint.find(end).get("link") for end in ("parent", "child"))
        centres[child] = centres.get(parent, 0) + complex(x, y)
    mass = inertia = 0
    for link in model.findall("link[inertial]"):
        part = float(link.find("inertial/mass").get("value"))
        offset = abs(centres.get(link.get("name"), 0))
        mass += part
        inertia += float(link.find("inertial/inertia").get("izz")) + part * offset**2
    assert (mass, inertia) == pytest.approx((40, 0.22 + 14 + 2 * 0.013))

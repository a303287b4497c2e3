"""The board beside the nodes that Nav2 and teleop bring, which this plays by their endpoints."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer
from rclpy.node import Node
from sensor_msgs.msg import JointState, Joy
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from swinglab_msgs.msg import Alive
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.spinning import destroy

PATIENCE = 120
START = 3.0, -2.0


@pytest.fixture(scope="module")
def launch(shared_graph):
    launch = shared_graph.launch("snakeboard", namespaced_tf=True, x=START[0], y=-2, yaw=0.5)
    yield launch
    assert launch.stop() == 0
    assert not launch.deaths


@pytest.fixture
def client(shared_graph, launch):
    with shared_graph.client("snakeboard") as client:
        client.watch(Odometry, "estimate").wait(timeout=PATIENCE)
        yield client


@pytest.fixture
def other(client):
    """Make a node of this name in the board's namespace."""
    nodes = []

    def make(name):
        nodes.append(Node(name, namespace="snakeboard", context=client.node.context))
        return nodes[-1]

    yield make
    for node in nodes:
        destroy(node)


def distance(odometry):
    place = odometry.pose.pose.position
    return math.dist((place.x, place.y), START)


def wait_until_told(client, words, meanwhile=lambda: None):
    reports = client.watch(DiagnosticArray, "/diagnostics", keep=100)

    def told():
        meanwhile()
        return any(words in each.message for report in reports.messages for each in report.status)

    client.wait_until(told, words, PATIENCE)


def is_left_alone(client):
    """Whether nothing moves for a second."""
    states = client.watch(JointState, "joint_states")
    first = states.wait()
    last = states.wait(lambda now: now.header.stamp.sec > first.header.stamp.sec + 1)
    return not any(last.position) and distance(client.watch(Odometry, "odom").wait()) < 1e-6


def test_tf_stays_in_the_namespace_and_the_board_starts_where_it_is_told(client):
    (transform,) = client.watch(TFMessage, "tf").wait().transforms
    assert (transform.transform.translation.x, transform.transform.translation.y) == START
    assert transform.transform.rotation.z == pytest.approx(math.sin(0.25))
    assert not client.node.count_publishers("/tf") + client.node.count_subscribers("/tf_static")


def test_follow_path_and_goal_pose_are_left_to_nav2(client, other):
    def servers():
        ends = client.node.get_publishers_info_by_topic("/snakeboard/follow_path/_action/status")
        return {each.node_name for each in ends}

    ActionServer(other("bt_navigator"), NavigateToPose, "navigate_to_pose", bool)
    controller = ActionServer(other("controller_server"), NavigateToPose, "follow_path", bool)
    client.wait_until(lambda: servers() == {"controller_server"}, "the planner to make way")
    wait_until_told(client, "navigate_to_pose is left to bt_navigator")
    client.publish("goal_pose", PoseStamped())
    wait_until_told(client, "goal_pose is left to bt_navigator")
    assert is_left_alone(client)
    controller.destroy()
    client.wait_until(lambda: servers() == {"motion_planner"}, "the planner to serve again")


def test_a_pose_estimate_for_a_localiser_does_not_move_the_simulated_board(client, other, launch):
    amcl = other("amcl")
    amcl.create_publisher(TFMessage, "tf", 1)
    amcl.create_subscription(PoseWithCovarianceStamped, "initialpose", lambda _: None, 1)
    assert is_left_alone(client)
    client.publish("initialpose", PoseWithCovarianceStamped())
    launch.wait_for("initialpose is left to amcl")
    assert is_left_alone(client)


def test_joy_is_left_to_a_node_that_turns_it_into_cmd_vel(client, other):
    teleop = other("teleop_twist_joy_node")
    teleop.create_publisher(Twist, "cmd_vel", 1)
    teleop.create_subscription(Joy, "joy", lambda _: None, 1)
    released, held = (Joy(axes=[1.0] * 4, buttons=[button] * 5) for button in (0, 1))
    wait_until_told(client, "joy is left to teleop", lambda: client.publish("joy", released))
    for _ in range(5):
        client.publish("joy", held)
    assert is_left_alone(client)


def test_one_key_press_drives_on_until_its_time_is_up_or_a_stop(client, other, launch):
    keys, forwards = other("teleop_twist_keyboard").create_publisher(Twist, "cmd_vel", 1), Twist()
    forwards.linear.x = 0.5
    odometry, signs = client.watch(Odometry, "odom"), client.watch(Alive, "alive", keep=50)
    client.wait_until(keys.get_subscription_count, "the planner to listen")
    start = to_seconds(odometry.wait().header.stamp)
    odometry.wait(lambda now: to_seconds(now.header.stamp) > start + 1)

    keys.publish(forwards)
    launch.wait_for("cmd_vel has fallen silent, and the board is at rest", timeout=PATIENCE)
    odometry.messages.clear()
    assert 1 < distance(odometry.wait()) < 3.5

    signs.messages.clear()
    keys.publish(forwards)
    signs.wait(lambda sign: sign.commander == "cmd_vel")
    assert client.call(Trigger, "stop").success
    launch.wait_for("the move is over", 2, PATIENCE)
    assert launch.output.count("fallen silent") == 1

"""Nav2's actions on a MuJoCo board with a lidar, a person who crosses and an unmapped box."""

import json
import math
import sys

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Quaternion
from nav2_msgs.action import NavigateThroughPoses, NavigateToPose
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.action import ActionServer
from rclpy.qos import QoSProfile
from visualization_msgs.msg import MarkerArray

from swinglab.snakeboard import State
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE
from swinglab_nodes.snakeboard import poses
from swinglab_nodes.snakeboard.lidar import patrol

PATIENCE = 240
TO_POSE, THROUGH = "navigate_to_pose", "navigate_through_poses"


@pytest.fixture(scope="module")
def launch(shared_graph):
    launch = shared_graph.launch("snakeboard", **patrol.ARGUMENTS)
    yield launch
    assert launch.stop() == 0
    assert not launch.deaths


@pytest.fixture
def client(shared_graph, launch):
    with shared_graph.client("snakeboard") as client:
        client.watch(MarkerArray, "people").wait(timeout=PATIENCE)
        yield client


def at(*pose, frame="map"):
    return poses.stamped_pose(State(*pose), header(0, frame))


def through(client, *stops, on_feedback=bool, **fields):
    goal = NavigateThroughPoses.Goal(poses=stops, **fields)
    return client.send(NavigateThroughPoses, THROUGH, goal, on_feedback=on_feedback)


def place(client, *pose):
    """Put the board somewhere, and return a watch of its odometry from then on."""
    odometry = client.watch(Odometry, "odom", QoSProfile(depth=1000), keep=10_000)
    message = PoseWithCovarianceStamped()
    message.pose.pose = at(*pose).pose
    client.publish("initialpose", message)
    since = stamp(odometry.wait(lambda now: math.dist(where(now), pose[:2]) < 0.03, PATIENCE))
    odometry.wait(lambda now: stamp(now) > since + 0.5, PATIENCE)
    odometry.messages.clear()
    return odometry


def stamp(message):
    return to_seconds(message.header.stamp)


def where(message):
    return message.pose.pose.position.x, message.pose.pose.position.y


def wait_for_status(client, name, status):
    """As Nav2's panel in rviz reads it."""
    statuses = client.watch(GoalStatusArray, f"{name}/_action/status", LATCHED)
    statuses.wait(lambda message: message.status_list[-1].status == status)


def test_a_patrol_passes_a_person_who_crosses_and_a_box_that_is_not_on_the_map(client):
    people = client.watch(MarkerArray, "people", RELIABLE, keep=10_000)
    ride = patrol.Patrol(client)
    verdict = ride.ride()
    assert verdict["success"], verdict
    assert min(verdict["waypoint_speeds"]) > 0.3
    assert verdict["person_gap"] < 2.5, "the person must be in the way"
    wait_for_status(client, THROUGH, GoalStatus.STATUS_SUCCEEDED)

    first, last = ride.feedback[0], ride.feedback[-1]
    assert 17 < first.distance_remaining < 21  # The goal itself is 4.6 m away.
    assert last.distance_remaining < 0.05
    assert list(dict.fromkeys(f.number_of_poses_remaining for f in ride.feedback)) == [3, 2, 1]
    assert last.current_pose.header.frame_id == "map"
    end = poses.read_pose(last.current_pose.pose, "the last")
    assert math.dist(end[:2], patrol.GOAL[:2]) < 0.05
    late = next(each for each in ride.feedback if each.number_of_poses_remaining == 1)
    expected_speed = late.distance_remaining / to_seconds(late.estimated_time_remaining)
    assert 0.3 < expected_speed < 2.0  # The estimate leaves out waits, which nobody can foresee.

    paths = [each.points for array in people.messages for each in array.markers if each.points]
    assert any(abs(end.x - 4.5) < 0.7 and end.y - now.y > 2 for now, end in paths)
    given, active = (
        poses.read_grid(client.watch(OccupancyGrid, topic, LATCHED).wait())
        for topic in ("given_map", "active_map")
    )
    assert active.clearance((3.5, 4.6)) < 0.4 < 1.5 < given.clearance((3.5, 4.6))


def test_a_goal_takes_over_without_a_stop_and_is_cancelled(client):
    # The first goal of an action waits for discovery, in which this fast board would ride far.
    assert through(client).result(PATIENCE).error_code == ErrorCode.INVALID
    odometry, heard = place(client, 8.5, -2, math.pi / 2), []
    goal = NavigateToPose.Goal(pose=at(8, 3, math.pi / 2))
    first = client.send(NavigateToPose, TO_POSE, goal, on_feedback=heard.append)
    client.wait_until(lambda: heard and heard[-1].distance_remaining < 4, "the ride", PATIENCE)
    sent, onward = stamp(odometry.messages[-1]), []
    ahead = at(7.5, 5.3, frame="odom")
    ahead.pose.orientation = Quaternion(w=0.0)  # That of a waypoint is not read.
    second = through(client, ahead, at(0, 6, math.pi), on_feedback=onward.append)
    client.wait_until(
        lambda: second.done or (onward and onward[-1].number_of_poses_remaining == 1),
        "the waypoint",
        PATIENCE,
    )
    assert first.result(PATIENCE).error_code == ErrorCode.REPLACED
    wait_for_status(client, TO_POSE, GoalStatus.STATUS_ABORTED)
    track = np.array([where(each) for each in odometry.messages if stamp(each) > sent])
    assert np.hypot(*(track[25:] - track[:-25]).T).min() > 0.1  # in each half second

    result = second.cancel(PATIENCE)
    assert result.error_code == ErrorCode.CANCELLED
    assert result.error_msg == "cancelled, and the board is at rest"
    wait_for_status(client, THROUGH, GoalStatus.STATUS_CANCELED)
    assert abs(odometry.messages[-1].twist.twist.linear.x) < 0.05


def test_goals_that_cannot_be_ridden_are_aborted_with_the_reason(client):
    unturned = at(1, 1)
    unturned.pose.orientation.w = 0.0
    refusals = {
        "there are 0 poses": ((), {}),
        "runs no behaviour trees": ((at(1, 1),), {"behavior_tree": "follow_point.xml"}),
        "gives no heading": ((unturned,), {}),
        "pose is empty": ((PoseStamped(),), {}),
        "the frame is 'shelf'": ((at(1, 1, frame="shelf"), at(0, 0)), {}),
        "waypoint 1's x": ((at(math.nan, 1), at(0, 0)), {}),
        "waypoint 2 (3.00, 2.50) is blocked": ((at(0, 0), at(3, 2.5), at(0, 0)), {}),
    }
    for words, (stops, fields) in refusals.items():
        result = through(client, *stops, **fields).result(PATIENCE)
        code = ErrorCode.INFEASIBLE if "blocked" in words else ErrorCode.INVALID
        assert (result.error_code, words in result.error_msg) == (code, True), result
    wait_for_status(client, THROUGH, GoalStatus.STATUS_ABORTED)


def test_it_makes_way_for_nav2_and_serves_operate_once_that_has_gone(shared_graph, client):
    def servers():
        topic = f"/snakeboard/{THROUGH}/_action/status"
        return {each.node_name for each in client.node.get_publishers_info_by_topic(topic)}

    client.wait_until(lambda: servers() == {"motion_planner"}, "the planner's server")
    navigator = ActionServer(client.node, NavigateThroughPoses, THROUGH, bool)
    client.wait_until(lambda: servers() == {client.node.get_name()}, "the planner to make way")
    navigator.destroy()
    client.wait_until(lambda: servers() == {"motion_planner"}, "the planner to serve again")

    odometry = place(client, 0, -1.5, 1)
    words = "-m swinglab_nodes.operate snakeboard move --via 1,0 --goal 0.5,1.5,2 --json"
    operate = shared_graph.start(sys.executable, *words.split())
    client.wait_until(lambda: operate.status is not None, "operate", PATIENCE)
    assert operate.status == 0
    assert json.loads(operate.output[operate.output.index("{") :])["waypoints_passed"] == 1
    assert min(math.dist(where(each), (1, 0)) for each in odometry.messages) < 0.3
    assert math.dist(where(odometry.messages[-1]), (0.5, 1.5)) < 0.05

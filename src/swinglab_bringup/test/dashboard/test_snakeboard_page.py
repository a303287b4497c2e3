"""The snakeboard's page in headless Chromium, on a running graph."""

import math
import re
import sys

import pytest
from ament_index_python.packages import get_package_share_path
from nav_msgs.msg import OccupancyGrid, Odometry
from playwright.sync_api import expect
from sensor_msgs.msg import JointState

from swinglab_msgs.msg import Gait
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.client import LATCHED
from swinglab_nodes.snakeboard.poses import read_grid

SERVED = {"dashboard": True, "dashboard_port": 0}
YARD = get_package_share_path("swinglab_bringup") / "config" / "maps" / "yard.yaml"
FLOOR = {"x": 650, "y": 400}
WAIT = 120


class Board:
    def __init__(self, graph, **arguments):
        self.launch = graph.launch("snakeboard", **SERVED, **arguments)
        self.client = graph.client("snakeboard")
        self.odometry = self.client.watch(Odometry, "odom")
        self.joints = self.client.watch(JointState, "joint_states")
        self.gait = self.client.watch(Gait, "active_gait", LATCHED)

    def place(self, wanted=lambda x, y, speed: True):
        def values(o):
            return o.pose.pose.position.x, o.pose.pose.position.y, o.twist.twist.linear.x

        self.odometry.messages.clear()
        return values(self.odometry.wait(lambda o: wanted(*values(o)), WAIT))

    def wait_for_joints(self, moving, timeout=WAIT):
        self.joints.messages.clear()
        self.joints.wait(lambda state: any(state.velocity) == moving, timeout)


def test_gaits_goals_driving_and_reset(graph, page, screen, open_dashboard):
    board = Board(graph, use_sim_time=True, speed=2, frame_prefix="a/")
    open_dashboard(board.launch)
    expect(screen.button("Go")).to_be_enabled()
    expect(page.get_by_role("slider")).to_have_count(9)
    screen.type("Back", "-0.4")
    board.gait.wait(lambda g: g.amplitude.tolist() == [0.3, -0.4, 0.7], WAIT)
    assert screen.stop_is_in_view()
    screen.press("resonance")
    board.place(lambda x, y, speed: speed > 0.3)
    screen.press("Stop")
    screen.hear("Stop. motion_planner: the board is at rest$")
    assert abs(board.place()[2]) < 0.005

    screen.choose("Camera", "fixed")
    screen.type("x (m)", "9")
    screen.press("Go")
    screen.press("Reset")  # while it plans
    screen.hear("initial state")
    since = board.odometry.wait().header.stamp.sec
    board.odometry.wait(lambda o: o.header.stamp.sec > since + 5, WAIT)
    assert board.place() == pytest.approx((0, 0, 0), abs=1e-3)
    assert screen.in_scene("/world", "position") == pytest.approx([0, 0, 0], abs=1e-3)

    page.mouse.click(**FLOOR)
    screen.hear("Moving: .* m to go")
    page.wait_for_function("() => window.__viserSceneTree.getState()['/world/goal'].visibility")
    screen.press("Stop")
    screen.hear("at rest")
    assert (screen.in_scene("/world/goal"), screen.in_scene("/world/plan", "points")) == (False, 0)

    for label, text in (("x (m)", "0.8"), ("y (m)", "-0.3"), ("Heading (rad)", "-0.5")):
        screen.type(label, text)
    screen.press("Go")
    screen.hear("from the goal")
    assert board.place()[:2] == pytest.approx((0.8, -0.3), abs=0.05)
    assert board.odometry.wait().pose.pose.orientation.z == pytest.approx(-0.247, abs=0.03)

    page.get_by_text("Drive", exact=True).click()
    screen.button("Back").hover()
    page.mouse.down()
    board.place(lambda x, y, speed: speed < -0.2)
    page.mouse.up()
    board.place(lambda x, y, speed: abs(speed) < 0.005)
    assert board.launch.stop() == 0
    assert not board.launch.deaths


@pytest.mark.parametrize("page", [(390, 720)], indirect=True)
def test_on_a_phone_a_tap_places_an_obstacle_and_a_goal(graph, page, screen, open_dashboard):
    board = Board(graph, map=YARD, use_sim_time=True, speed=2)
    maps = board.client.watch(OccupancyGrid, "map", RELIABLE)
    open_dashboard(board.launch)
    expect(screen.button("Go")).to_be_enabled()
    screen.see("Map: 10 m by 6 m")
    assert screen.stop_is_in_view()
    scene = page.locator("canvas").first.bounding_box()
    assert scene["height"] > 250
    assert page.evaluate("document.elementFromPoint(195, 300).tagName") == "CANVAS"

    def tap():  # with a finger that rolls a little
        touch = page.context.new_cdp_session(page)
        for kind, x in (("Start", [300]), ("Move", [307]), ("End", [])):
            points = [{"x": each, "y": 270} for each in x]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    screen.choose("A click sets", "an obstacle")
    tap()
    screen.hear("Placed an obstacle")
    place = [float(each) for each in re.findall(r"(\S+) m", screen.news.inner_text())]
    maps.wait(lambda grid: read_grid(grid).clearance(place)[0] == 0, WAIT)
    screen.choose("A click sets", "a goal")
    tap()
    screen.hear("goal", good=False)
    screen.press("Clear obstacles")
    screen.see("obstacles placed: 0")
    tap()
    screen.hear("from the goal")
    assert math.dist(board.place()[:2], place) < 0.05


def test_each_killed_node_is_named_and_stop_takes_another_way(graph, screen, open_dashboard, kill):
    board = Board(graph)
    open_dashboard(board.launch)
    expect(screen.button("Go")).to_be_enabled()

    def play_and_kill(node, pid):
        expect(screen.page.get_by_role("slider").first).not_to_have_attribute(
            "data-disabled", "true"
        )
        screen.press("resonance")
        board.wait_for_joints(moving=True)
        screen.notices(node, lambda: kill(pid))
        screen.press("Stop")

    play_and_kill("gait_generator", board.launch.pids["snakeboard_gait_generator"])
    screen.hear("servos: told to hold still")
    board.wait_for_joints(moving=False, timeout=4)  # the gait would have played on for longer
    graph.node("snakeboard_gait_generator")

    play_and_kill("motion_planner", board.launch.pids["snakeboard_motion_planner"])
    screen.hear("gait_generator: the joints have stopped")
    board.wait_for_joints(moving=False)
    expect(screen.button("Go")).to_be_disabled()

    play_and_kill("simulator", board.launch.pids["snakeboard_simulator"])
    screen.hear("gait_generator: the joints have stopped")
    screen.is_grey("speed .* m/s")
    screen.notices("dashboard", lambda: kill(board.launch.pids["dashboard"]))


def test_a_hand_controller_hides_the_controls_and_obeys_stop(
    graph, screen, open_dashboard, kill, tmp_path
):
    port = tmp_path / "knobs"
    graph.start(
        sys.executable, "-m", "swinglab", "snakeboard", "handheld", "virtual", "--port", port
    )
    board = Board(graph, input="handheld", port=port)
    open_dashboard(board.launch)
    screen.hear("The hand controller commands")
    for name in ("resonance", "Go"):
        expect(screen.button(name)).to_be_hidden()
    board.wait_for_joints(moving=True)
    screen.press("Stop")
    screen.hear("the knobs are ignored")
    board.wait_for_joints(moving=False)
    screen.press("Resume")
    board.wait_for_joints(moving=True)
    screen.notices("picaxe_bridge", lambda: kill(board.launch.pids["snakeboard_picaxe_bridge"]))
    screen.press("Stop")
    screen.hear("servos: told to hold still")
    board.wait_for_joints(moving=False)


def test_the_server_refuses_what_a_locked_page_still_sends(graph, page, screen, open_dashboard):
    """Told that the board is simulated, but with no simulator in the graph."""
    arguments = ("--", "snakeboard", "--ros-args")
    open_dashboard(graph.node("dashboard", *arguments, hardware="sim", dashboard_port=0))
    screen.see("nothing has been heard on /snakeboard/joint_states")
    page.mouse.click(**FLOOR)
    screen.hear("needs dashboard_may_move:=true", good=False)
    screen.press("Stop")
    screen.hear("Nothing took the stop", good=False)

"""The snakeboard's page in headless Chromium, on a running graph."""

import functools
import math
import re
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from ament_index_python.packages import get_package_share_path
from geometry_msgs.msg import TransformStamped, Twist, Vector3
from nav_msgs.msg import OccupancyGrid, Odometry
from playwright.sync_api import expect
from sensor_msgs.msg import JointState, LaserScan
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.perception.movers import NOBODY, Movers
from swinglab_msgs.action import Move
from swinglab_msgs.msg import Gait
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.transforms import transform_message
from swinglab_nodes.client import LATCHED
from swinglab_nodes.snakeboard.frames import solid
from swinglab_nodes.snakeboard.lidar.markers import crowd_markers, mover_markers
from swinglab_nodes.snakeboard.poses import grid_message, odometry_message, read_grid

SERVED = {"dashboard": True, "dashboard_port": 0}
YARD = get_package_share_path("swinglab_bringup") / "config" / "maps" / "yard.yaml"
FLOOR = {"x": 650, "y": 400}
WAIT = 120
SIMULATED = {"use_sim_time": True, "speed": 2, "frame_prefix": "a/"}
ALONE = ("dashboard", "--", "snakeboard", "--ros-args")
POINTS = """name => {
    const {points} = window.__viserSceneTree.getState()[name].message.props;
    const {buffer, byteOffset, byteLength} = points;
    return [...new Float32Array(buffer.slice(byteOffset, byteOffset + byteLength))];
}"""
STUTTER = "() => { for (const end = Date.now() + 1600; Date.now() < end; ); }"
"""Freezes the page for longer than any pause that the planner asks of a stream."""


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

    def wait_for_joints(self, moving):
        self.joints.messages.clear()
        self.joints.wait(lambda state: any(state.velocity) == moving, WAIT)

    def stays_at_rest(self, seconds, meanwhile=lambda: None):
        """From when the planner has ended its braking."""

        def has_braked():
            meanwhile()
            sign = self.client.peers.sign("motion_planner")
            return sign and not sign.commander

        self.client.wait_until(has_braked, "the end of the braking", WAIT)
        self.odometry.messages.clear()
        end = to_seconds(self.odometry.wait().header.stamp) + seconds

        def is_over(odometry):
            meanwhile()
            assert abs(odometry.twist.twist.linear.x) < 0.005
            return to_seconds(odometry.header.stamp) > end

        self.odometry.wait(is_over, WAIT)

    def is_resumed(self, *nodes):
        """Wait until these nodes take motion."""

        def ready():
            signs = [self.client.peers.sign(node) for node in nodes]
            return all(sign and sign.state == "idle" and not sign.recovering for sign in signs)

        self.client.wait_until(ready, f"{nodes} to be idle", WAIT)


@pytest.fixture(scope="module")
def launched(shared_graph):
    return Board(shared_graph, map=YARD, **SIMULATED)


@pytest.fixture
def board(shared_graph, launched, screen, open_dashboard):
    """The shared board, at its start and with its page open. The last test kills its nodes."""
    open_dashboard(launched.launch)
    expect(screen.button("Go")).to_be_enabled()
    for service in ("resume", "reset"):
        assert launched.client.call(Trigger, service, timeout=WAIT).success
    launched.is_resumed("gait_generator", "motion_planner")
    screen.shows_state("idle")
    return launched


@pytest.fixture
def no_walls(board, screen):
    """Replaces the yard, so that nothing but a stop ends a ride."""
    floor = grid_message(Map(np.zeros((4, 4)), 100.0, State(-200, -200)), header(0.0, "a/odom"))
    publisher = board.client.node.create_publisher(OccupancyGrid, "map", LATCHED)
    publisher.publish(floor)
    screen.see("Map: 400 m by 400 m")


def resume(screen, board):
    screen.resume()
    board.is_resumed("gait_generator", "motion_planner")


def keep_sending(client, topic, message, condition):
    """A subscriber may find a new publisher late, and a best-effort one then misses the message."""
    client.wait_until(lambda: client.publish(topic, message) or condition(), topic, WAIT)


def check_surroundings(client, screen):
    """A lone dashboard draws the scan from where the board was at its stamp, and the people."""

    send_until = functools.partial(keep_sending, client)

    def drawn(name):
        return screen.page.evaluate("name => name in window.__viserSceneTree.getState()", name)

    for stamp, pose in ((2.0, State(1, 2, math.pi / 2)), (3.0, State(4, 0, 0))):
        client.publish(
            "odom", odometry_message(header(stamp, "odom"), "base_link", pose, (0, 0, 0))
        )
        screen.see(f"x {pose.x:.2f} m")
    scan = LaserScan(header=header(2.0, "laser"), angle_increment=math.pi / 2, range_max=12.0)
    scan.ranges = [2.0, 1.0, math.inf, math.nan, 0.0]
    send_until("scan", scan, screen.page.get_by_text("The scan cannot be drawn").count)
    mount = TransformStamped(header=header(0.0, "base_link"), child_frame_id="laser")
    mount.transform = transform_message(solid(State(0.5)) @ np.diag([1, -1, -1, 1]))
    static = client.node.create_publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(TFMessage(transforms=[mount]))
    send_until("scan", scan, lambda: screen.in_scene("/world/scan"))
    points = screen.page.evaluate(POINTS, "/world/scan")
    assert points == pytest.approx([1, 4.5, 0, 2, 2.5, 0], abs=1e-5)

    stamped, place = header(3.0, "odom"), np.array([[2.0, 1.0]])
    movers = Movers(0.0, place, np.array([[0, 1.0]]), *np.ones((3, 1)), np.array([True]))
    crowd = crowd_markers(place, 0.25, np.ones((1, 5)), State(), stamped)
    send_until("crowd", crowd, lambda: drawn("/world/people 0") and drawn("/world/boxes 0"))
    send_until("people", mover_markers(movers, stamped), lambda: drawn("/world/paths 0"))
    assert screen.page.evaluate(POINTS, "/world/paths 0")[3:5] == pytest.approx([2, 4])
    send_until("people", mover_markers(NOBODY, stamped), lambda: not drawn("/world/movers 0"))
    assert drawn("/world/people 0")
    screen.see("The scan has fallen silent")
    screen.in_scene_is("/world/scan", False)


def test_a_locked_page_can_stop_but_neither_move_nor_resume(graph, page, screen, open_dashboard):
    """It is told that the board is simulated, but no simulator is in the graph."""
    open_dashboard(dashboard := graph.node(*ALONE, hardware="sim", dashboard_port=0))
    screen.see("nothing has been heard on /snakeboard/joint_states")
    expect(page.locator("#warnings")).to_contain_text("needs dashboard_may_move:=true")
    sideways = odometry_message(header(1.0, "odom"), "base_link", State(), (0.61, 1.64, 0))
    client = graph.client("snakeboard")
    keep_sending(client, "odom", sideways, page.get_by_text("speed 1.75 m/s").count)
    page.mouse.click(**FLOOR)
    screen.hear("needs dashboard_may_move:=true", good=False)
    screen.stop("may not be stopping. gait_generator: no answer", good=False)
    screen.press("Resume")
    screen.hear("resuming a real rig from here needs dashboard_may_move:=true", good=False)
    screen.shows_state("stopped")
    check_surroundings(client, screen)
    assert dashboard.stop() == 0


def test_a_hand_controller_hides_the_controls_and_obeys_stop(
    graph, screen, open_dashboard, kill, tmp_path
):
    port = tmp_path / "knobs"
    graph.start(
        sys.executable, "-m", "swinglab", "snakeboard", "handheld", "virtual", "--port", port
    )
    board = Board(graph, input="handheld", port=port)
    open_dashboard(board.launch)
    screen.see("The hand controller commands")
    for name in ("resonance", "Go"):
        expect(screen.button(name)).to_be_hidden()
    board.wait_for_joints(moving=True)
    screen.press("Stop")
    screen.hear("picaxe_bridge: the joints have stopped", good=None)
    board.wait_for_joints(moving=False)
    screen.press("Resume")
    screen.does("Following the hand controller")
    board.wait_for_joints(moving=True)
    kill(board.launch.pids["snakeboard_picaxe_bridge"])
    screen.misses("picaxe_bridge")
    screen.stop("servos: told to hold still", good=None)
    board.wait_for_joints(moving=False)


def test_on_a_phone_a_tap_places_an_obstacle_and_a_goal(board, page, screen):
    maps = board.client.watch(OccupancyGrid, "map", RELIABLE)
    screen.become_a_phone()
    screen.see("Map: 10 m by 6 m")
    assert screen.stop_is_in_view()
    scene = page.locator("canvas").first.bounding_box()
    assert scene["height"] > 250
    assert page.evaluate("document.elementFromPoint(195, 300).tagName") == "CANVAS"

    def tap():  # with a finger that rolls a little
        touch = page.context.new_cdp_session(page)
        for kind, x in (("Start", [250]), ("Move", [257]), ("End", [])):
            points = [{"x": each, "y": 255} for each in x]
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
    screen.does("ended: .*from the goal")
    assert math.dist(board.place()[:2], place) < 0.05


def test_gaits_goals_and_reset(board, no_walls, page, screen):
    expect(page.get_by_role("slider")).to_have_count(9)
    screen.type("Back", "-0.4")
    board.gait.wait(lambda g: g.amplitude.tolist() == [0.3, -0.4, 0.7], WAIT)
    assert screen.stop_is_in_view()
    screen.press("resonance")
    board.place(lambda x, y, speed: speed > 0.3)
    screen.shows_state("running")
    screen.does("Playing a gait: resonance")
    screen.stop("Stop. motion_planner: the board is at rest$")
    assert abs(board.place()[2]) < 0.005
    screen.press("resonance")
    screen.hear("Press Resume first. .* the operator pressed Stop", good=False)
    resume(screen, board)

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
    screen.does("Riding to a goal: moving, .* m to go")
    screen.in_scene_is("/world/goal", True)
    board.client.send(Move, "move", Move.Goal(distance=15.0, duration=60.0))
    screen.in_scene_is("/world/goal", False)
    screen.does(r"Riding to a goal: moving, 1\d\.\d+ m to go")
    for text, refusal in (("", r"x \(m\) is empty"), ("900", "goal")):
        screen.type("x (m)", text)
        screen.press("Go")
        screen.hear(refusal, good=False)
    screen.does(r"Riding to a goal: moving, 1\d\.\d+ m to go")
    assert screen.in_scene("/world/plan")
    assert screen.in_scene("/world/plan", "points")
    screen.stop("at rest")
    screen.in_scene_is("/world/plan", False)

    screen.press("Reset")
    screen.hear("initial state")
    resume(screen, board)
    for label, text in (("x (m)", "0.8"), ("y (m)", "-0.3"), ("Heading (rad)", "-0.5")):
        screen.type(label, text)
    screen.press("Go")
    screen.does("ended: .*from the goal")
    assert board.place()[:2] == pytest.approx((0.8, -0.3), abs=0.05)
    assert board.odometry.wait().pose.pose.orientation.z == pytest.approx(-0.247, abs=0.03)


def test_a_stop_holds_against_a_drive_button_and_a_stream(board, no_walls, page, screen):
    def drive_back():
        screen.button("Back").hover()
        page.mouse.down()
        board.place(lambda x, y, speed: speed < -0.2)

    page.get_by_text("Drive", exact=True).click()
    screen.button("Back").focus()
    page.keyboard.down("Space")
    board.place(lambda x, y, speed: speed < -0.2)
    screen.does("Driving by cmd_vel")
    page.keyboard.up("Space")
    screen.does(r"Last job \(cmd_vel\) ended: .*at rest")
    expect(page.locator("#words")).not_to_contain_text("Driving")

    drive_back()
    screen.button("Stop").dispatch_event("pointerdown")  # by a second finger
    screen.shows_state("stopped")
    page.evaluate(STUTTER)
    board.stays_at_rest(1)
    screen.button("Resume").dispatch_event("click")
    screen.hear("Let go of Back, and press it again", good=False)
    page.evaluate(STUTTER)
    board.stays_at_rest(2)
    page.mouse.up()

    forward = Twist(linear=Vector3(x=0.3))
    board.place(lambda x, y, speed: board.client.publish("cmd_vel", forward) or speed > 0.2)
    screen.stop("motion_planner: ")
    board.stays_at_rest(2, lambda: board.client.publish("cmd_vel", forward))
    resume(screen, board)
    drive_back()
    page.mouse.up()


def test_a_new_dashboard_shows_a_stop_from_elsewhere_and_the_obstacles(
    shared_graph, board, screen, kill
):
    screen.choose("A click sets", "an obstacle")
    screen.page.mouse.click(**FLOOR)
    screen.see("obstacles placed: 1")
    assert board.client.call(Trigger, "stop").success
    screen.hear("Stopped until Resume: the service stop was called")
    screen.page.evaluate("fetch('resume?0', {headers: {'X-Swinglab': '1'}})")  # a late press
    screen.hear("stopped again meanwhile", good=False)
    screen.shows_state("stopped")
    assert board.client.call(Trigger, "resume").success
    screen.hear("^Resumed")
    expect(screen.button("Resume")).to_be_disabled()
    screen.stop("Stop. motion_planner")
    kill(board.launch.pids["dashboard"])
    screen.misses("dashboard")
    port = urlsplit(screen.page.url).port
    shared_graph.node(*ALONE, hardware="sim", dashboard_port=port, **SIMULATED)
    screen.hear("Stopped until Resume: the operator pressed Stop")
    screen.shows_state("stopped")
    expect(screen.button("Resume")).not_to_have_class("locked")
    screen.see("obstacles placed: 1")
    screen.press("Clear obstacles")
    screen.see("obstacles placed: 0|No map")
    resume(screen, board)


def test_each_killed_node_is_named_and_stop_takes_another_way(shared_graph, board, screen, kill):
    def play_and_kill(node):
        board.is_resumed("gait_generator")
        expect(screen.problems).not_to_contain_text("gait_generator")
        screen.press("resonance")
        board.wait_for_joints(moving=True)
        kill(board.launch.pids[f"snakeboard_{node}"])
        screen.misses(node)

    commands = board.client.watch(JointTrajectory, "joint_trajectory", RELIABLE)
    play_and_kill("gait_generator")
    screen.stop("servos: told to hold still", good=None)
    commands.wait(lambda command: len(command.points) == 1, WAIT)
    board.wait_for_joints(moving=False)
    shared_graph.node("snakeboard_gait_generator", **SIMULATED)
    screen.resume()

    play_and_kill("motion_planner")
    screen.stop("gait_generator: the joints have stopped", good=None)
    board.wait_for_joints(moving=False)
    expect(screen.button("Go")).to_be_disabled()
    screen.resume()

    play_and_kill("simulator")
    screen.stop("gait_generator: the joints have stopped.* may coast", good=False)
    screen.is_grey("speed .* m/s")

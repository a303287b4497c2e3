"""Each robot's page in headless Chromium, on a running graph."""

import math
import os
import re
import signal

import pytest
from ament_index_python.packages import get_package_share_path
from nav_msgs.msg import Odometry
from playwright.sync_api import expect
from sensor_msgs.msg import JointState

from swinglab.snakeboard import read_map
from swinglab_msgs.msg import BatterState, Gait, ShotOutcome, TailOutcome, Target
from swinglab_msgs.srv import PrepareShot
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.client import LATCHED
from swinglab_nodes.snakeboard.poses import grid_message

SERVED = {"dashboard": True, "dashboard_port": 0}
FLOOR = {"x": 620, "y": 640}
WAIT = 120


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def see(page, pattern):
    text = page.get_by_text(re.compile(pattern)).first
    expect(text).to_be_visible()
    return text


def test_snakeboard(graph, page, open_dashboard):
    launch = graph.launch("snakeboard", use_sim_time=True, speed=4, frame_prefix="a/", **SERVED)
    client = graph.client("snakeboard")
    odometry, gait = client.watch(Odometry, "odom"), client.watch(Gait, "active_gait", LATCHED)
    gait.wait(timeout=WAIT)
    assert odometry.wait(timeout=WAIT).pose.pose.position.x == 0
    open_dashboard(launch)
    see(page, r"x 0\.00 m")
    sliders = page.get_by_role("slider")
    expect(sliders).to_have_count(9)

    sliders.nth(2).press("ArrowRight")
    assert gait.wait(lambda g: g.mode == "custom", WAIT).amplitude.tolist() == [0.3, -0.3, 0.71]
    odometry.wait(lambda o: o.pose.pose.position.x > 0.5, WAIT)

    button(page, "parking").click()
    expect(page.get_by_role("textbox").nth(-4)).to_have_value("3")  # the rotor's frequency

    button(page, "Reset").click()
    see(page, r"x -?0\.00 m, y -?0\.00 m, speed -?0\.00")

    page.mouse.click(**FLOOR)
    distance = float(re.search(r"([\d.]+) m to go", see(page, "m to go").inner_text())[1])
    assert distance > 0.1
    arrived = odometry.wait(lambda o: o.pose.pose.position.x > 0.3, WAIT).pose.pose.position
    assert math.hypot(arrived.x, arrived.y) < 2

    button(page, "resonance").click()
    odometry.wait(lambda o: abs(o.twist.twist.linear.x) > 0.3, WAIT)
    button(page, "Stop").click()
    gait.wait(lambda g: g.mode == "plan", WAIT)  # the planner brakes it
    odometry.wait(lambda o: abs(o.twist.twist.linear.x) < 0.005, WAIT)

    yard = read_map(get_package_share_path("swinglab_bringup") / "config" / "maps" / "yard.yaml")
    client.publish("map", grid_message(yard, header(0, "a/odom")))
    see(page, "Map: 10 m by 6 m")
    assert launch.stop() == 0
    assert not launch.deaths


def test_tail(graph, page, open_dashboard):
    launch = graph.launch("tail", use_sim_time=True, **SERVED)
    client = graph.client("tail")
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    client.watch(JointState, "joint_states").wait(timeout=WAIT)
    client.get_parameter("controller_search", "use_sim_time", WAIT)
    open_dashboard(launch)
    expect(button(page, "Play")).to_be_enabled()

    page.get_by_role("slider").first.press("ArrowLeft")
    button(page, "Search").click()
    outcome = outcomes.wait(timeout=2 * WAIT)
    assert outcome.success
    assert (outcome.task.kind, outcome.task.x, outcome.task.y) == ("reach", 0.79, 0.3)
    see(page, "The reach succeeded")
    evaluations = re.search(r"after (\d+)", see(page, r"after \d+ evaluations\.").inner_text())[1]
    x_axis = "Object.values(window.__viserTestpoints.uplots)[0].chart.scales.x"
    page.wait_for_function(f"() => {x_axis}.max === {evaluations}")


def test_a_spatial_tail(graph, page, open_dashboard, tmp_path):
    file = tmp_path / "tail.yaml"
    file.write_text("/**: {ros__parameters: {tail: {axes: 2}, errors: {mass: 0.3}}}")
    launch = graph.launch("tail", use_sim_time=True, params_file=file, **SERVED)
    client = graph.client("tail")
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    client.watch(JointState, "joint_states").wait(timeout=WAIT)
    client.get_parameter("controller_search", "use_sim_time", WAIT)
    open_dashboard(launch)
    expect(button(page, "Play")).to_be_enabled()

    page.get_by_role("slider").nth(2).press("ArrowRight")
    page.get_by_role("checkbox").last.check()
    button(page, "Search").click()
    outcome = outcomes.wait(timeout=2 * WAIT)
    assert (outcome.success, outcome.task.z) == (True, 0.01)
    see(page, "with feedback")


def test_batter(graph, page, open_dashboard):
    launch = graph.launch("batter", use_sim_time=True, lockstep=True, **SERVED)
    client = graph.client("batter")
    state = client.watch(BatterState, "state", LATCHED)
    outcomes = client.watch(ShotOutcome, "outcome", RELIABLE)
    client.watch(Target, "target").wait(lambda t: t.status == Target.NO_TARGET, WAIT)
    state.wait(lambda s: s.armed, WAIT)
    open_dashboard(launch)

    page.get_by_role("slider").press("ArrowRight")
    see(page, r"Target at 1\.0\d m")
    assert page.locator("img[src^='blob:']").evaluate("image => image.naturalWidth") == 640
    state.wait(lambda s: s.has_target, WAIT)
    button(page, "Fire").click()
    outcome = outcomes.wait(timeout=WAIT)
    assert outcome.result == ShotOutcome.ARRIVED
    shot = state.wait(lambda s: s.shots and s.shots[0].reported, WAIT).shots[0]
    assert shot.plan.height == pytest.approx(1.01, abs=0.02)
    expect(page.get_by_role("row").nth(1)).to_contain_text(f"{outcome.height:.2f}")


@pytest.mark.parametrize("may_move", [False, True])
def test_a_real_rig_can_always_be_stopped_but_moved_only_by_leave(
    graph, page, open_dashboard, may_move
):
    lockstep = {"use_sim_time": True, "lockstep": True}
    launch = graph.launch(
        "batter", hardware="external", dashboard_may_move=may_move, **lockstep, **SERVED
    )
    graph.node("batter_simulator", **lockstep)
    client = graph.client("batter")
    state = client.watch(BatterState, "state", LATCHED)
    state.wait(lambda s: s.armed, WAIT)
    open_dashboard(launch)
    see(page, "IDLE, armed")
    expect(button(page, "Fire")).to_be_enabled(enabled=may_move)

    assert client.call(PrepareShot, "prepare", PrepareShot.Request(height=1.0)).success
    state.wait(lambda s: s.state != s.IDLE, WAIT)
    button(page, "Stop").click()
    state.wait(lambda s: s.state == s.IDLE, WAIT)
    button(page, "Disarm").click()
    see(page, "disarmed")
    expect(button(page, "Arm")).to_be_enabled(enabled=may_move)


def test_the_server_refuses_what_a_locked_page_still_sends(graph, page, open_dashboard):
    """Told that the board is simulated, but with no simulator in the graph."""
    command = graph.node(
        "dashboard", "--", "snakeboard", "--ros-args", hardware="sim", dashboard_port=0
    )
    open_dashboard(command)
    see(page, "nothing has been heard on /snakeboard/joint_states")
    page.mouse.click(**FLOOR)
    see(page, "needs dashboard_may_move:=true")
    button(page, "Stop").click()
    see(page, "no running node offers")


def test_a_killed_node_is_named_and_stop_takes_another_way(graph, page, open_dashboard):
    launch, client = graph.launch("snakeboard", **SERVED), graph.client("snakeboard")
    joints = client.watch(JointState, "joint_states")
    open_dashboard(launch)
    client.get_parameter("motion_planner", "board.mass", WAIT)
    client.set_parameters("gait_generator", {"mode": "resonance"}, WAIT)
    joints.wait(lambda state: any(state.velocity), WAIT)
    see(page, r"x (0\.[2-9]|[1-9])")  # by when the page has long heard the planner
    os.kill(launch.pids["snakeboard_motion_planner"], signal.SIGKILL)
    see(page, "motion_planner is dead")
    button(page, "Stop").click()
    see(page, "The joints have stopped.")
    joints.wait(lambda state: not any(state.velocity), WAIT)

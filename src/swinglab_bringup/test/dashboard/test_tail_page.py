"""The tail's page in headless Chromium, on a running graph."""

import math
import re

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from playwright.sync_api import expect
from sensor_msgs.msg import JointState

from swinglab import Trajectory
from swinglab.tail import Tail
from swinglab_msgs.msg import TailOutcome
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.trajectories import trajectory_message

SERVED = {"dashboard": True, "dashboard_port": 0}
WAIT = 240
GOAL = "/world/base_link/mount/plane/goal"
ON_SCREEN = """name => {
    const viewer = window.__viserMutable, box = viewer.canvas.getBoundingClientRect();
    const node = viewer.nodeRefFromName[name];
    const {x, y} = node.localToWorld(node.position.clone().set(0.15, 0, 0)).project(viewer.camera);
    return [box.left + box.width * (1 + x) / 2, box.top + box.height * (1 - y) / 2];
}"""


def launch_tail(graph, **arguments):
    launch = graph.launch("tail", use_sim_time=True, speed=3, **SERVED, **arguments)
    return launch, graph.client("tail")


@pytest.fixture(scope="module")
def planar(shared_graph):
    """One launch for the tests of the default tail. The last of them kills its nodes."""
    return launch_tail(shared_graph)


@pytest.fixture
def start(screen, open_dashboard):
    def start(launch, client):
        outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
        open_dashboard(launch)
        expect(screen.button("Play")).to_be_enabled()
        screen.shows_state("idle")
        expect(screen.button("Reset")).to_be_visible()
        return launch, client, outcomes

    return start


def test_a_spatial_target_with_feedback(graph, start, page, screen, tmp_path):
    file = tmp_path / "tail.yaml"
    file.write_text("/**: {ros__parameters: {tail: {axes: 2}, errors: {mass: 0.3}}}")
    launch, _, outcomes = start(*launch_tail(graph, params_file=file))
    screen.type("Sideways (m)", "-0.05")
    expect(page.get_by_role("checkbox").last).to_be_checked()
    screen.press("Search")
    outcome = outcomes.wait(timeout=WAIT)
    assert (outcome.success, outcome.task.z) == (True, -0.05)
    screen.become_a_phone()
    screen.does("In the simulator, the reach succeeded.*with feedback")
    page.locator("#words").tap()
    assert page.locator("#activity").bounding_box()["height"] < 20
    assert launch.stop() == 0
    assert not launch.deaths


def test_search_play_and_follow(planar, start, page, screen):
    _, client, outcomes = start(*planar)
    joints = client.watch(JointState, "joint_states")
    targets = client.watch(PointStamped, "target", RELIABLE)
    assert screen.in_scene(GOAL, "position") == [0.8, 0.3, 0]

    page.get_by_role("slider").first.press("ArrowLeft")
    screen.press("Search")
    outcome = outcomes.wait(timeout=WAIT)
    assert (outcome.success, outcome.task.kind, outcome.task.x) == (True, "reach", 0.79)
    screen.does("In the simulator, the reach succeeded")
    evaluations = re.search(r"after (\d+)", screen.see(r"after \d+ evaluations\.").inner_text())[1]
    x_axis = "Object.values(window.__viserTestpoints.uplots)[0].chart.scales.x"
    page.wait_for_function(f"() => {x_axis}.max === {evaluations}")

    def leads_to(*place):
        """The page sends that very point. How closely a tip follows is not the page's doing."""
        targets.wait(lambda m: (m.point.x, m.point.y) == pytest.approx(place, abs=0.006), WAIT)
        joints.messages.clear()
        joints.wait(lambda m: math.dist(Tail().places(m.position)[-1][:2], place) < 0.15, WAIT)

    screen.press("Follow the target")
    screen.does("Following the target: within")
    screen.type("Forward (m)", "0.9")
    screen.type("Up (m)", "-0.05")
    leads_to(0.9, -0.05)
    screen.press("Play")
    screen.hear("nothing to play for this task", good=False)
    screen.does("Following the target: within")
    x, y = page.evaluate(ON_SCREEN, GOAL)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y, steps=4)
    page.mouse.up()
    dragged = screen.in_scene(GOAL, "position")
    assert dragged[0] > 1.0
    leads_to(*dragged[:2])
    screen.stop("controller_search: stopped")
    screen.does(r"Last job \(track\) ended")
    screen.press("Play")
    screen.hear("Press Resume first", good=False)
    screen.resume()

    screen.type("Forward (m)", "1.4")
    screen.type("Up (m)", "-0.5")
    screen.press("Search")
    screen.hear("reach", good=False)
    expect(page.get_by_text(re.compile("^Cost|In the simulator"))).to_have_count(0)

    screen.press("Reset")
    screen.hear("hangs at rest")
    joints.messages.clear()
    screen.press("Push the tip")
    joints.wait(lambda state: abs(state.position[-1]) > 0.02, WAIT)


def test_it_sets_up_a_scene_and_carries(planar, start, screen):
    start(*planar)
    screen.press("Reset")
    screen.hear("hangs at rest")
    screen.choose("Task", "carry")
    screen.press("Set up the scene")
    screen.hear("set for a carry")
    screen.press("Carry")
    screen.does("Carry: (approaching|lifting|carrying)")
    screen.in_scene_is("/world/base_link/mount/plane/disc 1", True)
    screen.does("In the simulator, the carry succeeded")
    expect(screen.field("Forward (m)")).to_have_value("0.75")
    screen.press("Clear the scene")
    screen.hear("scene is empty")


def test_it_hangs_from_a_branch(planar, start, screen):
    _, _, outcomes = start(*planar)
    screen.press("Reset")
    screen.hear("hangs at rest")
    screen.choose("Task", "suspend")
    screen.type("Body (kg)", "0.2")
    screen.press("Search")
    outcome = outcomes.wait(timeout=WAIT)
    assert (outcome.success, outcome.task.body_mass) == (True, pytest.approx(0.2))
    screen.does("In the simulator, the suspend succeeded")


def test_each_nodes_death(shared_graph, planar, start, screen, kill, frozen):
    launch, client, _ = start(*planar)
    kill(launch.pids["tail_simulator"])
    screen.misses("simulator")
    screen.stop("controller_search: stopped")

    shared_graph.node("tail_simulator", use_sim_time=True, speed=3)
    expect(screen.problems).not_to_contain_text("simulator")
    expect(screen.button("Resume")).not_to_have_class("locked")
    screen.resume()
    joints = client.watch(JointState, "joint_states")
    hanging = Tail().hanging
    long = Trajectory(
        np.arange(600.0), hanging + np.arange(600)[:, None] % 2 * 0.2, np.zeros((600, 6))
    )
    client.publish("joint_trajectory", trajectory_message(long, joints.wait().name))
    joints.wait(lambda state: max(state.velocity) > 0.1, WAIT)
    with frozen(launch.pids["tail_controller_search"]):
        # The bar tells of a silence sooner than the node would take it for a stall.
        expect(screen.problems).to_contain_text("controller_search is dead or frozen")
        screen.shows_state("unknown")
    screen.does("controller_search was stalled", good=False)
    kill(launch.pids["tail_controller_search"])
    screen.misses("controller_search")
    screen.stop("servos: told to hold still")
    lately = client.watch(JointState, "joint_states", keep=200)
    lately.wait(lambda _: len(lately.messages) == 200, WAIT)
    lately.wait(lambda _: np.ptp([m.position for m in lately.messages], 0).max() < 0.005, WAIT)
    expect(screen.button("Play")).to_be_disabled()

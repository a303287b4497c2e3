"""The bar and the mended inputs, on a server that has no robot behind it."""

import json
import queue
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from swinglab_msgs.msg import Alive
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.dashboard.bar import Bar
from swinglab_nodes.dashboard.server import PrivateServer
from swinglab_nodes.dashboard.widgets import NumberField
from swinglab_nodes.operating.overview import Overview

WAIT = 60
NODES = "arduino_bridge ball_tracker dashboard emulator simulated_camera state_machine"
STOPPED = {
    "robot": "stopped",
    "nodes": dict.fromkeys([*NODES.split(), "target_detector"], ("ok", "")),
    "stop_count": 3,
    "stop_reason": "a test",
    "locked": False,
}
OVERLAPS = """() => {
    const boxes = ["stop", "state", "resume", "nodes", "root"].map(
        (id) => [id, document.getElementById(id).getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return boxes.filter(([id, a]) => a.right > innerWidth || boxes.some(([_, b]) => a !== b && meet(a, b)));
}"""  # noqa: E501


HIDDEN_TAGS = """() => [...document.querySelectorAll("#nodes span")].filter((tag) => {
    const {x, y, width, height} = tag.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height - 2) !== tag;
}).length"""
LIST_PLACES = """async (list) => {
    const places = new Set();
    for (let frame = 0; frame < 8; frame++) {
        await new Promise(requestAnimationFrame);
        places.add(JSON.stringify([list.getBoundingClientRect(), innerWidth, innerHeight]));
    }
    return places.size;
}"""


@pytest.fixture(scope="module")
def served(open_tab):
    """A page with one control of each kind. `heard` has what a person did with them."""
    server, heard = PrivateServer("127.0.0.1", 0, "test"), queue.SimpleQueue()

    async def hear(event):
        if event.client is not None:
            heard.put((event.target.label, event.target.value))

    slider = server.gui.add_slider("Phase", -2.0, 2.0, 0.01, 0.3)
    choice = server.gui.add_dropdown("Task", ("reach", "strike", "wrap", "suspend", "pose"))
    for control in (slider, choice, NumberField(server.gui, "x", 1.0).control):
        control.on_update(hear)
    for label in ("Go", "Undo", "More", "Yet more"):
        server.gui.add_button(label).on_click(hear)
    server.bar.show([], [], ("", True), **STOPPED)
    open_tab.page.clock.install()
    open_tab.page.goto(f"{server.url}/?fixedDpr=0.1")
    open_tab.page.add_style_tag(content=".mantine-Notifications-root {display: none}")
    yield SimpleNamespace(server=server, slider=slider, heard=heard)
    server.stop()


def test_the_bar_says_each_thing_once_and_warnings_beside_errors():
    bar = Bar()
    bar.say("at the goal", True)
    bar.show(["a; b", "b"], ["b; c", "c"], ("Last job (move) ended: at the goal.", True))
    request = SimpleNamespace(path="/bar", headers={"X-Swinglab": "1"})
    state = bar.serve(SimpleNamespace(respond=lambda _, body: json.loads(body)), request)
    assert (state["problems"], state["warnings"], state["news"][0]) == ("a; b", "c", "")


def test_a_node_is_named_after_a_second_of_silence(graph, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    steady = SimpleNamespace(monotonic=lambda: clock.now)
    monkeypatch.setattr("swinglab_nodes.health.presence.time", steady)
    client = graph.client("robot")
    overview = Overview(client.node, client.peers)
    client.node.create_publisher(Alive, "alive", LATCHED).publish(Alive(node="camera"))
    client.wait_until(overview.nodes, "a sign of life")
    levels = []
    for clock.now in (0.4, 0.8, 1.2):
        client.peers.check()
        levels.append(overview.nodes()["camera"].level)
    assert levels == ["ok", "ok", "dead"]


def test_a_typed_number_arrives_whole_and_a_double_click_once(served, page, screen):
    slider, heard = served.slider, served.heard
    box = screen.field("Phase")
    box.press("Control+a")
    for key, echo in zip("-0.45", (1.1, 1.2, 1.3, 1.4, 1.5), strict=True):
        slider.value = echo
        expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", str(echo))
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    assert heard.get(timeout=WAIT) == ("Phase", -0.45)
    expect(box).to_have_value("-0.45")

    for unsent in ("1e3\n", "-\n", "7"):
        box.press("Control+a")
        page.keyboard.type(unsent)
        page.keyboard.press("Escape")
        expect(box).to_have_value("-0.45")

    screen.type("Phase", "1,5")
    screen.button("Undo").dblclick()
    screen.type("x", "")
    screen.press("Undo")  # After typing, this is a new press however soon it comes.
    screen.press("Go")
    in_order = [heard.get(timeout=WAIT) for _ in range(5)]
    assert in_order == [("Phase", 1.5), ("Undo", True), ("x", ""), ("Undo", True), ("Go", True)]


def test_the_bar_fits_and_a_phones_list_holds_still(served, page, screen):
    served.server.bar.show([], [], ("", True), **STOPPED)
    for width in (1366, 800, 600, 390):
        page.set_viewport_size({"width": width, "height": 720})
        page.wait_for_function(f"() => !({OVERLAPS})().length")
        assert page.locator("#nodes span").count() == len(STOPPED["nodes"])
        assert page.evaluate(HIDDEN_TAGS) == 0, width
        assert screen.stop_is_in_view()

    zooming = {"width": 390, "height": 720, "deviceScaleFactor": 0.25, "mobile": True}
    phone = page.context.new_cdp_session(page)
    phone.send("Emulation.setDeviceMetricsOverride", zooming)
    screen.field("Task").tap()
    option = page.get_by_role("option", name="pose")
    expect(option).to_be_in_viewport(ratio=1)
    assert (option.evaluate(LIST_PLACES), option.bounding_box()["height"]) == (1, 44)
    option.tap()
    assert served.heard.get(timeout=WAIT) == ("Task", "pose")
    phone.detach()


def test_the_bar_misses_a_silent_node_but_not_its_own_lateness(served, page, screen):
    bar = served.server.bar
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
    bar.show([], [], ("", True), **STOPPED | {"stop_reason": "the newest"})
    while page.locator("#state").get_attribute("title") != "the newest":
        page.clock.run_for(200)
    for _ in range(2):
        page.clock.fast_forward(5000)  # The browser is too busy to run a timer.
        assert page.locator("#bar.lost").count() == 0
    with page.expect_response("**/resume*"):
        screen.press("Resume")
    assert bar.take_presses() == {"resume": "3"}

    page.clock.run_for(2000)
    screen.misses("dashboard")
    expect(screen.button("Resume")).to_be_disabled()

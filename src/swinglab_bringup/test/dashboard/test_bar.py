"""The bar and the mended inputs, on a server that has no robot behind it."""

import queue
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from swinglab_msgs.msg import Alive
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.dashboard.server import PrivateServer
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
    const boxes = ["stop", "state", "resume", "nodes", "words", "root"].map(
        (id) => [id, document.getElementById(id).getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return boxes.filter(([id, a]) => a.right > innerWidth || boxes.some(([_, b]) => a !== b && meet(a, b)));
}"""  # noqa: E501


@pytest.fixture
def server():
    server = PrivateServer("127.0.0.1", 0, "test")
    yield server
    server.stop()


@pytest.mark.parametrize("tab", [(390, 720)], indirect=True)
def test_the_bar_fits_names_the_stop_that_it_resumes_and_misses_its_node(server, page, screen):
    server.bar.show([], [], **STOPPED)
    page.clock.install(time=0)
    page.clock.pause_at(1)
    page.goto(f"{server.url}/?fixedDpr=0.1")
    screen.shows_state("stopped")
    for width in (390, 700, 1366):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate(OVERLAPS) == []
        assert page.locator("#nodes").evaluate("e => e.scrollHeight <= e.clientHeight"), width
        assert screen.stop_is_in_view()
    with page.expect_response("**/resume*"):
        screen.press("Resume")
    assert server.bar.take_presses() == {"resume": "3"}

    page.clock.fast_forward(1500)  # the page's own time, in which the node has not ticked
    screen.misses("dashboard")
    expect(screen.button("Resume")).to_be_disabled()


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


def test_a_typed_number_arrives_whole_whatever_the_server_sends_meanwhile(server, page, screen):
    heard = queue.SimpleQueue()

    async def hear(event):
        if event.client is not None:
            heard.put((event.target.label, event.target.value))

    slider = server.gui.add_slider("Phase", -2.0, 2.0, 0.01, 0.3)
    for control in (slider, server.gui.add_number("x", 1.0, step=0.01)):
        control.on_update(hear)
    server.gui.add_button("Go").on_click(hear)
    page.goto(f"{server.url}/?fixedDpr=0.1")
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
    screen.field("x").press("Control+a")
    page.keyboard.type("0.8")
    screen.press("Go")
    in_order = [heard.get(timeout=WAIT) for _ in range(3)]
    assert in_order == [("Phase", 1.5), ("x", 0.8), ("Go", True)]

"""Who the dashboard's server answers, and where it listens."""

import asyncio
import http.client
import http.server
import os
import socket
import threading

import psutil
import pytest
import viser
from playwright.sync_api import expect

from swinglab_nodes.dashboard.server import PrivateServer
from swinglab_nodes.dashboard.settings import DashboardSettings

CONNECT = """([url, protocol]) => new Promise(resolve => {
    const socket = new WebSocket(url, protocol);
    socket.onopen = () => resolve("open");
    socket.onerror = () => resolve("refused");
})"""


@pytest.fixture(scope="module")
def server():
    server = PrivateServer(DashboardSettings().dashboard_host, 0, "test")
    server.gui.add_button("Fire")
    yield server
    server.stop()


@pytest.fixture
def other_site():
    class BlankPage(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_only_its_own_page_may_connect(server, page, other_site):
    address = [server.url.replace("http", "ws"), f"viser-v{viser.__version__}"]
    page.goto(other_site)
    assert page.evaluate(CONNECT, address) == "refused"
    for headers in ({}, {"X-Swinglab": "1"}):
        attempt = "([url, headers]) => fetch(url, {headers}).catch(() => null)"
        for press in ("stop", "resume?1"):
            page.evaluate(attempt, [f"{server.url}/{press}", headers])
    assert not server.bar.take_presses()
    page.goto(f"{server.url}/?fixedDpr=0.1")
    expect(page.get_by_role("button", name="Fire")).to_be_visible()
    assert page.evaluate(CONNECT, address) == "open"
    with page.expect_response("**/stop"):
        page.get_by_role("button", name="Stop").press("Enter")
    assert set(server.bar.take_presses()) == {"stop"}
    assert page.locator(".tabler-icon-adjustments").count() == 1
    assert page.locator(".tabler-icon-share").count() == 0


def test_another_page_cannot_frame_it(server, browser, other_site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(other_site)
        with page.expect_console_message(lambda m: "frame-ancestors" in m.text, timeout=120_000):
            page.set_content(f'<iframe src="{server.url}"></iframe>')


@pytest.mark.parametrize(
    ("name", "status"),
    [("localhost", 200), (socket.gethostname(), 200), ("[::1]", 200), ("rebound.invalid", 403)],
)
def test_it_answers_only_to_this_machines_names(server, name, status):
    host = f"{name}:{server.get_port()}"
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port())
    connection.request("GET", "/", headers={"Host": host, "Origin": f"http://{host}"})
    assert connection.getresponse().status == status
    connection.close()


def test_it_listens_on_loopback(server):
    sockets = psutil.Process(os.getpid()).net_connections()
    listening = [s.laddr for s in sockets if s.status == psutil.CONN_LISTEN]
    assert {ip for ip, port in listening if port == server.get_port()} == {"127.0.0.1"}


def test_it_makes_no_share_link(server, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("it made a tunnel"))
    assert server.request_share_url() is None


def test_a_taken_port_gives_way_to_a_free_one(server):
    second = PrivateServer("127.0.0.1", server.get_port(), "second")
    try:
        assert second.get_port() != server.get_port()
    finally:
        second.stop()


def test_only_the_servers_own_thread_wakes_its_senders(server, monkeypatch):
    threads, woken = set(), threading.Event()

    def note(_):
        threads.add(threading.current_thread())
        woken.set()

    monkeypatch.setattr(asyncio.Event, "set", note)
    server.scene.add_frame("/frame")
    assert woken.wait(60)
    assert threading.current_thread() not in threads

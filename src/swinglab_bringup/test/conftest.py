import contextlib
import os
import platform
import signal
import time
from pathlib import Path

import pytest
from rclpy.action import ActionClient

from swinglab_nodes.launching.graph import Graph


def _private_graph():
    with Graph() as graph:
        yield graph
    for process in graph.processes:
        print(process.output)
        assert "Traceback" not in process.output


graph = pytest.fixture(_private_graph, name="graph")
shared_graph = pytest.fixture(_private_graph, name="shared_graph", scope="module")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show a failed test what its nodes printed."""
    report = yield
    if report.failed:
        for value in getattr(item, "funcargs", {}).values():
            if isinstance(value, Graph):
                report.sections += [("ROS output", p.output[-6000:]) for p in value.processes]
    return report


def _stops_while_idle(pid):
    """A video node that is stopped inside Fast DDS's shared-memory lock may stay deaf for good."""
    os.kill(pid, signal.SIGSTOP)
    futex = {"x86_64": "202"}.get(platform.machine(), "98")
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            while "T (stopped)" not in (thread / "status").read_text():
                time.sleep(0)
            call, _, operation, *_ = (thread / "syscall").read_text().split()
            if call == "-1" or (call == futex and int(operation, 16) & 0x7F not in (0, 9)):
                return False  # it was computing, or waking another thread and not waiting
    return True


def _freeze(pid):
    while not _stops_while_idle(pid):
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.001)


@pytest.fixture
def kill():
    """`kill(pid)` is SIGKILL, but never inside that lock."""

    def kill(pid):
        _freeze(pid)
        os.kill(pid, signal.SIGKILL)

    return kill


@pytest.fixture
def frozen():
    """`with frozen(pid):` keeps a process stopped for the length of the block."""

    @contextlib.contextmanager
    def freeze(pid):
        _freeze(pid)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    return freeze


@pytest.fixture
def hasty():
    """`hasty(client, kind, name)` gives a function that sends a request and does not wait."""

    def connect(client, kind, name):
        if hasattr(kind, "Goal"):
            action = ActionClient(client.node, kind, name)
            client.wait_until(action.server_is_ready, name, 120)
            return action.send_goal_async
        service = client.node.create_client(kind, name)
        client.wait_until(service.service_is_ready, name, 120)
        return service.call_async

    return connect

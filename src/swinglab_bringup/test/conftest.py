import contextlib
import gc
import os
import signal

import psutil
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


@pytest.fixture(autouse=True)
def _no_long_collections():
    """A test may act as a sensor, which a collection over all of pytest's heap would silence."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show a failed test what its nodes printed."""
    report = yield
    if report.failed:
        for value in getattr(item, "funcargs", {}).values():
            if isinstance(value, Graph):
                report.sections += [("ROS output", p.output[-6000:]) for p in value.processes]
    return report


@pytest.fixture
def kill():
    return lambda pid: os.kill(pid, signal.SIGKILL)


@pytest.fixture
def frozen():
    """`with frozen(pid):` keeps a process stopped for the length of the block."""

    @contextlib.contextmanager
    def freeze(pid):
        os.kill(pid, signal.SIGSTOP)
        try:
            while psutil.Process(pid).status() != psutil.STATUS_STOPPED:
                os.sched_yield()  # On a busy machine it runs on for a moment after the signal.
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    return freeze


@pytest.fixture
def sender():
    """`sender(client, kind, name)` gives a function that sends a request and does not wait."""

    def connect(client, kind, name):
        if hasattr(kind, "Goal"):
            action = ActionClient(client.node, kind, name)
            client.wait_until(action.server_is_ready, name, 120)
            return action.send_goal_async
        service = client.node.create_client(kind, name)
        client.wait_until(service.service_is_ready, name, 120)
        return service.call_async

    return connect

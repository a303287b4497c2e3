import pytest

from swinglab_nodes.graph import Graph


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

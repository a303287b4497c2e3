"""Each node is started, and what it offers and uses is held against its section of the manual."""

import re

import pytest
from ament_index_python.packages import get_package_prefix

from swinglab.robots import ROBOTS, robot_config
from workspace.layout import ROOT

SLOW_START = 240
GLOBAL = {"/clock", "/diagnostics", "/tf", "/tf_static"}
ON_EVERY_NODE = re.compile(r"/(rosout|parameter_events|\w*parameter\w*|get_type_description)$")
NOT_A_ROBOTS_NODE = {"dashboard", "demo", "describe", "rviz_view"}
DEVICES = ("port", "emulated_port", "device")


def section(robot, node):
    pages = (page.read_text() for page in sorted((ROOT / "docs" / robot).glob("*.md")))
    found = re.search(rf"^## `?{node}`?\n(.*?)(?=^## |^# |\Z)", "\n".join(pages), re.M | re.S)
    assert found, f"docs/{robot} has no section '## {node}'"
    return found[1]


def names(client, node):
    queries = (
        client.node.get_publisher_names_and_types_by_node,
        client.node.get_subscriber_names_and_types_by_node,
        client.node.get_service_names_and_types_by_node,
        client.node.get_client_names_and_types_by_node,
    )
    found = {name for query in queries for name, _ in query(node, "/own")}
    return {name.partition("/_action/")[0] for name in found if not ON_EVERY_NODE.search(name)}


@pytest.mark.parametrize("robot", ROBOTS)
def test_every_name_is_relative_and_in_the_manual(graph, robot, tmp_path):
    nodes = robot_config(robot).nodes
    for node, parameters in nodes.items():
        absent = {name: tmp_path / node for name in DEVICES if name in parameters.specs()}
        graph.node(f"{robot}_{node}", "-r", "__ns:=/own", **absent)
    client = graph.client("own")
    missing = []
    for node in nodes:
        client.get_parameter(node, "use_sim_time", SLOW_START)  # it answers once it is complete
        client.wait_until(lambda node=node: node in client.node.get_node_names(), node)
        found = client.wait_until(lambda node=node: names(client, node), f"{node}'s names")
        assert all(name.startswith("/own/") for name in found - GLOBAL)
        text = section(robot, node)
        relative = (name.removeprefix("/own/") for name in found - {"/clock"})
        missing += [f"{node}: {name}" for name in relative if f"`{name}`" not in text]
    assert not missing


def test_those_are_all_the_executables():
    folder = ROOT.joinpath(get_package_prefix("swinglab_nodes"), "lib", "swinglab_nodes")
    nodes = {f"{robot}_{node}" for robot in ROBOTS for node in robot_config(robot).nodes}
    assert {file.name for file in folder.iterdir()} == nodes | NOT_A_ROBOTS_NODE

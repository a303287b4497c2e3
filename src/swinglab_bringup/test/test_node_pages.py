"""Each node is started, and what it offers and uses is held against its section of the manual."""

import re

import pytest
from ament_index_python.packages import get_package_prefix

import promises
from swinglab.robots import ROBOTS, robot_config
from workspace.layout import ROOT

GLOBAL = {"/clock", "/diagnostics", "/tf", "/tf_static"}
NOT_A_ROBOTS_NODE = {"dashboard", "demo", "describe", "network", "operate", "recorder", "rviz_view"}


def section(robot, node):
    pages = (page.read_text() for page in sorted((ROOT / "docs" / robot).glob("*.md")))
    found = re.search(rf"^## `?{node}`?\n(.*?)(?=^## |^# |\Z)", "\n".join(pages), re.M | re.S)
    assert found, f"docs/{robot} has no section '## {node}'"
    return found[1]


@pytest.mark.parametrize("robot", ROBOTS)
def test_every_name_is_relative_and_in_the_manual_and_none_released_is_gone(graph, robot):
    found, missing = promises.endpoints(graph, robot), []
    rows = re.findall(r"^\| (`[^|]+)\|", (ROOT / "docs/faults.md").read_text(), re.M)
    shared = [*re.findall(r"`(\S+)`", " ".join(rows)), "/clock"]
    for _, node, _, name in map(str.split, found):
        assert name in GLOBAL or name.startswith("/own/")
        relative = name.removeprefix("/own/").partition("/_action/")[0]
        if f"`{relative}`" not in section(robot, node) and relative not in shared:
            missing.append(f"{node}: {relative}")
    assert not missing
    for release, promised in promises.released(f"{robot}-endpoints.json").items():
        assert not promises.broken(promised, found, release)


def test_those_are_all_the_executables():
    folder = ROOT.joinpath(get_package_prefix("swinglab_nodes"), "lib", "swinglab_nodes")
    nodes = {f"{robot}_{node}" for robot in ROBOTS for node in robot_config(robot).nodes}
    assert {file.name for file in folder.iterdir()} == nodes | NOT_A_ROBOTS_NODE

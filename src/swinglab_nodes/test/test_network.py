"""What `network` gives a launch's processes. test_several_machines.py shows its effect."""

import pytest

from swinglab_nodes.launching.network import profile_variable
from workspace.launcher.description import Description
from workspace.launcher.substitutions import LaunchError
from workspace.layout import ROOT

RANGES = {"localhost": "SYSTEM_DEFAULT", "subnet": "SUBNET"}


def described(name, **arguments):
    return Description(ROOT / f"launch/{name}.launch.xml", {"publish_tf": "false"} | arguments)


@pytest.mark.parametrize(
    ("name", "arguments", "network"),
    [
        *((file.name.split(".")[0], {}, "localhost") for file in sorted(ROOT.glob("launch/*.xml"))),
        ("all", {"network": "subnet", "dashboard_host": "0.0.0.0"}, "subnet"),
        ("batter", {"side": "rig"}, "subnet"),
        ("batter", {"side": "desk"}, "subnet"),
        ("batter", {"side": "rig", "network": "localhost"}, "localhost"),
    ],
)
def test_every_process_gets_the_network_that_is_logged(monkeypatch, name, arguments, network):
    monkeypatch.setenv("ROS_STATIC_PEERS", "192.0.2.2")
    launch = described(name, bag="run", dashboard="true", **arguments)
    (line,) = launch.log
    assert line.startswith(f"network:={network}: ")
    assert ("ignores ROS_STATIC_PEERS" in line) == (network == "localhost")
    for program in launch.programs:
        assert program.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == RANGES[network]
        assert ("ROS_STATIC_PEERS" in program.environment) == (network == "subnet")


@pytest.mark.parametrize("host", ["0.0.0.0", "rig.local", ""])
def test_a_dashboard_for_other_machines_needs_the_subnet(host):
    with pytest.raises(LaunchError, match=f"dashboard_host is '{host}'.*network:=subnet"):
        described("tail", dashboard="true", dashboard_host=host)


def test_a_middleware_that_would_not_stay_on_loopback_is_refused(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    with pytest.raises(LaunchError, match="'rmw_zenoh_cpp', but network:=localhost needs Fast DDS"):
        described("tail")
    launch = described("tail", network="subnet")
    assert launch.programs[0].environment["RMW_IMPLEMENTATION"] == "rmw_zenoh_cpp"


@pytest.mark.parametrize(
    ("libraries", "name"),
    [
        (["fastrtps"], "FASTRTPS"),
        (["fastdds"], "FASTDDS"),
        (["fastdds", "fastrtps"], "FASTRTPS"),
        ([], "FASTRTPS"),
    ],
)
def test_the_profiles_variable_is_the_new_one_only_for_fast_dds_3(tmp_path, libraries, name):
    (tmp_path / "lib").mkdir()
    for library in libraries:
        (tmp_path / "lib" / f"lib{library}.so").touch()
    variables = {"AMENT_PREFIX_PATH": f"/nowhere:{tmp_path}"}
    assert profile_variable(variables) == f"{name}_DEFAULT_PROFILES_FILE"

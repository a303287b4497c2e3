"""What `hardware:=ros2_control` starts, and the model that it gives the controller manager."""

import math
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import pytest
import yaml

from swinglab import InputError
from swinglab_nodes.describe import robot_description
from swinglab_nodes.ros2_control import Driver
from workspace.launcher.description import Description
from workspace.layout import ROOT

DYNAMIXEL = "dynamixel_hardware_interface/DynamixelHardware"


def started(robot, **arguments):
    launch = Description(ROOT / f"launch/{robot}.launch.xml", arguments)
    programs = [*launch.programs, *launch.skipped]
    return {word[8:]: p for p in programs for word in p.command if word.startswith("__node:=")}


def params(element):
    return {each.get("name"): each.text for each in element.findall("param")}


def test_the_controller_gets_the_tails_joints_and_our_topic(tmp_path):
    (file := tmp_path / "tail.yaml").write_text("/**: {ros__parameters: {tail: {axes: 2}}}")
    nodes = started("tail", hardware="ros2_control", params_file=str(file))
    assert "simulator" not in nodes
    assert nodes["controller_search"].parameters["send"] == "angles"
    model = ElementTree.fromstring(nodes["robot_state_publisher"].parameters["robot_description"])
    moving = [j.get("name") for j in model.findall("joint") if j.get("type") != "fixed"]
    assert [joint.get("name") for joint in model.findall("ros2_control/joint")] == moving
    words = [word.partition("ros-args=")[2] for word in nodes["controller_spawner"].command]
    rules = ["-p", f"joints:=[{','.join(moving)}]", "-r", "~/joint_trajectory:=joint_trajectory"]
    assert list(filter(None, words)) == rules
    assert model.findtext("ros2_control/hardware/plugin") == "mock_components/GenericSystem"
    first = params(model.find("ros2_control/joint/state_interface"))
    assert float(first["initial_value"]) == pytest.approx(-math.pi / 2)
    manager = yaml.safe_load((ROOT / "config/ros2_control.yaml").read_text())[
        "/**/controller_manager"
    ]
    for spawner in ("broadcaster_spawner", "controller_spawner"):
        assert nodes[spawner].command[1] in manager["ros__parameters"]


def test_dynamixels_get_a_gpio_each_with_their_options():
    options = {"plugin_options": "port_name=/dev/ttyUSB0; baud_rate=1000000"}
    options["joint_options"] = "Drive Mode=0,1,0;Operating Mode=3"
    nodes = started("snakeboard", hardware="ros2_control", plugin=DYNAMIXEL, **options)
    model = ElementTree.fromstring(nodes["robot_state_publisher"].parameters["robot_description"])
    hardware = params(model.find("ros2_control/hardware"))
    assert (hardware["baud_rate"], hardware["number_of_joints"]) == ("1000000", "3")
    back = {"type": "dxl", "ID": "2", "Drive Mode": "1", "Operating Mode": "3"}
    assert params(model.findall("ros2_control/gpio")[1]) == back


def test_quotes_spaces_and_backslashes_stay_as_typed(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    typed = """-12" Bob's  a\\b=c $(var x) ${y} <&> "z\""""
    (file := tmp_path / f"{typed}.yaml").write_text("/**: {ros__parameters: {joints: [a, b, c]}}")
    texts = {"params_file": str(file), "plugin": typed, "frame_prefix": f"{typed}/"}
    texts |= {"plugin_options": f"name={typed}", "joint_options": f"id={typed}"}
    nodes = started("snakeboard", hardware="ros2_control", rviz="true", **texts)
    model = ElementTree.fromstring(nodes["robot_state_publisher"].parameters["robot_description"])
    assert model.findtext("ros2_control/hardware/plugin") == typed
    assert params(model.find("ros2_control/hardware")) == {"name": typed}
    assert params(model.find("ros2_control/joint[@name='a']")) == {"id": typed}
    assert "--controller-ros-args=joints:=[a,b,c]" in nodes["controller_spawner"].command
    view = yaml.safe_load(Path(nodes["rviz"].command[2]).read_text())["Visualization Manager"]
    assert view["Global Options"]["Fixed Frame"] == f"{typed}/odom"
    assert model.find("link[@name='base_link']/inertial") is None  # of which KDL would warn
    for node in nodes.values():  # ROS's own nodes are kept on loopback too
        assert node.environment["FASTRTPS_DEFAULT_PROFILES_FILE"].endswith("loopback_udp.xml")


@pytest.mark.parametrize(
    ("robot", "driver", "cause"),
    [
        ("snakeboard", Driver(joint_options="id=1,2"), "2 values of id, but needs 1 or 3"),
        ("snakeboard", Driver(options="port"), "name=value"),
        ("tail", Driver(state_interfaces="velocity"), "must be position"),
        ("batter", Driver(), "a bridge of its own"),
    ],
)
def test_wrong_options_are_named(robot, driver, cause):
    with pytest.raises(InputError, match=cause):
        robot_description(robot, driver=driver)


def test_the_board_stands_on_four_wheels_in_a_physics_engine():
    model = mujoco.MjModel.from_xml_string(robot_description("snakeboard", rolling_wheels=True))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    wheels = [i for i in range(model.ngeom) if "wheel" in model.body(model.geom_bodyid[i]).name]
    assert data.geom_xpos[wheels, 2] - model.geom_size[wheels, 0] == pytest.approx([0] * 4)
    assert model.njnt == 3 + 4

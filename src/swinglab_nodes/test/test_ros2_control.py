"""What `hardware:=ros2_control` starts, and the model that it gives the controller manager."""

import math
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import pytest
import yaml

from swinglab import InputError
from swinglab.servos.dynamixel.control_table import MODELS, control_table
from swinglab_nodes.describe import robot_description
from swinglab_nodes.launching.network import profile_variable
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
    assert nodes["controller_search"].parameters["send"] == ""
    model = ElementTree.fromstring(nodes["robot_state_publisher"].parameters["robot_description"])
    moving = [j.get("name") for j in model.findall("joint") if j.get("type") != "fixed"]
    assert [joint.get("name") for joint in model.findall("ros2_control/joint")] == moving
    words = [word.partition("ros-args=")[2] for word in nodes["controller_spawner"].command]
    rules = ["-p", f"joints:=[{','.join(moving)}]", "-r", "~/joint_trajectory:=joint_trajectory"]
    assert list(filter(None, words))[: len(rules)] == rules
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


def described(tmp_path, robot, parameters, **driver):
    (file := tmp_path / "robot.yaml").write_text(f"/**: {{ros__parameters: {{{parameters}}}}}")
    wanted = Driver(**driver) if driver else None
    return ElementTree.fromstring(robot_description(robot, str(file), driver=wanted))


def limits(model, name):
    return [float(each.get(name, "nan")) for each in model.findall("joint/limit")]


_XL330S = "tail: {servo: xl330, servo_gain: 800, lengths: [0.1, 0.1], lower_limits: [-4, -1]}"


def test_the_tails_limits_follow_its_ranges_and_its_servo(tmp_path):
    model = described(tmp_path, "tail", _XL330S)
    assert model.find("joint[@name='joint_1']").get("type") == "revolute"
    assert limits(model, "lower") == pytest.approx([-math.pi, -1], abs=0.002)
    assert limits(model, "upper") == pytest.approx([math.pi, 2.3], abs=0.002)
    assert limits(model, "effort") == pytest.approx([0.366 * 5 / 2.81] * 2)
    assert limits(model, "velocity") == pytest.approx([11.6] * 2, rel=0.01)
    ideal = "tail: {lengths: [1, 1], torque_limits: [2, 1], upper_limits: [0.5, 1]}"
    assert limits(described(tmp_path, "tail", ideal), "upper") == [0.5, 1]


def test_the_manager_enforces_limits_that_a_soft_servo_can_live_with(tmp_path):
    settings = yaml.safe_load((ROOT / "config/ros2_control.yaml").read_text())
    assert settings["/**/controller_manager"]["ros__parameters"]["enforce_command_limits"]
    stiff = described(tmp_path, "snakeboard", "limits: {platform_angle: 1}", options="")
    assert limits(stiff, "lower") == pytest.approx([-1.1, -1.1, -math.pi / 2 - 0.1])
    assert limits(stiff, "velocity") == [6] * 3
    assert (
        min(limits(described(tmp_path, "tail", _XL330S, options=""), "velocity")) > math.tau * 100
    )


@pytest.mark.parametrize(
    ("robot", "parameters", "gain", "ranges"),
    [
        ("tail", _XL330S, 800, [(0, 4095), (1396, 3548)]),
        ("snakeboard", "servo: {model: mx64}", 879, [(1137, 2959)] * 2 + [(1023, 3072)]),
    ],
)
def test_the_stated_dynamixel_is_set_up_and_takes_every_entry(
    tmp_path, robot, parameters, gain, ranges
):
    states = "position,velocity,effort"
    model = described(tmp_path, robot, parameters, plugin=DYNAMIXEL, state_interfaces=states)
    assert params(model.find("ros2_control/hardware"))["disable_torque_at_init"] == "true"
    read = {each.get("name") for each in model.findall("ros2_control/*/state_interface")}
    assert read == {"position", "velocity", "Present Position", "Present Velocity"}
    table = control_table(MODELS["xl330" if robot == "tail" else "mx64"])
    for gpio, ends in zip(model.findall("ros2_control/gpio"), ranges, strict=True):
        entries = {name: int(text) for name, text in params(gpio).items() if name != "type"}
        assert all(v in (table[k].emulated or table[k].allowed) for k, v in entries.items())
        assert (entries["Operating Mode"], entries["Position P Gain"]) == (3, gain)
        written = entries["Min Position Limit"], entries["Max Position Limit"]
        assert written == pytest.approx(ends, abs=1)


@pytest.mark.parametrize(
    ("parameters", "options", "cause"),
    [
        ("servo: {model: sts3215}", "", "servo.model is 'sts3215', but a Dynamixel bus"),
        ("servo: {model: xl330}, limits: {rotor_angle: 4}", "", "rotor has a range of -4 to 4"),
        ("servo: {model: mx64, gain: 850}", "", "gain is 850, but an MX-64.* to 596"),
        ("servo: {model: xl330}", "Operating Mode=1", "sets Operating Mode to 1"),
    ],
)
def test_what_a_dynamixel_cannot_do_is_refused(tmp_path, parameters, options, cause):
    with pytest.raises(InputError, match=cause):
        described(tmp_path, "snakeboard", parameters, plugin=DYNAMIXEL, joint_options=options)


def test_the_manager_gets_no_name_that_its_drivers_node_would_share():
    launch = Description(ROOT / "launch/snakeboard.launch.xml", {"hardware": "ros2_control"})
    programs = [*launch.programs, *launch.skipped]
    (manager,) = (each for each in programs if each.command[0].endswith("ros2_control_node"))
    assert [word for word in manager.command if ":=" in word] == ["__ns:=/snakeboard"]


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
        assert node.environment[profile_variable(node.environment)].endswith("loopback_udp.xml")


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

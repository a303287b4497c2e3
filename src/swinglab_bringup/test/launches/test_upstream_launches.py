"""What the launches for Nav2 and Gazebo would start. Neither is on PyPI, so neither runs here."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
import rclpy
import yaml
from ament_index_python.packages import get_package_share_path
from rclpy.context import Context
from rclpy.node import Node

from swinglab.snakeboard import Board, Limits, read_map
from swinglab.snakeboard.settings import PlannerParameters
from workspace.launcher.description import Description
from workspace.launcher.substitutions import LaunchError

SHARE = get_package_share_path("swinglab_bringup")
NAV2 = SHARE / "config" / "nav2.yaml"


def programs(name, **arguments):
    found = Description(SHARE / "launch" / f"{name}.launch.xml", arguments)
    return [*found.programs, *found.skipped]


def named(started, label):
    (program,) = (each for each in started if each.label == label)
    return program


@pytest.mark.parametrize(("namespace", "home"), [("lab/board", "/lab/board"), ("/", "")])
def test_nav2_reads_its_file_and_meets_the_boards_topics_in_any_namespace(namespace, home):
    started = programs("nav2", namespace=namespace, x="3", y="8", namespaced_tf="true")
    managed = yaml.safe_load(NAV2.read_text())["/**/lifecycle_manager"]["ros__parameters"]
    for name in managed["node_names"]:
        assert {f"__ns:={home or '/'}", "/tf:=tf", str(NAV2)} <= set(named(started, name).command)
    assert named(started, "amcl").parameters["initial_pose.y"] == 8
    simulator = named(started, "snakeboard_simulator").parameters
    assert simulator["initial"] == ["3", "8", "0", "0"]
    assert simulator["map"] == named(started, "map_server").parameters["yaml_filename"]
    assert not named(started, "snakeboard_motion_planner").parameters["map"]

    # A costmap is a node of the controller's process, in a namespace of its own.
    rclpy.init(args=named(started, "controller_server").command, context=(context := Context()))
    costmap = Node(
        "local_costmap",
        cli_args=["--ros-args", "-r", f"__ns:={home}/local_costmap"],
        context=context,
        automatically_declare_parameters_from_overrides=True,
    )
    scan = costmap.get_parameter("obstacle_layer.scan.topic").value
    assert costmap.resolve_topic_name(scan) == f"{home}/scan"
    assert costmap.get_parameter("robot_radius").value == Board().footprint
    costmap.destroy_node()
    context.shutdown()


def test_nav2_asks_for_no_more_than_the_board_gives_and_its_frames_exist():
    values = {k[4:]: v["ros__parameters"] for k, v in yaml.safe_load(NAV2.read_text()).items()}
    assert values["velocity_smoother"]["max_velocity"][0] < 0.9 * Limits().speed
    period = 1 / values["controller_server"]["controller_frequency"]
    assert 2 * period < PlannerParameters().cmd_vel_timeout
    model = named(programs("nav2"), "robot_state_publisher").parameters["robot_description"]
    assert ElementTree.fromstring(model).find("link[@name='base_footprint']") is not None


@pytest.mark.parametrize("lidar", ["", "true"])
def test_gazebo_gets_the_board_with_its_sensors_and_stays_on_loopback(lidar):
    started = programs("snakeboard", hardware="gazebo", lidar=lidar, frame_prefix="a/", x="2")
    assert not [each for each in started if each.label == "snakeboard_simulator"]
    assert named(started, "snakeboard_motion_planner").parameters["use_sim_time"]
    assert named(started, "create").parameters["x"] == 2
    assert named(started, "gzserver").environment["GZ_IP"] == "127.0.0.1"

    model = named(started, "robot_state_publisher").parameters["robot_description"]
    model = ElementTree.fromstring(model)
    assert model.findtext("ros2_control/hardware/plugin") == "gz_ros2_control/GazeboSimSystem"
    assert len(model.findall("joint[@type='continuous']")) == len(model.findall("*/mu2")) == 4
    assert model.findtext(".//odom_frame") == "a/odom"
    assert model.findtext(".//gz_frame_id") == ("a/laser" if lidar else None)
    given = {"/clock", *(each.text for tag in ("odom_topic", "topic") for each in model.iter(tag))}
    bridges = [each.command[1] for each in started if each.label == "parameter_bridge"]
    assert {each.partition("@")[0] for each in bridges} == given


def test_gazebos_tail_is_bolted_down_and_has_no_tendons():
    model = named(programs("tail", hardware="gazebo"), "robot_state_publisher").parameters
    model = ElementTree.fromstring(model["robot_description"])
    assert [each.text for each in model.find("gazebo/joint")] == ["world", "base_link"]
    assert float(model.findtext(".//param[@name='initial_value']")) == pytest.approx(-np.pi / 2)
    with pytest.raises(LaunchError, match="no tendons"):
        programs("tail", hardware="gazebo", params_file=str(SHARE / "config/tail-tendons.yaml"))


@pytest.mark.parametrize("hardware", ["ros2_control", "gazebo"])
def test_the_real_controllers_action_has_the_simulators_name(hardware):
    words = [word for each in programs("tail", hardware=hardware) for word in each.command]
    parts = re.findall(r"~/(follow_joint_trajectory/_action/\w+):=\1", " ".join(words))
    assert len(set(parts)) == 5


def test_gazebos_yard_is_the_yard_of_the_map():
    floor = read_map(SHARE / "config/maps/yard.yaml")
    rows, columns = np.indices(floor.cells.shape)
    places = np.dstack((columns + 0.5, rows + 0.5)) * floor.resolution + floor.origin[:2]
    walled = np.zeros(floor.cells.shape, bool)
    world = ElementTree.parse(SHARE / "config/worlds/yard.sdf")
    for wall in world.iterfind(".//model[@name='walls']/link"):
        centre, size = (np.array(wall.findtext(at).split(), float) for at in ("pose", ".//size"))
        walled |= (np.abs(places - centre[:2]) < size[:2] / 2).all(axis=2)
    assert np.array_equal(walled, floor.cells != 0)


@pytest.mark.parametrize("robot", ["snakeboard", "tail", "batter"])
def test_each_process_gets_one_thread_for_its_matrices_unless_told(robot, monkeypatch):
    def threads():
        return {each.environment["OPENBLAS_NUM_THREADS"] for each in programs(robot)}

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    assert threads() == {"1"}
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "3")
    assert threads() == {"3"}

"""CI has no rviz2, so this subscribes as each saved view would, in the graph that it is for.

Nor need robot_state_publisher be installed: its frames follow from what the launch file gives it.
"""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from ament_index_python.packages import get_package_share_directory
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Path as PathMessage
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, JointState, LaserScan
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from workspace.launcher.description import Description

WAIT = 120
STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PLUGINS = "rviz_default_plugins/"
QOS_KEYS = {"Value", "Depth", "Reliability Policy", "Durability Policy"}
RELIABILITY = {"Reliable": ReliabilityPolicy.RELIABLE, "Best Effort": ReliabilityPolicy.BEST_EFFORT}
DURABILITY = {
    "Volatile": DurabilityPolicy.VOLATILE,
    "Transient Local": DurabilityPolicy.TRANSIENT_LOCAL,
}
TYPES = {"Path": PathMessage, "MarkerArray": MarkerArray, "Image": Image, "Map": OccupancyGrid}
TYPES["LaserScan"] = LaserScan
# Classes and their property names, as in the source of rviz 14.1.5 (Jazzy). Those of
# LaserScan are as in Nav2's saved view.
KEYS = {
    "Grid": {"Cell Size", "Plane Cell Count", "Color", "Alpha"},
    "RobotModel": {"Description Source", "Description Topic", "TF Prefix"},
    "Path": {"Topic", "Color", "Line Style", "Line Width"},
    "MarkerArray": {"Topic"},
    "Image": {"Topic"},
    "LaserScan": {"Topic", "Style", "Size (m)", "Color Transformer", "Color"},
    "Orbit": {"Target Frame", "Distance", "Focal Point", "Yaw", "Pitch"},
    "SetGoal": {"Topic"},
    "SetInitialPose": {"Topic"},
    "Map": {"Topic", "Alpha", "Draw Behind"},
    **{tool: set() for tool in ("MoveCamera", "Select", "FocusCamera", "Measure")},
}
SHOWN = {
    "snakeboard": [
        *("LaserScan", "Map", "MarkerArray", "MarkerArray", "Path", "Path", "RobotModel"),
        *("SetGoal", "SetInitialPose"),
    ],
    "tail": ["MarkerArray", "RobotModel"],
    "batter": ["Image", "MarkerArray", "RobotModel"],
}
SHOWN["all"] = sorted(kind for kinds in SHOWN.values() for kind in kinds)


def entries(setting):
    """Every display, tool and view, as its plugin's name and its settings."""
    if isinstance(setting, dict):
        if setting.get("Class", "").startswith(PLUGINS):
            yield setting["Class"].removeprefix(PLUGINS), setting
        setting = list(setting.values())
    if isinstance(setting, list):
        for each in setting:
            yield from entries(each)


def qos(topic):
    assert set(topic) == QOS_KEYS
    return QoSProfile(
        depth=topic["Depth"],
        reliability=RELIABILITY[topic["Reliability Policy"]],
        durability=DURABILITY[topic["Durability Policy"]],
    )


def namespace(program):
    return next(word for word in program.command if word.startswith("__ns:="))[6:].rstrip("/")


def programs(name, arguments):
    file = Path(get_package_share_directory("swinglab_bringup"), "launch", f"{name}.launch.xml")
    description = Description(file, {**arguments, "rviz": "true"})
    return description.programs + description.skipped


def model_edges(publisher, client):
    """Child and parent frames of a robot_state_publisher, once its moving joints are heard."""
    robot = ElementTree.fromstring(publisher.parameters["robot_description"])
    prefix, joints = publisher.parameters["frame_prefix"], robot.findall("joint")
    if moving := {joint.get("name") for joint in joints if joint.get("type") != "fixed"}:
        states = client.watch(JointState, f"{namespace(publisher)}/joint_states")
        assert moving <= set(states.wait(timeout=WAIT).name)
    return [
        tuple(prefix + joint.find(end).get("link") for end in ("child", "parent"))
        for joint in joints
    ]


def frames_in(message):
    if isinstance(message, MarkerArray):
        return {marker.header.frame_id for marker in message.markers}
    return {message.header.frame_id}


def root_of(frame, parents):
    for _ in parents:
        frame = parents.get(frame, frame)
    return frame


@pytest.fixture
def check_view(graph, tmp_path, monkeypatch):
    """`check_view(name, arguments)` holds that launch file's view against the running graph."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    return partial(_check_view, graph)


@pytest.fixture
def yard():
    return Path(get_package_share_directory("swinglab_bringup"), "config", "maps", "yard.yaml")


def _check_view(graph, name, arguments):
    started = programs(name, arguments)
    (rviz,) = (each for each in started if each.label == "rviz2")
    view = yaml.safe_load(Path(rviz.command[rviz.command.index("-d") + 1]).read_text())
    client = graph.client(namespace(rviz) or "/")
    publishers = {namespace(p): p for p in started if p.label == "robot_state_publisher"}
    fixed_frame = view["Visualization Manager"]["Global Options"]["Fixed Frame"]
    used = {fixed_frame}

    edges = [edge for each in publishers.values() for edge in model_edges(each, client)]
    if "SetGoal" in SHOWN[name]:
        moving = client.watch(TFMessage, "/tf").wait(
            lambda message: message.transforms[0].header.frame_id.endswith("odom"), WAIT
        )
        edges += [(each.child_frame_id, each.header.frame_id) for each in moving.transforms]
        mount = client.watch(TFMessage, "/tf_static", STATIC).wait(
            lambda message: message.transforms[0].child_frame_id.endswith("laser"), WAIT
        )
        edges += [(each.child_frame_id, each.header.frame_id) for each in mount.transforms]

    plugins = list(entries(view))
    assert sorted(kind for kind, _ in plugins if kind in SHOWN["all"]) == SHOWN[name]
    # A goal is refused until the planner has scans, which its markers show, and there is no planned
    # path until the goal tool has been used.
    order = {"MarkerArray": 0, "SetGoal": 1}
    for kind, settings in sorted(plugins, key=lambda entry: order.get(entry[0], 2)):
        assert set(settings) - {"Class", "Name", "Enabled"} <= KEYS[kind]
        if kind == "SetGoal":
            assert qos(settings["Topic"]).reliability == ReliabilityPolicy.RELIABLE
            goal = PoseStamped(header=moving.transforms[0].header)
            goal.pose.position.x = 0.5
            client.publish(settings["Topic"]["Value"], goal, WAIT)
        elif kind == "SetInitialPose":
            client.publish(settings["Topic"]["Value"], PoseWithCovarianceStamped(), WAIT)
        elif kind in TYPES:
            topic = settings["Topic"]
            used |= frames_in(
                client.watch(TYPES[kind], topic["Value"], qos(topic)).wait(timeout=WAIT)
            )
        elif kind == "RobotModel":
            topic = settings["Description Topic"]
            assert qos(topic).durability == DurabilityPolicy.TRANSIENT_LOCAL
            place, leaf = client.node.resolve_topic_name(topic["Value"]).rsplit("/", 1)
            assert leaf == "robot_description"
            model = ElementTree.fromstring(publishers[place].parameters[leaf])
            prefix = settings["TF Prefix"] and settings["TF Prefix"] + "/"
            used |= {prefix + link.get("name") for link in model.findall("link")}
        elif kind == "Orbit":
            used |= {settings["Target Frame"]} - {"<Fixed Frame>"}

    parents = dict(edges)
    assert len(parents) == len(edges), "a frame has two parents"
    assert {root_of(frame, parents) for frame in used | set(parents)} == {fixed_frame}

"""The `<gazebo>` blocks, which give a model its controller manager and its sensors there."""

import math
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from swinglab.errors import InputError
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab_nodes.ros2_control import GAZEBO, Driver

DRIVER = Driver(GAZEBO, state_interfaces="position,velocity")
_POSITION_GAIN = 0.25
"""The share of its error that a joint makes up in a cycle of the controller manager. With the usual
0.1 it lags by 0.1 s. Near 1, a joint that meets its torque limit swings from one to the other."""


class Setup(NamedTuple):
    """What a launch tells Gazebo's plugins. It bridges their topics `odom` and `scan`."""

    controllers_file: str
    frame_prefix: str = ""


def prepare(robot: Element, settings: Any, setup: Setup) -> None:
    """Make a model ready for Gazebo. `settings` are the parameters of its robot's simulator."""
    children = {child.get("link") for child in robot.iterfind("joint/child")}
    root = next(link for link in robot.findall("link") if link.get("name") not in children)
    # Gazebo does not need the root's token mass, of which robot_state_publisher would warn.
    for inertial in root.findall("inertial/mass[@value='1e-9']/.."):
        root.remove(inertial)
    robot.extend(_parts(robot, root, settings, setup))


def _parts(robot: Element, root: Element, settings: Any, setup: Setup) -> list[Element]:
    control = _block(
        plugin=_plugin(
            "gz_ros2_control-system",
            "gz_ros2_control::GazeboSimROS2ControlPlugin",
            parameters=setup.controllers_file,
            position_proportional_gain=_POSITION_GAIN,
        )
    )
    if isinstance(settings, SimulatorParameters):
        return [control, *_board_parts(robot, settings, setup.frame_prefix)]
    if settings.tail.tendons.count or settings.free_base:
        lacking = "tendons" if settings.tail.tendons.count else "free_base"
        raise InputError(f"Gazebo's tail has no {lacking}: use hardware:=sim for that")
    bolts = {"@name": "bolts", "@type": "fixed", "parent": "world", "child": root.get("name")}
    return [control, _block(joint=bolts)]


def _board_parts(robot: Element, settings: SimulatorParameters, prefix: str) -> list[Element]:
    grip = settings.ground.grip
    wheels = [
        name for link in robot.findall("link") if (name := link.attrib["name"]).endswith("_wheel")
    ]
    odometry = _plugin(
        "gz-sim-odometry-publisher-system",
        "gz::sim::systems::OdometryPublisher",
        odom_topic="odom",
        odom_frame=f"{prefix}odom",
        robot_base_frame=f"{prefix}base_link",
        odom_publish_frequency=settings.pose_rate or settings.rate,
    )
    parts = [_block(plugin=odometry), *(_block(wheel, mu1=grip, mu2=grip) for wheel in wheels)]
    return parts + (_lidar_parts(settings, prefix) if settings.lidar.enabled else [])


def _lidar_parts(settings: SimulatorParameters, prefix: str) -> list[Element]:
    lidar = settings.lidar
    *place, yaw = lidar.mount
    is_all_round = lidar.field_of_view > math.tau - 1e-3
    last = lidar.field_of_view * (0.5 - is_all_round / lidar.beams)
    origin = {"@xyz": " ".join(map(str, place)), "@rpy": f"{math.pi * lidar.upside_down} 0 {yaw}"}
    joint = {"@name": "laser_joint", "@type": "fixed", "origin": origin}
    joint |= {"parent": {"@link": "base_link"}, "child": {"@link": "laser"}}
    beams = {"samples": lidar.beams, "min_angle": -lidar.field_of_view / 2, "max_angle": last}
    sensor = {
        "@name": "lidar",
        "@type": "gpu_lidar",
        "topic": "scan",
        "gz_frame_id": f"{prefix}laser",
        "update_rate": lidar.rate,
        "lidar": {
            "scan": {"horizontal": beams},
            "range": {"min": lidar.range_min, "max": lidar.range_max},
            "noise": {"type": "gaussian", "mean": 0, "stddev": lidar.noise},
        },
    }
    return [
        Element("link", name="laser"),
        _filled(Element("joint"), joint),
        _block("laser", sensor=sensor),
    ]


def _plugin(file: str, name: str, **values: object) -> dict[str, object]:
    return {"@filename": file, "@name": name, **values}


def _block(link: str = "", **content: object) -> Element:
    """A `<gazebo>` block for one link, or for the whole model."""
    return _filled(Element("gazebo", {"reference": link} if link else {}), content)


def _filled(element: Element, content: Any) -> Element:
    """A key that starts with @ is an attribute, and any other a child."""
    if not isinstance(content, dict):
        element.text = str(content)
        return element
    for key, value in content.items():
        if key.startswith("@"):
            element.set(key[1:], value)
        else:
            _filled(SubElement(element, key), value)
    return element

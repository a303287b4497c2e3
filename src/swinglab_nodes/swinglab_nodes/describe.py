"""Print a robot's URDF, sized from the parameter file that its nodes read."""

from pathlib import Path
from typing import Annotated, Any
from xml.dom import minidom
from xml.etree import ElementTree

import typer
from ament_index_python.packages import get_package_share_directory

from swinglab.cli.console import run_app
from swinglab.errors import InputError
from swinglab.export.models import urdf_document
from swinglab.robots import ROBOT_CHOICES, robot_config
from swinglab_nodes import gazebo
from swinglab_nodes.ros2_control import (
    MOCK,
    Driver,
    Joint,
    StatedServo,
    control_block,
    loosen_limit,
)

app = typer.Typer(add_completion=False)


def _text_option(name: str, meaning: str) -> Any:
    """Launch files give this in the environment, since their command lines lose quotes."""
    return typer.Option(help=meaning, envvar=f"SWINGLAB_DESCRIBE_{name}", show_envvar=False)


def robot_description(
    robot: str,
    params_file: str = "",
    model: Path | None = None,
    namespace: str = "",
    driver: Driver | None = None,
    rolling_wheels: bool = False,
) -> str:
    """The robot's URDF, or `model`'s. With a `driver`, it gets a `<ros2_control>` block."""
    place = robot_config(robot).namespace_in(params_file, namespace or robot)
    document = urdf_document(robot, params_file, place, model, rolling_wheels)
    if driver:
        _add_control(document, robot, _servo_settings(robot, params_file, namespace), driver)
    return str(document.toprettyxml(indent="  "))


def gazebo_description(
    robot: str,
    setup: gazebo.Setup,
    params_file: str = "",
    model: Path | None = None,
    namespace: str = "",
    lidar: str = "",
) -> str:
    """The same for Gazebo. `lidar`, if it is not empty, takes the place of `lidar.enabled`."""
    settings = _servo_settings(robot, params_file, namespace, lidar)
    root = ElementTree.fromstring(
        robot_description(robot, params_file, model, namespace, gazebo.DRIVER, rolling_wheels=True)
    )
    gazebo.prepare(root, settings, setup)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode")


def _add_control(document: Any, robot: str, settings: Any, driver: Driver) -> None:
    servo, joints = _stated_servo(settings), []
    limits = {
        limit.parentNode.getAttribute("name"): limit
        for limit in document.getElementsByTagName("limit")
    }
    for name, rest in settings.rest_angles.items():
        joint = Joint(name, rest)
        if limit := limits.get(name):
            ends = (end for end in ("lower", "upper") if limit.hasAttribute(end))
            joint = Joint(name, rest, **{end: float(limit.getAttribute(end)) for end in ends})
            loosen_limit(limit, is_geared=servo is not None)
        joints.append(joint)
    block = ElementTree.tostring(control_block(robot, joints, driver, servo))
    document.documentElement.appendChild(minidom.parseString(block).documentElement)


def _stated_servo(settings: Any) -> StatedServo | None:
    if tail := getattr(settings, "tail", None):
        stated = StatedServo("tail.servo", tail.servo, tail.geared_servo)
    else:
        stated = StatedServo("servo.model", settings.servo.model, settings.servo.geared)
    return stated if stated.figures else None


def _servo_settings(robot: str, params_file: str, namespace: str, lidar: str = "") -> Any:
    """The parameters whose `rest_angles` name the joints that follow `joint_trajectory`."""
    config = robot_config(robot)
    settings = config.load_for(namespace or robot, config.nodes["simulator"], params_file)
    if not hasattr(settings, "rest_angles"):
        raise InputError(f"the {robot} has no servos for ros2_control: it has a bridge of its own")
    return settings.updated({"lidar.enabled": lidar}) if lidar else settings


@app.command(help=__doc__)
def describe(
    robot: Annotated[str, typer.Argument(help=ROBOT_CHOICES)],
    config: Annotated[
        str, _text_option("CONFIG", "The parameter file; empty for the defaults.")
    ] = "",
    model: Annotated[Path | None, _text_option("MODEL", "Your own xacro file.")] = None,
    namespace: Annotated[
        str, _text_option("NAMESPACE", "Which robot, if the file has several.")
    ] = "",
    hardware: Annotated[
        str, typer.Option(help="With ros2_control or gazebo, add its blocks.")
    ] = "",
    plugin: Annotated[str, _text_option("PLUGIN", "That block's hardware plugin.")] = MOCK,
    plugin_options: Annotated[
        str, _text_option("PLUGIN_OPTIONS", "Its options: name=value;...")
    ] = "",
    joint_options: Annotated[
        str, _text_option("JOINT_OPTIONS", "The joints' own: name=a,b,c;...")
    ] = "",
    state_interfaces: Annotated[
        str, _text_option("STATE_INTERFACES", "What they measure.")
    ] = "position",
    controllers: Annotated[
        str, _text_option("CONTROLLERS", "For Gazebo, the controller manager's parameter file.")
    ] = "",
    frame_prefix: Annotated[
        str, _text_option("FRAME_PREFIX", "For Gazebo, what goes before its sensors' frames.")
    ] = "",
    lidar: Annotated[
        str, _text_option("LIDAR", "For Gazebo, true or false in place of lidar.enabled.")
    ] = "",
    rolling_wheels: Annotated[
        bool, typer.Option("--rolling-wheels", help="Let the wheels turn, for a physics engine.")
    ] = False,
    joints: Annotated[bool, typer.Option("--joints", help="Print only the joints' names.")] = False,
    has_lidar: Annotated[
        bool, typer.Option("--has-lidar", help="Print only whether it has a lidar.")
    ] = False,
) -> None:
    if has_lidar:
        settings = _servo_settings(robot, config, namespace, lidar)
        print(str(settings.flat().get("lidar.enabled", False)).lower(), end="")
        return
    if joints:
        print(f"[{','.join(_servo_settings(robot, config, namespace).rest_angles)}]", end="")
        return
    if hardware == "gazebo":
        usual = Path(get_package_share_directory("swinglab_bringup"), "config", "ros2_control.yaml")
        setup = gazebo.Setup(str(Path(controllers or usual).absolute()), frame_prefix)
        print(gazebo_description(robot, setup, config, model, namespace, lidar))
        return
    driver = Driver(plugin, plugin_options, joint_options, state_interfaces)
    wanted = driver if hardware == "ros2_control" else None
    print(robot_description(robot, config, model, namespace, wanted, rolling_wheels))


def main() -> None:
    run_app(lambda: app, "describe")


if __name__ == "__main__":
    main()

"""Whether the ROS installation that the user has sourced will do, and what mends it."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from workspace.layout import ROOT
from workspace.steps import SetupError

_CONTROL = ["controller_manager", "joint_state_broadcaster", "joint_trajectory_controller"]
ON_REQUEST = {
    "rviz:=true": ["rviz2"],
    "hardware:=ros2_control": _CONTROL,
    "hardware:=gazebo": [*_CONTROL, "gz_ros2_control", "ros_gz_bridge", "ros_gz_sim"],
    "nav2": ["navigation2"],
}
"""The packages that only one launch file or argument needs."""

_MODULES = {
    "numpy": "python3-numpy",
    "cv2": "python3-opencv",
    "colcon_ros": "python3-colcon-common-extensions",
}
"""What `./run` takes from the system and not from pip, with its Ubuntu package."""


def check_installation() -> None:
    """Raise a SetupError with the one command that supplies all that is missing."""
    optional = {name for names in ON_REQUEST.values() for name in names}
    lacking = _absent(_dependencies() - optional)
    if "rclpy" not in lacking and not _imports("rclpy"):
        again = shlex.join(["/usr/bin/python3", *sys.argv])
        raise SetupError(
            f"{sys.executable} cannot import the rclpy of the ROS that is sourced. "
            f"Use the Python that it was built for: {again}"
        )
    _require(lacking, [package for name, package in _MODULES.items() if not _imports(name)])


def check_launch(arguments: list[str]) -> None:
    _require(_absent(name for each in arguments for name in ON_REQUEST.get(each, ())), [])


def _dependencies() -> set[str]:
    """The ROS packages that ours need."""
    manifests = [ElementTree.parse(file).getroot() for file in ROOT.glob("src/*/package.xml")]
    tags = [tag for each in manifests for tag in each if tag.tag.endswith("depend")]
    names = {tag.text or "" for tag in tags if tag.tag != "test_depend"}
    return {name for name in names if not name.startswith(("swinglab", "python3-"))}


def _absent(packages: Iterable[str]) -> list[str]:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    indices = [Path(prefix, "share/ament_index/resource_index/packages") for prefix in prefixes]
    return sorted(name for name in packages if not any((i / name).exists() for i in indices))


def _imports(module: str) -> bool:
    command = [sys.executable, "-c", f"import {module}"]
    return not subprocess.run(command, capture_output=True).returncode


def _require(ros_packages: list[str], others: list[str]) -> None:
    distro = os.environ["ROS_DISTRO"]
    if names := [f"ros-{distro}-{name.replace('_', '-')}" for name in ros_packages] + others:
        raise SetupError(
            f"The ROS that is sourced lacks some packages: sudo apt install {' '.join(names)}"
        )

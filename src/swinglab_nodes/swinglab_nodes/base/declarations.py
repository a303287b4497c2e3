"""Between ROS parameters and the library's parameter dataclasses."""

import difflib
import itertools
import sys
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from swinglab.config import LaunchSettings, RobotConfig, is_ros_parameter, read_sections
from swinglab.errors import InputError, unknown_name
from swinglab.parameters import Parameters


def ros_value(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def declare(node: Node, values: Parameters) -> None:
    """Declare every field, with a dynamic type so that `75` is as good as `75.0`."""
    specs = values.specs()
    for name, value in values.flat().items():
        spec = specs[name]
        descriptor = ParameterDescriptor(
            description=spec.meaning + (f" [{spec.unit}]" if spec.unit else ""),
            additional_constraints=spec.valid,
            read_only=not spec.live,
            dynamic_typing=True,
        )
        node.declare_parameter(name, ros_value(value), descriptor, ignore_override=True)


def take_overrides(
    node: Node, config: RobotConfig, parameters: type[Parameters]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Undeclare the overrides that ROS gave a new node; return the launch's values and its own.

    Empty text is no override, so that a launch argument left empty yields to the parameter file.
    """
    _check_files_match(node, config)
    launch, own = {}, {}
    for name, parameter in node.get_parameters_by_prefix("").items():
        if is_ros_parameter(name):
            continue
        node.undeclare_parameter(name)
        if parameter.value == "":
            continue
        if name in LaunchSettings.specs():
            launch[name] = parameter.value
        elif name in parameters.specs():
            own[name] = parameter.value
        elif name not in config.specs():
            _report_unknown(node, name, [*config.specs(), *LaunchSettings.specs()])
    return launch, own


def _report_unknown(node: Node, name: str, valid: list[str]) -> None:
    """Refuse a likely misspelling. Any other name may be a larger robot's global parameter."""
    problem = unknown_name("parameter", name, valid)
    leaves = [each.rpartition(".")[2] for each in valid]
    if difflib.get_close_matches(name.lower(), valid + leaves, cutoff=0.8):
        raise InputError(problem)
    node.get_logger().warning(f"ignoring {problem}")


def _check_files_match(node: Node, config: RobotConfig) -> None:
    """ROS passes over a `--params-file` that matches no node in silence."""
    names = [*config.nodes, node.get_name()]
    for flag, path in itertools.pairwise(sys.argv):
        if flag == "--params-file":
            sections = read_sections(path)
            if not any(s.matches(n, node.get_namespace()) for s in sections for n in names):
                pattern = sections[0].pattern if sections else ""
                problem = unknown_name("section", pattern, [f"/**/{name}" for name in names])
                node.get_logger().warning(f"{path} matches no {config.robot} node: {problem}")

"""A robot's URDF, from its xacro model, and its MJCF, from its MuJoCo plant."""

import importlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import xacro

from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.robots import robot_config

_WITH_MACROS = ("snakeboard", "tail")


def urdf_document(
    robot: str,
    params_file: FilePath | None = None,
    namespace: str | None = None,
    model: Path | None = None,
    rolling_wheels: bool = False,
) -> Any:
    """Expand the robot's xacro, or `model`, into a `minidom` document.

    Each parameter is an argument: a number is `$(arg board.mass)`, and a list `${$(arg joints)}`.
    `model` also gets those of the other robot that has a macro, if the file has any.
    """
    values: dict[str, object] = {"rolling_wheels": rolling_wheels}
    for other in _WITH_MACROS if model else ():
        if other != robot:
            values |= _arguments(other, part_for(other, params_file), None)
    values |= _arguments(robot, params_file, namespace)
    arguments = {k: str(list(v) if isinstance(v, tuple) else v) for k, v in values.items()}
    model = model or Path(__file__).with_name("urdf") / f"{robot}.urdf.xacro"
    try:
        return xacro.process_file(str(model.expanduser()), mappings=arguments)
    except (xacro.XacroException, ExpatError, OSError) as error:
        raise InputError(f"{model}: {error}") from None


def part_for(robot: str, params_file: FilePath | None) -> FilePath | None:
    """Another robot's parameter file, if it also has a part for this robot."""
    return params_file if params_file and robot_config(robot).is_in(params_file) else None


def _arguments(robot: str, params_file: FilePath | None, namespace: str | None) -> dict[str, Any]:
    config, values = robot_config(robot), dict[str, Any]()
    for parameters in reversed(list(config.nodes.values())):
        settings = config.load(parameters, params_file, namespace=namespace)
        values |= settings.flat()
        if tail := getattr(settings, "tail", None):
            values |= _set_by_servo(tail) | _winch_travel(tail)
    if robot in _WITH_MACROS:  # Both have the parameter `joints`.
        values[f"{robot}_joints"] = values["joints"]
    return values


def _set_by_servo(tail: Any) -> dict[str, object]:
    """The arguments that a tail's servo gives, since xacro does not know the presets."""
    if not (servo := tail.geared_servo):
        return {}
    links = tail.links
    columns = {
        "torque_limits": links.torque,
        "dampings": links.damping + links.back_emf,
        "dry_frictions": links.dry,
        "lower_limits": links.least_target,
        "upper_limits": links.most_target,
    }
    lists = {f"tail.{name}": column.tolist() for name, column in columns.items()}
    return {**lists, "tail.speed_limit": servo.free_speed}


def _winch_travel(tail: Any) -> dict[str, object]:
    winches = tail.motors[tail.dof :]
    return {"winch_travel": winches[["least_target", "most_target"]].tolist()}


def urdf(robot: str, params_file: FilePath | None = None) -> str:
    """With wheels that turn, as a physics engine needs them, and without xacro's own comments."""
    document = urdf_document(robot, params_file, rolling_wheels=True)
    return _indented(document.documentElement.toxml())


def mjcf(robot: str, params_file: FilePath | None = None) -> str:
    config = robot_config(robot)
    settings = config.load(config.nodes["simulator"], params_file)
    module = importlib.import_module(f"swinglab.{robot}.simulation.mjcf")
    return _indented(module.exported_mjcf(settings))


def _indented(text: str) -> str:
    root = ElementTree.fromstring(text)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"

"""The `<ros2_control>` block, which tells the controller manager what drives each joint."""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from swinglab.errors import InputError

MOCK = "mock_components/GenericSystem"
_ROBOTIS = "dynamixel_hardware_interface/"
_DYNAMIXEL_ITEMS = {
    "position": "Present Position",
    "velocity": "Present Velocity",
    "effort": "Present Current",
}


class Driver(NamedTuple):
    """A hardware plugin. Options are `name=value;...`; a joint's may list a value for each."""

    plugin: str = MOCK
    options: str = ""
    joint_options: str = ""
    state_interfaces: str = "position"


def control_block(robot: str, rest: Mapping[str, float], driver: Driver) -> Element:
    """For position-controlled joints. Mock hardware starts them at their angles of `rest`."""
    states = [each.strip() for each in driver.state_interfaces.split(",")]
    if "position" not in states or not set(states) <= set(_DYNAMIXEL_ITEMS):
        raise InputError(
            f"state_interfaces is '{driver.state_interfaces}', but must be position, "
            "with velocity or effort after commas"
        )
    block = Element("ros2_control", name=robot, type="system")
    hardware, options = SubElement(block, "hardware"), _options("plugin_options", driver.options)
    SubElement(hardware, "plugin").text = driver.plugin
    joints = [_interfaces(block, "joint", name, "position", states) for name in rest]
    servos = joints
    if driver.plugin == MOCK:
        options = {"calculate_dynamics": "true"} | options if "velocity" in states else options
        for joint, angle in zip(joints, rest.values(), strict=True):
            _add_params(joint[1 + states.index("position")], {"initial_value": repr(angle)})
    own = _per_joint(_options("joint_options", driver.joint_options), len(rest))
    if driver.plugin.startswith(_ROBOTIS):  # which has a `gpio` for each servo, beside its joint
        counts = ("number_of_joints", "number_of_transmissions")
        usual = {"dynamixel_model_folder": "/param/dxl_model"}
        options = dict.fromkeys(counts, str(len(rest))) | usual | options
        items = [_DYNAMIXEL_ITEMS[state] for state in states]
        servos = [_interfaces(block, "gpio", f"{n}_servo", "Goal Position", items) for n in rest]
        own = [{"type": "dxl", "ID": str(number)} | each for number, each in enumerate(own, 1)]
    _add_params(hardware, options)
    for servo, values in zip(servos, own, strict=True):
        _add_params(servo, values)
    return block


def _interfaces(block: Element, tag: str, name: str, command: str, states: list[str]) -> Element:
    part = SubElement(block, tag, name=name)
    SubElement(part, "command_interface", name=command)
    for state in states:
        SubElement(part, "state_interface", name=state)
    return part


def _add_params(parent: Element, values: Mapping[str, str]) -> None:
    for name, value in values.items():
        SubElement(parent, "param", name=name).text = value


def _options(argument: str, text: str) -> dict[str, str]:
    pairs = [
        [word.strip() for word in each.split("=", 1)] for each in text.split(";") if each.strip()
    ]
    if any(len(pair) != 2 or not all(pair) for pair in pairs):
        raise InputError(f"{argument} is '{text}', but must be like 'name=value;other=value'")
    return dict(pairs)  # type: ignore[arg-type]


def _per_joint(options: Mapping[str, str], count: int) -> list[dict[str, str]]:
    columns = {name: [each.strip() for each in text.split(",")] for name, text in options.items()}
    for name, values in columns.items():
        if len(values) not in (1, count):
            raise InputError(
                f"joint_options gives {len(values)} values of {name}, but needs 1 or {count}"
            )
    return [{name: each[i % len(each)] for name, each in columns.items()} for i in range(count)]

"""The `<ros2_control>` block, which tells the controller manager what drives each joint."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from swinglab.errors import InputError
from swinglab.servos.dynamixel.control_table import (
    CENTRE,
    COUNT,
    COUNTS,
    EXTENDED_POSITION_MODE,
    POSITION_MODE,
    dynamixel_model,
)
from swinglab.servos.presets import GearedServo

MOCK = "mock_components/GenericSystem"
GAZEBO = "gz_ros2_control/GazeboSimSystem"
_ROBOTIS = "dynamixel_hardware_interface/"
_STATES = ("position", "velocity", "effort")
_DYNAMIXEL_ITEMS = {"position": "Present Position", "velocity": "Present Velocity"}
"""Effort is missing, since some Dynamixels cannot measure it and the others give raw counts."""
_ROBOTIS_OPTIONS = {
    "dynamixel_model_folder": "/param/dxl_model",
    "baud_rate": "1000000",
    # A launch that was killed leaves the torque on, and the driver would refuse to start again.
    "disable_torque_at_init": "true",
}
_OVERSHOOT = 0.1
"""How far a joint may swing past its range before the controller manager gives it up (rad)."""
_RATE_MARGIN = 2.0
"""A command may turn this many times as fast as its joint, as it must after a late cycle."""
_ANY_RATE = 1000.0


class Driver(NamedTuple):
    """A hardware plugin. Options are `name=value;...`; a joint's may list a value for each."""

    plugin: str = MOCK
    options: str = ""
    joint_options: str = ""
    state_interfaces: str = "position"


class StatedServo(NamedTuple):
    """The preset that a robot's parameter names, and its figures."""

    parameter: str
    preset: str
    figures: GearedServo


class Joint(NamedTuple):
    """A position-controlled joint: its angle at rest, and its range (rad)."""

    name: str
    rest: float
    lower: float = -math.inf
    upper: float = math.inf


def control_block(
    robot: str, joints: list[Joint], driver: Driver, servo: StatedServo | None
) -> Element:
    """Simulated hardware starts at rest. ROBOTIS's driver sets each servo up as stated."""
    states = [each.strip() for each in driver.state_interfaces.split(",")]
    if "position" not in states or not set(states) <= set(_STATES):
        raise InputError(
            f"state_interfaces is '{driver.state_interfaces}', but must be position, "
            "with velocity or effort after commas"
        )
    if robotis := driver.plugin.startswith(_ROBOTIS):
        states = [state for state in states if state in _DYNAMIXEL_ITEMS]
    block = Element("ros2_control", name=robot, type="system")
    hardware, options = SubElement(block, "hardware"), _options("plugin_options", driver.options)
    SubElement(hardware, "plugin").text = driver.plugin
    parts = [_interfaces(block, "joint", joint.name, "position", states) for joint in joints]
    if driver.plugin == MOCK and "velocity" in states:
        options = {"calculate_dynamics": "true"} | options
    if driver.plugin in (MOCK, GAZEBO):
        for part, joint in zip(parts, joints, strict=True):
            _add_params(part[1 + states.index("position")], {"initial_value": repr(joint.rest)})
    own = _per_joint(_options("joint_options", driver.joint_options), len(joints))
    if robotis:  # which has a `gpio` for each servo, beside its joint
        counts = ("number_of_joints", "number_of_transmissions")
        options = dict.fromkeys(counts, str(len(joints))) | _ROBOTIS_OPTIONS | options
        items = [_DYNAMIXEL_ITEMS[state] for state in states]
        parts = [
            _interfaces(block, "gpio", f"{j.name}_servo", "Goal Position", items) for j in joints
        ]
        own = [
            {"type": "dxl", "ID": str(number)} | _table_entries(joint, servo, given) | given
            for number, (joint, given) in enumerate(zip(joints, own, strict=True), 1)
        ]
    _add_params(hardware, options)
    for part, values in zip(parts, own, strict=True):
        _add_params(part, values)
    return block


def _table_entries(
    joint: Joint, servo: StatedServo | None, given: Mapping[str, str]
) -> dict[str, str]:
    """What makes a Dynamixel the servo that the parameters state, whatever it was set to before."""
    if servo is None:
        return {}
    model = dynamixel_model(servo.parameter, servo.preset)
    mode = given.get("Operating Mode", str(POSITION_MODE))
    if mode not in (str(POSITION_MODE), str(EXTENDED_POSITION_MODE)):
        raise InputError(
            f"joint_options sets Operating Mode to {mode}, but the {servo.preset} of "
            f"{servo.parameter} is a servo in mode {POSITION_MODE} or {EXTENDED_POSITION_MODE}"
        )
    entries = {"Operating Mode": int(mode), "Return Delay Time": 0}
    entries["Position P Gain"] = model.gain_of(servo.figures)
    entries |= dict.fromkeys(("Position I Gain", "Position D Gain"), 0)
    entries |= dict.fromkeys(("Profile Velocity", "Profile Acceleration"), 0)
    if int(mode) == POSITION_MODE:
        if max(-joint.lower, joint.upper) > math.pi + COUNT:
            raise InputError(
                f"{joint.name} has a range of {joint.lower:g} to {joint.upper:g} rad, but a "
                f"Dynamixel in mode {POSITION_MODE} stays within ±π: narrow the range, or put "
                f"Operating Mode={EXTENDED_POSITION_MODE} in joint_options"
            )
        # The driver rounds a goal down, and a servo refuses one that is a count past its limit.
        lowest, highest = (CENTRE + angle / COUNT for angle in (joint.lower, joint.upper))
        entries["Min Position Limit"] = max(math.ceil(lowest) - 1, 0)
        entries["Max Position Limit"] = min(math.ceil(highest), COUNTS - 1)
    return {name: str(value) for name, value in entries.items()}


def loosen_limit(limit: Any, is_geared: bool) -> None:
    """Turn a joint's `<limit>` element into the one that the controller manager is to enforce.

    The manager stops its controller once a joint is half a degree past its limit, as any soft
    servo that is sent to the end of its range will be. It also holds the commands to the joint's
    speed. A geared servo limits its own speed, and needs a target that can leap ahead of it.
    """
    for name, margin in (("lower", -_OVERSHOOT), ("upper", _OVERSHOOT)):
        if limit.hasAttribute(name):
            limit.setAttribute(name, repr(float(limit.getAttribute(name)) + margin))
    rate = _RATE_MARGIN * float(limit.getAttribute("velocity") or _ANY_RATE)
    limit.setAttribute("velocity", repr(_ANY_RATE if is_geared else rate))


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

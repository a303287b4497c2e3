"""The Dynamixels among the presets, and the items of their control tables."""

import math
from typing import NamedTuple

from swinglab.errors import InputError
from swinglab.servos.presets import GearedServo

COUNTS, CENTRE = 4096, 2048
"""The counts in a turn, and the count at which a joint's angle is zero."""
COUNT = math.tau / COUNTS
VELOCITY_UNIT = 0.229 * math.tau / 60
FULL_PWM = 885
POSITION_MODE, EXTENDED_POSITION_MODE = 3, 4
BAUD_RATES = (9600, 57600, 115200, 1000000, 2000000, 3000000, 4000000, 4500000)
RAM_START = 64
"""The items below this address are in the EEPROM."""
_FARTHEST_GOAL, _LARGEST_OFFSET, _LARGEST_GAIN = 1048575, 1044479, 16383


class Model(NamedTuple):
    """One kind of Dynamixel.

    Args:
        title: ROBOTIS's name for it.
        number: Its model number.
        firmware: The version of the firmware that is emulated.
        gain: The factory's Position P Gain.
        duty_scale: The duty for each unit of that gain and each radian of error (1/rad).
        current_unit: The unit of Present Current (A).
        current_limit: The factory's Current Limit.
        velocity_limit: The factory's Velocity Limit.
        indirect: For each block of indirect items, where its addresses and its data start, and
            how many it has.
        reads_fast: Whether it knows Fast Sync Read and Fast Bulk Read.
    """

    title: str
    number: int
    firmware: int
    gain: int
    duty_scale: float
    current_unit: float
    current_limit: int
    velocity_limit: int
    indirect: tuple[tuple[int, int, int], ...] = ((168, 224, 28), (578, 634, 28))
    reads_fast: bool = True

    def gain_of(self, servo: GearedServo) -> int:
        """The Position P Gain that makes it as stiff as `servo`."""
        ratio = servo.duty_scale / self.duty_scale
        if not 1 <= (gain := round(servo.gain * ratio)) <= _LARGEST_GAIN:
            raise InputError(
                f"the servo's gain is {servo.gain:g}, but an {self.title} takes "
                f"{1 / ratio:.2g} to {int(_LARGEST_GAIN / ratio)}"
            )
        return gain


MODELS = {
    "xl330": Model("XL330-M288", 1200, 52, 400, 0.00288, 0.001, 1750, 445, ((168, 208, 20),)),
    "xh430": Model("XH430-W350", 1000, 45, 900, 0.00575, 0.00269, 648, 130),
    "mx64": Model("MX-64(2.0)", 311, 42, 850, 0.00575, 0.00336, 1941, 435, reads_fast=False),
    "mx106": Model("MX-106(2.0)", 321, 42, 850, 0.00575, 0.00336, 2047, 360, reads_fast=False),
}


def dynamixel_model(parameter: str, preset: str) -> Model:
    """Look up the preset that a parameter names, and refuse one that is no Dynamixel."""
    if preset not in MODELS:
        raise InputError(
            f"{parameter} is '{preset}', but a Dynamixel bus needs one of {', '.join(MODELS)}"
        )
    return MODELS[preset]


class Item(NamedTuple):
    """One value in the table.

    Args:
        address: Its first byte.
        size: Its number of bytes.
        initial: Its value from the factory.
        allowed: The values that a real servo takes; none if it can only be read.
        emulated: Those of them that the emulator takes; None for all.
    """

    address: int
    size: int
    initial: int = 0
    allowed: range | tuple[int, ...] = ()
    emulated: tuple[int, ...] | None = None


def _up_to(largest: int) -> range:
    return range(largest + 1)


def _within(largest: int) -> range:
    return range(-largest, largest + 1)


def _fixed(address: int, size: int, value: int, largest: int) -> Item:
    """An item whose effect is not emulated, so that it must keep its value."""
    return Item(address, size, value, _up_to(largest), (value,))


def control_table(model: Model) -> dict[str, Item]:
    """The model's items, by their names in the e-manual."""
    small = model is MODELS["xl330"]
    volts, gains = range(31, 71) if small else range(95, 161), _up_to(_LARGEST_GAIN)
    modes = POSITION_MODE, EXTENDED_POSITION_MODE
    table = {
        "Model Number": Item(0, 2, model.number),
        "Model Information": Item(2, 4),
        "Firmware Version": Item(6, 1, model.firmware),
        "ID": Item(7, 1, 1, _up_to(252)),
        "Baud Rate": Item(8, 1, 1, _up_to(6 if small else 7)),
        "Return Delay Time": Item(9, 1, 250, _up_to(254)),
        "Drive Mode": Item(10, 1, 0, _up_to(15), (0, 1)),
        "Operating Mode": Item(11, 1, POSITION_MODE, (0, 1, *modes, 5, 16), modes),
        "Secondary ID": _fixed(12, 1, 255, 255),
        "Protocol Type": _fixed(13, 1, 2, 22),
        "Homing Offset": Item(20, 4, 0, _within(_LARGEST_OFFSET)),
        "Moving Threshold": Item(24, 4, 10, _up_to(1023)),
        "Temperature Limit": Item(31, 1, 70 if small else 80, _up_to(100)),
        "Max Voltage Limit": Item(32, 2, volts[-1], volts),
        "Min Voltage Limit": Item(34, 2, 35 if small else 95, volts),
        "PWM Limit": _fixed(36, 2, FULL_PWM, FULL_PWM),
        "Current Limit": Item(38, 2, model.current_limit, _up_to(model.current_limit)),
        "Velocity Limit": Item(44, 4, model.velocity_limit, _up_to(2047 if small else 1023)),
        "Max Position Limit": Item(48, 4, COUNTS - 1, range(COUNTS)),
        "Min Position Limit": Item(52, 4, 0, range(COUNTS)),
        "Startup Configuration": _fixed(60, 1, 0, 3),
        "Shutdown": Item(63, 1, 53 if small else 52, _up_to(63)),
        "Torque Enable": Item(64, 1, 0, (0, 1)),
        "LED": Item(65, 1, 0, (0, 1)),
        "Status Return Level": Item(68, 1, 2, _up_to(2)),
        "Registered Instruction": Item(69, 1),
        "Hardware Error Status": Item(70, 1),
        "Velocity I Gain": Item(76, 2, 1600 if small else 1920, gains),
        "Velocity P Gain": Item(78, 2, 180 if small else 100, gains),
        "Position D Gain": _fixed(80, 2, 0, _LARGEST_GAIN),
        "Position I Gain": _fixed(82, 2, 0, _LARGEST_GAIN),
        "Position P Gain": Item(84, 2, model.gain, gains),
        "Feedforward 2nd Gain": _fixed(88, 2, 0, _LARGEST_GAIN),
        "Feedforward 1st Gain": _fixed(90, 2, 0, _LARGEST_GAIN),
        "Bus Watchdog": _fixed(98, 1, 0, 127),
        "Goal PWM": _fixed(100, 2, FULL_PWM, FULL_PWM),
        "Goal Current": Item(102, 2, model.current_limit, _within(model.current_limit)),
        "Goal Velocity": Item(104, 4, 0, _within(2047)),
        "Profile Acceleration": _fixed(108, 4, 0, 32767),
        "Profile Velocity": _fixed(112, 4, 0, 32767),
        "Goal Position": Item(116, 4, 0, _within(_FARTHEST_GOAL)),
        "Realtime Tick": Item(120, 2),
        "Moving": Item(122, 1),
        "Moving Status": Item(123, 1),
        "Present PWM": Item(124, 2),
        "Present Current": Item(126, 2),
        "Present Velocity": Item(128, 4),
        "Present Position": Item(132, 4),
        "Velocity Trajectory": Item(136, 4),
        "Position Trajectory": Item(140, 4),
        "Present Input Voltage": Item(144, 2),
        "Present Temperature": Item(146, 1, 25),
    }
    if small:
        table["PWM Slope"] = _fixed(62, 1, 140, 255)
    elif model.title.startswith("MX"):
        table["Acceleration Limit"] = Item(40, 4, 32767, _up_to(32767))
    pairs = [(at + 2 * i, data + i) for at, data, count in model.indirect for i in range(count)]
    reach = range(RAM_START, pairs[-1][1] + 1)
    for number, (pointer, data) in enumerate(pairs, 1):
        table[f"Indirect Address {number}"] = Item(pointer, 2, data, reach)
        table[f"Indirect Data {number}"] = Item(data, 1, 0, _up_to(255))
    return table

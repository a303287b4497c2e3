"""The parameters of the Arduino bridge and of the emulator."""

from dataclasses import dataclass
from typing import Literal

from swinglab.batter.model.rig import Rig
from swinglab.batter.settings import JointNames, Lockstep, SimulationParameters, Timeouts
from swinglab.links.uno_checked import BAUD
from swinglab.links.uno_legacy import LegacyFormat
from swinglab.parameters import Parameters, parameter

Format = Literal["checked", "legacy"]

COMMISSION_FILE = "~/.config/swinglab/batter-commission.json"


@dataclass(frozen=True)
class UnoLink(JointNames, Lockstep):
    """What both ends of the serial link have."""

    emulated_port: str = parameter(
        "", "", "Where an emulated rig's pseudo-terminal appears; empty picks a private place"
    )
    format: Format = parameter("checked", "", "Wire format; legacy is driven only if named here")


@dataclass(frozen=True)
class BridgeSettings(UnoLink):
    """The `arduino_bridge` node, and `batter commission`."""

    rig: Rig = Rig()
    port: str = parameter("", "", "The Uno's serial port, best by its name in /dev/serial/by-id")
    baud: int = parameter(
        BAUD, "1/s", "Baud rate of the checked format", at_least=300, at_most=2_000_000
    )
    legacy: LegacyFormat = LegacyFormat()
    commission_file: str = parameter(COMMISSION_FILE, "", "Where `batter commission` saves")
    zeros: tuple[float, float] = parameter(
        (0.0, 0.0), "rad", "Encoder angles at rest; 0 is as commissioned", at_least=0, below=6.2832
    )
    encoder_signs: tuple[int, int] = parameter(
        (0, 0), "", "-1 if it counts down toward the target; 0 is as commissioned",
        at_least=-1, at_most=1,
    )  # fmt: skip
    motor_signs: tuple[int, int] = parameter(
        (0, 0), "", "-1 if forward turns away from the target; 0 is as commissioned",
        at_least=-1, at_most=1,
    )  # fmt: skip
    max_drive_age: float = parameter(
        0.05, "s", "A drive that answers an older reading is dropped", at_least=0.005, at_most=0.05
    )
    max_joint_speed: float = parameter(
        40.0, "rad/s", "A faster jump in legacy data is rejected", at_least=1, at_most=500
    )
    emulated: bool = parameter(
        False, "", "Use emulated_port, and arm uncommissioned; hardware:=emulated sets this"
    )
    timeouts: Timeouts = Timeouts()
    full_scale: tuple[float, float] = parameter(
        (4.0, 5.0), "A", "FULL_SCALE_MA of a checked firmware that is too old to report it",
        above=0, at_most=32.767,
    )  # fmt: skip


@dataclass(frozen=True)
class Mounting(Parameters):
    """How the emulated rig is put together. Change it to rehearse commissioning, or a mistake."""

    zeros: tuple[float, float] = parameter(
        (3.14159, 3.14159), "rad", "Encoder angles at rest", at_least=0, below=6.2832
    )
    reversed_encoders: tuple[bool, bool] = parameter((False, False), "", "Which count down")
    reversed_motors: tuple[bool, bool] = parameter((False, False), "", "Which turn backwards")
    swapped_encoders: bool = parameter(False, "", "Whether each encoder is on the other's pin")


@dataclass(frozen=True)
class EmulatorSettings(UnoLink, SimulationParameters):
    """The `emulator` node, and `batter emulate`."""

    mounting: Mounting = Mounting()
    firmware: str = parameter("", "", "A copy of the firmware folder to build; empty for our own")

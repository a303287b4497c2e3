"""The Uno's legacy format: 20 bytes of telemetry, 8 of command, and no checksum.

docs/batter/formats.md gives every byte.
"""

import struct
from dataclasses import dataclass
from typing import Literal, NamedTuple

from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter

_HEADER = bytes(5)
_LAYOUT = "5sIBHHBHHB"
_SIZE = 20
_PAD = 1
_NO_CURRENT, _SOME_CURRENT = 1, 2
_OPEN, _CLOSED = 1, 2


@dataclass(frozen=True)
class LegacyFormat(Parameters):
    """The details that the Berkeley robot's description of its format leaves open.

    The defaults are what our firmware does.
    """

    baud: int = parameter(57600, "1/s", "Baud rate", at_least=300, at_most=2_000_000)
    byte_order: Literal["little", "big"] = parameter("little", "", "Byte order")
    tick: float = parameter(0.001, "s", "Unit of the timestamp", at_least=1e-7, at_most=0.002)
    crossed_currents: bool = parameter(
        True, "", "Whether the elbow's current follows the shoulder's angle, and the reverse"
    )
    current_bits: int = parameter(10, "", "Bits of a current reading", at_least=8, at_most=16)
    current_zero: float = parameter(512.0, "", "Current reading at 0 A", at_least=0)
    current_scale: tuple[float, float] = parameter(
        (0.01953, 0.01953), "A", "Current for each count of a reading", above=0
    )
    full_scale: tuple[float, float] = parameter(
        (4.0, 5.0), "A", "Current that a command of 255 gives", above=0
    )
    direction_codes: tuple[int, int, int] = parameter(
        (1, 2, 3), "", "Codes for clockwise, counter-clockwise and off", at_least=1, at_most=255
    )

    def check(self) -> None:
        if len(set(self.direction_codes)) < len(self.direction_codes):
            raise InputError(f"direction_codes is {brief(self.direction_codes)}, but must differ")

    @property
    def telemetry(self) -> struct.Struct:
        """The byte layout of one frame from the Uno."""
        return struct.Struct(("<" if self.byte_order == "little" else ">") + _LAYOUT)


class LegacyFrame(NamedTuple):
    """One report of the Uno's state, in the legacy format.

    Args:
        timestamp: The Uno's clock (ticks).
        shoulder_deg: The shoulder encoder's angle (whole degrees).
        elbow_deg: The elbow encoder's, likewise.
        shoulder_current: The shoulder's current monitor (counts).
        elbow_current: The elbow's, likewise.
    """

    timestamp: int
    shoulder_deg: int
    elbow_deg: int
    shoulder_current: int
    elbow_current: int


def encode_telemetry(frame: LegacyFrame, assumed: LegacyFormat = LegacyFormat()) -> bytes:
    first, second = _in_wire_order(frame.shoulder_current, frame.elbow_current, assumed)
    joints = (_PAD, frame.shoulder_deg, first, _PAD, frame.elbow_deg, second)
    return assumed.telemetry.pack(_HEADER, frame.timestamp, *joints, _PAD)


def encode_command(
    currents: tuple[float, float], gate: bool, assumed: LegacyFormat = LegacyFormat()
) -> bytes:
    """Currents are in A, and positive is clockwise."""
    clockwise, counter_clockwise, off = assumed.direction_codes
    command = [0]
    for current, full_scale in zip(currents, assumed.full_scale, strict=True):
        level = round(255 * min(abs(current) / full_scale, 1))
        direction = clockwise if current > 0 else counter_clockwise
        command += [direction, _SOME_CURRENT, level] if level else [off, _NO_CURRENT, 1]
    return bytes([*command, _OPEN if gate else _CLOSED])


class LegacyDecoder:
    """A decoder of the Uno's legacy format.

    The timestamp's zeros run on from the header, so the header alone does not place a frame. A
    window slides until the pads and the ranges fit too.

    Args:
        assumed: The details of the format.

    Attributes:
        rejected: How much it slid past, in frames' lengths, rounded up.
    """

    def __init__(self, assumed: LegacyFormat = LegacyFormat()) -> None:
        self.rejected = 0
        self._assumed = assumed
        self._telemetry = assumed.telemetry
        self._partial = b""
        self._skipped = 0

    def feed(self, data: bytes) -> list[LegacyFrame]:
        """Decode the next piece of the stream.

        Args:
            data: Bytes as they arrived, split anywhere.

        Returns:
            The frames that these bytes complete, oldest first.
        """
        data = self._partial + data
        frames, start, end = [], 0, len(data) - _SIZE + 1
        while start < end:
            if frame := self._parse(data, start):
                frames.append(frame)
                start += _SIZE
                self._skipped = 0
            else:
                header = data.find(_HEADER, start + 1)
                following = header if 0 <= header < end else end
                self._skip(following - start)
                start = following
        self._partial = data[start:]
        return frames

    def _skip(self, count: int) -> None:
        before, self._skipped = self._skipped, self._skipped + count
        self.rejected += -before // _SIZE - -self._skipped // _SIZE

    def _parse(self, data: bytes, start: int) -> LegacyFrame | None:
        header, timestamp, *rest = self._telemetry.unpack_from(data, start)
        pads, degrees, currents = rest[0::3], rest[1::3], rest[2::3]
        in_range = max(degrees) < 360 and max(currents) < 2**self._assumed.current_bits
        if header != _HEADER or set(pads) != {_PAD} or not in_range:
            return None
        shoulder, elbow = _in_wire_order(currents[0], currents[1], self._assumed)
        return LegacyFrame(timestamp, degrees[0], degrees[1], shoulder, elbow)


def _in_wire_order(shoulder: int, elbow: int, assumed: LegacyFormat) -> tuple[int, int]:
    """Its own inverse."""
    return (elbow, shoulder) if assumed.crossed_currents else (shoulder, elbow)

"""The Uno's checked format: `COBS(body + CRC-16/CCITT-FALSE) + 0`.

Angles are encoder counts, 65536 to the turn, currents are in mA with the drivers' own signs, and
pairs are (shoulder, elbow). docs/batter/formats.md gives every byte.
"""

import binascii
import enum
import struct
from typing import NamedTuple

BAUD = 115200
COUNTS_PER_TURN = 65536
FRAME_PERIOD = 0.002
SEQUENCE_NUMBERS = 128
CORRECTION_PARTS = 6

_CORRECTION, _PART_SIZE = struct.Struct("<2f2h21f"), 16
_STATE_BODY = struct.Struct("<BBIBB4H")
_STATE_SIZE = 1 + _STATE_BODY.size + 2
_CURRENT_OFFSET, _SCALE_OFFSET = 0xC000, 0x8000
_BROKEN, _NO_BALL = 1, 2
_NO_BALL_PHASE = 4
_MARK = 0x80
"""Set in five bytes of a state, which then cannot pass for COBS distances. One flipped distance
changes several decoded bytes, and without the marks the CRC would miss a few such changes."""

Counts = tuple[int, int]


class Kind(enum.IntEnum):
    """A body's first byte. Its high four bits are the format's version.

    Firmware that takes the commands of version 2 says so in the first byte of every state.
    """

    STATE = 0x11
    DRIVE = 0x12
    SWING = 0x13
    ARM = 0x14
    DISARM = 0x15
    BEAM_SWING = 0x16
    SCALE_STATE = 0x17
    """A state with the drivers' full scale in place of their currents."""
    BEAM_STATE = 0x18
    """Plus 1 while the beam is broken, and plus 2 if the last swing saw no ball."""
    BEAM_SCALE_STATE = 0x1C
    """Plus the same."""
    CORRECTION = 0x20


class Mode(enum.IntEnum):
    """Whether the firmware is armed, and if not, why."""

    ARMED = 0
    RESTARTED = 1
    DISARMED = 2
    EMERGENCY_STOP = 3
    SHOULDER_PAST_TRAVEL = 4
    ELBOW_PAST_TRAVEL = 5
    SHOULDER_OVER_CURRENT = 6
    ELBOW_OVER_CURRENT = 7
    SHOULDER_ENCODER_SILENT = 8
    ELBOW_ENCODER_SILENT = 9


class CheckedFrame(NamedTuple):
    """One report of the Uno's state, in the checked format.

    Args:
        sequence: The frame's number, which wraps at 128.
        microseconds: The Uno's clock, which wraps at 2³² (µs).
        angles: The encoders' angles (counts, 65536 to the turn).
        milliamps: The motors' currents, with the drivers' own signs (mA).
        mode: Whether the firmware is armed, and if not, why.
        blocked: Whether the cause of that is still there.
        phase: How far the last swing has come: 0 none, 1 falling, 2 swinging or 3 ended.
        shot: That swing's id.
        full_scale: The currents to which the firmware clamps (mA), or None if it has not said.
        version: That of the format. From 2 on, the firmware corrects swings.
    """

    sequence: int
    microseconds: int
    angles: Counts
    milliamps: Counts
    mode: Mode = Mode.ARMED
    blocked: bool = False
    phase: int = 0
    shot: int = 0
    full_scale: Counts | None = None
    version: int = 1


class BeamFrame(CheckedFrame):
    """A state from a firmware with a beam. Its `phase` is 4 if no ball broke that in time."""

    beam_broken = False


def encode_state(frame: CheckedFrame) -> bytes:
    status = _MARK | frame.blocked << 6 | frame.phase << 4 | frame.mode
    kind = Kind.STATE + (frame.version - 1 << 4)
    head = (kind, _MARK | frame.sequence, frame.microseconds, status, _MARK | frame.shot)
    currents = (_CURRENT_OFFSET + each for each in frame.milliamps)
    return _wrap(_STATE_BODY.pack(*head, *frame.angles, *currents))


def encode_drive(answers: int, milliamps: Counts, gate: bool = False, shot: int = 0) -> bytes:
    """In every command, `answers` is the sequence number of the state that it answers."""
    return _wrap(struct.pack("<BB2hBB", Kind.DRIVE, answers, *milliamps, gate, shot))


def encode_swing(
    answers: int,
    shot: int,
    delay: float,
    milliamps: Counts,
    stop_angles: Counts,
    rising: tuple[bool, bool],
    timeout: float,
    from_beam: bool = False,
    corrected: bool = False,
) -> bytes:
    """Times are in seconds. `rising` says whether each encoder counts up toward its stop angle."""
    head = (Kind.BEAM_SWING if from_beam else Kind.SWING, answers, shot, round(delay * 1e6))
    tail = (rising[0] | rising[1] << 1 | corrected << 2, round(timeout * 1e3))
    return _wrap(struct.pack("<BBBI2h2HBH", *head, *milliamps, *stop_angles, *tail))


def encode_correction(
    answers: int, shot: int, part: int, periods: tuple[float, float], room: Counts, *numbers: float
) -> bytes:
    """One of the `CORRECTION_PARTS`.

    `periods` are the duration and the quiet time. `numbers` are the path (counts), the inertia (mA
    for a count) and the gains.
    """
    plan = _CORRECTION.pack(*periods, *room, *numbers)
    piece = plan[part * _PART_SIZE : (part + 1) * _PART_SIZE]
    return _wrap(bytes((Kind.CORRECTION, answers, shot, part)) + piece)


def encode_arm(answers: int, travel: tuple[Counts, Counts], stops: tuple[Counts, Counts]) -> bytes:
    """Each joint's travel and stop angles are given as (lowest, highest)."""
    counts = (count for pair in (*travel, *stops) for count in pair)
    return _wrap(struct.pack("<BB8H", Kind.ARM, answers, *counts))


def encode_disarm(answers: int) -> bytes:
    return _wrap(bytes((Kind.DISARM, answers)))


class CheckedDecoder:
    """A decoder of the Uno's checked format.

    Attributes:
        rejected: How many pieces between two zeros were no valid frame.
    """

    def __init__(self) -> None:
        self.rejected = 0
        self._partial = b""
        self._last = CheckedFrame(0, 0, (0, 0), (0, 0))

    def feed(self, data: bytes) -> list[CheckedFrame]:
        """Decode the next piece of the stream.

        Args:
            data: Bytes as they arrived, split anywhere.

        Returns:
            The frames that these bytes complete, oldest first.
        """
        *chunks, rest = (self._partial + data).split(b"\0")
        self._partial = rest[: _STATE_SIZE + 1]  # too long to be valid, however it goes on
        frames = []
        for chunk in filter(None, chunks):
            if frame := _parse(chunk, self._last):
                frames.append(frame)
                self._last = frame
            else:
                self.rejected += 1
        return frames


def unwrap(chunk: bytes) -> bytes | None:
    """The body of what came between two zeros, or None if its COBS or its CRC is wrong."""
    data, place = bytearray(chunk), 0
    while place < len(data):
        data[place] = 0
        place += chunk[place]
    if place != len(data) or _crc(data[1:]):  # a body followed by its CRC sums to zero
        return None
    return bytes(data[1:-2])


def _wrap(body: bytes) -> bytes:
    pieces = (body + _crc(body).to_bytes(2, "big")).split(b"\0")
    return b"".join(bytes([len(piece) + 1]) + piece for piece in pieces) + b"\0"


def _crc(data: bytes | bytearray) -> int:
    return binascii.crc_hqx(data, 0xFFFF)


def _parse(chunk: bytes, last: CheckedFrame) -> CheckedFrame | None:
    """A state has either the currents or the full scale, and keeps the other from `last`."""
    body = unwrap(chunk) if len(chunk) == _STATE_SIZE else None
    if body is None:
        return None
    kind, sequence, microseconds, status, shot, *angles, first, second = _STATE_BODY.unpack(body)
    marked = sequence & status & shot & first >> 8 & second >> 8 & _MARK
    version, kind = kind >> 4, kind & 0xF | 0x10
    has_beam = kind >= Kind.BEAM_STATE
    family = kind & ~(_BROKEN | _NO_BALL) if has_beam else kind
    if not marked or version not in (1, 2) or status & 0xF >= len(Mode):
        return None
    milliamps, full_scale = last.milliamps, last.full_scale
    if family in (Kind.STATE, Kind.BEAM_STATE):
        milliamps = first - _CURRENT_OFFSET, second - _CURRENT_OFFSET
    elif family in (Kind.SCALE_STATE, Kind.BEAM_SCALE_STATE):
        full_scale = first - _SCALE_OFFSET, second - _SCALE_OFFSET
    else:
        return None
    frame = (BeamFrame if has_beam else CheckedFrame)(
        sequence=sequence ^ _MARK,
        microseconds=microseconds,
        angles=(angles[0], angles[1]),
        milliamps=milliamps,
        mode=Mode(status & 0xF),
        blocked=bool(status >> 6 & 1),
        phase=_NO_BALL_PHASE if has_beam and kind & _NO_BALL else status >> 4 & 3,
        shot=shot ^ _MARK,
        full_scale=full_scale,
        version=version,
    )
    if isinstance(frame, BeamFrame):
        frame.beam_broken = bool(kind & _BROKEN)
    return frame

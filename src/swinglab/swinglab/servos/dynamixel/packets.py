"""The packets of Dynamixel Protocol 2.0.

A packet is the header, an ID, the length of the rest, an instruction, its parameters and a CRC.
Numbers are little-endian. Where the header's first three bytes occur between the length and the
CRC, the sender stuffs a 0xFD in after them, and the receiver takes it out.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

BROADCAST = 0xFE
_MARK = b"\xff\xff\xfd"
_HEADER, _STUFFED = _MARK + b"\x00", _MARK + b"\xfd"
_PREFIX = len(_HEADER) + 3
"""The size of the header, the ID and the length."""
_SHORTEST, _LONGEST = 3, 2048
"""The bounds of the length field."""


class Instruction(IntEnum):
    PING = 0x01
    READ = 0x02
    WRITE = 0x03
    REG_WRITE = 0x04
    ACTION = 0x05
    FACTORY_RESET = 0x06
    REBOOT = 0x08
    STATUS = 0x55
    SYNC_READ = 0x82
    SYNC_WRITE = 0x83
    FAST_SYNC_READ = 0x8A
    BULK_READ = 0x92
    BULK_WRITE = 0x93
    FAST_BULK_READ = 0x9A


class Error(IntEnum):
    """The error number of a status packet."""

    NONE = 0
    RESULT_FAIL = 1
    INSTRUCTION = 2
    CRC = 3
    DATA_RANGE = 4
    DATA_LENGTH = 5
    DATA_LIMIT = 6
    ACCESS = 7


class Packet(NamedTuple):
    """A packet without its stuffing. It is not `intact` if its CRC was wrong."""

    id: int
    instruction: int
    parameters: bytes = b""
    intact: bool = True


class Status(NamedTuple):
    """One servo's answer."""

    id: int
    error: Error
    data: bytes = b""


def _crc_of_byte(byte: int) -> int:
    remainder = byte << 8
    for _ in range(8):
        remainder = remainder << 1 ^ (0x18005 if remainder & 0x8000 else 0)
    return remainder


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _with_crc(data: bytes) -> bytes:
    """Append the CRC-16 of the polynomial 0x8005, which starts from 0 and is not reflected."""
    crc = 0
    for byte in data:
        crc = (crc & 0xFF) << 8 ^ _CRC_TABLE[crc >> 8 ^ byte]
    return data + crc.to_bytes(2, "little")


def _prefix(servo_id: int, length: int) -> bytes:
    return _HEADER + bytes([servo_id]) + length.to_bytes(2, "little")


def encode(packet: Packet) -> bytes:
    body = (bytes([packet.instruction]) + packet.parameters).replace(_MARK, _STUFFED)
    return _with_crc(_prefix(packet.id, len(body) + 2) + body)


def encode_status(status: Status) -> bytes:
    return encode(Packet(status.id, Instruction.STATUS, bytes([status.error]) + status.data))


def encode_fast_status(statuses: Sequence[Status], sizes: Sequence[int]) -> bytes:
    """The one packet in which the servos answer a fast read, which is not stuffed.

    Each servo adds its part and the CRC so far. The length field counts on `sizes`, the bytes
    that were asked of each, so the packet is cut short if one of them does not answer.
    """
    length = 1 + sum(size + 4 for size in sizes)
    if not statuses or length > _LONGEST:
        return b""
    data = _prefix(BROADCAST, length) + bytes([Instruction.STATUS])
    for status, size in zip(statuses, sizes, strict=False):
        data = _with_crc(data + bytes([status.error, status.id]) + status.data.ljust(size, b"\0"))
    return data


class PacketDecoder:
    """Finds the packets in a stream of bytes, however it is cut up and whatever lies between."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> list[Packet]:
        """Return the packets that these bytes complete."""
        packets, rest = [], self._pending + data
        while (start := rest.find(_HEADER)) >= 0:
            rest = rest[start:]
            length = int.from_bytes(rest[_PREFIX - 2 : _PREFIX], "little")
            end = _PREFIX + length
            if len(rest) < _PREFIX:
                break
            # Stuffing keeps the header out of a packet, so one inside shows that it was cut short.
            if not _SHORTEST <= length <= _LONGEST or _HEADER in rest[1 : end - 2]:
                rest = rest[1:]
            elif len(rest) < end:
                break
            else:
                body = rest[_PREFIX : end - 2].replace(_STUFFED, _MARK)
                intact = _with_crc(rest[: end - 2]) == rest[:end]
                packets.append(Packet(rest[len(_HEADER)], body[0], body[1:], intact))
                # The next header may begin inside the end of a packet that has lost some bytes.
                rest = rest[end if intact else 1 :]
        self._pending = rest if start >= 0 else rest[1 - len(_HEADER) :]
        return packets

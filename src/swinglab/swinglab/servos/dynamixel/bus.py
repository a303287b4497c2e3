"""Dynamixels on one wire: which of them obey a packet, and how they answer."""

import struct
from collections.abc import Callable, Iterator, Sequence

from swinglab.servos.dynamixel.packets import (
    BROADCAST,
    Error,
    Instruction,
    Packet,
    PacketDecoder,
    Status,
    encode_fast_status,
    encode_status,
)
from swinglab.servos.dynamixel.servo import Dynamixel, RefusedError

_FAST_READS = (Instruction.FAST_SYNC_READ, Instruction.FAST_BULK_READ)
_GROUP_READS = (Instruction.SYNC_READ, Instruction.BULK_READ, *_FAST_READS)
_GROUP_WRITES = (Instruction.SYNC_WRITE, Instruction.BULK_WRITE)
_BULK = (Instruction.BULK_READ, Instruction.FAST_BULK_READ, Instruction.BULK_WRITE)
_KEPT_BY_RESET = {b"\xff": (), b"\x01": ("ID",), b"\x02": ("ID", "Baud Rate")}
_RETURN_LEVELS: dict[int, int] = {Instruction.PING: 0, Instruction.READ: 1}
"""The least Status Return Level at which an instruction is answered. The others need 2."""


class Bus:
    """Turns what a computer sends into what the servos send back.

    `complain` is told why a packet was not obeyed, since many instructions have no answer.
    """

    def __init__(self, servos: Sequence[Dynamixel], complain: Callable[[str], None]) -> None:
        self.servos, self._complain = servos, complain
        self._decoder = PacketDecoder()

    def exchange(self, data: bytes, baud: int) -> bytes:
        """Obey the packets that these bytes complete, and return the answer to the last.

        The computer no longer waits for the others, and would take them for the last one's.
        """
        answers = [self._answer(packet, baud) for packet in self._decoder.feed(data)]
        return answers[-1] if answers else b""

    def _answer(self, packet: Packet, baud: int) -> bytes:
        hearing = [servo for servo in self.servos if servo.baud == baud]
        if not hearing:
            self._complain(f"no servo listens at {baud} baud; the first has {self.servos[0].baud}")
        if packet.instruction == Instruction.STATUS or not hearing:
            return b""
        if packet.id != BROADCAST:
            status = self._ask(hearing, packet)
            return encode_status(status) if status else b""
        if not packet.intact:
            self._complain("a broadcast had a wrong CRC")
            return b""
        if packet.instruction in (*_GROUP_READS, *_GROUP_WRITES):
            return self._answer_group(hearing, packet)
        if packet.instruction == Instruction.FACTORY_RESET and packet.parameters == b"\xff":
            self._complain("a factory reset of the IDs cannot be broadcast")
            return b""
        ids = sorted({servo["ID"] for servo in hearing})
        statuses = [self._ask(hearing, packet._replace(id=each)) for each in ids]
        answered = packet.instruction == Instruction.PING
        return b"".join(encode_status(status) for status in statuses if status and answered)

    def _answer_group(self, hearing: list[Dynamixel], packet: Packet) -> bytes:
        try:
            parts = list(_parts(packet))
        except struct.error:
            self._complain(f"a {Instruction(packet.instruction).name} had the wrong length")
            return b""
        if packet.instruction in _GROUP_WRITES:
            for part in parts:
                self._ask(hearing, part)
            return b""
        fast = packet.instruction in _FAST_READS
        hearing = [servo for servo in hearing if servo.model.reads_fast or not fast]
        statuses = []
        for part in parts:
            # Each servo waits for the one before it, so those after a missing one are silent.
            if not (status := self._ask(hearing, part)):
                break
            statuses.append(status)
        if fast:
            sizes = [int.from_bytes(part.parameters[2:], "little") for part in parts]
            return encode_fast_status(statuses, sizes)
        return b"".join(map(encode_status, statuses))

    def _ask(self, hearing: list[Dynamixel], packet: Packet) -> Status | None:
        """Let the servos that have the packet's ID obey it. Return the answer, if there is one."""
        statuses = []
        for servo in [each for each in hearing if each["ID"] == packet.id]:
            answers = servo["Status Return Level"] >= _RETURN_LEVELS.get(packet.instruction, 2)
            try:
                status = Status(packet.id, Error.NONE, _obey(servo, packet))
            except RefusedError as refusal:
                self._complain(f"ID {packet.id} refuses: {refusal}")
                status = Status(packet.id, refusal.error)
            statuses += [status] * answers
        if len(statuses) > 1:
            self._complain(f"{len(statuses)} servos have the ID {packet.id}, so none is heard")
        return statuses[0] if len(statuses) == 1 else None


def _parts(packet: Packet) -> Iterator[Packet]:
    """A sync or bulk instruction as a plain read or write for each servo.

    Raises:
        struct.error: If its parameters end early.
    """
    data, bulk = packet.parameters, packet.instruction in _BULK
    at = 0 if bulk else 4
    while at < len(data):
        address, size = struct.unpack_from("<HH", data, at + 1 if bulk else 0)
        servo_id, at = data[at], at + (5 if bulk else 1)
        if packet.instruction in _GROUP_WRITES:
            (values,) = struct.unpack_from(f"{size}s", data, at)
            yield Packet(servo_id, Instruction.WRITE, struct.pack("<H", address) + values)
            at += size
        else:
            yield Packet(servo_id, Instruction.READ, struct.pack("<HH", address, size))


def _obey(servo: Dynamixel, packet: Packet) -> bytes:
    if not packet.intact:
        raise RefusedError(Error.CRC, "the CRC was wrong")
    address, rest = int.from_bytes(packet.parameters[:2], "little"), packet.parameters[2:]
    match packet.instruction:
        case Instruction.PING:
            return struct.pack("<HB", servo["Model Number"], servo["Firmware Version"])
        case Instruction.READ if len(rest) == 2:
            return servo.read(address, int.from_bytes(rest, "little"))
        case Instruction.WRITE:
            servo.write(address, rest)
        case Instruction.REG_WRITE:
            servo.register(address, rest)
        case Instruction.ACTION:
            servo.act()
        case Instruction.REBOOT:
            servo.reboot()
        case Instruction.FACTORY_RESET if packet.parameters in _KEPT_BY_RESET:
            servo.factory_reset(_KEPT_BY_RESET[packet.parameters])
        case other:
            reason = f"the instruction {other:#04x} is malformed, or is not emulated"
            raise RefusedError(Error.INSTRUCTION, reason)
    return b""

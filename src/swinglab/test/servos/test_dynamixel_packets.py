"""The packet parser, against the e-manual's examples and on seeded noise."""

import pytest
from hypothesis import given, settings, strategies as st

from swinglab.servos.dynamixel.bus import Bus
from swinglab.servos.dynamixel.control_table import MODELS
from swinglab.servos.dynamixel.packets import (
    BROADCAST,
    Error,
    Instruction,
    Packet,
    PacketDecoder,
    Status,
    encode,
    encode_status,
)
from swinglab.servos.dynamixel.servo import Dynamixel
from swinglab.servos.presets import PRESETS

seeded = settings(derandomize=True, deadline=None, max_examples=150)
_FRAMING = [b"\xff", b"\xfd", b"\x00", b"\xff\xff\xfd", b"\xff\xff\xfd\x00", b"\xff\xff\xfd\xfd"]
awkward = st.lists(st.sampled_from(_FRAMING) | st.binary(max_size=3), max_size=12).map(b"".join)
packets = st.builds(
    Packet, st.integers(0, 252), st.sampled_from(Instruction), awkward, st.just(True)
)


def test_the_manuals_examples():
    assert encode(Packet(1, Instruction.PING)) == bytes.fromhex("fffffd00 01 0300 01 194e")
    answer = encode_status(Status(1, Error.NONE, bytes.fromhex("a6000000")))
    assert answer == bytes.fromhex("fffffd00 01 0800 55 00 a6000000 8cc0")


@seeded
@given(st.lists(st.tuples(awkward, packets), max_size=5), st.integers(1, 40))
def test_every_packet_is_found_after_any_noise_however_it_is_cut_up(parts, size):
    stream, decoder = b"".join(noise + encode(packet) for noise, packet in parts), PacketDecoder()
    found = [p for at in range(0, len(stream), size) for p in decoder.feed(stream[at : at + size])]
    assert [packet for packet in found if packet.intact] == [packet for _, packet in parts]


@seeded
@given(packets, packets, st.integers(0, 1000), st.integers(0, 7), st.booleans())
def test_a_damaged_packet_is_not_believed_and_spares_the_next(first, second, at, bit, cut):
    damaged = bytearray(encode(first))
    at %= len(damaged)
    damaged[at] ^= 1 << bit
    found = PacketDecoder().feed(bytes(damaged[:at] if cut else damaged) + encode(second))
    believed = [packet for packet in found if packet.intact]
    # A packet that has lost only its last bytes is whole again if the next begins with the same.
    assert believed == [second] or (cut and at >= len(damaged) - 2 and believed == [first, second])


_WORDS = [0, 1, 2, 4, 7, 8, 64, 116, 168, 208, 224, 634, 65535]
words = st.lists(st.sampled_from(_WORDS).map(lambda word: word.to_bytes(2, "little")), max_size=5)
requests = st.builds(
    Packet,
    st.sampled_from([1, 2, BROADCAST]),
    st.sampled_from(Instruction) | st.integers(0, 255),
    st.tuples(words.map(b"".join), awkward).map(b"".join) | words.map(b"".join),
    st.just(True),
)


@pytest.mark.parametrize("name", ["xl330", "mx64"])
@seeded
@given(st.lists(requests, max_size=10))
def test_whatever_is_asked_the_answers_are_status_packets(name, asked):
    bus = Bus([Dynamixel(MODELS[name], PRESETS[name], i, 0.0) for i in (1, 2)], lambda _: None)
    for packet in asked:
        answers = PacketDecoder().feed(bus.exchange(encode(packet), 1000000))
        if packet.instruction not in (Instruction.FAST_SYNC_READ, Instruction.FAST_BULK_READ):
            assert all(each.intact and each.instruction == Instruction.STATUS for each in answers)
    assert [servo["Model Number"] for servo in bus.servos] == [MODELS[name].number] * 2

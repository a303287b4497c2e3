import binascii
import functools
import itertools
import random
import struct
import tracemalloc

import pytest
from hypothesis import given, settings, strategies as st

from swinglab.errors import InputError
from swinglab.links import CheckedDecoder, CheckedFrame, LegacyDecoder, LegacyFormat, LegacyFrame
from swinglab.links.uno import UnoDecoder
from swinglab.links.uno_checked import Mode, encode_drive, encode_state, unwrap
from swinglab.links.uno_legacy import encode_command, encode_telemetry

seeded = settings(derandomize=True, deadline=None, max_examples=150)


def awkward(rng, size):
    """Mostly the bytes that framing cares about."""
    return int.from_bytes(
        bytes(rng.choice((0, 0, 1, rng.randrange(20), rng.randrange(256))) for _ in range(size)),
        "little",
    )


def checked_frame(rng):
    return CheckedFrame(
        rng.randrange(128),
        awkward(rng, 4),
        (awkward(rng, 2), awkward(rng, 2)),
        (rng.choice((0, rng.randint(-6000, 6000))), rng.randint(-16383, 16383)),
        rng.choice(list(Mode)),
        rng.random() < 0.5,
        rng.randrange(4),
        rng.randrange(128),
    )


def legacy_frame(rng):
    degrees = awkward(rng, 2) % 360, awkward(rng, 2) % 360
    return LegacyFrame(awkward(rng, 4), *degrees, awkward(rng, 2) % 1024, awkward(rng, 2) % 1024)


both_formats = pytest.mark.parametrize(
    ("decoder", "make", "encode"),
    [
        (CheckedDecoder, checked_frame, encode_state),
        (LegacyDecoder, legacy_frame, encode_telemetry),
    ],
    ids=["checked", "legacy"],
)
garbage = st.binary(max_size=80) | st.lists(st.sampled_from((0, 0, 0, 1)), max_size=80).map(bytes)


def flipped(data, bits):
    return (int.from_bytes(data, "big") ^ sum(1 << bit for bit in bits)).to_bytes(len(data), "big")


def test_a_checked_state_is_the_documented_bytes():
    body = bytes.fromhex("11 85 40420f00 a0 87 0080 0090 e8c3 0cbe")
    assert binascii.crc_hqx(b"123456789", 0xFFFF) == 0x29B1  # CRC-16/CCITT-FALSE's check value
    crc = binascii.crc_hqx(body, 0xFFFF).to_bytes(2, "big")
    wire = bytes.fromhex("06 11 85 40420f 03 a0 87 02 80 08 90 e8c3 0cbe") + crc + b"\0"
    frame = CheckedFrame(5, 1_000_000, (0x8000, 0x9000), (1000, -500), Mode.ARMED, False, 2, 7)
    assert len(wire) == 20
    assert encode_state(frame) == wire
    assert CheckedDecoder().feed(wire) == [frame]


def test_a_checked_drive_is_the_documented_bytes():
    assert unwrap(encode_drive(5, (1000, -500), True, 7)[:-1]).hex(" ") == "12 05 e8 03 0c fe 01 07"


def test_legacy_telemetry_has_its_currents_crossed():
    wire = struct.pack("<5sIBHHBHHB", bytes(5), 123456, 1, 190, 700, 1, 359, 300, 1)
    frame = LegacyFrame(123456, 190, 359, shoulder_current=300, elbow_current=700)
    assert LegacyDecoder().feed(wire) == [frame]
    assert encode_telemetry(frame) == wire


def test_the_legacy_assumptions_can_be_changed():
    assumed = LegacyFormat(
        byte_order="big", crossed_currents=False, current_bits=12, direction_codes=(3, 1, 2)
    )
    wire = struct.pack(">5sIBHHBHHB", bytes(5), 9, 1, 190, 4000, 1, 10, 300, 1)
    assert LegacyDecoder(assumed).feed(wire) == [LegacyFrame(9, 190, 10, 4000, 300)]
    assert LegacyDecoder().feed(wire) == []
    assert list(encode_command((4.0, 0.0), False, assumed)) == [0, 3, 2, 255, 2, 1, 1, 2]
    with pytest.raises(InputError, match="direction_codes"):
        LegacyFormat(direction_codes=(1, 1, 2))


@pytest.mark.parametrize(
    ("currents", "gate", "wire"),
    [
        ((0.0, 0.0), False, [0, 3, 1, 1, 3, 1, 1, 2]),
        ((0.8, -1.0), True, [0, 1, 2, 51, 2, 2, 51, 1]),
        ((-99.0, 0.001), False, [0, 2, 2, 255, 3, 1, 1, 2]),
    ],
)
def test_a_legacy_command_has_no_zero_but_its_header(currents, gate, wire):
    assert list(encode_command(currents, gate)) == wire


def test_the_checked_decoder_rejects_every_single_flipped_bit():
    rng = random.Random(1)
    for _ in range(500):
        wire = encode_state(checked_frame(rng))
        for bit in range(8 * len(wire)):
            assert CheckedDecoder().feed(flipped(wire, [bit]) + b"\0") == []


def crc_blind_spots(marked):
    """Every flip of a COBS distance that the CRC could miss in some state frame.

    Such a flip forks the chain of distances. Until the two chains meet again, each byte on either
    one decodes differently, by its own distance. So the error depends on the chains alone, and all
    pairs of them can be searched. No chain passes a marked byte, which would point past the end.
    """
    end = 19
    places = [place for place in range(end + 1) if place not in marked]

    @functools.cache
    def crc_errors(behind, ahead):
        if behind == ahead:
            return {0}
        errors = set()
        for hop in (place for place in places if place > behind):
            own = binascii.crc_hqx(bytes([hop - behind]) + bytes(end - 1 - behind), 0)
            errors |= {own ^ rest for rest in crc_errors(*sorted((hop, ahead)))}
        return errors

    return [
        (fork, one, other)
        for fork, one, other in itertools.combinations(places, 3)
        if ((one - fork) ^ (other - fork)).bit_count() == 1 and 0 in crc_errors(one, other)
    ]


def test_no_state_frame_at_all_lets_a_flipped_distance_through():
    rng = random.Random(2)
    wires = [encode_state(checked_frame(rng)) for _ in range(2000)]
    marked = {place for place in range(19) if all(wire[place] >= 0x80 for wire in wires)}
    header = 1  # never zero in a frame that is accepted
    assert crc_blind_spots({header, *marked}) == []
    assert crc_blind_spots({header, *sorted(marked)[:3]}) != []


def test_the_checked_decoder_accepts_at_most_2_of_100000_frames_with_more_flips():
    rng = random.Random(3)
    wires = [encode_state(checked_frame(rng)) for _ in range(5000)]
    decoder = CheckedDecoder()
    accepted = sum(
        len(decoder.feed(flipped(wire, rng.sample(range(160), flips)) + b"\0"))
        for wire in wires
        for flips in (2, 3) * 10
    )
    assert accepted <= 2
    assert decoder.rejected >= 100_000 - accepted


@both_formats
@seeded
@given(junk=garbage, cut=st.integers(0, 19), rng=st.randoms(use_true_random=True))
def test_decoders_recover_within_two_frames(decoder, make, encode, junk, cut, rng):
    frames = [make(rng) for _ in range(6)]
    stream = junk + encode(make(rng))[:cut] + b"".join(map(encode, frames))
    assert decoder().feed(stream)[-5:] == frames[1:]


@both_formats
@seeded
@given(junk=st.lists(garbage, max_size=5), rng=st.randoms(use_true_random=True))
def test_decoders_give_the_same_however_the_bytes_are_split(decoder, make, encode, junk, rng):
    stream = b"".join(each + encode(make(rng)) + encode(make(rng)) for each in junk)
    whole = decoder()
    expected = whole.feed(stream)
    for cuts in (range(len(stream)), sorted(rng.choices(range(len(stream) + 1), k=6))):
        split = decoder()
        pieces = (stream[a:b] for a, b in itertools.pairwise([0, *cuts, len(stream)]))
        assert [frame for piece in pieces for frame in split.feed(piece)] == expected
        assert split.rejected == whole.rejected


@pytest.mark.parametrize("decoder", [CheckedDecoder, LegacyDecoder, UnoDecoder])
@pytest.mark.parametrize("byte", [b"\0", b"\1", b"\xff"])
def test_decoders_use_bounded_memory(decoder, byte):
    endless = decoder()
    tracemalloc.start()
    for _ in range(50):
        assert endless.feed(byte * 400) == []
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 10_000


def test_no_clean_legacy_frame_is_lost_whatever_its_timestamp():
    rng = random.Random(4)
    edges = [bytes(each) for each in itertools.product((0, 1, 2, 255), repeat=4)]
    stamps = [int.from_bytes(edge, "little") for edge in edges for _ in range(20)]
    frames = [legacy_frame(rng)._replace(timestamp=stamp) for stamp in [*stamps, *range(66_000)]]
    decoder = LegacyDecoder()
    assert decoder.feed(b"".join(map(encode_telemetry, frames))) == frames
    assert decoder.rejected == 0


@both_formats
def test_the_format_is_recognised_from_its_third_frame(decoder, make, encode):
    rng = random.Random(5)
    frames = [make(rng) for _ in range(6)]
    either = UnoDecoder()
    heard = [either.feed(encode(frame)) for frame in frames]
    assert heard == [[], [], *([frame] for frame in frames[2:])]
    assert UnoDecoder().feed(b"".join(map(encode, frames))) == frames[2:]
    assert UnoDecoder().feed(rng.randbytes(100_000)) == []

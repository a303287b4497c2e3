import tracemalloc

import pytest
from hypothesis import given, settings, strategies as st

from swinglab.links.picaxe import PicaxeDecoder, PicaxeFrame, encode_picaxe

seeded = settings(derandomize=True, deadline=None, max_examples=200)
frames = st.builds(PicaxeFrame, *[st.integers(0, 1023)] * 3)
garbage = st.binary() | st.text("0123456789 ,\r\n", max_size=120).map(str.encode)


def decode(*chunks):
    decoder = PicaxeDecoder()
    return [frame for chunk in chunks for frame in decoder.feed(chunk)], decoder.rejected


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("gap", [" ", ",", ", ", "  "])
def test_every_separator_and_terminator(gap, end):
    line = gap.join(["548", "7", "1023"]) + end
    assert decode((line * 3).encode()) == ([(548, 7, 1023)] * 2, 0)


def test_cut_lines_at_either_end_are_not_frames():
    assert decode(b"8 557 420\r\n548 557 420\r\n548 557 4") == ([(548, 557, 420)], 0)


@pytest.mark.parametrize(
    "line",
    [b"1 2", b"1 2 3 4", b"1,,2,3", b"1 2 1024", b"-1 2 3", b"1 2 3x", b"1.0 2 3", b"1 2 \xb33"],
)
def test_bad_lines_are_counted(line):
    assert decode(b"\n" + line + b"\r\n4 5 6\r\n") == ([(4, 5, 6)], 1)


@seeded
@given(garbage, st.lists(frames, min_size=2, max_size=6))
def test_only_the_frame_that_touches_garbage_is_lost(noise, sent):
    received, _ = decode(noise + b"".join(map(encode_picaxe, sent)))
    assert received[1 - len(sent) :] == sent[1:]


@seeded
@given(st.lists(garbage | frames.map(encode_picaxe)).map(b"".join), st.integers(1, 40))
def test_splitting_changes_nothing(data, size):
    assert decode(*(data[i : i + size] for i in range(0, len(data), size))) == decode(data)


def test_an_endless_line_takes_no_memory_and_is_no_frame():
    decoder = PicaxeDecoder()
    decoder.feed(b"\n1 2 3")
    tracemalloc.start()
    for _ in range(1000):
        decoder.feed(b" " * 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000
    assert decoder.feed(b"\n4 5 6\n") == [(4, 5, 6)]
    assert decoder.rejected == 1

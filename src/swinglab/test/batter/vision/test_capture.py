"""Reading video files that come and go."""

import struct
import time
import zlib
from contextlib import closing

import cv2
import numpy as np
import pytest

from swinglab import InputError
from swinglab.batter.vision.camera.capture import Capture
from swinglab.batter.vision.camera.settings import CameraSettings
from swinglab.batter.vision.photos import read_photo


def eventually(condition):
    deadline = time.monotonic() + 60
    while (result := condition()) is None or result is False:
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def taken(capture, count):
    frames = []
    eventually(lambda: frames.extend(capture.take()) or len(frames) >= count)
    return frames[:count]


@pytest.mark.parametrize(("tracking", "rate"), [(False, 40), (True, 25)])
def test_waits_for_a_file_then_plays_every_frame_in_a_loop(tmp_path, tracking, rate):
    path, draft = tmp_path / "film.avi", tmp_path / "draft.avi"
    writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 48))
    for level in (50, 100, 150):
        writer.write(np.full((48, 64, 3), level, np.uint8))
    writer.release()
    settings = CameraSettings(device=str(path), frame_rate=40, tracking=tracking)
    with closing(Capture(settings)) as capture:
        eventually(lambda: "does not exist" in capture.problem)
        path.write_text("no video")
        eventually(lambda: "gives no images" in capture.problem)
        draft.replace(path)
        frames = taken(capture, 7)
        assert frames[-1].time <= time.monotonic()
        assert [round(frame.image.mean() / 50) for frame in frames] == [1, 2, 3, 1, 2, 3, 1]
        assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / rate)
        assert capture.problem == ""


def test_a_number_stands_for_a_video_device():
    with closing(Capture(CameraSettings(device="987654"))) as capture:
        eventually(lambda: "/dev/video987654 does not exist" in capture.problem)
        assert capture.take() == []


def uncompressed_avi(side, frames):
    """Bottom-up 24-bit bitmaps, as AMCap and ImageJ write them."""

    def chunk(name, *parts):
        return name + struct.pack("<I", sum(map(len, parts))) + b"".join(parts)

    size, numbers = 3 * side**2, lambda *values: struct.pack(f"<{len(values)}I", *values)
    main = chunk(b"avih", numbers(100_000, 0, 0, 0, frames, 0, 1, size, side, side, 0, 0, 0, 0))
    stream = chunk(b"strh", b"vidsDIB ", numbers(0, 0, 0, 1, 10, 0, frames, size, 0, 0, 0, 0))
    bitmap = chunk(b"strf", numbers(40, side, side, 1 | 24 << 16, 0, size, 0, 0, 0, 0))
    head = chunk(b"LIST", b"hdrl", main, chunk(b"LIST", b"strl", stream, bitmap))
    body = chunk(b"LIST", b"movi", *[chunk(b"00db", bytes([100]) * size)] * frames)
    return chunk(b"RIFF", b"AVI ", head, body)


@pytest.mark.parametrize("side", [48, 480])
def test_a_file_that_crashes_some_opencv_versions_gives_its_frames_or_a_message(tmp_path, side):
    (tmp_path / "clip.avi").write_bytes(uncompressed_avi(side, 5))
    with closing(
        Capture(CameraSettings(device=str(tmp_path / "clip.avi"), frame_rate=120))
    ) as capture:
        eventually(lambda: "opening" not in capture.problem)
        if capture.problem:
            assert "crashes OpenCV's decoder" in capture.problem
        else:
            assert {frame.image.mean() for frame in taken(capture, 20)} == {100}


def test_tracking_such_a_file_ends_with_a_message(command, tmp_path):
    (tmp_path / "clip.avi").write_bytes(uncompressed_avi(480, 5))
    message = command("batter track clip.avi")[2]
    assert "crashes OpenCV's decoder" in message or "no ball flies" in message


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    for side in (5000, 16000):
        head = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
        (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT"))
        with pytest.raises(InputError, match="at most 4096 pixels"):
            read_photo(tmp_path / "huge.png")

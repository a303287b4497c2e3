"""Reading video files that come and go."""

import time
from contextlib import closing

import cv2
import numpy as np

from swinglab.batter.vision.capture import Capture
from swinglab.batter.vision.settings import CameraSettings


def eventually(condition):
    deadline = time.monotonic() + 60
    while (result := condition()) is None or result is False:
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def test_waits_for_a_file_then_plays_every_frame_in_a_loop(tmp_path):
    path, draft = tmp_path / "film.avi", tmp_path / "draft.avi"
    writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
    for level in (50, 100, 150):
        writer.write(np.full((48, 64, 3), level, np.uint8))
    writer.release()
    with closing(Capture(CameraSettings(device=str(path)))) as capture:
        eventually(lambda: "does not exist" in capture.problem)
        path.write_text("no video")
        eventually(lambda: "gives no images" in capture.problem)
        draft.replace(path)
        levels = [round(eventually(capture.take).mean() / 50) for _ in range(7)]
        assert levels == [1, 2, 3, 1, 2, 3, 1]
        assert capture.problem == ""


def test_a_number_stands_for_a_video_device():
    with closing(Capture(CameraSettings(device="987654"))) as capture:
        eventually(lambda: "/dev/video987654 does not exist" in capture.problem)
        assert capture.take() is None

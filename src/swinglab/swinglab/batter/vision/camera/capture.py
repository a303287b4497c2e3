"""Frames from a webcam or a video file, which may come and go."""

import math
import os
import threading
import time
from collections import deque
from pathlib import Path

import cv2

from swinglab.batter.vision.camera.settings import CameraSettings
from swinglab.batter.vision.camera.video_file import require_decodable
from swinglab.batter.vision.camera.webcam import Frame, Webcam
from swinglab.errors import InputError

_RETRY_PERIOD = 0.5
_QUEUE = 8
_FASTEST_FILE = 240.0
"""Frames a second. A file that claims more does not know its rate."""
_LONGEST_LAG = 1.0
"""A file that falls further behind (s) goes on from the present."""


class Capture:
    """Reads in a thread of its own, so that a stuck device blocks nobody.

    A file gives every frame, and starts again at its end. It plays at `frame_rate`, or with
    `tracking` at its own rate.

    Args:
        settings: The device, and how to read it.
    """

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        device = settings.device
        self._path = Path(f"/dev/video{device}" if device.isdigit() else device).expanduser()
        self._problem = f"opening {self._path}"
        self._webcam: Webcam | None = None
        self._frames: deque[Frame] = deque(maxlen=_QUEUE)
        self._due = -math.inf
        self._closed = False
        self._change = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        """Why the device gives no images; empty while it does."""
        return "" if (webcam := self._webcam) and webcam.delivered else self._problem

    @property
    def warning(self) -> str:
        """What a webcam's user should know; empty if nothing."""
        return webcam.warning if (webcam := self._webcam) else ""

    @property
    def locked(self) -> tuple[str, ...]:
        """Which of exposure and white balance the webcam agreed to lock."""
        return webcam.locked if (webcam := self._webcam) else ()

    def take(self) -> list[Frame]:
        """Collect the frames that have come since the last call.

        Returns:
            Those frames, the oldest first.
        """
        with self._change:
            frames = list(self._frames)
            self._frames.clear()
            self._change.notify()
        return frames

    def close(self) -> None:
        """Stop reading, and release the device."""
        with self._change:
            self._closed = True
            self._change.notify()
        self._thread.join(timeout=2.0)

    def _run(self) -> None:
        while not self._closed:
            self._problem = self._obstacle() or self._stream()
            if self._problem:
                with self._change:
                    self._change.wait_for(lambda: self._closed, _RETRY_PERIOD)

    def _obstacle(self) -> str:
        if not os.access(self._path, os.F_OK):
            return f"{self._path} does not exist: plug the camera in, or set 'device'"
        if not os.access(self._path, os.R_OK):
            return f"{self._path} may not be read: for a webcam, join the group 'video'"
        return ""

    def _stream(self) -> str:
        """Read until the source ends. Returns the problem, if that was one."""
        webcam = self._path.is_char_device()
        try:
            require_decodable(self._path)
        except InputError as error:
            return str(error)
        video = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_V4L2 if webcam else cv2.CAP_ANY)
        try:
            delivered = self._watch(video) if webcam else self._play(video)
        finally:
            video.release()
        if not delivered:
            return f"{self._path} gives no images: it is no video, or another program is using it"
        return f"{self._path} has stopped: check its cable" if webcam else ""

    def _play(self, video: cv2.VideoCapture) -> bool:
        """Give each of a file's frames at its time. Returns whether there was any."""
        rate = video.get(cv2.CAP_PROP_FPS)
        own_rate = self._settings.tracking and 1 <= rate <= _FASTEST_FILE
        interval = 1 / rate if own_rate else self._settings.period
        delivered = False
        while not self._closed and (read := video.read())[0]:
            delivered = True
            with self._change:
                self._change.wait_for(lambda: self._closed or len(self._frames) < _QUEUE)
                if time.monotonic() > self._due + _LONGEST_LAG:
                    self._due = time.monotonic()
                self._change.wait_for(lambda: self._closed, self._due - time.monotonic())
            self._give(Frame(read[1], self._due))
            self._due += interval
        return delivered

    def _watch(self, video: cv2.VideoCapture) -> bool:
        """Give a webcam's frames until it stops. Returns whether it gave any image."""
        webcam = self._webcam = Webcam(video, self._settings)
        for frame in webcam.frames(lambda: self._closed):
            self._give(frame)
        self._webcam = None
        return webcam.delivered

    def _give(self, frame: Frame) -> None:
        with self._change:
            self._frames.append(frame)
            self._problem = ""

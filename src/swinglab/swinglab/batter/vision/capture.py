"""Frames from a webcam or a video file, which may come and go."""

import os
import threading
import time
from pathlib import Path

import cv2

from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.settings import CameraSettings

_RETRY_PERIOD = 0.5
_V4L2_MANUAL, _V4L2_AUTOMATIC = 1, 3


class Capture:
    """Reads in a thread of its own, so that a stuck device blocks nobody.

    A webcam is read as fast as it delivers, which keeps its newest frame fresh. A file advances by
    one frame for each `take`, and starts again at its end.
    """

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        device = settings.device
        self._path = Path(f"/dev/video{device}" if device.isdigit() else device).expanduser()
        self.problem = f"opening {self._path}"
        """Why there are no frames; empty while there are."""
        self.locked: tuple[str, ...] = ()
        """Which of exposure and white balance the webcam agreed to lock."""
        self._frame: Image | None = None
        self._closed = False
        self._change = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    def take(self) -> Image | None:
        """The newest frame, once."""
        with self._change:
            frame, self._frame = self._frame, None
            self._change.notify()
        return frame

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify()
        self._thread.join(timeout=2.0)

    def _run(self) -> None:
        while not self._closed:
            self.problem = self._obstacle() or self._stream()
            if self.problem:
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
        video = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_V4L2 if webcam else cv2.CAP_ANY)
        try:
            frames = self._read_webcam(video) if webcam else self._read_file(video)
        finally:
            video.release()
        if not frames:
            return f"{self._path} gives no images: it is no video, or another program is using it"
        return f"{self._path} has stopped: check its cable" if webcam else ""

    def _read_file(self, video: cv2.VideoCapture) -> int:
        frames = 0
        while self._read(video):
            frames += 1
            with self._change:
                self._change.wait_for(lambda: self._frame is None or self._closed)
        return frames

    def _read_webcam(self, video: cv2.VideoCapture) -> int:
        video.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.resolution[0])
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.resolution[1])
        # A lock outlives the program that set it, so first let the camera adjust again.
        self.locked = ()
        _set_automatic(video, True)
        frames, lock_time = 0, time.monotonic() + self._settings.lock_after
        while self._read(video):
            frames += 1
            if time.monotonic() >= lock_time:
                self.locked, lock_time = _set_automatic(video, False), float("inf")
        return frames

    def _read(self, video: cv2.VideoCapture) -> bool:
        delivered, frame = video.read()
        if delivered:
            with self._change:
                self._frame, self.problem = frame, ""
        return bool(delivered) and not self._closed


def _set_automatic(video: cv2.VideoCapture, on: bool) -> tuple[str, ...]:
    """Switch the camera's own adjustments on or off, and name those that it let us switch."""
    controls = {
        "exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_AUTOMATIC if on else _V4L2_MANUAL),
        "white balance": (cv2.CAP_PROP_AUTO_WB, int(on)),
    }
    return tuple(name for name, setting in controls.items() if video.set(*setting))

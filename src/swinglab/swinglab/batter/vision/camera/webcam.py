"""An open webcam's frames: timed at capture, of settled exposure, and at the rate asked for."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2

from swinglab.batter.vision.camera.settings import TRACKING_RATE, CameraSettings
from swinglab.batter.vision.detection import Image

_V4L2_MANUAL, _V4L2_AUTOMATIC = 1, 3
_OLDEST = 2.0
"""A driver's stamp that is older (s) is taken to be from another clock."""
_RATE_TOLERANCE = 1.1
_STEADY_FOR, _STEADY_SHARE, _LONGEST_SETTLING = 0.5, 0.03, 4.0
"""The brightness must hold for so long (s), within that share; in flicker it never will."""
_JUMP = 1.5
"""A ratio of brightness, across the lock, that is worth a warning."""


@dataclass(frozen=True)
class Frame:
    """One image from a camera.

    Args:
        image: Its pixels.
        time: When it was captured, on `time.monotonic`'s clock (s).
    """

    image: Image
    time: float


class Webcam:
    """A V4L2 camera, from its opening until it stops.

    Args:
        video: The open device.
        settings: The resolution, the rate and the lock.
        clock: The system's monotonic clock (s).

    Attributes:
        delivered: Whether the device has given any image.
        locked: Which of exposure and white balance it agreed to lock.
        warning: What its user should know; empty if nothing.
    """

    def __init__(
        self,
        video: cv2.VideoCapture,
        settings: CameraSettings,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._video, self._settings, self._clock = video, settings, clock
        self.delivered = False
        self.locked: tuple[str, ...] = ()
        self.warning = ""

    def frames(self, stopped: Callable[[], bool]) -> Iterator[Frame]:
        """Read as fast as the device delivers, so that no frame grows old in its buffers.

        Args:
            stopped: Tells when to end.

        Returns:
            The frames to publish, until then or until the device fails.
        """
        self._video.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.resolution[0])
        self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.resolution[1])
        self._video.set(cv2.CAP_PROP_FPS, max(1 / self._settings.period, TRACKING_RATE))
        frames = self._read(stopped)
        try:
            if self._settings.lock:
                self._lock(frames)
            yield from self._thinned(frames)
        finally:
            if self.locked:  # or the lock would outlive this program
                self._set_automatic(True)

    def _read(self, stopped: Callable[[], bool]) -> Iterator[Frame]:
        while not stopped() and (read := self._video.read())[0]:
            self.delivered = True
            # V4L2 stamps a buffer by CLOCK_MONOTONIC, and OpenCV passes that on.
            captured, now = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000, self._clock()
            yield Frame(read[1], captured if 0 <= now - captured < _OLDEST else now)

    def _lock(self, frames: Iterator[Frame]) -> None:
        """Use frames up while the camera adjusts, and again until the lock has settled."""
        self.warning = "waiting for the exposure lock to settle"
        self._set_automatic(True)  # another program may have left it locked
        due = self._clock() + self._settings.lock_after
        if (last := next((frame for frame in frames if frame.time >= due), None)) is None:
            return
        self.locked = self._set_automatic(False)
        before = _brightness(last)
        after = _settled_brightness(frames, self._clock()) if self.locked else before
        self.warning = ""
        if not 1 / _JUMP < after / before < _JUMP:
            self.warning = (
                f"the exposure lock changed the brightness from {before:.0f} to {after:.0f}: "
                "if the images are poor, set 'lock' to false"
            )

    def _thinned(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """Leave none out if the camera is about as fast as asked: two like rates would beat."""
        period, rate = self._settings.period, self._video.get(cv2.CAP_PROP_FPS)
        interval, due = 1 / (rate if rate > 0 else TRACKING_RATE), -math.inf
        for frame in frames:
            if period < _RATE_TOLERANCE * interval or frame.time > due - interval / 2:
                due = period + (due if frame.time < due + period else frame.time)
                yield frame

    def _set_automatic(self, on: bool) -> tuple[str, ...]:
        """Switch the camera's own adjustments, and name those that it let us switch."""
        controls = {
            "exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, _V4L2_AUTOMATIC if on else _V4L2_MANUAL),
            "white balance": (cv2.CAP_PROP_AUTO_WB, int(on)),
        }
        return tuple(name for name, setting in controls.items() if self._video.set(*setting))


def _brightness(frame: Frame) -> float:
    return max(float(frame.image[::8, ::8].mean()), 1.0)


def _settled_brightness(frames: Iterator[Frame], locked_at: float) -> float:
    """Some cameras jump to a stored exposure, a few frames after the lock."""
    recent: deque[tuple[float, float]] = deque()
    level = 1.0
    for frame in frames:
        level = _brightness(frame)
        recent.append((frame.time, level))
        while len(recent) > 1 and recent[1][0] <= frame.time - _STEADY_FOR:
            recent.popleft()
        steady = all(abs(each - level) <= max(_STEADY_SHARE * level, 1) for _, each in recent)
        waited = frame.time - locked_at
        if (steady and waited > 2 * _STEADY_FOR) or waited > _LONGEST_SETTLING:
            break
    return level

"""A guard against the video files that crash OpenCV, and its caller with it."""

import functools
import subprocess
import sys
from pathlib import Path

from swinglab.errors import InputError

_TIMEOUT = 60.0
_TRIAL = """
import cv2, resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for _ in range(2):
    video = cv2.VideoCapture(sys.argv[1])
    frames = [video.read()[1] for _ in range(10)]
    video.release()
"""


def require_decodable(path: Path) -> None:
    """Decode a file's start in another process, once for each version of the file.

    Args:
        path: The video.

    Raises:
        InputError: If it cannot be read, or crashes the decoder.
    """
    try:
        status = path.stat()
        crashes = path.is_file() and _crashes(
            path, status.st_ino, status.st_mtime_ns, status.st_size
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    if crashes:
        raise InputError(f"{path} crashes OpenCV's decoder: save it as MJPEG or H.264")


@functools.lru_cache(maxsize=4)
def _crashes(path: Path, *_version: int) -> bool:
    command = [sys.executable, "-c", _TRIAL, str(path.resolve())]
    return subprocess.run(command, capture_output=True, timeout=_TIMEOUT).returncode < 0

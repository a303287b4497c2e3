"""ROS images to and from OpenCV's: through cv_bridge where it is installed, else by NumPy."""

import array
import importlib
import importlib.util

import cv2
import numpy as np
from sensor_msgs import msg
from std_msgs.msg import Header

from swinglab.batter.vision.detection import Image
from swinglab.errors import InputError

_ENCODINGS = {  # bytes a pixel, and the conversion to BGR
    "mono8": (1, None),
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
}
_NEWER_NAMES = {"uyvy": "yuv422", "yuyv": "yuv422_yuy2"}

_bridge = (
    importlib.import_module("cv_bridge").CvBridge()
    if importlib.util.find_spec("cv_bridge")
    else None
)


def image_from(message: msg.Image) -> Image:
    """A BGR image, or a grey one from mono8."""
    encoding = _NEWER_NAMES.get(message.encoding, message.encoding)
    if encoding not in _ENCODINGS:
        valid = ", ".join([*_ENCODINGS, *_NEWER_NAMES])
        raise InputError(f"the image's encoding is '{encoding}', but must be one of {valid}")
    depth, conversion = _ENCODINGS[encoding]
    pixels = _pixels(message, depth)
    if _bridge:  # It misreads padding that is no whole number of pixels, so it gets none.
        wanted = "mono8" if depth == 1 else "bgr8"
        return np.asarray(_bridge.imgmsg_to_cv2(_packed(pixels, encoding), wanted))
    return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion))


def image_message(image: Image, header: Header) -> msg.Image:
    """A bgr8 message, or mono8 from a grey image."""
    encoding = "mono8" if image.ndim == 2 else "bgr8"
    message = _bridge.cv2_to_imgmsg(image, encoding) if _bridge else _packed(image, encoding)
    message.header = header
    return message


def _pixels(message: msg.Image, depth: int) -> Image:
    """The message's bytes without the padding of its rows."""
    rows, columns, step = message.height, message.width, message.step
    if not rows or not 0 < columns * depth <= step or len(message.data) < rows * step:
        raise InputError(
            f"a {columns}x{rows} {message.encoding} image cannot have {len(message.data)} bytes "
            f"in rows of {step}"
        )
    if depth == 2 and columns % 2:
        raise InputError(f"a {message.encoding} image needs an even width, not {columns}")
    lines = np.frombuffer(message.data, np.uint8, rows * step).reshape(rows, step)
    shape = (rows, columns) if depth == 1 else (rows, columns, depth)
    return np.ascontiguousarray(lines[:, : columns * depth]).reshape(shape)


def _packed(pixels: Image, encoding: str) -> msg.Image:
    rows, columns = pixels.shape[:2]
    data = array.array("B", pixels.tobytes())  # any other type is checked byte by byte
    return msg.Image(
        height=rows, width=columns, encoding=encoding, step=len(data) // rows, data=data
    )

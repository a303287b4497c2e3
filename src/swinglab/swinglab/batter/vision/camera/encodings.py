"""The pixels of a `sensor_msgs/Image` or `CompressedImage`, from a topic or a bag."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from swinglab.batter.vision.depth import eight_bit
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.photos import decoded
from swinglab.errors import InputError, brief


class _Layout(NamedTuple):
    """How an encoding's samples are laid out, and what makes them BGR."""

    channels: int
    conversion: int | None = None
    sample_bytes: int = 1
    block: tuple[int, int] = (1, 1)
    """The columns and rows that share their colour."""
    chroma_below: bool = False
    """Whether half as many rows again follow, with the colour."""


# OpenCV names a mosaic by its second row's second and third pixels, and ROS by its corner.
_MOSAICS = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_UYVY = _Layout(2, cv2.COLOR_YUV2BGR_UYVY, block=(2, 1))
_YUYV = _Layout(2, cv2.COLOR_YUV2BGR_YUY2, block=(2, 1))
_ENCODINGS = {  # Not 16UC1 or 32FC1, which are depth images.
    "mono8": _Layout(1),
    "bgr8": _Layout(3),
    "rgb8": _Layout(3, cv2.COLOR_RGB2BGR),
    "bgra8": _Layout(4, cv2.COLOR_BGRA2BGR),
    "rgba8": _Layout(4, cv2.COLOR_RGBA2BGR),
    "8UC1": _Layout(1),
    "8UC3": _Layout(3),
    "8UC4": _Layout(4, cv2.COLOR_BGRA2BGR),
    "mono16": _Layout(1, sample_bytes=2),
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "nv21": _Layout(1, cv2.COLOR_YUV2BGR_NV21, block=(2, 2), chroma_below=True),
    "nv12": _Layout(1, cv2.COLOR_YUV2BGR_NV12, block=(2, 2), chroma_below=True),
    **{
        f"bayer_{mosaic}{8 * size}": _Layout(1, conversion, size, block=(2, 2))
        for size in (1, 2)
        for mosaic, conversion in _MOSAICS.items()
    },
}


def image_from(message: Any) -> Image:
    """An 8-bit BGR image, or a grey one from an encoding without colour."""
    if not hasattr(message, "encoding"):
        return _decompressed(message)
    if message.encoding not in _ENCODINGS:
        raise InputError(
            f"the image's encoding is '{message.encoding}', but must be one of "
            + ", ".join(_ENCODINGS)
        )
    layout = _ENCODINGS[message.encoding]
    pixels = _samples(message, layout)
    if layout.sample_bytes == 2:
        pixels = eight_bit(pixels.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16))
    if layout.conversion is None:
        return pixels
    return np.asarray(cv2.cvtColor(pixels, layout.conversion))


def _decompressed(message: Any) -> Image:
    """image_transport compresses colour as BGR, whatever encoding the format begins with."""
    name = f"a compressed image of format {brief(message.format)}"
    if "compressedDepth" in message.format or message.format.startswith(("16UC1", "32FC1")):
        raise InputError(f"{name} has depths, and not colours")
    image, source = decoded(bytes(message.data), name), message.format.partition(";")[0]
    if source.startswith("bayer_") and source in _ENCODINGS:  # Its mosaic is sent as grey.
        return np.asarray(cv2.cvtColor(image[..., 0].copy(), _ENCODINGS[source].conversion))
    return image


def _samples(message: Any, layout: _Layout) -> Image:
    """The message's bytes without the padding of its rows."""
    columns, step = message.width, message.step
    name = f"a {columns}x{message.height} {message.encoding} image"
    if columns % layout.block[0] or message.height % layout.block[1]:
        raise InputError(f"{name} needs an even {'width' if columns % 2 else 'height'}")
    rows = message.height * 3 // 2 if layout.chroma_below else message.height
    used = columns * layout.channels * layout.sample_bytes
    if not rows or not 0 < used <= step or len(message.data) < rows * step:
        raise InputError(f"{name} cannot have {len(message.data)} bytes in rows of {step}")
    lines = np.frombuffer(message.data, np.uint8, rows * step).reshape(rows, step)
    packed = np.ascontiguousarray(lines[:, :used])
    return packed if layout.channels == 1 else packed.reshape(rows, columns, layout.channels)

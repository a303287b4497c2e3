"""Reading and writing image files."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from swinglab.batter.vision.depth import eight_bit
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.detector import check_image
from swinglab.batter.vision.settings import MAX_SIDE
from swinglab.errors import InputError
from swinglab.files import FilePath, atomic_path, read_bytes

_SHRINKING = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}
_JPEG = ("JPEG", "MPO")
_HEIC = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1")


def read_photo(path: FilePath) -> Image:
    """A PNG, JPEG or any other file that OpenCV decodes, upright and as 8-bit BGR.

    A JPEG that is too large for the detector is halved or quartered.
    """
    return decoded(read_bytes(path), path)


def decoded(data: bytes, path: FilePath) -> Image:
    """As `read_photo`, from a file's bytes. `path` is what an error calls it."""
    flags = _SHRINKING[_divisor(data, path)] | cv2.IMREAD_ANYDEPTH
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None and data[4:12] in _HEIC:
        raise InputError(
            f"{path} is a HEIC photo, which cannot be read: export it as JPEG, or set the phone's "
            "camera to Most Compatible"
        )
    if image is None:
        raise InputError(f"{path} is not an image, or is cut short; use PNG or JPEG")
    photo = eight_bit(image) if image.dtype == np.uint16 else np.asarray(image)
    try:
        check_image(photo)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return photo


def _divisor(data: bytes, path: FilePath) -> int:
    """By how much to shrink it, from the header alone: a small file can hold gigabytes."""
    limit = f"each side may be at most {MAX_SIDE} pixels"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)
            header = PIL.Image.open(io.BytesIO(data))
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{path}: the image is far too large: {limit}") from None
    except OSError:  # OpenCV may still know the format
        return 1
    for divisor in _SHRINKING if header.format in _JPEG else [1]:
        if max(header.size) <= divisor * MAX_SIDE:
            return divisor
    raise InputError(f"{path}: the image is {header.width}x{header.height}, but {limit}")


def write_photo(path: FilePath, image: Image) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"cannot write {path}: the name must end in .png or .jpg")
    with atomic_path(path) as scratch:
        scratch.write_bytes(cv2.imencode(suffix, image)[1].tobytes())

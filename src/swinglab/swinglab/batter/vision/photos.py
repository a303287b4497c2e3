"""Reading and writing image files."""

from pathlib import Path

import cv2
import numpy as np

from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.detector import check_image
from swinglab.errors import InputError
from swinglab.files import FilePath, atomic_path, read_bytes


def read_photo(path: FilePath) -> Image:
    """A PNG, JPEG or any other file that OpenCV decodes, as 8-bit BGR."""
    try:
        image = cv2.imdecode(np.frombuffer(read_bytes(path), np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is not an image, or is cut short; use PNG or JPEG")
    photo = np.asarray(image)
    try:
        check_image(photo)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return photo


def write_photo(path: FilePath, image: Image) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"cannot write {path}: the name must end in .png or .jpg")
    with atomic_path(path) as scratch:
        scratch.write_bytes(cv2.imencode(suffix, image)[1].tobytes())

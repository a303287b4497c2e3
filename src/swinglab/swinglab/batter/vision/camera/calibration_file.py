"""A lens from ROS's description of it: camera_calibration's YAML, or a `CameraInfo`'s fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swinglab.batter.vision.camera.lens import Lens
from swinglab.config import read_values
from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.parameters import checked

_COEFFICIENTS = {"plumb_bob": (5, 4), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
"""How many each model may have. The first is ROS's count, and the others OpenCV's."""
_OLDER_NAMES = {"": "plumb_bob", "fisheye": "equidistant"}


def read_lens(path: FilePath) -> Lens:
    """Read the YAML file that ROS's camera_calibration writes.

    Args:
        path: The file, such as `ost.yaml`.

    Returns:
        The lens of the raw images. The rectification and the projection are not used.

    Raises:
        InputError: If the file is no usable calibration.
    """
    values = read_values(path)
    try:
        width, height = (_side(values, key) for key in ("image_width", "image_height"))
        return lens_from(
            (width, height),
            _numbers(values, "camera_matrix"),
            str(values.get("distortion_model", "")),
            _numbers(values, "distortion_coefficients"),
        )
    except KeyError as error:
        raise InputError(
            f"{path} lacks {error}: it must be the YAML file that camera_calibration writes"
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def lens_from(
    size: tuple[int, int], matrix: Sequence[float], model: str, coefficients: Sequence[float]
) -> Lens:
    """Check a calibration.

    Args:
        size: The calibrated images' width and height (px).
        matrix: The intrinsic matrix K, row by row.
        model: The distortion model's name in ROS.
        coefficients: That model's coefficients; none for a lens without distortion.

    Returns:
        The lens.

    Raises:
        InputError: If the camera is uncalibrated, or the values do not describe a lens.
    """
    if not np.isfinite([*matrix, *coefficients]).all():
        raise InputError("the camera matrix and the distortion coefficients must be finite")
    if len(matrix) != 9:
        raise InputError(f"the camera matrix has {len(matrix)} numbers, but must have 9")
    if not any(matrix):
        raise InputError("the camera matrix is all zero: the camera is not calibrated")
    fx, skew, cx, below, fy, cy, *last_row = map(float, matrix)
    if min(fx, fy) <= 0 or [skew, below, *last_row] != [0, 0, 0, 0, 1]:
        raise InputError(
            f"the camera matrix is {[float(each) for each in matrix]}, but must be "
            "[fx, 0, cx, 0, fy, cy, 0, 0, 1] with fx and fy above 0"
        )
    if not (0 < cx < size[0] and 0 < cy < size[1]):
        raise InputError(
            f"the principal point {cx:g}, {cy:g} lies outside the {size[0]}x{size[1]} image"
        )
    name = _OLDER_NAMES.get(model.strip().lower(), model.strip().lower())
    if name not in _COEFFICIENTS:
        raise InputError(
            f"the distortion model is '{model}', but must be one of {', '.join(_COEFFICIENTS)}"
        )
    counts = _COEFFICIENTS[name]
    distortion = tuple(map(float, coefficients))
    if len(distortion) not in counts:
        if any(distortion):
            raise InputError(
                f"{name} has {counts[0]} distortion coefficients, but there are {len(distortion)}"
            )
        distortion = (0.0,) * counts[0]
    return Lens(size, (fx, fy), (cx, cy), distortion, fisheye=name == "equidistant")


def _side(values: dict[str, Any], key: str) -> int:
    if not (pixels := checked(key, values[key], "px", above=0)).is_integer():
        raise InputError(f"{key} is {pixels:g}, but must be a whole number (px)")
    return int(pixels)


def _numbers(values: dict[str, Any], name: str) -> list[float]:
    key = f"{name}.data"
    if not isinstance(items := values[key], list):
        raise InputError(f"{key} is '{items}', but must be a list of numbers in brackets")
    numbers = [checked(f"an item of {key}", item) for item in items]
    shape = [checked(k, values[k]) for k in (f"{name}.rows", f"{name}.cols") if k in values]
    if len(shape) == 2 and shape[0] * shape[1] != len(numbers):
        raise InputError(
            f"{name} is {shape[0]:g} by {shape[1]:g}, but its data has {len(numbers)} numbers"
        )
    return numbers

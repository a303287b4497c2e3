"""A lens from a calibration tool's file, or from a `CameraInfo`'s fields."""

import re
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from swinglab.batter.vision.camera.lens import Lens
from swinglab.config import read_values
from swinglab.errors import InputError, brief
from swinglab.files import FilePath, read_text
from swinglab.parameters import checked

_COEFFICIENTS = {"plumb_bob": (5, 4), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
"""How many each model may have. The first is ROS's count, and the others OpenCV's."""
_OTHER_NAMES = {
    **dict.fromkeys(("fisheye", "equi"), "equidistant"),
    **dict.fromkeys(("radtan", "none"), "plumb_bob"),
}
_KALIBR_CAMERA = re.compile(r"(cam\d+)\.")
_OPENCV = re.compile(r"\A\s*%YAML:|opencv-matrix")
_OPENCV_NAMES = {
    **dict.fromkeys(("cameramatrix", "k", "mtx"), "camera_matrix"),
    **dict.fromkeys(
        ("distortioncoefficients", "distcoeffs", "distcoeff", "dist", "d"),
        "distortion_coefficients",
    ),
    **dict.fromkeys(("imagesize", "cameraresolution"), "size"),
    "imagewidth": "image_width",
    "imageheight": "image_height",
    "distortionmodel": "distortion_model",
    "fisheyemodel": "fisheye",
}
"""The keys of OpenCV's samples, in lower case and without underscores."""


def read_lens(path: FilePath) -> Lens:
    """Read a calibration by ROS's camera_calibration, OpenCV's FileStorage or Kalibr.

    Args:
        path: The file, such as `ost.yaml`.

    Returns:
        The lens of the raw images. The rectification and the projection are not used.

    Raises:
        InputError: If the file is no usable calibration.
    """
    text = read_text(path)
    values = _opencv_values(text, path) if _OPENCV.search(text) else read_values(path)
    cameras = sorted({found[1] for key in values if (found := _KALIBR_CAMERA.match(key))})
    try:
        return _kalibr_lens(values, cameras) if cameras else _ros_lens(values)
    except KeyError as error:
        raise InputError(
            f"{path} lacks {error}: it must be a calibration as camera_calibration, "
            "OpenCV's FileStorage or Kalibr writes it"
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
    if (name := _model(model, coefficients)) not in _COEFFICIENTS:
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


def _model(name: str, coefficients: Sequence[float]) -> str:
    """ROS's present name for a model, which the count of coefficients tells if it has no name."""
    if name := name.strip().lower():
        return _OTHER_NAMES.get(name, name)
    if len(coefficients) == 4 and any(coefficients):
        raise InputError(
            "4 distortion coefficients fit two models: set distortion_model to equidistant "
            "for a fisheye calibration, or else to plumb_bob"
        )
    return "rational_polynomial" if len(coefficients) > 5 else "plumb_bob"


def _ros_lens(values: dict[str, Any]) -> Lens:
    size = _size({key: values[key] for key in ("image_width", "image_height")})
    matrix = _matrix(values, "camera_matrix")
    # For a year, camera_calibration wrote the distortion model as the camera's model.
    names = [str(values.get(key) or "").strip() for key in ("distortion_model", "camera_model")]
    models = {_model(name, ()) for name in names if name.lower() not in ("", "pinhole")}
    if len(models) > 1:
        raise InputError(f"distortion_model is '{names[0]}', but camera_model is '{names[1]}'")
    return lens_from(size, matrix, "".join(models), _matrix(values, "distortion_coefficients"))


def _kalibr_lens(values: dict[str, Any], cameras: list[str]) -> Lens:
    if len(cameras) > 1:
        raise InputError(f"it has {' and '.join(cameras)}; keep only the batter's camera in it")
    camera = cameras[0]
    if (projection := values[f"{camera}.camera_model"]) != "pinhole":
        raise InputError(f"{camera}.camera_model is '{projection}', but must be pinhole")
    fx, fy, cx, cy = _numbers(values, f"{camera}.intrinsics", 4)
    width, height = _numbers(values, f"{camera}.resolution", 2)
    return lens_from(
        _size({"the width": width, "the height": height}),
        [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        str(values[f"{camera}.distortion_model"]),
        _numbers(values, f"{camera}.distortion_coeffs"),
    )


def _opencv_values(text: str, path: FilePath) -> dict[str, Any]:
    """A FileStorage's values, in YAML, XML or JSON, under camera_calibration's names."""
    if text.lstrip().startswith("<") and "</opencv_storage>" not in text:  # it crashes OpenCV 4.6
        raise InputError(f"{path} cannot be read as an OpenCV FileStorage: it is cut short")
    values: dict[str, Any] = {}
    try:
        storage = cv2.FileStorage(text.lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        for key in storage.root().keys():  # noqa: SIM118
            if name := _OPENCV_NAMES.get(key.lower().replace("_", "")):
                if name in values:
                    raise InputError(f"{path} gives {name} twice, the second time as {key}")
                values[name] = _opencv_value(storage.getNode(key))
    except (cv2.error, SystemError) as error:  # a constructor's error comes wrapped in the second
        cause = str(error.__cause__ or error).strip().rpartition("error: ")[2]
        raise InputError(
            f"{path} cannot be read as an OpenCV FileStorage: {brief(cause)}"
        ) from None
    if isinstance(size := values.get("size"), list) and len(size) == 2:
        values["image_width"], values["image_height"] = size
    if values.get("fisheye"):
        values["camera_model"] = "fisheye"
    elif "fisheye" in values and np.size(values.get("distortion_coefficients", ())) == 4:
        values["camera_model"] = "plumb_bob"
    return values


def _opencv_value(node: cv2.FileNode) -> Any:
    if node.isMap():  # `mat` writes past its buffer if the data do not fit the shape
        return _opencv_value(node.getNode("data"))
    if node.isSeq():
        return [_opencv_value(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() else node.real()


def _size(sides: dict[str, Any]) -> tuple[int, int]:
    width, height = (checked(name, side, "px", above=0) for name, side in sides.items())
    if not (width.is_integer() and height.is_integer()):
        raise InputError(f"the image is {width:g}x{height:g}, but each must be a whole number (px)")
    return int(width), int(height)


def _matrix(values: dict[str, Any], name: str) -> list[float]:
    numbers = _numbers(values, name if name in values else f"{name}.data")
    shape = [checked(k, values[k]) for k in (f"{name}.rows", f"{name}.cols") if k in values]
    # Older releases of camera_calibration wrote "cols: 5" over the rational model's 8 numbers.
    is_eight_in_five = shape == [1, 5] and len(numbers) == 8
    if len(shape) == 2 and shape[0] * shape[1] != len(numbers) and not is_eight_in_five:
        raise InputError(
            f"{name} is {shape[0]:g} by {shape[1]:g}, but its data has {len(numbers)} numbers"
        )
    return numbers


def _numbers(values: dict[str, Any], key: str, count: int | None = None) -> list[float]:
    if not isinstance(items := values[key], list):
        raise InputError(f"{key} is '{items}', but must be a list of numbers in brackets")
    if count not in (None, len(items)):
        raise InputError(f"{key} has {len(items)} numbers, but must have {count}")
    return [checked(f"an item of {key}", item) for item in items]

"""The files of Nav2's map_server: a YAML header and an image."""

import difflib
import io
import os
import warnings
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np
from PIL import Image

from swinglab.arrays import Array
from swinglab.config import read_values
from swinglab.errors import InputError, unknown_name
from swinglab.files import FilePath, read_bytes
from swinglab.parameters import Parameters, parameter
from swinglab.snakeboard.maps.occupancy import FREE, OCCUPIED, UNKNOWN, Map, require_size
from swinglab.snakeboard.model.board import State

_UNKNOWN_GREY = 205
"""What ROS's map savers write for a cell that is unknown."""


@dataclass(frozen=True)
class _Header(Parameters):
    image: str = parameter("", "", "The image, relative to this file")
    resolution: float = parameter(0.05, "m", "A pixel's side", above=0)
    origin: tuple[float, float, float] = parameter((0, 0, 0), "m, m, rad", "Lower left corner")
    negate: bool = parameter(False, "", "Whether white is occupied")
    occupied_thresh: float = parameter(0.65, "", "Darker is occupied", at_least=0, at_most=1)
    free_thresh: float = parameter(0.25, "", "Lighter is free", at_least=0, at_most=1)
    mode: Literal["trinary", "scale", "raw"] = parameter("trinary", "", "What greys mean")

    def check(self) -> None:
        if self.free_thresh > self.occupied_thresh:
            raise InputError("free_thresh must not be above occupied_thresh")


def read_map(path: FilePath) -> Map:
    """Read a map as Nav2's map_server does, except that the savers' grey 205 is always unknown.

    A yaw of nan counts as 0, and an image that is not at its path is looked for beside the YAML
    file. Each gives a `UserWarning`.

    Args:
        path: The YAML file, which names its PGM or PNG image.

    Returns:
        The map.

    Raises:
        InputError: If either file is missing or malformed, or the map is too large.
    """
    values, known = read_values(path), _Header.specs()
    try:
        for name in values.keys() - known:  # other programs add keys of their own
            if difflib.get_close_matches(name.lower(), known, cutoff=0.8):
                raise InputError(unknown_name("key", name, known))
        if missing := [name for name in known if name not in values and name != "mode"]:
            raise InputError(f"it lacks the key '{missing[0]}'")
        values["negate"] = {"0": False, "1": True}.get(str(values["negate"]), values["negate"])
        values["origin"] = _with_yaw(values["origin"], path)
        header = _Header(**{name: values[name] for name in known if name in values})
        cells = _cells(header, *_read_image(_find_image(header.image, path)))
        return Map(cells[::-1], header.resolution, State(*header.origin))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _with_yaw(origin: Any, path: FilePath) -> Any:
    """A saver writes a yaw of nan for a map whose orientation was left at zero."""
    if isinstance(origin, list | tuple) and len(origin) == 3:
        *place, yaw = origin
        if str(yaw).lower().lstrip("+-.") == "nan":
            warnings.warn(f"{path}: the origin's yaw is {yaw}, which is taken as 0", stacklevel=3)
            return [*place, 0.0]
    return origin


def _find_image(name: str, path: FilePath) -> Path:
    """A saver may write a whole path, which is wrong once the two files have been moved."""
    folder = Path(path).expanduser().parent
    named, beside = folder / name, folder / PureWindowsPath(name).name  # It takes either slash.
    # Unlike Path's methods, these do not raise for a name that is too long or may not be read.
    if os.path.exists(named) or not os.path.isfile(beside):  # noqa: PTH110, PTH113
        return named
    warnings.warn(f"{path}: there is no image {name}, so {beside} is read", stacklevel=3)
    return beside


def _read_image(path: Path) -> tuple[Array, Array]:
    """Each pixel's brightness from 0 to 1, and whether it is opaque."""
    data = read_bytes(path)
    try:
        image = Image.open(io.BytesIO(data))
        require_size(*image.size)
        if image.mode.startswith("I"):  # 16 bits
            return np.asarray(image) / 65535, np.array(True)
        pixels = np.asarray(image.convert("RGBA"))
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"{path} is not a whole PGM or PNG image of a size to be read") from None
    return pixels[..., :3].mean(axis=2) / 255, pixels[..., 3] == 255


def _cells(header: _Header, brightness: Array, opaque: Array) -> Array:
    if header.mode == "raw":
        return np.where(opaque, np.rint(brightness * 255), UNKNOWN)
    darkness = brightness if header.negate else 1 - brightness
    low, high = header.free_thresh, header.occupied_thresh
    grey = np.rint(np.interp(darkness, (low, high), (FREE, OCCUPIED)))
    known = (darkness > high) | (darkness < low) | (header.mode == "scale")
    known &= np.rint(darkness * 255) != 255 - _UNKNOWN_GREY
    return np.where(np.logical_and(opaque, known), grey, UNKNOWN)

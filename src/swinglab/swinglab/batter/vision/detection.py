"""What the detector says about one image."""

import enum
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Rows by columns by blue, green and red; or rows by columns, for grey."""


class Sight(enum.IntEnum):
    """Whether a target is in sight, or why not."""

    NO_TARGET = 0
    FOUND = 1
    SETTLING = 2
    CAMERA_MOVED = 3
    FORMAT_CHANGED = 4
    NO_IMAGE = 5


@dataclass(frozen=True)
class Detection:
    """The outcome for one image. Only a found target has a place and a size."""

    sight: Sight
    message: str
    pixel: tuple[float, float] | None = None
    """Column and row of the target's centre."""
    height: float | None = None
    diameter: float | None = None
    """Of a disc with the target's area, in metres."""
    outline: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    """The target's convex contour, as columns and rows."""

    @property
    def found(self) -> bool:
        return self.sight is Sight.FOUND

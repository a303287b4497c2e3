"""What the detector says about one image."""

import enum
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Rows by columns by blue, green and red; or rows by columns, for grey."""


class Sight(enum.IntEnum):
    """Whether a target is in sight, or why not.

    Attributes:
        NO_TARGET: The scene is empty.
        FOUND: A target is in view.
        SETTLING: The reference photo is still being taken.
        CAMERA_MOVED: The view no longer matches the reference.
        FORMAT_CHANGED: The image's size differs from the reference's.
        NO_IMAGE: No usable image has come.
        AMBIGUOUS: Something is there, but it is not clear what is the target.
    """

    NO_TARGET = 0
    FOUND = 1
    SETTLING = 2
    CAMERA_MOVED = 3
    FORMAT_CHANGED = 4
    NO_IMAGE = 5
    AMBIGUOUS = 6


@dataclass(frozen=True)
class Detection:
    """What the detector found in one image. Only a found target has a place and a size.

    Args:
        sight: Whether there is a target, or why not.
        message: The same, in words.
        pixel: The column and row of the target's centre (px).
        height: The height of that centre (m).
        diameter: That of a disc with the target's area (m).
        outline: The target's convex contour, as rows of column and row (px).
        candidates: Everything that could have been the target, the likeliest first.
        distance: The x of the target's centre (m), if a calibrated camera sees it from the side.
    """

    sight: Sight
    message: str
    pixel: tuple[float, float] | None = None
    height: float | None = None
    diameter: float | None = None
    outline: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    candidates: tuple["Candidate", ...] = field(default=(), repr=False, compare=False)
    distance: float | None = None

    @property
    def found(self) -> bool:
        """Whether a target is in sight."""
        return self.sight is Sight.FOUND


@dataclass(frozen=True, eq=False)
class Candidate:
    """Something in an image that could be the target.

    Args:
        pixel: The column and row of its centre (px).
        height: The height of that centre (m).
        diameter: That of a disc with its area (m).
        outline: Its convex contour, as rows of column and row (px).
        doubt: Why it may be no target, or nothing.
        distance: The x of its centre (m), or None if that is not seen.
    """

    pixel: tuple[float, float]
    height: float
    diameter: float
    outline: NDArray[np.float64]
    doubt: str = ""
    distance: float | None = None

    def is_at(self, other: "Candidate") -> bool:
        """Whether their centres are within a tenth of its width of each other."""
        return math.dist(self.pixel, other.pixel) <= float(np.ptp(self.outline[:, 0])) / 10

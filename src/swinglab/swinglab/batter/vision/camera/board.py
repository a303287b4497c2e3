"""The ChArUco board from which a camera is located: its pattern, its sizes and where it stands."""

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np

from swinglab.arrays import Array

SQUARES = (4, 3)
"""Across and down. They are few and large, since the camera stands far off."""

CELLS = 8
"""Along a square's side: a marker's four bits, its black border and a white margin."""


class Paper(str, enum.Enum):
    """What a board is printed on."""

    a4 = "a4"
    letter = "letter"
    a3 = "a3"
    a2 = "a2"
    a1 = "a1"
    a0 = "a0"

    @property
    def sheet(self) -> Array:
        """The paper's width and height (m)."""
        return np.array(_MILLIMETRES[self][:2]) / 1000

    @property
    def pattern(self) -> Array:
        """The pattern's width and height (m)."""
        return np.array(SQUARES) * _MILLIMETRES[self][2] / 1000


_MILLIMETRES = {  # the sheet's width and height, and a square's side
    Paper.a4: (297, 210, 60),
    Paper.letter: (279.4, 215.9, 60),
    Paper.a3: (420, 297, 85),
    Paper.a2: (594, 420, 120),
    Paper.a1: (841, 594, 170),
    Paper.a0: (1189, 841, 240),
}


class Facing(str, enum.Enum):
    """The axis of base_link along which a board's printed side looks."""

    right = "-y"
    left = "+y"
    back = "-x"
    ahead = "+x"


_NORMALS = {"-y": (0, -1, 0), "+y": (0, 1, 0), "-x": (-1, 0, 0), "+x": (1, 0, 0)}


@dataclass(frozen=True)
class Stand:
    """A board that stands upright at a measured place.

    Args:
        origin: The x, y and z of its origin mark in base_link (m).
        facing: Where its printed side looks.
        size: The printed pattern's width and height (m).
    """

    origin: tuple[float, ...]
    facing: Facing
    size: tuple[float, ...]

    @property
    def corners(self) -> Array:
        """The pattern's corners in base_link (m), clockwise from the top left."""
        up = np.array([0.0, 0, 1])
        across, rise = self.size[0] * np.cross(up, _NORMALS[self.facing.value]), self.size[1] * up
        return np.array([rise, rise + across, across, np.zeros(3)]) + self.origin


def marker_dictionary() -> Any:
    """Give the ArUco dictionary of the board's markers.

    Returns:
        OpenCV's `DICT_4X4_50`.
    """
    import cv2  # which is slow to load, and the command line needs this module's names

    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)


def pattern_cells() -> Array:
    """Give the pattern, as OpenCV lays it out.

    Returns:
        Rows of cells from the top, each 0 for black or 1 for white.
    """
    import cv2

    layout, size = (CELLS, CELLS - 2, marker_dictionary()), tuple(CELLS * n for n in SQUARES)
    if create := getattr(cv2.aruco, "CharucoBoard_create", None):  # OpenCV 4.6
        return np.asarray(create(*SQUARES, *layout).draw(size) / 255)
    return np.asarray(cv2.aruco.CharucoBoard(SQUARES, *layout).generateImage(size) / 255)

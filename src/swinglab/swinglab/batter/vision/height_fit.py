"""Fit the height map to targets at known heights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from swinglab.batter.vision.settings import HeightMap
from swinglab.errors import InputError

_LEAST_SPREAD = 0.05
"""Of the image's height. Marks that are closer together say little about the slope."""


def fit_height_map(
    pixel_rows: Sequence[float], heights: Sequence[float], rows: int
) -> tuple[HeightMap, NDArray[np.float64]]:
    """The least-squares map for images of `rows` rows, and its error at each mark in metres."""
    if len(set(heights)) < 2:
        raise InputError("the height map needs two or more different heights")
    shares = (np.asarray(pixel_rows) + 0.5) / rows
    if np.ptp(shares) < _LEAST_SPREAD:
        raise InputError(
            f"the targets span {np.ptp(pixel_rows):.0f} rows, but must span at least "
            f"{_LEAST_SPREAD * rows:.0f}: use heights that are further apart"
        )
    slope, top = np.polyfit(shares, heights, 1)
    return HeightMap(round(top, 5), round(top + slope, 5)), top + slope * shares - heights

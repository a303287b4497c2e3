"""Finding the board in a photo, even from so far that its markers cannot be read.

A rough place comes from the markers, or else from a search for the whole pattern. That pattern is
then aligned with the photo, which uses every pixel of it. Places on the board are counted in cells,
from the pattern's top left corner.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from swinglab.arrays import Array
from swinglab.batter.vision.camera.board import CELLS, SQUARES, marker_dictionary, pattern_cells
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.detection import Image
from swinglab.errors import InfeasibleError

_UNIT_SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
_EXTENT = CELLS * np.array(SQUARES)
_CORNERS = _UNIT_SQUARE * _EXTENT
_WHITE_SQUARES = [
    (column, row) for row in range(SQUARES[1]) for column in range(SQUARES[0]) if (row + column) % 2
]
"""In the order of their markers' numbers."""

_UNTIL_ALIGNED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-5)


@dataclass(frozen=True)
class BoardFinderTuning:
    """How the pattern is searched for, aligned with the photo, and accepted."""

    search_height: int = 16  # The photo is shrunk until the pattern would be this high (px).
    search_step: float = 1.1  # Each size that is searched is this many times the last.
    search_pixels: int = 1280 * 720  # No larger picture is searched (px²).
    narrowings: tuple[float, ...] = (1.25, 1, 0.8, 0.62)  # Templates have these relative widths.
    row_slopes: tuple[float, ...] = (-0.3, -0.15, 0, 0.15, 0.3)  # Their rows have these slopes.
    column_leans: tuple[float, ...] = (-0.2, 0, 0.2)  # Their columns lean by these tangents.
    least_likeness: float = 0.65  # A rough place with a lower correlation is dropped.
    gamma: float = 2.2  # Light is taken to be the grey level to this power.
    samples: int = 4  # The alignment takes so many samples along a cell.
    margin: int = 2  # So much white paper counts as pattern (samples).
    slack: int = 16  # The pattern may move this far in one alignment (samples).
    blurs: tuple[float, ...] = (1.0, 0.6, 1.6, 2.4)  # These Gaussian deviations are tried (px).
    least_correlation: float = 0.93  # An aligned pattern with a lower one is no board.
    certain: float = 0.97  # A higher correlation ends the search.
    least_side: int = 15  # A pattern with a shorter side cannot be told from clutter (px).
    least_area: int = 400  # Nor can one with a smaller area (px²).


TUNING = BoardFinderTuning()


def find_board(photo: Image, lens: Lens) -> Array:
    """Find the corners of the board's pattern.

    Args:
        photo: A photo that shows the whole pattern.
        lens: The calibration, at the photo's resolution.

    Returns:
        Their columns and rows (px), clockwise from the board's own top left.

    Raises:
        InfeasibleError: If no board is found.
    """
    grey = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) if photo.ndim == 3 else photo
    light = ((grey / 255) ** TUNING.gamma).astype(np.float32)  # A lens blurs light, not levels.
    best: tuple[float, Array | None] = TUNING.least_correlation, None
    for rough in itertools.chain(_from_markers(grey, lens), _from_search(grey)):
        try:
            correlation, corners = _aligned(light, lens, rough)
        except cv2.error:  # how OpenCV says that the alignment diverged
            continue
        if correlation > best[0] and _usable(corners, lens):
            best = correlation, corners
        if best[0] > TUNING.certain:
            break
    if best[1] is not None:
        return best[1]
    raise InfeasibleError(
        "no board found: all of it must be in view, upright, sharp, not mirrored, and at least "
        "30 pixels wide; bring it nearer, or print it larger"
    )


def _usable(corners: Array, lens: Lens) -> bool:
    """Whether the pattern is whole, large enough and seen from its printed side."""
    outline = corners.astype(np.float32)
    return bool(
        ((corners > 0) & (corners < lens.size)).all()
        and cv2.isContourConvex(outline)
        and cv2.contourArea(outline, oriented=True) > TUNING.least_area
        and np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).min() > TUNING.least_side
    )


def _from_markers(grey: Image, lens: Lens) -> Iterator[Array]:
    """The pattern's rough corners, if markers can be read."""
    if hasattr(cv2.aruco, "ArucoDetector"):
        outlines, numbers, _ = cv2.aruco.ArucoDetector(marker_dictionary()).detectMarkers(grey)
    else:  # OpenCV 4.6
        outlines, numbers, _ = cv2.aruco.detectMarkers(grey, marker_dictionary())
    read = np.ravel([] if numbers is None else numbers)
    ours = {n: seen for n, seen in zip(read, outlines, strict=True) if n < len(_WHITE_SQUARES)}
    if ours:
        marker = 1 + (CELLS - 2) * _UNIT_SQUARE
        places = np.vstack([CELLS * np.array(_WHITE_SQUARES[n]) + marker for n in ours])
        homography, _ = cv2.findHomography(places, lens.rays(list(ours.values()))[:, :2])
        if homography is not None:
            yield lens.pixels(_mapped(homography, _CORNERS))


def _from_search(grey: Image) -> Iterator[Array]:
    """The rough corners of the best likeness at each size, from the largest."""
    slants = itertools.product(TUNING.narrowings, TUNING.row_slopes, TUNING.column_leans)
    templates = list(itertools.starmap(_slanted, slants))
    scale = 2 * TUNING.search_height / min(grey.shape)
    while scale < 1 and scale**2 * grey.size < TUNING.search_pixels:
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        best: tuple[float, Array | None] = TUNING.least_likeness, None
        for template, corners in templates:
            _, likeness, _, place = cv2.minMaxLoc(
                cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
            )
            if likeness > best[0]:
                best = likeness, (corners + place) / scale - 0.5
        if best[1] is not None:
            yield best[1]
        scale *= TUNING.search_step


def _slanted(narrowing: float, slope: float, lean: float) -> tuple[Image, Array]:
    """A tiny picture of the pattern as seen at an angle, and its corners in that."""
    warp = np.array([[narrowing, lean], [slope * narrowing, 1]]) * TUNING.search_height / _EXTENT[1]
    shift = -(_CORNERS @ warp.T).min(axis=0)
    corners = _CORNERS @ warp.T + shift
    size = np.round(corners.max(axis=0)).astype(int)
    affine = np.column_stack((warp, TUNING.samples * shift))
    large = cv2.warpAffine(_pattern(0), affine, TUNING.samples * size, borderValue=1)
    small = cv2.GaussianBlur(cv2.resize(large, size, interpolation=cv2.INTER_AREA), (0, 0), 0.6)
    return (255 * small).astype(np.uint8), corners


def _aligned(light: np.ndarray, lens: Lens, corners: Array) -> tuple[float, Array]:
    """The pattern's correlation with the photo, and its corners, for the blur that fits best."""
    correlation, corners = _align_once(light, lens, corners, TUNING.blurs[0])
    if correlation < TUNING.least_likeness:
        return correlation, corners
    tries = (_align_once(light, lens, corners, blur) for blur in TUNING.blurs)
    return max(tries, key=lambda result: result[0])


def _align_once(light: Array, lens: Lens, corners: Array, blur: float) -> tuple[float, Array]:
    """Straighten the photo around `corners`, and lay the pattern on it by OpenCV's ECC."""
    homography = cv2.getPerspectiveTransform(
        _CORNERS.astype(np.float32), lens.rays(corners)[:, :2].astype(np.float32)
    )
    samples, slack = TUNING.samples, TUNING.slack
    border = TUNING.margin + slack
    columns, rows = samples * _EXTENT + 2 * border
    places = (np.dstack(np.meshgrid(range(columns), range(rows))) - border + 0.5) / samples
    pixels = lens.pixels(_mapped(homography, places)).reshape(places.shape).astype(np.float32)
    steps = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1) / (samples * _EXTENT)  # px each
    if not 0.05 < steps.min() <= steps.max() < max(light.shape) / samples / CELLS:
        return 0.0, corners
    if steps.max() > 1:  # or the samples would skip pixels
        light = cv2.blur(light, (2 * int(steps.max() / 2 + 0.5) + 1,) * 2)
    patch = cv2.remap(light, pixels, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    across, down = np.hypot(blur / steps, 0.5)
    pattern = cv2.GaussianBlur(_pattern(border), (0, 0), across, sigmaY=down)
    start = np.array([[1, 0, slack], [0, 1, slack], [0, 0, 1]], np.float32)
    correlation, warp = cv2.findTransformECC(
        pattern[slack:-slack, slack:-slack],
        patch,
        start,
        cv2.MOTION_HOMOGRAPHY,
        _UNTIL_ALIGNED,
        None,
        3,
    )
    moved = _mapped(warp, samples * _CORNERS + TUNING.margin - 0.5)[:, :2]
    return correlation, lens.pixels(_mapped(homography, (moved - border + 0.5) / samples))


def _pattern(border: int) -> Array:
    """The pattern in samples, with so many of white around it."""
    samples = np.kron(pattern_cells(), np.ones((TUNING.samples, TUNING.samples)))
    return np.pad(samples, border, constant_values=1).astype(np.float32)


def _mapped(homography: Array, places: Array) -> Array:
    """Rows of x, y and 1."""
    flat = cv2.perspectiveTransform(places.reshape(-1, 1, 2), homography).reshape(-1, 2)
    return np.column_stack((flat, np.ones(len(flat))))

"""Find the target as the largest change from a reference photo."""

import math
from typing import Any

import cv2
import numpy as np

from swinglab.batter.vision.detection import Detection, Image, Sight
from swinglab.batter.vision.exposure import clipped, dimmed, exposure_gains
from swinglab.batter.vision.landmarks import Landmarks
from swinglab.batter.vision.settings import MAX_SIDE, MIN_SIDE, DetectorSettings
from swinglab.errors import InputError

_WORKING_ROWS = 240
"""Images are shrunk to about this size, which also averages their noise."""
_NOISE_MARGIN = 3.5
"""The threshold is at least this many times the median difference."""
_LEAST_SHARE_INSIDE = 0.6
_THIN_SHARE = 0.3
"""A part is thin below this share of the target's own thickness."""
_NEIGHBOURS = np.array([(0, 0), (-2, 0), (2, 0), (0, -2), (0, 2)])
_SPECK = np.ones((3, 3), np.uint8)
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))

_MOVED = Detection(
    Sight.CAMERA_MOVED, "the camera has moved or is covered: put it back, or take a new reference"
)


class Detector:
    """Compares images with one reference photo of the empty scene."""

    def __init__(self, reference: Image) -> None:
        check_image(reference)
        self._reference = reference.copy()
        self._step = max(1, min(reference.shape[:2]) // _WORKING_ROWS)
        self._landmarks = Landmarks(_grey(self._shrunk(reference)))

    def detect(self, image: Image, settings: DetectorSettings | None = None) -> Detection:
        """Look for the target in `image`."""
        settings = settings or DetectorSettings()
        check_image(image)
        if image.shape != self._reference.shape:
            change = (
                f"the image is {_format(image)}, but the reference is {_format(self._reference)}"
            )
            return Detection(Sight.FORMAT_CHANGED, f"{change}: take a new reference")
        rows, columns = image.shape[:2]
        left, top, right, bottom = settings.region_in(rows, columns)
        gains = exposure_gains(
            image[top:bottom, left:right], self._reference[top:bottom, left:right]
        )
        now, then = self._matched(image, 1 / gains), self._matched(self._reference, gains)
        step = self._step
        region = np.s_[top // step : -(-bottom // step), left // step : -(-right // step)]
        limit = settings.moved_limit * len(now) / 480
        if not 0.25 < np.mean(gains) < 4 or self._landmarks.moved(_grey(now), _grey(then), limit):
            return _MOVED
        changed = _changes(now, then, region, settings.threshold)
        if changed[region].mean() > 0.5:
            return _MOVED
        pixel_size = settings.height_map.pixel_size(rows) * step
        least_area = math.pi / 4 * (settings.least_size / pixel_size) ** 2
        for contour in _contours(changed, region, least_area):
            if not _has_left(contour, now, then):
                return self._measured(contour, settings)
        return Detection(Sight.NO_TARGET, "no target")

    def _matched(self, image: Image, gains: np.ndarray) -> Image:
        """`image`, shrunk, as it compares with one that is `gains` times as bright."""
        return dimmed(self._shrunk(clipped(image, gains)), gains)

    def _shrunk(self, image: Image) -> Image:
        rows, columns = (side // self._step for side in image.shape[:2])
        whole = image[: rows * self._step, : columns * self._step]
        return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))

    def _measured(self, contour: np.ndarray, settings: DetectorSettings) -> Detection:
        """The convex contour bridges parts of the target that match what is behind them."""
        hull = cv2.convexHull(_body(contour))
        moments = cv2.moments(hull)
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        (u, v), outline = ((p + 0.5) * self._step - 0.5 for p in (centre, hull.reshape(-1, 2)))
        rows = len(self._reference)
        height = settings.height_map.height(float(v), rows)
        pixels = 2 * math.sqrt(moments["m00"] / math.pi) * self._step
        diameter = pixels * settings.height_map.pixel_size(rows)
        message = f"target at {height:.3f} m"
        return Detection(Sight.FOUND, message, (float(u), float(v)), height, diameter, outline)


def check_image(image: Image) -> None:
    """Refuse what is not an 8-bit grey or colour image of a usable size."""
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise InputError(f"an image must be 8-bit grey or BGR, not {image.dtype} {image.shape}")
    if not MIN_SIDE <= min(image.shape[:2]) <= max(image.shape[:2]) <= MAX_SIDE:
        raise InputError(
            f"the image is {_format(image)}, but each side must be {MIN_SIDE} to {MAX_SIDE} pixels"
        )


def _format(image: Image) -> str:
    return f"{image.shape[1]}x{image.shape[0]} {'colour' if image.ndim == 3 else 'grey'}"


def _grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)) if image.ndim == 3 else image


def _strongest_channel(image: Any) -> Image:
    return np.asarray(np.maximum.reduce(cv2.split(image)))


def _changes(now: Image, then: Image, region: Any, threshold: float) -> Image:
    """1 where the images differ, without specks and narrow gaps."""
    difference = _strongest_channel(cv2.absdiff(cv2.blur(now, (3, 3)), cv2.blur(then, (3, 3))))
    noise = float(np.median(difference[region][::3, ::3]))
    mask = (difference > max(threshold, _NOISE_MARGIN * noise)).astype(np.uint8)
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SPECK)
    # The blur has widened each change by about a pixel.
    return np.asarray(cv2.erode(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _GAP), _SPECK))


def _contours(changed: Image, region: Any, least_area: float) -> list[np.ndarray]:
    """The outline of each connected change that lies mostly in the region, largest first."""
    contours, family = cv2.findContours(changed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [contour for n, contour in enumerate(contours) if family[0, n, 3] < 0]
    large = [contour for contour in outer if cv2.contourArea(contour) > least_area]
    rows, columns = region

    def share_inside(contour: np.ndarray) -> float:
        u, v = contour.reshape(-1, 2).T
        inside = (columns.start <= u) & (u < columns.stop) & (rows.start <= v) & (v < rows.stop)
        return float(inside.mean())

    within = [contour for contour in large if share_inside(contour) > _LEAST_SHARE_INSIDE]
    return sorted(within, key=cv2.contourArea, reverse=True)


def _body(contour: np.ndarray) -> np.ndarray:
    """The points within a contour, less those of thin parts such as a stand or a string."""
    left, top, width, height = cv2.boundingRect(contour)
    corner = np.array([left - 1, top - 1], np.int32)
    shape = cv2.fillPoly(np.zeros((height + 2, width + 2), np.uint8), [contour - corner], (1,))
    depth = cv2.distanceTransform(shape, cv2.DIST_L2, 3)
    thin = _THIN_SHARE * depth.max()
    from_core = cv2.distanceTransform((depth <= thin).astype(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(cv2.findNonZero(shape * (from_core <= thin + 1)) + corner)


def _has_left(contour: np.ndarray, now: Image, then: Image) -> bool:
    """Whether this is the trace of something that was there in the reference, and is gone.

    Its outline is then an edge in the reference, and not in the image.
    """
    around = contour.reshape(-1, 2) + _NEIGHBOURS[:, None]
    u, v = np.clip(around, 0, np.array(now.shape[1::-1]) - 1).transpose(2, 0, 1)
    new, old = (np.ptp(np.atleast_3d(image)[v, u], axis=0).max(axis=1) for image in (now, then))
    return bool(np.mean(old > 1.5 * new) > 0.6)

"""Where in an image a target may be, and what its pixels measure."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from swinglab.arrays import Array
from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.changes.blobs import Blob
from swinglab.batter.vision.detection import Candidate, Image
from swinglab.batter.vision.settings import DetectorSettings
from swinglab.batter.vision.tuning import TUNING
from swinglab.errors import InputError


def shrunk(image: Image) -> Image:
    """`image` at the size at which the detector works."""
    step = _step(image.shape)
    rows, columns = (side // step for side in image.shape[:2])
    whole = image[: rows * step, : columns * step]
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))


def _step(shape: tuple[int, ...]) -> int:
    return max(1, min(shape[:2]) // TUNING.working_rows)


class Field:
    """The part of a shrunk image that is watched for a target, and its scale.

    Args:
        shape: The full image's rows and columns.
        settings: The region, the height map and the largest offset.
        view: A calibrated camera, which replaces the height map, or None.

    Attributes:
        watched: 1 for the pixels in the region that are near the target's line, otherwise 0.

    Raises:
        InputError: If the region or the calibration does not fit, or nothing is left to watch.
    """

    def __init__(
        self, shape: tuple[int, ...], settings: DetectorSettings, view: CameraView | None
    ) -> None:
        rows, columns = shape
        self._settings = settings
        self._side: tuple[float, float] | None = None
        """The camera's x and its distance from the ball's plane, if it sees a target's x."""
        step = self._step = _step(shape)
        left, top, right, bottom = settings.region_in(rows, columns)
        self.watched: Image = np.zeros((rows // step, columns // step), np.uint8)
        self.watched[top // step : -(-bottom // step), left // step : -(-right // step)] = 1
        v, u = self._full_size(np.indices(self.watched.shape))
        if view:
            view = dataclasses.replace(view, lens=view.lens.sized(columns, rows))
            places, offsets = self._seen_by(view, np.column_stack((u.ravel(), v.ravel())))
            places = places.reshape(*u.shape, 2)
            self.watched[~(offsets.reshape(u.shape) <= settings.max_offset)] = 0
        else:
            scale = settings.height_map
            heights = [scale.height(row, rows) for row in v[:, :1]]
            places = np.dstack(np.broadcast_arrays(u * scale.pixel_size(rows), heights))
        self._places = places.astype(np.float32)
        if not self.watched.any():
            raise InputError(
                f"nothing in the region is within max_offset, {settings.max_offset:g} m, of the "
                "target's line: check the camera's pose and the region"
            )

    def _seen_by(self, view: CameraView, pixels: Array) -> tuple[Array, Array]:
        """Each pixel's place across the view and height, and its offset from any target (m)."""
        if not (view.distances and view.sees_distance):
            places = view.at_target(pixels)
            return places, abs(places[:, 0])
        x, heights = view.in_plane(pixels).T
        start, side = self._side = view.pose[0], abs(view.pose[1])
        # This undoes the foreshortening, so that a target has its true width at any x.
        across = side * np.arcsinh((x - start) / side)
        return np.column_stack((across, heights)), abs(x - np.clip(x, *view.distances))

    def holds(self, blob: Blob) -> bool:
        """Whether a blob is large enough to count, and mostly watched."""
        large = self._diameter(blob.hull) >= self._settings.least_size
        return large and blob.share_of(self.watched) > TUNING.least_share_inside

    def exceeded_by(self, blob: Blob) -> bool:
        """Whether a blob is too long for a target, or is cut off by the image's edge."""
        short = max(self._sides(blob.hull)) <= self._settings.greatest_size
        return not short or blob.touches_edge(*self.watched.shape)

    def admits(self, blob: Blob) -> bool:
        """Whether a blob has a target's place, size and proportions."""
        width, length = sorted(self._sides(blob.hull))
        compact = length <= TUNING.most_elongation * width
        return compact and not self.exceeded_by(blob) and self.holds(blob)

    def candidate(self, hull: np.ndarray, doubt: str = "") -> Candidate:
        """Measure a convex outline in the shrunk image."""
        outline = self._full_size(hull)
        pixel, (across, height) = _centroid(outline), _centroid(self._metres(hull))
        side = self._side
        distance = side[0] + side[1] * math.sinh(across / side[1]) if side else None
        return Candidate(pixel, height, self._diameter(hull), outline, doubt, distance)

    def _diameter(self, hull: np.ndarray) -> float:
        """An outline runs through the centres of pixels, and a pixel within a blurred edge."""
        inner = math.sqrt(cv2.contourArea(hull.astype(np.float32)) / math.pi)
        radius = math.sqrt(cv2.contourArea(self._metres(hull)) / math.pi)
        return 2 * radius * (1 + TUNING.rim / inner)

    def _sides(self, hull: np.ndarray) -> Sequence[float]:
        return cv2.minAreaRect(self._metres(hull))[1]

    def _metres(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self._places[points[:, 1], points[:, 0]])

    def _full_size(self, points: np.ndarray) -> Array:
        return np.asarray((points + 0.5) * self._step - 0.5)


def _centroid(polygon: np.ndarray) -> tuple[float, float]:
    moments = cv2.moments(polygon.astype(np.float32))
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


field_of = functools.lru_cache(maxsize=4)(Field)
"""A `Field`, which is kept from one frame to the next."""

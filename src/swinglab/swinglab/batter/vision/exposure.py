"""Exposure: waiting until it has settled, and undoing a change of it."""

from collections import deque

import cv2
import numpy as np

from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.field import shrunk

_DARK = 12
"""Grey levels below this are mostly noise."""
_CLIPPED = 245
_SAMPLES_PER_SIDE = 48
_THUMBNAIL = (16, 12)
_BRIGHTNESS_TOLERANCE = 0.01
_MOTION_TOLERANCE = 8.0


def exposure_gains(image: Image, reference: Image) -> np.ndarray:
    """How much brighter each channel of `image` is, going by the majority of its pixels."""
    rows, columns = (max(1, side // _SAMPLES_PER_SIDE) for side in image.shape[:2])
    now, then = (np.atleast_3d(each[::rows, ::columns]) for each in (image, reference))
    return np.array(
        [_gain(new.ravel(), old.ravel()) for new, old in zip(now.T, then.T, strict=True)]
    )


def _gain(new: Image, old: Image) -> float:
    ratios = (new + 0.5) / (old + 0.5)
    usable = (old > _DARK) & (old < _CLIPPED)
    if usable.mean() < 0.2:  # so few pixels may well be the target's
        return float(np.median(ratios))
    # A clipped pixel gives only a lower bound. The median of all bounds is nearest to all ranges.
    lower = ratios[usable]
    bounds = np.concatenate((lower, np.where(new[usable] < _CLIPPED, lower, np.inf)))
    return float(np.partition(bounds, len(lower) - 1)[len(lower) - 1])


def clipped(image: Image, gains: np.ndarray) -> Image:
    """`image` without the highlights that are lost once it is `gains` times as bright."""
    if gains.max() <= 1:
        return image
    white = np.minimum(255, 255 / gains).round().astype(np.uint8)
    row = np.tile(white, image.shape[1]).reshape(image.shape[1:])
    return np.minimum(image, row)


def dimmed(image: Image, gains: np.ndarray) -> Image:
    """`image` times those of the `gains` that are below 1."""
    if gains.min() >= 1:
        return image
    table = np.arange(256.0)[None, :, None] * np.minimum(gains, 1)
    return np.asarray(cv2.LUT(image, table.round().astype(np.uint8)))


class Settler:
    """Averages frames into a reference photo, once the picture is lit and has stopped changing."""

    def __init__(self, frames: int) -> None:
        self._frames: deque[Image] = deque(maxlen=frames)
        self._thumbnails: deque[np.ndarray] = deque(maxlen=frames)
        self.waiting_for = "images"

    def add(self, image: Image, watched: Image) -> Image | None:
        """The reference, or None while `waiting_for` something in the shrunk mask `watched`."""
        if self._frames and self._frames[-1].shape != image.shape:
            self._frames.clear()
            self._thumbnails.clear()
        self._frames.append(image.copy())
        self._thumbnails.append(_thumbnail(cv2.copyTo(shrunk(image), watched)))
        self.waiting_for = self._obstacle(_thumbnail(watched)[..., 0])
        if self.waiting_for:
            return None
        total = sum((frame.astype(np.uint16) for frame in self._frames), np.uint16(0))
        return np.asarray(np.round(total / len(self._frames)), dtype=np.uint8)

    def _obstacle(self, shares: np.ndarray) -> str:
        """`shares` says how much of each of the thumbnails' cells is watched."""
        counted = shares >= shares.max() / 4
        cells = np.array(self._thumbnails)[:, counted] / shares[counted, None]
        brightness = cells[-1].mean(axis=0).max()
        if brightness < _DARK:
            return "light: the image is black"
        # The median, since something that moves is not a change of exposure.
        drift = np.ptp(np.median(cells - cells[-1], axis=1), axis=0).max() / brightness
        if len(self._frames) != self._frames.maxlen or drift > _BRIGHTNESS_TOLERANCE:
            return "the exposure to settle"
        return "the view to keep still" if np.ptp(cells, axis=0).max() > _MOTION_TOLERANCE else ""


def _thumbnail(image: np.ndarray) -> np.ndarray:
    cells = cv2.resize(image.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(cells)

"""Exposure: waiting until it has settled, and undoing a change of it."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.field import shrunk


@dataclass(frozen=True)
class ExposureTuning:
    """How the exposure is measured, and when it has settled."""

    dark: int = 12  # A darker pixel is mostly noise (grey levels).
    clipped: int = 245  # A pixel this bright may be clipped (grey levels).
    samples: int = 48  # The gain is measured at so many pixels along each side.
    least_usable: float = 0.2  # A smaller share of well-exposed pixels may be just the target.
    thumbnail: tuple[int, int] = (16, 12)  # Frames are compared in so many columns and rows.
    most_drift: float = 0.01  # A settled exposure varies by no more than this share.
    most_motion: float = 8.0  # No cell of a still view varies by more (grey levels).


TUNING = ExposureTuning()


def exposure_gains(image: Image, reference: Image) -> np.ndarray:
    """How much brighter each channel of `image` is, going by the majority of its pixels."""
    rows, columns = (max(1, side // TUNING.samples) for side in image.shape[:2])
    now, then = (np.atleast_3d(each[::rows, ::columns]) for each in (image, reference))
    return np.array(
        [_gain(new.ravel(), old.ravel()) for new, old in zip(now.T, then.T, strict=True)]
    )


def _gain(new: Image, old: Image) -> float:
    ratios = (new + 0.5) / (old + 0.5)
    usable = (old > TUNING.dark) & (old < TUNING.clipped)
    if usable.mean() < TUNING.least_usable:
        return float(np.median(ratios))
    # A clipped pixel gives only a lower bound. The median of all bounds is nearest to all ranges.
    lower = ratios[usable]
    bounds = np.concatenate((lower, np.where(new[usable] < TUNING.clipped, lower, np.inf)))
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
        if brightness < TUNING.dark:
            return "light: the image is black"
        # The median, since something that moves is not a change of exposure.
        drift = np.ptp(np.median(cells - cells[-1], axis=1), axis=0).max() / brightness
        if len(self._frames) != self._frames.maxlen or drift > TUNING.most_drift:
            return "the exposure to settle"
        return "the view to keep still" if np.ptp(cells, axis=0).max() > TUNING.most_motion else ""


def _thumbnail(image: np.ndarray) -> np.ndarray:
    cells = cv2.resize(image.astype(np.float32), TUNING.thumbnail, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(cells)

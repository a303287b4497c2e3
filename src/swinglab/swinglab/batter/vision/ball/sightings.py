"""Find what could be a ball in a still camera's frames, by subtracting their median."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from swinglab.batter.vision.ball.tuning import TUNING
from swinglab.batter.vision.changes.blobs import Blob
from swinglab.batter.vision.detection import Image

_GAP = np.ones((3, 3), np.uint8)


class Frame(NamedTuple):
    """An image that is `step` times smaller than the camera's, taken at `time` (s)."""

    time: float
    image: Image
    step: int

    @classmethod
    def of(cls, time: float, image: Image) -> "Frame":
        step = max(1, min(image.shape[:2]) // TUNING.working_rows)
        if step > 1:
            image = np.asarray(
                cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
            )
        return cls(time, image, step)


class Sighting(NamedTuple):
    """A moving blob's centre, and its width across any blur, in the camera's pixels."""

    time: float
    u: float
    v: float
    diameter: float


def find_sightings(frames: Sequence[Frame]) -> list[list[Sighting]]:
    """The blobs of each of a second or two of frames, which must all have one format."""
    if len(frames) < TUNING.background_frames:
        return [[] for _ in frames]
    picks = np.linspace(0, len(frames) - 1, TUNING.background_frames).round().astype(int)
    background = _smoothed(_median([frames[pick].image for pick in picks]))
    return [_blobs(frame, _changes(_smoothed(frame.image), background)) for frame in frames]


def _median(images: list[Image]) -> Image:
    """By sorting with whole images, which is many times faster than NumPy's."""
    for last in range(len(images) - 1, len(images) // 2 - 1, -1):
        for n in range(last):
            pair = images[n], images[n + 1]
            images[n], images[n + 1] = np.minimum(*pair), np.maximum(*pair)
    return images[len(images) // 2]


def _smoothed(image: Image) -> Image:
    return np.asarray(cv2.blur(image, (3, 3)))


def _changes(now: Image, background: Image) -> Image:
    """1 where something other than a shadow differs from the background."""
    sample = np.s_[::16, ::16]
    exposure = float(np.median((now[sample] + 1.0) / (background[sample] + 1.0)))
    then = background
    if abs(exposure - 1) > 0.01:
        then = np.asarray(cv2.convertScaleAbs(background, alpha=exposure))
    difference = np.maximum.reduce(cv2.split(cv2.absdiff(now, then)))
    noise = float(np.median(difference[sample]))
    changed = difference > max(TUNING.threshold, TUNING.noise_margin * noise)
    where = np.flatnonzero(changed)
    new, old = (image.reshape(changed.size, -1)[where] + np.float32(8) for image in (now, then))
    changed.flat[where[_is_shadow(new / old)]] = False
    return np.asarray(cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _GAP))


def _is_shadow(ratios: np.ndarray) -> np.ndarray:
    """A shadow dims all three channels alike. In grey, so may a ball: that goes unseen."""
    least, most = np.minimum.reduce(tuple(ratios.T)), np.maximum.reduce(tuple(ratios.T))
    dimmed = (least > TUNING.darkest_shadow) & (most < 1)
    return np.asarray(dimmed & (most - least < TUNING.shadow_tint))


def _blobs(frame: Frame, changed: Image) -> list[Sighting]:
    """The most ball-like changes. One that the image's edge cuts has no known centre."""
    rows, columns = changed.shape
    ranked = []
    for contour in cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        blob = Blob(contour)
        if blob.area < TUNING.least_area or blob.touches_edge(rows, columns):
            continue
        across, along = sorted(cv2.minAreaRect(blob.hull)[1])
        if across < TUNING.largest_share * rows and along < TUNING.longest_streak * across:
            moments = cv2.moments(blob.hull)
            u, v = ((moments[m] / moments["m00"] + 0.5) * frame.step - 0.5 for m in ("m10", "m01"))
            roundness = blob.area / moments["m00"] * across / along
            ranked.append((roundness * across, Sighting(frame.time, u, v, across * frame.step)))
    return [sighting for _, sighting in sorted(ranked, reverse=True)[: TUNING.most_in_a_frame]]

"""Find what could be a ball in a still camera's frames, by subtracting their median."""

from collections.abc import Iterator, Sequence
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
    """A moving blob's centre, and its width across any blur, in the camera's pixels.

    A blob that `is_dim` only darkens what is behind it, as a shadow does, and a dark ball in grey.
    """

    time: float
    u: float
    v: float
    diameter: float
    is_dim: bool = False


def find_sightings(frames: Sequence[Frame]) -> list[list[Sighting]]:
    """The blobs of each new picture in a second or two of frames, all of one format."""
    if len(frames) < TUNING.background_frames:
        return [[] for _ in frames]
    picks = np.linspace(0, len(frames) - 1, TUNING.background_frames).round().astype(int)
    background = _smoothed(_median([frames[pick].image for pick in picks]))
    return [_blobs(frame, *_changes(frame.image, background)) for frame in _pictures(frames)]


def _pictures(frames: Sequence[Frame]) -> list[Frame]:
    """The frames that repeat no other, smoothed, and each at the time at which it was filmed."""
    runs: list[dict[int, Frame]] = []
    last, change = None, 0.0
    for number, frame in enumerate(frames):
        frame = frame._replace(image=_smoothed(frame.image))
        is_held = last is not None and frame.time - last.time <= TUNING.longest_hold
        difference = cv2.norm(frame.image, last.image, cv2.NORM_INF) if last else 0.0
        if last and difference < max(
            TUNING.repeat_threshold, is_held * TUNING.repeat_share * change
        ):
            continue
        if not is_held:
            runs.append({})
        runs[-1][number] = last = frame
        change = difference
    period = float(np.median(np.diff([frame.time for frame in frames])))
    return [frame for run in runs for frame in _retimed(run, period)]


def _retimed(numbered: dict[int, Frame], period: float) -> list[Frame]:
    """Spread pictures evenly, if repeats have padded them to a higher rate, as from 25 to 30."""
    numbers, run = list(numbered), list(numbered.values())
    times, count = np.array([frame.time for frame in run]), np.arange(len(run))
    if len(run) < TUNING.least_sightings or np.count_nonzero(np.diff(numbers[1:]) > 1) < 2:
        return run
    # The first picture may have stood for a while, before anything moved.
    even = np.polyval(np.polyfit(count[1:], times[1:], 1), count)
    if np.abs(even - times)[1:].max() > 0.6 * period:
        return run
    even[0] = min(even[0], times[1] - period)
    return [frame._replace(time=float(time)) for frame, time in zip(run, even, strict=True)]


def _median(images: list[Image]) -> Image:
    """By sorting with whole images, which is many times faster than NumPy's."""
    for last in range(len(images) - 1, len(images) // 2 - 1, -1):
        for n in range(last):
            pair = images[n], images[n + 1]
            images[n], images[n + 1] = np.minimum(*pair), np.maximum(*pair)
    return images[len(images) // 2]


def _smoothed(image: Image) -> Image:
    return np.asarray(cv2.blur(image, (3, 3)))


def _changes(now: Image, background: Image) -> tuple[Image, Image]:
    """1 where something differs from the background, and 1 where that is unlike a shadow."""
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
    solid = changed.copy()
    solid.flat[where[_is_shadow(new / old)]] = False
    return _closed(changed), _closed(solid)


def _closed(mask: np.ndarray) -> Image:
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _GAP))


def _is_shadow(ratios: np.ndarray) -> np.ndarray:
    """A shadow dims all three channels alike."""
    least, most = np.minimum.reduce(tuple(ratios.T)), np.maximum.reduce(tuple(ratios.T))
    dimmed = (least > TUNING.darkest_shadow) & (most < 1)
    return np.asarray(dimmed & (most - least < TUNING.shadow_tint))


def _blobs(frame: Frame, changed: Image, solid: Image) -> list[Sighting]:
    """The most ball-like changes, the dim ones last."""
    dim = [(rank, each) for rank, each in _ranked(frame, changed, solid) if each.is_dim]
    ranked = sorted(_ranked(frame, solid), reverse=True) + sorted(dim, reverse=True)
    return [sighting for _, sighting in ranked[: TUNING.most_in_a_frame]]


def _ranked(
    frame: Frame, mask: Image, solid: Image | None = None
) -> Iterator[tuple[float, Sighting]]:
    """Each blob, and how like a ball it is. One that the image's edge cuts has no known centre."""
    rows, columns = mask.shape
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        blob = Blob(contour)
        if blob.area < TUNING.least_area or blob.touches_edge(rows, columns):
            continue
        across, along = sorted(cv2.minAreaRect(blob.hull)[1])
        if across < TUNING.largest_share * rows and along < TUNING.longest_streak * across:
            moments = cv2.moments(blob.hull)
            u, v = ((moments[m] / moments["m00"] + 0.5) * frame.step - 0.5 for m in ("m10", "m01"))
            roundness = blob.area / moments["m00"] * across / along
            left, top, width, height = cv2.boundingRect(contour)
            box = np.s_[top : top + height, left : left + width]
            is_dim = solid is not None and solid[box].sum() < TUNING.most_undimmed * mask[box].sum()
            yield roundness * across, Sighting(frame.time, u, v, across * frame.step, bool(is_dim))

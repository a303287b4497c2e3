"""Find the target by comparing an image with a photo of the empty scene."""

from collections.abc import Sequence

import cv2
import numpy as np

from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.changes.candidates import candidates
from swinglab.batter.vision.changes.comparison import Comparison, Reference
from swinglab.batter.vision.changes.largest import differences, largest_change
from swinglab.batter.vision.detection import Candidate, Detection, Image, Sight
from swinglab.batter.vision.exposure import clipped, dimmed, exposure_gains
from swinglab.batter.vision.field import Field, field_of, shrunk
from swinglab.batter.vision.landmarks import Landmarks
from swinglab.batter.vision.settings import MAX_SIDE, MIN_SIDE, DetectorSettings
from swinglab.batter.vision.tuning import TUNING
from swinglab.errors import InputError

_MOVED = Detection(
    Sight.CAMERA_MOVED, "the camera has moved or is covered: put it back, or take a new reference"
)


class Detector:
    """Finds a target by background subtraction.

    Args:
        reference: A photo of the empty scene, in 8-bit grey or BGR.

    Raises:
        InputError: If the photo has another type, or an unusable size.
    """

    def __init__(self, reference: Image) -> None:
        check_image(reference)
        self._photo = reference.copy()
        small = shrunk(reference)
        self._small_grey = _grey(small)
        self._in_grey = Reference(self._small_grey)
        self._in_colour = Reference(small) if small.ndim == 3 else None
        self._looks_grey = _coloured_share(small) == 0
        self._landmarks = Landmarks(self._small_grey)

    def detect(
        self, image: Image, settings: DetectorSettings | None = None, view: CameraView | None = None
    ) -> Detection:
        """Look for the target in one image.

        Args:
            image: A view from the reference's camera, at the same resolution.
            settings: The method, region, thresholds and height map, or None for the defaults.
            view: A calibrated camera, which then gives heights in place of the height map.

        Returns:
            The target, or why there is none.

        Raises:
            InputError: If the image is unusable, or the region or the view does not fit it.
        """
        settings = settings or DetectorSettings()
        check_image(image)
        if image.shape[:2] != self._photo.shape[:2]:
            change = f"the image is {_format(image)}, but the reference is {_format(self._photo)}"
            return Detection(Sight.FORMAT_CHANGED, f"{change}: take a new reference")
        field = field_of(image.shape[:2], settings, view)
        if settings.method == "largest_change":
            return self._largest_change(image, field, settings)
        return self._new_object(shrunk(image), field, settings)

    def has_shifted(self, image: Image, settings: DetectorSettings, or_gone: bool = False) -> bool:
        """Check whether the camera has moved since the reference, by its landmarks alone.

        `detect` first evens out the light place by place, which can hide a shift of a plain room.

        Args:
            image: A view of the same scene, at any resolution.
            settings: Its `moved_limit` counts.
            or_gone: Whether it also counts that nearly all of the landmarks are gone.

        Returns:
            Whether the landmarks say so; False if they cannot be compared.
        """
        if image.shape[:2] != self._photo.shape[:2]:
            return False
        now, then = _grey(shrunk(image)), self._small_grey
        now = np.asarray(cv2.convertScaleAbs(now, alpha=(then.mean() + 1) / (now.mean() + 1)))
        return self._landmarks.moved(now, then, settings.moved_limit * len(now) / 480, or_gone)

    def _new_object(self, image: Image, field: Field, settings: DetectorSettings) -> Detection:
        colour, reference = _coloured_share(image), self._in_colour
        # A grey reference of a scene that is now full of colour was taken in a grey mode.
        if reference is None or colour == 0 or (self._looks_grey and colour > 0.2):
            image, reference = _grey(image), self._in_grey
        comparison = Comparison(image, reference, field.watched, settings.threshold)
        if comparison.pattern_is_gone() or self._moved(
            *comparison.greys(), comparison.gain, comparison.solid, field, settings
        ):
            return _MOVED
        return verdict(candidates(comparison, field))

    def _largest_change(self, image: Image, field: Field, settings: DetectorSettings) -> Detection:
        photo = self._photo
        if image.ndim != photo.ndim:
            image, photo = _grey(image), _grey(photo)
        left, top, right, bottom = settings.region_in(*image.shape[:2])
        gains = exposure_gains(image[top:bottom, left:right], photo[top:bottom, left:right])
        now, then = (
            dimmed(shrunk(clipped(each, by)), by)
            for each, by in ((image, 1 / gains), (photo, gains))
        )
        changed = differences(now, then, field.watched, settings.threshold)
        if self._moved(_grey(now), _grey(then), gains.mean(), changed, field, settings):
            return _MOVED
        blob = largest_change(changed, now, then, field)
        return verdict([field.candidate(blob.hull)] if blob else [])

    def _moved(
        self,
        now: Image,
        then: Image,
        gain: float,
        changed: np.ndarray,
        field: Field,
        settings: DetectorSettings,
    ) -> bool:
        """Whether the camera is covered or has shifted. The grey images are in the same light."""
        return (
            not TUNING.gains[0] < gain < TUNING.gains[1]
            or cv2.mean(changed.view(np.uint8), field.watched)[0] > TUNING.most_changed
            or self._landmarks.moved(now, then, settings.moved_limit * len(now) / 480)
        )


def verdict(seen: Sequence[Candidate]) -> Detection:
    """The largest of the sure candidates, unless another is nearly as large or none is sure."""
    if not seen:
        return Detection(Sight.NO_TARGET, "no target")
    ranked = tuple(sorted(seen, key=lambda each: (bool(each.doubt), -each.diameter)))
    best, *others = ranked
    if best.doubt:
        message = f"unsure of what is at {best.height:.2f} m: {best.doubt}"
        return Detection(Sight.AMBIGUOUS, message, candidates=ranked)
    if others and not others[0].doubt and others[0].diameter >= TUNING.rival_share * best.diameter:
        message = (
            f"two things could be the target: at {best.height:.2f} m and {others[0].height:.2f} m; "
            "take one away, or narrow the region"
        )
        return Detection(Sight.AMBIGUOUS, message, candidates=ranked)
    message = f"target at {best.height:.3f} m"
    if best.distance is not None:
        message += f", {best.distance:.3f} m away"
    measures = best.pixel, best.height, best.diameter, best.outline
    return Detection(Sight.FOUND, message, *measures, ranked, best.distance)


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


def _coloured_share(image: Image) -> float:
    """The share of pixels whose channels differ by more than a codec's rounding."""
    if image.ndim == 2:
        return 0.0
    blue, green, red = cv2.split(image)
    spread = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green))
    return np.count_nonzero(spread > 3) / spread.size

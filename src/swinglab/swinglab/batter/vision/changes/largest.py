"""The method `largest_change`: undo the exposure, threshold, and take the largest contour."""

import cv2
import numpy as np

from swinglab.batter.vision.changes.blobs import Blob, blobs, grown
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.field import Field
from swinglab.batter.vision.tuning import TUNING

_NEIGHBOURS = np.array([(0, 0), (-2, 0), (2, 0), (0, -2), (0, 2)])


def differences(now: Image, then: Image, watched: Image, threshold: float) -> np.ndarray:
    """Where two equally exposed images differ."""
    channels = cv2.split(cv2.absdiff(cv2.blur(now, (3, 3)), cv2.blur(then, (3, 3))))
    difference = np.maximum.reduce(channels)
    noise = float(np.median(difference[watched > 0][::7]))
    return np.asarray(difference > max(threshold, TUNING.plain_noise_margin * noise))


def largest_change(changed: np.ndarray, now: Image, then: Image, field: Field) -> Blob | None:
    """The body of the largest new thing that the field holds."""
    for blob in blobs(changed):
        if field.holds(blob) and not _has_left(blob, now, then):
            return next(iter(blob.bodies()), blob)
    return None


def _has_left(blob: Blob, now: Image, then: Image) -> bool:
    """Whether this is the trace of something that was there in the reference, and is gone.

    Its outline is then an edge in the reference, and not in the image.
    """
    edge = np.argwhere(blob.filled & ~grown(blob.filled, -1, outside=False))
    around = edge[:, ::-1] + blob.corner + _NEIGHBOURS[:, None]
    u, v = np.clip(around, 0, np.array(now.shape[1::-1]) - 1).transpose(2, 0, 1)
    new, old = (np.ptp(np.atleast_3d(image)[v, u], axis=0).max(axis=1) for image in (now, then))
    return bool(np.mean(old > 1.5 * new) > 0.6)

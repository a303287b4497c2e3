"""The debug image: the sensing region, the candidates' contours and the verdict."""

import cv2
import numpy as np

from swinglab.batter.vision.detection import Detection, Image
from swinglab.batter.vision.settings import DetectorSettings

_GREEN, _MAGENTA, _YELLOW, _WHITE = (0, 200, 0), (255, 0, 255), (0, 220, 255), (255, 255, 255)


def annotated(image: Image, detection: Detection, settings: DetectorSettings) -> Image:
    """A colour copy of `image` with what the detector made of it."""
    picture = np.array(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image)
    rows, columns = picture.shape[:2]
    scale = columns / 640
    line = max(1, round(2 * scale))
    left, top, right, bottom = settings.region or (0, 0, columns, rows)
    cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), _GREEN, line)
    others = [each.outline.round().astype(np.int32) for each in detection.candidates]
    cv2.polylines(picture, others[detection.found :], True, _YELLOW, line, cv2.LINE_AA)
    if detection.outline is not None and detection.pixel is not None:
        outline = detection.outline.round().astype(np.int32)
        cv2.polylines(picture, [outline], True, _MAGENTA, line, cv2.LINE_AA)
        u, v = map(round, detection.pixel)
        cv2.drawMarker(picture, (u, v), _MAGENTA, cv2.MARKER_CROSS, 8 * line, line)
    picture[: round(28 * scale)] //= 3
    verdict = detection.message.partition(":")[0]
    corner = (round(8 * scale), round(20 * scale))
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(
        picture, verdict, corner, font, 0.55 * scale, _WHITE, max(1, line // 2), cv2.LINE_AA
    )
    return picture

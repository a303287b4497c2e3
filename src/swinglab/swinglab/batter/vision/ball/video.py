"""Follow a ball through a video file or a bag, and draw what was found."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from swinglab.arrays import Array
from swinglab.bags.images import image_topic
from swinglab.bags.reading import is_bag, open_bag
from swinglab.batter.vision.ball.arcs import Arc
from swinglab.batter.vision.ball.sightings import Frame, Sighting, find_sightings
from swinglab.batter.vision.ball.tuning import TUNING
from swinglab.batter.vision.camera.encodings import image_from
from swinglab.batter.vision.camera.video_file import require_decodable
from swinglab.batter.vision.detection import Image
from swinglab.errors import InputError

_MAGENTA, _CYAN = (255, 0, 255), (255, 255, 0)


def read_frames(path: Path) -> Iterator[tuple[float, Image]]:
    """Each frame of a video or a bag, with its time (s) from the first."""
    return _bag_frames(path) if is_bag(path) else _video_frames(path)


def _bag_frames(path: Path) -> Iterator[tuple[float, Image]]:
    with open_bag(path) as bag:
        start, last = None, -np.inf
        for stamp, message in bag.messages(image_topic(bag)):
            try:
                image = image_from(message)
            except InputError as error:
                cause = f"the image at {stamp:.3f} s cannot be decoded: {error}"
                raise InputError(f"{path}: {cause}") from None
            if stamp > last:
                start, last = start or stamp, stamp
                colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
                yield stamp - start, np.array(colour)


def _video_frames(path: Path) -> Iterator[tuple[float, Image]]:
    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    require_decodable(path)
    video = cv2.VideoCapture(str(path.resolve()))
    period, time = 1 / max(video.get(cv2.CAP_PROP_FPS), 1.0), None
    try:
        while (image := video.read()[1]) is not None:
            stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time = stamp if time is None or stamp > time else time + period
            yield time, np.asarray(image)
    finally:
        video.release()
    if time is None:
        raise InputError(f"{path} is not a video, or is cut short; use MP4 with H.264")


def video_sightings(path: Path, slowed: float = 1.0) -> list[list[Sighting]]:
    """The blobs of each picture, at the true times of a video that is `slowed` by some factor."""
    sightings, frames = [], []
    for time, image in read_frames(path):
        frames.append(Frame.of(time / slowed, image))
        if len(frames) == 2 * TUNING.stretch:
            sightings += find_sightings(frames[: TUNING.stretch])
            del frames[: TUNING.stretch]
    return sightings + find_sightings(frames)


def flight_picture(path: Path, arc: Arc, curve: Array, slowed: float = 1.0) -> Image:
    """The flight's first frame, with the ball of each later one pasted in and ringed.

    `curve` is the fit, as rows of column and row.
    """
    waiting, picture = list(arc), None
    frames = ((time / slowed, image) for time, image in read_frames(path))
    end = np.inf, np.empty(0, np.uint8)
    for (time, image), (later, _) in itertools.pairwise(itertools.chain(frames, [end])):
        while waiting and waiting[0].time <= (time + later) / 2:
            patch = _ring(np.zeros(image.shape[:2], np.uint8), waiting.pop(0), (1,), cv2.FILLED)
            picture = cv2.copyTo(image, patch, image.copy() if picture is None else picture)
        if not waiting:
            break
    assert picture is not None
    line = max(1, round(len(picture) / 480))
    for sighting in arc:
        _ring(picture, sighting, _MAGENTA, line)
    cv2.polylines(picture, [curve.round().astype(np.int32)], False, _CYAN, line, cv2.LINE_AA)
    return picture


def _ring(image: Image, sighting: Sighting, colour: tuple[int, ...], line: int) -> Image:
    centre = round(sighting.u), round(sighting.v)
    return np.asarray(cv2.circle(image, centre, round(0.75 * sighting.diameter), colour, line))

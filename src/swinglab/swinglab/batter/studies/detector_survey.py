"""Score the detector on generated scenes."""

import dataclasses
import multiprocessing
import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from swinglab.batter.studies.scenes.drawn import drawn_room
from swinglab.batter.studies.scenes.scene import Scene, photographed, some_disturbances
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.detection import Sight
from swinglab.batter.vision.detector import Detector
from swinglab.batter.vision.settings import Method
from swinglab.lifetime import become_worker

WIDE_LENS = Lens((640, 480), (450.0, 450.0), (312.0, 245.0), (-0.35, 0.11, 0.001, 0.0, 0.0))
"""A webcam's, with strong barrel distortion."""
RENDERED_EVERY = 5
TOLERANCE = 0.01
"""How far off a right height may be (m)."""


@dataclass(frozen=True)
class SceneScore:
    """What the detector made of one scene.

    Args:
        disturbances: What had changed since the reference, besides noise and exposure.
        rendered: Whether MuJoCo rendered it, for a tilted camera.
        full: The verdict with the target in view.
        error: The found less the true height (m), or None if no target was found.
        empty: The verdict without the target.
        knocked: The verdict without it, after a knock to the camera.
        cpu_time: That of the frame with the target (s).
        peer_time: That of OpenCV's MOG2 background subtractor on the same frame (s).
    """

    disturbances: frozenset[str]
    rendered: bool
    full: Sight
    error: float | None
    empty: Sight
    knocked: Sight
    cpu_time: float
    peer_time: float

    @property
    def right(self) -> bool:
        """Whether the target was found at its height, and none without it."""
        near = self.error is not None and abs(self.error) <= TOLERANCE
        return near and self.empty is not Sight.FOUND


def survey(
    seeds: Iterable[int], lens: Lens = WIDE_LENS, method: Method = "new_object"
) -> Iterator[SceneScore]:
    """Try the detector on random scenes. Every fifth is rendered, which needs MuJoCo and OSMesa.

    Args:
        seeds: One for each scene.
        lens: That of the rendered scenes' camera.
        method: The detector's method, "new_object" or "largest_change".

    Returns:
        Each scene's score as it is done, with its `error` (m) and whether it was `right`.
    """
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, context, initializer=_prepare_worker)
    try:
        yield from pool.map(partial(_score, lens=lens, method=method), seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def make_scene(seed: int, lens: Lens = WIDE_LENS) -> Scene:
    """A rendered scene for every fifth seed, and a drawn one for the others."""
    rng = np.random.default_rng([seed, 1])
    disturbances = some_disturbances(rng)
    if seed % RENDERED_EVERY:
        return photographed(rng, drawn_room(rng, disturbances), disturbances)
    from swinglab.batter.studies.scenes.rendered import rendered_room  # needs MUJOCO_GL

    with rendered_room(rng, disturbances, lens) as room:
        return photographed(rng, room, disturbances)


def _prepare_worker() -> None:
    become_worker()
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    os.environ.setdefault("LP_NUM_THREADS", "0")  # or Mesa's threads count as the detector's time
    cv2.setNumThreads(1)


def _score(seed: int, lens: Lens, method: Method) -> SceneScore:
    scene = make_scene(seed, lens)
    room = scene.room
    settings = dataclasses.replace(room.settings, method=method)
    detect = partial(Detector(scene.reference).detect, settings=settings, view=room.view)
    peer = cv2.createBackgroundSubtractorMOG2()
    peer.apply(scene.reference)
    empty, knocked = detect(scene.empty).sight, detect(scene.knocked).sight
    start = time.process_time()
    seen = detect(scene.full)
    middle = time.process_time()
    peer.apply(scene.full)
    times = middle - start, time.process_time() - middle
    error = None if seen.height is None else seen.height - room.height
    return SceneScore(
        scene.disturbances, bool(room.view), seen.sight, error, empty, knocked, *times
    )

"""Score the detector on generated scenes."""

import colorsys
import time
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from swinglab.batter.vision.backdrops import Light, backdrop
from swinglab.batter.vision.detection import Image, Sight
from swinglab.batter.vision.detector import Detector
from swinglab.batter.vision.settings import DetectorSettings

_ROWS, _COLUMNS = 480, 640
_SETTINGS = DetectorSettings(region=(200, 30, 440, 450))
_CORNERS = (3, 4, 6, 40)


@dataclass(frozen=True)
class SceneScore:
    """What the detector made of one scene: with a target, without it, and after a knock."""

    error: float | None
    """Found less true height, in metres; None if no target was found."""
    empty: Sight
    knocked: Sight
    cpu_time: float
    """Seconds for the frame with the target."""


def score_scene(seed: int) -> SceneScore:
    """Try one scene, with noise, a change of exposure and often a large thing outside the region.

    The reference is a single noisy frame, and the target's colour is drawn without regard to
    what is behind it.
    """
    rng = np.random.default_rng([seed, 1])
    background = backdrop(seed, _ROWS, _COLUMNS)
    noise = rng.uniform(1, 10)
    detector = Detector(_photo(rng, background, 1.0, noise))
    scene = _with_bystander(rng, background) if rng.random() < 0.7 else background
    height = rng.uniform(0.5, 1.5)
    full, empty, knocked = (
        _photo(rng, view, rng.uniform(0.7, 1.3), noise)
        for view in (_with_target(rng, scene, height), scene, _knocked(rng, background))
    )
    start = time.process_time()
    found = detector.detect(full, _SETTINGS).height
    cpu_time = time.process_time() - start
    return SceneScore(
        None if found is None else found - height,
        detector.detect(empty, _SETTINGS).sight,
        detector.detect(knocked, _SETTINGS).sight,
        cpu_time,
    )


def _photo(rng: Generator, scene: Light, exposure: float, noise: float) -> Image:
    cv2.setRNGSeed(int(rng.integers(2**31)))
    grain = np.empty(scene.size, np.int16)
    cv2.randn(grain, np.zeros(1), np.array([noise]))
    return np.asarray(
        cv2.addWeighted(scene, exposure, grain.reshape(scene.shape), 1, 0, dtype=cv2.CV_8U)
    )


def _with_target(rng: Generator, scene: Light, height: float) -> Light:
    """A regular polygon or a disc, 10 to 25 cm across, in a strong colour."""
    view = _SETTINGS.height_map
    centre = np.array([rng.uniform(240, 400), view.row(height, _ROWS)])
    radius = rng.uniform(0.05, 0.125) / view.pixel_size(_ROWS)
    corners = rng.choice(_CORNERS)
    angles = 2 * np.pi * (np.arange(corners) / corners + rng.random())
    outline = centre + radius * np.column_stack((np.cos(angles), np.sin(angles)))
    shade = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.7, 1), rng.uniform(140, 255))
    points = (16 * outline).round().astype(np.int32)
    return np.asarray(cv2.fillConvexPoly(scene.copy(), points, shade, cv2.LINE_8, 4))


def _with_bystander(rng: Generator, scene: Light) -> Light:
    """Something larger than any target, on one side of the region."""
    centre = (int(rng.choice((100, 540))), int(rng.integers(100, 380)))
    axes = (int(rng.integers(60, 95)), int(rng.integers(90, 240)))
    colour = rng.uniform(0, 255, 3).tolist()
    return np.asarray(cv2.ellipse(scene.copy(), centre, axes, 0, 0, 360, colour, -1))


def _knocked(rng: Generator, scene: Light) -> Light:
    """The view after a knock that spoils heights by 1 to 20 cm."""
    motion = cv2.getRotationMatrix2D((_COLUMNS / 2, _ROWS / 2), rng.normal(0, 1), 1)
    motion[:, 2] += rng.normal(0, 10), rng.choice((-3, 3)) * 20 ** rng.random()
    size = (_COLUMNS, _ROWS)
    return np.asarray(cv2.warpAffine(scene, motion, size, borderMode=cv2.BORDER_REFLECT))

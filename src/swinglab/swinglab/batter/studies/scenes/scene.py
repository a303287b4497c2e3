"""What drawn and rendered rooms share: the disturbances, the target's colour and the sensor."""

import colorsys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.settings import DetectorSettings

CHANCES = {
    "shadow": 0.5,
    "lamp": 0.35,
    "uneven light": 0.35,
    "tone curve": 0.3,
    "grey": 0.15,
    "passer-by": 0.3,
    "hand": 0.3,
}
"""How likely a scene is to have each disturbance."""
SKINS = ((150, 175, 225), (105, 140, 195), (55, 80, 125))

_LEAST_CONTRAST = 20
_COLOURS_TRIED = 12


@dataclass(frozen=True)
class Room:
    """A room's light as it reaches the sensor, in BGR levels that may exceed 255.

    Args:
        before: The room as the reference sees it.
        empty: The room after the disturbances.
        with_target: Gives the same with a target of a BGR colour.
        height: That of the target's centre (m).
        settings: What the detector is told.
        view: The camera's calibration, if it has one.
    """

    before: np.ndarray
    empty: np.ndarray
    with_target: Callable[[Sequence[float]], np.ndarray]
    height: float
    settings: DetectorSettings
    view: CameraView | None = None


@dataclass(frozen=True)
class Scene:
    """Photos of a room: before its disturbances, after them, with a target, and after a knock."""

    room: Room
    disturbances: frozenset[str]
    reference: Image
    empty: Image
    full: Image
    knocked: Image


def some_disturbances(rng: Generator) -> frozenset[str]:
    """One disturbance or more."""
    drawn = frozenset(name for name, chance in CHANCES.items() if rng.random() < chance)
    return drawn or some_disturbances(rng)


def photographed(rng: Generator, room: Room, disturbances: frozenset[str]) -> Scene:
    """Take each photo as a single frame, with noise and its own exposure and white balance."""
    noise = rng.uniform(1, 8)
    curve = _tone_curve(rng) if "tone curve" in disturbances else None
    grey = "grey" in disturbances

    def photo(light: np.ndarray, later: bool = True) -> Image:
        gains = rng.uniform(0.7, 1.3) * rng.uniform(0.95, 1.05, 3) if later else 1.0
        grain = noise * rng.standard_normal(light.shape, np.float32)
        image = np.clip(light * np.float32(gains) + grain, 0, 255).round().astype(np.uint8)
        if later and curve is not None:
            image = cv2.LUT(image, curve)
        return cv2.cvtColor(_grey(image), cv2.COLOR_GRAY2BGR) if later and grey else image

    full = _seen_in_grey(rng, room) if grey else room.with_target(_colour(rng))
    later = (photo(light) for light in (room.empty, full, _knocked(rng, room.empty)))
    return Scene(room, disturbances, photo(room.before, later=False), *later)


def _colour(rng: Generator) -> Sequence[float]:
    """A strong colour, without regard to what is behind the target."""
    return colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.7, 1), rng.uniform(140, 255))


def _seen_in_grey(rng: Generator, room: Room) -> np.ndarray:
    """The room with a target of which nine tenths stand out in grey, or as much as can be had."""
    white, black, empty = (
        _grey(np.minimum(light, 255))
        for light in (room.with_target((255,) * 3), room.with_target((0,) * 3), room.empty)
    )
    target = white - black > 0.5 * (white - black).max()
    tried = []
    for _ in range(_COLOURS_TRIED):
        full = room.with_target(_colour(rng))
        share = np.mean(np.abs(_grey(np.minimum(full, 255)) - empty)[target] > _LEAST_CONTRAST)
        if share >= 0.9:
            return full
        tried.append((share, full))
    return max(tried, key=lambda each: each[0])[1]


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _tone_curve(rng: Generator) -> Image:
    """A gamma of 0.65 to 1.5, with more or less contrast in the middle tones."""
    levels = np.linspace(0, 1, 256) ** (1.5 ** rng.uniform(-1, 1))
    levels -= rng.uniform(-0.05, 0.05) * np.sin(2 * np.pi * levels)
    return np.asarray((255 * levels).round(), np.uint8)


def _knocked(rng: Generator, light: np.ndarray) -> np.ndarray:
    """The view after a knock of 3 to 60 pixels."""
    rows, columns = light.shape[:2]
    motion = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.normal(0, 1), 1)
    motion[:, 2] += rng.normal(0, 10), rng.choice((-3, 3)) * 20 ** rng.random()
    return cv2.warpAffine(light, motion, (columns, rows), borderMode=cv2.BORDER_REFLECT)

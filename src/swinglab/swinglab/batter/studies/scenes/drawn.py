"""Flat rooms, drawn with OpenCV and seen square on."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from swinglab.batter.simulation.backdrops import backdrop
from swinglab.batter.studies.scenes.scene import SKINS, Room
from swinglab.batter.vision.settings import DetectorSettings, HeightMap

_ROWS, _COLUMNS = 480, 640
_REGIONS = ((), (200, 30, 440, 450))
_CORNERS = (3, 4, 6, 40)
_V, _U = np.indices((_ROWS, _COLUMNS), np.float32)[..., None]


def drawn_room(rng: Generator, disturbances: frozenset[str]) -> Room:
    """A room whose target is a regular polygon or a disc, 10 to 25 cm across.

    Some targets have white rings, and some a stand. Shadows and lamps fall anywhere, and on the
    target too. People keep clear of it.
    """
    scale, height = HeightMap(), rng.uniform(0.5, 1.5)
    centre = np.array([rng.uniform(240, 400), scale.row(height, _ROWS)])
    radius = rng.uniform(0.05, 0.125) / scale.pixel_size(_ROWS)
    corners = rng.choice(_CORNERS)
    angles = 2 * np.pi * (np.arange(corners) / corners + rng.random())
    spokes = radius * np.column_stack((np.cos(angles), np.sin(angles)))
    ringed, standing = rng.random(2) < (0.2, 0.3)

    before = backdrop(int(rng.integers(2**31)), _ROWS, _COLUMNS).astype(np.float32)
    things, behind = before.copy(), np.ones_like(before)
    light = _light(rng, disturbances)
    if "shadow" in disturbances:
        behind = _shadow(rng, centre + rng.uniform(-1.5, 1.5, 2) * radius + spokes)
    if "passer-by" in disturbances:
        _draw_person(rng, things, centre[0], radius)
    if "hand" in disturbances:
        _draw_hand(rng, things)

    def with_target(colour: Sequence[float]) -> np.ndarray:
        image = things * behind
        if standing:
            _limb(image, centre, (centre[0], _ROWS), 3, (60, 60, 60))
        rings = ((1, colour), (0.66, (240,) * 3), (0.33, colour))
        for share, shade in rings if ringed else rings[:1]:
            _polygon(image, centre + share * spokes, shade)
        return _focused(image * light)

    settings = DetectorSettings(region=_REGIONS[rng.integers(2)])
    return Room(_focused(before), _focused(things * light), with_target, height, settings)


def _focused(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 0.6)


def _light(rng: Generator, disturbances: frozenset[str]) -> np.ndarray:
    """How many times brighter each pixel has become."""
    light = np.ones((_ROWS, _COLUMNS, 3), np.float32)
    if "uneven light" in disturbances:
        light *= 1 + rng.uniform(-0.6, 0.6) * (_U / _COLUMNS - 0.5)
        light *= 1 + rng.uniform(-0.4, 0.4) * (_V / _ROWS - 0.5)
    if "lamp" in disturbances:
        u, v, width = rng.uniform((100, 60, 25), (540, 420, 110)).tolist()
        beam = np.exp(-((((_U - u) ** 2 + (_V - v) ** 2) / (2 * width**2)) ** rng.uniform(1, 2)))
        warmth = np.array([rng.uniform(0.4, 1), rng.uniform(0.8, 1), 1], np.float32)
        light *= 1 + rng.uniform(0.15, 0.7) * warmth * beam
    if "shadow" in disturbances:  # of something out of view
        axes = rng.uniform(15, 90, 2).astype(int).tolist()
        middle = rng.uniform((100, 60), (540, 420)).astype(int).tolist()
        light *= _shadow(rng, cv2.ellipse2Poly(middle, axes, int(rng.integers(180)), 0, 360, 10))
    return light


def _shadow(rng: Generator, outline: np.ndarray) -> np.ndarray:
    """15% to 45% darker and a little blue, with an edge blurred by 1.5 to 10 pixels."""
    shape = np.zeros((_ROWS, _COLUMNS), np.float32)
    _polygon(shape, outline, (1,))
    shape = cv2.GaussianBlur(shape, (0, 0), rng.uniform(1.5, 10))[..., None]
    return 1 - rng.uniform(0.15, 0.45) * np.array([rng.uniform(0.85, 1), 1, 1], np.float32) * shape


def _draw_person(rng: Generator, image: np.ndarray, target: float, radius: float) -> None:
    """Someone near, who is cut off by the image, or far off and whole."""
    tall = rng.uniform(260, 560)
    side = rng.choice((-1, 1))
    head = np.array(
        [target + side * (radius + 0.2 * tall + rng.uniform(15, 150)), rng.uniform(60, 180)]
    )
    skin, (shirt, trousers) = (
        rng.choice(SKINS),
        rng.uniform(20, 230, (2, 1)) + rng.normal(0, 30, (2, 3)),
    )

    def limb(
        start: tuple[float, float], end: tuple[float, float], width: float, colour: np.ndarray
    ) -> None:
        first, last = head + tall * np.array([start, end])
        _limb(image, first, last, width * tall, np.clip(colour, 0, 255))

    for sign in (-1, 1):
        limb((0.04 * sign, 0.47), (rng.uniform(0.03, 0.14) * sign, 0.9), 0.08, trousers)
        wrist = (rng.uniform(0.11, 0.17) * sign, 0.42)
        limb((0.09 * sign, 0.15), wrist, 0.05, shirt)
        limb(wrist, (wrist[0], 0.46), 0.045, skin)
    limb((0, 0), (0, 0.12), 0.06, skin)
    limb((0, -0.01), (0, 0.01), 0.11, skin)
    limb((0, 0.19), (0, 0.4), 0.2, shirt)


def _draw_hand(rng: Generator, image: np.ndarray) -> None:
    side = rng.choice((-1, 1))
    elbow = np.array([_COLUMNS / 2 + side * (_COLUMNS / 2 + 20), rng.uniform(60, 420)])
    palm = np.add(elbow, (-side * rng.uniform(30, 150), rng.uniform(-50, 50)))
    skin, size = rng.choice(SKINS), rng.uniform(25, 50)
    _limb(image, elbow, palm, 0.7 * size, skin)
    _limb(image, palm, palm, size, skin)
    for angle in np.linspace(-0.9, 0.9, 5):
        _limb(
            image,
            palm,
            palm + size * np.array([-side * np.cos(angle), np.sin(angle)]),
            size / 5,
            skin,
        )


def _limb(
    image: np.ndarray, start: ArrayLike, end: ArrayLike, width: float, colour: ArrayLike
) -> None:
    ends = np.round([start, end]).astype(int).tolist()
    cv2.line(image, ends[0], ends[1], np.asarray(colour, float).tolist(), round(width))


def _polygon(image: np.ndarray, outline: np.ndarray, colour: Sequence[float]) -> None:
    cv2.fillConvexPoly(image, (16 * outline).round().astype(np.int32), colour, cv2.LINE_8, 4)

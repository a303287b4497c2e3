"""Generated backgrounds for the simulated camera and for testing the detector."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Light = NDArray[np.int16]
"""A scene in grey levels, which may be brighter than a sensor's 255."""

_Painter = Callable[[Generator, int, int], np.ndarray]


def backdrop(seed: int, rows: int, columns: int) -> Light:
    """A background under uneven light. Successive seeds go through all the kinds."""
    rng = np.random.default_rng(seed)
    paint = _PAINTERS[seed % len(_PAINTERS)](rng, rows, columns)
    light = 1 + 0.08 * _clouds(rng, rows, columns, 3, 1)
    lit = cv2.GaussianBlur(paint.astype(np.float32) * light, (0, 0), 0.8)
    return np.asarray(np.maximum(lit, 0), dtype=np.int16)


def _colour(rng: Generator, low: float = 50, high: float = 210) -> list[float]:
    return list(np.clip(rng.uniform(low, high) + rng.normal(0, 18, 3), 0, 255))


def _clouds(rng: Generator, rows: int, columns: int, cells: int, channels: int) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells, channels), dtype=np.float32)
    return np.atleast_3d(cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC))


def _wall(rng: Generator, rows: int, columns: int) -> np.ndarray:
    return np.full((rows, columns, 3), np.round(_colour(rng)), np.uint8)


def _bricks(rng: Generator, rows: int, columns: int) -> np.ndarray:
    image = _wall(rng, rows, columns)
    height = max(6, round(rows * rng.uniform(0.05, 0.1)))
    brick = np.array(_colour(rng, 110, 190))
    for course, top in enumerate(range(0, rows, height)):
        for left in range(-height * (course % 2), columns, 2 * height):
            corner = (left + 2 * height - 3, top + height - 3)
            cv2.rectangle(image, (left, top), corner, list(brick + rng.normal(0, 7)), -1)
    return image


def _clutter(rng: Generator, rows: int, columns: int) -> np.ndarray:
    image = _wall(rng, rows, columns)
    for _ in range(rng.integers(10, 60)):
        corner = rng.uniform(-0.1, 1, 2) * (columns, rows)
        box = np.array([*corner, *rng.uniform(0.02, 0.3, 2) * rows], dtype=int)
        cv2.rectangle(image, box.tolist(), _colour(rng, 20, 240), -1)
    return image


def _foliage(rng: Generator, rows: int, columns: int) -> np.ndarray:
    octaves = sum(_clouds(rng, rows, columns, cells, 1) for cells in (6, 24, 96))
    return np.asarray(
        _wall(rng, rows, columns) + 14 * octaves + 10 * _clouds(rng, rows, columns, 12, 3)
    )


def _blinds(rng: Generator, rows: int, columns: int) -> np.ndarray:
    phase = np.arange(rows)[:, None, None] / (rows * rng.uniform(0.02, 0.1))
    return np.asarray(_wall(rng, rows, columns) + rng.uniform(15, 45) * np.sign(phase % 1 - 0.5))


def _window(rng: Generator, rows: int, columns: int) -> np.ndarray:
    """A room with a window that is too bright for the sensor."""
    image = _clutter(rng, rows, columns).astype(np.float32)
    left, top = (rng.uniform(0, 0.6, 2) * (columns, rows)).astype(int)
    image[top : top + rows // 3, left : left + columns // 3] = 330
    return image


_PAINTERS: tuple[_Painter, ...] = (_bricks, _wall, _clutter, _foliage, _blinds, _window)

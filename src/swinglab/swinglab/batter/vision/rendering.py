"""The simulated camera: a target before a backdrop, seen through a noisy sensor."""

import cv2
import numpy as np

from swinglab.batter.vision.backdrops import backdrop
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.settings import SimulatedCameraSettings

_RINGS = ((1.0, (35, 35, 215)), (0.66, (240, 240, 240)), (0.33, (35, 35, 215)))
_SUBPIXEL_BITS = 4


class SimulatedCamera:
    """Renders the target's plane, square on."""

    def __init__(self, settings: SimulatedCameraSettings) -> None:
        columns, rows = settings.resolution
        self._view = settings.view
        self._backdrop = self._scene = backdrop(settings.backdrop, rows, columns)
        self._rng = np.random.default_rng(settings.backdrop)
        # Drawing fresh noise would cost more than all else, so frames cut theirs from one store.
        store = self._rng.normal(0, settings.pixel_noise, 2 * self._backdrop.size)
        self._noise = store.round().astype(np.int16)

    def place_target(self, height: float, diameter: float) -> None:
        rows, columns = self._backdrop.shape[:2]
        self._scene = self._backdrop.copy()
        centre = np.array([(columns - 1) / 2, self._view.row(height, rows)])
        radius = diameter / 2 / self._view.pixel_size(rows)
        unit = 1 << _SUBPIXEL_BITS
        place = (centre * unit).round().astype(int).tolist()
        for share, colour in _RINGS:
            size = round(radius * share * unit)
            cv2.circle(self._scene, place, size, colour, -1, cv2.LINE_8, _SUBPIXEL_BITS)

    def remove_target(self) -> None:
        self._scene = self._backdrop

    def frame(self, exposure: float = 1.0) -> Image:
        start = self._rng.integers(self._scene.size)
        noise = self._noise[start : start + self._scene.size].reshape(self._scene.shape)
        return np.asarray(cv2.addWeighted(self._scene, exposure, noise, 1, 0, dtype=cv2.CV_8U))

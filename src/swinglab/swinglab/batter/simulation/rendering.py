"""The simulated camera: a target before a backdrop, seen through a noisy sensor."""

import cv2
import numpy as np

from swinglab.arrays import Array
from swinglab.batter.simulation.backdrops import Light, backdrop
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.simulation.room import Motion, Room
from swinglab.batter.vision.detection import Image

_RINGS = ((1.0, (35, 35, 215)), (0.66, (240, 240, 240)), (0.33, (35, 35, 215)))
_SUBPIXEL_BITS = 4


class SimulatedCamera:
    """Renders the room from the camera's pose or, without one, the target's plane square on."""

    def __init__(self, settings: SimulatedCameraSettings) -> None:
        columns, rows = settings.resolution
        self._settings = settings
        self._room = Room(settings) if settings.camera_pose else None
        self._empty = self._room.empty if self._room else backdrop(settings.backdrop, rows, columns)
        self._scene = self._empty
        self._target: tuple[Array, float] | None = None
        self._rng = np.random.default_rng(settings.backdrop)
        # Drawing fresh noise would cost more than all else, so frames cut theirs from one store.
        store = self._rng.normal(0, settings.pixel_noise, 2 * self._empty.size)
        self._noise = store.round().astype(np.int16)

    def place_target(self, height: float, diameter: float, distance: float | None = None) -> None:
        """Only a posed camera shows a `distance` other than the rig's."""
        self._scene = self._empty.copy()
        if self._room:
            point = np.array([distance or self._settings.rig.target_distance, 0, height])
            self._room.cast_shadow(self._scene, point[None], diameter / 2)
            self._target = self._room.disc(point, diameter / 2)
        else:
            (columns, rows), view = self._settings.resolution, self._settings.view
            centre = np.array([(columns - 1) / 2, view.row(height, rows)])
            self._target = centre, diameter / 2 / view.pixel_size(rows)

    def remove_target(self) -> None:
        self._scene, self._target = self._empty, None

    def frame(self, exposure: float = 1.0, motion: Motion | None = None) -> Image:
        """Only a posed camera sees the motion. The target hides the ball."""
        scene = self._scene.copy()
        if self._room:
            self._room.draw(scene, motion or Motion())
        if self._target and self._target[1]:
            _draw_target(scene, *self._target)
        start = self._rng.integers(scene.size)
        noise = self._noise[start : start + scene.size].reshape(scene.shape)
        return np.asarray(cv2.addWeighted(scene, exposure, noise, 1, 0, dtype=cv2.CV_8U))


def _draw_target(scene: Light, centre: Array, radius: float) -> None:
    unit = 1 << _SUBPIXEL_BITS
    place = (centre * unit).round().astype(int).tolist()
    for share, colour in _RINGS:
        size = round(radius * share * unit)
        cv2.circle(scene, place, size, colour, -1, cv2.LINE_8, _SUBPIXEL_BITS)

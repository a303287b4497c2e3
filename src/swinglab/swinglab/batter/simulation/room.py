"""A room with the batter in it, in perspective, for the simulated camera."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from swinglab.arrays import Array
from swinglab.batter.model.rig import Pair
from swinglab.batter.simulation.backdrops import Light, backdrop
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.camera.view import CameraView

_BALL, _STAND = (60, 225, 200), (70, 70, 70)
_LINKS = ((170, 90, 30), (40, 130, 230))
_SHADOW = 0.35
"""The share of the light that a shadow takes."""
_BLUR_SAMPLES = 7
_GRID = 8
"""Rays are found for every so many pixels, and interpolated between."""


class Motion(NamedTuple):
    """The joints' angles, and the ball's place and velocity unless it is gone."""

    angles: Pair = (0.0, 0.0)
    ball: tuple[float, float, float, float] | None = None


def simulated_lens(settings: SimulatedCameraSettings) -> Lens:
    columns, rows = settings.resolution
    focal = columns / 2 / math.tan(settings.field_of_view / 2)
    distortion = (-settings.barrel, settings.barrel**2, 0.0, 0.0, 0.0)
    return Lens((columns, rows), (focal, focal), ((columns - 1) / 2, (rows - 1) / 2), distortion)


class Room:
    """A floor, a wall behind the flight and one behind the target, lit from the camera's side."""

    def __init__(self, settings: SimulatedCameraSettings) -> None:
        self._settings, self._rig = settings, settings.rig
        size = self._rig.target_distance
        pose = tuple(np.add(settings.camera_pose, settings.pose_error))
        self._view = CameraView(simulated_lens(settings), pose, size)
        away = -math.copysign(1, pose[1])
        self._walls = np.array([self._rig.distances[1] + size / 4, away * size / 5, 0.0])
        self._light = np.array([0.25, away * 0.8, -0.5])
        self.empty = self._paint_walls()
        stand = self._view.pixels([(-0.05, 0, 0), (-0.05, 0, self._rig.shoulder_height)])
        self._bar(self.empty, stand, 0.04, _STAND)

    def disc(self, point: Array, radius: float) -> tuple[Array, float]:
        """The centre and radius in pixels of a ball at a point."""
        centre, top = self._view.pixels([point, point - radius * self._view.axes[:, 1]])
        return centre, float(np.linalg.norm(top - centre)) if self._is_in_view(point) else 0.0

    def cast_shadow(self, scene: Light, points: Array, radius: float) -> None:
        """Draw the shadow of a ball that passes through rows of `points` during the exposure."""
        distances = self._to_walls(points, self._light)[0]
        self._streak(scene, points + distances[:, None] * self._light, radius, (0, 0, 0), _SHADOW)

    def draw(self, scene: Light, motion: Motion) -> None:
        """Add the arm, and the ball with its blur and its shadow."""
        rig = self._rig
        if motion.ball:
            x, height, forward, upward = motion.ball
            times = np.linspace(-0.5, 0.5, _BLUR_SAMPLES) * self._settings.shutter_time
            points = np.outer(times, (forward, 0, upward)) + np.array([x, 0, height])
            self.cast_shadow(scene, points, rig.ball.radius)
            self._streak(scene, points, rig.ball.radius, _BALL, 1.0)
        joints = self._view.pixels(np.insert(rig.places(motion.angles), 1, 0.0, axis=1))
        for n, (link, colour) in enumerate(zip(rig.links, _LINKS, strict=True)):
            self._bar(scene, joints[n : n + 2], max(link.thickness, 0.02), colour)

    def _is_in_view(self, point: Array) -> bool:
        """Or near it. The lens's polynomial means nothing far outside."""
        right, down, ahead = (point - self._view.position) @ self._view.axes
        return bool(
            math.hypot(right, down) < 2 * math.tan(self._settings.field_of_view / 2) * ahead
        )

    def _to_walls(self, origins: Array, rays: Array) -> tuple[Array, np.ndarray]:
        """How far rays go, in their own lengths, and the axis of the wall that they meet."""
        distances = (self._walls - origins) / np.where(rays, rays, 1e-9)
        distances = np.where(distances > 0, distances, 1e3)
        return distances.min(axis=-1), distances.argmin(axis=-1)

    def _paint_walls(self) -> Light:
        columns, rows = size = self._settings.resolution
        grid = np.meshgrid(*(np.linspace(-0.5, n - 0.5, 2 * (n // _GRID) + 1)[1::2] for n in size))
        coarse = self._view.rays(np.dstack(grid)).reshape(*grid[0].shape, 3)
        rays = np.asarray(cv2.resize(coarse, size), float)
        distances, walls = self._to_walls(self._view.position, rays)
        x, y, z = np.moveaxis(self._view.position + distances[..., None] * rays, 2, 0)
        scale = columns / self._walls[0] / 1.5
        u, v = np.where(walls == 0, y, x) * scale, np.where(walls == 2, y, -z) * scale + rows
        paper = backdrop(self._settings.backdrop, rows, columns)
        place = np.dstack((u, v)).astype(np.float32)
        image = cv2.remap(paper, place, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]
        return np.asarray(image * np.array([0.85, 1.0, 0.7])[walls][..., None], np.int16)

    def _bar(self, scene: Light, ends: Array, width: float, colour: tuple[int, ...]) -> None:
        if radius := self.disc(np.array([0, 0, self._rig.shoulder_height]), width / 2)[1]:
            start, end = np.clip(ends, -1e4, 1e4).round().astype(int).tolist()
            cv2.line(scene, start, end, colour, max(1, round(2 * radius)))

    def _streak(
        self, scene: Light, points: Array, radius: float, colour: tuple[int, ...], opacity: float
    ) -> None:
        if not (size := self.disc(points[len(points) // 2], radius)[1]):
            return
        centres = self._view.pixels(points)
        limits = self._settings.resolution
        left, top = np.clip(centres.min(axis=0) - size - 1, 0, limits).astype(int)
        right, bottom = np.clip(centres.max(axis=0) + size + 2, 0, limits).astype(int)
        v, u = np.ogrid[top:bottom, left:right]
        distances = np.hypot(u[..., None] - centres[:, 0], v[..., None] - centres[:, 1])
        cover = opacity * np.clip(size + 0.5 - distances, 0, 1).mean(axis=2, keepdims=True)
        patch = scene[top:bottom, left:right]
        patch[:] = patch + cover * (colour - patch)

"""What a calibrated camera sees from where it stands.

Points are in base_link: x points at the target, y to the left and z up from the floor. The ball
flies in the plane y = 0, and the target's centre is in that plane too.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.batter.vision.camera.lens import Lens

OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""The optical frame's axes as columns, in a frame whose x looks forward and whose z is up."""
_LEAST_SLANT = 0.7
"""The tangent of 35°, the least angle between a target's ray and the ball's plane that gives x."""


def optical_axes(pose: Sequence[float]) -> Array:
    """Find how a camera's optical frame is turned.

    Args:
        pose: The camera's pose, as `CameraView` takes it.

    Returns:
        That frame's axes in base_link, as columns.
    """
    return np.asarray(Rotation.from_euler("xyz", pose[3:]).as_matrix() @ OPTICAL_AXES)


@dataclass(frozen=True)
class CameraView:
    """A calibrated camera at a known place, which turns pixels into heights.

    Args:
        lens: Its calibration, at the images' resolution.
        pose: Its x, y and z (m), and roll, pitch and yaw (rad). With no turn it looks along x, and
            a positive pitch looks down.
        target_distance: The x of the target (m).
        distances: The least and the greatest x at which it may stand instead (m), or None.
    """

    lens: Lens
    pose: tuple[float, ...]
    target_distance: float
    distances: tuple[float, float] | None = None

    @property
    def sees_distance(self) -> bool:
        """Whether it stands far enough to the side to tell where among `distances` a target is."""
        x, y = self.pose[:2]
        return bool(self.distances and abs(y) >= _LEAST_SLANT * abs(self.target_distance - x) and y)

    @functools.cached_property
    def position(self) -> Array:
        """The lens's place (m)."""
        return np.array(self.pose[:3])

    @functools.cached_property
    def axes(self) -> Array:
        """The optical frame's axes, as columns."""
        return optical_axes(self.pose)

    def pixels(self, points: ArrayLike) -> Array:
        """Find where points appear.

        Args:
            points: Rows of x, y and z (m).

        Returns:
            Rows of column and row (px).
        """
        return self.lens.pixels((np.asarray(points) - self.position) @ self.axes)

    def rays(self, pixels: ArrayLike) -> Array:
        """Find the directions that pixels see.

        Args:
            pixels: Rows of column and row (px).

        Returns:
            Rows of x, y and z, each of unit length along the optical axis.
        """
        return self.lens.rays(pixels) @ self.axes.T

    def in_plane(self, pixels: ArrayLike) -> Array:
        """Place pixels in the ball's plane.

        Args:
            pixels: Rows of column and row (px).

        Returns:
            Rows of x and the height (m). Both are NaN for a pixel that looks away from the plane.
        """
        rays, side = self.rays(pixels), self.position[1]
        reach = -side / np.where(rays[:, 1] * side < 0, rays[:, 1], np.nan)
        return np.asarray((self.position + reach[:, None] * rays)[:, ::2])

    def at_target(self, pixels: ArrayLike) -> Array:
        """Place pixels on the upright plane through the target that faces the camera.

        Args:
            pixels: Rows of column and row (px).

        Returns:
            Rows of the distance to the right of the target's line, and the height (m). Both are
            NaN for a pixel that looks away from the plane.
        """
        ahead = np.array([self.target_distance, 0.0]) - self.position[:2]
        distance = np.hypot(*ahead)
        rays = self.rays(pixels)
        forward = rays[:, :2] @ ahead / distance
        reach = distance / np.where(forward > 0, forward, np.nan)
        right = rays[:, :2] @ (ahead[1], -ahead[0]) / distance
        return np.column_stack((reach * right, self.position[2] + reach * rays[:, 2]))

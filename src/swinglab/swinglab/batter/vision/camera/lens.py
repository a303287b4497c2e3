"""A calibrated camera's map between pixels and rays."""

import dataclasses
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4)
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # one function in OpenCV 5


@dataclass(frozen=True)
class Lens:
    """A pinhole camera with distortion, as `sensor_msgs/CameraInfo` describes it.

    Args:
        size: The image's width and height (px).
        focal: The focal length, along the columns and along the rows (px).
        centre: The principal point's column and row (px).
        distortion: The model's coefficients, in OpenCV's order.
        fisheye: Whether the model is `equidistant`, and not `plumb_bob` or `rational_polynomial`.
    """

    size: tuple[int, int]
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = (0.0,) * 5
    fisheye: bool = False

    @property
    def matrix(self) -> Array:
        """The intrinsic matrix, K."""
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])

    def sized(self, columns: int, rows: int) -> "Lens":
        """Scale the calibration to another resolution.

        Args:
            columns: The image's width (px).
            rows: Its height (px).

        Returns:
            The same lens, for such images.

        Raises:
            InputError: If their shape differs, since a camera then crops in a way of its own.
        """
        if (columns, rows) == self.size:
            return self
        scale = columns / self.size[0]
        if abs(scale * self.size[1] - rows) > 1:
            raise InputError(
                f"the image is {columns}x{rows}, but the camera was calibrated at "
                f"{self.size[0]}x{self.size[1]}: use that resolution, or calibrate it at this one"
            )
        (fx, fy), (cx, cy) = self.focal, self.centre
        centre = (cx + 0.5) * scale - 0.5, (cy + 0.5) * scale - 0.5
        return dataclasses.replace(
            self, size=(columns, rows), focal=(fx * scale, fy * scale), centre=centre
        )

    def rays(self, pixels: ArrayLike) -> Array:
        """Find the directions that pixels see.

        Args:
            pixels: Rows of column and row (px).

        Returns:
            Rows of x, y and 1 in the optical frame.
        """
        points = np.asarray(pixels, float).reshape(-1, 1, 2)
        model = self.matrix, np.array(self.distortion)
        if self.fisheye:
            flat = cv2.fisheye.undistortPoints(points, *model)
        else:
            flat = _undistort(points, *model, R=None, P=None, criteria=_UNTIL_EXACT)
        return np.column_stack((flat.reshape(-1, 2), np.ones(len(points))))

    def pixels(self, points: ArrayLike) -> Array:
        """Find where points appear.

        Args:
            points: Rows of x, y and z in the optical frame (m).

        Returns:
            Rows of column and row (px).
        """
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        places, still = np.asarray(points, float).reshape(-1, 1, 3), np.zeros(3)
        flat = project(places, still, still, self.matrix, np.array(self.distortion))[0]
        return np.asarray(flat).reshape(-1, 2)

"""Telling a moved camera from things that moved in front of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from swinglab.batter.vision.detection import Image

_CONVERGENCE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


@dataclass(frozen=True)
class LandmarkTuning:
    """How a moved camera is recognised. Pixels are those of the shrunk image."""

    grid: tuple[int, int] = (6, 8)  # Each cell of so many rows and columns may give a landmark.
    blur: float = 1.5  # Edges are sought after a Gaussian blur of this deviation (px).
    least_gradient: float = 2.5  # Anything flatter is no edge (grey levels a pixel).
    window: int = 16  # A landmark is a square with this side (px).
    least_inliers: int = 4  # A shift must show in at least so many landmarks.
    shifted_share: float = 0.7  # It must also show in this share of as many as have stayed.
    most_in_place: float = 0.7  # If a larger share still match, too few are left to show a shift.
    least_stayed: float = 0.15  # If a smaller share of many have stayed, the view is another.


TUNING = LandmarkTuning()
_OFFSETS = np.argwhere(np.ones((TUNING.window,) * 2)).astype(np.float32) - TUNING.window // 2


class Landmarks:
    """The sharpest edge in each cell of a grid over a grey reference photo."""

    def __init__(self, reference: Image) -> None:
        smooth = cv2.GaussianBlur(reference.astype(np.float32), (0, 0), TUNING.blur)
        gradients = np.dstack(np.gradient(smooth)[::-1])
        steepness = np.linalg.norm(gradients, axis=2)
        margin = TUNING.window // 2
        row_bands, column_bands = (
            np.array_split(np.arange(margin, side - margin), cells)
            for side, cells in zip(reference.shape, TUNING.grid, strict=True)
        )
        points = []
        for rows in row_bands:
            for columns in column_bands:
                cell = steepness[np.ix_(rows, columns)]
                row, column = np.unravel_index(cell.argmax(), cell.shape)
                if cell[row, column] > TUNING.least_gradient:
                    points.append((columns[column], rows[row]))
        u, v = np.array(points, dtype=int).reshape(-1, 2).T
        self._points = np.column_stack((u, v)).astype(np.float32)
        self._normals = gradients[v, u] / steepness[v, u, None]

    def moved(self, image: Image, reference: Image, limit: float, or_gone: bool = True) -> bool:
        """Whether the view has shifted by over `limit` pixels. Both images are equally exposed.

        A hidden landmark is no evidence, unless there are many and nearly all are gone, which
        counts with `or_gone`. A shift along an edge cannot be seen, so only the part across
        it counts.
        """
        if len(self._points) < TUNING.least_inliers:
            return False
        windows = _windows(reference, self._points)
        in_place, contrast = _misfit(windows, image, self._points), windows.std(axis=1)
        if np.mean(in_place < 1 + 0.15 * contrast) > TUNING.most_in_place:
            return False
        places, tracked, _ = cv2.calcOpticalFlowPyrLK(
            reference,
            image,
            self._points,
            self._points.copy(),
            winSize=(TUNING.window, TUNING.window),
            criteria=_CONVERGENCE,
        )
        followed = _misfit(windows, image, places)
        tolerance = 2.0 + 0.3 * contrast
        across = np.abs(((places - self._points) * self._normals).sum(axis=1))
        better = (tracked.ravel() == 1) & (followed < np.minimum(tolerance, 0.8 * in_place))
        shifted = np.count_nonzero(better & (across > limit))
        stayed = np.count_nonzero((in_place < tolerance) & ~(better & (across > limit)))
        if shifted >= max(TUNING.least_inliers, TUNING.shifted_share * stayed):
            return True
        many = len(windows) >= np.prod(TUNING.grid) / 2
        return bool(or_gone and many and stayed < TUNING.least_stayed * len(windows))


def _misfit(windows: np.ndarray, image: Image, points: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(_windows(image, points) - windows).mean(axis=1))


def _windows(image: Image, points: np.ndarray) -> np.ndarray:
    """The pixels around each point, one row a point."""
    places = points[:, None, :] + _OFFSETS
    patches = cv2.remap(
        image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return patches.astype(np.float32)

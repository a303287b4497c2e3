"""Telling a moved camera from things that moved in front of it."""

import cv2
import numpy as np

from swinglab.batter.vision.detection import Image

_GRID = (6, 8)
_WINDOW = 16
_LEAST_SLOPE = 2.5
"""Grey levels a pixel: anything flatter is no edge."""
_LEAST_INLIERS = 4
_OFFSETS = (np.indices((_WINDOW, _WINDOW)).reshape(2, -1).T - _WINDOW // 2).astype(np.float32)
_CONVERGENCE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


class Landmarks:
    """The sharpest edge in each cell of a grid over a grey reference photo."""

    def __init__(self, reference: Image) -> None:
        smooth = cv2.GaussianBlur(reference.astype(np.float32), (0, 0), 1.5)
        slopes = np.dstack(np.gradient(smooth)[::-1])
        steepness = np.linalg.norm(slopes, axis=2)
        margin = _WINDOW // 2
        row_bands, column_bands = (
            np.array_split(np.arange(margin, side - margin), cells)
            for side, cells in zip(reference.shape, _GRID, strict=True)
        )
        points = []
        for rows in row_bands:
            for columns in column_bands:
                cell = steepness[np.ix_(rows, columns)]
                row, column = np.unravel_index(cell.argmax(), cell.shape)
                if cell[row, column] > _LEAST_SLOPE:
                    points.append((columns[column], rows[row]))
        u, v = np.array(points, dtype=int).reshape(-1, 2).T
        self._points = np.column_stack((u, v)).astype(np.float32)
        self._normals = slopes[v, u] / steepness[v, u, None]

    def moved(self, image: Image, reference: Image, limit: float) -> bool:
        """Whether the view has shifted by over `limit` pixels. Both images are equally exposed.

        A hidden landmark is no evidence, unless there are many and nearly all are gone. A shift
        along an edge cannot be seen, so only the part across it counts.
        """
        if len(self._points) < _LEAST_INLIERS:
            return False
        windows = _windows(reference, self._points)
        in_place, contrast = _misfit(windows, image, self._points), windows.std(axis=1)
        if np.mean(in_place < 1 + 0.15 * contrast) > 0.7:  # too few are left to show a shift
            return False
        places, tracked, _ = cv2.calcOpticalFlowPyrLK(
            reference,
            image,
            self._points,
            self._points.copy(),
            winSize=(_WINDOW, _WINDOW),
            criteria=_CONVERGENCE,
        )
        followed = _misfit(windows, image, places)
        tolerance = 2.0 + 0.3 * contrast
        across = np.abs(((places - self._points) * self._normals).sum(axis=1))
        better = (tracked.ravel() == 1) & (followed < np.minimum(tolerance, 0.8 * in_place))
        shifted = np.count_nonzero(better & (across > limit))
        stayed = np.count_nonzero((in_place < tolerance) & ~(better & (across > limit)))
        if shifted >= max(_LEAST_INLIERS, 0.7 * stayed):
            return True
        return bool(len(windows) >= np.prod(_GRID) / 2 and stayed < 0.15 * len(windows))


def _misfit(windows: np.ndarray, image: Image, points: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(_windows(image, points) - windows).mean(axis=1))


def _windows(image: Image, points: np.ndarray) -> np.ndarray:
    """The pixels around each point, one row a point."""
    places = points[:, None, :] + _OFFSETS
    patches = cv2.remap(
        image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return patches.astype(np.float32)

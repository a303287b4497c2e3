"""The smooth part of a change, which is light: Horn's Retinex, on a coarse grid.

The slopes of the change are kept where it is smooth, and bridged where it has an edge. Integrating
them gives the lamps and soft shadows without the things.
"""

import functools

import cv2
import numpy as np
from scipy import fft

from swinglab.batter.vision.changes.blobs import grown
from swinglab.batter.vision.tuning import TUNING


class Lighting:
    """Finds the light in each channel of a change.

    Args:
        smooth: The cells in which no channel of the change has an edge.
        watched: The cells of which most show nothing but light.
    """

    def __init__(self, smooth: np.ndarray, watched: np.ndarray) -> None:
        self._smooth, self._watched = smooth, watched
        self._ground = _largest_stretch(smooth)

    def light_in(self, change: np.ndarray, unclipped: np.ndarray) -> np.ndarray:
        """The part of `change`, the logarithm of each cell's gain, that is light."""
        smooth, watched = self._smooth & unclipped, self._watched
        down = _bridged(change[1:] - change[:-1], smooth[1:] & smooth[:-1])
        across = _bridged(change[:, 1:] - change[:, :-1], smooth[:, 1:] & smooth[:, :-1])
        light = _integrated(down, across)
        enough = np.count_nonzero(watched & smooth) > np.count_nonzero(watched) / 5
        light += middle((change - light)[watched & smooth if enough else watched])
        # The bridges' errors spread. They can be seen wherever no edge has to be crossed.
        drift = change - light
        small = np.abs(drift) < TUNING.most_drift
        return light + _bridged(drift, self._ground & unclipped & small)


def _largest_stretch(smooth: np.ndarray) -> np.ndarray:
    """The most cells that no edge divides, even where it has a narrow gap."""
    labels = cv2.connectedComponents(grown(smooth, -1).view(np.uint8), connectivity=4)[1]
    return grown(labels == np.bincount(labels.ravel(), minlength=2)[1:].argmax() + 1, 1)


def middle(values: np.ndarray) -> float:
    """A median, at a third of `np.median`'s cost."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def _bridged(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values`, with the mean of their known neighbours in place of those that are not known."""
    weights, square = known.astype(np.float32), (TUNING.light_bridge,) * 2
    nearby = cv2.blur(values * weights, square) / (cv2.blur(weights, square) + 1e-3)
    return np.where(known, values, nearby)


def _integrated(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The surface whose slopes are nearest to these, by Poisson's equation."""
    rows, row_slopes, row_powers = _cosines(len(across))
    columns, column_slopes, column_powers = _cosines(down.shape[1])
    spectrum = row_slopes.T @ down @ columns + rows.T @ across @ column_slopes
    return np.asarray(rows @ (spectrum / (row_powers[:, None] + column_powers + 1e-6)) @ columns.T)


@functools.lru_cache(maxsize=8)
def _cosines(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cosine transform's basis as columns, their slopes, and the sums of those squared."""
    basis = fft.idct(np.eye(size, dtype=np.float32), axis=0, norm="ortho")
    slopes = np.diff(basis, axis=0)
    return basis, slopes, (slopes**2).sum(axis=0)

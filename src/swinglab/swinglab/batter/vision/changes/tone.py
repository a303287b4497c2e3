"""A change of the camera's tone curve, measured across the reference's edges.

Two neighbouring pixels share their light, exposure and white balance. So the step between their
logarithms changes only with the tone curve, or if something hides them.
"""

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.vision.changes.light import middle
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.tuning import TUNING

BLACK = 8
"""Added to grey levels before their logarithm is taken, which would otherwise be all noise."""
CLIPPED = 246
"""From this grey level on, the scene may be any amount brighter."""
LOG_LEVELS = np.log(np.arange(256.0) + BLACK)

_KNOTS = LOG_LEVELS[[0, 15, 35, 60, 90, 125, 165, 205, 255]]
_BASIS = np.column_stack([np.interp(LOG_LEVELS, _KNOTS, row) for row in np.eye(len(_KNOTS))])
_BENDS = np.diff(np.diff(np.eye(len(_KNOTS)), axis=0) / np.diff(_KNOTS)[:, None], axis=0)
_PRIOR = 0.05 * _BENDS.T @ _BENDS + 1e-4 * np.eye(len(_KNOTS))


class ToneCurve:
    """Fits the curve that takes a reference's grey levels to a later image's.

    Args:
        reference: The smoothed reference, as channels by rows by columns.
    """

    def __init__(self, reference: Image) -> None:
        index, span = np.arange(reference.size).reshape(reference.shape), TUNING.tone_span
        across = index[:, ::3, :-span:2], index[:, ::3, span::2]
        down = index[:, :-span:2, ::3], index[:, span::2, ::3]
        pairs = np.hstack([np.reshape(ends, (2, -1)) for ends in (across, down)])
        levels = reference.take(pairs)
        edges = np.flatnonzero((np.ptp(levels, axis=0) > TUNING.tone_step) & _unclipped(levels))
        chosen = np.random.default_rng(0).permutation(edges)[: TUNING.tone_pairs[1]]
        first, second = levels[:, chosen]
        self._pairs = pairs[:, chosen]
        self._steps = LOG_LEVELS[first] - LOG_LEVELS[second]
        self._design = _BASIS[first] - _BASIS[second]

    def fit(self, image: Image) -> Array:
        """What to add to the logarithm of each of the reference's 256 levels, up to a constant."""
        levels = image.take(self._pairs)
        usable = _unclipped(levels)
        if np.count_nonzero(usable) < TUNING.tone_pairs[0]:
            return np.zeros(256)
        old, design = self._steps[usable], self._design[usable]
        new = np.subtract(*LOG_LEVELS[levels[:, usable]])
        gamma = middle(new / old)
        if not TUNING.gammas[0] < gamma < TUNING.gammas[1]:  # The edges are gone.
            return np.zeros(256)
        knots = (gamma - 1) * _KNOTS
        for scale in TUNING.tone_outliers:
            weighted = design.T / (1 + ((new - old - design @ knots) / scale) ** 2) ** 2
            knots = np.linalg.solve(weighted @ design + _PRIOR, weighted @ (new - old))
        return np.asarray(_BASIS @ knots)


def _unclipped(levels: Image) -> np.ndarray:
    return np.asarray(levels.max(axis=0) < CLIPPED)

"""Timing of several sides in one run."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from swinglab.arrays import Array


def best_seconds(runs: Sequence[Callable[[], object]], rounds: int) -> Array:
    """The least CPU time of one call of each. They take turns."""
    seconds = np.empty((rounds, len(runs)))
    for turn, side in np.ndindex(seconds.shape):
        calls, began = 0, time.process_time()
        while (spent := time.process_time() - began) < 0.1:
            runs[side]()
            calls += 1
        seconds[turn, side] = spent / calls
    return np.asarray(seconds.min(axis=0))

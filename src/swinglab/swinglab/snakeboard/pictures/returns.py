"""Where to draw a scan."""

from collections.abc import Callable

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Scan


def beam_ends(scan: Scan, poses: Callable[[Array], Array]) -> Array:
    """Rows of x and y for the beams that met something. `poses` gives x, y and theta at times."""
    ranges = scan.ranges
    seen = np.flatnonzero((ranges > 0) & (ranges >= scan.range_min) & (ranges <= scan.range_max))
    x, y, theta = poses(scan.time + scan.beam_time * seen)
    angles, (forward, left, _, origin) = scan.angles[seen], scan.mount[0] + 1j * scan.mount[1]
    on_board = origin + ranges[seen] * (forward * np.cos(angles) + left * np.sin(angles))
    ends = x + 1j * y + np.exp(1j * theta) * on_board
    points: Array = np.c_[ends.real, ends.imag].astype(np.float32)
    return points

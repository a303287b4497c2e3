"""Whether a board whose joints are still is rolling, from raw odometry and no model."""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Odometry

FEWEST = 12


def measured_speed(samples: list[Odometry], direction: Array) -> tuple[float, float]:
    """The mean of w, and its standard error. `direction` is the twist at w = 1.

    Each sensor's scatter about its own line or mean says how far to trust it.
    """
    times = np.array([each.time for each in samples])
    times -= times.mean()
    poses = np.array([each.pose for each in samples])
    heading = np.unwrap(poses[:, 2])
    places = (poses[:, 0] + 1j * poses[:, 1]) * np.exp(-1j * heading.mean())
    tracks = np.c_[places.real, places.imag, heading]
    tracks -= tracks.mean(axis=0)
    speeds = times @ tracks / (times @ times)
    variances = np.square(tracks - np.outer(times, speeds)).sum(axis=0) / (len(times) - 2)
    variances /= times @ times
    if len(twists := np.array([each.twist for each in samples if each.twist is not None])) > 2:
        speeds = np.append(speeds, twists.mean(axis=0))
        variances = np.append(variances, twists.var(axis=0, ddof=1) / len(twists))
        direction = np.tile(direction, 2)
    weights = direction / (variances + 1e-9)
    return float(weights @ speeds / (weights @ direction)), float((weights @ direction) ** -0.5)

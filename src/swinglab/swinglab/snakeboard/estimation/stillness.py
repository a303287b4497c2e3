"""Whether a board whose joints are still is rolling, from raw odometry and no model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Odometry
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.model.step import ANGLES, SPEED


@dataclass(frozen=True)
class StillnessTuning:
    """How long the odometry is watched, and what counts as rolling."""

    fewest_samples: int = 10
    """The least odometry that a speed is fitted to."""
    precise_time: float = 0.5
    """How long to watch if the noise is small beside `feedback.rest_speed` (s)."""
    noisy_time: float = 1.0
    """How long to watch if it is not (s)."""
    doubtful_time: float = 2.5
    """How long to watch if, besides, the speed is neither clearly too high nor clearly not (s)."""
    holding: float = 1.0
    """By how many standard deviations friction must exceed the slope's pull, to hold the board."""
    creep_time: float = 4.0
    """How long to watch if the floor may not hold the board, which may then creep (s)."""
    blind_time: float = 5.0
    """How long to wait for enough odometry, before the filter's speed is taken (s)."""
    significance: float = 4.0
    """By how many standard errors a rolling board exceeds `feedback.rest_speed`."""
    creep_significance: float = 1.5
    """The same on a floor that may not hold it."""


TUNING = StillnessTuning()


class MeanSpeed(NamedTuple):
    """The mean of w about some time, and its standard error (m/s)."""

    time: float
    speed: float
    error: float = 0.0
    measured: bool = True
    significance: float = TUNING.significance

    def exceeds(self, rest_speed: float) -> bool:
        return abs(self.speed) > rest_speed + self.significance * self.error


def watched_speed(
    estimator: Estimator, start: float, rest_speed: float, rolling: bool
) -> MeanSpeed | None:
    """The speed since the time `start`, or None while it is too soon to tell.

    With too little odometry, a board that is plainly `rolling` gets the filter's speed at once.
    """
    estimate, seen = estimator.estimate, [each for each in estimator.recent if each.time > start]
    span = seen[-1].time - start if len(seen) >= TUNING.fewest_samples else 0.0
    if span >= TUNING.precise_time:
        speed, error = _fitted_speed(seen, estimate.direction)
        precise = TUNING.significance * error < rest_speed
        excess = (abs(speed) - rest_speed) / error
        wait, significance = TUNING.noisy_time, TUNING.significance
        held = estimator.surely_holds(estimate.state[2], estimate.state[ANGLES], TUNING.holding)
        if excess <= significance and not held:
            precise = TUNING.creep_significance * error < rest_speed
            wait, significance = TUNING.creep_time, TUNING.creep_significance
        elif significance / 4 < excess <= significance:
            wait = TUNING.doubtful_time
        if precise or span >= wait:
            return MeanSpeed(start + span / 2, speed, error, significance=significance)
    if rolling or estimate.time >= start + TUNING.blind_time:
        return MeanSpeed(start, float(estimate.state[SPEED]), measured=False)
    return None


def gains_speed(estimator: Estimator, start: float, least: float) -> bool:
    """Whether the board has become faster since `start`, or has turned back, by more than `least`.

    Friction can do neither. The two halves of the odometry are compared.
    """
    seen = [each for each in estimator.recent if each.time > start]
    if len(seen) < TUNING.fewest_samples:
        return False
    halves = seen[: len(seen) // 2], seen[len(seen) // 2 :]
    (early, late), errors = np.transpose(
        [_fitted_speed(half, estimator.estimate.direction) for half in halves]
    )
    gain = abs(late) - max(early * np.sign(late), 0.0)
    return bool(gain > least + 2 * TUNING.significance * np.hypot(*errors))


def _fitted_speed(samples: list[Odometry], direction: Array) -> tuple[float, float]:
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

"""The uncertainty of a fit whose residuals are autocorrelated and whose model is imperfect.

The unknowns are counted in their prior's standard deviations, so the prior's information is the
identity. Residuals and Jacobians are weighted. With H = JᵀJ + I, the fit's covariance is the
sandwich H⁻¹ (V + I) H⁻¹, where V is the covariance of the gradient Jᵀr.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtr, stdtrit

from swinglab.arrays import Array

_FEWEST_BLOCKS, _MOST_BLOCKS = 8, 24
_LONGEST_LAG = 0.25
"""The share of a log over which its residuals may be correlated."""


@dataclass(frozen=True, eq=False)
class Linearised:
    """One segment's residuals (row, channel) and their Jacobian (row, channel, unknown)."""

    residuals: Array
    jacobian: Array

    def information(self) -> Array:
        """JᵀJ."""
        rows = self.jacobian.reshape(-1, self.jacobian.shape[-1])
        return rows.T @ rows

    def gradient(self) -> Array:
        """Jᵀr."""
        return np.asarray(np.tensordot(self.residuals, self.jacobian, 2))


Log = Sequence[Linearised]


def information(logs: Sequence[Log]) -> Array:
    """H, of the data and the prior together."""
    data = np.sum([each.information() for log in logs for each in log], axis=0)
    return np.asarray(data + np.eye(len(data)))


def gradient_covariances(log: Log) -> Array:
    """Each channel's part of V, if its residuals have one autocorrelation throughout the log.

    This is Jᵀ C J for the residuals' covariance C, which is diagonal in frequency. Bartlett's
    window on the lags keeps it positive, as in Newey and West's estimator.
    """
    lengths = [len(each.residuals) for each in log]
    size = 2 * next_fast_len(max(lengths))
    power = np.sum([abs(rfft(each.residuals, size, axis=0)) ** 2 for each in log], axis=0)
    readings = np.sum([np.count_nonzero(each.residuals, axis=0) for each in log], axis=0)
    lags = np.minimum(np.arange(size), size - np.arange(size))
    window = np.maximum(1 - lags / max(_LONGEST_LAG * sum(lengths), 1), 0)
    autocovariance = irfft(power, size, axis=0) * window[:, None] / np.maximum(readings, 1)
    spectrum = np.maximum(rfft(autocovariance, axis=0).real, 0) / size
    spectrum[1:-1] *= 2  # These frequencies stand for the negative ones too.
    shaped = (rfft(each.jacobian, size, axis=0) * np.sqrt(spectrum)[..., None] for each in log)
    by_channel = (each.transpose(1, 0, 2) for each in shaped)
    return np.asarray(sum((each.conj().transpose(0, 2, 1) @ each).real for each in by_channel))


def fitted_alone(log: Log) -> Log:
    """The log with the residuals that would be left if the fit had no other."""
    step = np.linalg.solve(information([log]), np.sum([each.gradient() for each in log], axis=0))
    return [Linearised(each.residuals - each.jacobian @ step, each.jacobian) for each in log]


def effective_variances(logs: Sequence[Log]) -> Array:
    """For each log and channel, the variance of white noise that would disturb the fit as much."""
    inverse = np.linalg.inv(information(logs))
    factors = []
    for log in logs:
        actual = (gradient_covariances(log) * inverse).sum(axis=(1, 2))
        if_white = sum(((e.jacobian @ inverse) * e.jacobian).sum(axis=(0, 2)) for e in log)
        factors.append(actual / np.maximum(if_white, np.finfo(float).tiny))
    return np.array(factors)


def variances(logs: Sequence[Log]) -> Array:
    """Each unknown's variance: the prior's part, and the largest of three estimates of the data's.

    The sandwich is the steadiest of them. The jackknife over blocks sees errors that depend on the
    motion, and that over logs sees what changes from one recording to the next.
    """
    total = information(logs)
    inverse = np.linalg.inv(total)
    covariance = np.sum([gradient_covariances(log).sum(axis=0) for log in logs], axis=0)
    blocks = _blocks([each for log in logs for each in log])
    # A scatter that is measured on few blocks is itself uncertain, which Student's t allows for.
    student = stdtrit(max(len(blocks) - 1, 1), ndtr(2.0)) / 2
    estimates = (
        np.diag(inverse @ covariance @ inverse),
        _jackknife(blocks, total) * student**2,
        _jackknife(logs, total),
    )
    return np.asarray(np.max(estimates, axis=0) + np.diag(inverse @ inverse))


def _blocks(segments: Log) -> list[Log]:
    """Runs of neighbouring segments, which are first cut up if there are few."""
    cuts = math.ceil(_FEWEST_BLOCKS / len(segments))
    pieces = [
        Linearised(residuals, jacobian)
        for each in segments
        for residuals, jacobian in zip(
            np.array_split(each.residuals, cuts), np.array_split(each.jacobian, cuts), strict=True
        )
        if len(residuals)
    ]
    runs = np.array_split(np.arange(len(pieces)), min(len(pieces), _MOST_BLOCKS))
    return [[pieces[index] for index in run] for run in runs]


def _jackknife(groups: Sequence[Log], total: Array) -> Array:
    """The variance that follows from how far the fit would move without each group in turn."""
    shifts = [
        np.linalg.solve(
            total - np.sum([each.information() for each in group], axis=0),
            np.sum([each.gradient() for each in group], axis=0),
        )
        for group in groups
    ]
    return np.asarray((len(groups) - 1) * np.var(shifts, axis=0))

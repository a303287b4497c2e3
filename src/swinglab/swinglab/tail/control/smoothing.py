"""The tail's motion as its encoders show it, and how far their noise leaves it in doubt.

A cubic is fitted to the samples around each time. The window is as wide as the motion allows, so a
tail at rest is measured far more finely than by one sample, and a whipping one is not blurred.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array
from scipy.stats import chi2

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.motion import Motion

WINDOWS = (5, 7, 11, 17, 25, 37, 55, 81)
"""The numbers of samples to which a cubic may be fitted."""
_FEWEST_SIGHTINGS = 11
"""The same for a camera at least, whose missing frames would throw a narrower fit."""
_TERMS = 4
_DRAWS = 24
_FITS = 0.95
"""A window fits if its residuals are below this quantile of what noise alone would leave."""
_TIP_FITS, _TIP_RESTS = 0.5, 0.9999
"""The same for the tip's path, whose bias goes straight into the miss, and for a tip at rest."""
_NOISE_SLACK = 1.2
"""The factor by which the noise's variance may have been underestimated."""
_LEAST_NOISE = 1e-6
_MISFIT = 10.0
"""Residuals with this many times the noise's variance show a motion that no cubic follows."""
_BIAS = 2.0
"""At a switch of torque, a rate is this many times as wrong as noise of that size would make it."""
_CHOICE = 1.2
"""A fit that is chosen by its residuals is this many times as wrong as noise would make it."""


class _Fit(NamedTuple):
    """`value` and `rate` are matrices that take the samples to the fit at each time."""

    value: csr_array
    rate: csr_array
    squares: Array  # the sum of squared residuals, by time and joint
    spread: Array  # the same around the window's mean


def _fit(times: Array, angles: Array, at: Array, size: int) -> _Fit:
    first = np.clip(np.searchsorted(times, at - 1e-6) - size // 2, 0, len(times) - size)
    window = first[:, None] + np.arange(size)
    span = np.ptp(times[window], axis=1, keepdims=True)
    design = ((times[window] - at[:, None]) / span)[..., None] ** np.arange(_TERMS)
    inverse = np.linalg.pinv(design)
    residuals = angles[window] - design @ (inverse @ angles[window])
    layout, shape = (window.ravel(), size * np.arange(len(at) + 1)), (len(at), len(times))
    value, rate = (
        csr_array((weights.ravel(), *layout), shape)
        for weights in (inverse[:, 0], inverse[:, 1] / span)
    )
    return _Fit(value, rate, (residuals**2).sum(axis=1), size * angles[window].var(axis=1))


def _misfit(times: Array, angles: Array, variance: Array) -> Array:
    """Each sample's residuals where they are more than noise, and zero elsewhere.

    The narrowest window is blind to a switch of torque at its middle, so the next one is used.
    """
    residuals = angles - _fit(times, angles, times, min(WINDOWS[1], len(times))).value @ angles
    abrupt = (residuals**2 / variance).max(axis=1, keepdims=True) > _MISFIT
    return np.asarray(residuals * abrupt)


def _noise_variance(times: Array, angles: Array) -> Array:
    variance = np.median(_fit(times, angles, times, WINDOWS[0]).squares, axis=0) / chi2.median(1)
    return np.asarray(np.maximum(variance, _LEAST_NOISE**2))


def _redrawn(times: Array, angles: Array, variance: Array) -> Array:
    """The samples, and copies of them with fresh noise, along a last axis.

    Where the motion is too abrupt for the fit, its residuals count as noise too. All joints share
    that draw (a wild bootstrap), since one torque jolts them together and hardly moves the tip.
    """
    draws = np.random.default_rng(0).standard_normal((len(times), len(variance) + 1, 1 + _DRAWS))
    draws[..., 0] = 0
    noise = np.sqrt(variance)[:, None] * draws[:, 1:]
    noise += _BIAS * _misfit(times, angles, variance)[..., None] * draws[:, :1]
    return np.asarray(angles[..., None] + noise)


def _follows_tip(times: Array, tips: Array, at: Array, sizes: Array) -> Array:
    """Which windows suit the tip, where a rattle shows that hides in the joints' noise.

    The test is strict, so a tip at rest is spared it: noise alone would often fail it.
    """
    fits = [_fit(times, tips[..., 0], at, size) for size in sizes]
    noise = np.square(tips[..., 1:] - tips[..., :1]).sum(axis=1).mean(axis=1)
    variances = np.array([np.interp(at, times, uniform_filter1d(noise, size)) for size in sizes])
    squares, spreads = np.sum([(fit.squares, fit.spread) for fit in fits], axis=3).swapaxes(0, 1)
    follows = squares <= variances * chi2.ppf(_TIP_FITS, sizes - _TERMS)[:, None]
    rests = spreads <= variances * chi2.ppf(_TIP_RESTS, sizes - 1)[:, None]
    return np.asarray(follows | np.logical_and.accumulate(rests))


def _chosen(fitting: Array) -> Array:
    """Choose among the windows that fit, along the first axis.

    The widest may still hide a bias in the noise, so the one before it is taken.
    """
    widest = (fitting.T * np.arange(len(fitting))).max(axis=-1)
    return np.asarray(np.maximum(widest - 1, 0))


def measured_motion(
    tail: Tail, times: Array, angles: Array, at: Array, by_tip: bool = False
) -> Motion:
    """Estimate the motion at the times `at`, from at least `WINDOWS[0]` samples.

    The result is a batch. Its first motion is the estimate, and the others are estimates from the
    same samples with fresh noise. Their spread in any quantity is that quantity's uncertainty.
    With `by_tip` the windows must also suit the tip's path. Its place then has less bias, and the
    rates have more noise.
    """
    values, rates = _smoothed(times, angles, at, WINDOWS, tail if by_tip else None)
    return Motion(tail, float(np.diff(at).mean()), at, values, rates, np.zeros_like(values))


def measured_path(times: Array, places: Array, at: Array) -> Array:
    """Estimate a point's places from a camera's sightings, as a batch like `measured_motion`'s."""
    windows = [size for size in WINDOWS if size >= min(_FEWEST_SIGHTINGS, len(times) // 2)]
    return _smoothed(times, places, at, windows, None)[0]


def is_outlier(times: Array, places: Array, furthest: float) -> NDArray[np.bool_]:
    """Whether each sighting is further than this from where its neighbours put the point.

    Each pair of the nearest ones gives a line, and one line that passes near is enough. So neither
    speed nor another outlier counts against a sighting.
    """
    count, size = len(times), WINDOWS[0]
    window = np.clip(np.arange(count) - size // 2, 0, count - size)[:, None] + np.arange(size)
    others = window[window != np.arange(count)[:, None]].reshape(count, size - 1)
    first, second = (others[:, each] for each in np.triu_indices(size - 1, 1))
    shares = (times[:, None] - times[first]) / (times[second] - times[first])
    lines = places[first] + shares[..., None] * (places[second] - places[first])
    return np.asarray(np.linalg.norm(lines - places[:, None], axis=2).min(axis=1) > furthest)


def _smoothed(
    times: Array, angles: Array, at: Array, windows: Sequence[int], tail: Tail | None
) -> tuple[Array, Array]:
    """The values and their rates, in windows that also suit the tip of a `tail` if there is one."""
    sizes, columns = np.array([size for size in windows if size <= len(times)]), angles.shape[1]
    variance = _noise_variance(times, angles)
    samples = _redrawn(times, angles, variance)
    fits = [_fit(times, angles, at, size) for size in sizes]
    limits = _NOISE_SLACK * chi2.ppf(_FITS, (sizes - _TERMS) * columns)
    fitting = np.array([(fit.squares / variance).sum(axis=1) for fit in fits]) <= limits[:, None]
    if tail:
        fitting &= _follows_tip(times, tail.places(samples, axis=1)[:, -1], at, sizes)
    chosen, samples = _chosen(fitting), samples.reshape(len(times), -1)
    values, rates = np.empty((2, len(at), columns, 1 + _DRAWS))
    for index, fit in enumerate(fits):
        rows = chosen == index
        values[rows] = (fit.value @ samples).reshape(values.shape)[rows]
        rates[rows] = (fit.rate @ samples).reshape(values.shape)[rows]
    return values, rates


def measured_tip(tail: Tail, times: Array, angles: Array, at: Array) -> Array:
    """Estimate the tip's places at a few neighbouring times, as a batch like `measured_motion`'s.

    They all lie on one cubic, since the step from one fit to the next would pass for speed. It is
    fitted to the tip's own path, which is smoother than the joints' and so allows more samples.
    Residuals that noise does not explain widen the copies' spread.
    """
    tips = tail.places(_redrawn(times, angles, _noise_variance(times, angles)), axis=1)[:, -1]
    tips[..., 1:] -= tips[..., :1]  # What is left of the copies is their noise.
    nearest, places, fitting = np.argsort(abs(times - at.mean())), [], []
    for size in [size for size in WINDOWS[1:] if size <= len(times)] or WINDOWS[:1]:
        window = nearest[:size]
        design, wanted = (np.vander(each - at.mean(), _TERMS) for each in (times[window], at))
        cubic = np.tensordot(np.linalg.pinv(design), tips[window], 1)
        squares = np.square(tips[window] - np.tensordot(design, cubic, 1)).sum(axis=(0, 1))
        most = _NOISE_SLACK * chi2.ppf(_FITS, size - _TERMS) / (size - _TERMS)
        misfit = squares[0] / (most * squares[1:].mean())
        cubic[..., 1:] = cubic[..., :1] + _CHOICE * np.sqrt(max(misfit, 1)) * cubic[..., 1:]
        fitting.append(misfit <= 1)
        places.append(np.tensordot(wanted, cubic, 1))
    return np.asarray(places[int(_chosen(np.array(fitting)))])

"""A joint's frequency response, as a log shows it and as a fit's second-order model has it.

Without dry friction and the other joint's pull, a joint near the hanging pose obeys

    angle / current = gain · exp(-s · delay) / (inertia · s² + viscous · s + stiffness).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from swinglab.arrays import Array
from swinglab.batter.estimation.identification import Identification, hanging
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model import physics
from swinglab.batter.model.constants import Constants

Spectrum = NDArray[np.complex128]

_STEP = 0.002
_SMOOTHING = 0.016
_BAND_EDGES = np.geomspace(0.18, 5.3, 17)
_LEAST_MOTION = 0.15
"""In rad/s, RMS. A slower joint is taken to be held."""
_LONGEST_STEP, _GAP_MARGIN = 0.05, 0.14
"""Rows further apart in seconds have a gap between them, which spoils so much to either side."""


def modelled_response(found: Identification, joint: int, frequencies: Array) -> Spectrum:
    """The fitted response at these frequencies (Hz), in rad/A."""
    fit, (inertia, stiffness) = found.joints[joint], hanging(found.model, joint)
    s = 2j * np.pi * frequencies
    impedance = inertia * s**2 + fit.viscous_friction * s + stiffness
    return np.asarray(fit.torque_per_amp * np.exp(-s * fit.delay) / impedance)


def measured_response(found: Identification, joint: int, log: JointLog) -> tuple[Array, Spectrum]:
    """The frequencies (Hz) at which a joint moves in a log, and its response there (rad/A).

    The current that the terms outside the second-order model take is subtracted first.
    """
    assert log.currents is not None
    fit, (inertia, stiffness) = found.joints[joint], hanging(found.model, joint)
    times = np.arange(log.times[0], log.times[-1], _STEP)
    if len(times) * _STEP < 1 / _BAND_EDGES[len(_BAND_EDGES) // 2]:
        return np.empty(0), np.empty(0, complex)
    # A command lasts until the next one, so on average it acts half a period after its row.
    half_period = np.median(np.diff(log.times)) / 2
    angles = _resample(times, log.times, np.unwrap(log.angles, axis=0))
    current = _resample(times, log.times + half_period, log.currents)[:, joint]
    rates = np.gradient(angles, _STEP, axis=0)
    rigid = _rigid_torques(found.model, angles, rates, np.gradient(rates, _STEP, axis=0))
    torque = rigid[:, joint] + fit.dry_friction * _smooth(np.sign(rates[:, joint]))
    signals = np.array([angles[:, joint], current, torque])
    frequencies, (amps, needed) = _responses(signals, rates[:, joint], _logged(times, log.times))
    s = 2j * np.pi * frequencies
    others = needed - (inertia * s**2 + stiffness)
    return frequencies, 1 / (amps - others * np.exp(s * fit.delay) / fit.torque_per_amp)


def _smooth(values: Array, seconds: float = _SMOOTHING) -> Array:
    return np.asarray(gaussian_filter1d(values, seconds / _STEP, axis=0))


def _resample(times: Array, logged: Array, columns: Array) -> Array:
    return _smooth(np.column_stack([np.interp(times, logged, column) for column in columns.T]))


def _logged(times: Array, logged: Array) -> Array:
    """A window that is 0 where the log has no rows, and rises smoothly to 1."""
    steps = np.diff(logged)[
        np.minimum(np.searchsorted(logged, times, "right"), len(logged) - 1) - 1
    ]
    window = minimum_filter1d(
        (steps <= _LONGEST_STEP).astype(float), round(2 * _GAP_MARGIN / _STEP)
    )
    return _smooth(window, _GAP_MARGIN / 5)


def _rigid_torques(m: Constants, angles: Array, rates: Array, accelerations: Array) -> Array:
    rows = [
        (*physics.mass_matrix(m, q[1]), *physics.bias_torques(m, *q, *w))
        for q, w in zip(angles.tolist(), rates.tolist(), strict=True)
    ]
    (m11, m12, m22, bias1, bias2), (a1, a2) = np.transpose(rows), accelerations.T
    return np.column_stack((m11 * a1 + m12 * a2 + bias1, m12 * a1 + m22 * a2 + bias2))


def _responses(signals: Array, rate: Array, logged: Array) -> tuple[Array, Spectrum]:
    """For each band in which the joint moves: the frequency, and each signal over the first."""
    moving = (np.sqrt(_smooth(_smooth(rate, 0.03) ** 2, 0.5)) > _LEAST_MOTION).astype(np.float64)
    moving[: round(0.4 / _STEP)] = moving[-round(0.4 / _STEP) :] = 0
    centred = signals - np.average(signals, axis=1, weights=logged + 1e-12)[:, None]
    spectra = np.fft.rfft(centred * _smooth(moving, 0.2) * logged)
    frequencies = np.fft.rfftfreq(len(rate), _STEP)
    bands = np.digitize(frequencies, _BAND_EDGES) == np.arange(1, len(_BAND_EDGES))[:, None]
    density = np.abs(spectra[0]) ** 2
    activity = bands @ (density * frequencies**2)
    bands = bands[activity > 0.05 * activity.max()]
    power = bands @ density
    ratios = (spectra[1:] * spectra[0].conj()) @ bands.T / power
    return bands @ (density * frequencies) / power, ratios

"""Fit a second-order model to each joint's frequency response.

A joint obeys  gain · current(t - delay) = rigid + viscous · rate + dry · sign(rate),  where `rigid`
is the torque that the stated masses need for the logged motion. Each term is resolved by frequency,
which leaves the encoders' noise behind, and the four unknowns are fitted across the frequencies.
Without dry friction and the other joint's pull, what remains is

    angle / current = gain · exp(-s · delay) / (inertia · s² + viscous · s + stiffness).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.optimize import least_squares

from swinglab.arrays import Array
from swinglab.batter.control.hold import design_gains
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model import physics
from swinglab.batter.model.constants import (
    ERROR_NAMES,
    GRAVITY,
    LEAST_FRICTION,
    Constants,
    build_constants,
    deviations,
)
from swinglab.batter.model.rig import JOINTS
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError, InputError

Spectrum = NDArray[np.complex128]

MAX_SECONDS = 600.0

_LEAST_SECONDS = 4.0
_LEAST_RATE = 50.0
_STEP = 0.002
_SMOOTHING = 0.016
_BAND_EDGES = np.geomspace(0.18, 5.3, 17)
_LEAST_MOTION = 0.15
"""In rad/s, RMS. A slower joint is taken to be held."""
_NOISE_CORNER = 2.5
"""In Hz. Above it the noise of the accelerations grows large, and bands count for less."""
_LEAST_BANDS = 3
_WORST_MISFIT = 0.25
_FURTHEST = 3.0
"""The factor by which a motor may differ from its stated torque before the log is doubted."""
_LONGEST_STEP, _GAP_MARGIN = 0.05, 0.14
"""Rows further apart in seconds have a gap between them, which spoils so much to either side."""
_TORQUE_UNCERTAINTY, _DAMPING_UNCERTAINTY = 0.03, 0.1
"""Standard deviations left after a fit, as shares."""


@dataclass(frozen=True, eq=False)
class JointFit:
    """One joint's model, in SI units, with the `response` measured at `frequencies` (Hz)."""

    torque_per_amp: float
    viscous_friction: float
    dry_friction: float
    delay: float
    inertia: float
    stiffness: float
    misfit: float
    frequencies: Array
    response: Spectrum

    def model(self, frequencies: Array) -> Spectrum:
        """The fitted response, in rad/A."""
        s = 2j * np.pi * frequencies
        impedance = self.inertia * s**2 + self.viscous_friction * s + self.stiffness
        return np.asarray(self.torque_per_amp * np.exp(-s * self.delay) / impedance)

    def values(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}


@dataclass(frozen=True)
class Identification:
    """The fit of each joint, and the calibration that they have gone into."""

    joints: tuple[JointFit, JointFit]
    calibration: Calibration

    def __str__(self) -> str:
        return "; ".join(
            f"{name}: {fit.torque_per_amp:.3f} N m/A, friction {fit.viscous_friction:.3f} N m s "
            f"and {fit.dry_friction:.3f} N m, delay {fit.delay * 1e3:.1f} ms"
            for name, fit in zip(JOINTS, self.joints, strict=True)
        )


def identify(
    parameters: BatterParameters, log: JointLog, known: Calibration | None = None
) -> Identification:
    """Fit both joints to a log of angles and of the currents commanded in answer to them.

    Args:
        parameters: The rig as its builder states it.
        log: Such as `Simulation.sweep` gives.
        known: What was known of the rig, or None for nothing. The fit replaces its torques,
            frictions, lag and gains, and the rest is kept.

    Returns:
        The fit of the `joints`, and the `calibration` that follows from it.

    Raises:
        InputError: If the log is too short or too sparse, or lacks currents.
        InfeasibleError: If the model does not fit it.
    """
    seconds = log.times[-1]
    if log.currents is None:
        raise InputError("the log needs the columns shoulder_current and elbow_current")
    if not _LEAST_SECONDS <= seconds <= MAX_SECONDS or len(log.times) < _LEAST_RATE * seconds:
        raise InputError(
            f"the log has {len(log.times)} rows in {seconds:g} s, but needs {_LEAST_SECONDS:g} to "
            f"{MAX_SECONDS:g} s at {_LEAST_RATE:g} Hz or more"
        )
    limits = np.array([link.current_limit for link in parameters.rig.links])
    if (abs(log.currents) > 10 * limits).any():
        raise InputError(
            f"the log's currents reach {abs(log.currents).max():.4g} A, but the rig's limit is "
            f"{limits.max():g} A; if they are in mA, name the columns like 'elbow_current [mA]'"
        )
    m = build_constants(parameters.rig)
    times = np.arange(0, seconds, _STEP)
    # A command lasts until the next one, so on average it acts half a period after its row.
    half_period = np.median(np.diff(log.times)) / 2
    angles = _resample(times, log.times, log.angles)
    currents = _resample(times, log.times + half_period, log.currents)
    rates = np.gradient(angles, _STEP, axis=0)
    rigid = _rigid_torques(m, angles, rates, np.gradient(rates, _STEP, axis=0))
    logged = _away_from_gaps(times, log.times)
    shoulder, elbow = (
        _fit_joint(m, j, currents[:, j], angles[:, j], rates[:, j], rigid[:, j], logged)
        for j in (0, 1)
    )
    return Identification((shoulder, elbow), _calibration(parameters, (shoulder, elbow), known))


def _smooth(values: Array, seconds: float = _SMOOTHING) -> Array:
    return np.asarray(gaussian_filter1d(values, seconds / _STEP, axis=0))


def _resample(times: Array, logged: Array, columns: Array) -> Array:
    return _smooth(np.column_stack([np.interp(times, logged, column) for column in columns.T]))


def _away_from_gaps(times: Array, logged: Array) -> Array:
    """A window that is 0 where the log has no rows, and rises smoothly to 1."""
    steps = np.diff(logged)[
        np.minimum(np.searchsorted(logged, times, "right"), len(logged) - 1) - 1
    ]
    window = minimum_filter1d(
        (steps <= _LONGEST_STEP).astype(float), round(2 * _GAP_MARGIN / _STEP)
    )
    if (seconds := window.sum() * _STEP) < _LEAST_SECONDS - 2 * _STEP:
        raise InputError(
            f"the log has so many gaps that only {seconds:.2g} s are of use, "
            f"not {_LEAST_SECONDS:g} s"
        )
    return _smooth(window, _GAP_MARGIN / 5)


def _rigid_torques(m: Constants, angles: Array, rates: Array, accelerations: Array) -> Array:
    rows = [
        (*physics.mass_matrix(m, q[1]), *physics.bias_torques(m, *q, *w))
        for q, w in zip(angles.tolist(), rates.tolist(), strict=True)
    ]
    (m11, m12, m22, bias1, bias2), (a1, a2) = np.transpose(rows), accelerations.T
    return np.column_stack((m11 * a1 + m12 * a2 + bias1, m12 * a1 + m22 * a2 + bias2))


def _fit_joint(
    m: Constants, joint: int, current: Array, angle: Array, rate: Array, rigid: Array, logged: Array
) -> JointFit:
    name = JOINTS[joint]
    signals = np.array([angle, current, rigid, rate, _smooth(np.sign(rate))])
    frequencies, weights, (amps, torque, speed, sign) = _responses(signals, rate, logged)
    if len(frequencies) < _LEAST_BANDS or frequencies[-1] < 2 * frequencies[0]:
        raise InfeasibleError(f"the {name} moves at too few frequencies: it needs 0.3 to 5 Hz")
    s = 2j * np.pi * frequencies
    weights = weights / (1 + (frequencies / _NOISE_CORNER) ** 2)
    weights /= np.linalg.norm(weights * amps)

    def residuals(unknowns: Array) -> Array:
        gain, viscous, dry, delay = unknowns
        needed = (torque + viscous * speed + dry * sign) / gain
        errors = weights * (needed - amps * np.exp(-s * delay))
        return np.concatenate((errors.real, errors.imag))

    start = np.array([m[f"gain{joint + 1}"], 0.05, 0.02, 0.005])
    bounds = (1e-6, 0, 0, 0), (np.inf, np.inf, np.inf, 0.05)
    fit = least_squares(residuals, start, bounds=bounds, x_scale=start)
    if (misfit := float(np.linalg.norm(fit.fun))) > _WORST_MISFIT:
        raise InfeasibleError(
            f"no second-order model fits the {name} ({misfit:.0%} of its current is unexplained): "
            "check the signs, and the stated lengths and masses"
        )
    gain, viscous, dry, delay = fit.x.tolist()
    if not 1 / _FURTHEST < (ratio := gain / start[0]) < _FURTHEST:
        raise InfeasibleError(
            f"the {name}'s motor seems {ratio:.2g} times as strong as rig.{name}.torque_per_amp "
            "says: check that value, the gearing, the masses, and that the log is in s, rad and A"
        )
    inertia = physics.mass_matrix(m, 0.0)[2 * joint]
    nudged = 1e-6 * np.eye(2)[joint]
    stiffness = physics.bias_torques(m, *nudged, 0.0, 0.0)[joint] / 1e-6
    others = torque - (inertia * s**2 + stiffness) + dry * sign
    response = 1 / (amps - others * np.exp(s * delay) / gain)
    return JointFit(gain, viscous, dry, delay, inertia, stiffness, misfit, frequencies, response)


def _responses(signals: Array, rate: Array, logged: Array) -> tuple[Array, Array, Spectrum]:
    """For each band in which the joint moves: frequency, weight, and each signal over the first."""
    moving = (np.sqrt(_smooth(_smooth(rate, 0.03) ** 2, 0.5)) > _LEAST_MOTION).astype(np.float64)
    moving[: round(0.4 / _STEP)] = moving[-round(0.4 / _STEP) :] = 0
    centred = signals - np.average(signals, axis=1, weights=logged)[:, None]
    spectra = np.fft.rfft(centred * _smooth(moving, 0.2) * logged)
    frequencies = np.fft.rfftfreq(len(rate), _STEP)
    bands = np.digitize(frequencies, _BAND_EDGES) == np.arange(1, len(_BAND_EDGES))[:, None]
    density = np.abs(spectra[0]) ** 2
    activity = bands @ (density * frequencies**2)
    bands = bands[activity > 0.05 * activity.max()]
    power = bands @ density
    ratios = (spectra[1:] * spectra[0].conj()) @ bands.T / power
    return bands @ (density * frequencies) / power, np.sqrt(power), ratios


def _calibration(
    parameters: BatterParameters, fits: tuple[JointFit, JointFit], known: Calibration | None
) -> Calibration:
    rig = parameters.rig
    mean, sigmas = np.zeros(len(ERROR_NAMES)), deviations(parameters.tolerances)
    shares = (
        ("torque", "torque_per_amp", _TORQUE_UNCERTAINTY),
        ("damping", "viscous_friction", _DAMPING_UNCERTAINTY),
        ("dry_friction", "dry_friction", 0.0),
    )
    for error, quantity, uncertainty in shares:
        stated = np.array([getattr(link, quantity) for link in rig.links])
        fitted = np.array([getattr(fit, quantity) for fit in fits])
        unit, places = np.maximum(stated, LEAST_FRICTION), error == ERROR_NAMES
        mean[places], sigmas[places] = (fitted - stated) / unit, uncertainty * fitted / unit
    delay = (fits[0].delay + fits[1].delay) / 2
    mean[ERROR_NAMES == "current_lag"] = max(delay - rig.usb_delay, 0) - rig.current_lag
    gains = design_gains(build_constants(rig, mean), delay)
    found = {name: fit.values() for name, fit in zip(JOINTS, fits, strict=True)}
    belief = Belief(mean, np.diag(sigmas**2))
    if known is None:
        return Calibration(belief, gains, fit=found)
    is_fitted = np.isin(ERROR_NAMES, [*(share[0] for share in shares), "current_lag"])
    belief = known.belief.replacing(is_fitted, belief)
    if known.reports:
        # Shots have timed the swing against the ball, and a new lag must not change that timing.
        later = (belief.mean - known.belief.mean)[ERROR_NAMES == "current_lag"]
        at_beam = np.sqrt(2 * GRAVITY * rig.beam_drop)
        shifts = (ERROR_NAMES == "release_delay") - at_beam * (ERROR_NAMES == "beam_drop")
        belief = Belief(belief.mean + later * shifts, belief.covariance)
    return Calibration(belief, gains, known.reports, found)

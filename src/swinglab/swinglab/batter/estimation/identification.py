"""Fit each joint's torque, friction and delay to logs of the arm's angles and currents.

The links' masses and inertias, the encoders' zeros and the gears' losses are fitted with them, so
that an error in those is not taken for a weak motor or for a delay. A calibration has no place for
these, so it gets the torques and frictions that make the stated arm accelerate alike.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.control.hold import Gains, design_gains
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.log_replay import Replay, segments_of
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model import physics
from swinglab.batter.model.constants import (
    ERROR_NAMES,
    GRAVITY,
    LEAST_FRICTION,
    Constants,
    build_constants,
)
from swinglab.batter.model.rig import JOINTS, Rig
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError, InputError
from swinglab.fitting.problem import Channel, Problem, Segment, Unknown, with_held_out
from swinglab.fitting.result import Estimate, Fit
from swinglab.fitting.solver import fit

MAX_SECONDS = 600.0

_LEAST_SECONDS = 3.0
_LEAST_RATE = 50.0
_LEAST_MOTION, _SMALL_MOTION = 0.005, 0.03
"""In rad, RMS: what some joint must exceed, and the least that a misfit is counted against."""
_STEP = 1e-5
"""Of the finite differences. A longer one's error passes for information in a noiseless log."""
_CHANNELS = [Channel(joint, "rad", 1e-4) for joint in JOINTS]
_MOTOR = ("torque_per_amp", "viscous_friction", "dry_friction")
_MASS_SPREAD = 0.05
_WORST_MISFIT = 0.5
_FURTHEST = 3.0
"""The factor by which a motor may differ from its stated torque before the log is doubted."""
_LONGEST_DELAY = 0.05
_DELAY_BIAS = 0.0005
"""In s. A controller feeds its encoders' noise back, which biases a sweep's delay by so much."""
_USEFUL_DELAY = 0.001
"""A delay with a larger σ (s) is only weakly determined, since a millisecond is a centimetre."""
_ERRORS = {
    "torque": ("torque_per_amp", 0.03),
    "damping": ("viscous_friction", 0.1),
    "dry_friction": ("dry_friction", 0.0),
}
"""The value behind each error, and the share by which it may differ in a swing, which is faster.

Shots never teach the dry friction, so a calibration holds it without an uncertainty.
"""


@dataclass(frozen=True)
class JointFit:
    """One joint's values, in SI units, and the standard deviation of each in `sigmas`.

    `inertia` and `stiffness` are those of the hanging arm, from the stated masses. `misfit` is the
    error of the prediction of held-out motion, without the encoder's noise, over the motion's size.
    """

    torque_per_amp: float
    viscous_friction: float
    dry_friction: float
    delay: float
    inertia: float
    stiffness: float
    misfit: float
    sigmas: Mapping[str, float]

    def values(self) -> dict[str, float]:
        """Each value `X`, followed by `X_sigma`."""
        found: dict[str, float] = {}
        for name, sigma in self.sigmas.items():
            found |= {name: getattr(self, name), f"{name}_sigma": sigma}
        return found | {"misfit": self.misfit}


@dataclass(frozen=True, eq=False)
class Identification:
    """The values of each joint, and the calibration that they have gone into.

    `fit` has every unknown and the held-out predictions, and `model` is the arm that it found.
    """

    joints: tuple[JointFit, JointFit]
    calibration: Calibration
    fit: Fit
    model: Constants
    logs: Sequence[JointLog]

    def __str__(self) -> str:
        def shown(name: str, factor: float, digits: int, unit: str) -> str:
            each = self.fit.estimates[name]
            text = f"{each.value * factor:.{digits}f} ± {each.sigma * factor:.{digits}f} {unit}"
            return f"{text} ({each.verdict})" if each.weak else text

        return "; ".join(
            f"{joint}: {shown(f'{joint}.torque_per_amp', 1, 3, 'N m/A')}, "
            f"friction {shown(f'{joint}.viscous_friction', 1, 3, 'N m s')} "
            f"and {shown(f'{joint}.dry_friction', 1, 3, 'N m')}, "
            f"delay {shown(f'{joint}.delay', 1e3, 1, 'ms')}"
            for joint in JOINTS
        )


def identify(
    parameters: BatterParameters,
    log: JointLog | Sequence[JointLog],
    known: Calibration | None = None,
) -> Identification:
    """Fit both joints to logs of angles and of the currents commanded in answer to them.

    Args:
        parameters: The rig as its builder states it.
        log: One log or several, of any motion in which nothing but its motors pushes the arm,
            such as `Simulation.sweep` gives.
        known: What was known of the rig, or None for nothing. The fit replaces its gains, and
            those of its torques, frictions and lag that the logs determine. The rest is kept.

    Returns:
        The fit of the `joints`, and the `calibration` that follows from it.

    Raises:
        InputError: If the logs are too short or too sparse, or lack currents.
        InfeasibleError: If the arm hardly moves in them, or the model does not fit them.
    """
    rig, logs = parameters.rig, [log] if isinstance(log, JointLog) else list(log)
    segments, replay = _segments(rig, logs), Replay(rig)
    noise, motion = _noise_and_motion(segments)
    if motion.max() < _LEAST_MOTION:
        raise InfeasibleError(
            f"the arm hardly moves: a joint must swing by over {_LEAST_MOTION:g} rad RMS"
        )
    found = _doubting_delays(fit(Problem(unknowns(rig), _CHANNELS, segments, replay, _STEP)))
    model = replay.constants(found.values)
    motors = _for_stated_masses(rig, model, found)
    _check_motors(motors)
    errors = np.array([found.errors[joint][1] for joint in JOINTS])
    misfits = np.sqrt(np.maximum(errors**2 - noise**2, 0)) / np.maximum(motion, _SMALL_MOTION)
    shoulder, elbow = (_joint_fit(rig, found, j, float(misfits[j])) for j in (0, 1))
    _check_misfits(misfits)
    record = dict(zip(JOINTS, (shoulder.values(), elbow.values()), strict=True))
    before = known or Calibration(Belief.of_new_rig(parameters.tolerances), Gains())
    belief = _belief(rig, before, motors, _mean_delay(found))
    m = build_constants(rig, belief.mean)
    gains = design_gains(m, rig.usb_delay + m.lag)
    calibration = dataclasses.replace(before, belief=belief, gains=gains, fit=record)
    return Identification((shoulder, elbow), calibration, found, model, logs)


def unknowns(rig: Rig) -> list[Unknown]:
    """What is fitted, and how far from the stated values it is expected to lie."""
    found = []
    for joint, link in zip(JOINTS, rig.links, strict=True):
        # A friction or an inertia that is stated as 0 still needs a spread, from the link's size.
        torque, rod = link.torque_per_amp * link.current_limit, link.mass * link.length**2 / 12
        least_rotor = 0.2 * rod / link.belt_ratio**2
        rows = (
            ("torque_per_amp", link.torque_per_amp, 0.5 * link.torque_per_amp, "N m/A"),
            (
                "viscous_friction",
                link.viscous_friction,
                max(link.viscous_friction, 0.005 * torque),
                "N m s",
            ),
            ("dry_friction", link.dry_friction, max(link.dry_friction, 0.01 * torque), "N m"),
            ("load_friction", 0.0, 0.1, ""),
            ("mass", link.mass, _MASS_SPREAD * link.mass, "kg"),
            ("centre_of_mass", link.mass_distance, 0.05 * link.mass_distance, "m"),
            ("inertia", link.central_inertia, 0.5 * link.central_inertia, "kg m²"),
            ("rotor_inertia", link.rotor_inertia, max(link.rotor_inertia, least_rotor), "kg m²"),
        )
        own = [
            Unknown(f"{joint}.{name}", stated, spread, lower=0, unit=unit)
            for name, stated, spread, unit in rows
        ]
        delay = rig.usb_delay + rig.current_lag
        longest = delay + _LONGEST_DELAY
        own.insert(
            len(_MOTOR), Unknown(f"{joint}.delay", delay, 0.01, 0, longest, "s", _DELAY_BIAS)
        )
        found += [*own, Unknown(f"{joint}.zero", 0.0, 0.02, unit="rad")]
    return [*found, Unknown("lag", rig.current_lag, 0.003, lower=0, unit="s")]


def _segments(rig: Rig, logs: Sequence[JointLog]) -> list[Segment]:
    """Check the logs, cut them up, and hold every fourth segment out."""
    limits, segments = np.array([link.current_limit for link in rig.links]), []
    for number, log in enumerate(logs, 1):
        name, seconds = f"log {number}" if len(logs) > 1 else "the log", np.ptp(log.times)
        if log.currents is None:
            raise InputError(f"{name} needs the columns shoulder_current and elbow_current")
        if seconds > MAX_SECONDS or len(log.times) < _LEAST_RATE * seconds:
            raise InputError(
                f"{name} has {len(log.times)} rows in {seconds:g} s, but must last at most "
                f"{MAX_SECONDS:g} s, at {_LEAST_RATE:g} Hz or more"
            )
        if (abs(log.currents) > 10 * limits).any():
            raise InputError(
                f"{name}'s currents reach {abs(log.currents).max():.4g} A, but the rig's limit is "
                f"{limits.max():g} A; if they are in mA, name the columns like 'elbow_current [mA]'"
            )
        segments += segments_of(log, name)
    if (useful := sum(np.ptp(each.times) for each in segments)) < _LEAST_SECONDS:
        raise InputError(
            f"only {useful:.2g} s of the log are of use, between its ends and its gaps, but a fit "
            f"needs {_LEAST_SECONDS:g} s"
        )
    return with_held_out(segments)


def _noise_and_motion(segments: Sequence[Segment]) -> tuple[Array, Array]:
    """The RMS of each joint's noise, and of its motion within the segments without that noise."""
    third_differences = np.vstack([np.diff(each.measured, 3, axis=0) for each in segments])
    noise = third_differences.std(axis=0) / np.sqrt(20)  # White noise's variance grows 20 times.
    spread = np.vstack([each.measured - each.measured.mean(axis=0) for each in segments]).var(
        axis=0
    )
    return noise, np.sqrt(np.maximum(spread - noise**2, 0))


def _doubting_delays(found: Fit) -> Fit:
    estimates = {
        name: dataclasses.replace(each, weak=each.sigma > _USEFUL_DELAY)
        for name, each in found.estimates.items()
        if name.endswith(".delay")
    }
    return dataclasses.replace(found, estimates={**found.estimates, **estimates})


def _joint_fit(rig: Rig, found: Fit, joint: int, misfit: float) -> JointFit:
    replay, priors = Replay(rig), unknowns(rig)
    stated = {each.name: each.stated for each in priors}
    nominal, *moved = (
        np.array(hanging(replay.constants(stated | change), joint))
        for change in ({}, *({each.name: each.stated + each.spread} for each in priors))
    )
    own = {name: found.estimates[f"{JOINTS[joint]}.{name}"] for name in (*_MOTOR, "delay")}
    values = {name: each.value for name, each in own.items()}
    sigmas = {name: each.sigma for name, each in own.items()}
    values["inertia"], values["stiffness"] = nominal.tolist()
    sigmas["inertia"], sigmas["stiffness"] = np.linalg.norm(moved - nominal, axis=0).tolist()
    return JointFit(**values, misfit=misfit, sigmas=sigmas)


def hanging(m: Constants, joint: int) -> tuple[float, float]:
    """A joint's inertia (kg m²) and gravity's stiffness (N m/rad), with the arm hanging."""
    angles = 1e-6 * np.eye(2)[joint]
    stiffness = physics.bias_torques(m, *angles, 0.0, 0.0)[joint] / 1e-6
    return physics.mass_matrix(m, 0.0)[2 * joint], stiffness


def _check_motors(motors: Mapping[str, Estimate]) -> None:
    for joint in JOINTS:
        gain = motors[f"{joint}.torque_per_amp"]
        if not 1 / _FURTHEST < (ratio := gain.value / gain.stated) < _FURTHEST:
            raise InfeasibleError(
                f"the {joint}'s motor seems {round(ratio, 2):.2g} times as strong as rig.{joint}."
                "torque_per_amp says: check that value, the signs, the gearing, the masses, and "
                "that the log is in s, rad and A"
            )


def _check_misfits(misfits: Array) -> None:
    for joint, misfit in zip(JOINTS, misfits, strict=True):
        if not misfit < _WORST_MISFIT:
            raise InfeasibleError(
                f"the model does not fit the {joint} (it mispredicts {misfit:.0%} of its motion): "
                "check the signs, and the stated lengths and masses"
            )


def _for_stated_masses(rig: Rig, model: Constants, found: Fit) -> dict[str, Estimate]:
    """The torques and frictions with which the stated arm accelerates as the fitted one does."""
    stated, motors = build_constants(rig), {}
    for number, joint in enumerate(JOINTS):
        scale = hanging(stated, number)[0] / hanging(model, number)[0]
        efficiency = 1 - found.values[f"{joint}.load_friction"]
        for quantity, factor in zip(_MOTOR, (scale * efficiency, scale, scale), strict=True):
            each = found.estimates[f"{joint}.{quantity}"]
            # Much of each σ is that all masses may be wrong together, which cancels here.
            sigma = math.sqrt(max(each.sigma**2 - (_MASS_SPREAD * each.value) ** 2, 0))
            motors[f"{joint}.{quantity}"] = (
                dataclasses.replace(each, value=factor * each.value, sigma=factor * sigma)
                if each.fitted
                else each
            )
    return motors


def _mean_delay(found: Fit) -> Estimate:
    """A rig has one delay for both joints. Their errors are partly shared, so σ is the smaller."""
    delays = [found.estimates[f"{joint}.delay"] for joint in JOINTS]
    weights = [each.sigma**-2 for each in delays]
    mean = float(np.average([each.value for each in delays], weights=weights))
    return dataclasses.replace(min(delays, key=lambda each: each.sigma), value=mean)


def _belief(
    rig: Rig, known: Calibration, motors: Mapping[str, Estimate], delay: Estimate
) -> Belief:
    """What was known, with the fit in it. A weak value goes in only if it contradicts that."""
    old = known.belief
    mean, sigmas, replaced = old.mean.copy(), np.zeros(len(old.mean)), np.zeros(len(old.mean), bool)

    def take(place: int, estimate: Estimate, error: float, unit: float) -> None:
        contradicts = abs(error - old.mean[place]) * unit > 2 * estimate.sigma
        if estimate.fitted and (contradicts or not estimate.weak):
            mean[place], replaced[place] = error, True

    for error, (quantity, share) in _ERRORS.items():
        for joint, place in zip(JOINTS, np.flatnonzero(error == ERROR_NAMES).tolist(), strict=True):
            each = motors[f"{joint}.{quantity}"]
            unit = max(each.stated, LEAST_FRICTION)
            take(place, each, (each.value - each.stated) / unit, unit)
            sigmas[place] = math.hypot(share * each.value, each.sigma) / unit if share else 0.0
    (lag,) = np.flatnonzero(ERROR_NAMES == "current_lag").tolist()
    take(lag, delay, max(delay.value - rig.usb_delay, 0) - rig.current_lag, 1.0)
    if not replaced.any():
        return old
    belief = old.replacing(replaced, Belief(mean, np.diag(sigmas**2)))
    if not known.reports:
        return belief
    # Shots have timed the swing against the ball, and a new lag must not change that timing.
    at_beam = np.sqrt(2 * GRAVITY * rig.beam_drop)
    shifts = (ERROR_NAMES == "release_delay") - at_beam * (ERROR_NAMES == "beam_drop")
    return Belief(belief.mean + (belief.mean - old.mean)[lag] * shifts, belief.covariance)

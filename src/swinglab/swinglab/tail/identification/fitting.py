"""Fits a tail's masses and servos to logs, with the fitting core that the robots share."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.fitting.fit_file import FittedValues
from swinglab.fitting.problem import Channel, Problem, Segment
from swinglab.fitting.result import Fit
from swinglab.fitting.solver import fit
from swinglab.tail.identification.excitation import require_identifiable
from swinglab.tail.identification.logs import TailLog
from swinglab.tail.identification.prediction import Batch, segments_of
from swinglab.tail.identification.unknowns import Unknowns
from swinglab.tail.model.tail import Tail

MODEL = ("tail.", "joints", "prefix")
"""The beginnings of the parameters' names on which a fit depends."""
HIDDEN = ("errors.",)
"""Those of the simulator's parameters that a twin does without."""

_FEWEST_SEGMENTS, _MOST_SEGMENTS = 4, 128
_FINEST = 2e-4
"""The least noise that is assumed in an angle (rad)."""
_STEP = 0.02
_NEAR_SATURATION = 0.9
"""A torque limit is fitted if the stated tail would use this share of it."""
_FAR_STIFFER = 2.0
_STIFFENINGS = np.geomspace(2, 100, 18).tolist()
_DELAYS = np.linspace(0.001, 0.049, 13).tolist()
_STRAY = 4.0
"""A segment that is missed by this many times the median's error is taken for a disturbance."""
_MOST_STRAYS = 1 / 3
_CLOSE, _UNEXPLAINED = 0.02, 0.25
"""A fit is refused if it misses by more than this angle (rad) and this share of the motion."""
_FOLLOWED = 0.2
"""A joint that moves by less than this share of its target's motion does not follow it."""


@dataclass(frozen=True, eq=False)
class TailFit:
    """The fitted `tail`, the core's `fit`, and the values for a parameter file.

    `left_out` is how many seconds of the logs were set aside, since something disturbed the tail.
    """

    tail: Tail
    fit: Fit
    parameters: FittedValues
    left_out: float = 0.0


def fit_tail(
    stated: Tail, logs: Sequence[TailLog], progress: Callable[[float], object] = lambda share: None
) -> TailFit:
    """Fit what the logs determine, and leave the rest as stated.

    Args:
        stated: The tail as its parameters describe it.
        logs: Its servos' targets and angles, while it touched nothing.
        progress: Is told the share of the work that is done. It may raise, to cancel the fit.

    Raises:
        InputError: If the targets move for too short a time.
        InfeasibleError: If no tail like the stated one would have moved as the logs say.
    """
    require_identifiable(stated)
    segments = [segment for log in logs for segment in segments_of(log)]
    if len(segments) < _FEWEST_SEGMENTS:
        raise InputError(
            f"there is too little motion in {' and '.join(log.name for log in logs)}: a fit needs "
            "5 s in which the targets move, with 15 readings a second or more"
        )
    segments = segments[:: math.ceil(len(segments) / _MOST_SEGMENTS)]
    _require_following(stated, segments)
    batch = Batch(segments, stated.step)
    used = abs(batch.simulate(stated).torques).max(axis=(0, 2))
    saturates = bool((used > _NEAR_SATURATION * stated.joints.torque).any())
    unknowns = Unknowns(stated, saturates)
    found, kept = _solve(unknowns, segments, progress), segments
    if unknowns.stiffening(found.values) > _FAR_STIFFER:
        stiffening, delay = _coarse_guess(stated, batch, segments)
        unknowns = Unknowns(stated, saturates, stiffening)
        found = _solve(unknowns, segments, progress, {"tail.delay": delay})
    for _ in range(2):
        calm = _undisturbed(segments, batch.predict(unknowns.tail(found.values)))
        if calm != kept:
            found, kept = _solve(unknowns, calm, progress, found.values), calm
    _require_explained(found, kept)
    found = unknowns.with_shared_error(found)
    left_out = sum(float(np.ptp(each.times)) for each in segments if each not in kept)
    parameters = FittedValues(*unknowns.parameters(found), _summary(found, left_out))
    return TailFit(unknowns.tail(found.values), found, parameters, left_out)


def _solve(
    unknowns: Unknowns,
    segments: Sequence[Segment],
    progress: Callable[[float], object],
    starts: Mapping[str, float] | None = None,
) -> Fit:
    """The fit passes over whatever an error in a segment's first state could explain.

    The held-out segments get no such help, so their errors are those of a true prediction.
    """
    stated = unknowns.stated
    segments = [replace(each, held_out=n % 4 == 3) for n, each in enumerate(segments)]
    transients = dict(zip(segments, Batch(segments, stated.step).transients(stated), strict=True))
    batch = lru_cache(lambda *wanted: Batch(wanted, stated.step))

    def corrected(segment: Segment, angles: Array) -> Array:
        if segment.held_out or not np.isfinite(angles).all():
            return angles
        basis = transients[segment]
        change = (basis @ (segment.measured - angles).ravel()) @ basis
        return np.asarray(angles + change.reshape(angles.shape))

    def predict(values: Mapping[str, float], wanted: Sequence[Segment]) -> list[Array]:
        return list(map(corrected, wanted, batch(*wanted).predict(unknowns.tail(values))))

    resolution = max(stated.encoder_step / math.sqrt(12), _FINEST)
    channels = [Channel(name, "rad", resolution) for name in stated.joint_names]
    begun = [
        replace(each, start=(starts or {}).get(each.name, each.start)) for each in unknowns.all
    ]
    return fit(Problem(begun, channels, segments, predict, _STEP), progress)


def _coarse_guess(stated: Tail, batch: Batch, segments: Sequence[Segment]) -> tuple[float, float]:
    """The best factor on every stiffness, and the best delay, on a grid.

    Very stiff servos ring, so a fit that starts far from them ends in a false minimum.
    """

    def error(guess: tuple[float, float]) -> float:
        tail = replace(stated, stiffnesses=tuple(guess[0] * stated.links.kp), delay=guess[1])
        return float(np.log(_errors(segments, batch.predict(tail)) + _FINEST).mean())

    return min(itertools.product(_STIFFENINGS, _DELAYS), key=error)


def _errors(segments: Sequence[Segment], predictions: Sequence[Array]) -> Array:
    """Each segment's RMS error, which is infinite if its prediction diverged."""
    pairs = zip(segments, predictions, strict=True)
    with np.errstate(over="ignore"):
        squares = [np.mean((each.measured - angles) ** 2) for each, angles in pairs]
    return np.sqrt(np.nan_to_num(squares, nan=np.inf, posinf=np.inf))


def _require_following(tail: Tail, segments: Sequence[Segment]) -> None:
    """Motors that are off would otherwise be fitted as gears with endless friction."""
    told = np.ptp(np.vstack([each.data.targets.sample(each.times) for each in segments]), axis=0)
    moved = np.ptp(np.vstack([each.measured for each in segments]), axis=0)
    stuck = (tail.joints.kp > 0) & (told > 5 * _CLOSE) & (moved < _FOLLOWED * told)
    if stuck.any():
        raise InfeasibleError(
            f"{tail.joint_names[stuck.argmax()]} hardly moved while its target did: "
            "its motor may be off, the joint blocked, or the motion too small for its friction"
        )


def _undisturbed(segments: Sequence[Segment], predictions: Sequence[Array]) -> list[Segment]:
    """All but the few segments that the model misses by far, as when the tail touched something."""
    errors = _errors(segments, predictions)
    calm = errors <= max(_STRAY * np.median(errors), _CLOSE / 2)
    if calm.mean() < 1 - _MOST_STRAYS or calm.sum() < _FEWEST_SEGMENTS:
        return list(segments)
    return [each for each, is_calm in zip(segments, calm, strict=True) if is_calm]


def _require_explained(found: Fit, segments: Sequence[Segment]) -> None:
    motions = np.vstack([each.measured for each in segments]).std(axis=0)
    for (name, (_, error)), motion in zip(found.errors.items(), motions, strict=True):
        if error > max(_CLOSE, _UNEXPLAINED * motion):
            raise InfeasibleError(
                f"no tail like the stated one moves so: the best fit misses {name} by {error:.2g} "
                f"rad, of a motion of {motion:.2g} rad. Check the joints' order, directions and "
                "zeros, the lengths and mount_angle, and that the tail touched nothing"
            )


def _summary(found: Fit, left_out: float) -> str:
    stated, fitted = np.sqrt(np.mean(np.square(list(found.errors.values())), axis=0))
    summary = (
        f"the fit predicts motion that it was not given within {1000 * fitted:.1f} mrad RMS, and "
        f"the stated values within {1000 * stated:.1f}"
    )
    return summary + f"; {left_out:.0f} s that it cannot explain are left out" * bool(left_out)

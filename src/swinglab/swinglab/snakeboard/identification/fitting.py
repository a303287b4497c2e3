"""Fitting a board to its logs. docs/snakeboard/identify.md says what is fitted, and why.

There are two fits. The first predicts the poses from the measured joints, so it needs no model of
the servos. The second predicts the joints from their targets, on the board that the first found.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.fitting.problem import Channel, Problem, Segment, Unknown
from swinglab.fitting.result import Estimate, Fit, Prediction
from swinglab.fitting.solver import fit
from swinglab.snakeboard.identification import unknowns
from swinglab.snakeboard.identification.chassis import Chassis
from swinglab.snakeboard.identification.logs import BoardLog
from swinglab.snakeboard.identification.stretches import stretches
from swinglab.snakeboard.identification.unknowns import slope_names
from swinglab.snakeboard.model.board import JOINTS, Board, Ground, State, perturbed
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.settings import ControlParameters, SimulatorParameters
from swinglab.snakeboard.simulation.engine import SHAFT_ANGLES
from swinglab.snakeboard.simulation.servos import ServoEngine

Progress = Callable[[float], object]
T = TypeVar("T")

_FEWEST_STRETCHES, _MOST_STRETCHES, _MOST_FOR_SERVOS = 4, 48, 16
_HELD_OUT_EVERY = 4
_DIFFERENCE_STEP = 0.03
"""This share of each spread is wide enough to step over the roughness that impacts cause."""
_MOST_FITS = 3
_OUTLIER, _LEAST_MISS = 4.0, 0.005
"""A stretch whose error is this many times the median is left out, as after a kick or a skid."""
_UNEXPLAINED = 0.15
"""A fit is refused if it misses by more than twice the noise plus this share of the motion."""
_SETTLING = 0.4
"""The predicted servos are given this many seconds to catch up with their targets."""
_ESSENTIAL = ("board.half_length", "board.rotor_inertia")
_MAY_VANISH = ("board.body_inertia", "board.platform_inertia", unknowns.TRACK)
"""These hardly change the motion, so a fit is not refused for taking one to its bound."""
_JOINT_CHANNELS = [Channel(joint, "rad", 1e-4) for joint in JOINTS]


def fit_board(
    logs: Sequence[BoardLog], stated: ControlParameters, progress: Progress = lambda share: None
) -> Fit:
    """Fit what the logs determine, and test the result on a quarter of them that is held out.

    Args:
        logs: Recordings of one board.
        stated: What is known of it. The mass is taken as it is stated.
        progress: Is told the share of the work that is done.

    Raises:
        InputError: If a log is given twice.
        InfeasibleError: If the logs have too little motion, or no such board explains them.
    """
    if len({log.name for log in logs}) < len(logs):
        raise InputError("a log is given twice, which would make the fit seem surer than it is")
    segments = _segments(logs, Scale.of(stated.board, stated.usable_limits))
    poses, segments = _fit_poses(segments, stated, lambda share: progress(0.6 * share))
    joints = _fit_joints(segments, stated, poses.values, lambda share: progress(0.6 + 0.4 * share))
    return _merged(poses, joints, segments[0].log)


def _segments(logs: Sequence[BoardLog], scale: Scale) -> list[Segment]:
    segments = []
    for log in logs:
        if not (found := list(stretches(log, scale))):
            raise InfeasibleError(
                f"{log.name} has no stretch in which the joints and the board both move, and both "
                "are heard from; their stamps must be from one clock"
            )
        segments += [
            Segment(each.stamps, each.poses, Chassis(each, scale), log.name)
            for each in _some(found, max(_MOST_STRETCHES // len(logs), 1))
        ]
    if len(segments) < _FEWEST_STRETCHES:
        seconds = sum(np.ptp(each.times) for each in segments)
        raise InfeasibleError(
            f"the logs have {seconds:.0f} s of usable motion, but the fit needs about "
            f"{seconds * _FEWEST_STRETCHES / len(segments):.0f} s"
        )
    return segments


def _some(items: Sequence[T], most: int) -> list[T]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, most).astype(int))]


def _fit_poses(
    segments: list[Segment], stated: ControlParameters, progress: Progress
) -> tuple[Fit, list[Segment]]:
    """The fit, and its stretches. It is made again after an outlier, or a value that is far off."""
    size = stated.board.size
    channels = [*(Channel(axis, "m", 1e-4 * size) for axis in "xy"), Channel("theta", "rad", 1e-4)]

    def predict(values: Mapping[str, float], some: Sequence[Segment]) -> list[Array]:
        worlds = {log: _constants(stated, values, log) for log in {each.log for each in some}}
        rest = values["offsets.stamp"], values["servo.backlash"], values[unknowns.TRACK]
        return [each.data.predict(worlds[each.log], *rest) for each in some]

    def miss(segment: Segment, poses: Array) -> float:
        return float(np.sqrt(np.mean(((segment.measured - poses) / (size, size, 1)) ** 2)))

    sought = unknowns.of_chassis(stated, list(dict.fromkeys(each.log for each in segments)))
    kept = segments
    for _ in range(_MOST_FITS):
        segments = _marked(kept)
        result = fit(Problem(sought, channels, segments, predict, _DIFFERENCE_STEP), progress)
        misses = list(map(miss, segments, predict(result.values, segments)))
        most = _OUTLIER * max(np.nanmedian(misses), _LEAST_MISS)
        kept = [each for each, error in zip(segments, misses, strict=True) if error <= most]
        before, sought = sought, [_widened(each, result.values[each.name]) for each in sought]
        if len(kept) < _FEWEST_STRETCHES or (len(kept) == len(segments) and sought == before):
            break
    advice = (
        "check that the joints are in the order front, back and rotor, that every angle counts "
        "anticlockwise, that the pose is the board's centre, and that the wheels do not skid"
    )
    _require_explained(result, sought, (size, size, 1), "the poses", advice)
    for each in sought:
        if each.name in _ESSENTIAL and result.sigmas[each.name] >= each.spread:
            raise InfeasibleError(
                f"the board moves too little in the logs to determine {each.name}: record a longer "
                "and livelier ride, or use a floor with less friction"
            )
    return result, segments


def _widened(unknown: Unknown, found: float) -> Unknown:
    """A stated value that has proved far off must not hold the fit back."""
    if (error := abs(found - unknown.stated)) <= 2.5 * unknown.spread:
        return unknown
    return dataclasses.replace(unknown, spread=3 * error, start=found)


def _marked(segments: Sequence[Segment]) -> list[Segment]:
    """Both fits hold out the same stretches."""
    return [
        dataclasses.replace(each, held_out=index % _HELD_OUT_EVERY == 1)
        for index, each in enumerate(segments)
    ]


def _board(stated: Board, values: Mapping[str, float]) -> Board:
    own = {name: values.get(f"board.{name}", value) for name, value in stated.flat().items()}
    return perturbed(stated, own)


def _ground(values: Mapping[str, float], log: str) -> Ground:
    x, y = (values[name] for name in slope_names(log))
    return Ground(values["ground.friction"], math.hypot(x, y), math.atan2(y, x))


def _constants(stated: ControlParameters, values: Mapping[str, float], log: str) -> Constants:
    c = Constants.of(_board(stated.board, values), _ground(values, log))
    return c._replace(front_zero=values["offsets.front"], back_zero=values["offsets.back"])


def _fit_joints(
    segments: list[Segment],
    stated: ControlParameters,
    found: Mapping[str, float],
    progress: Progress,
) -> Fit | None:
    """It is None if too few stretches have targets. The joints are those of the simulator."""
    board, commanded = _board(stated.board, found), []
    for each in _some([each for each in segments if not each.held_out], _MOST_FOR_SERVOS) + [
        each for each in segments if each.held_out
    ]:
        log, start = each.data.stretch.log, each.times[0] - found["offsets.stamp"]
        if log.targets and log.targets.times[0] < start < log.targets.end:
            c = _constants(stated, found, each.log)
            each.data.predict(
                c, found["offsets.stamp"], found["servo.backlash"], found[unknowns.TRACK]
            )
            x, y, theta, momentum = each.data.start
            forward = direction(Constants.of(board), log.targets.sample(start), np.zeros(3))[0][0]
            rows = (log.times > start + _SETTLING) & (log.times <= each.times[-1])
            data = (
                each.data,
                start,
                State(x, y, theta, momentum * forward),
                JointSignal(log.targets),
            )
            commanded.append(
                Segment(log.times[rows], log.angles[rows], data, each.log, each.held_out)
            )
    if len({each.held_out for each in commanded}) < 2:
        return None

    def predict(values: Mapping[str, float], some: Sequence[Segment]) -> list[Array]:
        own = {name.removeprefix("servo."): value for name, value in values.items()}
        try:  # Counts and backlash would make the prediction too rough to differentiate.
            servo = stated.servo.updated(own | {"counts": 0, "backlash": 0.0})
        except InputError:
            return [np.full_like(each.measured, np.nan) for each in some]
        predictions = []
        for each in some:
            (_, start, state, targets), delay = each.data, servo.dead_time
            engine = ServoEngine(board, _ground(found, each.log), servo)
            engine.place(state, targets, start - delay)
            truth = engine.play(targets, np.append(start, each.times) - delay)
            predictions.append(truth[1:, SHAFT_ANGLES])
        return predictions

    sought = unknowns.of_servos(stated)
    result = fit(Problem(sought, _JOINT_CHANNELS, commanded, predict), progress)
    # The rotor is not judged, since it may fall behind for lack of torque.
    advice = "check servo.model, and that the targets are on the joints' clock"
    _require_explained(result, sought, (1, 1, math.inf), "the platforms' angles", advice)
    return result


def _require_explained(
    result: Fit, sought: Sequence[Unknown], units: Sequence[float], what: str, advice: str
) -> None:
    """Refuse a fit that misses its held-out data, or that would go further if it were allowed."""

    def rms(rows: Sequence[Array]) -> float:
        return float(np.sqrt(np.mean((np.vstack(rows) / units) ** 2)))

    measured = [each.segment.measured for each in result.held_out]
    misses = [each.fitted - each.segment.measured for each in result.held_out]
    motion = rms([rows - rows.mean(axis=0) for rows in measured])
    noise = rms([np.diff(rows, 2, axis=0) for rows in misses]) / math.sqrt(6)
    if not rms(misses) <= 2 * noise + _UNEXPLAINED * motion:
        raise InfeasibleError(
            f"the best fit misses {what} by {rms(misses) / motion:.0%} of their motion: {advice}"
        )
    for each in sought:
        value = result.values[each.name]
        gaps = [abs(value - bound) for bound in (each.lower, each.upper) if bound]
        if each.name not in _MAY_VANISH and value != each.stated and min(gaps) < 1e-3 * each.spread:
            raise InfeasibleError(
                f"the best fit has {each.name} at its bound of {value:.3g}: check what is stated, "
                f"and {advice}"
            )


def _merged(poses: Fit, joints: Fit | None, first_log: str) -> Fit:
    """Both fits as one, with the first log's slope as the parameters of a `Ground`."""
    estimates = {k: each for k, each in poses.estimates.items() if k in SimulatorParameters.specs()}
    x, y = (poses.estimates[name] for name in slope_names(first_log))
    ground, is_fitted = _ground(poses.values, first_log), x.fitted or y.fitted
    sigma = math.sqrt((x.sigma**2 + y.sigma**2) / 2)
    is_weak = x.weak and y.weak
    estimates["ground.slope"] = Estimate(ground.slope, sigma, 0.0, "rad", is_fitted, is_weak)
    # The direction of a slope that may be none is anybody's guess.
    is_sloping = ground.slope > 2 * sigma
    turn = sigma / ground.slope if is_sloping else math.pi / math.sqrt(3)
    estimates["ground.uphill"] = Estimate(
        ground.uphill, turn, 0.0, "rad", is_fitted, not is_sloping
    )
    if joints is None:
        return Fit(estimates, poses.channels, list(map(_centred, poses.held_out)))
    by_chassis = {each.segment.data[0]: each for each in joints.held_out}
    predictions = [
        _beside(_centred(each), by_chassis.get(each.segment.data)) for each in poses.held_out
    ]
    return Fit({**estimates, **joints.estimates}, [*poses.channels, *joints.channels], predictions)


def _centred(poses: Prediction) -> Prediction:
    """About their mean, so that stretches from far apart fit into one plot."""
    mean = poses.segment.measured.mean(axis=0)
    segment = dataclasses.replace(poses.segment, measured=poses.segment.measured - mean)
    return Prediction(segment, poses.stated - mean, poses.fitted - mean)


def _beside(poses: Prediction, joints: Prediction | None) -> Prediction:
    """One table of both, in order of time, in which each has NaN in the other's rows."""
    parts = [poses, *filter(None, [joints])]
    times = np.concatenate([each.segment.times for each in parts])
    tables, order = np.full((3, len(times), 6), np.nan), np.argsort(times)
    count = len(poses.fitted)
    for each, place in zip(parts, (np.s_[:, :count, :3], np.s_[:, count:, 3:]), strict=False):
        tables[place] = each.segment.measured, each.stated, each.fitted
    measured, stated, fitted = tables[:, order]
    return Prediction(Segment(times[order], measured, log=poses.segment.log), stated, fitted)

"""The arm's model, driven by a log's currents: the prediction that an identification fits.

An arm that is simulated for long drifts from any log, so an observer draws it gently toward the
readings, and the fit minimises what that has to correct (the prediction-error method). In a
held-out segment the observer is switched off, and the model runs on the currents alone.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from swinglab.arrays import Array
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model import physics
from swinglab.batter.model.constants import Constants, build_constants
from swinglab.batter.model.rig import JOINTS, Rig
from swinglab.fitting.problem import Segment, split

_SEGMENT_SECONDS = 0.6
_ROW_SECONDS = 0.004
"""Faster logs are averaged down to about this period, and slower ones are simulated at it."""
_FEWEST_ROWS = 12
_CURRENT_STEP = 0.001
_START_SECONDS = 0.06
"""A parabola through so much of a log gives the state from which the observer starts."""
_OBSERVER = 8.0
"""The observer's bandwidth, in rad/s."""
_CONSTANTS = {
    "torque_per_amp": "gain",
    "viscous_friction": "viscous",
    "dry_friction": "dry",
    "mass": "mass",
    "centre_of_mass": "centre",
    "inertia": "inertia",
    "zero": "zero",
}
"""What the physics calls each of a joint's unknowns."""


@dataclass(frozen=True, eq=False)
class _Run:
    """What simulates a segment, beginning with the rows before it on which the observer settles."""

    log: JointLog
    steps: Array
    """The times between which the simulation steps."""
    start: Array
    angles: Array


def segments_of(log: JointLog, name: str) -> list[Segment]:
    """Cut a log up, leaving out its gaps."""
    angles, segments = np.unwrap(log.angles, axis=0), []
    before = slice(0, 0)
    for rows in split(log.times, _SEGMENT_SECONDS):
        period = np.diff(log.times[rows]).mean()
        step_in = log.times[rows.start] - log.times[before.stop - 1]
        follows = 0 < before.stop == rows.start and step_in < 5 * period
        whole, before = slice(before.start if follows else rows.start, rows.stop), rows
        group = max(math.floor(_ROW_SECONDS / period + 0.2), 1)
        times, measured = (_averaged(each[whole], group) for each in (log.times, angles))
        if len(times) < _FEWEST_ROWS:
            continue
        substeps = math.ceil(group * period / _ROW_SECONDS - 0.3)
        places = np.arange((len(times) - 1) * substeps + 1) / substeps
        steps = np.interp(places, np.arange(len(times)), times)
        first = max(round(_START_SECONDS / (group * period)), 4)
        parabola = np.polynomial.polynomial.polyfit(times[:first] - times[0], measured[:first], 2)
        lead = (rows.start - whole.start) // group if follows else len(times) // 3
        run = _Run(log, steps, parabola[:2].ravel(), measured)
        segments.append(Segment(times[lead:], measured[lead:], run, name))
    return segments


def _averaged(values: Array, group: int) -> Array:
    count = len(values) // group
    return np.asarray(values[: count * group].reshape(count, group, *values.shape[1:]).mean(axis=1))


class Replay:
    """Predicts segments, given the values of `identification.unknowns`."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._stated = rig, build_constants(rig)
        self._charges: dict[JointLog, tuple[float, Array, Array]] = {}

    def __call__(self, values: Mapping[str, float], segments: Sequence[Segment]) -> list[Array]:
        m, predictions = self.constants(values), []
        delays = [values[f"{joint}.delay"] - values["lag"] for joint in JOINTS]
        losses = np.array([values[f"{joint}.load_friction"] for joint in JOINTS])
        for segment in segments:
            run, rows = segment.data, len(segment.times)
            times, charges = self._lagged_charges(run.log, values["lag"])
            passed = [np.interp(run.steps - delays[j], times, charges[j]) for j in (0, 1)]
            seconds = np.diff(run.steps)
            currents = np.diff(passed) / seconds
            seen = len(run.angles) - rows * segment.held_out
            angles = _simulate(m, losses, seconds, currents, run.start, run.angles, seen)
            predictions.append(angles[-rows:])
        return predictions

    def constants(self, values: Mapping[str, float]) -> Constants:
        m = self._stated.copy()
        for number, (joint, link) in enumerate(zip(JOINTS, self._rig.links, strict=True), 1):
            for quantity, constant in _CONSTANTS.items():
                m[f"{constant}{number}"] = values[f"{joint}.{quantity}"]
            m[f"rotor{number}"] = values[f"{joint}.rotor_inertia"] * link.belt_ratio**2
        return m

    def _lagged_charges(self, log: JointLog, lag: float) -> tuple[Array, Array]:
        """Times, and each motor's integrated current after a first-order lag.

        A difference of these is a step's mean current, which changes smoothly with the delay.
        """
        if log not in self._charges or self._charges[log][0] != lag:
            assert log.currents is not None
            # Each command lasts until the next, and the first is taken to have lasted for long.
            edges = np.r_[log.times[0] - 1, log.times[1:], log.times[-1] + 1]
            commanded = np.c_[[0, 0], np.cumsum(log.currents.T * np.diff(edges), axis=1)]
            times = np.arange(edges[0], edges[-1], _CURRENT_STEP)
            charges = [np.interp(times, edges, each) for each in commanded]
            pole = lag / (lag + _CURRENT_STEP)  # This filter's mean delay is exactly the lag.
            self._charges[log] = lag, times, lfilter([1 - pole], [1, -pole], charges)
        return self._charges[log][1:]


@physics.compiled
def _mean_speed(before: float, after: float) -> float:
    """A step's mean rate over this is its mean direction, even if the joint turns round in it."""
    creep = physics.CREEP_RATE**2
    return (math.sqrt(before * before + creep) + math.sqrt(after * after + creep)) / 2


@physics.compiled
def _simulate(
    m: Constants,
    losses: Array,
    seconds: Array,
    currents: Array,
    start: Array,
    readings: Array,
    seen: int,
) -> Array:
    """Predict each row of `readings`, of which the observer is given the first `seen`.

    `losses` are the shares of the motors' torques that friction takes.
    Unlike `physics.step_arm` these steps are implicit in the friction, which at this length would
    chatter, and spoil the finite differences.
    """
    predicted, substeps = readings.copy(), len(seconds) // (len(readings) - 1)
    q1, q2, w1, w2 = start[0] + m.zero1, start[1] + m.zero2, start[2], start[3]
    for step in range(len(seconds)):
        h = seconds[step] / 2
        torque1, torque2 = m.gain1 * currents[0, step], m.gain2 * currents[1, step]
        dry1, dry2 = m.dry1 + losses[0] * abs(torque1), m.dry2 + losses[1] * abs(torque2)
        q1, q2 = q1 + h * w1, q2 + h * w2
        m11, m12, m22 = physics.mass_matrix(m, q2)
        v1, v2 = w1, w2  # These become the rates in the middle of the step.
        for _ in range(3):
            bias1, bias2 = physics.bias_torques(m, q1, q2, v1, v2)
            d1 = m.viscous1 + dry1 / _mean_speed(w1, 2 * v1 - w1)
            d2 = m.viscous2 + dry2 / _mean_speed(w2, 2 * v2 - w2)
            net1, net2 = torque1 - bias1 - d1 * w1, torque2 - bias2 - d2 * w2
            a1, a2 = physics.solve_2x2(m11 + h * d1, m12, m22 + h * d2, net1, net2)
            v1, v2 = w1 + h * a1, w2 + h * a2
        w1, w2 = 2 * v1 - w1, 2 * v2 - w2
        q1, q2 = q1 + h * w1, q2 + h * w2
        row, within = divmod(step + 1, substeps)
        if not within:
            predicted[row, 0], predicted[row, 1] = q1 - m.zero1, q2 - m.zero2
            if row < seen:  # This is a critically damped alpha-beta filter.
                pull = _OBSERVER * 2 * h * substeps
                e1, e2 = readings[row, 0] - predicted[row, 0], readings[row, 1] - predicted[row, 1]
                q1, q2 = q1 + 2 * pull * e1, q2 + 2 * pull * e2
                w1, w2 = w1 + _OBSERVER * pull * e1, w2 + _OBSERVER * pull * e2
    return predicted

"""Strokes from logged swings, for a table that needs no model of the motors or the arm's mass."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model.physics import MOTION_STEP
from swinglab.batter.model.rig import Rig
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InputError

MAX_LOGS = 1000

_UNSTEADY = 0.1
"""The RMS by which a swing's currents may differ from the stated ones, as a share."""
_LEAST_READINGS = 15
_ROUGHNESS = np.radians(0.15)
_SAME_POSE = np.radians(2)
_POWERS = np.array([0, 2, 3, 4, 5])
"""Of time, in the curve fitted to a joint's angle. Without the first power it starts from rest."""


@dataclass(frozen=True, eq=False)
class _LoggedSwing:
    """A log up to the end of its power: times from the swing's start, and angles from the pose."""

    pose: Array
    directions: tuple[int, int]
    times: Array
    turns: Array


def read_strokes(parameters: BatterParameters) -> list[Stroke]:
    """One stroke for each start pose in `swing_logs`: a log, or a folder of `swing*.csv`.

    Swings from the same pose are averaged.
    """
    place = Path(parameters.swing_logs).expanduser()
    files = sorted(place.rglob("swing*.csv")) if place.is_dir() else [place]
    if not 1 <= len(files) <= MAX_LOGS:
        raise InputError(f"{place} has {len(files)} files named swing*.csv, not 1 to {MAX_LOGS}")
    groups: list[list[_LoggedSwing]] = []
    for swing in (_read_swing(file, parameters) for file in files):
        if group := next((group for group in groups if _alike(group[0], swing)), None):
            group.append(swing)
        else:
            groups.append([swing])
    return [_average(group, parameters.swing_power or 1.0) for group in groups]


def _alike(one: _LoggedSwing, other: _LoggedSwing) -> bool:
    return one.directions == other.directions and np.abs(one.pose - other.pose).max() < _SAME_POSE


def _read_swing(path: Path, parameters: BatterParameters) -> _LoggedSwing:
    log, rig = JointLog.load(path, parameters.rig), parameters.rig
    times = np.maximum(log.times - _start(path, log, rig, parameters.swing_power or 1.0), 0)
    # The power ends at a stop angle; an arm that started beyond one swings toward the other.
    reached = np.abs(log.angles) >= rig.stop_angles((1, 1))
    ended = (reached & ~np.logical_and.accumulate(reached)).any(axis=1) & (times > 0)
    powered = ~np.logical_or.accumulate(ended)
    times, angles = times[powered], log.angles[powered]
    if np.count_nonzero(times) < _LEAST_READINGS or times[-1] > parameters.timeouts.swing:
        raise InputError(
            f"{path} shows no swing: that is {_LEAST_READINGS} readings or more at full current, "
            f"up to a stop angle within {parameters.timeouts.swing:g} s. For a gentler swing's "
            "log, set swing_power to its power"
        )
    terms = _fit(times, angles)
    misfit = np.std(angles - times[:, None] ** _POWERS @ terms, axis=0, where=times[:, None] > 0)
    if misfit.max() > 1.25 * parameters.noise.encoder + _ROUGHNESS:
        raise InputError(f"{path} is no smooth swing: log swings without a ball")
    shoulder, elbow = (1 if turn > 0 else -1 for turn in angles[-1] - terms[0])
    return _LoggedSwing(terms[0], (shoulder, elbow), times, angles - terms[0])


def _start(path: Path, log: JointLog, rig: Rig, power: float) -> float:
    """When the swing's current was commanded. A log without currents starts at that moment."""
    if log.currents is None:
        return 0.0
    sizes = JointLog(log.times, log.angles, abs(log.currents))
    full = rig.full_currents((1, 1), power)
    start = sizes.swing_start(np.array(full), rig.current_lag)
    if start is None:
        return float(log.times[-1])
    shares = abs(log.currents)[log.times > start + 5 * rig.current_lag] / full
    powered = shares[np.logical_and.accumulate(shares.min(axis=1) > 0.5)][:-2]
    if len(powered) and np.sqrt(np.mean((powered - 1) ** 2)) > _UNSTEADY:
        raise InputError(
            f"{path} is no swing at a steady {power:.0%} of the current limits: log swings with "
            "swing_method set to full_torque, and set swing_power to their power"
        )
    return start


def _fit(times: Array, angles: Array) -> Array:
    return np.asarray(np.linalg.lstsq(times[:, None] ** _POWERS, angles, rcond=None)[0])


def _average(swings: list[_LoggedSwing], power: float) -> Stroke:
    pose = np.mean([swing.pose for swing in swings], axis=0)
    times = np.concatenate([swing.times for swing in swings])
    terms = _fit(times, pose + np.concatenate([swing.turns for swing in swings]))
    t = np.arange(0, times.max(), MOTION_STEP)[:, None]
    motion = np.hstack((t**_POWERS @ terms, _POWERS * t ** np.maximum(_POWERS - 1, 0) @ terms))
    return Stroke((float(pose[0]), float(pose[1])), swings[0].directions, motion, power)

"""Strokes from logged swings, for a table that needs no model of the motors or the arm's mass."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from swinglab.batter.joint_log import JointLog
from swinglab.batter.model import Array
from swinglab.batter.physics import MOTION_STEP
from swinglab.batter.rig import Rig
from swinglab.batter.stroke import Stroke
from swinglab.errors import InputError
from swinglab.files import FilePath

MAX_LOGS = 1000

_FULL = 0.7
"""A joint is swinging while its current is above this share of its limit."""
_LEAST_READINGS = 15
_SAME_POSE = np.radians(2)
_POWERS = np.arange(2, 6)
"""Of time, in the curve fitted to a joint's angle. Without the first two it starts from rest."""


@dataclass(frozen=True, eq=False)
class _LoggedSwing:
    """The powered part of a log: times from its start, and the angles gained since."""

    pose: Array
    directions: tuple[int, int]
    times: Array
    gains: Array


def read_strokes(path: FilePath, rig: Rig) -> list[Stroke]:
    """One stroke for each start pose in a log, or in a folder of `swing*.csv`.

    Swings from the same pose are averaged.
    """
    place = Path(path).expanduser()
    files = sorted(place.rglob("swing*.csv")) if place.is_dir() else [place]
    if not 1 <= len(files) <= MAX_LOGS:
        raise InputError(f"{path} has {len(files)} files named swing*.csv, not 1 to {MAX_LOGS}")
    groups: list[list[_LoggedSwing]] = []
    for swing in (_powered_part(file, rig) for file in files):
        group = next((group for group in groups if _alike(group[0], swing)), None)
        if group is None:
            groups.append([swing])
        else:
            group.append(swing)
    return [_fit(group) for group in groups]


def _alike(one: _LoggedSwing, other: _LoggedSwing) -> bool:
    return one.directions == other.directions and np.abs(one.pose - other.pose).max() < _SAME_POSE


def _powered_part(path: Path, rig: Rig) -> _LoggedSwing:
    log = JointLog.load(path)
    shares = np.abs(log.currents / rig.full_currents((1, 1))).min(axis=1)
    powered = np.flatnonzero(shares > _FULL)
    powered = np.split(powered, np.flatnonzero(np.diff(powered) > 3) + 1)[0]
    if len(powered) < _LEAST_READINGS or powered[0] < _LEAST_READINGS:
        raise InputError(
            f"{path} shows no swing: it needs {_LEAST_READINGS} readings of the held pose, and "
            f"then as many with both currents above {_FULL:.0%} of their limits"
        )
    first = powered[0]
    crossing = np.interp(_FULL, shares[first - 1 : first + 1], log.times[first - 1 : first + 1])
    start = crossing + rig.current_lag * np.log(1 - _FULL)
    pose = log.angles[: first - 1].mean(axis=0)
    signs = np.sign(log.currents[powered].sum(axis=0))
    directions = int(signs[0]), int(signs[1])
    return _LoggedSwing(pose, directions, log.times[powered] - start, log.angles[powered] - pose)


def _fit(swings: list[_LoggedSwing]) -> Stroke:
    times = np.concatenate([swing.times for swing in swings])[:, None]
    gains = np.concatenate([swing.gains for swing in swings])
    terms = np.linalg.lstsq(times**_POWERS, gains, rcond=None)[0]
    pose = np.mean([swing.pose for swing in swings], axis=0)
    t = np.arange(0, times.max(), MOTION_STEP)[:, None]
    motion = np.hstack((pose + t**_POWERS @ terms, _POWERS * t ** (_POWERS - 1) @ terms))
    return Stroke((float(pose[0]), float(pose[1])), swings[0].directions, motion)

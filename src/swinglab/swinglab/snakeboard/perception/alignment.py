"""Scan matching: the small shift and turn that lay a scan onto the known walls."""

from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.perception.fields import distances, is_occupied
from swinglab.snakeboard.perception.sweep import Mask, Places, Sweep
from swinglab.snakeboard.perception.tuning import TUNING

_POINTS, _FEWEST_POINTS, _ITERATIONS, _HEADINGS = 150, 8, 8, 25
_CONVERGED = 0.004
"""The iteration ends at a step that moves the returns by less than this (m)."""
_WORSE = 0.85
"""A scan fits badly if its score is below this share of the last one's."""
_PRIOR = np.diag(np.array(TUNING.pose_prior)[[0, 0, 1]] ** -2.0)


class Fit(NamedTuple):
    """How to move a sweep: x, y and a turn about the board.

    Attributes:
        slack: The matrix that keeps the part of such a motion which the scan cannot tell.
        score: The share of the returns that then lie on walls.
    """

    motion: Array
    slack: Array
    score: float


NO_FIT = Fit(np.zeros(3), np.eye(3), 1.0)


def align(sweep: Sweep, usable: Mask, floor: Map, last_score: float) -> Fit:
    """Fit the usable returns to the occupied cells, by Gauss-Newton with Geman-McClure weights."""
    beams = np.flatnonzero(usable)
    if len(beams) < _FEWEST_POINTS:
        return NO_FIT
    beams = beams[:: 1 + len(beams) // _POINTS]
    arms, rays = sweep.ends[beams] - sweep.centre, sweep.directions[beams]
    scales = TUNING.match_scale[0] + TUNING.match_scale[1] * sweep.free[beams]
    motion, lever = np.zeros(3), sweep.free[beams].mean()
    for iteration in range(_ITERATIONS):
        turned = arms * np.exp(1j * motion[2])
        places = turned + sweep.centre + complex(*motion[:2])
        misfits, normals, on_walls = _misfits(floor, places, rays)
        weights = on_walls / (1 + (misfits / scales) ** 2) ** 2
        if iteration == 0 and weights.mean() < _WORSE * last_score:
            motion[2] = _best_turn(floor, sweep.centre, arms, scales)
            if motion[2]:
                continue
        rows = np.array((normals.real, normals.imag, (turned.conj() * normals).imag))
        weighted = rows * (weights / TUNING.match_noise**2)
        covariance = np.linalg.inv(weighted @ rows.T + _PRIOR)
        step = covariance @ (weighted @ misfits + _PRIOR @ motion)
        motion -= step
        if max(abs(step[0]), abs(step[1]), abs(step[2]) * lever) < _CONVERGED:
            break
    return Fit(motion, covariance @ _PRIOR, float(weights.mean()))


def _misfits(floor: Map, places: Places, rays: Places) -> tuple[Array, Places, Mask]:
    """Each return's distance from a surface, that surface's normal, and whether it is a wall's."""
    gaps, normals = distances(floor, places)
    on_walls = is_occupied(floor, places - (gaps + floor.resolution / 2) * normals)
    # A return that is nearest to a wall's far face has gone through that wall.
    through = (normals.conj() * rays).real > 0.3
    gaps = np.where(through, -np.maximum(gaps, 0) - floor.resolution, gaps)
    # The true surface may be anywhere in the first occupied cell.
    allowed = np.minimum(np.maximum(gaps, -floor.resolution), TUNING.range_noise)
    return gaps - allowed, np.where(through, -normals, normals), on_walls


def _best_turn(floor: Map, centre: complex, arms: Places, scales: Array) -> float:
    """The turn that lays the most returns on walls, if it is plainly better than none."""
    turns = np.linspace(-TUNING.heading_search, TUNING.heading_search, _HEADINGS)
    places = (np.exp(1j * turns)[:, None] * arms + centre).ravel()
    gaps, normals = distances(floor, places)
    on_walls = is_occupied(floor, places - (gaps + floor.resolution / 2) * normals)
    gaps, on_walls = gaps.reshape(_HEADINGS, -1), on_walls.reshape(_HEADINGS, -1)
    scores = (on_walls / (1 + (gaps / scales) ** 2)).mean(axis=1)
    best = int(np.argmax(scores))
    return float(turns[best]) if scores[best] > scores[_HEADINGS // 2] + 0.1 else 0.0

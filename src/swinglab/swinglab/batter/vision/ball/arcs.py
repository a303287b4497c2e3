"""Link sightings from frame to frame into smooth arcs. This needs no calibration."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.vision.ball.sightings import Sighting
from swinglab.batter.vision.ball.tuning import TUNING

Arc = list[Sighting]
"""One thing's sightings in order of time, between two bounces."""


def find_arcs(frames: Sequence[Sequence[Sighting]]) -> list[Arc]:
    """The arcs that fall as a thrown ball does, longest first. No two share a sighting."""
    linked: set[tuple[Sighting, Sighting]] = set()
    arcs = []
    for index, (these, those) in enumerate(itertools.pairwise(frames)):
        for pair in itertools.product(these, those):
            if pair not in linked and _may_start(*pair):
                arc = _grown(list(pair), frames, index + 1, 1)
                if len(arc) >= TUNING.least_sightings - 1:
                    arc = _grown(arc[::-1], frames, index, -1)[::-1]
                    linked.update(itertools.pairwise(arc))
                    arcs.append(arc)
    taken: set[Sighting] = set()
    flights = []
    for arc in sorted(arcs, key=_length, reverse=True):
        rest = [sighting for sighting in arc if sighting not in taken]
        if len(rest) >= max(TUNING.least_sightings, len(arc) / 2) and _falls(rest):
            taken.update(rest)
            flights.append(rest)
    return flights


def parabola(arc: Sequence[Sighting], times: Array) -> Array:
    """Rows of u and v at `times`, on the parabola that fits best; on a line, for few sightings."""
    table = np.array(arc)
    terms, start = 3 if len(arc) > 3 else 2, arc[0].time
    fit = np.linalg.lstsq(np.vander(table[:, 0] - start, terms), table[:, 1:3], rcond=None)[0]
    return np.asarray(np.vander(times - start, terms) @ fit)


def _distance(a: Sighting, b: Sighting) -> float:
    return math.hypot(a.u - b.u, a.v - b.v)


def _length(arc: Arc) -> float:
    return sum(itertools.starmap(_distance, itertools.pairwise(arc)))


def _is_alike(diameter: float, other: Sighting) -> bool:
    return 1 / TUNING.size_ratio < other.diameter / diameter < TUNING.size_ratio


def _may_start(a: Sighting, b: Sighting) -> bool:
    least, most = TUNING.first_step
    return _is_alike(a.diameter, b) and least < _distance(a, b) / a.diameter < most


def _grown(arc: Arc, frames: Sequence[Sequence[Sighting]], index: int, direction: int) -> Arc:
    """`arc`, whose last sighting is in frame `index`, continued forward or backward in time."""
    gap = 0
    for seen in frames[index + 1 :] if direction > 0 else frames[:index][::-1]:
        if found := _next(arc[-TUNING.memory :], seen, gap):
            arc, gap = [*arc, found], 0
        elif (gap := gap + 1) > (TUNING.longest_gap if len(arc) > 3 else 0):
            break
    return arc


def _next(recent: Arc, seen: Sequence[Sighting], gap: int) -> Sighting | None:
    diameter = sorted(each.diameter for each in recent)[len(recent) // 2]
    alike = [each for each in seen if _is_alike(diameter, each)]
    if not alike:
        return None
    u, v = parabola(recent, np.array([alike[0].time]))[0]
    miss, nearest = min((math.hypot(each.u - u, each.v - v), each) for each in alike)
    gate = (TUNING.gate + TUNING.gate_per_gap * gap) * diameter
    gate += TUNING.gate_per_step * _distance(*recent[-2:])
    return nearest if miss < gate else None


def _falls(arc: Arc) -> bool:
    """Whether it accelerates down the image, and goes further than a trembling thing does."""
    first, middle, last = parabola(arc, np.linspace(arc[0].time, arc[-1].time, 3))
    sideways, down = first - 2 * middle + last
    diameter = float(np.median([each.diameter for each in arc]))
    extent = np.ptp(np.array(arc)[:, 1:3], axis=0).max()
    sags = down > max(TUNING.least_sag * diameter, 0.5 * abs(sideways))
    return bool(sags and extent > 2 * diameter)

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
    """The arcs that fall as a thrown ball does. No two share a sighting.

    The longest come first, but a dim one comes after any other that flies at the same time, whose
    shadow it may be.
    """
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
    flights: list[Arc] = []
    everything = np.array([each for seen in frames for each in seen])
    for arc in sorted(arcs, key=_length, reverse=True):
        rest = [sighting for sighting in arc if sighting not in taken]
        if len(rest) >= max(TUNING.least_sightings, len(arc) / 2) and _falls(rest):
            is_scenery = _revisited_share(rest, everything) > TUNING.most_revisited
            if not (is_scenery or _flies_on(rest, frames)):
                taken.update(rest)
                flights.append(rest)
    return sorted(flights, key=lambda arc: any(may_be_shadow_of(arc, other) for other in flights))


def may_be_shadow_of(arc: Arc, other: Arc) -> bool:
    """Whether it is mostly dim, and the other, which is not, is in the air for much of its time."""
    together = min(arc[-1].time, other[-1].time) - max(arc[0].time, other[0].time)
    return _is_dim(arc) and not _is_dim(other) and together > (arc[-1].time - arc[0].time) / 3


def parabola(arc: Sequence[Sighting], times: Array) -> Array:
    """Rows of u and v at `times`, on the parabola that fits best; on a line, for few sightings."""
    table = np.array(arc)
    terms, start = 3 if len(arc) > 3 else 2, arc[0].time
    fit = np.linalg.lstsq(np.vander(table[:, 0] - start, terms), table[:, 1:3], rcond=None)[0]
    return np.asarray(np.vander(times - start, terms) @ fit)


def _distance(a: Sighting, b: Sighting) -> float:
    return math.hypot(a.u - b.u, a.v - b.v)


def _is_dim(arc: Arc) -> bool:
    return sum(each.is_dim for each in arc) > len(arc) / 2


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
    if len(recent) <= 3:  # So few give a straight line, below which a ball falls.
        fall = (alike[0].time - recent[0].time) * (alike[0].time - recent[-1].time) / 2
        v += TUNING.usual_gravity * diameter * fall
    miss, nearest = min((math.hypot(each.u - u, each.v - v), each) for each in alike)
    gate = (TUNING.gate + TUNING.gate_per_gap * gap) * diameter
    gate += TUNING.gate_per_step * _distance(*recent[-2:])
    return nearest if miss < gate else None


def _falls(arc: Arc) -> bool:
    """Whether it accelerates down the image, steadily and as fast as gravity would make it.

    Its own diameter is the scale, so that the camera's distance does not matter.
    """
    table, duration = np.array(arc), arc[-1].time - arc[0].time
    first, middle, last = parabola(arc, np.linspace(arc[0].time, arc[-1].time, 3))
    diameter = float(np.median(table[:, 3]))
    sideways, down = (first - 2 * middle + last) / diameter
    sags = down > max(TUNING.least_sag, 0.5 * abs(sideways))
    has_gravity = TUNING.gravity[0] < down / (duration / 2) ** 2 < TUNING.gravity[1]
    misfit = np.linalg.norm(parabola(arc, table[:, 0]) - table[:, 1:3]) / math.sqrt(len(arc))
    is_smooth = misfit / diameter < TUNING.centre_sigma + TUNING.most_roughness * down
    goes_far = np.ptp(table[:, 1:3], axis=0).max() > 2 * diameter
    return bool(sags and has_gravity and is_smooth and goes_far)


def _flies_on(arc: Arc, frames: Sequence[Sequence[Sighting]]) -> bool:
    """Whether its like keeps to its mean course before or after it, as a flapping bird does."""
    table, first, last = np.array(arc), arc[0].time, arc[-1].time
    course = np.polyfit(table[:, 0] - first, table[:, 1:3], 1)
    diameter, duration = float(np.median(table[:, 3])), last - first

    def keeps_course(each: Sighting) -> bool:
        place = course[1] + course[0] * (each.time - first)
        return _is_alike(diameter, each) and math.dist(place, each[1:3]) < diameter

    return any(
        sum(
            any(map(keeps_course, seen))
            for seen in frames
            if seen and start < seen[0].time < start + duration
        )
        >= 0.6 * len(arc)
        for start in (first - duration, last)
    )


def _revisited_share(arc: Arc, everything: Array) -> float:
    """Of its places, those where its like is also seen again and again, before or after it.

    Such blobs are marks in the room, which a trembling camera or a glint makes come and go.
    """
    others = everything[(everything[:, 0] < arc[0].time) | (everything[:, 0] > arc[-1].time)]
    seconds = np.ptp(everything[:, 0])
    counts = [
        np.count_nonzero(np.hypot(*(others[:, 1:3] - each[1:3]).T) < each.diameter / 2)
        for each in arc
    ]
    return float(np.mean(np.array(counts) > max(2, seconds)))

"""Which returns belong together, and the circle that a group of them lies on."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.perception.sweep import Indices, Places, Sweep
from swinglab.snakeboard.perception.tuning import TUNING

_LONGEST_LINK = 1.5
"""Returns that are further apart are not of one wall, even if they lie in a line (m)."""
_GUESS_ERROR = 0.12
"""The standard deviation of a centre that is guessed from a thing's ends alone (m)."""
_BLOB_ERROR = 0.05
"""That of the middle of a thing that is wholly in sight but is not round (m)."""
_NOTCH = 0.1
"""Two people side by side have a notch at least this deep between them (m)."""


def segments(sweep: Sweep, beams: Indices) -> list[Indices]:
    """Split beams into runs whose ends lie close together, or in a line as on a grazed wall."""
    if not len(beams):
        return []
    count, following = len(sweep.free), np.roll(beams, -1)
    ranges, strides = sweep.free[beams], (following - beams) % count
    gaps = np.abs(sweep.ends[following] - sweep.ends[beams])
    kept = np.cumsum(~sweep.lost)
    adjacent = (kept[following] - kept[beams]) % kept[-1] == 1
    adjacent[-1] &= sweep.closed
    spacings = ranges * sweep.step * strides
    # Along a straight line the inverse of the range changes evenly from beam to beam.
    slopes = (1 / sweep.free[following] - 1 / ranges) / np.maximum(strides, 1)
    bends = np.abs(slopes - np.roll(slopes, 1)) * ranges**2
    shorter = np.minimum(gaps, np.roll(gaps, 1))
    straight = adjacent & np.roll(adjacent, 1) & (bends < 3 * TUNING.range_noise + 0.05 * shorter)
    in_line = (straight | np.roll(straight, -1)) & (gaps < _LONGEST_LINK)
    linked = adjacent & ((gaps < TUNING.link + 2 * spacings) | in_line)
    runs = np.split(beams, np.flatnonzero(~linked[:-1]) + 1)
    if linked[-1] and len(runs) > 1:
        runs[0] = np.concatenate((runs.pop(), runs[0]))
    return runs


def width(places: Places) -> float:
    """Nearly the largest distance between two of these places (m)."""
    end = places[np.abs(places - places[0]).argmax()]
    return float(np.abs(places - end).max())


def outline(sweep: Sweep, run: Indices, spacing: float) -> Places:
    """The ends of a run's beams, with the short gaps between them filled in."""
    ends = sweep.ends[run]
    steps = np.diff(ends)
    short = np.abs(steps) < TUNING.hiding_width
    shares = np.arange(0, 1, min(spacing / TUNING.hiding_width, 1))[:, None]
    return np.append(ends, ends[:-1][short] + shares * steps[short])


def side_by_side(sweep: Sweep, run: Indices) -> list[Indices]:
    """A wide run cut at its notches, if each part is then round like a person, or else nothing."""
    ends = sweep.ends[run]
    if width(ends) <= TUNING.person_width - _NOTCH:
        is_person = len(run) > 3 and View(sweep, run).circle(TUNING.person_radius).is_round
        return [run] if is_person else []
    if (length := abs(chord := ends[-1] - ends[0])) > 3 * TUNING.person_width or len(run) < 8:
        return []
    depths = -((ends - ends[0]) * chord.conjugate()).imag / (length + 1e-9)
    notches = np.minimum(
        depths - np.minimum.accumulate(depths), depths - np.minimum.accumulate(depths[::-1])[::-1]
    )
    if notches[cut := int(notches.argmax())] < _NOTCH:
        return []
    parts = side_by_side(sweep, run[:cut]), side_by_side(sweep, run[cut + 1 :])
    return parts[0] + parts[1] if all(parts) else []


class Circle(NamedTuple):
    """A measured centre and its 2 × 2 covariance.

    Attributes:
        fits: Whether the returns lie on the circle, as a few always do.
        is_round: Whether they also suit it better than a straight line.
    """

    centre: complex
    covariance: Array
    fits: bool
    is_round: bool


class View:
    """One thing's returns in one sweep.

    Args:
        sweep: The sweep.
        beams: The beams that end on it.
        velocity: How fast it is believed to move, which smears it over the sweep (m/s).

    Attributes:
        time: When it was seen.
        places: Its returns, as they were at that time.
        open_ends: Whether its clockwise and its anticlockwise end are seen against free space.
        radius: That of a circle which would look as wide (m).
        spacing: The distance between two beams where it is (m).
        ray: The direction in which it is seen.
    """

    def __init__(self, sweep: Sweep, beams: Indices, velocity: complex = 0j) -> None:
        times, ranges, count = sweep.times[beams], sweep.free[beams], len(sweep.free)
        self.time = float(times.sum()) / len(beams)
        self.places: Places = sweep.ends[beams] - velocity * (times - self.time)
        self._origin = complex(sweep.origins[beams].sum()) / len(beams)
        rays = self.places - self._origin
        middle = complex(rays.sum())
        angles = np.angle(rays * middle.conjugate())
        first, last = int(angles.argmin()), int(angles.argmax())
        self.ray, self._nearest = middle / abs(middle), float(ranges.min())
        self._bounds = angles[first] - sweep.step / 2, angles[last] + sweep.step / 2
        self.open_ends = tuple(
            (sweep.closed or 0 <= beside < count)
            and bool(sweep.free[beside % count] > ranges[end] + TUNING.link)
            for end, beside in ((first, beams[first] - 1), (last, beams[last] + 1))
        )
        sine = math.sin(min((self._bounds[1] - self._bounds[0]) / 2, 1.2))
        self.radius, self.spacing = self._nearest * sine / (1 - sine), self._nearest * sweep.step

    def circle(self, radius: float, expected: complex | None = None) -> Circle:
        """Fit a circle of this radius. `expected` helps if both of the thing's ends are hidden."""
        guess = self._guess(radius, expected)
        centre, prior, weight = guess, _GUESS_ERROR**-2, TUNING.range_noise**-2
        for _ in range(4):
            spokes = self.places - centre
            lengths = np.abs(spokes) + 1e-9
            normals, misfits = spokes / lengths, lengths - radius
            # The normal equations' matrix is `mean` times the identity, plus a reflection.
            mean = weight * len(spokes) / 2 + prior
            skew = weight * complex(normals @ normals) / 2
            pull = weight * complex(normals @ misfits) + prior * (guess - centre)
            determinant = mean**2 - abs(skew) ** 2
            centre += (step := (mean * pull - skew * pull.conjugate()) / determinant)
            if abs(step) < TUNING.range_noise / 2:
                break
        misfits = np.abs(self.places - centre) - radius
        scatter = weight * float(misfits @ misfits) / max(len(misfits) - 2, 1)
        is_behind = ((centre - self._origin) / self.ray).real > self._nearest
        if scatter < 2.5 and is_behind and abs(centre - guess) < radius + self.spacing:
            matrix = [[mean - skew.real, -skew.imag], [-skew.imag, mean + skew.real]]
            covariance = np.array(matrix) * (max(scatter, 1) / determinant)
            offsets = self.places - self.places.sum() / len(misfits)
            off_line = (np.vdot(offsets, offsets).real - abs(offsets @ offsets)) / 2
            is_round = len(misfits) > 3 and bool(misfits @ misfits < off_line / 2)
            return Circle(centre, covariance, True, is_round)
        local = (self.places - self._origin) / self.ray
        depth = (local.real.min() + local.real.max()) / 2 + radius / 3
        middle = complex(depth, (local.imag.min() + local.imag.max()) / 2)
        error = _BLOB_ERROR if all(self.open_ends) else _GUESS_ERROR
        return Circle(self._origin + middle * self.ray, np.eye(2) * error**2, False, False)

    def _guess(self, radius: float, expected: complex | None) -> complex:
        """The circle touches the beam that grazes an open end."""
        (low, high), distance = self._bounds, self._nearest + radius
        half = math.asin(radius / distance)
        if self.open_ends[0] != self.open_ends[1]:
            angle = low + half if self.open_ends[0] else high - half
        elif expected is None or self.open_ends[0]:
            angle = (low + high) / 2
        else:
            angle = cmath.phase((expected - self._origin) / self.ray)
        ray = self.ray * cmath.rect(1, angle)
        local = (self.places - self._origin) / ray
        depths = local.real + np.sqrt(np.maximum(radius**2 - local.imag**2, 0))
        return self._origin + float(depths.sum()) / len(depths) * ray

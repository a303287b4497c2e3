"""One mover: a Kalman filter of its place and velocity, and the evidence that it moves."""

import math
from collections import deque

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.perception.shapes import Circle, View
from swinglab.snakeboard.perception.sweep import Indices, Sweep
from swinglab.snakeboard.perception.tuning import TUNING

_LEAST_MOTION = 0.08
"""A thing has moved if it is this far from where it was, and the scans bear that out (m)."""
_CLEAR_MOTION = 0.3
"""A round thing that is this far from where it was needs less evidence (m)."""
_LEAST_SPEED = 0.25
"""Without evidence, only a round thing that is faster than this is believed to move (m/s)."""
_DRIFT = 0.4
"""By so much the centre of a thing that stands may shift with the point of view (m)."""
_CHANGED_SHARE = 0.3
"""Of a thing that moves, this share of the returns is new, and this share of the old is gone."""
_RADIUS_ERRORS = (0.04, 0.006)
"""The doubt about a new thing's radius, and the least that is left of that doubt (m)."""
_REFIT = 5
"""A thing that seems not to have changed is fitted again at every so many sightings."""
_DISCS = 50
_RADII = (0.02, 0.4)
_EYE = np.eye(2)


class Track:
    """Something of a person's size or less.

    Attributes:
        seen_at: The time of the filter's state, which is that of the last sighting.
        beams: The beams that ended on it in the newest sweep.
        returns: Where the beams ended when it was last fitted.
        stands_free: Whether both of its ends were then seen against free space.
        radius: That of the circle that its returns are fitted to (m).
        cover: That of the circle that covers it (m).
        roundness: The share of the last sightings in which it was round, of those that could tell.
        misses: How many scans have seen through it since it was last seen.
        moved_at: When the scans last showed it to move.
        still_since: Since when it has stayed in one place.
        stamp: The centres and radii of the discs that hold what it has put into the floor.
        is_part: Whether it is a part of something larger.
    """

    def __init__(self, sweep: Sweep, beams: Indices, is_part: bool = False) -> None:
        view = View(sweep, beams)
        self.radius, self._radius_variance = TUNING.person_radius, _RADIUS_ERRORS[0] ** 2
        self._measure_radius(view, is_first=True)
        circle = view.circle(self.radius)
        self._mean = np.array([circle.centre.real, circle.centre.imag, 0.0, 0.0])
        self._covariance = np.eye(4) * TUNING.speed_prior**2
        self._covariance[:2, :2] = self._noise(circle, sweep)
        self.born_at = self.seen_at = self.still_since = view.time
        self.sightings, self.roundness, self.cover = 0, float(circle.is_round), 0.0
        self.has_moved, self.is_part = False, is_part
        self.stamp: deque[tuple[complex, float]] = deque(maxlen=_DISCS)
        self._anchor, self._verdicts = circle.centre, int(circle.is_round or not circle.fits)
        self._past = deque([(sweep, view.places, circle.centre)])
        self.moved_at, self.beams, self.returns = -math.inf, beams, view.places
        self._note(view, beams)

    @property
    def place(self) -> complex:
        return complex(self._mean[0], self._mean[1])

    @property
    def velocity(self) -> complex:
        """It is zero for a thing that is not believed to move."""
        velocity = complex(self._mean[2], self._mean[3])
        if self.is_round:
            least = max(_LEAST_SPEED, 2 * self.speed_error(self.seen_at) * bool(self.stamp))
            believed = self.has_moved or abs(velocity) > least
        else:
            believed = self.seen_at < self.moved_at + TUNING.look_back
        return velocity if believed and abs(velocity) < TUNING.top_speed else 0j

    @property
    def doubt(self) -> float:
        """How wrong `velocity` may be if the thing moves after all, as the filter has it (m/s)."""
        ignored = abs(complex(self._mean[2], self._mean[3]) - self.velocity)
        return 0.0 if self.stamp else min(ignored, TUNING.speed_prior)

    @property
    def is_round(self) -> bool:
        return self.roundness > 0.3 and self.radius > TUNING.person_radius / 2

    @property
    def is_person(self) -> bool:
        return self.has_moved or self.is_round

    def place_at(self, time: float) -> complex:
        return self.place + self.velocity * (time - self.seen_at)

    def speed_error(self, time: float) -> float:
        variance = max(self._covariance[2, 2], self._covariance[3, 3])
        strayed = (
            TUNING.wander**2 * (time - self.seen_at) * (not len(self.beams) and self.has_moved)
        )
        return min(math.sqrt(variance + max(strayed, 0)), TUNING.speed_prior)

    def place_error(self, time: float) -> float:
        variance = max(self._covariance[0, 0], self._covariance[1, 1])
        return math.sqrt(variance + (self.speed_error(time) * (time - self.seen_at)) ** 2)

    def stamp_here(self) -> None:
        self.stamp.append((self.place, self.cover + 2 * TUNING.range_noise))

    def absorb(self, other: "Track") -> None:
        """Take over the returns of a track that has turned out to be of the same thing."""
        self.beams = np.append(self.beams, other.beams)
        self.cover = max(self.cover, float(np.abs(other.returns - self.place).max()))

    def halt(self, time: float) -> None:
        """It cannot have gone further than it had at this time."""
        self._mean[:2] += self._mean[2:] * (time - self.seen_at) * bool(self.velocity)
        self._mean[2:], self._covariance = 0, self._covariance + np.eye(4) * TUNING.wander**2 / 4

    def hold(self, place: complex, time: float) -> None:
        """It is somewhere about there, too near to be measured."""
        self._mean[:] = place.real, place.imag, 0, 0
        self._covariance = np.diag([TUNING.person_radius**2] * 2 + [TUNING.speed_prior**2] * 2)
        self.seen_at = self.still_since = time
        self.misses = 0

    def update(self, sweep: Sweep, beams: Indices) -> None:
        view, before = View(sweep, beams, self.velocity), self.radius
        self._measure_radius(view)
        deeper = (self.radius - before) * view.ray
        self._mean[:2] += deeper.real, deeper.imag
        circle = view.circle(self.radius, self.place_at(view.time))
        noise = self._noise(circle, sweep)
        if not self.is_round and (self._verdicts > 1 or self.radius < TUNING.person_radius / 2):
            noise += _EYE * TUNING.stride_noise**2
        self._filter(max(view.time - self.seen_at, 0.0), circle, noise)
        self.seen_at = max(view.time, self.seen_at)
        if circle.is_round or not circle.fits:
            self._verdicts = min(self._verdicts + 1, 8)
            self.roundness += (circle.is_round - self.roundness) / self._verdicts
        self._note(view, beams)
        while len(self._past) > 1 and self._past[1][0].time <= sweep.time - TUNING.look_back:
            self._past.popleft()
        if not (self.has_moved and self.is_round) and self._shows_motion(sweep):
            self.has_moved |= self.is_round or self.seen_at < self.moved_at + TUNING.look_back
            self.moved_at = self.seen_at
        self._past.append((sweep, view.places, self.place))
        if abs(self.place - self._anchor) > (TUNING.standing_room if self.has_moved else _DRIFT):
            self._anchor, self.still_since = self.place, self.seen_at

    def confirm(self, sweep: Sweep, beams: Indices) -> bool:
        """Do without `update` for a thing that has always stood, if its returns are as before."""
        if self.has_moved or not self.stamp or self.sightings % _REFIT == 0:
            return False
        gaps = np.abs(sweep.ends[beams, None] - self.returns).min(axis=1)
        if gaps.max() > TUNING.tolerance[0]:
            return False
        self.beams, self.seen_at, self.misses = beams, sweep.time, 0
        self.sightings += 1
        return True

    def _note(self, view: View, beams: Indices) -> None:
        self.beams, self.returns, self.stands_free = beams, view.places, all(view.open_ends)
        self.sightings, self.misses = self.sightings + 1, 0
        reach = float(np.abs(view.places - self.place).max()) - 2 * TUNING.range_noise
        self.cover = max(self.radius, reach, 0.8 * self.cover)

    def _measure_radius(self, view: View, is_first: bool = False) -> None:
        """Only a thing whose two ends are in sight shows how wide it is."""
        if not all(view.open_ends):
            return
        radius = min(max(view.radius, _RADII[0]), _RADII[1])
        noise = (view.spacing / 4) ** 2 + TUNING.range_noise**2
        if is_first and (radius - self.radius) ** 2 > 4 * (noise + self._radius_variance):
            self.radius = radius
        gain = self._radius_variance / (self._radius_variance + noise)
        self.radius += gain * (radius - self.radius)
        self._radius_variance = max((1 - gain) * self._radius_variance, _RADIUS_ERRORS[1] ** 2)

    @staticmethod
    def _noise(circle: Circle, sweep: Sweep) -> Array:
        near, growth = TUNING.pose_noise
        error = near + growth * abs(circle.centre - sweep.origin)
        noise: Array = circle.covariance + _EYE * error**2
        return noise

    def _filter(self, dt: float, circle: Circle, noise: Array) -> None:
        """The process noise is a steady walk's or a manoeuvre's, by how well each explains it."""
        transition = np.eye(4)
        transition[0, 2] = transition[1, 3] = dt
        mean, covariance = transition @ self._mean, transition @ self._covariance @ transition.T
        # Over a long time the velocity strays as a random walk, not at one acceleration.
        push = np.array([[dt / 2, 0], [0, dt / 2], [1, 0], [0, 1]]) * math.sqrt(dt * min(dt, 0.1))
        process = push @ push.T
        innovation = np.array([circle.centre.real, circle.centre.imag]) - mean[:2]
        steady, sudden = (each**2 for each in TUNING.accelerations)
        spread = covariance[:2, :2] + noise
        costs = [_surprise(innovation, spread + process[:2, :2] * q) for q in (steady, sudden)]
        odds = TUNING.manoeuvre_chance * math.exp(min(costs[0] - costs[1], 50))
        covariance += process * (steady + (sudden - steady) * odds / (1 + odds))
        gain = covariance[:, :2] @ np.linalg.inv(covariance[:2, :2] + noise)
        self._mean, self._covariance = mean + gain @ innovation, covariance - gain @ covariance[:2]

    def _shows_motion(self, sweep: Sweep) -> bool:
        """Whether it has left one place for another, and the scans show one of them free."""
        earlier, returns, place = self._past[0]
        step, elapsed = self.place - place, sweep.time - earlier.time
        predicted = complex(self._mean[2], self._mean[3]) * elapsed
        if not _LEAST_MOTION < abs(step) < TUNING.top_speed * elapsed or self.sightings < 3:
            return False
        if abs(predicted - step) > abs(step):
            return False
        margin = TUNING.tolerance[0] + TUNING.tolerance[1] * abs(self.place - sweep.origin) / 2
        gone, new = sweep.gaps(returns) > margin, earlier.gaps(self.returns) > margin
        if min(gone.mean(), new.mean()) < _CHANGED_SHARE:
            return False
        aside = 0.0 if self.is_round and abs(step) > _CLEAR_MOTION else margin / 2
        changes = sweep.sees_through(returns[gone], aside, margin).sum()
        changes += earlier.sees_through(self.returns[new], aside, margin).sum()
        return bool(changes >= 2)


def _surprise(innovation: Array, covariance: Array) -> float:
    """The negative logarithm of a Gaussian's density, but for a constant."""
    (x, y), ((a, b), (_, d)) = innovation.tolist(), covariance.tolist()
    determinant = a * d - b * b
    return float((d * x * x - 2 * b * x * y + a * y * y) / determinant + math.log(determinant)) / 2

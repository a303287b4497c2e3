"""One mover: a Kalman filter of its place and velocity, and the evidence that it moves."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.perception.shapes import Circle, View
from swinglab.snakeboard.perception.sweep import Indices, Places, Sweep
from swinglab.snakeboard.perception.tuning import TUNING

_LEAST_MOTION = 0.08
"""A thing has moved if it is this far from where it was, and the scans bear that out (m)."""
_BENEFIT_OF_DOUBT = 0.6
"""For so long a new round thing's velocity is believed without such evidence (s)."""
_RADIUS_ERRORS = (0.04, 0.006)
"""The doubt about a new thing's radius, and the least that is left of that doubt (m)."""
_RADII = (0.02, 0.4)
_EYE = np.eye(2)


class Track:
    """Something of a person's size or less.

    Attributes:
        seen_at: The time of the filter's state, which is that of the last sighting.
        beams: The beams that ended on it in the newest sweep.
        radius: That of the circle that its returns are fitted to (m).
        cover: That of the circle that covers it (m).
        roundness: The share of the last sightings in which it was round.
        misses: How many scans have seen through it since it was last seen.
        still_since: Since when it has stayed in one place.
        stamp: The centre and the radius of what it has put into the floor, if anything.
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
        self.stamp: tuple[complex, float] | None = None
        self._anchor = circle.centre
        self._first = sweep, view.places, circle.centre
        self._note(view, beams)

    @property
    def place(self) -> complex:
        return complex(self._mean[0], self._mean[1])

    @property
    def velocity(self) -> complex:
        """Zero for what is not believed to move, whose centre shifts only with the point of view."""
        is_new = self.seen_at < self.born_at + _BENEFIT_OF_DOUBT
        believed = self.has_moved or (is_new and self.is_round)
        return complex(self._mean[2], self._mean[3]) if believed else 0j

    @property
    def is_round(self) -> bool:
        return self.roundness > 0.6 and self.radius > TUNING.person_radius / 2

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

    def halt(self, time: float) -> None:
        """It cannot have gone further than it had at this time."""
        self._mean[:2] += self._mean[2:] * (time - self.seen_at) * bool(self.velocity)
        self._mean[2:], self._covariance = 0, self._covariance + np.eye(4) * TUNING.wander**2 / 4

    def update(self, sweep: Sweep, beams: Indices) -> None:
        view, before = View(sweep, beams, self.velocity), self.radius
        self._measure_radius(view)
        deeper = (self.radius - before) * view.ray
        self._mean[:2] += deeper.real, deeper.imag
        circle = view.circle(self.radius, self.place_at(view.time))
        self._filter(max(view.time - self.seen_at, 0.0), circle, self._noise(circle, sweep))
        self.seen_at = max(view.time, self.seen_at)
        self.roundness += (circle.is_round - self.roundness) / min(self.sightings + 1, 8)
        self._note(view, beams)
        self.has_moved = self.has_moved or self._shows_motion(sweep)
        if self.has_moved and abs(self.place - self._anchor) > TUNING.standing_room:
            self._anchor, self.still_since = self.place, self.seen_at

    def _note(self, view: View, beams: Indices) -> None:
        self.beams, self.returns = beams, view.places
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
        error = near + growth * abs(circle.centre - sweep.centre)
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
        """Whether it is where its first sweep saw free space, or this sweep sees where it was."""
        first, returns, place = self._first
        if abs(self.place - place) < _LEAST_MOTION:
            return False
        margin = TUNING.tolerance[0] + TUNING.tolerance[1] * abs(self.place - sweep.centre) / 2
        gaps = np.abs(returns[:, None] - self.returns)
        left: Places = returns[gaps.min(axis=1) > margin]
        entered: Places = self.returns[gaps.min(axis=0) > margin]
        changes = sweep.sees_through(left, margin / 2, margin).sum()
        changes += first.sees_through(entered, margin / 2, margin).sum()
        return bool(changes >= 2 and self.sightings > 2)


def _surprise(innovation: Array, covariance: Array) -> float:
    """The negative logarithm of a Gaussian's density, but for a constant."""
    (x, y), ((a, b), (_, d)) = innovation.tolist(), covariance.tolist()
    determinant = a * d - b * b
    return float((d * x * x - 2 * b * x * y + a * y * y) / determinant + math.log(determinant)) / 2

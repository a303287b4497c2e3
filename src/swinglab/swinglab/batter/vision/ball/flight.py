"""Fit a flight under gravity and drag to sightings in the ball's plane."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from swinglab.arrays import Array
from swinglab.batter.model.constants import GRAVITY
from swinglab.batter.vision.ball.tuning import TUNING

_DIFFERENCE_STEP = 1e-5


@dataclass(frozen=True)
class Flight:
    """A fitted flight.

    `values` are x, height and their rates at the time `start`, two extra accelerations, and the
    share of extra drag.
    """

    start: float
    drag: float
    values: Array
    covariance: Array

    def at(self, times: Array) -> Array:
        """Rows of x, height and their rates."""
        return _states(self.values[None], self.drag, times - self.start)[0]

    @property
    def times(self) -> Array:
        """Close times over all that is known of it."""
        return self.start + np.arange(*TUNING.span, TUNING.integration_step / 10)

    @property
    def oddness(self) -> float:
        """How far its acceleration is from a ball's, in standard deviations."""
        return float(np.abs(self.values[4:] / TUNING.force_sigmas).max())

    def crossing(self, x: float) -> tuple[float, float] | None:
        """Its height where it passes `x` going forward, and that height's deviation."""
        times = self.times
        path = self.at(times)
        if not path[0, 0] < x < path[-1, 0]:
            return None
        time = float(np.interp(x, path[:, 0], times))
        states = _states(_perturbed(self.values), self.drag, np.array([time - self.start]))[:, 0]
        heights = states[:, 1] + (x - states[:, 0]) * states[:, 3] / states[:, 2]
        gradient = (heights[1:] - heights[0]) / _DIFFERENCE_STEP
        return float(heights[0]), math.sqrt(gradient @ self.covariance @ gradient)


def fit_flight(times: Array, places: Array, sigma: float, drag: float) -> Flight:
    """Fit rows of x and height (m), each good to `sigma`, with few outliers.

    `drag` is the deceleration over the speed squared, in 1/m.
    """
    since = times - times[0]
    _, rates, origin = np.polyfit(since, places, 2)
    guess = np.array([*origin, *rates, 0, 0, 0])
    velocity = rates - np.outer(since, (0, GRAVITY))
    speed = np.linalg.norm(velocity, axis=1, keepdims=True) + 1e-9
    along = velocity / speed / np.hypot(sigma, speed * TUNING.stamp_sigma)
    across = velocity[:, ::-1] * (1, -1) / speed / sigma

    def residuals(values: Array) -> Array:
        misses = _states(values, drag, since)[..., :2] - places
        scores = (misses * along).sum(axis=2), (misses * across).sum(axis=2)
        return np.hstack((*scores, values[:, 4:] / TUNING.force_sigmas))

    def jacobian(values: Array) -> Array:
        rows = residuals(_perturbed(values))
        return np.asarray((rows[1:] - rows[0]).T / _DIFFERENCE_STEP)

    fit = least_squares(
        lambda values: residuals(values[None])[0],
        guess,
        jacobian,
        loss="soft_l1",
        f_scale=2.0,
        ftol=1e-3,
        max_nfev=15,
    )
    scatter = max(1.0, 2 * fit.cost / (len(fit.fun) - len(guess)))
    return Flight(float(times[0]), drag, fit.x, scatter * np.linalg.pinv(fit.jac.T @ fit.jac))


def _perturbed(values: Array) -> Array:
    """The values, and a row for each with that one moved by the finite-difference step."""
    return values + np.vstack((0 * values, _DIFFERENCE_STEP * np.eye(len(values))))


def _states(values: Array, drag: float, times: Array) -> Array:
    """For each row of `values`, the state at each of `times` since the start."""
    pull = values[:, 4] + 1j * (values[:, 5] - GRAVITY)
    drags = drag * (1 + values[:, 6])

    def advance(
        place: np.ndarray, rate: np.ndarray, dt: float | Array
    ) -> tuple[np.ndarray, np.ndarray]:
        """One midpoint step. Places and rates are x + i·height."""
        middle = rate + dt / 2 * (pull - drags * abs(rate) * rate)
        return place + dt * middle, rate + dt * (pull - drags * abs(middle) * middle)

    steps = np.round(np.clip(times, *TUNING.span) / TUNING.integration_step).astype(int)
    knots = {0: (values[:, 0] + 1j * values[:, 1], values[:, 2] + 1j * values[:, 3])}
    for step in (*range(1, steps.max() + 1), *range(-1, steps.min() - 1, -1)):
        way = 1 if step > 0 else -1
        knots[step] = advance(*knots[step - way], way * TUNING.integration_step)
    place, rate = np.array([knots[step] for step in steps]).swapaxes(0, 1)
    place, rate = advance(place, rate, (times - steps * TUNING.integration_step)[:, None])
    return np.stack((place.real, place.imag, rate.real, rate.imag), axis=2).swapaxes(0, 1)

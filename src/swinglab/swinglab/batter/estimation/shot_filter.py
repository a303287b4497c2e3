"""Learn a rig's errors from where its balls arrive: an iterated extended Kalman filter."""

import dataclasses
import math

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief, shot_deviations
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.constants import ERROR_NAMES, deviations
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError

_OUTLIER = 4.0
"""In standard deviations."""
_LEAST_OUTLIER = 0.2
"""In m. A smaller miss is never questioned."""
REPORT_ERROR = 0.015
"""How well a height is known, in m, counting the model's own flaws."""
_DRIFT = 0.03
"""The share of the tolerances by which a rig may change between two shots."""
_ITERATIONS = 4
_SAMPLES = 1000
_ENOUGH_SAMPLES = 25
_NEAR = 0.1


class QuestionedError(InfeasibleError):
    """A report is too far from what was expected to be believed without confirmation."""


def question(shot: Shot, outcome: Outcome) -> None:
    """Raise a QuestionedError for an outlier. A ball that never arrived counts as at the floor."""
    plan = shot.plan
    if abs((outcome.height or 0.0) - plan.height) > max(_OUTLIER * plan.spread, _LEAST_OUTLIER):
        raise QuestionedError(
            f"'{outcome}' is far from the {plan.height:.2f} ± {plan.spread:.2f} m expected of "
            f"shot {shot.number}, so it was not used; if it is right, report it with confirm"
        )


def learn(parameters: BatterParameters, belief: Belief, shot: Shot) -> Belief:
    """The belief after a shot whose outcome is known; the same one if nothing explains that."""
    experiment = _Experiment(parameters, shot)
    tolerances = deviations(parameters.tolerances)
    drifted = belief.widened(_DRIFT * tolerances)
    if learned := experiment.filter(drifted, drifted.mean):
        return learned
    # The rig is not what was thought: inflate the covariance, the timing's most of all.
    timing = "beam_drop" if shot.plan.from_beam else "release_delay"
    for sigma in (0.01, 0.03, 0.1):  # in s or in m, as the ball passes the beam at about 1 m/s
        inflated = belief.widened(np.where(timing == ERROR_NAMES, sigma, tolerances))
        if (guess := experiment.explain(inflated)) is not None:
            return experiment.filter(inflated, guess) or Belief(guess, inflated.covariance)
    return belief


class _Experiment:
    """One shot, seen as a measurement of the rig's errors."""

    def __init__(self, parameters: BatterParameters, shot: Shot) -> None:
        assert shot.outcome is not None
        self._parameters, self._shot, self._outcome = parameters, shot, shot.outcome
        self._stroke = dataclasses.replace(shot.plan.stroke, pose=shot.pose)
        self._noise = shot_deviations(parameters, shot.timing)

    def filter(self, prior: Belief, start: Array) -> Belief | None:
        """The Kalman update, linearised from `start` on. None if the outcome does not fit it."""
        if self._outcome.height is None:
            return None
        steps = np.maximum(0.3 * np.hypot(prior.deviations, self._noise), 1e-9)
        mean = start
        for _ in range(_ITERATIONS):
            heights = self._heights(mean + np.vstack((0 * steps, np.diag(steps))))
            if not np.isfinite(heights).all():
                return None
            slopes = (heights[1:] - heights[0]) / steps
            innovation = self._outcome.height - heights[0] - slopes @ (prior.mean - mean)
            cross_covariance = prior.covariance @ slopes
            variance = slopes @ cross_covariance + np.sum((slopes * self._noise) ** 2)
            variance += REPORT_ERROR**2 + self._outcome.uncertainty**2
            mean = prior.mean + cross_covariance * innovation / variance
        if abs(innovation) > _OUTLIER * math.sqrt(variance):
            return None
        return Belief(
            mean, prior.covariance - np.outer(cross_covariance, cross_covariance) / variance
        )

    def explain(self, prior: Belief) -> Array | None:
        """Likely errors that give the outcome, found by sampling; None if too few samples do."""
        scores = np.random.default_rng(self._shot.number).standard_normal(
            (_SAMPLES, len(ERROR_NAMES))
        )
        heights = self._heights(prior.at(scores))
        if self._outcome.height is not None:
            fitting = scores[np.abs(heights - self._outcome.height) < _NEAR]
        else:
            fitting = scores[heights < 0 if self._outcome.contact else np.isnan(heights)]
        if len(fitting) < _ENOUGH_SAMPLES:
            return None
        # Too early and too late both lose the ball, and their mean explains neither: take one side.
        side = fitting @ np.linalg.svd(fitting, full_matrices=False)[2][0] > 0
        return prior.at(fitting[side if side.mean() > 0.5 else ~side].mean(axis=0))

    def _heights(self, errors: Array) -> Array:
        rig, longest = self._parameters.rig, self._parameters.timeouts.swing
        plan = self._shot.plan
        return self._stroke.predict(rig, errors, plan.delay, longest, plan.from_beam)[:, 0, 0]

"""Learn a rig's errors from where its balls arrive: an iterated extended Kalman filter."""

import math
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.constants import ERROR_NAMES, deviations
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.planning.plan import Plan, arrivals, is_guess
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError


@dataclass(frozen=True)
class ShotFilterTuning:
    """How far reports are trusted, and how a rig that surprises the filter is explained."""

    report_sigma: float = 0.015  # A height is known this well, counting the model's flaws (m).
    drift: float = 0.03  # A rig may change by this share of its tolerances between two shots.
    outlier: float = 4.0  # A larger miss is an outlier (standard deviations).
    least_outlier: float = 0.2  # A smaller miss is never questioned (m).
    iterations: int = 4  # Each update is linearised so many times.
    difference_step: float = 0.3  # The Jacobian's finite differences take this step (deviations).
    inflations: tuple[float, ...] = (0.01, 0.03, 0.1)  # Such timing errors are tried in turn (s).
    samples: int = 1000  # So many rigs are drawn to explain an outlier or a lost ball.
    near: float = 0.1  # A drawn rig explains a height if its ball arrives this near (m).
    enough_samples: int = 25  # An explanation needs so many such rigs.


TUNING = ShotFilterTuning()


class QuestionedError(InfeasibleError):
    """A report is too far from what was expected to be believed without confirmation."""


def is_outlier(plan: Plan, outcome: Outcome) -> bool:
    """A ball that never arrived counts as at the floor."""
    miss = abs((outcome.height or 0.0) - plan.height)
    return miss > max(TUNING.outlier * plan.spread, TUNING.least_outlier)


def question(shot: Shot, outcome: Outcome) -> None:
    """Raise a QuestionedError for an outlier."""
    if is_outlier(plan := shot.plan, outcome):
        raise QuestionedError(
            f"'{outcome}' is far from the {plan.height:.2f} ± {plan.spread:.2f} m expected of "
            f"shot {shot.number}, so it was not used; if it is right, report it with confirm"
        )


def learn(parameters: BatterParameters, belief: Belief, shot: Shot) -> Belief:
    """The belief after a shot whose outcome is known; the same one if nothing explains that."""
    experiment = _Experiment(parameters, shot)
    tolerances = deviations(parameters.tolerances)
    drifted = belief.widened(TUNING.drift * tolerances)
    if learned := experiment.filter(drifted, drifted.mean):
        return learned
    # If the belief cannot explain it, the rig is not what was thought: inflate the covariance, the
    # timing's most of all. A beam's timing is in m, as the ball passes it at about 1 m/s.
    timing = "beam_drop" if shot.plan.from_beam else "release_delay"
    inflations = (np.where(timing == ERROR_NAMES, each, tolerances) for each in TUNING.inflations)
    for prior in (*[drifted] * is_guess(shot.plan), *map(belief.widened, inflations)):
        if (guess := experiment.explain(prior)) is not None:
            return experiment.filter(prior, guess) or Belief(guess, prior.covariance)
    return belief


class _Experiment:
    """One shot, seen as a measurement of the rig's errors."""

    def __init__(self, parameters: BatterParameters, shot: Shot) -> None:
        assert shot.outcome is not None
        self._parameters, self._shot, self._outcome = parameters, shot, shot.outcome

    def filter(self, prior: Belief, start: Array) -> Belief | None:
        """The Kalman update, linearised from `start` on. None if the outcome does not fit it."""
        if self._outcome.height is None:
            return None
        steps = np.maximum(TUNING.difference_step * prior.deviations, 1e-7)
        mean = start
        for _ in range(TUNING.iterations):
            heights = self._heights(mean + np.vstack((0 * steps, np.diag(steps))))
            if not np.isfinite(heights).all():
                return None
            jacobian = (heights[1:] - heights[0]) / steps
            innovation = self._outcome.height - heights[0] - jacobian @ (prior.mean - mean)
            cross_covariance = prior.covariance @ jacobian
            variance = jacobian @ cross_covariance + self._shot.plan.scatter**2
            variance += TUNING.report_sigma**2 + self._outcome.uncertainty**2
            mean = prior.mean + cross_covariance * innovation / variance
        if abs(innovation) > TUNING.outlier * math.sqrt(variance):
            return None
        return Belief(
            mean, prior.covariance - np.outer(cross_covariance, cross_covariance) / variance
        )

    def explain(self, prior: Belief) -> Array | None:
        """Likely errors that give the outcome, found by sampling; None if too few samples do."""
        scores = np.random.default_rng(self._shot.number).standard_normal(
            (TUNING.samples, len(ERROR_NAMES))
        )
        heights = self._heights(prior.at(scores))
        if self._outcome.height is not None:
            fitting = scores[np.abs(heights - self._outcome.height) < TUNING.near]
        else:
            fitting = scores[heights < 0 if self._outcome.contact else np.isnan(heights)]
        if len(fitting) < TUNING.enough_samples:
            return None
        # Too early and too late both lose the ball, and their mean explains neither: take one side.
        side = fitting @ np.linalg.svd(fitting, full_matrices=False)[2][0] > 0
        return prior.at(fitting[side if side.mean() > 0.5 else ~side].mean(axis=0))

    def _heights(self, errors: Array) -> Array:
        return arrivals(self._parameters, self._shot.as_swung, errors)

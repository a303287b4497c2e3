"""What a swing or a report teaches, and what the passing of time takes away."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.shot_filter import is_outlier, learn
from swinglab.batter.estimation.swing_check import in_words, torque_in_words
from swinglab.batter.estimation.swing_fit import FRICTIONS, MOTORS, TORQUES, SwingFit
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.constants import deviations
from swinglab.batter.model.rig import JOINTS
from swinglab.batter.planning.plan import Plan
from swinglab.batter.settings import BatterParameters


@dataclass(frozen=True)
class DriftTuning:
    """How a rig is expected to change. Shares are of its `tolerances`."""

    per_swing: float = 0.25  # Each swing may change the motors by this share.
    named_torque: float = 0.04  # A sudden change is named as friction if no torque changes so much.
    warming: float = 1200.0  # In about this time the motors may change by all of it (s).
    settling: float = 86400.0  # In about this time the rest of the rig may change (s).
    settled: float = 0.25  # It then does so by this share.
    run: int = 4  # Up to so many reports in a row are compared with their plans.
    disagreement: float = 3.5  # A run whose mean miss is larger shows a change (deviations).
    change: float = 0.5  # The rig is then taken to have changed by this share.
    memory: tuple[int, int] = (2, 20)  # The roughness averages between so many reports.


TUNING = DriftTuning()


class Lesson(NamedTuple):
    """A swing with its `fit`, or without one the report of its outcome, and when that came (s)."""

    shot: Shot
    time: float
    fit: SwingFit | None = None

    def is_report_on(self, number: int) -> bool:
        return self.fit is None and self.shot.number == number


def aged(parameters: BatterParameters, known: Calibration, now: float) -> Belief:
    """The belief, with what may have changed since it was last learned from."""
    seconds = 0.0 if known.time is None else abs(now - known.time)  # A clock may have been set.
    times = np.where(MOTORS, TUNING.warming, TUNING.settling)
    most = deviations(parameters.tolerances) * np.where(MOTORS, 1.0, TUNING.settled)
    return known.belief.widened(most * np.sqrt(-np.expm1(-seconds / times)))


def taught(
    parameters: BatterParameters, known: Calibration, lesson: Lesson
) -> tuple[Calibration, str]:
    """The calibration after a lesson, or the same one if that explains nothing.

    Also returns how the rig turns out to have changed, in words, or empty text.
    """
    time = lesson.time
    belief, tolerances = aged(parameters, known, time), deviations(parameters.tolerances)
    if fit := lesson.fit:
        seen, has_changed = fit.update(belief, parameters.noise.torque)
        news = f"the motors have changed: {_change_in_words(belief, seen)}" * has_changed
        drifted = seen.widened(TUNING.per_swing * tolerances * MOTORS)
        return replace(known, belief=drifted, time=time), news
    shot, news = lesson.shot, ""
    assert shot.outcome is not None
    miss = (shot.outcome.height or 0.0) - shot.plan.height
    run = _run((*known.surprises, miss / max(shot.plan.spread, 1e-3)))
    if known.is_calibrated and (_disagrees(run) or is_outlier(shot.plan, shot.outcome)):
        belief, run = belief.widened(TUNING.change * tolerances * ~MOTORS), ()
        news = (
            f"the rig has changed, since the scores disagree with it and this ball was "
            f"{in_words(miss)}; that has been learned, and `calibrate` restores the accuracy"
        )
    if (learned := learn(parameters, belief, shot)) is belief:
        return known, ""
    known = replace(known, roughness=_roughness(known, shot.plan, miss), surprises=run)
    return replace(known, belief=learned, time=time, reports=known.reports + 1), news


def _change_in_words(before: Belief, after: Belief) -> str:
    ratios = (1 + after.mean) / np.maximum(1 + before.mean, 0.01)
    if abs(ratios[TORQUES] - 1).max() > TUNING.named_torque:
        return torque_in_words(before, after)
    joint = int(abs(ratios[FRICTIONS] - 1).argmax())
    return f"the {JOINTS[joint]} has {ratios[FRICTIONS][joint]:.0%} of the friction that it had"


def _roughness(known: Calibration, plan: Plan, miss: float) -> float:
    """A running mean, in which a miss counts as far as the scatter could have caused it."""
    if not plan.scatter:
        return known.roughness
    least, most = TUNING.memory
    weight = (plan.scatter / plan.spread) ** 2 / min(least + known.reports, most)
    surprise = min(abs(miss) / plan.spread, TUNING.disagreement)
    shown = surprise * max(known.roughness, 1.0)
    return math.sqrt((1 - weight) * known.roughness**2 + weight * shown**2)


def _run(surprises: tuple[float, ...]) -> tuple[float, ...]:
    """The latest surprises that are all to one side."""
    latest = surprises[-TUNING.run :]
    while min(latest) < 0 < max(latest):
        latest = latest[1:]
    return latest


def _disagrees(run: tuple[float, ...]) -> bool:
    """No single report can make it so."""
    scores = np.minimum(np.abs(run), TUNING.disagreement)[::-1].cumsum()
    return any(score > TUNING.disagreement * math.sqrt(n) for n, score in enumerate(scores, 1))

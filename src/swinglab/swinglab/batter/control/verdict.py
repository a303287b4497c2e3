"""Whether a shot was a hit, by what the encoders and the camera show."""

import time
from collections.abc import Callable

from swinglab.arbitration.results import Code, Result
from swinglab.batter.estimation.swing_check import SwingCheck, in_words
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.outcome import Outcome

SCORE_PATIENCE = 60.0
"""How long a shot waits for the camera's score, in seconds of steady time."""
_CERTAINTY = 2.0
"""A hit is confirmed if it is so many of the camera's deviations inside the tolerance."""
_AIM_SIGMA = 0.005
"""The standard deviation of a target's height, as the camera finds it (m)."""

Score = Outcome | str
"""What became of a ball, or why that is unknown."""


class Scorer:
    """The camera that scores the shots: whether it can be trusted, and what it said of the last.

    Attributes:
        is_present: Whether there is such a camera. If not, a person reports the shots.
        fault: Why it cannot be trusted at present, or empty text.
        may_be_covered: Whether the fault may be no more than somebody in the camera's way.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.is_present, self.fault, self.may_be_covered = False, "", False
        self._clock = clock
        self._spoiled = 0, ""
        """The last shot to be dropped before a fault was seen, and that fault."""
        self._score: tuple[int, Score] = 0, ""
        self._awaited = 0, 0.0

    def watch(self, last_shot: int, fault: str, may_be_covered: bool = False) -> None:
        """Note the camera's fault, or that it has none, and the last shot that was dropped."""
        self.is_present, self.fault, self.may_be_covered = True, fault, may_be_covered
        if fault:
            self._spoiled = last_shot, fault

    def take(self, shot: int, score: Score) -> Score:
        """Keep a score. In place of one that a fault may have spoiled, keep and return that."""
        if shot <= self._spoiled[0]:
            score = self._spoiled[1]
        if shot >= self._score[0]:
            self._score = shot, score
        return score

    def score_of(self, shot: Shot) -> Score | None:
        """The report or the score of a shot whose swing is over, or None while that may come."""
        if shot.outcome is not None:
            return shot.outcome
        if shot.number == self._score[0]:
            return self._score[1]
        if shot.number <= self._spoiled[0]:
            return self._spoiled[1]
        if shot.number != self._awaited[0]:
            self._awaited = shot.number, self._clock()
        if self.is_present and self._clock() > self._awaited[1] + SCORE_PATIENCE:
            return f"the camera gave no score within {SCORE_PATIENCE:g} s"
        return None


def judge(shot: Shot, swing: SwingCheck, score: Score | None, tolerance: float) -> Result:
    """The result of a shot. `score` is None if no camera watches, and `tolerance` is in m."""
    name = f"shot {shot.number}"
    encoders = f"; by the encoders, {swing.fault}" if swing.fault else ""
    if isinstance(score, Outcome):
        if score.height is None:
            return Result(Code.FAILED, f"{name} missed: {score}{encoders}")
        miss = score.height - shot.plan.height
        facts = f"{score}, {in_words(miss)}{encoders}"
        doubt = _CERTAINTY * (score.uncertainty**2 + _AIM_SIGMA**2) ** 0.5
        if abs(miss) > tolerance:
            return Result(Code.FAILED, f"{name} missed: {facts}")
        if swing.fault:
            return Result(Code.FAILED, f"{name} was not the planned swing: {facts}")
        if abs(miss) + doubt * bool(score.uncertainty) > tolerance:
            edge = f"which is too near the {tolerance:g} m allowed to be sure"
            return Result(Code.FAILED, f"{name} is unconfirmed: {facts}, {edge}")
        return Result(Code.SUCCESS, f"{name} hit: {facts}")
    if swing.fault:
        return Result(Code.FAILED, f"{name} was not the planned swing{encoders}")
    if score is not None:
        return Result(Code.FAILED, f"{name} is unconfirmed: {score}")
    seen = "the encoders show no fault" if swing.is_checked else "too few readings show the swing"
    return Result(
        Code.SUCCESS, f"{name} was swung, but a hit is unconfirmed: {seen}, and no camera scores it"
    )

"""The form that reports what became of a ball, and what it says of the answer."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from swinglab.errors import InfeasibleError


class Report(NamedTuple):
    """The fields of `ShotOutcome.msg` that the form fills in."""

    shot: int
    result: int
    height: float


class Answer(Protocol):
    """The response of `ReportHit.srv`."""

    success: bool
    questioned: bool
    learned: bool
    message: str


class ReportDialogue:
    """A question holds only for the very report that raised it.

    Attributes:
        words: The answer to show, which is taken away once it no longer holds.
        good: Whether that says that something was learned, or None if it is no verdict.
        questioned: The report that waits to be confirmed.
    """

    def __init__(self) -> None:
        self.words = ""
        self.good: bool | None = None
        self.questioned: Report | None = None
        self._recorded = 0
        self._reported: Collection[int] = ()

    def say(self, words: str, good: bool | None = None) -> None:
        """Replace the last answer, and its question."""
        self.words, self.good, self.questioned, self._recorded = words, good, None, 0

    def hear(self, report: Report, answer: Answer, source: str = "") -> None:
        """Take the answer to a report. `source` says who made it, if no person did."""
        if answer.questioned:
            doubt = answer.message.partition("; if it is right")[0]
            self.say(f"Not learned: {doubt}. Is it right?", False)
            self.questioned = report
        elif answer.success:
            verdict = "Learned" if answer.learned else "Recorded, but nothing was learned"
            self.say(f"{verdict}{source}: {answer.message}.", answer.learned)
            self._recorded = report.shot
        else:
            self.say(f"The report failed: {answer.message}.", False)

    def see_form(self, report: Report | None) -> None:
        """Take what the form holds now, or None if that is no report."""
        if self.questioned and report != self.questioned:
            self.say("The shot or the form has changed, so press Report again.")

    def see_reported(self, shots: Collection[int]) -> None:
        """Take the numbers of the shots whose reports stand, as the batter gives them."""
        if self._recorded in self._reported and self._recorded not in shots:
            self.say(f"The report on shot {self._recorded} no longer stands.")
        self._reported = shots

    def require_questioned(self, report: Report) -> None:
        """Raise an InfeasibleError unless what the form holds now may be insisted on."""
        if report != self.questioned:
            raise InfeasibleError("That report has not been questioned: press Report first.")

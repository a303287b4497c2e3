"""The shots that were fired, and the reports of where their balls went."""

import math
from collections import deque
from dataclasses import replace

from swinglab.batter.estimation.learner import UNDO_DEPTH
from swinglab.batter.estimation.shot_filter import QuestionedError, question
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.logbook import SHOTS_PER_FILE
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import Pair
from swinglab.batter.planning.plan import Plan
from swinglab.batter.settings import Trigger
from swinglab.errors import InfeasibleError


class Ledger:
    """Numbers the shots, and accepts one report on each. A refusal raises and changes nothing.

    `shots` has enough of the latest to rewrite the log file of any that can still be reported on.
    """

    def __init__(self) -> None:
        self.shots: list[Shot] = []
        self._undoable: deque[int] = deque(maxlen=UNDO_DEPTH)
        self._doubted: Shot | None = None
        """The shot of the camera's last score, with that score, if it was questioned."""

    def begin(self, stamp: float, plan: Plan, timing: Trigger, pose: Pair) -> None:
        """Add a shot whose gate has just opened."""
        number = self.shots[-1].number + 1 if self.shots else 1
        self.shots = [*self.shots[-2 * SHOTS_PER_FILE :], Shot(number, stamp, plan, timing, pose)]

    def end(self, ending: str, log: JointLog | None = None) -> Shot:
        """Note how the last shot ended: DONE, stop, or the cause of a fault."""
        return self._store(replace(self.shots[-1], ending=ending, log=log))

    def report(
        self,
        outcome: Outcome,
        confirm: bool = False,
        number: int | None = None,
        tracked: bool = False,
    ) -> tuple[list[Shot], bool]:
        """Take `Batter.report_hit`'s arguments, and return the shots to learn from.

        Two scores in a row that are questioned, and are wide on the same side, confirm each other.
        The shot that was named comes last. Also returns whether that had a report.
        """
        if not self.shots:
            raise InfeasibleError("there is no shot to report on")
        last = self.shots[-1].number
        number, first = number or last, max(1, last - SHOTS_PER_FILE + 1)
        if not first <= number <= last:
            raise InfeasibleError(f"there is no shot {number}: report on {first} to {last}")
        shot = self.shots[number - last - 1]
        if not shot.ending:
            raise InfeasibleError(f"shot {number} is still under way")
        if not shot.is_complete:
            raise InfeasibleError(f"shot {number} was no full swing, so it teaches nothing")
        replaces = shot.tracked and not tracked and number in self._undoable
        if shot.outcome is not None and not replaces:
            raise InfeasibleError(f"shot {number} is reported already: undo that first")
        reported, doubted = [replace(shot, outcome=outcome, tracked=tracked)], self._doubted
        self._doubted = None
        try:
            if not confirm:
                question(shot, outcome)
        except QuestionedError:
            if not (tracked and doubted and self._agree(doubted, reported[0])):
                self._doubted = reported[0] if tracked else doubted
                raise
            reported.insert(0, doubted)
        if replaces:
            self._undoable.remove(number)
        self._undoable.extend(each.number for each in reported)
        return list(map(self._store, reported)), replaces

    def _agree(self, earlier: Shot, later: Shot) -> bool:
        """Whether both are wide on the same side, and the first may still be reported on."""
        is_open = 0 < later.number - earlier.number < UNDO_DEPTH and not self._find(earlier).outcome
        return is_open and (0 < earlier.miss < math.inf) == (0 < later.miss < math.inf)

    def _find(self, shot: Shot) -> Shot:
        return self.shots[max(shot.number - self.shots[0].number, 0)]

    def undo(self) -> Shot:
        """Take back the latest report that still stands, and return its shot."""
        if not self._undoable or self._undoable[-1] <= self.shots[-1].number - SHOTS_PER_FILE:
            raise InfeasibleError("there is no report to undo")
        shot = self.shots[self._undoable.pop() - self.shots[0].number]
        return self._store(replace(shot, outcome=None, tracked=False))

    def make_reports_final(self) -> None:
        """Forbid undoing the reports so far, because their calibration has been replaced."""
        self._undoable.clear()

    def _store(self, shot: Shot) -> Shot:
        self.shots[shot.number - self.shots[0].number] = shot
        return shot

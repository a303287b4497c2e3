"""The shots that were fired, and the reports of where their balls went."""

from collections import deque
from dataclasses import replace

from swinglab.batter.estimation.learner import UNDO_DEPTH
from swinglab.batter.estimation.shot_filter import question
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.logbook import SHOTS_PER_FILE
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import Pair
from swinglab.batter.planning.table import Plan
from swinglab.batter.settings import Trigger
from swinglab.errors import InfeasibleError


class Ledger:
    """Numbers the shots, and accepts one report on each. A refusal raises and changes nothing.

    `shots` has enough of the latest to rewrite the log file of any that can still be reported on.
    """

    def __init__(self) -> None:
        self.shots: list[Shot] = []
        self._undoable: deque[int] = deque(maxlen=UNDO_DEPTH)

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
    ) -> tuple[Shot, bool]:
        """Take `Batter.report_hit`'s arguments. Return the shot, and whether it had a report."""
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
        if not confirm:
            question(shot, outcome)
        if replaces:
            self._undoable.remove(number)
        self._undoable.append(number)
        return self._store(replace(shot, outcome=outcome, tracked=tracked)), replaces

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

"""The batter's shots so far, and the form that reports one."""

from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from swinglab_msgs.msg import BatterState, Flight, Shot, ShotOutcome
from swinglab_msgs.srv import ReportHit
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import GREEN, RED, Plot, Text

_RESULTS = {
    "arrived": ShotOutcome.ARRIVED,
    "fell short": ShotOutcome.FELL_SHORT,
    "no contact": ShotOutcome.NO_CONTACT,
}
_SHOTS_PLOTTED = 20


class ShotsPanel:
    """`own` has the numbers of the shots that this page fired."""

    def __init__(self, page: Page) -> None:
        self._page, gui = page, page.gui
        page.remote.add_service(ReportHit, "report_hit")
        page.remote.add_service(Trigger, "undo_report")
        page.node.subscribe(ShotOutcome, "outcome", partial(setattr, self, "_truth"))
        page.node.subscribe(Flight, "flight", self._show_flight)
        self.own: set[int] = set()
        self._truth: ShotOutcome | None = None
        self._questioned: ShotOutcome | None = None
        self._shots: list[Shot] = []
        with gui.add_folder("Report the last shot"):
            self._result = gui.add_dropdown("The ball", tuple(_RESULTS))
            self._height = gui.add_number("At height (m)", 1.0, min=0.0, step=0.01)
            report = page.button("Report", self._report_form)
            self._answer = Text(gui, lines=4)
            insist = page.button("Yes, that is right", self._insist, color="orange")
            undo = page.button("Undo report", self._undo, color="gray")
            page.usable_if(lambda: self._questioned is not None, insist)
            page.usable_if(partial(page.runs, "state_machine"), report, insist, undo)
        with gui.add_folder("Shots"):
            self._flight = Text(gui)
            self._misses = Plot(gui, "Shot", "Miss (cm)", _SHOTS_PLOTTED, dots=True)
            self._table = Text(gui, "None yet.")

    def update(self) -> None:
        """With no camera to score it, a simulated shot of ours is reported from the truth."""
        page, truth = self._page, self._truth
        self._table.stale = page.lost("state_machine")
        self._flight.stale = page.lost("ball_tracker")
        if truth is not None and truth.shot in self.own:
            self.own.remove(truth.shot)
            if not page.runs("ball_tracker"):
                self._report(truth, confirm=True, source=", from the simulator")

    def show(self, state: BatterState) -> None:
        if state.shots == self._shots:
            return
        self._shots = state.shots
        head = ("Shot", "Aim (m)", "Hit (m)", "Miss (cm)")
        self._table.show_table(head, map(_row, reversed(state.shots)))
        self._misses.clear()
        for shot in state.shots:
            if shot.reported and shot.outcome.result == ShotOutcome.ARRIVED:
                self._misses.add(shot.number, 100 * (shot.outcome.height - shot.plan.height))
        self._misses.draw()

    def _show_flight(self, flight: Flight) -> None:
        shot, frames = flight.outcome.shot, len(flight.sightings)
        self._flight.show(f"The camera saw shot {shot} in {frames} frames: {flight.message}.")

    def _report_form(self) -> None:
        outcome = ShotOutcome(result=_RESULTS[self._result.value], height=float(self._height.value))
        outcome.shot = self._shots[-1].number if self._shots else 0
        self._report(outcome)

    def _insist(self) -> None:
        if self._questioned is not None:
            self._report(self._questioned, confirm=True)

    def _report(self, outcome: ShotOutcome, confirm: bool = False, source: str = "") -> None:
        def answered(answer: Any) -> None:
            self._questioned = outcome if answer.questioned else None
            if answer.success:
                self._answer.show(f"Learned{source}: {answer.message}.", GREEN)
            else:
                question = " Is it right?" if answer.questioned else ""
                self._answer.show(f"Not learned: {answer.message}.{question}", RED)

        self._questioned = None
        self._page.remote.call("report_hit", answered, outcome=outcome, confirm=confirm)

    def _undo(self) -> None:
        self._questioned = None
        self._page.remote.call("undo_report", lambda answer: self._answer.show(answer.message))


def _row(shot: Shot) -> tuple[str, ...]:
    start, outcome = (str(shot.number), f"{shot.plan.height:.2f}"), shot.outcome
    if not shot.reported:
        return (*start, "not reported", "")
    if outcome.result != ShotOutcome.ARRIVED:
        return (*start, "fell short" if outcome.result == outcome.FELL_SHORT else "no contact", "")
    return (*start, f"{outcome.height:.2f}", f"{100 * (outcome.height - shot.plan.height):+.1f}")

"""The batter's shots so far, and the form that reports one."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from swinglab.dashboard.reports import Report, ReportDialogue
from swinglab.errors import InputError
from swinglab_msgs.msg import BatterState, Flight, Shot, ShotOutcome
from swinglab_msgs.srv import ReportHit
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import GREEN, INK, RED, NumberField, Plot, Text

_RESULTS = {
    "arrived": ShotOutcome.ARRIVED,
    "fell short": ShotOutcome.FELL_SHORT,
    "no contact": ShotOutcome.NO_CONTACT,
}
_COLOURS = {True: GREEN, False: RED, None: INK}
_SHOTS_PLOTTED = 20


class ShotsPanel:
    """`own` has the numbers of the shots that this page fired.

    `report_fires` says whether a report would set off another shot.
    """

    def __init__(self, page: Page, report_fires: Callable[[], bool]) -> None:
        self._page, self._report_fires, gui = page, report_fires, page.gui
        page.remote.add_service(ReportHit, "report_hit")
        page.remote.add_service(Trigger, "undo_report")
        page.node.subscribe(ShotOutcome, "outcome", partial(setattr, self, "_truth"))
        page.node.subscribe(Flight, "flight", self._show_flight)
        self.own: set[int] = set()
        self._truth: ShotOutcome | None = None
        self._dialogue = ReportDialogue()
        self._shots: list[Shot] = []
        with gui.add_folder("Report the last shot"):
            self._result = gui.add_dropdown("The ball", tuple(_RESULTS))
            self._height = NumberField(gui, "At height (m)", None, at_least=0)
            report = page.button("Report", self._report_form)
            self._answer = Text(gui, lines=4)
            insist = page.button(
                "Yes, that is right", partial(self._report_form, True), color="orange"
            )
            undo = page.button("Undo report", self._undo, color="gray")
            page.usable_if(lambda: self._dialogue.questioned, insist)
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
        dialogue, report = self._dialogue, None
        if dialogue.questioned:
            with contextlib.suppress(InputError):
                report = self._read_form()
            dialogue.see_form(report)
        self._answer.show(dialogue.words, _COLOURS[dialogue.good])

    def show(self, state: BatterState) -> None:
        if state.shots == self._shots:
            return
        self._shots = state.shots
        self._dialogue.see_reported({shot.number for shot in state.shots if shot.reported})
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

    def _read_form(self) -> Report:
        result = _RESULTS[self._result.value]
        height = self._height.read() if result == ShotOutcome.ARRIVED else 0.0
        return Report(self._shots[-1].number if self._shots else 0, result, height)

    def _report_form(self, confirm: bool = False) -> None:
        if self._report_fires():
            self._page.require_unlocked()
        try:
            report = self._read_form()
        except InputError as error:
            self._dialogue.say(f"Not reported: {error}.", False)
            return
        if confirm:
            self._dialogue.require_questioned(report)
        self._report(ShotOutcome(**report._asdict()), confirm)

    def _report(self, outcome: ShotOutcome, confirm: bool, source: str = "") -> None:
        """A height that has been recorded leaves the form, so that no later shot inherits it."""

        def answered(answer: Any) -> None:
            self._dialogue.hear(
                Report(outcome.shot, outcome.result, outcome.height), answer, source
            )
            if answer.success and not source:
                self._height.fill(None)

        self._dialogue.say("")
        self._page.remote.call("report_hit", answered, outcome=outcome, confirm=confirm)

    def _undo(self) -> None:
        self._dialogue.say("")
        self._page.remote.call("undo_report", lambda answer: self._dialogue.say(answer.message))


def _row(shot: Shot) -> tuple[str, ...]:
    start, outcome = (str(shot.number), f"{shot.plan.height:.2f}"), shot.outcome
    if not shot.reported:
        return (*start, "not reported", "")
    if outcome.result != ShotOutcome.ARRIVED:
        return (*start, "fell short" if outcome.result == outcome.FELL_SHORT else "no contact", "")
    return (*start, f"{outcome.height:.2f}", f"{100 * (outcome.height - shot.plan.height):+.1f}")

"""The ledger of shots, without a controller or a rig."""

import pytest

from swinglab import InfeasibleError
from swinglab.batter import Outcome, Plan
from swinglab.batter.estimation.learner import UNDO_DEPTH
from swinglab.batter.estimation.ledger import Ledger
from swinglab.batter.estimation.shot_filter import QuestionedError
from swinglab.batter.logs.logbook import SHOTS_PER_FILE
from swinglab.batter.planning.stroke import Stroke

PLAN = Plan(1.0, Stroke((0.0, 0.2), (1, 1)), drop_time=0.2, delay=0.24, spread=0.04)
HIT, HIGHER = Outcome(height=1.05), Outcome(height=1.1)


def after(*endings):
    """A ledger of shots that ended so. Empty text leaves a shot under way."""
    ledger = Ledger()
    for ending in endings:
        ledger.begin(0.0, PLAN, "rig", PLAN.stroke.pose)
        if ending:
            ledger.end(ending)
    return ledger


def test_reports_go_to_the_last_shot_or_a_named_one_and_are_undone_latest_first():
    ledger = after("DONE", "stop", "DONE")
    assert ledger.report(HIT) == ([ledger.shots[2]], False)
    ledger.report(HIGHER, number=1)
    outcomes = [(shot.number, shot.outcome) for shot in ledger.shots]
    assert outcomes == [(1, HIGHER), (2, None), (3, HIT)]
    assert [ledger.undo().number, ledger.undo().number] == [1, 3]
    assert [shot.outcome for shot in ledger.shots] == [None] * 3
    with pytest.raises(InfeasibleError, match="no report to undo"):
        ledger.undo()


@pytest.mark.parametrize(
    ("endings", "number", "cause"),
    [
        ((), None, "no shot to report on"),
        (("DONE",), 2, "no shot 2: report on 1 to 1"),
        (("DONE",), -1, "no shot -1"),
        (("DONE", ""), None, "shot 2 is still under way"),
        (("stop",), None, "no full swing"),
        (("stalled: the elbow",), None, "no full swing"),
    ],
)
def test_a_refused_report_changes_nothing(endings, number, cause):
    ledger = after(*endings)
    with pytest.raises(InfeasibleError, match=cause):
        ledger.report(HIT, number=number)
    assert ledger.shots == after(*endings).shots
    with pytest.raises(InfeasibleError, match="no report to undo"):
        ledger.undo()


def test_an_outlier_must_be_confirmed():
    ledger, wild = after("DONE"), Outcome(height=1.5)
    with pytest.raises(QuestionedError):
        ledger.report(wild)
    assert ledger.report(wild, confirm=True)[0][0].outcome == wild


def test_only_a_persons_report_replaces_one_and_only_the_cameras():
    ledger = after("DONE")
    ledger.report(HIT, tracked=True)
    with pytest.raises(InfeasibleError, match="reported already"):
        ledger.report(HIGHER, tracked=True)
    (shot,), replaces = ledger.report(HIGHER)
    assert (shot.outcome, shot.tracked, replaces) == (HIGHER, False, True)
    with pytest.raises(InfeasibleError, match="reported already"):
        ledger.report(HIT)
    assert ledger.undo().outcome is None
    with pytest.raises(InfeasibleError, match="no report to undo"):
        ledger.undo()


def test_a_final_report_is_neither_undone_nor_replaced():
    ledger = after("DONE")
    ledger.report(HIT, tracked=True)
    ledger.make_reports_final()
    with pytest.raises(InfeasibleError, match="no report to undo"):
        ledger.undo()
    with pytest.raises(InfeasibleError, match="reported already"):
        ledger.report(HIGHER)


def test_a_long_run_keeps_a_bounded_number_of_shots_and_of_reports_to_undo():
    last = 3 * SHOTS_PER_FILE
    ledger, first = after(*["DONE"] * last), last - SHOTS_PER_FILE + 1
    assert (len(ledger.shots), ledger.shots[-1].number) == (2 * SHOTS_PER_FILE + 1, last)
    with pytest.raises(InfeasibleError, match=f"report on {first} to {last}"):
        ledger.report(HIT, number=first - 1)
    for number in range(first, first + UNDO_DEPTH + 1):
        ledger.report(HIT, number=number)
    assert [ledger.undo().number for _ in range(UNDO_DEPTH)][-1] == first + 1
    with pytest.raises(InfeasibleError, match="no report to undo"):
        ledger.undo()

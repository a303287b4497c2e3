"""What the panels make of typed numbers, reports, odometry and obstacles."""

import contextlib
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from swinglab.dashboard import obstacles
from swinglab.dashboard.reports import Report, ReportDialogue
from swinglab.dashboard.speedometer import Speedometer
from swinglab.dashboard.typed import typed_number
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.maps.occupancy import Map

HIGH, CORRECTED = Report(2, 0, 3.0), Report(2, 0, 0.8)


def answer(success=False, questioned=False, learned=False):
    return SimpleNamespace(success=success, questioned=questioned, learned=learned, message="so")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("-", "a number"),
        ("1_0", "a number"),
        ("1,2.5", "a number"),
        ("nan", "a number"),
        ("1e999", "inf"),
        ("0", "> 0"),
    ],
)
def test_a_bad_field_is_named(text, cause):
    with pytest.raises(InputError, match=f"^Aim is.*{cause}"):
        typed_number("Aim", text, above=0)


@settings(derandomize=True, max_examples=50)
@given(st.floats(allow_nan=False, allow_infinity=False), st.text("0123456789+-.,eE \N{MINUS SIGN}"))
def test_a_number_is_read_as_written_and_other_text_never_crashes(number, text):
    assert typed_number("x", f" {number!r} ".replace(".", ",")) == number
    with contextlib.suppress(InputError):
        assert math.isfinite(typed_number("x", text))


@pytest.mark.parametrize("form", [CORRECTED, HIGH._replace(shot=3), HIGH._replace(result=1), None])
def test_only_the_questioned_report_can_be_confirmed(form):
    dialogue = ReportDialogue()
    dialogue.hear(HIGH, answer(questioned=True))
    dialogue.see_form(HIGH)
    dialogue.require_questioned(HIGH)
    with pytest.raises(InfeasibleError, match="press Report"):
        dialogue.require_questioned(CORRECTED)
    dialogue.see_form(form)
    assert (dialogue.questioned, "press Report again" in dialogue.words) == (None, True)


def test_learned_is_said_only_while_it_is_true():
    dialogue = ReportDialogue()
    for unlearned in (answer(success=True), answer(), answer(questioned=True)):
        dialogue.hear(HIGH, unlearned)
        assert ("Learned" in dialogue.words, dialogue.good) == (False, False)
    dialogue.hear(HIGH, answer(success=True, learned=True))
    for reported in ({1}, {1, 2}):  # The answer may come before the state that shows it.
        dialogue.see_reported(reported)
        assert dialogue.words == "Learned: so."
    dialogue.see_reported({1})
    assert dialogue.words == "The report on shot 2 no longer stands."


def test_speed_is_over_the_floor_with_or_without_a_twist():
    meter = Speedometer()
    assert meter.read(0.0, (0, 0), (-0.6, 0.8)) == pytest.approx(1.0)
    assert meter.read(0.5, (0.3, 0.4), (0, 0)) == pytest.approx(1.0)
    assert meter.read(0.5, (0.4, 0.4), (0, 0)) == 0
    meter.reset()
    assert meter.read(1.0, (9, 9), (0, 0)) == 0


def test_clearing_takes_away_the_obstacles_and_no_wall_of_any_value():
    cells = np.zeros((102, 60))
    cells[:, :5] = np.arange(-1, 101)[:, None]
    plain = Map(cells, 0.1)
    floor = obstacles.editable(plain)
    assert obstacles.count_obstacles(floor) == 0
    for x, y in ((3, 3), (0.5, 9.9)):  # The second overlaps the wall.
        floor = obstacles.with_obstacle(floor, x, y, 0.4)
    assert (obstacles.count_obstacles(floor), floor.clearance((3, 3))[0]) == (2, 0)
    with pytest.raises(InputError, match="blocked already"):
        obstacles.with_obstacle(floor, 3, 3, 0.1)
    cleared = obstacles.without_obstacles(floor).cells
    assert np.array_equal((cleared < 0) | (cleared >= 50), (cells < 0) | (cells >= 50))


def test_without_a_map_clearing_takes_the_fields_edges_too():
    floor = obstacles.with_obstacle(None, 50, 0, 0.3)
    assert obstacles.count_obstacles(floor) == 1
    assert obstacles.without_obstacles(floor) is obstacles.NO_WALLS

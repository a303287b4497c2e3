"""How far a simulated clock may run."""

import math

import pytest

from swinglab.simulation.pacing import ClockHold


class Wall:
    now = 0.0

    def __call__(self):
        return self.now


def test_the_clock_goes_no_further_than_allowed_and_only_after_the_command():
    hold = ClockHold(Wall())
    assert hold.limit(1.0, 9.0) == 9.0
    hold.allow(1.2)
    hold.allow(1.4, after=1.1)
    assert hold.limit(1.0, 9.0) == 1.2
    hold.note_command(1.05)
    assert hold.limit(1.2, 9.0) == 1.2
    hold.note_command(1.1)
    assert (hold.limit(1.2, 1.3), hold.limit(1.3, 9.0)) == (1.3, 1.4)
    hold.release()
    assert hold.limit(1.4, 9.0) == 9.0


def test_a_held_clock_creeps_and_does_not_wait_for_ever_for_a_refused_command():
    hold = ClockHold(wall := Wall())
    hold.allow(2.0, after=1.5)
    wall.now = 0.1
    assert hold.limit(1.0, 9.0) == pytest.approx(1.005)
    assert hold.limit(1.005, 9.0) == 1.005
    wall.now = 2.0
    assert hold.limit(1.005, 9.0) == 2.0


def test_lockstep_waits_for_each_answer_however_long_it_takes():
    hold = ClockHold(wall := Wall(), lockstep=True)
    for stamp in (1.000, 1.002):
        assert not hold.is_held
        hold.allow(math.inf, after=stamp)
        hold.note_command(stamp - 0.002)
        wall.now += 60
        assert hold.is_held
        hold.note_command(stamp)

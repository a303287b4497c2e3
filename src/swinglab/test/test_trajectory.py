"""The rules of ros2_control's trajectory controller."""

import numpy as np
import pytest

from swinglab import InputError
from swinglab.trajectory import Trajectory

STEP = Trajectory([1.0, 3.0], [[0.0], [2.0]], [[0.0], [0.0]])


def test_points_are_joined_by_cubics():
    s = np.linspace(0, 1, 9)
    assert STEP.sample(1 + 2 * s)[:, 0] == pytest.approx(2 * (3 * s**2 - 2 * s**3))
    assert STEP.sample(1 + 2 * s, 1)[:, 0] == pytest.approx(6 * s - 6 * s**2)


def test_it_holds_after_the_end():
    assert [STEP.sample(9.0, order)[0] for order in range(3)] == [2, 0, 0]
    assert [Trajectory.holding([0.5]).sample(9.0, order)[0] for order in range(3)] == [0.5, 0, 0]


def test_a_replacement_starts_from_the_present_state_and_drops_past_points():
    played = STEP.entered(2.0, [-1.0], [0.5])
    assert list(played.times) == [2, 3]
    assert (played.sample(2.0)[0], played.sample(2.0, 1)[0]) == (-1, 0.5)
    with pytest.raises(InputError, match="ended 1 s before"):
        STEP.entered(4.0, [0.0], [0.0])


@pytest.mark.parametrize(
    ("times", "positions", "velocities", "message"),
    [
        ([0, 0], [[0], [1]], [[0], [0]], "times must increase"),
        ([0, 1], [[0], [np.nan]], [[0], [0]], "positions must be finite"),
        ([0, 1], [[0], [1]], [[0]], "a position and a velocity"),
        ([0, 1], [[0], [1]], [[0], [0.1]], "must end at rest"),
        ([], [], [], "1 to 1000000 points"),
    ],
)
def test_broken_rules_are_named(times, positions, velocities, message):
    with pytest.raises(InputError, match=message):
        Trajectory(times, positions, velocities).require_rest_at_end()

import itertools

import pytest

from swinglab.errors import InputError
from swinglab.snakeboard import Board, PlannerParameters
from swinglab.snakeboard.model.board import PHYSICAL, perturbed


def test_a_small_board_cannot_keep_a_riders_inertia():
    with pytest.raises(InputError, match=r"board.rotor_inertia.* 14.25 .*from 0.03 to 9.72"):
        PlannerParameters().updated({"board.mass": 12, "board.half_length": 0.3})
    assert Board(12, 0.3, radius=1.2).inertia == Board().inertia


def test_a_riders_mass_cannot_have_a_small_boards_inertia():
    with pytest.raises(InputError, match=r"board.mass of 75 kg .* from 0.03 to"):
        Board(75, 0.12, 0.008, 0.012, 0.0002)


@pytest.mark.parametrize(
    "board", [Board(), Board(12, 0.22, 0.25, 0.5, 0.004, 0.4), Board(2, 0.12, 0.008, 0.012, 0.0002)]
)
def test_real_boards_load_with_every_value_30_percent_wrong(board):
    for factors in itertools.product((0.7, 1.3), repeat=len(PHYSICAL)):
        wrong = {name: getattr(board, name) * f for name, f in zip(PHYSICAL, factors, strict=True)}
        assert board.updated(wrong).flat() == perturbed(board, wrong).flat()


def test_a_board_at_the_limit_can_still_be_perturbed():
    assert perturbed(Board(mass=20), {"mass": 14}).mass == 14

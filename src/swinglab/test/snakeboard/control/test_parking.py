import numpy as np
import pytest

from swinglab.snakeboard import Board, Ground, Limits
from swinglab.snakeboard.control.parking import holding_friction, parking_angles
from swinglab.snakeboard.model.board import Offsets

BELIEVED = Ground(friction=0.018, slope=0.008)


def parked(slope_doubt):
    return parking_angles(Board(), Limits(), BELIEVED, Offsets(), 0.0, np.zeros(3), slope_doubt)


def test_a_gentle_slope_that_is_well_known_leaves_the_platforms_centred():
    assert not parked(0.001).any()


@pytest.mark.parametrize("uphill", [0.0, 0.5, np.pi])
def test_a_slope_that_was_taken_for_friction_still_holds_the_board(uphill):
    true = Ground(friction=0.012, slope=0.016, uphill=uphill)
    centred, turned = (
        holding_friction(Board(), true, Offsets(), 0.0, each)
        for each in (np.zeros(3), parked(0.012))
    )
    assert turned < true.friction < centred

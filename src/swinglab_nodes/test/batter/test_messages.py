"""The rig's status, outcomes and scenes as messages."""

import math

import pytest

from swinglab import InputError
from swinglab.batter import contract
from swinglab_msgs.msg import BatterScene, RigStatus, ShotOutcome
from swinglab_nodes.batter.messages.rig import status_from, status_message
from swinglab_nodes.batter.messages.scene import check_scene
from swinglab_nodes.batter.messages.shots import outcome_from


def test_no_ball_survives_its_message_and_an_unknown_phase_has_ended():
    status = contract.RigStatus(phase=contract.SwingPhase.NO_BALL, has_beam=True)
    assert status_from(status_message(status)) == status
    assert status_from(RigStatus(phase=9)).phase is contract.SwingPhase.ENDED


def test_numbers_that_cannot_be_true_are_refused():
    with pytest.raises(InputError, match="target_height is inf"):
        check_scene(BatterScene(has_target=True, target_height=math.inf))
    with pytest.raises(InputError, match="nan"):
        outcome_from(ShotOutcome(height=math.nan))
    with pytest.raises(InputError, match="result is 3"):
        outcome_from(ShotOutcome(result=3))

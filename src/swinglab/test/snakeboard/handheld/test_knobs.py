"""When the knobs command the joints."""

import contextlib

import numpy as np
import pytest

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import CancelledError, Code, Result
from swinglab.links.picaxe import PicaxeFrame
from swinglab.snakeboard.handheld.knobs import Knobs
from swinglab.snakeboard.handheld.settings import PicaxeBridgeParameters

PERIOD = 0.02
RESTING = [500] * 40
NOISY = [500, 503, 498, 900, 501] * 8
TURNING = range(500, 620, 3)


class Bridge:
    def __init__(self):
        self.now = 0.0
        self.arbiter = Arbiter("bridge", lambda: self.now)
        self.knobs = Knobs(PicaxeBridgeParameters(), self.arbiter)

    def commands(self, counts):
        """Whether the joints are commanded at all, while the rotor's knob reads these."""
        sent = []
        for count in counts:
            self.now += PERIOD
            with contextlib.suppress(CancelledError):
                self.knobs.hear([PicaxeFrame(548, 557, count)])
            sent.append(self.knobs.step(PERIOD, np.zeros(3), np.zeros(3)))
        return any(each is not None for each in sent)


@pytest.fixture
def bridge():
    bridge = Bridge()
    assert bridge.commands(RESTING)
    assert bridge.commands(RESTING)
    return bridge


def test_after_resume_the_joints_stay_until_a_knob_is_turned(bridge):
    bridge.arbiter.stop("Stop")
    assert not bridge.commands([*TURNING, *RESTING])
    bridge.arbiter.resume()
    assert not bridge.commands(NOISY)
    assert bridge.commands(TURNING)


@pytest.mark.parametrize("ending", ["stop", "reset"])
def test_knobs_that_are_turned_all_along_must_rest_first(bridge, ending):
    bridge.commands(TURNING)
    if ending == "stop":
        bridge.arbiter.stop("Stop")
        bridge.arbiter.resume()
    else:
        bridge.arbiter.lose(Result(Code.CANCELLED, "reset"))
    assert not bridge.commands([*reversed(TURNING), *RESTING])
    assert bridge.commands(TURNING)


def test_a_controller_that_is_plugged_in_again_is_followed_unless_the_board_is_stopped(bridge):
    bridge.knobs.disconnect()
    assert bridge.arbiter.commander is None
    assert bridge.commands(RESTING)
    bridge.arbiter.stop("Stop")
    bridge.knobs.disconnect()
    assert not bridge.commands(RESTING)

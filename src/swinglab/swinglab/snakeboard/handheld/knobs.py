"""The hand controller's knobs, as a stream for the arbiter."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.commanders import Stream
from swinglab.arbitration.results import Code, Result
from swinglab.arrays import Array
from swinglab.links.picaxe import PicaxeFrame
from swinglab.snakeboard.handheld.knob_follower import TUNING, KnobFollower
from swinglab.snakeboard.handheld.settings import PicaxeBridgeParameters
from swinglab.trajectory import Trajectory

_TURN = 12
"""A knob has been turned once it is this many counts from where it rested: more than its noise."""
_PAUSE = 0.5
"""Knobs that have not been turned for this many seconds have paused."""


class Knobs:
    """The knobs always send their angles, so they pause by resting, and take over by being turned.

    A controller that has just been connected counts as turned. Once in charge, the knobs stay so.
    """

    name = "the knobs"

    def __init__(self, parameters: PicaxeBridgeParameters, arbiter: Arbiter) -> None:
        self._parameters, self._arbiter = parameters, arbiter
        self._stream = Stream("the hand controller", _PAUSE, lambda: self, brakes_on_silence=False)
        self._follower: KnobFollower | None = None
        self._frames: deque[PicaxeFrame] = deque(maxlen=TUNING.median_of)
        self._rested_at: Array | float = math.inf

    def start(self) -> None:
        pass

    def brake(self, cause: Result) -> Result:
        """Each command ends at rest, so it is enough to send no more."""
        return Result(Code.SUCCESS, "the joints have stopped")

    def end(self, result: Result) -> None:
        self._follower = None

    def disconnect(self) -> None:
        """Call this while the knobs or the joints are not heard."""
        self._frames.clear()
        self._rested_at = math.inf
        self._arbiter.pause(self._stream, "the knobs or the joints are not heard")

    def hear(self, frames: Sequence[PicaxeFrame]) -> None:
        """Take the newest lines. Raises a SwinglabError if the knobs are turned, but refused."""
        self._arbiter.tick()
        self._frames.extend(frames)
        if self._follower:
            self._follower.hear(frames)
        if len(self._frames) == TUNING.median_of:
            counts = np.median(self._frames, axis=0)
            if np.abs(counts - self._rested_at).max() >= _TURN:
                self._rested_at = counts
                self._arbiter.hear(self._stream)

    def step(self, elapsed: float, angles: Array, rates: Array) -> Trajectory | None:
        """As `KnobFollower.step`, or None while the knobs are not in charge."""
        if self._arbiter.commander is not self:
            return None
        if self._follower is None:
            self._follower = KnobFollower(self._parameters, angles)
            self._follower.hear(self._frames)
        return self._follower.step(elapsed, angles, rates)

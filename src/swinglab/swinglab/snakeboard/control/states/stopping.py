"""Bringing the board to rest, and seeing that it is."""

from collections.abc import Callable
from functools import partial

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Brake
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step
from swinglab.snakeboard.estimation.stillness import MeanSpeed, watched_speed
from swinglab.snakeboard.model.step import SPEED

_MAX_BRAKINGS = 6
_SPEED_ALLOWANCE = 1.2
"""While it brakes, the board may reach this multiple of its present speed."""


class Stopping(ControlState):
    """Brakes, halts the joints and watches the odometry, until the board is seen to be at rest.

    A board that already seems to be at rest is only halted and watched.
    """

    def __init__(self, pilot: Pilot, halt_first: bool = False) -> None:
        self._pilot, self._brakings = pilot, 0
        self._stage: Callable[[], Step] = self._decide
        if halt_first:
            self._stage = partial(self._halt, then=self._decide)

    def step(self) -> Step:
        return self._stage()

    def _decide(self) -> Step:
        if self._pilot.joints_still and not self._pilot.rolling:
            return self._halt(then=self._watch)
        return self._brake()

    def _brake(self) -> Step:
        if self._brakings == _MAX_BRAKINGS:
            speed = self._pilot.estimator.estimate.state[SPEED]
            raise InfeasibleError(
                f"the board does not come to rest (it rolls at {speed:.3g} m/s): "
                "the slope may be too steep for the floor's friction"
            )
        self._brakings += 1
        self._stage = partial(self._braking, self._pilot.brake())
        return self._stage()

    def _braking(self, brake: Brake) -> Step:
        if self._pilot.settled(brake.end):
            return self._halt(then=self._decide)
        return self._pilot.track(brake, _SPEED_ALLOWANCE * abs(self._pilot.tracker.state[SPEED]))

    def _halt(self, then: Callable[[], Step]) -> Step:
        command, end = self._pilot.tracker.halt()
        self._pilot.reference, self._stage = None, partial(self._halting, end, then)
        return command

    def _halting(self, end: float, then: Callable[[], Step]) -> Step:
        return None if self._pilot.estimator.estimate.time < end else then()

    def _watch(self, first: MeanSpeed | None = None) -> Step:
        self._stage = partial(self._watching, self._pilot.estimator.estimate.time, first)
        return self._stage()

    def _watching(self, start: float, first: MeanSpeed | None) -> Step:
        """It takes two measurements, one after the other, to find a board rolling slowly."""
        estimator, rest_speed = self._pilot.estimator, self._pilot.parameters.feedback.rest_speed
        if (seen := watched_speed(estimator, start, rest_speed, self._pilot.rolling)) is None:
            return None
        if not seen.exceeds(rest_speed):
            return Outcome.FINISHED
        if not seen.measured or (first and first.speed * seen.speed <= 0):
            return self._brake()
        if first is None:
            return self._watch(first=seen)
        span = seen.time - first.time
        acceleration = (seen.speed - first.speed) / span
        speed = seen.speed + acceleration * span / 2
        estimator.seen_coasting(speed, acceleration, 1.5 * seen.error / span)
        self._stage = self._brake  # The tracker has the corrected estimate from the next knot on.
        return None

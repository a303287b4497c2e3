"""Bringing the board to rest, and seeing that it is."""

from collections.abc import Callable
from functools import partial

from swinglab.arbitration.results import UnavailableError
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Brake
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.estimation.stillness import MeanSpeed, gains_speed, watched_speed
from swinglab.snakeboard.estimation.tuning import TUNING as FILTER
from swinglab.snakeboard.model.step import SPEED

_MAX_BRAKINGS = 6
_SLOW = 0.15
"""Below this speed a board may roll on for a moment, to show why its braking has failed."""
_FAST = 1.9
"""Above this speed, in the board's own units, the tracker's horizon is too short for braking."""
_RUNAWAY = 0.6
"""Braking is given up if it makes the board faster by this much, in its own units."""


class Stopping(ControlState):
    """Brakes, halts the joints and watches the odometry, until the board is seen to be at rest.

    A board that already seems to be at rest is only halted and watched. One that feedback cannot
    brake is left with its platforms turned in, where it stays even if it still rolls.

    Args:
        halt_first: Whether to halt the joints before anything is decided.
        must_go_on: Says whether the board is to move again anyway, so that it need not be watched.

    Attributes:
        gave_up: Whether it has done all that it can, and has raised the reason.
    """

    def __init__(
        self, pilot: Pilot, halt_first: bool = False, must_go_on: Callable[[], bool] = bool
    ) -> None:
        self._must_go_on = must_go_on
        self._pilot, self._brakings, self._still_since = pilot, 0, 0.0
        self._stage: Callable[[], Step] = self._begin
        self.gave_up = False
        if halt_first:
            self._stage = partial(self._halt, then=self._halted)

    def step(self) -> Step:
        return self._stage()

    @property
    def _is_hurried(self) -> bool:
        """A rolling board is braked at once. One that is slow after a braking is first watched."""
        pilot = self._pilot
        is_slow = abs(pilot.tracker.state[SPEED]) < _SLOW * pilot.scale.speed
        is_puzzling = is_slow and self._brakings == 1 and not pilot.seen_sloping
        return pilot.rolling and not is_puzzling

    def _begin(self) -> Step:
        """After a jump the map may be misplaced, but the last command's braking was checked."""
        estimator = self._pilot.estimator
        jumped = estimator.jump and estimator.estimate.time < estimator.jump.time + FILTER.max_age
        if jumped and self._pilot.floor and self._pilot.tracker.brakes_by_itself:
            return self._play(None, then=self._decide)
        return self._decide()

    def _decide(self) -> Step:
        if self._pilot.blind:
            return self._brake_blind()
        if self._pilot.joints_still and not self._is_hurried:
            return self._halt(then=self._watch)
        return self._brake()

    def _halted(self) -> Step:
        pilot = self._pilot
        if pilot.joints_still and not (pilot.blind or self._is_hurried):
            return self._watch()
        return self._decide()

    def _brake(self) -> Step:
        pilot = self._pilot
        speed = max(abs(pilot.tracker.state[SPEED]), pilot.estimator.measured_speed)
        if self._brakings == _MAX_BRAKINGS or (self._brakings and pilot.tracker.delay.too_long):
            return self._give_up(f"the board does not come to rest (it rolls at {speed:.2g} m/s)")
        self._brakings += 1
        runaway = TUNING.braking_allowance * speed + _RUNAWAY * pilot.scale.speed
        self._stage = partial(self._braking, pilot.brake(), runaway)
        return self._stage()

    def _braking(self, brake: Brake, runaway: float) -> Step:
        pilot = self._pilot
        if pilot.blind:
            return self._brake_blind()
        if pilot.tracker.delay.too_long and pilot.tracker.brakes_by_itself:
            return self._play(None, then=self._watch)  # A command that late would only do harm.
        if (speed := pilot.estimator.measured_speed) > runaway:
            return self._give_up(f"braking made the board faster, up to {speed:.2g} m/s")
        if abs(pilot.tracker.state[SPEED]) > _FAST * pilot.scale.speed:
            self._stage, pilot.reference = partial(self._braking, pilot.brake(), runaway), brake
            return pilot.tracker.follow(pilot.tracker.playing, steps=0)
        if pilot.settled(brake.end):
            return self._halt(then=self._halted)
        return pilot.track(brake, TUNING.braking_allowance * abs(pilot.tracker.state[SPEED]))

    def _brake_blind(self) -> Step:
        pilot = self._pilot
        if pilot.joints_still and not pilot.rolling:
            return self._halt(then=self._look_again)
        return self._play(pilot.tracker.brake_now(), then=self._look_again)

    def _look_again(self) -> Step:
        if self._pilot.blind:
            self._raise(UnavailableError("without odometry, its rest is unconfirmed"))
        return self._decide()

    def _give_up(self, problem: str) -> Step:
        error = InfeasibleError(f"{problem}, so its platforms are turned in: {self._pilot.cause}")
        return self._play(self._pilot.tracker.turn_in(), then=partial(self._raise, error))

    def _raise(self, error: SwinglabError) -> Step:
        self.gave_up = True
        raise error

    def _halt(self, then: Callable[[], Step]) -> Step:
        return self._play(self._pilot.tracker.ease_off(), then)

    def _play(self, command: Command | None, then: Callable[[], Step]) -> Step:
        """Send the command, if there is one, and go on once the joints have played the last."""
        end = self._pilot.tracker.still_at
        self._pilot.reference, self._stage = None, partial(self._playing, end, then)
        return command

    def _playing(self, end: float, then: Callable[[], Step]) -> Step:
        return None if self._pilot.estimator.estimate.time < end else then()

    def _watch(self, first: MeanSpeed | None = None) -> Step:
        now = self._pilot.estimator.estimate.time
        self._still_since = self._still_since if first else now
        self._stage = partial(self._watching, now, first)
        return self._stage()

    def _watching(self, start: float, first: MeanSpeed | None) -> Step:
        """It takes two measurements, one after the other, to find a board rolling slowly."""
        pilot, estimator = self._pilot, self._pilot.estimator
        if pilot.blind:
            return self._brake_blind()
        if not pilot.rolling and self._must_go_on():
            return Outcome.FINISHED
        rest_speed = pilot.parameters.feedback.rest_speed
        if (seen := watched_speed(estimator, start, rest_speed, self._is_hurried)) is None:
            return None
        if is_gaining := gains_speed(estimator, self._still_since, rest_speed):
            pilot.seen_sloping = True
        if not (is_gaining or seen.exceeds(rest_speed)):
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

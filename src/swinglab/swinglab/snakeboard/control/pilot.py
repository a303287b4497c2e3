"""The steps that every closed-loop job is made of: track, halt, look, brake.

A step is an iterator. Give the estimator each new reading and then advance the step once: it yields
a command or None, ends when it is done, and raises InfeasibleError when it cannot be.
"""

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.parking import holding_friction, parking_angles
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Brake, Reference
from swinglab.snakeboard.control.tracker import Tracker
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.estimation.stillness import FEWEST, measured_speed
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED
from swinglab.snakeboard.settings import PlannerParameters

Steps = Iterator[Command | None]

_LOOK_TIMES = (0.5, 1.0, 2.5)
"""Seconds of odometry that tell rest from rolling: with little noise, with much, and in doubt."""
_BLIND_TIME = 5.0
_SIGNIFICANT = 4.0
_STILL_RATE = 0.05
_SETTLING_TIME = 3.0
_ROLLING = 0.04
_BRAKINGS = 6
_SLICK = (0.001, 0.008)
"""With less friction and slope, parking holds nothing, and keeps the last speed from being shed."""


class _Look(NamedTuple):
    """The mean of w about some time. Without an error, it is the estimator's and not measured."""

    time: float
    speed: float
    error: float


class Pilot:
    """Lasts from job to job, so that a new one takes over without a pause."""

    def __init__(self, parameters: PlannerParameters) -> None:
        self.parameters = parameters
        self.floor: Map | None = None
        """The map, in the odometry's frame."""
        board, limits = parameters.board, parameters.limits
        self.scale, self.thrust = Scale.of(board, limits), thrust(board, limits)
        self.estimator = Estimator(board, limits)
        self.tracker = Tracker(board, limits, parameters.ground.grip)
        self.reference: Reference | None = None
        """What the board is following, if it is under way."""
        self.follower: PathFollower | None = None
        """The running job's path, which one that replaces it may go on from."""

    def release(self) -> None:
        """Something else may move the joints from now on."""
        self.tracker.release()
        self.reference = self.follower = None

    def forget(self) -> None:
        """The board has been put somewhere else."""
        self.estimator = Estimator(self.parameters.board, self.parameters.limits)
        self.release()

    def next_knot(self) -> Steps:
        while not (self.estimator.ready and self.tracker.advance(self.estimator.estimate)):
            yield None

    def track(self, reference: Reference, top_speed: float = 0.0) -> Steps:
        """Command the knot that is due, and wait for the next."""
        self.reference = reference
        top_speed = max(top_speed, self.parameters.limits.speed)
        yield self.tracker.track(reference, self.floor, top_speed)
        yield from self.next_knot()

    def settled(self, end: float) -> bool:
        """Whether a reference that is at rest from the time `end` on has no more to do."""
        late = (self.tracker.time - end) / self.scale.time
        motion = np.abs(self.tracker.state / self.scale.state)
        # With noise the feedback never quite ends, so less and less is asked.
        calm = max(motion[RATES].max(), 5 * motion[SPEED]) < _STILL_RATE * (1 + 2 * late)
        return bool(late >= _SETTLING_TIME or (late >= 0 and calm))

    @property
    def joints_still(self) -> bool:
        return bool(np.abs(self.tracker.state[RATES]).max() * self.scale.time < _STILL_RATE)

    @property
    def rolling(self) -> bool:
        """Whether the board is moving beyond doubt."""
        estimate = self.estimator.estimate
        least = _ROLLING * self.scale.speed + 6 * estimate.speed_error
        return bool(abs(estimate.state[SPEED]) > least)

    def parked(self, heading: float, near: Array) -> Array:
        board, ground = self.estimator.board, self.estimator.ground
        if ground.friction < _SLICK[0] and ground.slope < _SLICK[1]:
            return np.zeros(3)
        return parking_angles(board, self.parameters.limits, ground, heading, near)

    def can_rest(self, heading: float) -> bool:
        """Whether the floor, as far as it is known, could hold a board that faces that way."""
        board, ground = self.estimator.board, self.estimator.ground
        needed = holding_friction(board, ground, heading, self.parked(heading, np.zeros(3)))
        return needed <= 1.3 * ground.friction + 0.002

    def brake(self) -> Brake:
        state = self.tracker.state
        parked = self.parked(state[2], state[ANGLES])
        return Brake(self.tracker.time, state, parked, self.scale, self.thrust)

    def come_to_rest(self) -> Steps:
        """Brake until the board is seen to be at rest. One that already is gets only a halt."""
        for attempt in range(_BRAKINGS + 1):
            if self.joints_still and not self.rolling and not (yield from self._still_rolls()):
                return
            if attempt < _BRAKINGS:
                brake = self.brake()
                while not self.settled(brake.end):
                    yield from self.track(brake, 1.2 * abs(self.tracker.state[SPEED]))
                yield from self.halt()
        speed = self.estimator.estimate.state[SPEED]
        raise InfeasibleError(
            f"the board does not come to rest (it rolls at {speed:.3g} m/s): "
            "the slope may be too steep for the floor's friction"
        )

    def halt(self) -> Steps:
        (command, end), self.reference = self.tracker.halt(), None
        yield command
        yield from self.next_knot()
        while self.estimator.estimate.time < end:
            yield from self.next_knot()

    def _still_rolls(self) -> Generator[Command | None, None, bool]:
        """It takes two looks, one after the other, to find a board rolling slowly."""
        yield from self.halt()
        looks = []
        for _ in range(2):
            looks.append(look := (yield from self._look()))
            if abs(look.speed) <= self.parameters.feedback.rest_speed + _SIGNIFICANT * look.error:
                return False
            if not look.error:
                return True
        first, second = looks
        if first.speed * second.speed > 0:
            span = second.time - first.time
            acceleration = (second.speed - first.speed) / span
            speed = second.speed + acceleration * span / 2
            self.estimator.seen_coasting(speed, acceleration, 1.5 * second.error / span)
            yield from self.next_knot()
        return True

    def _look(self) -> Generator[Command | None, None, _Look]:
        start = self.estimator.estimate.time
        while not self.rolling and self.estimator.estimate.time < start + _BLIND_TIME:
            yield from self.next_knot()
            seen = [each for each in self.estimator.recent if each.time > start]
            if len(seen) >= FEWEST and (span := seen[-1].time - start) >= _LOOK_TIMES[0]:
                speed, error = measured_speed(seen, self.estimator.estimate.direction)
                excess = (abs(speed) - self.parameters.feedback.rest_speed) / error
                sharp = _SIGNIFICANT * error < self.parameters.feedback.rest_speed
                clear = not _SIGNIFICANT / 4 < excess <= _SIGNIFICANT
                if sharp or span >= _LOOK_TIMES[1 if clear else 2]:
                    return _Look(start + span / 2, speed, error)
        return _Look(start, float(self.estimator.estimate.state[SPEED]), 0.0)

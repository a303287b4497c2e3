"""The checks that end a job whatever the model believes."""

import math
from dataclasses import dataclass

import numpy as np

from swinglab.arbitration.results import UnavailableError
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Brake
from swinglab.snakeboard.control.safety.traffic import TUNING as TRAFFIC
from swinglab.snakeboard.maps.occupancy import Map, nearest_obstacle


@dataclass(frozen=True)
class GuardTuning:
    """Lengths and speeds are in the board's own units (see `model.scale`)."""

    speed_share: float = 1.1
    """The board is too fast at this multiple of `limits.speed`, plus `speed_error`."""
    speed_error: float = 0.1
    touch: float = 0.002
    """An overlap with the map is a contact if it is deeper than this, plus the estimate's error."""
    brush: float = 0.03
    """An overlap with a mover is a contact if it is deeper than this (m)."""
    scan_silence: tuple[float, float] = (0.5, 2.5)
    """The lidar is silent once its newest scan is so many seconds old, and so many periods."""
    patience: float = 15.0
    """For how long in all a board that stands waits for a slow computer or a covered lidar (s)."""


TUNING = GuardTuning()
_LATE_KNOTS = 2


class Guard:
    """Watches one job. Call `observe` at each knot, and then the checks unless the job is braking.

    A board that is too fast or too near an obstacle when the job begins may slow down or leave.

    Attributes:
        waiting: Whether the job must send nothing at this knot, since the loop's delay is too long
            or the lidar is covered. Only a board that stands can wait.
    """

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, self._jump = pilot, pilot.estimator.jump
        self._slowest, self._roomiest = math.inf, -math.inf
        self._has_touched, self._untold, self._unscanned_knots = False, "", 0
        self.waiting, self._waited, self._checked_at = False, 0.0, math.inf

    def observe(self) -> None:
        pilot, estimate = self._pilot, self._pilot.estimator.estimate
        speed = math.hypot(*estimate.twist[:2])
        self._slowest = min(self._slowest, max(pilot.estimator.measured_speed, speed))
        is_lost = pilot.blind or pilot.estimator.jump is not self._jump
        if pilot.floor is None or is_lost or self._has_touched:
            return
        if obstacle := self._touched(pilot.floor, speed > TRAFFIC.harmless_speed):
            self._has_touched = True
            self._untold = f"the board touched {obstacle}, at {speed:.1f} m/s"

    def _touched(self, floor: Map, is_moving: bool) -> str:
        """What the board has run into. Somebody who walks up to it has not been run into."""
        pilot, estimate = self._pilot, self._pilot.estimator.estimate
        place, radius = np.array([estimate.pose[:2]]), pilot.parameters.board.footprint
        error = TUNING.touch * pilot.scale.length + 2 * math.sqrt(estimate.covariance[0, 0])
        room = float(floor.clearance(place)[0])
        self._roomiest = max(self._roomiest, room)
        if room < min(radius, self._roomiest) - error:
            walls = pilot.map if pilot.surroundings.sight else floor
            is_mapped = walls and walls.clearance(place)[0] <= room
            # What the lidar marks may be a cell larger than the thing itself.
            if is_mapped or (is_moving and room < radius - error - 2 * floor.resolution):
                return nearest_obstacle(floor, estimate.pose)
            self._roomiest = self._roomiest if is_moving else room
        gap, mover = pilot.tracker.traffic.nearest(np.array([estimate.time]), place, walkers=True)
        return mover if is_moving and gap < -TUNING.brush else ""

    def check_sensors(self) -> None:
        """Raise the reason why the estimate is not fit to steer by, if there is one."""
        estimator, delay = self._pilot.estimator, self._pilot.tracker.delay
        self._waited += self.waiting * max(estimator.estimate.time - self._checked_at, 0.0)
        self.waiting, self._checked_at = False, estimator.estimate.time
        if estimator.jump and estimator.jump is not self._jump:
            raise UnavailableError(estimator.jump.reason)
        if self._pilot.blind:
            silence = estimator.estimate.time - estimator.located_at
            raise UnavailableError(f"the newest odometry is {silence:.1f} s old")
        self._require_scans()
        if delay.too_long:
            if not self._pilot.standing or self._waited > TUNING.patience:
                raise UnavailableError(delay.report)
            self.waiting = True

    def _require_scans(self) -> None:
        """After a stall the scans may be a knot or two behind.

        A board that waits for somebody goes on waiting if they cover its lidar for a while.
        """
        pilot, seen, (seconds, periods) = self._pilot, self._pilot.surroundings, TUNING.scan_silence
        age = 0.0 if seen.heard_at is None else pilot.estimator.estimate.time - seen.heard_at
        is_silent = age > max(seconds, periods * seen.period)
        self._unscanned_knots = self._unscanned_knots + 1 if is_silent else 0
        if self._unscanned_knots <= _LATE_KNOTS:
            return
        stays = pilot.standing or isinstance(pilot.reference, Brake)
        if not (seen.problem and stays and age < TUNING.patience):
            because = f": {seen.problem}" if seen.problem else ""
            raise UnavailableError(f"the newest usable scan is {age:.1f} s old{because}")
        self.waiting = pilot.standing

    def check_motion(self) -> None:
        """Raise a contact, or a speed past the limit."""
        self.require_no_contact()
        pilot, speed = self._pilot, self._pilot.estimator.measured_speed
        limit = pilot.parameters.limits.speed
        allowed = TUNING.speed_share * max(limit, self._slowest)
        if speed > allowed + TUNING.speed_error * pilot.scale.speed:
            raise InfeasibleError(
                f"the board was measured at {speed:.2f} m/s, past limits.speed of {limit:g}"
            )

    def require_no_contact(self) -> None:
        """Raise a contact that has not been raised before."""
        contact, self._untold = self._untold, ""
        if contact:
            raise InfeasibleError(contact)

"""What every closed-loop job works with: the estimator, the tracker and the map."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Command, Scan
from swinglab.snakeboard.control.parking import holding_friction, parking_angles
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Brake, Reference
from swinglab.snakeboard.control.safety.traffic import Traffic
from swinglab.snakeboard.control.tracker import Tracker
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.estimation.tuning import TUNING as FILTER
from swinglab.snakeboard.maps.occupancy import Map, nearest_obstacle
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED
from swinglab.snakeboard.perception.surroundings import Surroundings
from swinglab.snakeboard.planning.plan import Planner
from swinglab.snakeboard.planning.planners import PLANNERS
from swinglab.snakeboard.plugins.chosen import ChosenPlugins
from swinglab.snakeboard.settings import PlannerParameters

_STILL_RATE = 0.05
"""Slower joints count as still. This and the next two are in the board's own units."""
_ROLLING = 0.04
_SETTLING_TIME = 3.0
_SLICK = (0.001, 0.008)
"""With less friction and slope, parking holds nothing, and keeps the last speed from being shed."""
_SLOPE_SIGMAS = 1.5
"""Parking allows for a slope that is this many standard deviations off. A ride that goes one way
can hardly tell a slope from friction."""
_HARDLY = 0.1
"""A board that has never been faster than this has hardly moved."""
_OPEN = 0.3
"""With more room than this, it is not an obstacle that holds the board back."""
_SILENCE, _MISSED_POSES = 0.5, 2.5
"""The board is blind after so many seconds without a pose, and so many of their usual periods."""


class Pilot:
    """Lasts from job to job, so that a new one takes over without a pause."""

    def __init__(self, parameters: PlannerParameters) -> None:
        self.parameters = parameters
        self._fence: Map | None = None
        self._set_up()
        self.reference: Reference | None = None
        """What the board is following, if it is under way."""
        self.follower: PathFollower | None = None
        """The running job's path, which one that replaces it may go on from."""
        self.seen_sloping = False
        """Whether the board has gained speed with its joints still, in this job."""
        self._located_at, self._heard_at, self._silent_knots = -math.inf, 0.0, 0
        self._fastest = 0.0

    def _set_up(self, given: Map | None = None) -> None:
        parameters = self.parameters
        board, self.limits = parameters.board, parameters.usable_limits
        self.scale, self.thrust = Scale.of(board, self.limits), thrust(board, self.limits)
        self.estimator = Estimator(board, self.limits, parameters.offsets)
        lag = parameters.servo.trailing_time
        self.tracker = Tracker(board, self.limits, parameters.ground.grip, lag)
        self.plugins = ChosenPlugins(parameters)
        self.surroundings = Surroundings(self.estimator, board.footprint)
        self.map = given

    def advance(self) -> bool:
        """Take the newest estimate, and say whether a knot is due."""
        estimator = self.estimator
        self.surroundings.catch_up()
        self.tracker.floor = self.floor
        if not (estimator.ready and self.tracker.advance(estimator.estimate)):
            return False
        now, self._fastest = estimator.estimate.time, max(self._fastest, estimator.measured_speed)
        if estimator.located_at != self._located_at:
            self._located_at = estimator.located_at
            self._heard_at = min(now, self._located_at + FILTER.max_age)
        stamps = [each.time for each in itertools.islice(reversed(estimator.recent), 6)]
        period = -np.median(np.diff(stamps)) if len(stamps) > 1 else FILTER.max_age
        silent = now - self._heard_at > max(_SILENCE, _MISSED_POSES * period)
        self._silent_knots = self._silent_knots + 1 if silent else 0
        seen, radius = self.surroundings, self.parameters.board.footprint
        self.tracker.traffic = Traffic(radius, seen.movers, seen.sight, self.floor)
        return True

    @property
    def blind(self) -> bool:
        """Whether poses have stopped coming. After a stall they may be one knot behind."""
        return self._silent_knots > 1

    def release(self) -> None:
        """Something else may move the joints from now on."""
        self.tracker.release()
        self.reference = self.follower = None
        self.seen_sloping, self._silent_knots, self._fastest = False, 0, 0.0

    def forget(self) -> None:
        """Start again from `parameters`, as when the board has been put somewhere else."""
        self._set_up(self.map)
        self.release()

    def hear_scan(self, scan: Scan) -> None:
        """Take a scan, whose times are the estimator's."""
        self.surroundings.hear(scan)
        self.tracker.floor = self.floor

    @property
    def map(self) -> Map | None:
        """The map that was given, in the odometry's frame."""
        return self.surroundings.map

    @map.setter
    def map(self, given: Map | None) -> None:
        self.surroundings.map = given
        self.tracker.floor = self.floor

    @property
    def floor(self) -> Map | None:
        """That map, with what the lidar has added and cleared."""
        return self._fence or self.surroundings.floor

    @contextmanager
    def fenced(self, fence: Map | None) -> Iterator[None]:
        """Let another map stand in for `floor` meanwhile, if one is given."""
        self._fence = fence
        self.tracker.floor = self.floor
        try:
            yield
        finally:
            self._fence = None
            self.tracker.floor = self.floor

    @property
    def top_speed(self) -> float:
        """`limits.speed`, or less if the loop's delay is long (m/s)."""
        return self.parameters.limits.speed * self.tracker.delay.speed_share

    @property
    def planner(self) -> Planner:
        return self.plugins.planner or PLANNERS[self.parameters.method]

    def track(self, reference: Reference, top_speed: float = 0.0) -> Command:
        """The command for the knot that is due. `top_speed` may raise the limit while braking."""
        self.reference = reference
        steer = self.plugins.steering(reference, self.tracker, self.estimator)
        return self.tracker.track(reference, max(top_speed, self.top_speed), steer)

    def settled(self, end: float) -> bool:
        """Whether a reference that is at rest from the time `end` on has no more to do."""
        late = (self.tracker.time - end) / self.scale.time
        motion = np.abs(self.tracker.state / self.scale.state)
        # With noise the feedback never quite ends, so the threshold rises with time.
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

    @property
    def standing(self) -> bool:
        """Whether the board is at rest, and stays so if it gets no further command."""
        return self.reference is None and self.joints_still and not self.rolling

    def parked(self, heading: float, near: Array) -> Array:
        board, ground = self.estimator.board, self.estimator.ground
        if ground.friction < _SLICK[0] and ground.slope < _SLICK[1]:
            return np.zeros(3)
        offsets, doubt = self.estimator.offsets, _SLOPE_SIGMAS * self.estimator.slope_error
        return parking_angles(board, self.limits, ground, offsets, heading, near, doubt)

    def can_rest(self, heading: float) -> bool:
        """Whether the floor, as far as it is known, could hold a board that faces that way."""
        board, ground = self.estimator.board, self.estimator.ground
        angles = self.parked(heading, np.zeros(3))
        needed = holding_friction(board, ground, self.estimator.offsets, heading, angles)
        return needed <= 1.3 * ground.friction + 0.002

    def brake(self) -> Brake:
        state = self.tracker.state
        parked = self.parked(state[2], state[ANGLES])
        return Brake(self.tracker.time, state, parked, self.scale, self.thrust)

    @property
    def cause(self) -> str:
        """Why the board does not do as it should, as far as there is evidence."""
        estimator = self.estimator
        if faults := [*filter(None, [self.tracker.delay.report]), *estimator.disagreements]:
            return "; ".join(faults)
        if self.seen_sloping:
            return (
                "it gains speed with its joints still, so the floor's slope is too steep for its "
                "friction"
            )
        if self._fastest < _HARDLY * self.scale.speed:
            return "it hardly moves, as when it is held or the floor has too much friction"
        if findings := estimator.findings:
            return f"the cause is unknown, but {' and '.join(findings)}"
        return "the cause is unknown"

    @property
    def hindrance(self) -> str:
        """What kept the last command from doing all that its job wanted, or empty text."""
        tracker, floor = self.tracker, self.floor
        if floor is None or not tracker.brakes_by_itself:
            return ""
        is_blocked = floor.clearance(tracker.wanted[:, :2]).min() < tracker.traffic.radius
        return self.obstacle_ahead if is_blocked or not tracker.braking.escape.steps else ""

    @property
    def obstacle_ahead(self) -> str:
        """The obstacle nearest to where the job's last wish would have led, in words."""
        tracker = self.tracker
        times = tracker.time + tracker.dt * np.arange(len(tracker.wanted))
        return self.obstacle_on(times, tracker.wanted[:, :2])

    def obstacle_on(self, times: Array, track: Array) -> str:
        """The nearest thing to a track, or else the limit of sight that it runs into, in words."""
        traffic, floor = self.tracker.traffic, self.floor
        gap, mover = traffic.nearest(times, track)
        room = floor.clearance(track) - traffic.radius if floor else np.full(1, math.inf)
        least = min(gap - self.scale.length, room.min())
        onward = np.vstack((track, 2 * track[-1] - track[0]))
        if least > _OPEN * self.scale.length and (hidden := traffic.hidden(onward)).any():
            return "a place near ({:.1f}, {:.1f}) that the lidar does not show".format(
                *onward[1:][hidden][0]
            )
        if floor and room.min() == least:
            return nearest_obstacle(floor, State(*track[np.argmin(room)]))
        return mover

"""What every closed-loop job works with: the estimator, the tracker and the map."""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.parking import holding_friction, parking_angles
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Brake, Reference
from swinglab.snakeboard.control.tracker import Tracker
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED
from swinglab.snakeboard.planning.planners import PLANNERS, Planner
from swinglab.snakeboard.settings import PlannerParameters

_STILL_RATE = 0.05
"""Slower joints count as still. This and the next two are in the board's own units."""
_ROLLING = 0.04
_SETTLING_TIME = 3.0
_SLICK = (0.001, 0.008)
"""With less friction and slope, parking holds nothing, and keeps the last speed from being shed."""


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

    @property
    def planner(self) -> Planner:
        return PLANNERS[self.parameters.method]

    def track(self, reference: Reference, top_speed: float = 0.0) -> Command:
        """The command for the knot that is due."""
        self.reference = reference
        top_speed = max(top_speed, self.parameters.limits.speed)
        return self.tracker.track(reference, self.floor, top_speed)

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

    @property
    def floor_report(self) -> str:
        """What has been learned of the floor, as the end of an error's message."""
        ground = self.estimator.ground
        return (
            f"on a floor that seems to have a friction of {ground.friction:.3f} and a slope of "
            f"{ground.slope:.3f} rad"
        )

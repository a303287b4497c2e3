"""Model-predictive control: from an estimate and a reference to the joints' next trajectory.

Knots lie on one grid of times. A command changes nothing before the next knot that it can reach in
time, and repeats what was sent for the time until then, so the joints never feel it arrive.
"""

import math
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.lead_in import LONGEST_LAG, with_past
from swinglab.snakeboard.control.references import Brake, Reference, Table
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.control.warm_start import WarmStart
from swinglab.snakeboard.estimation.estimator import Estimate
from swinglab.snakeboard.estimation.kalman import coast
from swinglab.snakeboard.maps.occupancy import Map, distance_field
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED, STATES, with_momentum
from swinglab.snakeboard.planning.shaping import TORQUE_SHARE, halt, rotor_acceleration, some_points
from swinglab.trajectory import Trajectory


class Tracker:
    """Call `advance` with each estimate. When it says so, ask for a command."""

    def __init__(self, board: Board, limits: Limits, grip: float) -> None:
        self._board, self._limits, self._scale = board, limits, Scale.of(board, limits)
        scale, time = self._scale, self._scale.time
        self.dt = TUNING.step * time
        self._lead = max(TUNING.least_lead, TUNING.latency - self.dt)
        self._units = np.append(scale.state, [time**-2] * 3)
        self._bounds = ilqr.Bounds(
            TUNING.platform_share * limits.platform_angle,
            TUNING.soft_share * limits.rotor_angle,
            TUNING.soft_share * limits.rate * time,
            TUNING.soft_share * limits.platform_acceleration * time**2,
            rotor_acceleration(board, limits) * time**2,
            TUNING.grip_share * grip,
            0.0,
        )
        self._thrust = thrust(board, limits)
        self._lag_sums = np.array([0.0, 1.0])
        self.release()

    def release(self) -> None:
        """Something else may move the joints from now on."""
        self._sent: Trajectory | None = None
        self._reference: Reference | None = None
        self._following, self._braking = WarmStart(self._limits), WarmStart(self._limits)
        self._knot = self._ignored = 0
        self._restarted_at = np.zeros(3)
        self.rows = np.zeros((TUNING.horizon + 1, ilqr.WIDTH))
        """What the last solution expects at each knot: a state, and the accelerations after it."""

    @property
    def time(self) -> float:
        """The time of the next knot that a command can change."""
        return self._knot * self.dt

    @property
    def lag(self) -> float:
        """How far the joints have been found to trail their commands (s)."""
        return min(max(self._lag_sums[0] / self._lag_sums[1], 0.0), LONGEST_LAG)

    def advance(self, estimate: Estimate) -> bool:
        """Whether a new knot is due. If so, `state` is what is expected there."""
        now, knot = estimate.time, math.ceil((estimate.time + self._lead) / self.dt)
        if knot <= self._knot:
            return False
        self._knot, self._estimate = knot, estimate
        sent = self._sent = self._checked(estimate)
        times = np.linspace(now - self.lag, self.time, 6)
        joints = np.hstack((sent.sample(times), sent.sample(times, 1)))
        self.state = coast(estimate.c, with_momentum(estimate.c, estimate.state), times, joints)
        return True

    def _checked(self, estimate: Estimate) -> Trajectory:
        """What the joints are playing: what was sent, unless they are somewhere else."""
        now, angles, rates = estimate.time, estimate.state[ANGLES], estimate.state[RATES]
        if self._sent:
            commanded, lagged = self._sent.sample([now, now - self.lag])
            if np.abs(lagged - angles).max() < TUNING.astray_angle + 0.05 * np.abs(rates).max():
                news = (commanded - angles) @ rates, rates @ rates
                kept = 1 - TUNING.lag_forgetting * (news[1] > 0.1)
                self._lag_sums = kept * self._lag_sums + news
                return self._sent
            stuck = np.abs(angles - self._restarted_at).max() < TUNING.astray_angle / 10
            self._ignored = self._ignored + 1 if stuck else 0
            if self._ignored >= TUNING.ignored_commands:
                raise InfeasibleError("the joints do not follow their commands")
        self._restarted_at = angles
        return halt(angles, rates, self._board, self._limits).shifted(now - self.lag)

    def play(self, trajectory: Trajectory) -> Command:
        """Go on from the next knot with a trajectory that starts as the joints then are."""
        assert self._sent is not None
        old, now, self._reference = self._sent, self._estimate.time, None
        sent = self._sent = with_past(old, trajectory.shifted(self.time - trajectory.times[0]), now)
        first = int(np.searchsorted(sent.times, now, "right")) - 1
        return Command(some_points(sent, slice(first, None)), stamped=True)

    def halt(self) -> tuple[Command, float]:
        """Stop the joints. Also gives the time at which they will have stopped."""
        stop = self._within_limits(np.zeros((0, 3)))
        return self.play(stop), self.time + stop.end + 3 * self.lag

    def reach(self, angles: Array) -> Command:
        """Lead the joints to these angles as quickly as their limits allow, without overshoot."""
        limits, dt, pushes = self._limits, self.dt, []
        rotor = rotor_acceleration(self._board, limits)
        most = TUNING.soft_share * np.array([limits.platform_acceleration] * 2 + [rotor])
        gap, rate = TUNING.hard_share * angles - self.state[ANGLES], self.state[RATES]
        for _ in range(TUNING.sure_steps):
            gap = gap - rate * dt / 2
            fastest = np.minimum(_stoppable(np.abs(gap) / dt, most * dt), limits.rate)
            pushes.append(np.clip((np.sign(gap) * fastest - rate) / dt, -most, most))
            rate = rate + pushes[-1] * dt
            gap = gap - rate * dt / 2
        return self.play(self._within_limits(np.array(pushes)))

    def track(self, reference: Reference, floor: Map | None, top_speed: float) -> Command:
        """Follow the reference for a few steps, and then brake, in case no other command comes."""
        times = self.time + self.dt * np.arange(TUNING.horizon + 1)
        self.table = reference.table(times, self.state)
        problem = partial(self._problem, self._obstacles(floor), top_speed)
        fresh = reference is not self._reference
        self.rows = self._units * self._following.solve(
            problem(self.state, self.table), self._knot, fresh
        )
        pushes = self.rows[:-1, STATES:]
        last_speeds = abs(self.rows[-1, SPEED]) + abs(self.table.targets[-1, SPEED])
        if last_speeds > TUNING.crawl_speed * self._scale.speed:
            state = self.rows[TUNING.sure_steps, :STATES]
            brake = Brake(times[0], state, np.zeros(3), self._scale, self._thrust)
            table = brake.table(times, state)
            rows = self._units * self._braking.solve(problem(state, table), self._knot, False)
            pushes = np.vstack((pushes[: TUNING.sure_steps], rows[:-1, STATES:]))
        command = self.play(self._within_limits(pushes))
        self._reference = reference
        return command

    def _problem(
        self, obstacles: ilqr.Obstacles, top_speed: float, state: Array, table: Table
    ) -> ilqr.Problem:
        return ilqr.Problem(
            self._scale.constants(self._estimate.c),
            TUNING.step,
            state / self._units[:STATES],
            table.targets / self._units,
            np.ascontiguousarray(table.weights),
            self._bounds._replace(speed=TUNING.soft_share * top_speed / self._scale.speed),
            obstacles,
        )

    def _obstacles(self, floor: Map | None) -> ilqr.Obstacles:
        if floor is None:
            return ilqr.NO_OBSTACLES
        (distances, corner), unit = distance_field(floor), self._scale.length
        least, wanted = (self._board.footprint / unit + each for each in TUNING.clearances)
        place = corner.x / unit, corner.y / unit, corner.theta
        return ilqr.Obstacles(distances, *place, floor.resolution / unit, least, wanted)

    def _within_limits(self, pushes: Array) -> Trajectory:
        """The optimiser's limits are soft. These are not, and the motion ends at rest."""
        limits, dt, share = self._limits, self.dt, TUNING.hard_share
        rotor = limits.torque / self._board.rotor_inertia
        most = share * np.array([limits.platform_acceleration] * 2 + [math.inf]) * dt
        braking = np.minimum(most, 2 * rotor * dt)
        reach, fastest = share * np.array(limits.angles), share * limits.rate
        angles, rates = [self.state[ANGLES]], [self.state[RATES]]
        if (np.abs(angles[0] + rates[0] * dt / 2) > limits.angles).any():  # one step is too long
            return halt(angles[0], rates[0], self._board, limits)
        for k in range(10 * TUNING.horizon):
            rate = rates[-1]
            if k >= max(len(pushes), 1) and not rate.any():
                break
            ending = np.minimum(braking, (math.inf, math.inf, TORQUE_SHARE * rotor * dt))
            change = pushes[k] * dt if k < len(pushes) else np.clip(-rate, -ending, ending)
            peak = angles[-1] + rate * dt / 2
            rooms = np.maximum([reach + peak, reach - peak], 0) / dt
            back, on = _stoppable(rooms, braking)
            rate = np.clip(rate + np.clip(change, -most, most), -back, on).clip(-fastest, fastest)
            angles.append(peak + rate * dt / 2)
            rates.append(rate)
        rates[-1] = np.zeros(3)
        return Trajectory(
            dt * np.arange(len(rates), dtype=float), np.array(angles), np.array(rates)
        )


def _stoppable(room: Array, change: Array) -> Array:
    """The fastest rate whose sum over the steps is `room`, if it shrinks by `change` in each."""
    rate: Array = np.minimum(room, np.sqrt(2 * change * room + change**2 / 4) - change / 2)
    return rate

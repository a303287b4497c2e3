"""Model-predictive control: from an estimate and a reference to the joints' next trajectory.

Knots lie on one grid of times. A command changes nothing before the next knot that it can reach in
time, and repeats what was sent for the time until then, so the joints never feel it arrive.
"""

import math
from collections.abc import Callable

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.lead_in import LONGEST_LAG, with_past
from swinglab.snakeboard.control.references import Brake, Reference, Table
from swinglab.snakeboard.control.safety.braking import BrakingPlanner, Escape
from swinglab.snakeboard.control.safety.delay import LoopDelay
from swinglab.snakeboard.control.safety.limiter import Limiter
from swinglab.snakeboard.control.safety.traffic import Traffic
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.control.warm_start import WarmStart
from swinglab.snakeboard.estimation.estimator import Estimate
from swinglab.snakeboard.estimation.kalman import coast
from swinglab.snakeboard.maps.occupancy import Map, distance_field
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.equations import direction
from swinglab.snakeboard.model.scale import Scale, thrust
from swinglab.snakeboard.model.step import ANGLES, JOINTS, RATES, SPEED, STATES, with_momentum
from swinglab.snakeboard.planning.shaping import (
    chained,
    halt,
    rotor_acceleration,
    some_points,
    turned_in,
    until,
)
from swinglab.trajectory import Trajectory

Steer = Callable[[ilqr.Problem], tuple[Trajectory, int]]
"""Gives a trajectory to follow in place of the problem's solution, and for how many steps."""


class Tracker:
    """Call `advance` with each estimate. When it says so, ask for a command.

    `lag` is how far the joints are expected to trail their commands, until that has been measured.

    Attributes:
        floor: The map, in the odometry's frame.
        traffic: What moves there, and what is in sight.
        delay: The loop's delay, which each command allows for.
        braking: Has the braking that ends the last command.
        brakes_by_itself: Whether the last command has such a braking.
    """

    def __init__(self, board: Board, limits: Limits, grip: float, lag: float = 0.0) -> None:
        self._board, self._limits, self._scale = board, limits, Scale.of(board, limits)
        scale, time = self._scale, self._scale.time
        self.dt = TUNING.step * time
        self._lead = max(TUNING.least_lead, TUNING.latency - self.dt)
        self._units = scale.row
        self._bounds = ilqr.Bounds(
            TUNING.platform_share * limits.platform_angle,
            TUNING.soft_share * limits.rotor_angle,
            TUNING.soft_share * limits.rate * time,
            TUNING.soft_share * limits.platform_acceleration * time**2,
            rotor_acceleration(board, limits) * time**2,
            TUNING.grip_share * grip,
            0.0,
        )
        self._limiter, self.delay = Limiter(board, limits, self.dt), LoopDelay(time)
        self.floor: Map | None = None
        self.traffic, self._thrust = Traffic(board.footprint), thrust(board, limits)
        self._lag_sums = np.array([lag, 1.0])
        self.release()

    def release(self) -> None:
        """Something else may move the joints from now on."""
        self._sent: Trajectory | None = None
        self._reference: Reference | None = None
        self._following = WarmStart(self._limits)
        self.braking = BrakingPlanner(self._board, self._limits, self._limiter)
        self.delay.start_again()
        self._knot, self.brakes_by_itself = 0, False
        self._fallback: tuple[Trajectory, bool, Escape] | None = None
        """What the last command replaced, if that leaves the board at rest by itself."""
        self.wanted = np.zeros((1, ilqr.WIDTH))
        """The states to which the job's last wish would have led, had the board not to brake."""
        self.rows = np.zeros((TUNING.horizon + 1, ilqr.WIDTH))
        """What the last solution expects at each knot: a state, and the accelerations after it."""

    def assume(self, trajectory: Trajectory) -> None:
        """Take what something else has told the joints to do."""
        self._sent = with_past(self._sent, trajectory) if self._sent else trajectory
        self.delay.start_again(self._sent)

    @property
    def time(self) -> float:
        """The time of the next knot that a command can change."""
        return self._knot * self.dt

    @property
    def playing(self) -> Trajectory:
        """What the joints are doing, as far as is known."""
        assert self._sent is not None
        return self._sent

    @property
    def still_at(self) -> float:
        """The time at which the joints will have played the last command."""
        return self.playing.end + 2 * self.lag

    @property
    def lag(self) -> float:
        """How far the joints have been found to trail their commands (s)."""
        return min(max(self._lag_sums[0] / self._lag_sums[1], 0.0), LONGEST_LAG)

    @property
    def lead(self) -> float:
        """The time that a command is given to arrive, before it changes anything (s)."""
        return max(self._lead, self.delay.allowance)

    def advance(self, estimate: Estimate) -> bool:
        """Whether a new knot is due. If so, `state` is what is expected there."""
        now = estimate.time
        self.delay.note_state(now)
        if math.ceil((now + self.lead) / self.dt) < self._knot + self.delay.stride:
            return False
        is_known = self._lag_sums[1] * self._scale.time**2 > TUNING.lag_evidence
        self.delay.compare(now, estimate.state[ANGLES], self.lag if is_known else None)
        self._knot = max(math.ceil((now + self.lead) / self.dt), self._knot + 1)
        self._estimate = estimate
        sent = self._sent = self._checked(estimate)
        times = np.linspace(now - self.lag, self.time, 6 + int(2 * self.lead / self.dt))
        joints = np.hstack((sent.sample(times), sent.sample(times, 1)))
        self.state = coast(estimate.c, with_momentum(estimate.c, estimate.state), times, joints)
        return True

    def _checked(self, estimate: Estimate) -> Trajectory:
        """What the joints are playing: what was sent, unless they are somewhere else."""
        now, angles, rates = estimate.time, estimate.state[ANGLES], estimate.state[RATES]
        if self._sent:
            commanded, lagged = self._sent.sample([now, now - self.lag])
            errors = np.abs(lagged - angles) - 0.05 * np.abs(rates).max()
            if errors.max() < TUNING.astray_angle:
                news = (commanded - angles) @ rates, rates @ rates
                kept = 1 - TUNING.lag_forgetting * (news[1] > 0.1)
                self._lag_sums = kept * self._lag_sums + news
                return self._sent
            # With a delay, commands are on their way that a new start would contradict.
            if self.delay.report or errors[2] < TUNING.astray_angle:
                return self._sent
        return halt(angles, rates, self._board, self._limits).shifted(now - self.lag)

    def play(self, trajectory: Trajectory) -> Command:
        """Go on from the next knot with a trajectory that starts as the joints then are.

        It is not checked, so it is only for one that moves the board little.
        """
        old, now, self._reference = self.playing, self._estimate.time, None
        sent = self._sent = with_past(old, trajectory.shifted(self.time - trajectory.times[0]), now)
        self.delay.note_command(now, sent)
        self.brakes_by_itself, self._fallback = False, None
        first = int(np.searchsorted(sent.times, now, "right")) - 1
        return Command(some_points(sent, slice(first, None)), stamped=True)

    def halt(self) -> Command:
        """Stop the joints."""
        return self.play(self._limiter.trajectory(self.state, np.zeros((0, 3))))

    def ease_off(self) -> Command:
        """Stop the joints of a board that stands, so slowly that friction goes on holding it.

        A rotor that stops at once hands its momentum to the board, which then turns away.
        """
        c, rates, unit = self._estimate.c, self.state[RATES], self._scale.time
        e, _, drag = direction(c, self.state[ANGLES], rates)
        if not drag or abs(rates[2]) * unit > TUNING.easing_rate:
            return self.halt()
        seconds = abs(e[2] * c.rotor * rates[2]) / (TUNING.easing_share * drag)
        steps = max(round(min(seconds, TUNING.easing_time * unit) / self.dt), 1)
        pushes = np.zeros((steps, 3))
        pushes[0], pushes[:, 2] = -rates / self.dt, -rates[2] / (steps * self.dt)
        return self.play(self._limiter.trajectory(self.state, pushes if steps > 1 else pushes[:0]))

    def brake_now(self) -> Command:
        """Send a whole braking, which needs no feedback."""
        ends_later = self.playing.end > self.time + self.dt
        was_safe = self.brakes_by_itself and ends_later and not self.braking.escape.risk
        escape = self.rehearse(self.playing, steps=0)
        if escape.risk and was_safe:  # The last command's braking begins later, but is better.
            return self.play(until(self.playing, self.playing.end, self.time))
        return self.play(escape.braking)

    def turn_in(self) -> Command:
        """A braking that needs no model either: the board is left on a tight circle."""
        stop = self._limiter.trajectory(self.state, np.zeros((0, 3)))
        turn = turned_in(stop.positions[-1], self.state[SPEED], self._board, self._limits)
        return self.play(chained([stop, turn]) if turn else stop)

    def reach(self, angles: Array) -> Command:
        """Lead the joints to these angles as quickly as their limits allow, without overshoot."""
        return self._push(self._limiter.toward(self.state, angles, TUNING.most_steps))

    def centre_speed(self, state: Array) -> float:
        """How fast the centre moves in that state (m/s). The rest of the speed turns the board."""
        along, across, _ = direction(self._estimate.c, state[ANGLES], state[RATES])[0]
        return float(abs(state[SPEED]) * math.hypot(along, across))

    def track(self, reference: Reference, top_speed: float, steer: Steer | None = None) -> Command:
        """Follow the reference for a few steps, and then brake, in case no other command comes."""
        times = self.time + self.dt * np.arange(TUNING.horizon + 1)
        self.table = reference.table(times, self.state)
        margins = np.full(
            TUNING.horizon, TUNING.late_margin * self.delay.excess * abs(self.state[SPEED])
        )
        problem = self._problem(self.state, self.table, margins, top_speed=top_speed)
        if isinstance(reference, Brake):
            reference.slowest = min(reference.slowest, self.centre_speed(self.state))
            problem = self._shy(problem, self.state, reference.slowest, self.floor)
        fresh = reference is not self._reference
        self.rows = self._units * self._following.solve(problem, self._knot, fresh)
        pushes = self.rows[: TUNING.most_steps, STATES:]
        command = self.follow(*steer(problem)) if steer else self._push(pushes)
        self._reference = reference
        return command

    def follow(self, wanted: Trajectory, steps: int = TUNING.most_steps) -> Command:
        """Play so many steps of a trajectory from the next knot on, or fewer, and then brake."""
        before = self.playing, self.brakes_by_itself, self.braking.escape
        is_slow = abs(self.state[SPEED]) < TUNING.standing_speed * self._scale.speed
        is_safe = self.brakes_by_itself or (is_slow and self.playing.end <= self.time)
        escape = self.rehearse(wanted, steps)
        start = [until(wanted.shifted(-self.time), escape.steps * self.dt)] if escape.steps else []
        command = self.play(chained([*start, escape.braking]))
        self.brakes_by_itself, self._fallback = True, before if is_safe else None
        return command

    def withdraw_if_late(self, busy: float) -> bool:
        """Take back the newest command, which took `busy` seconds to make, if it must not be sent.

        Once its time has passed, the joints have gone on with the command before. They would jump
        from that one's braking into its middle, which is a motion that nothing has checked.
        """
        late = self._estimate.time + self.delay.known_age + busy + self.delay.transit - self.time
        if self._fallback is None or late <= TUNING.overdue * self._scale.time:
            return False
        self._sent, self.brakes_by_itself, self.braking.escape = self._fallback
        self._fallback = None
        self.delay.forget_command()
        return True

    def rehearse(self, wanted: Trajectory, steps: int = TUNING.most_steps) -> Escape:
        """Find for how many of its next steps a trajectory may be played, and how to brake then."""
        times = self.time + self.dt * np.arange(steps + 1)
        joints = np.hstack((wanted.sample(times), wanted.sample(times, 1)))
        pushes = np.diff(joints[:, 3:], axis=0) / self.dt
        problem = self._problem(self.state, Table(self.rows, self.rows), np.zeros(0))
        states = self._units * ilqr.predict(problem, pushes / self._units[STATES:])[0]
        states[1:, JOINTS] = joints[1:]
        self.wanted = states
        return self.braking.plan(states, self._knot, self._braking, self.floor, self.traffic)

    def _push(self, pushes: Array) -> Command:
        return self.follow(self._limiter.trajectory(self.state, pushes).shifted(self.time))

    def _braking(self, steps: int, state: Array, table: Table, margins: Array) -> ilqr.Problem:
        """One that is only kept in reserve need just clear the walls, which leaves it freer."""
        problem = self._problem(state, table, margins, steps)
        return self._shy(problem, state, self.centre_speed(state), None if steps else self.floor)

    def _shy(
        self, problem: ilqr.Problem, state: Array, speed: float, floor: Map | None
    ) -> ilqr.Problem:
        """The same braking, which keeps below `speed` and keeps away, if anything is near."""
        scale, discs = self._scale, problem.movers
        gaps = np.linalg.norm(discs[..., :2] - problem.start[:2], axis=2) - discs[..., 2]
        room = floor.clearance(state[:2])[0] - self._board.footprint if floor else np.inf
        reach = state[SPEED] ** 2 / self._thrust / scale.length + TUNING.shyness
        if gaps.min(initial=room / scale.length) > reach:
            return problem
        most = max(speed / scale.speed, TUNING.least_braking_speed)
        bounds = problem.bounds._replace(centre_speed=most)
        return problem._replace(bounds=bounds, shyness=TUNING.shyness)

    def _problem(
        self, state: Array, table: Table, margins: Array, steps: int = 0, top_speed: float = 0.0
    ) -> ilqr.Problem:
        """It begins `steps` after the next knot. Without a `top_speed`, it is one of braking."""
        scale = self._scale
        times = self.time + self.dt * (steps + 1 + np.arange(len(table.targets)))
        braking_speed = max(self._limits.speed, TUNING.braking_allowance * abs(state[SPEED]))
        top_speed = top_speed or braking_speed
        return ilqr.Problem(
            scale.constants(self._estimate.c),
            TUNING.step,
            state / self._units[:STATES],
            table.targets / self._units,
            np.ascontiguousarray(table.weights),
            self._bounds._replace(speed=TUNING.soft_share * top_speed / scale.speed),
            self.obstacles(scale.length, TUNING.clearances),
            margins / scale.length,
            np.ascontiguousarray(self.traffic.discs(times)) / scale.length,
            0.0,
        )

    def obstacles(self, unit: float, clearances: tuple[float, float]) -> ilqr.Obstacles:
        """The floor for compiled code. The least and the wanted gap are in `unit`s too."""
        if (floor := self.floor) is None:
            return ilqr.NO_OBSTACLES
        distances, corner = distance_field(floor)
        least, wanted = (self._board.footprint / unit + each for each in clearances)
        place = corner.x / unit, corner.y / unit, float(corner.theta)
        return ilqr.Obstacles(distances, *place, floor.resolution / unit, least, wanted)

"""Rides of nearly minimum time, by direct optimal control."""

import dataclasses
import math
from functools import partial

import numpy as np
from scipy.ndimage import map_coordinates

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.maps.occupancy import Map, distance_field
from swinglab.snakeboard.model.board import Ground
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.scale import Scale, rotor_swing, thrust
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED, STATES
from swinglab.snakeboard.planning import transcription as nlp
from swinglab.snakeboard.planning.finishing import (
    PRECISION,
    corrected,
    end_state,
    exact_plan,
    overload,
    predicted_plan,
)
from swinglab.snakeboard.planning.guesses import STEP, Guess, Pace, guesses
from swinglab.snakeboard.planning.interruptible import interruptibly
from swinglab.snakeboard.planning.path import arc_lengths
from swinglab.snakeboard.planning.plan import MAX_DURATION, Plan, Request
from swinglab.snakeboard.planning.shaping import chained, some_points
from swinglab.snakeboard.planning.strokes import plan_strokes
from swinglab.snakeboard.planning.waypoints import passes

_MAX_STEPS = 2400
_SHARE = 0.995
"""How much of each limit the optimiser may use. The rest is for the final correction."""
_CLOSE_CALL = 0.25
"""Guesses whose efforts are this near to the best one's are all tried."""
_SECONDS_PER_STEP = 0.08
"""Of processor time, for one solve. Fatrop can loop for ever once it has lost its way."""
_TIGHTENINGS = 4
_EASING_IN = 5
"""For this many steps, a board that is already moving may be outside the limits."""
_LANDING = 12, 0.3
"""Over its last so many steps, a plan for feedback eases off to this share of its accelerations."""
_PADDING = 0.04
_FIELD_SPACING, _FINE_SPACING, _TIGHT = 0.08, 0.03, 0.2
"""The field's spline rounds off the middle of a gap. So it is finer if the route passes obstacles
with less than the last to spare."""
_NEAR_ENOUGH = 0.001
_AIM, _LATE_AIM = 0.2, 0.45
"""How far from its aim the board may pass in x and in y, as shares of a waypoint's tolerance. The
second is for an aim that a moving board gets to within `_EASING_IN` steps."""
_PASSING_SPEED, _PASSING_ANGLE, _PASSING_STEPS = 0.9, 0.8, 2
"""Within so many steps of a waypoint the board keeps this speed, and steers no further than this,
so that it neither stops nor turns on the spot."""
_PART, _KEPT = 16.0, 0.55
"""A long ride through waypoints is planned this far ahead, and this share of each plan is kept."""


def plan_fastest(request: Request) -> Plan:
    """Optimise from the most promising guesses, and return the best plan that keeps the limits."""
    if request.strict and len(request.via) and request.first_part(_PART * request.board.size):
        return _in_parts(request)
    return _in_one_piece(request)


def _in_parts(request: Request) -> Plan:
    """Each part is planned from the middle of the one before, where the board is still at speed."""
    c, rest, pieces = Constants.of(request.board), request, []
    while part := rest.first_part(_PART * request.board.size):
        plan = _in_one_piece(part, slowed_later=request.at_rest)
        track = np.c_[plan.ride.x, plan.ride.y]
        marks = arc_lengths(track)
        cut = np.interp(_KEPT * marks[-1], marks, plan.ride.times)
        knots = int(np.searchsorted(plan.trajectory.times, cut)) + 1
        pieces.append(some_points(plan.trajectory, slice(knots)))
        if sum(piece.end for piece in pieces) > MAX_DURATION:
            raise InfeasibleError(f"the ride would take more than {MAX_DURATION:g} s")
        count = len(passes(track[plan.ride.times <= pieces[-1].end], rest.via, rest.via_tolerance))
        start = end_state(c, rest.start, pieces[-1])
        rest = dataclasses.replace(
            rest, start=start, via=rest.via[count:], passed=rest.passed + count
        )
    joints = chained([*pieces, _in_one_piece(rest, slowed_later=request.at_rest).trajectory])
    plan = exact_plan(joints, 1.0, request)
    if request.at_rest and (load := overload(plan, request)) > 1:
        return exact_plan(joints, load / _SHARE, request)
    return plan


def _in_one_piece(request: Request, slowed_later: bool = False) -> Plan:
    """A plan that is `slowed_later` may pass the limits a little between its steps."""
    there = np.abs(request.goal.seen_from(request.pose)[:3]).max() < PRECISION
    is_parked = request.at_rest and np.allclose(request.start[ANGLES], request.parked)
    if there and is_parked and not request.course.counts:
        return plan_strokes(request)  # which stands still
    task = _Task(request, slowed_later)
    plans: list[Plan] = []
    heading, parked = request.goal.theta - request.pose.theta, np.array(request.parked)
    options = guesses(task.start, task.route, request.course.aims, heading, parked, task.mean_pace)
    is_thorough = request.strict and not slowed_later
    for guess in options if request.strict else options[:3]:
        if request.cancelled():
            break
        if plans and guess.effort > options[0].effort + _CLOSE_CALL * is_thorough:
            break
        if len(guess.stages) > _MAX_STEPS:
            raise InfeasibleError("the ride is too long to be optimised in one piece")
        plan = task.optimised(guess)
        if not (plan or plans) and guess.knots and guess is not options[0]:
            plan = task.optimised(guess, may_stop=True)
        if plan:
            plans.append(plan)
        elif task.field:  # Obstacles on both sides can trouble the solver in a wide gap too.
            task.field = task.field._replace(is_tight=True)
    if request.cancelled():
        raise InfeasibleError("the plan was cancelled")
    if not plans:
        raise InfeasibleError("the optimiser did not converge")
    return min(plans, key=lambda plan: plan.ride.duration)


class _Task:
    """A request in the board's own units, and in the frame of its start."""

    def __init__(self, request: Request, slowed_later: bool) -> None:
        self.slowed_later = slowed_later
        self.request, board, ground, pose = request, request.board, request.ground, request.pose
        self.ideal = not (ground.friction or ground.slope or request.offsets.zeros.any())
        self.scale = scale = Scale.of(board, request.limits)
        self.units = np.array(scale.state)
        turned = Ground(ground.friction, ground.slope, ground.uphill - pose.theta)
        self.c = c = scale.constants(Constants.of(board, turned, request.offsets))
        self.start = np.append(np.zeros(3), request.start[3:]) / self.units
        points = request.route()
        local = (points @ (1, 1j) - complex(*pose[:2])) * np.exp(-1j * pose.theta) / scale.length
        self.route = np.c_[local.real, local.imag]
        self.radius = board.footprint / scale.length
        room = request.floor.clearance(points) / scale.length if request.floor else np.full(1, 1e9)
        self.field = self._field(request.floor, room) if request.floor else None

        push = thrust(board, request.limits) * scale.time / scale.speed
        way = np.exp(1j * np.angle(local[-1]))
        drag = c.friction * c.normal_gravity - c.gravity_x * way.real - c.gravity_y * way.imag
        speeding, slowing = (max(push + each, push / 5) for each in (-drag, drag))
        swings = request.limits.platform_angle, rotor_swing(request.limits)
        self.pace = Pace(speeding, slowing, request.limits.speed / scale.speed, *swings)
        self.mean_pace = self.pace
        if request.margin and request.floor:
            leeway = np.maximum(room - self.radius - _PADDING, _PADDING / 2)
            tops = np.minimum(np.sqrt(leeway / nlp.STRAYING), self.pace.top)
            self.mean_pace = self.pace._replace(top=float(1 / np.mean(1 / tops)))

    def optimised(self, first: Guess, may_stop: bool = False) -> Plan | None:
        """The plan from this guess, if any. As a last resort it `may_stop` at waypoints."""
        guess, request = first.stages, self.request
        count = len(guess) - 1
        problem = (
            nlp.Problem(count, self.ideal, self.field, first.knots)
            if self.field or first.knots
            else nlp.open_floor(count, self.ideal)
        )
        share, padding = _SHARE, _PADDING
        for _ in range(_TIGHTENINGS):
            bounds, limits = self._bounds(guess, share), self._limits(guess, share, padding)
            self._bound_waypoints(bounds, first, may_stop)
            solve = partial(problem.solve, self.c, guess, bounds, limits)
            found = interruptibly(solve, 1 + _SECONDS_PER_STEP * count, request.cancelled)
            if found is None:
                return None
            guess = found
            if (joints := corrected(self.c, guess) if self.ideal else None) is None:
                return None if request.strict else predicted_plan(guess, self.scale, request)
            plan = exact_plan(joints, self.scale.time, request)
            if not request.strict:
                return plan
            load = 1.0 if self.slowed_later else overload(plan, request)
            if load > 1 and request.at_rest:
                # Played more slowly, it rides the very same track.
                plan = exact_plan(joints, self.scale.time * load / _SHARE, request)
                load = overload(plan, request)
            if (depth := request.intrusion(plan.ride)) <= 0 and load <= 1:
                return plan
            share /= max(1.0, load / _SHARE) ** 2
            padding += 1.5 * max(0.0, depth) / self.scale.length + 0.01 * (depth > 0)
        return None

    def _bounds(self, guess: Array, share: float) -> Array:
        limits, time = self.request.limits, self.scale.time
        high = np.full(guess.shape, np.inf)
        easing = np.maximum(1 - np.arange(len(guess)) / _EASING_IN, 0)
        braking = abs(self.start[SPEED]) - self.pace.slowing / 3 * STEP * np.arange(len(guess))
        if abs(self.start[SPEED]) > self.pace.top:
            braking += 0.3
        high[:, SPEED] = np.maximum(share * self.pace.top, braking)
        high[:, RATES] = np.maximum(
            _SHARE * limits.rate * time, np.outer(easing, abs(self.start[RATES]))
        )
        high[:, nlp.PUSH][:, :2] = _SHARE * limits.platform_acceleration * time**2
        high[:-1, nlp.PUSH][:, :2] *= self._landing(len(guess) - 1)
        low = -high
        low[0, nlp.DT], high[0, nlp.DT] = STEP / 20, 2.5 * STEP
        end = [*self.route[-1], guess[-1, 2], 0, *self.request.parked, 0, 0, 0]
        for bound in (low, high):
            bound[0, :STATES], bound[-1, :STATES] = self.start, end
        if not self.ideal:  # friction leaves the last state too little freedom to be met exactly
            low[-1, :4] -= _NEAR_ENOUGH
            high[-1, :4] += _NEAR_ENOUGH
        return np.array([low, high])

    def _bound_waypoints(self, bounds: Array, guess: Guess, may_stop: bool) -> None:
        """Narrow the bounds, so that each of the guess's knots rides through its aim."""
        request, (low, high) = self.request, bounds
        for knot, is_rounded in zip(guess.knots, request.course.rounded, strict=True):
            is_late = knot <= _EASING_IN and not request.at_rest
            reach = (_LATE_AIM if is_late else _AIM) * request.via_tolerance / self.scale.length
            aim = guess.stages[knot, :2]
            low[knot, :2], high[knot, :2] = aim - reach, aim + reach
            low[knot, nlp.DT], high[knot, nlp.DT] = low[0, nlp.DT], high[0, nlp.DT]
            if may_stop or not is_rounded:
                continue
            near = np.arange(knot - _PASSING_STEPS, knot + _PASSING_STEPS + 1)
            near = near[(near > _EASING_IN) & (near < len(low) - _EASING_IN)]
            pace = np.minimum(guess.way * guess.stages[near, SPEED], high[near, SPEED])
            least = np.minimum(0.6 * pace, _PASSING_SPEED)
            (low if guess.way > 0 else high)[near, SPEED] = guess.way * least
            platforms = near, slice(ANGLES.start, ANGLES.start + 2)
            low[platforms], high[platforms] = -_PASSING_ANGLE, _PASSING_ANGLE

    def _limits(self, guess: Array, share: float, padding: float) -> Array:
        request, limits, count = self.request, self.request.limits, len(guess) - 1
        high = np.full((count, nlp.LIMITS), np.inf)
        high[:, nlp.TORQUES] = share * limits.torque / request.board.rotor_inertia
        high[:, nlp.TORQUES] *= self.scale.time**2
        high[:, nlp.TORQUES] *= self._landing(count)
        high[:, nlp.GRIPS] = share * request.ground.grip
        high[:, nlp.PEAKS] = np.maximum(
            _SHARE * np.array(limits.angles), np.abs(request.parked) + 0.02
        )
        if not request.strict:
            easing = np.maximum(1 - np.arange(count) / _EASING_IN, 0)[:, None]
            high[:, : nlp.PEAKS.start] *= 1 + 0.4 * easing * (not request.at_rest)
            rates = self.start[RATES]
            carried = abs(self.start[ANGLES] + rates * (STEP + abs(rates) / 8)) + 0.005
            high[:, nlp.PEAKS] = np.maximum(high[:, nlp.PEAKS], (easing > 0) * carried)
        high[[0, -1], nlp.PEAKS] = np.inf  # which the start and the end already fix
        low = -high
        if self.field:
            cells = (guess[:, :2] - self.field.corner) / self.field.spacing
            free = map_coordinates(self.field.values, cells.T[::-1], order=3, prefilter=False)
            low[1:, nlp.CLEARANCE] = (room := self._room(free, padding))[1:-1]
            if request.margin:
                low[1:, nlp.LEEWAY] = self._leeway(free, room, padding)[1:-1]
        return np.array([low, high])

    def _landing(self, count: int) -> Array:
        """The share of its accelerations that each step may use, in a column.

        Feedback has no time left to make up for an error near the end, unless it is left more.
        """
        steps, least = _LANDING
        shares = np.interp(np.arange(count), (count - 1 - steps, count - 1), (1, least))
        return np.where(self.request.strict, 1.0, shares)[:, None]

    def _room(self, free: Array, padding: float) -> Array:
        """The clearance to ask at each knot, from what the guess has there.

        It is less near a start or a goal that has less. A gap on the way lowers it everywhere,
        since nothing says at which knot the board will be in the gap.
        """
        radius, margin = self.radius, self.request.margin / self.scale.length
        steps = np.arange(len(free))
        tightest = np.minimum(_least_nearby(free), _narrowest_gap(free))
        wanted = np.clip(tightest - 0.05, radius + padding, radius + padding + margin)
        for end in (0, -1):
            away = np.abs(steps - steps[end])
            wanted = np.minimum(wanted, free[end] - 0.002 + 0.001 * away**2)
            if not self.request.strict:
                wanted -= (away < _EASING_IN) * (end == 0) * abs(self.start[SPEED]) * STEP
        return wanted

    def _leeway(self, free: Array, room: Array, padding: float) -> Array:
        """The leeway to ask at each knot: less for as long as the board cannot have slowed down."""
        braked = self.pace.slowing / 2 * STEP * np.maximum(np.arange(len(free)) - _EASING_IN, 0)
        straying = nlp.STRAYING * np.maximum(abs(self.start[SPEED]) - braked, 0) ** 2
        possible = np.where(straying, _least_nearby(free) - straying - _PADDING, np.inf)
        return np.min([np.minimum(room, self.radius + padding), possible], axis=0) - _PADDING / 4

    def _field(self, floor: Map, room: Array) -> nlp.Field:
        """The map's distances around the route, on a grid of the task's own."""
        is_tight = _narrowest_gap(room) < self.radius + _TIGHT
        finest = _FINE_SPACING if is_tight else _FIELD_SPACING
        distances, corner = distance_field(floor)
        low, high = self.route.min(axis=0) - 3, self.route.max(axis=0) + 3
        spacing = max(finest, math.sqrt(np.prod(high - low) / 250_000))
        x, y = (np.arange(a, b, spacing) for a, b in zip(low, high, strict=True))
        start = self.request.pose.seen_from(corner)
        places = (x + 1j * y[:, None]) * self.scale.length * np.exp(1j * start.theta)
        cells = (places + complex(*start[:2])) / floor.resolution
        values = map_coordinates(distances, [cells.imag, cells.real], float, 1, mode="nearest")
        return nlp.Field(values * floor.resolution / self.scale.length, low, spacing, is_tight)


def _least_nearby(free: Array) -> Array:
    """For each knot the least clearance of any, plus a little for each step to that one."""
    steps = np.arange(len(free))
    least: Array = np.min(free + 0.005 * np.abs(steps[:, None] - steps), axis=1)
    return least


def _narrowest_gap(free: Array) -> float:
    """The least clearance along a way, apart from where it only leaves or nears an obstacle."""
    is_gap = (free < np.maximum.accumulate(free)) & (free < np.maximum.accumulate(free[::-1])[::-1])
    return float(free[is_gap].min(initial=np.inf))

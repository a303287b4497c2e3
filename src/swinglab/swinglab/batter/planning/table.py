"""The lookup table from targets to plans."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.contract import BEAM_DEBOUNCE
from swinglab.batter.estimation.belief import SIGMA_POINTS, Belief, shot_deviations
from swinglab.batter.model import physics, swinging
from swinglab.batter.model.constants import ERROR_NAMES, GRAVITY, Constants, build_constants
from swinglab.batter.planning.plan import Plan
from swinglab.batter.planning.stroke import JITTERS, Stroke, release_time
from swinglab.batter.settings import Ability, BatterParameters
from swinglab.errors import InfeasibleError
from swinglab.parameters import checked

LOST_BALL = 1.0
"""The error, in m, that a ball counts for if it does not arrive."""

_DELAY_STEP = 0.005
_LEAST_SLOPE = 5.0
"""In m/s. Near its peak the curve of height over drop time is too flat to steer by."""
_USABLE_BAT = (0.15, 0.93)
_COAST = 1.5
_OVERSHOOT = 0.05
"""How far past a stop angle the power may still be on, in rad."""
_TRAVEL_MARGIN = 0.09
_SHORTEST_SWING = 0.2
_CLEARANCE = 0.02
_CRAMPED, _UNCORRECTED = 1.25, 1.5
"""Factors on the spread of a stroke that would not serve a target which is seen a little off, and
of one that the rig cannot correct."""
_REPORTS_TO_COME = 1.0
"""While a rig is learned, strokes are compared as if each had had so many more reports."""
_OTHER_BALL = 0.7
"""Balls wear and are exchanged, which changes the restitution by this share of its tolerance."""
_HEIGHTS = 21
_SHORT = "the ball does not reach the target plane"


class _Launches(NamedTuple):
    """A stroke's launches, by rig and delay. The rigs are those of `Table._models`."""

    stroke: Stroke
    delays: Array
    launches: Array


@dataclass(frozen=True, eq=False)
class Row:
    """One stroke's falling branch at one distance, in order of rising height.

    `ball_errors` are the misses of a ball that bounces less than the others.
    """

    stroke: Stroke
    heights: Array
    delays: Array
    spreads: Array
    scatters: Array
    ball_errors: Array

    def at(self, values: Array, heights: Array | float) -> Array:
        """One of its columns at some heights. That is infinite out of reach."""
        return np.asarray(np.interp(heights, self.heights, values, math.inf, math.inf))

    def costs(self, reports: float = 0.0) -> Array:
        """What strokes are compared by: the spreads with another ball, after more `reports`."""
        noise, doubt = self.scatters**2, self.spreads**2 - self.scatters**2
        left = doubt * (noise + 1e-12) / (noise + reports * doubt + 1e-12)
        return np.asarray(np.sqrt(noise + left + self.ball_errors**2))


class Table:
    """How each of `strokes` that is safe launches the ball, and so what it reaches.

    A `distance` of None stands for the rig's `target_distance`, for which `rows` are kept.
    `roughness` is the factor by which reports have shown the scatter to exceed the model's.
    `leeway` is an angle that swings must keep from the ends of the travel, beyond the usual (rad).
    """

    def __init__(
        self,
        parameters: BatterParameters,
        belief: Belief,
        strokes: Iterable[Stroke],
        ability: Ability,
        roughness: float = 1.0,
        leeway: float = 0.0,
    ) -> None:
        self._parameters, self.belief, self.ability = parameters, belief, ability
        self._roughness = max(roughness, 1.0)
        self._from_beam = ability.timing == "beam"
        # The rigs are the believed one, it with another ball, those that it may really be, and it
        # from shot to shot.
        noise = shot_deviations(parameters, ability.timing)
        duller = _OTHER_BALL * parameters.tolerances.restitution * (ERROR_NAMES == "restitution")
        known = belief.mean, belief.mean - duller
        errors = *known, belief.at(SIGMA_POINTS), belief.mean + noise * SIGMA_POINTS
        self._models = build_constants(parameters.rig, np.vstack(errors))
        self._jitters = np.zeros((len(self._models), JITTERS))
        self._jitters[-len(SIGMA_POINTS) :] = SIGMA_POINTS[:, noise == 0][:, :JITTERS]
        self._model = self._models[0]
        self._release = float(release_time(self._model, self._from_beam))
        self._launches: list[_Launches] = []
        self.refusals: dict[Stroke, str] = {}
        for stroke in strokes:
            try:
                _check_safety(parameters, self._model, stroke, _TRAVEL_MARGIN + leeway)
                self._launches.append(self._launch(stroke.corrected(parameters, self._model)))
            except InfeasibleError as refusal:
                self.refusals[stroke] = str(refusal)
        self.rows = self.rows_at(parameters.rig.target_distance)
        for stroke in {each.stroke for each in self._launches} - {row.stroke for row in self.rows}:
            self.refusals[stroke] = _SHORT

    def has(self, stroke: Stroke) -> bool:
        return any(each.stroke == stroke for each in self._launches)

    def rows_at(self, distance: float, stroke: Stroke | None = None) -> list[Row]:
        """The rows of all the strokes that get so far, or only that of `stroke`."""
        chosen = (each for each in self._launches if stroke in (None, each.stroke))
        return [row for each in chosen if (row := self._row(each, distance))]

    def ranges(self, distance: float | None = None) -> list[tuple[float, float]]:
        """The heights in reach, as separate ranges from the lowest up."""
        rows = self.rows if distance is None else self.rows_at(distance)
        merged: list[tuple[float, float]] = []
        for low, high in sorted((float(r.heights[0]), float(r.heights[-1])) for r in rows):
            if merged and low <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], high)
            else:
                merged.append((low, high))
        return merged

    @property
    def coverage(self) -> float:
        """How much of the wanted range of heights is in reach, in m."""
        bottom, top = self._parameters.heights
        return sum(max(min(high, top) - max(low, bottom), 0) for low, high in self.ranges())

    @property
    def scatter(self) -> float:
        """The mean over the wanted heights of what would be left if the rig were known (m)."""
        return float(self._compared(lambda row: row.scatters).min(axis=0).mean())

    @property
    def favourites(self) -> tuple[Stroke, ...]:
        """The strokes that are the best at one of the wanted heights."""
        best = self._compared(Row.costs).argmin(axis=0)
        return tuple(row.stroke for place, row in enumerate(self.rows, 1) if place in best)

    def describe_reach(self, distance: float | None = None) -> str:
        spans = (
            f"{math.ceil(low * 100) / 100:.2f} to {math.floor(high * 100) / 100:.2f} m"
            for low, high in self.ranges(distance)
        )
        return " and ".join(spans) or "no height"

    def plan(
        self,
        height: float,
        distance: float | None = None,
        stroke: Stroke | None = None,
        learning: bool = False,
    ) -> Plan:
        """The plan with about the least spread, or the one that uses `stroke`.

        While `learning`, it is the one that will be best after its report. That favours a stroke
        which scatters little, and then keeps to it, so that few strokes share the reports.
        """
        rig, height = self._parameters.rig, checked("height", height, "m", above=0)
        distance = rig.checked_distance(distance)
        is_usual = distance == rig.target_distance
        rows = self.rows if is_usual and not stroke else self.rows_at(distance, stroke)
        nearby = height + np.array([-1, 1]) * self._parameters.target.steady_range

        def rank(row: Row) -> float:
            is_cramped = np.isinf(row.at(row.spreads, nearby)).any()
            cost = row.at(row.costs(_REPORTS_TO_COME * learning), height)
            return float(cost * self._handicap(row) * _CRAMPED**is_cramped)

        row = min(rows, key=rank, default=None)
        if row is None or math.isinf(rank(row)):
            if stroke:
                raise InfeasibleError(f"this pose cannot reach {height:.2f} m: prepare again")
            target = f"{height:g} m" + f" at a distance of {distance:.2f} m" * (not is_usual)
            reach = self.describe_reach(distance)
            raise InfeasibleError(f"no plan for {target}: in reach is {reach}")
        delay, spread, scatter = (
            float(row.at(each, height)) for each in (row.delays, row.spreads, row.scatters)
        )
        timing, rough = (delay - self._release, delay), scatter * self._roughness
        spread = math.sqrt(spread**2 - scatter**2 + rough**2)
        return Plan(height, row.stroke, *timing, spread, self._from_beam, distance, rough)

    def flight(self, plan: Plan) -> Array:
        """The ball's expected path, as rows of x and y."""
        return plan.stroke.flight(self._parameters, self.belief.mean, plan.drop_time, plan.distance)

    def _compared(self, column: Callable[[Row], Array]) -> Array:
        """A lost ball, and then each row's column with its handicap, at the wanted heights."""
        heights = np.linspace(*self._parameters.heights, _HEIGHTS)
        each = [row.at(column(row), heights) * self._handicap(row) for row in self.rows]
        return np.array([np.full(_HEIGHTS, LOST_BALL), *each])

    def _handicap(self, row: Row) -> float:
        return _UNCORRECTED if self.ability.corrects and not row.stroke.room else 1.0

    def _launch(self, stroke: Stroke) -> _Launches:
        parameters, rig, from_beam = self._parameters, self._parameters.rig, self._from_beam
        fall = math.sqrt(2 * max(rig.drop_point[1], 0) / GRAVITY)
        earliest = BEAM_DEBOUNCE if from_beam else max(self._release, 0)
        delays = earliest + np.arange(0, fall + _DELAY_STEP, _DELAY_STEP)
        expected = stroke.launches(parameters, self._models[:1], delays, from_beam)
        branches = np.hstack([self._branch(expected, each)[0] for each in self._distances])
        if not branches.size:
            raise InfeasibleError(_SHORT)
        delays = delays[branches.min() : branches.max() + 1]
        launches = stroke.launches(parameters, self._models, delays, from_beam, self._jitters)
        return _Launches(stroke, delays, launches)

    @property
    def _distances(self) -> tuple[float, ...]:
        return self._parameters.rig.target_distance, *self._parameters.rig.distances

    def _branch(self, launches: Array, distance: float) -> tuple[np.ndarray, Array]:
        """The indices of the delays that the first rig can steer by, and their heights."""
        rig, places = self._parameters.rig, launches[0, :, 0]
        heights = swinging.arrivals(self._model.drag, launches[:1], distance)[0]
        near, far = (share * rig.elbow.length for share in _USABLE_BAT)
        usable = (heights > 2 * rig.ball.radius) & (places > near) & (places < far)
        branch = _falling_branch(np.where(usable, heights, np.nan))[::-1]
        return branch, heights[branch]

    def _row(self, known: _Launches, distance: float) -> Row | None:
        branch, heights = self._branch(known.launches, distance)
        if not branch.size:
            return None
        likely = swinging.arrivals(self._model.drag, known.launches[1:], distance)[:, branch]
        misses = np.fmin(abs(likely - heights), LOST_BALL)
        doubts, scatters = np.sqrt(np.mean(np.split(misses[1:] ** 2, 2), axis=1))
        spreads = np.hypot(doubts, scatters)
        return Row(known.stroke, heights, known.delays[branch], spreads, scatters, misses[0])


def _falling_branch(heights: Array) -> np.ndarray:
    """The indices of the steadily falling run that spans most height."""
    falling = np.flatnonzero(np.diff(heights) < -_LEAST_SLOPE * _DELAY_STEP)
    if not falling.size:
        return falling
    runs = np.split(falling, np.flatnonzero(np.diff(falling) > 1) + 1)
    run = max(runs, key=lambda run: heights[run[0]] - heights[run[-1] + 1])
    return np.arange(run[0], run[-1] + 2)


def _check_safety(
    parameters: BatterParameters, m: Constants, stroke: Stroke, margin: float
) -> None:
    rig, (q1, q2) = parameters.rig, stroke.pose
    if rig.travel_violation(stroke.pose):
        raise InfeasibleError("the pose is outside the joints' travel")
    joints = zip(stroke.directions, stroke.pose, rig.links, strict=True)
    if any(sign * angle > link.stop_angle - _SHORTEST_SWING for sign, angle, link in joints):
        raise InfeasibleError("the pose is too near a stop angle")
    elbow_x = m.length1 * math.sin(q1)
    xs = 0.0, elbow_x, elbow_x + m.length2 * math.sin(q1 + q2)
    room = m.ball_radius + max(m.radius1, m.radius2) + _CLEARANCE
    if min(xs) - room < m.drop_x < max(xs) + room:
        raise InfeasibleError("the held arm is in the falling ball's way")
    torque1, torque2 = physics.bias_torques(m, q1, q2, 0.0, 0.0)
    share = max(abs(torque1) / (m.gain1 * m.limit1), abs(torque2) / (m.gain2 * m.limit2))
    if share > 0.75 * parameters.hold.current_share:
        raise InfeasibleError("holding the pose takes more current than hold.current_share allows")
    longest = parameters.timeouts.swing
    motion, end = stroke.simulate(rig, m, longest + _COAST, _OVERSHOOT)
    if end > 0.8 * longest:
        raise InfeasibleError("the swing does not reach a stop angle within timeouts.swing")
    angles = motion[:, :2]
    for extreme in (angles.min(axis=0) - margin, angles.max(axis=0) + margin):
        if rig.travel_violation(extreme):
            raise InfeasibleError("the swing or its coast would leave the joints' travel")

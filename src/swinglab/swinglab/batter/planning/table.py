"""The lookup table from target heights to plans."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.contract import BEAM_DEBOUNCE
from swinglab.batter.estimation.belief import SIGMA_POINTS, Belief, shot_deviations
from swinglab.batter.model import physics
from swinglab.batter.model.constants import GRAVITY, Constants, build_constants
from swinglab.batter.planning.stroke import Stroke, release_time
from swinglab.batter.settings import BatterParameters, Trigger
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


@dataclass(frozen=True)
class Plan:
    """How to hit one target.

    Args:
        height: The target's height (m).
        stroke: The start `pose` (rad), the `directions` of the swing, and its `power`.
        drop_time: The time from the ball's release to the swing (s).
        delay: The time from the gate servo's pulse, or from the beam, to the swing (s).
        spread: The miss that is expected, as an RMS (m).
        from_beam: Whether the delay counts from the beam.
    """

    height: float
    stroke: Stroke
    drop_time: float
    delay: float
    spread: float
    from_beam: bool = False

    @property
    def shoulder_angle(self) -> float:
        """The shoulder's angle at the start (rad)."""
        return self.stroke.pose[0]

    @property
    def elbow_angle(self) -> float:
        """The elbow's angle at the start (rad)."""
        return self.stroke.pose[1]

    @property
    def shoulder_direction(self) -> int:
        """The way that the shoulder swings: 1 is toward the target, and -1 away."""
        return self.stroke.directions[0]

    @property
    def elbow_direction(self) -> int:
        """The way that the elbow swings: 1 is toward the target, and -1 away."""
        return self.stroke.directions[1]

    def values(self) -> dict[str, float]:
        """List the plan's numbers.

        Returns:
            The height, drop time, start angles, directions and spread, by name.
        """
        names = "shoulder_angle", "elbow_angle", "shoulder_direction", "elbow_direction", "spread"
        return {name: getattr(self, name) for name in ("height", "drop_time", *names)}


@dataclass(frozen=True, eq=False)
class Row:
    """One stroke's falling branch, in order of rising height."""

    stroke: Stroke
    heights: Array
    delays: Array
    spreads: Array

    def spread_at(self, heights: Array | float) -> Array:
        """Infinite out of reach."""
        return np.asarray(np.interp(heights, self.heights, self.spreads, math.inf, math.inf))


class Table:
    """A row for each of `strokes` that is safe and reaches the target plane."""

    def __init__(
        self,
        parameters: BatterParameters,
        belief: Belief,
        strokes: Iterable[Stroke],
        timing: Trigger,
    ) -> None:
        self._parameters, self._belief = parameters, belief
        self._model = build_constants(parameters.rig, belief.mean)
        self.timing = timing
        self._from_beam = timing == "beam"
        self._release = release_time(self._model, self._from_beam)
        self._likely = belief.widened(shot_deviations(parameters, timing)).at(SIGMA_POINTS)
        self.rows: list[Row] = []
        self.refusals: dict[Stroke, str] = {}
        for stroke in strokes:
            try:
                _check_safety(parameters, self._model, stroke)
                self.rows.append(self._row(stroke))
            except InfeasibleError as refusal:
                self.refusals[stroke] = str(refusal)

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """The heights in reach, as separate ranges from the lowest up."""
        merged: list[tuple[float, float]] = []
        for low, high in sorted((float(r.heights[0]), float(r.heights[-1])) for r in self.rows):
            if merged and low <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], high)
            else:
                merged.append((low, high))
        return merged

    @property
    def coverage(self) -> float:
        """How much of the wanted range of heights is in reach, in m."""
        bottom, top = self._parameters.heights
        return sum(max(min(high, top) - max(low, bottom), 0) for low, high in self.ranges)

    def describe_reach(self) -> str:
        spans = (
            f"{math.ceil(low * 100) / 100:.2f} to {math.floor(high * 100) / 100:.2f} m"
            for low, high in self.ranges
        )
        return " and ".join(spans) or "no height"

    def plan(self, height: float, stroke: Stroke | None = None) -> Plan:
        """The plan with the least spread, or the one that uses `stroke`.

        A stroke is preferred that still serves if the target is seen a little off at `fire`.
        """
        height = checked("height", height, "m", above=0)
        rows = [row for row in self.rows if stroke in (None, row.stroke)]
        nearby = height + np.array([-1, 1]) * self._parameters.target.steady_range
        roomy = [row for row in rows if np.isfinite(row.spread_at(nearby)).all()]
        row = min(roomy or rows, key=lambda row: float(row.spread_at(height)), default=None)
        if row is None or math.isinf(spread := float(row.spread_at(height))):
            if stroke:
                raise InfeasibleError(f"this pose cannot reach {height:.2f} m: prepare again")
            raise InfeasibleError(f"no plan for {height:g} m: in reach is {self.describe_reach()}")
        delay = float(np.interp(height, row.heights, row.delays))
        return Plan(height, row.stroke, delay - self._release, delay, spread, self._from_beam)

    def flight(self, plan: Plan) -> Array:
        """The ball's expected path, as rows of x and y."""
        return plan.stroke.flight(self._parameters, self._belief.mean, plan.drop_time)

    def _row(self, stroke: Stroke) -> Row:
        rig = self._parameters.rig
        fall = math.sqrt(2 * max(rig.drop_point[1], 0) / GRAVITY)
        earliest = BEAM_DEBOUNCE if self._from_beam else max(self._release, 0)
        delays = earliest + np.arange(0, fall + _DELAY_STEP, _DELAY_STEP)
        expected = stroke.predict(self._parameters, self._belief.mean, delays, self._from_beam)
        heights, places = expected[0].T
        near, far = np.multiply(_USABLE_BAT, rig.elbow.length)
        usable = (heights > 2 * rig.ball.radius) & (places > near) & (places < far)
        branch = _falling_branch(np.where(usable, heights, np.nan))[::-1]
        if not branch.size:
            raise InfeasibleError("the ball does not reach the target plane")
        likely = stroke.predict(self._parameters, self._likely, delays[branch], self._from_beam)
        errors = likely[..., 0] - heights[branch]
        spreads = np.sqrt(np.mean(np.fmin(np.abs(errors), LOST_BALL) ** 2, axis=0))
        return Row(stroke, heights[branch], delays[branch], spreads)


def _falling_branch(heights: Array) -> np.ndarray:
    """The indices of the steadily falling run that spans most height."""
    falling = np.flatnonzero(np.diff(heights) < -_LEAST_SLOPE * _DELAY_STEP)
    if not falling.size:
        return falling
    runs = np.split(falling, np.flatnonzero(np.diff(falling) > 1) + 1)
    run = max(runs, key=lambda run: heights[run[0]] - heights[run[-1] + 1])
    return np.arange(run[0], run[-1] + 2)


def _check_safety(parameters: BatterParameters, m: Constants, stroke: Stroke) -> None:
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
    for extreme in (angles.min(axis=0) - _TRAVEL_MARGIN, angles.max(axis=0) + _TRAVEL_MARGIN):
        if rig.travel_violation(extreme):
            raise InfeasibleError("the swing or its coast would leave the joints' travel")

"""Any pose, from rest to rest: turn, zigzag, turn.

With the platforms held at (phi, -phi), a stroke of the rotor moves the board along a circle of
radius l / tan(phi), and the board stops when the rotor does. Both turns use the tightest circle,
whose centre stays put. So the zigzag, which has no net turn, must carry that centre from where it
is at the start to where it is at the goal: that fixes its length, and the first turn aims it.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.model.board import Board, Limits, State
from swinglab.snakeboard.model.step import ANGLES
from swinglab.snakeboard.planning.path import arc_lengths
from swinglab.snakeboard.planning.plan import MAX_DURATION, Plan, Request
from swinglab.snakeboard.planning.shaping import (
    TICK,
    centring,
    chained,
    glide,
    opposed,
    rotor_acceleration,
)
from swinglab.snakeboard.simulation.open_loop import simulate
from swinglab.trajectory import Trajectory

_MAX_STROKES = 1000
_MARGIN = 0.98
"""How much of the limits on angles and rates a plan uses."""
_SHORTEST_RAMP = 0.2
"""No joint gets to its top rate in less than this many seconds."""
_SHORTEST_HOP = 0.2
"""In half lengths."""
_NEGLIGIBLE = 1e-9


class _Stroke(NamedTuple):
    """Set the platforms to (platform, -platform), then turn the rotor to `rotor`."""

    platform: float
    rotor: float


def plan_strokes(request: Request) -> Plan:
    """Strokes from any start at rest: in one piece, or in hops along a map's route.

    The plan takes no account of friction, slope, grip, speed or the platforms' inertia.
    """
    if not request.at_rest:
        raise InfeasibleError("strokes start only from rest")
    pose, ways = request.pose, request.course.ways
    first = centring(request.start[ANGLES], 0.0, request.board, request.limits)
    pieces = [first] if first else []
    for way in ways[:-1]:
        (x, y), (dx, dy) = way[-1].tolist(), way[-1] - way[-2]
        end = State(x, y, math.atan2(dy, dx))
        pieces += _hops(request, pose, way, end)
        pose = end
    trajectory = chained([*pieces, *_hops(request, pose, ways[-1], request.goal)])
    _require_short(trajectory)
    return played(trajectory, request)


def _hops(request: Request, pose: State, route: Array, end: State) -> Iterator[Trajectory]:
    """Moves along a route from `pose` to `end`, each as long as the obstacles allow."""
    board, marks, done, arriving = request.board, arc_lengths(route), 0.0, False
    strokes = _Strokes(board, request.limits)
    while not arriving:
        for length in (marks[-1] - done) / 2 ** np.arange(60):
            arriving = length == marks[-1] - done
            x, y = (float(np.interp(done + length, marks, axis)) for axis in route.T)
            target = end if arriving else State(x, y, math.atan2(y - pose.y, x - pose.x))
            hop = strokes.to(target.seen_from(pose))
            if request.intrusion(simulate(hop, board=board, initial=pose, step=TICK)) <= 0:
                break
            if length < _SHORTEST_HOP * board.half_length or request.cancelled():
                raise InfeasibleError(
                    f"strokes need more room than there is at ({pose.x:.2f}, {pose.y:.2f})"
                    + _next_waypoint(request, route)
                )
        yield hop
        pose, done = target, done + length


def _next_waypoint(request: Request, route: Array) -> str:
    """Words that name the waypoint at the end of this piece of the course, if it has one."""
    for way, count in zip(request.course.ways, request.course.counts, strict=False):
        if way is route:
            return f", on the way to waypoint {request.passed + count}"
    return ""


def _require_short(trajectory: Trajectory) -> None:
    if trajectory.end > MAX_DURATION:
        raise InfeasibleError(
            f"the move would take {trajectory.end:.0f} s, past the limit of {MAX_DURATION:g}"
        )


def played(trajectory: Trajectory, request: Request) -> Plan:
    ride = simulate(trajectory, board=request.board, initial=request.pose, step=TICK)
    return Plan(trajectory, ride)


@dataclass(frozen=True)
class _Strokes:
    """The geometry and timing of strokes, for one board within its limits."""

    board: Board
    limits: Limits

    @property
    def tightest(self) -> float:
        return _MARGIN * self.limits.platform_angle

    @property
    def reach(self) -> float:
        return _MARGIN * self.limits.rotor_angle

    def radius(self, platform: float) -> float:
        return self.board.half_length / math.tan(platform)

    def recoil(self, platform: float) -> float:
        """How far the board turns back for each radian of the rotor."""
        inertia = self.board.inertia + self.board.mass * self.radius(platform) ** 2
        return self.board.rotor_inertia / inertia

    def route(self, goal: State, side: int, way: int, hand: int) -> list[_Stroke]:
        """One of eight: turns to either side; a zigzag forwards or back, left or right first."""
        centre = State(y=side * self.radius(self.tightest))
        x, y, *_ = goal.then(centre)
        y -= centre.y
        zigzag, first = [], 0.0
        if (length := math.hypot(x, y)) > _NEGLIGIBLE:
            zigzag = self.zigzag(length, way, hand)
            end = self.end(zigzag)
            aim = math.atan2(y, x) - math.atan2(end.y, end.x)
            first = goal.theta / 2 + math.remainder(aim - goal.theta / 2, math.tau)
        platform = side * self.tightest
        return [*self.turn(first, platform), *zigzag, *self.turn(goal.theta - first, platform)]

    def turn(self, angle: float, platform: float) -> list[_Stroke]:
        """With the platforms straight, the rotor winds up and back for free."""
        travel = -angle / self.recoil(platform)
        if abs(travel) <= _NEGLIGIBLE:
            return []
        if abs(travel) <= self.reach:
            return [_Stroke(platform, travel), _Stroke(0, 0)]
        count = _count(abs(travel), 2 * self.reach)
        half = travel / count / 2
        return [*[_Stroke(0, -half), _Stroke(platform, half)] * count, _Stroke(0, 0)]

    def zigzag(self, length: float, way: int, hand: int) -> list[_Stroke]:
        """Half a stroke, whole ones to and fro, and half a stroke back to the centre."""
        platform = max(np.linspace(0.02, 1, 50) * self.tightest, key=self._longest_chord)
        swings = _count(length, self._longest_chord(platform))

        def strokes(amplitude: float) -> list[_Stroke]:
            signs = [hand * (-1) ** k for k in range(swings + 1)]
            swinging = [_Stroke(sign * platform, -way * sign * amplitude) for sign in signs[:-1]]
            return [*swinging, _Stroke(signs[-1] * platform, 0)]

        def surplus(amplitude: float) -> float:
            return math.hypot(*self.end(strokes(amplitude))[:2]) - length

        return strokes(brentq(surplus, 0, self._widest(platform) * (1 + 1e-9), xtol=1e-14))

    def _widest(self, platform: float) -> float:
        """The rotor's amplitude past which a zigzag gets no longer."""
        return min(self.reach, math.pi / 2 / self.recoil(platform))

    def _longest_chord(self, platform: float) -> float:
        return 2 * self.radius(platform) * math.sin(self.recoil(platform) * self._widest(platform))

    def end(self, strokes: Iterable[_Stroke]) -> State:
        def arc(before: _Stroke, stroke: _Stroke) -> State:
            turn = -self.recoil(stroke.platform) * (stroke.rotor - before.rotor)
            radius = self.radius(stroke.platform)
            return State(radius * math.sin(turn), 2 * radius * math.sin(turn / 2) ** 2, turn)

        pairs = itertools.pairwise([_Stroke(0, 0), *strokes])
        return reduce(State.then, itertools.starmap(arc, pairs), State())

    def effort(self, strokes: list[_Stroke]) -> float:
        """The joints' whole travel, which stands for the time that they take."""
        return float(np.abs(np.diff([(0, 0), *strokes, (0, 0)], axis=0)).sum())

    def to(self, goal: State) -> Trajectory:
        """The strokes with the least travel of the joints, to a pose in the board's frame."""
        options = itertools.product((1, -1), repeat=3)
        strokes = min((self.route(goal, *signs) for signs in options), key=self.effort)
        stops = [_Stroke(0, 0)]
        for stroke in (*strokes, _Stroke(0, 0)):
            stops += [_Stroke(stroke.platform, stops[-1].rotor), stroke]
        pieces = [self._glide(a, b) for a, b in itertools.pairwise(stops) if a != b]
        still = Trajectory(np.array([0, TICK]), np.zeros((2, 3)), np.zeros((2, 3)))
        trajectory = chained(pieces) if pieces else still
        _require_short(trajectory)
        return trajectory

    def _glide(self, start: _Stroke, end: _Stroke) -> Trajectory:
        rate = _MARGIN * self.limits.rate
        acceleration = rate / _SHORTEST_RAMP
        if start.rotor != end.rotor:
            # The motor turns the rotor against the world only by what the board does not recoil.
            share = 1 - (self.recoil(end.platform) if end.platform else 0)
            acceleration = min(acceleration, rotor_acceleration(self.board, self.limits) / share)
        return glide(opposed(*start), opposed(*end), rate, acceleration)


def _count(total: float, each: float) -> int:
    if (count := math.ceil(total / each)) > _MAX_STROKES:
        raise InfeasibleError(f"the move needs {count} strokes, past the limit of {_MAX_STROKES}")
    return count

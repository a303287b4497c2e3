"""Following a path: the resonance gait, with its amplitude and a steering bias under feedback."""

import math
from collections import deque

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.parameters import checked
from swinglab.snakeboard.board import MAX_SPEED, Board, Limits
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.course import Course, Fix
from swinglab.snakeboard.resonance import Resonance
from swinglab.snakeboard.shaping import KNOTS_PER_HALF_CYCLE, ease, opposed, sampled

_LEAD = 0.4
"""How long before it takes effect, in half cycles, a decision is sent."""
_RESERVE = 3
"""How many half cycles the gait goes on if no further decision arrives."""
_DELAY = 1 + _LEAD + 0.5
"""Half cycles from the middle of the averaged cycle to the middle of the change that it causes."""
_SPEED_GAINS = (0.35, 0.06)
_HEADING_GAIN = 0.35
_OFFSET_GAINS = (0.25, 0.03)
_SLOWING = 0.1
"""The deceleration towards the path's end, in m/s²."""
_LONGEST_STRIDE = 4.0
"""How far the board may go between decisions, in half lengths."""
_CRAWL = 0.2
_END_ZONE = 0.1
_STALL_TIME = 30.0


class Follower:
    """Decides once in each half cycle, from errors averaged over a whole one."""

    def __init__(self, course: Course, speed: float, board: Board, limits: Limits) -> None:
        self._speed = checked("speed", speed, "m/s", at_least=0.05, at_most=MAX_SPEED)
        self._gait = Resonance.at(self._speed, board, limits)
        if self._speed * self._gait.half_cycle > _LONGEST_STRIDE * board.half_length:
            raise InfeasibleError(
                f"cannot follow at {speed:g} m/s: within {limits.torque:g} N m and "
                f"{limits.rate:g} rad/s, the gait is too slow to steer by"
            )
        self.course = course
        self.fix = Fix(0.0, 0.0, 0.0)
        self._thrust = self._gait.thrust()
        self._steepest = 0.95 * limits.platform_angle - self._gait.swing
        self._recent: deque[tuple[float, float, float, float]] = deque()
        self._settings = deque([np.zeros(3)] * 2, maxlen=3)
        self._references = deque([0.0] * 3, maxlen=3)
        self._origin = self._start = self._progressed = self._time = math.nan
        self._decided = 0
        self._furthest = self._squares = self._speed_sum = self._offset_sum = 0.0

    @property
    def finished(self) -> bool:
        return self.fix.along >= self.course.length - _END_ZONE

    @property
    def rms_error(self) -> float:
        return math.sqrt(self._squares / self._elapsed) if self._elapsed > 0 else 0.0

    @property
    def mean_speed(self) -> float:
        return self.fix.along / self._elapsed if self._elapsed > 0 else 0.0

    @property
    def _elapsed(self) -> float:
        return self._time - self._start

    def step(self, reading: Reading) -> Command | None:
        half = self._gait.half_cycle
        if not self._recent:
            self._start = self._progressed = self._time = reading.time
            self._origin = reading.time + _LEAD * half
        self._take(reading)
        due = math.floor((reading.time - self._origin) / half + _LEAD + 1e-9)
        if due < self._decided:
            return None
        if due > self._decided:  # readings were lost, and the last setting played on
            self._settings.append(self._settings[-1])
        self._settings.append(self._decide())
        self._decided = due + 1
        return self._command(due)

    def _take(self, reading: Reading) -> None:
        self.fix = fix = self.course.locate(reading.state, self.fix.along)
        self._squares += fix.offset**2 * (reading.time - self._time)
        self._time = reading.time
        self._recent.append((reading.time, reading.state.v, fix.offset, fix.heading_error))
        while self._recent[0][0] <= reading.time - 2 * self._gait.half_cycle:
            self._recent.popleft()
        if fix.along > self._furthest + _END_ZONE:
            self._furthest, self._progressed = fix.along, reading.time
        elif reading.time - self._progressed > _STALL_TIME:
            raise InfeasibleError(f"the board has made no headway for {_STALL_TIME:g} s")

    def _decide(self) -> Array:
        """The platforms' amplitude, their bias and the rotor's amplitude, from now on."""
        _, v, offset, heading_error = np.mean(self._recent, axis=0).tolist()
        return np.array([self._gait.swing, self._steer(v, offset, heading_error), self._drive(v)])

    def _drive(self, v: float) -> float:
        """Feed a ramped reference forward, and correct against what it should have done by now."""
        half, largest = self._gait.half_cycle, self._gait.largest
        remaining = max(0.0, self.course.length - self.fix.along - v * _DELAY * half)
        wanted = min(self._speed, max(_CRAWL, math.sqrt(2 * _SLOWING * remaining)))
        most = abs(self._thrust) * half * largest
        ramp = float(np.clip(wanted - self._references[-1], -most / 2, most / 2))
        error = (self._references[0] + self._references[1]) / 2 - v
        self._references.append(self._references[-1] + ramp)
        push = ramp + _SPEED_GAINS[0] * error + _SPEED_GAINS[1] * (self._speed_sum + error)
        if abs(push) < most:
            self._speed_sum += error
        return float(np.clip(push, -most, most)) / half / self._thrust

    def _steer(self, v: float, offset: float, heading_error: float) -> float:
        stride = max(v, self._speed) * self._gait.half_cycle
        ahead = self.fix.along + v * self._gait.half_cycle * (_LEAD + 1)
        curvature = self.course.curvature(ahead - stride / 2, ahead + stride / 2)
        self._offset_sum += float(np.clip(offset, -0.2, 0.2))
        pull = _OFFSET_GAINS[0] * offset + _OFFSET_GAINS[1] * self._offset_sum
        approach = math.atan(pull / max(stride, 1.0))
        curvature -= _HEADING_GAIN * (heading_error + approach) / stride
        bias = math.atan(self._gait.board.half_length * curvature)
        return float(np.clip(bias, -self._steepest, self._steepest))

    def _command(self, due: int) -> Command:
        """The half cycle under way as it was sent, the new one, a reserve, and an ending."""
        half = self._gait.half_cycle
        settings = np.array([*self._settings, *[self._settings[-1]] * _RESERVE, np.zeros(3)])
        start = self._origin + (due - 1) * half

        def angles(t: Array) -> Array:
            changes = ease(t[:, None] / half - np.arange(len(settings) - 1))
            swing, bias, amplitude = (settings[0] + changes @ np.diff(settings, axis=0)).T
            wave = np.sin(self._gait.frequency * t + (due - 1) * math.pi)
            return opposed(swing * wave + bias, amplitude * wave)

        halves = len(settings) - 1
        times = np.linspace(0, halves * half, halves * KNOTS_PER_HALF_CYCLE + 1)
        return Command(sampled(angles, times).shifted(start), stamped=True)

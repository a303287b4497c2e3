"""The stable resonance gait: the best platform amplitudes, cycle by cycle, along a straight line.

The thesis (section 11) gives each cycle the amplitudes that gain most x, and its board veers off
the axis. Here each half of a cycle has its own platform amplitude, and that freedom is spent on
ending every cycle on the line of the first heading. The rotor always swings fully, as the thesis
found best. Cycles are planned on the model of a level floor without friction, but each from where
odometry says that the cycles before it will end, so errors do not add up.
"""

import functools
import math
from collections import deque

import numpy as np
from scipy.optimize import minimize

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Limits, State
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.planning.shaping import chained, opposed, rotor_acceleration
from swinglab.trajectory import Trajectory

AMPLITUDE = 0.7
"""The thesis's bound on the platforms' and the rotor's amplitudes, in radians."""
FREQUENCY = 1.0

_PHASES = np.linspace(0, math.tau, 9)
_HEADING_SWING = 1.0
"""The bound, in radians, on the swing that a platform amplitude gives a moving board."""


class StableGait:
    """The gait from the time `start` on, with the joints at rest at zero and the board at `origin`.

    It is planned a cycle at a time, as its windows are asked for.
    """

    def __init__(self, board: Board, limits: Limits, start: float, origin: State) -> None:
        self._board, self._start, self._origin = board, start, origin
        self._widest = min(AMPLITUDE, limits.platform_angle)
        self._rotor = min(AMPLITUDE, limits.rotor_angle)
        # Starting takes the rotor 2.5 times its usual acceleration, on a board that swings.
        swing = 2.5 * self._rotor + 1.5 * _HEADING_SWING
        self._frequency = min(
            FREQUENCY,
            limits.rate / (1.5 * max(self._widest, self._rotor)),
            math.sqrt(rotor_acceleration(board, limits) / swing),
        )
        self._cycles: deque[Trajectory] = deque()
        self._final = State(v=origin.v)  # after the last cycle, seen from the origin
        self._extend()

    def see(self, time: float, state: State) -> None:
        """Take the board's measured state, so that the next cycle makes up for any error."""
        if self._start < time < self._end:
            motion, constants = JointSignal(self._planned()), Constants.of(self._board)
            x, y, theta, v = state.seen_from(self._origin)
            now = x, y, theta, motion.momentum(constants, time, v)
            self._final = State(*motion.play(constants, np.array([time, self._end]), now)[-1])

    def window(self, first: float, last: float) -> Trajectory:
        """The whole cycles that cover these times."""
        while self._end < last:
            self._extend()
        while self._start + self._cycles[0].end <= first:
            self._start += self._cycles.popleft().end
        return self._planned()

    @property
    def _end(self) -> float:
        return self._start + sum(cycle.end for cycle in self._cycles)

    def _planned(self) -> Trajectory:
        return chained(list(self._cycles)).shifted(self._start)

    def _extend(self) -> None:
        board, state, frequency = self._board, self._final, self._frequency
        rates = self._cycles[-1].velocities[-1] if self._cycles else np.zeros(3)
        gentle = _HEADING_SWING * board.half_length * frequency / max(abs(state.v), 1e-9)
        widest = min(self._widest, gentle)
        cycle, self._final = _best_cycle(board, state, rates, frequency, widest, self._rotor)
        self._cycles.append(cycle)


def _best_cycle(
    board: Board, start: State, rates: Array, frequency: float, widest: float, rotor: float
) -> tuple[Trajectory, State]:
    """The cycle that gains most x and ends at y = 0, and the state after it."""
    constants = Constants.of(board)

    @functools.cache
    def trial(first: float, second: float) -> tuple[Trajectory, State]:
        cycle = _cycle(first * widest, second * widest, rotor, frequency, rates)
        # With the platforms straight, the integrator's momentum is the forward speed.
        states = JointSignal(cycle).play(constants, cycle.times[[0, -1]], start._replace(x=0))
        return cycle, State(*states[-1])

    scale = board.half_length + abs(start.v) / frequency
    found = minimize(
        lambda shares: -trial(*shares)[1].x / scale,
        (0.2, 0.2),
        method="SLSQP",
        bounds=[(-1, 1), (-1, 1)],
        constraints={"type": "eq", "fun": lambda shares: trial(*shares)[1].y / scale},
        options={"eps": 1e-6, "ftol": 1e-7, "maxiter": 40},
    )
    return trial(*np.clip(found.x, -1, 1))


def _cycle(first: float, second: float, rotor: float, frequency: float, rates: Array) -> Trajectory:
    """One cycle with these platform amplitudes in its two halves, entered at `rates`."""
    platform = np.repeat([first, (first + second) / 2, second], [4, 1, 4])
    amplitudes = opposed(platform, np.full(len(_PHASES), rotor))
    positions = amplitudes * np.sin(_PHASES)[:, None]
    velocities = amplitudes * frequency * np.cos(_PHASES)[:, None]
    positions[-1], velocities[0] = 0, rates
    # One cubic spans the first quarter, which spreads the change of rate over it.
    knots = np.arange(len(_PHASES)) != 1
    return Trajectory(_PHASES[knots] / frequency, positions[knots], velocities[knots])

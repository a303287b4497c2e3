"""The stable resonance gait: the best platform amplitudes, cycle by cycle, along a straight line.

The thesis (section 11) gives each cycle the amplitudes that gain most x, and its board veers off
the axis. Here each half of a cycle has its own platform amplitude, and that freedom is spent on
ending every cycle on the line of the first heading. The rotor always swings fully, as the thesis
found best. The gait is planned on the model of a level floor without friction, and is open loop.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from swinglab.arrays import Array
from swinglab.snakeboard.board import Board, Limits, State
from swinglab.snakeboard.equations import Constants
from swinglab.snakeboard.motion import Motion
from swinglab.snakeboard.shaping import opposed, rotor_acceleration
from swinglab.trajectory import Trajectory

AMPLITUDE = 0.7
"""The thesis's bound on the platforms' and the rotor's amplitudes, in radians."""
FREQUENCY = 1.0

_PHASES = np.linspace(0, math.tau, 9)
_HEADING_SWING = 1.0
"""The bound, in radians, on the swing that a platform amplitude gives a moving board."""


def stable_cycles(
    board: Board = Board(), limits: Limits = Limits(), speed: float = 0.0
) -> Iterator[Trajectory]:
    """Yield the gait's cycles without end, each timed from 0, for a board that rolls at `speed`.

    The first starts with the joints at rest at zero, and each of the others as the last ended.
    """
    widest, rotor = min(AMPLITUDE, limits.platform_angle), min(AMPLITUDE, limits.rotor_angle)
    # Starting takes the rotor 2.5 times its usual acceleration, and it rides on a swinging board.
    swing = 2.5 * rotor + 1.5 * _HEADING_SWING
    frequency = min(
        FREQUENCY,
        limits.rate / (1.5 * max(widest, rotor)),
        math.sqrt(rotor_acceleration(board, limits) / swing),
    )
    state, rates = State(v=speed), np.zeros(3)
    while True:
        gentle = _HEADING_SWING * board.half_length * frequency / max(abs(state.v), 1e-9)
        cycle, state = _best_cycle(board, state, rates, frequency, min(widest, gentle), rotor)
        rates = cycle.velocities[-1]
        yield cycle


def _best_cycle(
    board: Board, start: State, rates: Array, frequency: float, widest: float, rotor: float
) -> tuple[Trajectory, State]:
    """The cycle that gains most x and ends at y = 0, and the state after it."""
    constants = Constants.of(board)

    @functools.cache
    def trial(first: float, second: float) -> tuple[Trajectory, State]:
        cycle = _cycle(first * widest, second * widest, rotor, frequency, rates)
        # With the platforms straight, the integrator's momentum is the forward speed.
        states = Motion(cycle).play(constants, cycle.times[[0, -1]], start._replace(x=0))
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

"""A distance in a given time, from rest to rest, by the resonance gait.

The platforms' motion is odd about half time and the rotor's is even. So the second half undoes the
speed and heading that the first half gained, whatever the amplitudes, and only x and y are left
to solve for: x by the rotor's amplitude, y by a slight steering bias.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, root

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.model.board import Board, Limits, State
from swinglab.snakeboard.planning.plan import Plan, checked_request
from swinglab.snakeboard.planning.shaping import (
    KNOTS_PER_HALF_CYCLE,
    SWING,
    TICK,
    ease,
    opposed,
    sampled,
)
from swinglab.snakeboard.simulation.open_loop import simulate
from swinglab.trajectory import Trajectory

_USUAL_CYCLES = 10
_MAX_CYCLES = 1000
_METRES_PER_CYCLE = 3.0
_RAMP_RATE = 1.05
"""How much faster than in mid-gait a platform turns during a ramp, at most."""


def plan_distance(
    distance: float, duration: float, *, board: Board = Board(), limits: Limits = Limits()
) -> Plan:
    """Plan a straight ride from rest to rest, by the resonance gait.

    Args:
        distance: How far ahead to end, or behind if negative (m).
        duration: How long the ride takes (s).
        board: The board's mass and size.
        limits: What its motors can do.

    Returns:
        The plan.

    Raises:
        InputError: If the distance or the duration is out of range.
        InfeasibleError: If the limits do not allow it.
    """
    distance, duration = checked_request(distance, duration)
    swing = min(SWING, 0.9 * limits.platform_angle)
    most = min(_MAX_CYCLES, int(limits.rate * duration / (math.tau * swing * _RAMP_RATE)))
    cycles = min(most, max(_USUAL_CYCLES, math.ceil(abs(distance) / _METRES_PER_CYCLE)))

    def attempt(cycles: int) -> Plan | None:
        return _Run(board, duration, cycles, swing).solve(distance, limits.rotor_angle)

    # More cycles reach further, and fewer ask less of the motors.
    plan = attempt(cycles) if cycles else None
    while plan is None and cycles < most:
        cycles = min(most, math.ceil(1.1 * cycles))
        plan = attempt(cycles)
    reason = (
        f"the {most} cycles that fit in that time at {limits.rate:g} rad/s, with the rotor within "
        f"{limits.rotor_angle:.3g} rad, do not reach so far"
    )
    while plan is not None:
        if not (excess := plan.ride.excess(limits)):
            return plan
        reason, cycles = excess, int(0.9 * cycles)
        plan = attempt(cycles) if cycles else None
    raise InfeasibleError(f"cannot go {distance:g} m in {duration:g} s: {reason}")


@dataclass(frozen=True)
class _Run:
    """A gait of so many cycles, eased in and out, whose rotor changes sign at half time."""

    board: Board
    duration: float
    cycles: int
    swing: float

    def solve(self, distance: float, largest: float) -> Plan | None:
        amplitude = self._first_amplitude(distance, largest) if distance else 0.0
        if amplitude is None:
            return None

        def miss(unknowns: Array) -> tuple[float, float]:
            end = self._end(*np.clip(unknowns, (-largest, -self.swing), (largest, self.swing)))
            return end.x - distance, end.y

        straight = root(miss, [amplitude, 0.0], tol=1e-10, options={"eps": 1e-12, "maxfev": 60})
        if np.abs(straight.fun).max() > 1e-7:
            return None
        trajectory = self._trajectory(*straight.x)
        span = trajectory.times[1]
        step = span / math.ceil(span / TICK - 1e-9)  # a row on each knot, so a CSV file is exact
        ride = simulate(trajectory, board=self.board, step=step)
        return Plan(trajectory, ride, math.tau * self.cycles / self.duration)

    def _first_amplitude(self, distance: float, largest: float) -> float | None:
        """The smallest amplitude that covers the distance; the reach peaks as the board weaves."""
        probe = 1e-4
        linear = distance * probe / self._end(probe, 0).x
        low, reached = 0.0, 0.0
        for growth in 1.05 ** np.arange(30):
            high = float(np.clip(linear * growth, -largest, largest))
            share = self._end(high, 0).x / distance
            if share >= 1:
                return float(brentq(lambda a: self._end(a, 0).x - distance, low, high, rtol=1e-4))
            if share <= reached:
                break
            low, reached = high, share
        return None

    def _end(self, amplitude: float, bias: float) -> State:
        trajectory = self._trajectory(amplitude, bias)
        return simulate(trajectory, board=self.board, step=self.duration).final

    def _trajectory(self, amplitude: float, bias: float) -> Trajectory:
        ramp = self.duration / self.cycles / 2

        def angles(t: Array) -> Array:
            turn = math.tau * t / self.duration
            envelope = ease(t / ramp) * ease((self.duration - t) / ramp)
            sign = 1 - 2 * ease((t - self.duration / 2) / ramp + 0.5)
            wave = envelope * np.sin(self.cycles * turn)
            steering = bias * envelope * np.sin(turn)
            return opposed(self.swing * wave + steering, amplitude * sign * wave)

        knots = 2 * self.cycles * KNOTS_PER_HALF_CYCLE + 1
        return sampled(angles, np.linspace(0, self.duration, knots))

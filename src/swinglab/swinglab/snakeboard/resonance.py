"""The resonance gait as a controller's throttle and brake.

With the platforms at ±swing sin(frequency t) and the rotor at amplitude sin(frequency t), the
board gains speed in proportion to the amplitude, however fast it goes already.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import trapezoid

from swinglab.arrays import Array
from swinglab.snakeboard.board import GRAVITY, Board, Limits
from swinglab.snakeboard.equations import Constants, direction, spin
from swinglab.snakeboard.shaping import (
    KNOTS_PER_HALF_CYCLE,
    SWING,
    TORQUE_SHARE,
    between_knots,
    ease,
    opposed,
    sampled,
    steering_torque,
)
from swinglab.trajectory import Trajectory

_FREQUENCIES = (1.0, math.pi)
_STEERING_SHARE = 0.6
"""How much of the torque may go into holding the rotor against the weaving board."""
_RAMP_LOAD = 1.6
"""How many times its steady rate and acceleration a joint reaches while its amplitude changes."""
_CORNERING = 0.3 * GRAVITY
_MAX_BRAKE_CYCLES = 8


@dataclass(frozen=True)
class Resonance:
    """A gait that fits the limits at some speed. `largest` bounds the rotor's amplitude."""

    board: Board
    frequency: float
    swing: float
    largest: float

    @classmethod
    def at(cls, speed: float, board: Board, limits: Limits) -> "Resonance":
        """A faster board gets a slower gait, and then a narrower one."""
        speed = max(abs(speed), 1e-3)
        torque, rate = TORQUE_SHARE * limits.torque, limits.rate / _RAMP_LOAD
        steering = steering_torque(board, speed)
        platform_rate = min(rate, _STEERING_SHARE * torque / steering)
        swing = min(SWING, limits.platform_angle / 2, _CORNERING * board.half_length / speed**2)
        frequency = float(np.clip(platform_rate / swing, *_FREQUENCIES))
        swing = min(swing, platform_rate / frequency)
        spare = math.sqrt(torque**2 - (steering * swing * frequency) ** 2)
        by_torque = spare / (_RAMP_LOAD * board.rotor_inertia * frequency**2)
        return cls(board, frequency, swing, min(by_torque, rate / frequency, limits.rotor_angle))

    @property
    def half_cycle(self) -> float:
        return math.pi / self.frequency

    def thrust(self) -> float:
        """The board's mean acceleration for each radian of the rotor's amplitude."""
        gains = [self._gain(self._burst(cycles, 1.0)) for cycles in (1, 2)]
        return (gains[1] - gains[0]) / (2 * self.half_cycle)

    def brake(self, speed: float, drift: float) -> Trajectory:
        """A burst that ends at rest, or slower, for a board that gains `drift` m/s² by itself."""
        for cycles in range(1, _MAX_BRAKE_CYCLES + 1):
            unit = self._burst(cycles, 1.0)
            amplitude = -(speed + drift * unit.end) / self._gain(unit)
            if abs(amplitude) <= self.largest:
                break
        return self._burst(cycles, float(np.clip(amplitude, -self.largest, self.largest)))

    def _burst(self, cycles: int, amplitude: float) -> Trajectory:
        """So many cycles, between half a cycle that eases in and half a cycle that eases out."""
        halves = 2 * cycles + 2
        duration = halves * self.half_cycle

        def angles(t: Array) -> Array:
            envelope = ease(t / self.half_cycle) * ease((duration - t) / self.half_cycle)
            wave = envelope * np.sin(self.frequency * t)
            return opposed(self.swing * wave, amplitude * wave)

        return sampled(angles, np.linspace(0, duration, halves * KNOTS_PER_HALF_CYCLE + 1))

    def _gain(self, burst: Trajectory) -> float:
        """The speed that a burst adds: the integral of p' = h e3'."""
        c, times = Constants.of(self.board), between_knots(burst)
        rates = burst.sample(times, 1).T
        _, change, _ = direction(c, burst.sample(times).T, rates)
        return float(trapezoid(spin(c, rates) * change[2], times))

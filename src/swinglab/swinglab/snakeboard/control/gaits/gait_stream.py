"""Endless gaits as a stream of trajectories, each of which ends at rest well ahead."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.gaits.stable_gait import StableGait
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.planning.shaping import (
    between_knots,
    centring,
    chained,
    ease,
    halt,
    rotor_acceleration,
    sampled,
    until,
)
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab.trajectory import Trajectory

_RENEWALS_PER_HORIZON = 5
_ASTRAY = 0.2
"""Joints this many radians from their command were reset or held up, and are led in afresh."""
_PATIENCE = 1.9
"""After that, a command that is late has this many seconds to take effect."""
_FADES = (1.0, 2.0, 4.0, 8.0, 16.0)
_KNOTS_PER_RADIAN = 4
_LONGEST_SPACING = 0.1


class _Sinusoids:
    """A gait about the true zeros, which fades in from whatever the joints were going to do."""

    def __init__(
        self, settings: GeneratorParameters, start: float, clock: float, old: Trajectory
    ) -> None:
        self.gait, self._start, self._clock = settings.gait, start, clock
        self._old, self._zeros = old.shifted(-start), settings.offsets.zeros
        fastest = np.abs(self.gait.frequency).max()
        self._spacing = 1 / max(_KNOTS_PER_RADIAN * fastest, 1 / _LONGEST_SPACING)
        for fade in _FADES:
            self._fade = fade
            if self._gentle(settings):
                break

    def clock(self, time: float) -> float:
        """The gait's own time."""
        return time - self._start + self._clock

    def window(self, first: float, last: float) -> Trajectory:
        """Every window has the same knots, so one that replaces another changes nothing."""
        low, high = (math.floor((time - self._start) / self._spacing) for time in (first, last))
        times = np.arange(low, high + 1) * self._spacing
        return sampled(self._angles, times, ends_at_rest=False).shifted(self._start)

    def _angles(self, t: Array) -> Array:
        share = ease(t / self._fade)[:, None]
        wanted = self.gait.sample(t + self._clock) - self._zeros
        return (1 - share) * self._old.sample(t) + share * wanted

    def _gentle(self, settings: GeneratorParameters) -> bool:
        """Whether the fade keeps to the rate limit, and asks little more torque than its ends."""
        fade = self.window(self._start, self._start + self._fade).shifted(-self._start)
        times = between_knots(fade)
        peaks = [np.abs(each.sample(times, 2)[:, 2]).max() for each in (fade, self._old)]
        own = abs(self.gait.amplitude[2]) * self.gait.frequency[2] ** 2
        allowed = max(
            rotor_acceleration(settings.board, settings.usable_limits), 1.1 * max(own, peaks[1])
        )
        return (
            peaks[0] <= allowed
            and np.abs(fade.sample(times, 1)).max() <= settings.usable_limits.rate
        )


class GaitStream:
    """Plays the gait that its settings name. Call `step` with each new state of the joints."""

    def __init__(self, settings: GeneratorParameters) -> None:
        self._settings = settings
        self._source: _Sinusoids | StableGait | None = None
        self._sent: Trajectory | None = None
        self._due = self._led_in_at = -math.inf
        self._changed = True
        self._centred = False

    def change(self, settings: GeneratorParameters) -> None:
        self._settings, self._changed, self._centred, self._due = settings, True, False, -math.inf

    def step(
        self, time: float, angles: Array, rates: Array, odometry: tuple[float, State]
    ) -> Command | None:
        """The next trajectory, when one is due. `odometry` is a time and the board's state then."""
        if time < self._due:
            return None
        settings, (_, state) = self._settings, odometry
        stop = halt(angles, rates, settings.board, settings.usable_limits)
        if self._sent is None or (
            time > self._led_in_at + _PATIENCE
            and np.abs(self._sent.sample(time) - angles).max() > _ASTRAY
        ):
            self._led_in_at = time
            self._sent, self._changed, self._centred = stop.shifted(time), True, False
        if self._changed and settings.mode == "stable" and not self._centred:
            move = centring(stop.positions[-1], state.v, settings.board, settings.usable_limits)
            self._sent = (chained([stop, move]) if move else stop).shifted(time)
            self._centred, self._due = True, self._sent.end
            return Command(self._sent, stamped=True)
        if self._changed or self._source is None:
            self._source, self._changed = self._start(time, state, self._sent), False
        if isinstance(self._source, StableGait):
            self._source.see(*odometry)
        self._sent = self._ending_by(time, time + settings.horizon)
        self._due = time + settings.horizon / _RENEWALS_PER_HORIZON
        return Command(self._sent, stamped=True)

    def _ending_by(self, time: float, deadline: float) -> Trajectory:
        """The gait from `time` on, halted so that the joints are still by the deadline."""
        assert self._source is not None
        board, limits = self._settings.board, self._settings.usable_limits
        window = self._source.window(time, deadline)
        fastest = np.abs(window.velocities).max(axis=0)
        longest_halt = halt(np.zeros(3), fastest, board, limits).end
        end = max(deadline - longest_halt, (time + deadline) / 2)
        window = until(window, min(end, window.end), window.times[0])
        return chained([window, halt(window.positions[-1], window.velocities[-1], board, limits)])

    def _start(self, time: float, state: State, old: Trajectory) -> _Sinusoids | StableGait:
        if self._settings.mode == "stable":
            return StableGait(self._settings.board, self._settings.usable_limits, time, state)
        # The gait's clock is set so that the front platform keeps its place in the cycle.
        clock, frequency = 0.0, self._settings.gait.frequency[0]
        if isinstance(self._source, _Sinusoids) and abs(frequency) > 1e-3:
            clock = self._source.clock(time) * self._source.gait.frequency[0] / frequency
        return _Sinusoids(self._settings, time, clock, old)

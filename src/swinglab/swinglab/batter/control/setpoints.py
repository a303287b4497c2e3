"""Where the joints should be at each moment: on the way to a pose, and in a frequency sweep."""

import bisect
import itertools
import math
from dataclasses import dataclass

from swinglab.batter.control.hold import Setpoint
from swinglab.batter.model import physics
from swinglab.batter.model.constants import Constants
from swinglab.batter.model.rig import Pair, Rig
from swinglab.batter.settings import Hold

_SHORTEST_APPROACH = 0.3
_FREQUENCIES = (0.35, 0.55, 0.85, 1.3, 2.0, 3.0, 4.5)
_LEAST_TONE = 2.0
_LARGEST_AMPLITUDE = 0.35


class Approach:
    """A cubic from rest to rest, whose faster joint peaks at `speed`."""

    def __init__(self, start: Pair, goal: Pair, speed: float) -> None:
        self._start, self._end = start, Setpoint(goal)
        self._way = goal[0] - start[0], goal[1] - start[1]
        self.duration = max(1.5 * max(map(abs, self._way)) / speed, _SHORTEST_APPROACH)

    def at(self, time: float) -> Setpoint:
        if time >= self.duration:
            return self._end
        s, (way1, way2) = time / self.duration, self._way
        done, rate = s * s * (3 - 2 * s), 6 * s * (1 - s) / self.duration
        push = (6 - 12 * s) / self.duration**2
        angles = self._start[0] + way1 * done, self._start[1] + way2 * done
        return Setpoint(angles, (way1 * rate, way2 * rate), (way1 * push, way2 * push))


@dataclass(frozen=True)
class _Tone:
    joint: int
    omega: float
    amplitude: float
    duration: float


class FrequencySweep:
    """Each joint in turn rocks about zero at rising frequencies, within the limits of `hold`."""

    def __init__(self, rig: Rig, m: Constants, hold: Hold) -> None:
        self._tones = [
            _tone(rig, m, hold, joint, frequency) for joint in (0, 1) for frequency in _FREQUENCIES
        ]
        self._ends = list(itertools.accumulate(tone.duration for tone in self._tones))
        self.duration = self._ends[-1]

    def at(self, time: float) -> Setpoint:
        if time >= self.duration:
            return Setpoint((0.0, 0.0))
        index = bisect.bisect(self._ends, time)
        tone = self._tones[index]
        t = time - self._ends[index] + tone.duration
        # The sine swells and fades over half a cycle, so that it starts and ends at rest.
        phase, w = tone.omega * t, tone.omega
        sine, cosine = math.sin(phase), math.cos(phase)
        edge = min(phase, w * tone.duration - phase)
        side = 1 if edge == phase else -1
        size, swell, bend = 1.0, 0.0, 0.0
        if edge < math.pi:
            size, swell, bend = (1 - cosine) / 2, side * math.sin(edge) / 2, cosine / 2
        values = (
            size * sine,
            w * (swell * sine + size * cosine),
            w * w * ((bend - size) * sine + 2 * swell * cosine),
        )
        shoulder, elbow = (tone.amplitude, 0.0) if tone.joint == 0 else (0.0, tone.amplitude)
        return Setpoint(*((shoulder * value, elbow * value) for value in values))


Profile = Approach | FrequencySweep
"""`at` gives the setpoint so many seconds in. From `duration` on it is at rest."""


def _tone(rig: Rig, m: Constants, hold: Hold, joint: int, frequency: float) -> _Tone:
    omega = 2 * math.pi * frequency
    m11, m12, m22 = physics.mass_matrix(m, 0.0)
    inertias = (m11, m12) if joint == 0 else (m12, m22)
    weights = physics.bias_torques(m, *((0.1, 0.0) if joint == 0 else (0.0, 0.1)), 0.0, 0.0)
    torques = m.gain1 * m.limit1, m.gain2 * m.limit2
    by_current = min(
        0.6 * hold.current_share * torque / max(inertia * omega**2, weight / 0.1)
        for torque, inertia, weight in zip(torques, inertias, weights, strict=True)
    )
    by_travel = min(map(abs, rig.links[joint].travel)) / 2
    amplitude = min(_LARGEST_AMPLITUDE, hold.speed / omega, float(by_current), by_travel)
    cycles = max(math.ceil(_LEAST_TONE * frequency), 2)
    return _Tone(joint, omega, amplitude, cycles / frequency)

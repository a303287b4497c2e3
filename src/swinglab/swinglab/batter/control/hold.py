"""Follow a pose: gravity feed-forward, PI with anti-windup, and damping on the filtered rates."""

import math
from dataclasses import dataclass

from swinglab.batter.contract import Reading
from swinglab.batter.model import physics
from swinglab.batter.model.constants import Constants
from swinglab.batter.model.rig import Pair
from swinglab.parameters import Parameters, parameter

_STILL: Pair = (0.0, 0.0)
_BANDWIDTH = 14.0
"""Of the loop, in rad/s. More lets the encoders' noise shake the arm."""
_PHASE_LOSS = 0.25
"""The most phase, in rad, that the loop's delay may cost at its bandwidth."""


@dataclass(frozen=True)
class JointFilterTuning:
    """How the joints are estimated from noisy readings, and when they count as still."""

    bandwidth: float = 70.0  # The quick angles and rates follow up to this frequency (rad/s).
    smoothing: float = 0.04  # The smoothed angles have this time constant (s).
    quiet_rate: float = 0.6  # A joint that turns faster is swinging (rad/s).
    rate_noise: float = 50.0  # Each radian of the encoders' noise adds this to that rate (1/s).
    quiet_time: float = 0.25  # An arm is still once no joint has swung for this long (s).


JOINT_FILTER = JointFilterTuning()


@dataclass(frozen=True)
class Gains(Parameters):
    proportional: tuple[float, float] = parameter(_STILL, "A/rad", "On the error", at_least=0)
    integral: tuple[float, float] = parameter(_STILL, "A/(rad s)", "On its integral", at_least=0)
    damping: tuple[float, float] = parameter(_STILL, "A s/rad", "On its rate", at_least=0)


def design_gains(m: Constants, delay: float) -> Gains:
    """Gains for each joint as a second-order system, with the other joint free to give way."""
    m11, m12, m22 = physics.mass_matrix(m, 0.0)
    omega = min(_BANDWIDTH, _PHASE_LOSS / max(delay, 1e-6))
    joints = (m11 - m12**2 / m22, m.viscous1, m.gain1), (m22 - m12**2 / m11, m.viscous2, m.gain2)
    proportional = [inertia * omega**2 / gain for inertia, _, gain in joints]
    damping = [max(2 * inertia * omega - viscous, 0) / gain for inertia, viscous, gain in joints]
    integral = [gain * omega / 3 for gain in proportional]
    return Gains().updated({"proportional": proportional, "integral": integral, "damping": damping})


@dataclass(frozen=True)
class Setpoint:
    angles: Pair
    rates: Pair = _STILL
    accelerations: Pair = _STILL


class JointFilter:
    """Estimates from noisy readings: quick `angles` and `rates`, and slow `smoothed` angles."""

    def __init__(self, reading: Reading) -> None:
        self.stamp = reading.stamp
        self.angles, self.smoothed = list(reading.angles), list(reading.angles)
        self.rates = [0.0, 0.0]

    def update(self, reading: Reading) -> None:
        """One step of a critically damped alpha-beta filter. The stamp must have advanced."""
        dt, self.stamp = reading.stamp - self.stamp, reading.stamp
        pole = math.exp(-JOINT_FILTER.bandwidth * dt)
        blend = 1 - math.exp(-dt / JOINT_FILTER.smoothing)
        for joint, measured in enumerate(reading.angles):
            expected = self.angles[joint] + dt * self.rates[joint]
            self.angles[joint] = expected + (1 - pole**2) * (measured - expected)
            self.rates[joint] += (1 - pole) ** 2 / dt * (measured - expected)
            self.smoothed[joint] += blend * (measured - self.smoothed[joint])


class HoldController:
    """Currents, within `share` of the motors' limits, that take the joints along a setpoint."""

    def __init__(self, m: Constants, gains: Gains, share: float) -> None:
        self._model, self._gains = m, gains
        self._torque_per_amp = float(m.gain1), float(m.gain2)
        self._viscous = float(m.viscous1), float(m.viscous2)
        self._limits = float(share * m.limit1), float(share * m.limit2)
        self._integrals = [0.0, 0.0]
        self._fed: tuple[Setpoint | None, list[float]] = (None, [])

    def brake(self, joints: JointFilter) -> Pair:
        """Currents that only take energy out of a swinging arm."""
        shoulder, elbow = (-self._gains.damping[joint] * joints.rates[joint] for joint in (0, 1))
        return self._clamp(0, shoulder), self._clamp(1, elbow)

    def follow(self, setpoint: Setpoint, joints: JointFilter, dt: float) -> Pair:
        if setpoint is not self._fed[0]:
            self._fed = setpoint, self._feed_forward(setpoint)
        return self._current(0, setpoint, joints, dt), self._current(1, setpoint, joints, dt)

    def _feed_forward(self, setpoint: Setpoint) -> list[float]:
        (q1, q2), (a1, a2) = setpoint.angles, setpoint.accelerations
        m11, m12, m22 = physics.mass_matrix(self._model, q2)
        bias = physics.bias_torques(self._model, q1, q2, *setpoint.rates)
        inertial = m11 * a1 + m12 * a2, m12 * a1 + m22 * a2
        return [
            (bias[j] + inertial[j] + self._viscous[j] * setpoint.rates[j]) / self._torque_per_amp[j]
            for j in (0, 1)
        ]

    def _current(self, joint: int, setpoint: Setpoint, joints: JointFilter, dt: float) -> float:
        gains = self._gains
        error = setpoint.angles[joint] - joints.angles[joint]
        wanted = (
            self._fed[1][joint]
            + gains.proportional[joint] * error
            + self._integrals[joint]
            + gains.damping[joint] * (setpoint.rates[joint] - joints.rates[joint])
        )
        current = self._clamp(joint, wanted)
        if (wanted - current) * error <= 0:  # anti-windup: never integrate further into the limit
            self._integrals[joint] += gains.integral[joint] * error * dt
        return current

    def _clamp(self, joint: int, current: float) -> float:
        return min(max(current, -self._limits[joint]), self._limits[joint])

"""Geared servos that people can buy. docs/servos.md has the model, and the figures' sources.

In position mode, such a servo is a proportional controller on a DC motor:

    duty     = clip(gain * duty_scale * (target - angle), -1, 1)
    motor    = torque_constant * (duty * voltage - torque_constant * rate) / resistance
    friction = dry_friction + load_friction * |motor|, against the motion, or holding it still
    torque   = motor - friction - viscous_friction * rate - armature * acceleration
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

from swinglab.errors import require_known

ServoName = Literal["none", "xl330", "sts3215", "mx64", "mx106", "xh430"]


@dataclass(frozen=True)
class GearedServo:
    """One kind of servo, with every figure at its output shaft.

    Args:
        voltage: The supply (V).
        gain: The P gain, in the units of the servo's own register.
        duty_scale: The duty for each unit of gain and each radian of error (1/rad).
        torque_constant: Torque for each ampere, and also back-EMF for each rad/s (N m/A).
        resistance: The winding's resistance (Ω).
        armature: The inertia of the rotor and the gears (kg m²).
        dry_friction: Friction without a load (N m).
        load_friction: Further friction, as a share of the motor's torque.
        viscous_friction: Friction for each rad/s (N m s/rad).
        backlash: The whole play of the gears (rad).
        counts: The encoder's steps in one turn.
        delay: The time from sending a target until the servo acts on it (s).
    """

    voltage: float
    gain: float
    duty_scale: float
    torque_constant: float
    resistance: float
    armature: float
    dry_friction: float
    load_friction: float
    viscous_friction: float
    backlash: float
    counts: int = 4096
    delay: float = 0.01

    @property
    def stall_torque(self) -> float:
        """The motor's torque at full duty and at rest, before friction (N m)."""
        return self.torque_constant * self.voltage / self.resistance

    @property
    def stiffness(self) -> float:
        """The motor's torque for each radian of error (N m/rad)."""
        return self.stall_torque * self.gain * self.duty_scale

    @property
    def back_emf(self) -> float:
        """The torque that the motor loses for each rad/s (N m s/rad)."""
        return self.torque_constant**2 / self.resistance

    @property
    def free_speed(self) -> float:
        """The fastest turn without a load (rad/s)."""
        kept = 1 - self.load_friction
        return (kept * self.stall_torque - self.dry_friction) / (
            kept * self.back_emf + self.viscous_friction
        )


_HALF, _THIRD, _QUARTER = (math.radians(1 / parts) for parts in (2, 3, 4))

PRESETS = {
    "xl330": GearedServo(5.0, 400, 0.00288, 0.366, 2.81, 0.0018, 0.0094, 0.27, 0.0054, _HALF),
    "sts3215": GearedServo(7.4, 32, 0.166, 1.21, 2.68, 0.028, 0.052, 0.0, 0.059, _HALF),
    "mx64": GearedServo(12.0, 32, 0.158, 1.63, 3.57, 0.011, 0.102, 0.15, 0.0006, _THIRD),
    "mx106": GearedServo(12.0, 32, 0.158, 2.20, 2.65, 0.025, 0.113, 0.22, 0.012, _THIRD),
    "xh430": GearedServo(12.0, 900, 0.00575, 3.70, 9.23, 0.012, 0.07, 0.28, 0.02, _QUARTER),
}


def geared_servo(name: str, voltage: float = 0.0, gain: float = 0.0) -> GearedServo:
    """Look a servo up.

    Args:
        name: Its name in `PRESETS`.
        voltage: Its supply (V), or 0 for the one that its maker recommends.
        gain: Its P gain, or 0 for the factory's.

    Returns:
        The servo at that voltage and gain.

    Raises:
        InputError: If the name is unknown.
    """
    require_known("servo", name, PRESETS)
    preset = PRESETS[name]
    return replace(preset, voltage=voltage or preset.voltage, gain=gain or preset.gain)

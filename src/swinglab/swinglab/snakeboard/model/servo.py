"""The board's servos, and the limits that follow from them. docs/servos.md has the model."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter
from swinglab.servos.presets import GearedServo, ServoName, geared_servo
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.equations import Constants, direction
from swinglab.snakeboard.model.scale import stroke_time

_MOTOR = ("voltage", "gain", "back_emf", "dry_friction", "load_friction")
_SHORTEST_TIME_CONSTANT = 0.001
"""The simulators cannot follow a motor whose speed settles faster than this (s)."""
_DEFLECTION = 0.12
"""A plan's loads may push a servo this far from where it would be without them (rad)."""
_STEERING_SHARE = 0.5
"""The share of a platform's torque that accelerates it. The rest is for the wheels' friction."""


@dataclass(frozen=True)
class Servo(Parameters):
    """How the three joints fall short of their commands: by default, not at all."""

    lag: float = parameter(0.0, "s", "Time constant with which they follow", at_least=0, at_most=1)
    torque: float = parameter(
        0.0, "N m", "Most that the rotor's motor gives; 0 is no limit", at_least=0
    )
    platform_torque: float = parameter(
        0.0, "N m", "Most that a platform's motor gives; 0 is no limit", at_least=0
    )
    model: ServoName = parameter("none", "", "The geared servo in each joint; none is a stiff one")
    voltage: float = parameter(0.0, "V", "Its supply; 0 is its maker's", at_least=0, at_most=30)
    gain: float = parameter(
        0.0, "", "Its P gain register; 0 is the factory's", at_least=0, at_most=16383
    )
    back_emf: float = parameter(
        0.0, "N m s/rad", "Torque that its motor loses with speed; 0 is the model's", at_least=0
    )
    dry_friction: float = parameter(
        -1.0, "N m", "Its friction without a load; negative is the model's", at_least=-1
    )
    load_friction: float = parameter(
        -1.0,
        "",
        "Further friction, as a share of its motor's torque; negative is the model's",
        at_least=-1,
        at_most=0.9,
    )
    backlash: float = parameter(
        -1.0,
        "rad",
        "Whole play between a servo and its joint; negative is the model's, or none",
        at_least=-1,
        at_most=0.2,
    )
    counts: int = parameter(
        -1,
        "",
        "The encoder's steps in a turn; 0 is exact, and negative is the model's, or exact",
        at_least=-1,
        at_most=2**24,
    )
    delay: float = parameter(
        -1.0,
        "s",
        "Time until a servo acts on a target; negative is the model's, or none",
        at_least=-1,
        at_most=0.2,
    )

    def check(self) -> None:
        """Check that the values describe a servo that can turn.

        Raises:
            InputError: If they do not.
        """
        if (geared := self.geared) is None:
            if given := [name for name in _MOTOR if getattr(self, name) > 0]:
                raise InputError(f"servo.{given[0]} is given, but servo.model is none")
            return
        strongest = min(geared.stall_torque, *self.torques)
        if (1 - geared.load_friction) * strongest <= geared.dry_friction:
            raise InputError(
                f"servo.model {self.model} cannot turn: at {geared.voltage:g} V it gives "
                f"{strongest:.3g} N m, which its own friction takes"
            )
        most = geared.armature / _SHORTEST_TIME_CONSTANT - geared.viscous_friction
        if geared.back_emf > most:
            raise InputError(
                f"servo.back_emf is {self.back_emf:g}, but must be at most {most:.3g} N m s/rad "
                f"for servo.model {self.model}"
            )

    @property
    def geared(self) -> GearedServo | None:
        """The model with the values that are given in place of its own, or None for a stiff one."""
        if self.model == "none":
            return None
        preset = geared_servo(self.model, self.voltage, self.gain)
        names = "dry_friction", "load_friction", "backlash", "counts", "delay"
        given = {name: value for name in names if (value := getattr(self, name)) >= 0}
        if self.back_emf:  # The resistance changes with it, so that the stall torque stays.
            ratio = self.back_emf / preset.back_emf
            given["torque_constant"] = ratio * preset.torque_constant
            given["resistance"] = ratio * preset.resistance
        return dataclasses.replace(preset, **given)

    @property
    def torques(self) -> tuple[float, float, float]:
        """The limits that are set on the front, back and rotor motors, or infinity (N m)."""
        platform = self.platform_torque or math.inf
        return platform, platform, self.torque or math.inf

    @property
    def play(self) -> float:
        """The backlash, as given or as the model has it (rad)."""
        return max((self.geared or self).backlash, 0.0)

    @property
    def encoder_step(self) -> float:
        """The angle of one count, or 0 for an exact encoder (rad)."""
        counts = (self.geared or self).counts
        return math.tau / counts if counts > 0 else 0.0

    @property
    def dead_time(self) -> float:
        """The delay, as given or as the model has it (s)."""
        return max((self.geared or self).delay, 0.0)

    @property
    def trailing_time(self) -> float:
        """How far a joint without a load trails a command that turns steadily (s)."""
        time = self.lag + self.dead_time
        if geared := self.geared:
            viscous = geared.viscous_friction / (1 - geared.load_friction)
            time += (geared.back_emf + viscous) / geared.stiffness
        return time


def usable_limits(limits: Limits, board: Board, servo: Servo) -> Limits:
    """The stated limits, lowered to what the servo can do on this board.

    A geared servo has less torque the faster it turns. The limits are the rectangle of rate and
    torque under that line which makes a stroke quickest.
    """
    if (geared := servo.geared) is None:
        return _lowered(limits, board, limits.rate, servo.torques[2], servo.torques[0])
    # The crossbar recoils, so the motor's own inertia is accelerated more than the rotor's is.
    c, angle = Constants.of(board), limits.platform_angle
    turning = direction(c, (angle, -angle), np.zeros(2))[0][2]
    armature = geared.armature / (1 - c.rotor * turning**2)

    def at_rate(rate: float) -> Limits:
        motor = min(geared.stall_torque - geared.back_emf * rate, _DEFLECTION * geared.stiffness)
        friction = geared.dry_friction + geared.viscous_friction * rate
        platform, _, rotor = (
            (1 - geared.load_friction) * min(motor, most) - friction for most in servo.torques
        )
        torque = rotor * board.rotor_inertia / (board.rotor_inertia + armature)
        return _lowered(limits, board, rate, torque, platform, geared.armature)

    rates = np.minimum(np.linspace(0.05, 0.95, 19) * geared.free_speed, limits.rate)
    return min(map(at_rate, rates.tolist()), key=lambda each: stroke_time(board, each))


def _lowered(
    limits: Limits, board: Board, rate: float, rotor: float, platform: float, armature: float = 0.0
) -> Limits:
    """The limits of motors that give the torques `rotor` and `platform` up to this rate."""
    steering = _STEERING_SHARE * platform / max(board.platform_inertia + armature, 1e-12)
    return dataclasses.replace(
        limits,
        rate=max(rate, 0.01),
        torque=max(min(limits.torque, rotor), 1e-6),
        platform_acceleration=max(min(limits.platform_acceleration, steering), 0.01),
    )

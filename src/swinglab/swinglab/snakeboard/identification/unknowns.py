"""What the fit may change of a board, and how wrong each stated value may be."""

from collections.abc import Sequence

from swinglab.fitting.problem import Unknown
from swinglab.snakeboard.model.board import MAX_ZERO, STAMP_OFFSETS
from swinglab.snakeboard.settings import ControlParameters

MODEL = ("board.", "servo.", "offsets.", "joints")
"""The beginnings of the names of the parameters that describe a board."""
TRACK = "half track"
"""The distance from a platform's pivot to each wheel. It is fitted, but is not a parameter."""
_MOST_DELAY, _MOST_BACKLASH = 0.2, 0.2

# Against MuJoCo, some fits are off by about as much in every stretch of a log. No scatter shows
# such a bias, so it is added to their σ.
_BACKLASH_BIAS, _TIMING_BIAS, _GEARED_TIMING_BIAS = 0.005, 0.0003, 0.001
_GEAR_BIAS = 0.05
"""A geared servo's values take on this share of error from the stated mass and from the wheels."""


def slope_names(log: str) -> tuple[str, str]:
    """Each log may have its own frame and floor, and so has its own rise along x and along y."""
    return f"slope along x in {log}", f"slope along y in {log}"


def of_chassis(stated: ControlParameters, logs: Sequence[str]) -> list[Unknown]:
    """The mass is not among them, since motion shows only the inertias' ratios to it."""
    board, offsets = stated.board, stated.offsets
    length, area = board.half_length, "kg m^2"

    def inertia(name: str) -> Unknown:
        value = getattr(board, name)
        spread = max(value / 2, board.inertia / 2000)
        return Unknown(f"board.{name}", value, spread, value / 20, 10 * board.inertia, area)

    return [
        Unknown("board.half_length", length, length / 5, length / 3, 3 * length, "m"),
        *map(inertia, ("rotor_inertia", "body_inertia", "platform_inertia")),
        *(
            Unknown(f"offsets.{name}", getattr(offsets, name), 0.04, -MAX_ZERO, MAX_ZERO, "rad")
            for name in ("front", "back")
        ),
        Unknown("offsets.stamp", offsets.stamp, 0.1, *STAMP_OFFSETS, "s"),
        Unknown(
            "servo.backlash",
            stated.servo.play,
            0.02,
            0.0,
            _MOST_BACKLASH,
            "rad",
            _BACKLASH_BIAS,
            0.01,
        ),
        Unknown(TRACK, 0.4 * length, 0.2 * length, 0.0, 2 * length, "m"),
        Unknown("ground.friction", 0.0, 0.03, 0.0, 0.5, start=0.01),
        *(Unknown(name, 0.0, 0.03, -0.3, 0.3, "rad") for log in logs for name in slope_names(log)),
    ]


def of_servos(stated: ControlParameters) -> list[Unknown]:
    """The supply stands for a geared servo's strength, since its gain is a register."""
    servo, geared = stated.servo, stated.servo.geared
    bias = _GEARED_TIMING_BIAS if geared else _TIMING_BIAS
    timing = [
        Unknown("servo.delay", servo.dead_time, 0.04, 0.0, _MOST_DELAY, "s", bias),
        Unknown("servo.lag", servo.lag, 0.04, 0.0, 1.0, "s", bias, max(servo.lag, 0.01)),
    ]
    if geared is None:
        return timing

    def of_motor(name: str, unit: str, most: float) -> Unknown:
        value = getattr(geared, name)
        return Unknown(f"servo.{name}", value, value / 5, value / 4, most, unit, _GEAR_BIAS * value)

    dry, stall = geared.dry_friction + 1e-3, geared.stall_torque
    return [
        *timing,
        of_motor("voltage", "V", 30.0),
        of_motor("back_emf", "N m s/rad", 4 * geared.back_emf),
        Unknown(
            "servo.dry_friction", geared.dry_friction, dry / 2, 0, stall, "N m", _GEAR_BIAS * dry
        ),
        Unknown("servo.load_friction", geared.load_friction, 0.1, 0.0, 0.9, "", _GEAR_BIAS / 3),
    ]

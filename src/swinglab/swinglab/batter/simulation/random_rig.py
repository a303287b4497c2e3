"""Simulated rigs that differ at random from what was stated."""

import dataclasses
import math

import numpy as np
from numpy.random import Generator

from swinglab.arrays import Array
from swinglab.batter.model.constants import ERROR_NAMES, deviations, error_vector, errors_by_name
from swinglab.batter.model.rig import JOINTS, Belts, Rig, RigErrors, Tolerances
from swinglab.batter.settings import SimulationParameters, SimulatorSettings

_LEAST_ERROR = -0.95
"""No torque or friction is drawn with less than a twentieth of its stated value."""
_LEAST_MASS_ERROR = -0.6
_MASS_ERROR, _LENGTH_ERROR, _FRICTION_ERROR = 0.05, 0.01, 0.3
"""σ, as shares."""
_LAG_ERROR = 0.001
"""σ, in s."""
_WORN_BELTS, _WORN_BALLS = Belts(math.radians(1), math.radians(1)), 0.02
"""The second is the σ of the restitution from ball to ball."""
_DRIFTS = {"torque": 0.1, "damping": 0.3, "dry_friction": 0.3}
"""The largest change over a lesson, as a share."""


def random_errors(
    errors: RigErrors,
    tolerances: Tolerances,
    rng: Generator,
    unmodelled: bool = False,
    scale: float = 1.0,
) -> RigErrors:
    """`errors` plus random ones, times `scale`. `unmodelled` adds two that shots never teach."""
    sigmas = deviations(tolerances)
    if unmodelled:
        sigmas[ERROR_NAMES == "dry_friction"] = _FRICTION_ERROR
        sigmas[ERROR_NAMES == "current_lag"] = _LAG_ERROR
    drawn = error_vector(errors) + scale * sigmas * rng.standard_normal(len(sigmas))
    return RigErrors(**errors_by_name(np.maximum(drawn, _LEAST_ERROR)))


def with_seeded_errors(settings: SimulatorSettings) -> SimulatorSettings:
    """With those of its `error_seed` added."""
    if not settings.error_seed:
        return settings
    rng = np.random.default_rng(settings.error_seed)
    return dataclasses.replace(settings, errors=random_errors(settings.errors, Tolerances(), rng))


def worn(rig: SimulationParameters) -> SimulationParameters:
    """With belts that give way, and balls that differ."""
    noise = dataclasses.replace(rig.noise, restitution=_WORN_BALLS)
    return dataclasses.replace(rig, belts=_WORN_BELTS, noise=noise)


def random_drift(errors: Array, rng: Generator) -> Array:
    """What a lesson adds to an error vector, as each motor warms or its friction changes."""
    most = np.array([_DRIFTS.get(name, 0.0) for name in ERROR_NAMES])
    return np.asarray((1 + errors) * most * rng.uniform(-1, 1, len(errors)))


def misbuilt(rig: Rig, rng: Generator, scale: float = 1.0) -> Rig:
    """With other masses and lengths. `scale` multiplies their errors."""

    def factor(sigma: float) -> float:
        return 1 + max(rng.normal(0, scale * sigma), _LEAST_MASS_ERROR)

    changes = {"ball.mass": rig.ball.mass * factor(_MASS_ERROR)}
    for name, link in zip(JOINTS, rig.links, strict=True):
        heavier, longer = factor(_MASS_ERROR), factor(_LENGTH_ERROR)
        changes |= {
            f"{name}.mass": link.mass * heavier,
            f"{name}.length": link.length * longer,
            f"{name}.centre_of_mass": link.centre_of_mass * longer,
            f"{name}.inertia": link.inertia * heavier * longer**2,
        }
    return rig.updated(changes)

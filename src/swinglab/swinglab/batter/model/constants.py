"""A rig's physical constants, errors included, as the records that the physics reads.

Errors travel as vectors here: the numbers of `RigErrors`, in the order of its fields.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.batter.model.rig import Noise, Rig, RigErrors, Tolerances

Constants = Any
"""A NumPy record, or an array of them. Names ending in 1 are the shoulder's, in 2 the elbow's."""

ERROR_NAMES = np.array(
    [name for name, spec in RigErrors.specs().items() for _ in range(spec.length or 1)]
)
"""The field of `RigErrors` that each place of an error vector belongs to."""

ERROR_ROWS = [
    f"{name}[{index}]" if spec.length else name
    for name, spec in RigErrors.specs().items()
    for index in range(spec.length or 1)
]
"""A name of its own for each place."""

GRAVITY = 9.81
LEAST_FRICTION = 1e-4
"""A friction's error is a share of at least this, so that one stated as 0 can be corrected."""
_LEAST_LAG = 1e-4


def error_vector(errors: RigErrors) -> Array:
    return np.hstack(list(errors.flat().values()))


def errors_by_name(vector: Array) -> dict[str, Any]:
    """A vector as the fields of `RigErrors`: numbers and lists of two."""
    return {name: vector[name == ERROR_NAMES].squeeze().tolist() for name in RigErrors.specs()}


def deviations(scatter: Tolerances | Noise) -> Array:
    """The standard deviation of each place of an error vector."""
    return np.array([getattr(scatter, name, 0.0) for name in ERROR_NAMES])


def _friction(stated: float, share: Array) -> Array:
    return np.maximum(stated + share * max(stated, LEAST_FRICTION), 0)


def build_constants(rig: Rig, errors: ArrayLike = 0.0) -> Constants:
    """One record for one error vector, or an array of records for one vector a row."""
    vectors = np.zeros(len(ERROR_NAMES)) + np.asarray(errors)
    error = {name: vectors[..., name == ERROR_NAMES].T for name in dict.fromkeys(ERROR_NAMES)}
    ball = rig.ball
    to_beam = rig.beam_drop + error["beam_drop"][0] + error["drop_point"][1]  # the beam stays put
    values = {
        "shoulder_y": rig.shoulder_height,
        "drop_x": rig.drop_point[0] + error["drop_point"][0],
        "drop_y": rig.drop_point[1] + error["drop_point"][1],
        "lag": np.maximum(rig.current_lag + error["current_lag"][0], _LEAST_LAG),
        "release_delay": rig.release_delay + error["release_delay"][0],
        "beam_time": np.sqrt(2 * np.maximum(to_beam, 0) / GRAVITY),
        "ball_mass": ball.mass,
        "ball_radius": ball.radius,
        "ball_inertia_ratio": ball.inertia_ratio,
        "restitution": np.clip(ball.restitution + error["restitution"][0], 0.05, 0.99),
        "friction": ball.friction,
        "grip": np.clip(1 + error["grip"][0], 0, 2),
        "contact_time": ball.contact_time,
        "drag": rig.air_density * ball.drag_coefficient * math.pi * ball.radius**2 / 2 / ball.mass,
    }
    for joint, link in enumerate(rig.links):
        own = {
            "length": link.length,
            "radius": link.thickness / 2,
            "mass": link.mass,
            "centre": link.mass_distance,
            "inertia": link.central_inertia,
            "rotor": link.rotor_inertia * link.belt_ratio**2,
            "gain": link.torque_per_amp * (1 + error["torque"][joint]),
            "limit": link.current_limit,
            "viscous": _friction(link.viscous_friction, error["damping"][joint]),
            "dry": _friction(link.dry_friction, error["dry_friction"][joint]),
            "zero": error["zeros"][joint],
            "push": 0.0,  # a torque from outside
        }
        values |= {f"{name}{joint + 1}": value for name, value in own.items()}
    models = np.empty(vectors.shape[:-1], np.dtype([(name, np.float64) for name in values]))
    for name, value in values.items():
        models[name] = value
    return models.view(np.recarray)[()]

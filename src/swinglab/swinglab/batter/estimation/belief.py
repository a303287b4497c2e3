"""What is known of a rig's errors: a Gaussian over the error vector."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from swinglab.arrays import Array
from swinglab.batter.model.constants import ERROR_NAMES, deviations
from swinglab.batter.model.rig import Tolerances
from swinglab.batter.settings import BatterParameters, Trigger
from swinglab.errors import InputError

SIGMA_POINTS = hadamard(16)[:, 1 : len(ERROR_NAMES) + 1].astype(np.float64)
"""Sixteen points with a standard normal's mean and covariance."""
_CHANGED = 4.0
"""An error that is found so many standard deviations from its estimate has changed."""


@dataclass(frozen=True, eq=False)
class Belief:
    mean: Array
    covariance: Array

    def __post_init__(self) -> None:
        size = len(ERROR_NAMES)
        if self.mean.shape != (size,) or self.covariance.shape != (size, size):
            raise InputError(f"a rig has {size} errors, and their covariance as many rows")
        if not np.isfinite(self.covariance).all() or np.linalg.eigvalsh(self.covariance)[0] < -1e-9:
            raise InputError("the covariance must be finite and positive semi-definite")

    @classmethod
    def of_new_rig(cls, tolerances: Tolerances) -> "Belief":
        return cls(np.zeros(len(ERROR_NAMES)), np.diag(deviations(tolerances) ** 2))

    @property
    def deviations(self) -> Array:
        return np.sqrt(np.abs(np.diag(self.covariance)))

    def widened(self, deviations: Array) -> "Belief":
        """With independent errors of these standard deviations added."""
        return Belief(self.mean, self.covariance + np.diag(deviations**2))

    def forgetting(self, name: str, tolerances: Tolerances) -> "Belief":
        """With one error as unknown as a new rig's."""
        kept = name != ERROR_NAMES
        rest = Belief(self.mean * kept, self.covariance * np.outer(kept, kept))
        return rest.widened(deviations(tolerances) * ~kept)

    def replacing(self, places: NDArray[np.bool_], new: "Belief") -> "Belief":
        """With the errors at `places` as `new` has them, and all that is known of the others.

        Shots teach sums of errors, such as that a weak motor makes up for a late gate. The others
        therefore follow the replaced ones along their covariance (Jeffrey's rule), unless those are
        so far from what was believed that the rig must have been changed.
        """
        old = self.covariance[np.ix_(places, places)]
        fitted = new.covariance[np.ix_(places, places)]
        shift = (new.mean - self.mean)[places]
        inverse = np.linalg.pinv(old, hermitian=True)
        follow = self.covariance[:, places] @ inverse
        sigmas = np.sqrt(np.diag(old + fitted))
        if (abs(shift) > _CHANGED * sigmas)[np.diag(old) > 0].any():
            follow[:] = 0
        follow[places] = np.eye(len(shift))
        rest = np.eye(len(places))
        rest[:, places] -= follow
        covariance = rest @ self.covariance @ rest.T + follow @ fitted @ follow.T
        return Belief(self.mean + follow @ shift, covariance)

    def at(self, scores: Array) -> Array:
        """The error vectors that rows of standard normal `scores` stand for."""
        scale = np.maximum(self.deviations, 1e-12)
        values, vectors = np.linalg.eigh(self.covariance / np.outer(scale, scale))
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        return self.mean + scores @ root * scale


def shot_deviations(parameters: BatterParameters, timing: Trigger) -> Array:
    """What changes from shot to shot, as standard deviations of the error vector."""
    noise = parameters.noise
    sigmas = deviations(noise)
    if timing == "computer":
        servo_wait = parameters.rig.servo_frame / math.sqrt(12)
        delays = noise.release_delay, servo_wait, noise.usb_delay, noise.usb_delay
        sigmas[ERROR_NAMES == "release_delay"] = math.hypot(*delays)
    return sigmas

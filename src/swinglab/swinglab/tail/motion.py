"""The record of a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model import Tail

Points = NDArray[np.complex128]

_MAX_TURN_PER_STEP = 1.0


class DivergedError(InfeasibleError):
    """The integration step is too long for this tail."""


@dataclass(frozen=True, eq=False)
class Motion:
    """How a tail moved. Arrays are indexed by sample, then joint, and in a batch then by rollout.

    Places and velocities in the plane are complex numbers, x + iy.
    """

    tail: Tail
    step: float
    times: Array
    angles: Array
    rates: Array
    torques: Array
    branch: Points | None = None
    branch_velocity: Points | None = None

    @cached_property
    def points(self) -> Points:
        """The base, each further joint and the tip."""
        return self.tail.points(self.angles, axis=1)

    @property
    def tip(self) -> Points:
        return self.points[:, -1]

    @property
    def tip_velocity(self) -> Points:
        return 1j * (self.rates * (self.points[:, -1:] - self.points[:, :-1])).sum(axis=1)

    @property
    def diverged(self) -> NDArray[np.bool_]:
        """Whether a joint ever turned further in one step than the integrator can follow."""
        fastest = np.maximum(self.rates.max(axis=(0, 1)), -self.rates.min(axis=(0, 1)))
        return np.asarray(~(fastest * self.step < _MAX_TURN_PER_STEP))

    def require_stable(self) -> "Motion":
        if self.diverged.any():
            raise DivergedError(
                f"the simulation diverged: a joint turned more than {_MAX_TURN_PER_STEP:g} rad in "
                f"one step of {self.step:g} s; use a smaller step, or more damping or armature"
            )
        return self

    def since(self, time: float) -> slice:
        """The samples from `time` on."""
        return slice(min(int(np.searchsorted(self.times, time - 1e-9)), len(self.times) - 1), None)

    def pick(self, rollout: int) -> "Motion":
        """One motion of a batch."""
        return replace(self, **{name: getattr(self, name)[..., rollout] for name in self._arrays})

    def thinned(self, most: int) -> "Motion":
        """The same motion in no more than `most` samples, with the first and the last."""
        kept = np.linspace(0, len(self.times) - 1, min(most, len(self.times))).round().astype(int)
        return replace(
            self, **{name: getattr(self, name)[kept] for name in ("times", *self._arrays)}
        )

    @staticmethod
    def joined(pieces: "Sequence[Motion]") -> "Motion":
        """Pieces with a sample at every step, each of which starts where the one before ended."""
        first = pieces[0]
        arrays: dict[str, Any] = {
            name: np.concatenate(
                [getattr(first, name)[:1], *(getattr(p, name)[1:] for p in pieces)]
            )
            for name in first._arrays
        }
        return replace(
            first, times=np.arange(len(arrays["angles"]), dtype=float) * first.step, **arrays
        )

    @property
    def _arrays(self) -> list[str]:
        names = ("angles", "rates", "torques", "branch", "branch_velocity")
        return [name for name in names if getattr(self, name) is not None]

"""The record of a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail, as_complex, link_frames

Points = NDArray[Any]
"""Places as x + iy or, for a spatial tail, with an axis for x, y, z."""

OBSTACLE_NAMES = ("x", "y", "z", "vx", "vy", "vz")
BASE_NAMES = (*OBSTACLE_NAMES, "wx", "wy", "wz", "qw", "qx", "qy", "qz")

_MAX_TURN_PER_STEP = 1.0


class DivergedError(InfeasibleError):
    """The integration step is too long for this tail."""


@dataclass(frozen=True, eq=False)
class Motion:
    """The record of a tail's simulation.

    Arrays are indexed by sample, then joint, and in a batch then by rollout. A planar tail's places
    and velocities are complex numbers, x + iy. A spatial tail's have an index for x, y and z, just
    before the rollout's.

    Args:
        tail: The tail that moved.
        step: The integration step (s).
        times: The time of each sample (s).
        angles: The joints' angles (rad).
        rates: Their rates (rad/s).
        torques: The motors' torques (N m).
        scene: What stood around the tail.
        obstacles: For each of its obstacles, six numbers: the centre (m) and its velocity (m/s).
        base: If the base carries a body, 13 numbers: its place (m), velocity (m/s) and angular
            velocity (rad/s), and its rotation as a quaternion w, x, y, z.
        winches: If the tail has tendons, each winch's angle (rad).
        tensions: Likewise each cable's tension at its winch (N).
    """

    tail: Tail
    step: float
    times: Array
    angles: Array
    rates: Array
    torques: Array
    scene: Scene = Scene()
    obstacles: Array | None = None
    base: Array | None = None
    winches: Array | None = None
    tensions: Array | None = None

    @cached_property
    def places(self) -> Array:
        """The base, each further joint and the tip, always as x, y, z (m)."""
        places = self.tail.places(self.angles, axis=1)
        return places if self.base is None else self.base[:, None, :3] + self._in_world(places)

    @cached_property
    def points(self) -> Points:
        """The places of the base, each further joint and the tip (m)."""
        return self.places if self.tail.spatial else as_complex(self.places, 2)

    @cached_property
    def guides(self) -> list[Array]:
        """For each tendon, its guides from the base's on, by sample and guide, as x, y, z (m)."""
        by_rollout = self.tail.cables.guides(np.moveaxis(self.angles, 1, -1))
        guides = [np.moveaxis(each, (-2, -1), (1, 2)) for each in by_rollout]
        if self.base is None:
            return guides
        return [self.base[:, None, :3] + self._in_world(each) for each in guides]

    @property
    def tip(self) -> Points:
        """The place of the tip (m)."""
        return self.points[:, -1]

    @property
    def tip_velocity(self) -> Points:
        """The velocity of the tip (m/s)."""
        angles, rates = (np.moveaxis(each, 1, 0) for each in (self.angles, self.rates))
        spin, velocity = np.zeros((2, 3, *angles.shape[1:]))
        for i, (direction, axes) in enumerate(link_frames(self.tail, angles)):
            for j, axis in enumerate(axes, i * len(axes)):
                spin += rates[j] * axis
            velocity += self.tail.lengths[i] * np.cross(spin, direction, axis=0)
        velocity = np.moveaxis(velocity, 0, 1)
        if (base := self.base) is not None:
            swing = np.cross(base[:, 6:9], self.places[:, -1] - base[:, :3], axis=1)
            velocity = base[:, 3:6] + swing + self._in_world(velocity[:, None])[:, 0]
        return velocity if self.tail.spatial else as_complex(velocity, 1)

    def _in_world(self, vectors: Array) -> Array:
        """Turn vectors, by sample and point, from the body's axes into the world's."""
        assert self.base is not None
        w, xyz = self.base[:, None, 9:10], self.base[:, None, 10:]
        twice = 2 * np.cross(xyz, vectors, axis=2)
        return np.asarray(vectors + w * twice + np.cross(xyz, twice, axis=2))

    @property
    def batch(self) -> "Motion":
        """This motion if it is a batch, and otherwise a batch of one."""
        return self if self.angles.ndim == 3 else self._batch_of_one

    @cached_property
    def _batch_of_one(self) -> "Motion":
        return replace(self, **{name: getattr(self, name)[..., None] for name in self._arrays})

    @property
    def diverged(self) -> NDArray[np.bool_]:
        """Whether a joint ever turned further in one step than the integrator can follow."""
        fastest = abs(self.rates).max(axis=(0, 1))
        return np.asarray(~(fastest * self.step < _MAX_TURN_PER_STEP))

    def require_stable(self) -> "Motion":
        """Check that the integration did not diverge.

        Returns:
            This motion.

        Raises:
            InfeasibleError: If it did.
        """
        if self.diverged.any():
            raise DivergedError(
                f"the simulation diverged: a joint turned more than {_MAX_TURN_PER_STEP:g} rad in "
                f"one step of {self.step:g} s; use a smaller step, or more damping or armature"
            )
        return self

    def columns(self) -> dict[str, Array]:
        """Lay the motion out as a table, as for `pandas.DataFrame`.

        Returns:
            The time `t`, each joint's angle, rate and torque, each winch's angle and tension, and
            the places of the tip, the obstacles and the body, by name. A batch adds `rollout`,
            which varies fastest.
        """
        batch, names = self.batch, self.tail.joint_names
        times, rollouts = np.meshgrid(self.times, range(batch.angles.shape[2]), indexing="ij")
        columns = {"t": times, "rollout": rollouts} if batch is self else {"t": times}
        joints = {"": batch.angles, "_rate": batch.rates, "_torque": batch.torques}
        for suffix, values in joints.items():
            columns |= {name + suffix: values[:, j] for j, name in enumerate(names)}
        winches = self.tail.input_names[self.tail.dof :]
        for suffix, pulled in {"": batch.winches, "_tension": batch.tensions}.items():
            if pulled is not None:
                columns |= {name + suffix: pulled[:, t] for t, name in enumerate(winches)}
        things = {"tip": batch.places[:, -1]}
        if batch.obstacles is not None:
            for number, values in enumerate(batch.obstacles.swapaxes(0, 1), 1):
                things[f"obstacle_{number}"] = values
        if batch.base is not None:
            things["body"] = batch.base
        for name, values in things.items():
            columns |= {f"{name}_{'xyz'[i]}": values[:, i] for i in range(self.tail.axes + 1)}
        return {name: values.ravel() for name, values in columns.items()}

    def since(self, time: float) -> slice:
        """Select the end of the motion.

        Args:
            time: Where the selection starts (s).

        Returns:
            The slice of the samples from then on.
        """
        return slice(min(int(np.searchsorted(self.times, time - 1e-9)), len(self.times) - 1), None)

    def pick(self, rollout: int) -> "Motion":
        """Take one motion out of a batch.

        Args:
            rollout: Its index.

        Returns:
            That motion.
        """
        return replace(self, **{name: getattr(self, name)[..., rollout] for name in self._arrays})

    def thinned(self, most: int) -> "Motion":
        """Drop samples evenly, but keep the first and the last.

        Args:
            most: How many to keep.

        Returns:
            The shorter record.
        """
        kept = np.linspace(0, len(self.times) - 1, min(most, len(self.times))).round().astype(int)
        return replace(
            self, **{name: getattr(self, name)[kept] for name in ("times", *self._arrays)}
        )

    @staticmethod
    def joined(pieces: "Sequence[Motion]") -> "Motion":
        """Join motions end to end.

        Args:
            pieces: Motions with a sample at every step, each starting where the one before ended.

        Returns:
            The whole motion, from time 0.
        """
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
        names = ("angles", "rates", "torques", "obstacles", "base", "winches", "tensions")
        return [name for name in names if getattr(self, name) is not None]


def recorded(
    tail: Tail,
    scene: Scene,
    step: float,
    times: Array,
    joints: Sequence[Array],
    base: Array,
    obstacles: Array,
    tendons: Sequence[Array] = (),
) -> Motion:
    """A motion from an engine's arrays, which are empty for what the tail or the scene lacks."""
    angles, rates, torques = joints
    moving = obstacles if scene.obstacles else None, base if scene.body_mass else None
    return Motion(tail, step, times, angles, rates, torques, scene, *moving, *tendons)

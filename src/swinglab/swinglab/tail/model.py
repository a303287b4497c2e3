"""What a tail is made of, and where its joints lie.

The tail moves in a plane: x is forward, y is up and the base is at the origin. Joint angles are
relative, and a tail with all of them at zero points along `mount_angle`.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter

Model = Literal["full", "diagonal"]

MAX_LINKS = 1000


@dataclass(frozen=True)
class Tail(Parameters):
    """A chain of thin uniform rods with a motor at each joint.

    Damping, armature and gains are given per N m of a joint's torque limit, so that they follow
    the size of its motor however many links there are.
    """

    lengths: tuple[float, ...] = parameter(
        (0.3, 0.3, 0.3, 0.2, 0.2, 0.1), "m", "Link lengths, from the base", above=0, at_most=100
    )
    torque_limits: tuple[float, ...] = parameter(
        (2.0, 1.5, 1.0, 0.6, 0.4, 0.2), "N m", "Each motor's largest torque", above=0, at_most=1e6
    )
    density: float = parameter(0.1, "kg/m", "Mass per length of link", above=0, at_most=1e4)
    link_radius: float = parameter(0.01, "m", "Radius of a link, for contact", above=0, at_most=1)
    payload: float = parameter(0.0, "kg", "Point mass at the tip", at_least=0, at_most=1e4)
    mount_angle: float = parameter(
        0.0, "rad", "Direction of the first link at a joint angle of zero", at_least=-7, at_most=7
    )
    plane: Literal["vertical", "horizontal"] = parameter(
        "vertical", "", "The plane of motion; in a horizontal one gravity does no work"
    )
    gravity: float = parameter(9.81, "m/s²", "Acceleration of gravity", at_least=0, at_most=1000)
    damping: float = parameter(0.05, "s/rad", "Joint damping over torque limit", at_least=0)
    armature: float = parameter(0.002, "s²/rad", "Motor inertia over torque limit", at_least=0)
    kp: float = parameter(4.0, "1/rad", "The servo's stiffness over torque limit", above=0)
    kd: float = parameter(0.5, "s/rad", "The servo's damping over torque limit", at_least=0)
    joint_limit: float = parameter(
        2.3, "rad", "Travel to either side of each joint but the first", above=0, at_most=3.14
    )
    limit_stiffness: float = parameter(
        50.0, "1/rad", "Stiffness of the end stops over torque limit", at_least=0
    )
    contact_stiffness: float = parameter(
        5000.0, "N/m", "Normal stiffness of a contact; tangentially half of it", above=0
    )
    contact_damping: float = parameter(
        5.0, "N s/m", "Normal damping of a contact; tangentially half of it", at_least=0
    )
    friction: float = parameter(0.8, "", "Coefficient of friction on the branch", at_least=0)
    step: float = parameter(
        0.002, "s", "Integration step; half of it with a branch", at_least=1e-6, at_most=0.1
    )

    def check(self) -> None:
        if not 1 <= self.size <= MAX_LINKS:
            raise InputError(f"lengths has {self.size} links, but the limit is 1 to {MAX_LINKS}")
        self.per_joint("torque_limits", self.torque_limits)

    @property
    def size(self) -> int:
        """The number of links, and of joints."""
        return len(self.lengths)

    @property
    def length(self) -> float:
        return math.fsum(self.lengths)

    @property
    def plane_gravity(self) -> float:
        """The part of gravity that acts along -y."""
        return self.gravity if self.plane == "vertical" else 0.0

    @property
    def hanging(self) -> Array:
        """The joint angles of a tail that points straight along -y."""
        angles = np.zeros(self.size)
        angles[0] = math.remainder(-math.pi / 2 - self.mount_angle, math.tau)
        return angles

    @cached_property
    def links(self) -> np.recarray:
        """One record for each link and its joint, in SI units and with the payload included.

        `moment` and `inertia` are the first and second moments of mass about the link's pivot.
        """
        length, torque = np.array(self.lengths), np.array(self.torque_limits)
        rod, tip = self.density * length, self.payload * (np.arange(self.size) == self.size - 1)
        columns = {
            "length": length,
            "mass": rod + tip,
            "moment": (rod / 2 + tip) * length,
            "inertia": (rod / 3 + tip) * length**2,
            "torque": torque,
            "limit": np.where(np.arange(self.size) > 0, self.joint_limit, np.inf),
        }
        for name in ("damping", "armature", "kp", "kd", "limit_stiffness"):
            columns[name] = getattr(self, name) * torque
        return np.rec.fromarrays(list(columns.values()), [(name, np.float64) for name in columns])

    def per_joint(self, name: str, values: ArrayLike) -> Array:
        """`values` as an array, if they are one finite number for each joint."""
        array = np.array(values, dtype=np.float64)
        if array.shape != (self.size,) or not np.isfinite(array).all():
            raise InputError(
                f"{name} is {array.tolist()}, but must be {self.size} finite numbers, "
                "one for each link"
            )
        return array

    def points(self, angles: ArrayLike, axis: int = 0) -> NDArray[np.complex128]:
        """The base, each further joint and the tip as x + iy. Joints lie along `axis`."""
        by_joint = np.moveaxis(np.asarray(angles, dtype=np.float64), axis, 0)
        points = np.zeros((self.size + 1, *by_joint.shape[1:]), dtype=np.complex128)
        direction = np.full(by_joint.shape[1:], self.mount_angle)
        for index, length in enumerate(self.lengths):
            direction += by_joint[index]
            points.real[index + 1] = points.real[index] + length * np.cos(direction)
            points.imag[index + 1] = points.imag[index] + length * np.sin(direction)
        return np.moveaxis(points, 0, axis)

    def holding_torques(self, angles: ArrayLike) -> Array:
        """The motor torques that balance gravity in a pose."""
        links = self.links
        mass_beyond = np.cumsum(links.mass[::-1])[::-1] - links.mass
        moments = (links.moment / links.length + mass_beyond) * np.diff(self.points(angles).real)
        return self.plane_gravity * np.cumsum(moments[::-1])[::-1]

    def holding_targets(self, angles: ArrayLike) -> Array:
        """The servo targets under which the tail sags into a pose and stays there."""
        return np.asarray(angles) + self.holding_torques(angles) / self.links.kp

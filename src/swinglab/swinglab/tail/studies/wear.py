"""The flaws of a worn tail, which the trial hides from the controller."""

import math
from dataclasses import dataclass, replace

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import Scale
from swinglab.tail.planning.grips import Grip


@dataclass(frozen=True)
class Wear:
    """Each flaw is drawn for each link or joint on its own, and adds to what a servo has anyway.

    Args:
        mass: The largest error of a link's mass, as a share.
        length: The largest error of its length, as a share.
        gain: The largest error of a servo's gain, as a share.
        dry_friction: The least and the most dry friction, over the torque limit.
        backlash: The play of each joint (rad).
        counts: The encoders' steps in a turn.
        branch_offset: How far a branch is from where it is said to be (m).
        spring: With tendons, the largest error of a joint's spring, as a share.
        cable_offset: That of a cable's offset from the links' axes, as a share.
        winch_zero: That of a winch's zero, as its cable's length over the tail's.
        passive_friction: The least and the most bend of a spring that dry friction holds (rad).
    """

    mass: float = 0.2
    length: float = 0.005
    gain: float = 0.3
    dry_friction: tuple[float, float] = (0.05, 0.1)
    backlash: float = math.radians(0.5)
    counts: int = 4096
    branch_offset: float = 0.01
    spring: float = 0.15
    cable_offset: float = 0.05
    winch_zero: float = 0.0025
    passive_friction: tuple[float, float] = (0.002, 0.01)

    def with_tendons(self, tail: Tail) -> str:
        """Describe the flaws of a tail with tendons."""
        least, most = self.passive_friction
        return (
            f"each link's mass ±{self.mass:.0%}, length ±{self.length:.1%} and spring "
            f"±{self.spring:.0%}, each cable's offset ±{self.cable_offset:.0%}, each winch's zero "
            f"±{1000 * self.winch_zero * tail.length:.2g} mm of cable, dry friction that holds a "
            f"spring at {least:g} to {most:g} rad, {self.counts} counts, and a branch "
            f"{1000 * branch_offset(tail):.2g} mm out of place"
        )

    def __str__(self) -> str:
        least, most = self.dry_friction
        return (
            f"each link's mass ±{self.mass:.0%} and length ±{self.length:.1%}, each gain "
            f"±{self.gain:.0%}, dry friction of {least:.0%} to {most:.0%}, "
            f"{math.degrees(self.backlash):g}° of backlash, {self.counts} counts, and a branch "
            f"{100 * self.branch_offset:g} cm out of place"
        )


WEAR = Wear()


def worn_tail(tail: Tail, random: np.random.Generator) -> Tail:
    """Draw a true tail for one that is stated so."""
    links = tail.links

    def factors(most: float) -> Array:
        return 1 + random.uniform(-most, most, tail.size)

    rods = np.array(tail.masses or tail.density * links.length)
    friction = random.uniform(*WEAR.dry_friction, tail.size) * links.torque
    worn = replace(
        tail,
        masses=tuple(rods * factors(WEAR.mass)),
        lengths=tuple(links.length * factors(WEAR.length)),
        stiffnesses=tuple(links.kp * factors(WEAR.gain)),
        dry_frictions=tuple(links.dry + friction),
        backlashes=tuple(links.backlash + WEAR.backlash),
        counts=WEAR.counts,
    )
    if not (tendons := tail.tendons).count:
        return worn
    y, z = 1 + random.uniform(-WEAR.cable_offset, WEAR.cable_offset, (2, tendons.count))
    sticking = random.uniform(*WEAR.passive_friction, tail.size) * links.spring
    return replace(
        worn,
        springs=tuple(links.spring * factors(WEAR.spring)),
        dry_frictions=tuple(worn.links.dry + sticking),
        tendons=replace(tendons, y=tuple(y * tendons.y), z=tuple(z * (tendons.z or 0.0))),
    )


def winch_zeros(tail: Tail, random: np.random.Generator) -> Array:
    """Draw the angles at which a worn tail's winches read 0 (rad)."""
    most = WEAR.winch_zero * tail.length / tail.tendons.spool_radius
    return random.uniform(-most, most, tail.tendons.count)


def branch_offset(tail: Tail) -> float:
    """How far a branch is out of place (m). A tendon tail's is sized to it, as its tasks are."""
    return WEAR.branch_offset * (Scale.of(tail).length if tail.tendons.count else 1.0)


def misplaced(task: Grip, tail: Tail, random: np.random.Generator) -> Grip:
    """Move a task's branch in any direction that is square to it, and clear of the hanging tail."""
    for _ in range(100):
        direction = np.cross(task.branch.direction, random.standard_normal(3))
        place = task.point + branch_offset(tail) * direction / np.linalg.norm(direction)
        moved = task.updated({"target": place[: tail.axes + 1]})
        if moved.gaps(tail, tail.hanging).min() > 0:
            break
    return moved

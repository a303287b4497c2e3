"""The geometry and the forces of a tail's tendons, written to be read.

`kernel/tendons.py` is the fast form, and is tested against this.

A span is the straight piece of a cable from one guide to the next. Span i crosses joint i alone,
so its length depends on that joint's angles alone, and its tension turns only that joint.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy  # whose slow parts load on first use
from numpy.typing import ArrayLike

from swinglab.arrays import Array

if TYPE_CHECKING:
    from swinglab.tail.model.tail import Tail

TINY = 1e-30
"""Keeps a division finite where two guides meet, or a cable is still."""
_SHARP_BEND = 1.0  # rad, at which a cable's lever is near its longest
_LEAST_TENSION_WEIGHT = 1e-6


class Cables:
    """The tendons of a tail, as `Tail.cables` gives them.

    Joint angles lie along the last axis of `angles`, and any axes before it are kept. Tensions (N)
    and winch angles (rad) have the tendons along their last axis. Only `span_tensions` and
    `rubbed` know of friction.

    Attributes:
        crosses: Whether each tendon crosses each link's joint.
        before: By tendon and span, its first guide from the joint, in the previous link's axes (m).
        after: Likewise its second guide, in the axes of the link that the joint turns (m).
        straight: Each tendon's length when the tail is straight (m).
    """

    def __init__(self, tail: "Tail") -> None:
        self._tail, self._tendons = tail, tail.tendons
        tendons, links = tail.tendons, tail.links
        self.crosses = np.arange(tail.size) < np.array(tendons.ends, dtype=int)[:, None]
        self.after = np.zeros((tendons.count, tail.size, 3))
        self.after[..., 0] = links.length / 2
        self.after[..., 1] = np.outer(tendons.y, links.radius)
        self.after[..., 2] = np.outer(tendons.z or np.zeros(tendons.count), links.radius)
        # The base's guide is placed as if the base were another first link.
        self.before = self.after[:, np.maximum(np.arange(tail.size) - 1, 0)] * (-1, 1, 1)
        self.straight = self.lengths(np.zeros(tail.dof))

    def _joint_frames(self, angles: ArrayLike) -> tuple[Array, Array]:
        """Each joint's rotation matrix, and its axes as rows, in the previous link's axes."""
        q = np.asarray(angles, dtype=np.float64)
        q = q.reshape(*q.shape[:-1], self._tail.size, self._tail.axes)
        yaw, pitch = q[..., 0], q[..., 1] if self._tail.spatial else 0 * q[..., 0]
        level = np.stack((np.cos(yaw), np.sin(yaw), 0 * yaw), axis=-1)
        y = np.stack((-np.sin(yaw), np.cos(yaw), 0 * yaw), axis=-1)
        z = np.broadcast_to((0.0, 0.0, 1.0), y.shape)
        cos, sin = np.cos(pitch)[..., None], np.sin(pitch)[..., None]
        rotations = np.stack((cos * level - sin * z, y, sin * level + cos * z), axis=-1)
        return rotations, np.stack((z, y)[: self._tail.axes], axis=-2)

    def _spans(self, rotations: Array) -> tuple[Array, Array]:
        """By tendon and span, its length and its direction in the previous link's axes."""
        spans = np.einsum("...iab,tib->...tia", rotations, self.after) - self.before
        lengths = np.sqrt((spans**2).sum(axis=-1) + TINY)
        return lengths, spans / lengths[..., None]

    def lengths(self, angles: ArrayLike) -> Array:
        """Each tendon's length from the base's guide to where it is tied (m)."""
        lengths, _ = self._spans(self._joint_frames(angles)[0])
        return np.asarray((lengths * self.crosses).sum(axis=-1))

    def jacobian(self, angles: ArrayLike) -> Array:
        """The derivative of each tendon's length by each joint angle (m/rad)."""
        rotations, axes = self._joint_frames(angles)
        moments = np.cross(self.before, self._spans(rotations)[1]) * self.crosses[..., None]
        levers = np.einsum("...tia,...ija->...tij", moments, axes)
        return np.asarray(levers.reshape(*levers.shape[:-2], self._tail.dof))

    def bends(self, angles: ArrayLike) -> Array:
        """By tendon and span, the angle by which the cable turns in its first guide (rad)."""
        rotations, _ = self._joint_frames(angles)
        _, leaving = self._spans(rotations)
        arriving = np.roll(np.einsum("...iab,...tia->...tib", rotations, leaving), 1, axis=-2)
        arriving[..., 0, :] = (1.0, 0.0, 0.0)  # A cable comes from its winch along the base.
        return angle_between(arriving, leaving)

    def guides(self, angles: ArrayLike) -> list[Array]:
        """For each tendon, the places of its guides from the base's on, in the base's axes (m)."""
        rotations, _ = self._joint_frames(angles)
        cos, sin = np.cos(self._tail.mount_angle), np.sin(self._tail.mount_angle)
        frame = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) + 0 * rotations[..., 0, :, :]
        pivot = np.zeros(3)
        places = [self.before[:, 0] @ frame.swapaxes(-1, -2)]
        for i, length in enumerate(self._tail.lengths):
            frame = frame @ rotations[..., i, :, :]
            places.append(pivot[..., None, :] + self.after[:, i] @ frame.swapaxes(-1, -2))
            pivot = pivot + length * frame[..., 0]
        by_guide = np.stack(places, axis=-2)
        return [by_guide[..., t, : end + 1, :] for t, end in enumerate(self._tendons.ends)]

    def torques(self, angles: ArrayLike, tensions: ArrayLike) -> Array:
        """The torque on each joint, from each tendon's tension (N m)."""
        return np.asarray(
            -np.einsum("...t,...tj->...j", np.asarray(tensions), self.jacobian(angles))
        )

    def span_torques(self, angles: ArrayLike, tensions: Array) -> Array:
        """The torque on each joint, from a tension for each tendon and span (N m)."""
        by_joint = np.repeat(tensions, self._tail.axes, axis=-1)
        return np.asarray(-(by_joint * self.jacobian(angles)).sum(axis=-2))

    def _wound(self, angles: ArrayLike, stretch: Array) -> Array:
        shortening = self.straight - self.lengths(angles)
        return np.asarray((shortening + stretch) / self._tendons.spool_radius)

    def winch_angles(self, angles: ArrayLike, tensions: ArrayLike) -> Array:
        """The angles of winches whose cables are taut, with these tensions in this pose (rad)."""
        return self._wound(angles, np.asarray(tensions) / self._tendons.cable_stiffness)

    def winch_targets(self, angles: ArrayLike, tensions: ArrayLike) -> Array:
        """The targets under which the winches' servos pull with these tensions (rad)."""
        return self._wound(angles, np.asarray(tensions) / self._tendons.stiffness)

    def tensions(self, angles: ArrayLike, targets: ArrayLike) -> Array:
        """The tensions at the winches, under these targets of their servos (N)."""
        tendons = self._tendons
        ahead = np.asarray(targets) - self.winch_targets(angles, 0.0)
        pull = tendons.stiffness * tendons.spool_radius * ahead
        return np.asarray(np.clip(pull, 0, tendons.tension_limits))

    def measured_angles(self, angles: ArrayLike, targets: ArrayLike) -> Array:
        """The winches' angles under these targets (rad). A slack cable's winch is on its target."""
        taut = self.winch_angles(angles, self.tensions(angles, targets))
        return np.asarray(np.minimum(targets, taut))

    def holding_tensions(self, angles: ArrayLike) -> Array:
        """The least tensions, within their limits, that best hold one pose's passive joints (N)."""
        tail, count = self._tail, self._tendons.count
        passive = tail.joints.torque == 0
        if not count or not passive.any():
            return np.zeros(count)
        # A torque that is left over counts by roughly the angle that it would bend its joint.
        weight = type(tail).gravity * np.cumsum(tail.links.carried[::-1])[::-1]
        stiffness = np.repeat(tail.links.spring + weight, tail.axes)[passive]
        effect = -self.jacobian(angles).T[passive] / stiffness[:, None]
        thrift = _LEAST_TENSION_WEIGHT * (abs(effect).max() or 1.0) * np.eye(count)
        needed = np.append(tail.holding_torques(angles)[passive] / stiffness, np.zeros(count))
        bounds = 0, np.array(self._tendons.tension_limits)
        return np.asarray(
            scipy.optimize.lsq_linear(np.vstack((effect, thrift)), needed, bounds, "bvls").x
        )

    @cached_property
    def travel(self) -> tuple[Array, Array]:
        """Winch targets (rad) that are slack in every pose, and that pull fully in every pose."""
        reach = np.linalg.norm(self.before, axis=-1) + np.linalg.norm(self.after, axis=-1)
        tendons, longest = self._tendons, (reach * self.crosses).sum(axis=-1)
        most = self.straight + np.array(tendons.tension_limits) / tendons.stiffness
        return (self.straight - longest) / tendons.spool_radius, most / tendons.spool_radius

    @cached_property
    def compliances(self) -> Array:
        """By tendon and span, how far it stretches while its guides hold it fast (m/N).

        A tendon's spans share its cable's compliance and half of its winch's. The softer they are,
        the less `friction_armatures` they need. But if they gave way more than the whole tendon
        does, friction could drive the tail.
        """
        tendons = self._tendons
        lengths, _ = self._spans(self._joint_frames(np.zeros(self._tail.dof))[0])
        whole = 1 / tendons.cable_stiffness + 0.5 / tendons.winch_stiffness
        return np.asarray(whole * lengths / self.straight[:, None])

    @cached_property
    def friction_armatures(self) -> Array:
        """The inertia that each joint gains if the guides have friction (kg m²).

        A span that is held is a stiff spring across its joint. As in an implicit integrator, an
        inertia in proportion to the step squared keeps that stable, where damping alone cannot.
        """
        tail, links = self._tail, self._tail.links
        longest_levers = np.linalg.norm(self.after, axis=-1) * self.crosses
        stiffness = (longest_levers**2 / self.compliances).sum(axis=0)
        lacking = tail.step**2 * stiffness / 2 - tail.step * links.damping / 2 - links.armature
        return np.repeat(np.maximum(lacking, 0), tail.axes)

    def span_tensions(
        self, angles: Array, rates: Array, tensions: Array, previous: Array, step: float
    ) -> Array:
        """By tendon and span, its tension one step after it was `previous`, in one rollout (N)."""
        tail = self._tail
        growth = (step * self.jacobian(angles) * rates).reshape(-1, tail.size, tail.axes).sum(-1)
        ratios = np.exp(self._tendons.friction * self.bends(angles))
        result = np.zeros_like(previous)
        for t, end in enumerate(self._tendons.ends):
            rows = (each[t, :end].tolist() for each in (previous, growth, self.compliances, ratios))
            result[t, :end] = rubbed(tensions[t], *rows)
        return result

    def longest_step(self, step: float) -> float:
        """This step, halved until it is stable while all the cables are taut (s).

        With the mass matrix M, implicit damping C and the cables' stiffness K, semi-implicit Euler
        needs h² K < 4 M + 2 h C. This is tried on the straight tail's M, and on the levers of a
        tail that is straight and of one that is curled in each direction.
        """
        tail, links = self._tail, self._tail.links
        pivots = np.cumsum(links.length) - links.length
        arms = np.tril(pivots[:, None] - pivots)  # by link and joint
        turns = np.tri(tail.size)
        coupling = arms.T @ (links.moment[:, None] * turns)
        mass = arms.T @ (links.mass[:, None] * arms) + turns.T @ (links.inertia[:, None] * turns)
        mass += coupling + coupling.T + np.diag(links.armature)
        curls = np.vstack((np.zeros(tail.axes), np.eye(tail.axes), -np.eye(tail.axes)))
        poses = tail.within_stops(np.tile(_SHARP_BEND * curls, tail.size))
        levers = self.jacobian(poses).reshape(len(poses), -1, tail.size, tail.axes)
        by_link = np.moveaxis(levers, 2, 0)

        def is_stable(step: float) -> bool:
            resistance = 4 * mass + 2 * step * np.diag(links.damping + links.back_emf)
            give = np.linalg.solve(resistance, by_link.reshape(tail.size, -1))
            mobility = np.einsum("ipta,ipsa->pts", by_link, give.reshape(by_link.shape))
            return bool(step**2 * self._tendons.stiffness * np.linalg.eigvalsh(mobility).max() < 1)

        while not is_stable(step):
            step /= 2
        return step


def angle_between(a: Array, b: Array) -> Array:
    """The angle between vectors that lie along the last axis (rad)."""
    return np.asarray(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1)))


def rubbed(
    tension: float,
    previous: Sequence[float],
    growths: Sequence[float],
    compliances: Sequence[float],
    ratios: Sequence[float],
) -> list[float]:
    """Step the tensions along one cable whose guides have friction.

    By the capstan law, a guide holds the cable while the tensions on its two sides differ by less
    than the ratio exp(friction × bend). A span that is held is a spring of its own. Where a guide
    slips, the spans on its two sides stretch as one.

    Args:
        tension: The tension at the winch (N).
        previous: Each span's tension a step ago, from the base (N).
        growths: How much longer each span has become since (m).
        compliances: How far each stretches under tension (m/N).
        ratios: The capstan ratio of the guide at which each starts.

    Returns:
        Each span's tension (N).
    """
    # From the tip: what each span's tension would be, if the guide at its start held.
    held, growth, compliance = list(previous), 0.0, 0.0
    for i in reversed(range(len(held))):
        growth, compliance = growth + growths[i], compliance + compliances[i]
        rise = growth / compliance
        held[i] += rise
        near = previous[i - 1] if i else tension
        excess = held[i] - min(max(held[i], near / ratios[i]), near * ratios[i])
        slipping = min(max(excess * rise / (rise * rise + TINY), 0.0), 1.0)
        growth, compliance = slipping * growth, slipping * compliance
    # From the winch: each guide slips until the capstan law is met.
    for i, ratio in enumerate(ratios):
        held[i] = tension = min(max(held[i], tension / ratio), tension * ratio)
    return held

"""What the joint angles show of a grip, since no sensor sees the branch or the body.

Until the load begins, the branch is about where the task says, and no link can pass through it.
From then on the branch or the base moves, and the branch is found from the shape of the hook.
"""

import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import null_space
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, Suspend, second_gap, winding
from swinglab.tail.planning.verdict import Criterion
from swinglab.tail.simulation.motion import Motion

_BEFORE_LOAD = 0.03
"""Seconds before the load at which the last look at the fixed branch is taken."""
_MISPLACED = 0.3
"""The share of its radius by which a branch may be away from where it is said to be."""
_SAMPLES = 5
"""The samples whose median depth counts, so that noise does not."""
_SLIDES, _SETTLES = 40, 12
"""The steps in which the load moves the branch by up to its radius, and those after them."""
_DIRECTIONS, _RINGS = 24, 9
"""The grid of places around the stated one at which a branch may have begun."""
_NEAR_STOP = 0.02
"""The angle from its end stop within which a joint may be resting on it (rad)."""
_LEAST_SQUEEZE, _SQUEEZE_SHARE = 0.02, 0.25
"""The least squeeze that shows a branch: in rad, and as a share of the simulated one."""


class Trespass:
    """How far the links go into the place where the fixed branch should be."""

    def __init__(self, task: Grip, tail: Tail) -> None:
        self._task, self._tail, self._deepest = task, tail, 0.0
        self._depths = deque([0.0] * _SAMPLES, _SAMPLES)

    def observe(self, time: float, angles: Array) -> None:
        if time <= self._task.ready_time - _BEFORE_LOAD:
            self._depths.append(-float(self._task.gaps(self._tail, angles).min()))
            self._deepest = max(self._deepest, statistics.median(self._depths))

    @property
    def criterion(self) -> Criterion:
        most = self._task.penetration + max(_MISPLACED * self._task.radius, self._task.misplacement)
        return Criterion("depth_in_branch", self._deepest, most, most, "m")


def squeeze(tail: Tail, angles: Array, targets: Array) -> float:
    """How far the joints are held back from their targets by more than weight or stops (rad)."""
    joints = tail.joints
    free = (np.minimum(angles - joints.lower, joints.upper - angles) > _NEAR_STOP) & (joints.kp > 0)
    lead, sag = (targets - angles)[free], (tail.holding_targets(angles) - angles)[free, None]
    # The tail's weight is not known well, so any multiple of its sag is taken out.
    return float(np.linalg.norm(lead - sag @ np.linalg.lstsq(sag, lead, rcond=None)[0]))


def resistance(measured: float, simulated: float) -> Criterion:
    """Whether something resists the servos, given the squeeze of the tail and of its simulation."""
    least = max(_LEAST_SQUEEZE, _SQUEEZE_SHARE * simulated)
    return Criterion("squeeze", measured, least, -least, "rad")


def hold_criteria(task: Grip, batch: Motion) -> Iterator[Criterion]:
    """The task's criteria under load, for the branch that the hook would hold."""
    tail, held = batch.tail, batch.since(task.ready_time - _BEFORE_LOAD)
    times, (places, centre) = batch.times[held], _carried(task, tail, batch.places[held])
    centre = _seated(task, tail, places, centre)
    around, late = places - centre, times >= task.last_stretch
    gaps, most = _gaps(task, tail, around), task.penetration
    least_winding = winding(task.branch, around).min(axis=0)
    yield Criterion("winding", least_winding, task.least_winding, -0.2, "rad")
    yield Criterion("penetration", np.maximum(-gaps.min(axis=(0, 1)), 0), most, most, "m")
    yield Criterion(
        "second_link_gap", second_gap(gaps[late]).max(axis=0, initial=0), most, most, "m"
    )
    if tail.spatial:
        # A slide along the branch cannot be seen, so the grip must also have begun in place.
        first, last = (task.grip_offset(tail, around[[k]], most / 2) for k in (0, -1))
        yield replace(last, value=np.maximum(first.value, last.value))
    if not isinstance(task, Suspend):
        starts = _possible_starts(task, tail, places[0, ..., 0])
        shift = np.linalg.norm(centre - starts[..., None], axis=2).max(axis=(0, 1))
        yield Criterion("branch_shift", shift, task.tolerance, task.tolerance, "m")
        # A branch can slip while its estimate stands still, but then a link that touches it moves.
        touching = gaps[late, :, 0].min(axis=0) <= most
        middles = (places[late, 1:] + places[late, :-1])[:, touching] / 2
        halves = zip(*(np.array_split(each[late], 2) for each in (times, centre)), strict=True)
        speed = np.max([_speed(times[late], middles), *(_speed(*each) for each in halves)], axis=0)
        yield Criterion("branch_speed", speed, task.creep, task.creep, "m/s")


def _possible_starts(task: Grip, tail: Tail, places: Array) -> Array:
    """Where the branch may have been before the load: near its stated place, and between links."""
    turns = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    across = null_space(task.branch.direction[None])
    ring = task.misplacement * (across @ (np.cos(turns), np.sin(turns))).T
    starts = task.point + np.concatenate(np.linspace(0 * ring, ring, _RINGS))
    gaps = _gaps(task, tail, (places[..., None] - starts.T)[None])[0].min(axis=0)
    return np.asarray(starts[gaps >= min(gaps.max(), 0) - task.penetration / 2])


def _speed(times: Array, places: Array) -> Array:
    """The mean speed of the fastest of some points, given by sample, point, x y z and rollout."""
    offsets = times - times.mean()
    velocities = np.tensordot(offsets / (offsets @ offsets), places, 1)
    return np.asarray(np.linalg.norm(velocities, axis=1).max(axis=0, initial=0))


def _gaps(task: Grip, tail: Tail, around: Array) -> Array:
    return np.asarray(task.branch.nearest(around)[1] - tail.links.radius[:, None])


def _carried(task: Grip, tail: Tail, places: Array) -> tuple[Array, Array]:
    """The places in the branch's axes, and its centre if it had not moved within the hook."""
    first = places[0, ..., 0] - task.point
    gaps = _gaps(task, tail, first[None, ..., None])[0, :, 0]
    links = np.flatnonzero(gaps <= max(task.radius / 2, second_gap(gaps[None])[0]))
    points = np.union1d(links, links + 1)
    hook, middles = places[..., 0][:, points], places[:, points].mean(axis=1, keepdims=True)
    hook = hook - hook.mean(axis=1, keepdims=True)
    turns = np.array([Rotation.align_vectors(each, hook[0])[0].as_matrix() for each in hook])
    offset = -first[points].mean(axis=0)
    if isinstance(task, Suspend):  # The base has turned, and the branch has not.
        places, middles = (np.einsum("tji,tpjn->tpin", turns, each) for each in (places, middles))
        return places, middles + offset[:, None]
    return places, middles + (turns @ offset)[:, None, :, None]


def _seated(task: Grip, tail: Tail, places: Array, centre: Array) -> Array:
    """Slide the branch away from the base, as the load does, until the links stop it."""
    axis, links = task.branch.direction[:, None], np.diff(places, axis=1)

    def across(vectors: Array) -> Array:
        """Unit vectors, square to the branch."""
        flat = vectors - axis * (axis * vectors).sum(axis=2, keepdims=True)
        return np.asarray(flat / (np.linalg.norm(flat, axis=2, keepdims=True) + 1e-30))

    for step in range(_SLIDES + _SETTLES):
        if step < _SLIDES:
            centre = centre + task.radius / _SLIDES * across(centre)
        shares, distances = task.branch.nearest(places - centre)
        depths = np.maximum(tail.links.radius[:, None] - distances, 0)[:, :, None]
        normals = across(centre - places[:, :-1] - shares[:, :, None] * links)
        centre = centre + 0.8 * (depths * normals).sum(axis=1, keepdims=True)
    return centre

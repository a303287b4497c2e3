"""Where a tail with tendons comes to rest, and which efforts bring it to rest somewhere.

A rest is found by dynamic relaxation: the motors are led slowly from the hanging tail to their
efforts in the simulator, which is stopped dead at short intervals. So only stable equilibria are
found, with the end stops, the tension limits, the guides' friction and any buckling on the way.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from swinglab.arrays import Array
from swinglab.tail.model.cables import TINY
from swinglab.tail.model.geometry import crossing_depth, overlap_depth
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.least_squares import squares
from swinglab.tail.planning.tasks import CROSSING_TOLERANCE
from swinglab.tail.planning.winches.descent import descents
from swinglab.tail.planning.winches.efforts import Efforts
from swinglab.tail.planning.winches.measures import swing_period
from swinglab.tail.planning.winches.tuning import TUNING
from swinglab.tail.simulation.rollout import Rollouts

_LONGEST_PIECE = 400  # steps
_DISTINCT = 1.0
"""How far apart the efforts of two starts of a fit must be."""


class Rests(NamedTuple):
    """Equilibria, with a row for each.

    Attributes:
        efforts: What the motors were led to.
        angles: The joints' angles there (rad).
        places: The joints and the tip, indexed as in a batch of motions with one sample (m).
        held: Whether the tail was at rest there, without passing through itself.
    """

    efforts: Array
    angles: Array
    places: Array
    held: NDArray[np.bool_]

    @property
    def tips(self) -> Array:
        return self.places[0, -1].T

    def pick(self, rows: NDArray[np.intp]) -> "Rests":
        return Rests(self.efforts[rows], self.angles[rows], self.places[..., rows], self.held[rows])

    def joined(self, other: "Rests") -> "Rests":
        axes = (0, 0, -1, 0)
        return Rests(
            *(np.concatenate(pair, axis) for *pair, axis in zip(self, other, axes, strict=True))
        )


Goal = Callable[[Rests], Array]
"""Gives residuals over their tolerances, with a column for each rest."""


def self_overlap(tail: Tail, places: Array) -> Array:
    """How far the links of each rollout ever overlap or cross (m)."""
    depth = overlap_depth(tail, places)
    return depth if tail.spatial else depth + crossing_depth(tail, places)


class Statics:
    """The equilibria of a tail with tendons, in free air. `statics_of` keeps one for each tail."""

    def __init__(self, tail: Tail) -> None:
        self.tail, self.efforts = tail, Efforts(tail)
        drag = tail.joints.damping + tail.joints.kd + tail.joints.back_emf
        piece = max(swing_period(tail) / 5, (drag / self.efforts.stiffness).max())
        self._piece = max(1, round(min(piece / tail.step, _LONGEST_PIECE)))

    def settle(self, efforts: Array) -> Rests:
        """Find the rest that each row of efforts leads to."""
        tail, dof = self.tail, self.tail.dof
        shares = np.linspace(0, 1, TUNING.winding_pieces + 1)
        times = shares * TUNING.winding_pieces * self._piece * tail.step
        ramp = shares[:, None] * efforts[:, None]
        drive = self.efforts.drive(times, ramp, ramp[:, -1:] / times[-1] * (shares < 1)[:, None])
        rollouts = Rollouts(tail, tail.hanging, np.zeros(dof), count=len(efforts), workers=1)
        for piece in range(TUNING.winding_pieces + TUNING.settling_pieces):
            before, angles = rollouts.advance(drive, self._piece, self._piece).angles
            moving = ~(abs(angles - before).max(axis=0) < TUNING.stillness)
            if piece >= TUNING.winding_pieces and not moving.any():
                break
            state = rollouts.save()
            state[dof : 2 * dof] = 0.0
            rollouts.load(state, rollouts.taken)
        angles = np.nan_to_num(angles, nan=0.0, posinf=0.0, neginf=0.0)
        places = tail.places(angles)[None]
        held = ~moving & (self_overlap(tail, places) <= CROSSING_TOLERANCE)
        return Rests(efforts, angles.T, places, held)

    @functools.cached_property
    def atlas(self) -> Rests:
        """The rests of many random efforts, which are the same each time.

        Later rounds vary the efforts whose tips have the fewest neighbours.
        """
        random, count = np.random.default_rng(0), TUNING.atlas_round * self.tail.axes**2
        atlas = self.settle(np.zeros((1, self.efforts.count)))
        efforts = self.efforts.drawn(random, count)
        for _ in range(TUNING.atlas_rounds):
            rests = self.settle(efforts)
            atlas = atlas.joined(rests.pick(np.flatnonzero(rests.held)))
            room = KDTree(atlas.tips).query(atlas.tips, [min(5, len(atlas.held))])[0][:, 0] ** 3
            parents = random.choice(len(room), count, p=(room + TINY) / (room + TINY).sum())
            efforts = self.efforts.varied(random, atlas.efforts[parents])
        return atlas

    def fit(
        self,
        goal: Goal,
        starts: Array | None = None,
        also: Array | None = None,
        lenient: bool = False,
    ) -> Rests:
        """Find the rests that best meet a goal, each with little effort. The best is first.

        `starts` are rows of efforts. Without them it begins from the atlas, and from `also`.
        A `lenient` fit also takes poses that are not `held`.
        """

        def residuals(efforts: Array) -> Array:
            rests = self.settle(efforts)
            strain = efforts - self.efforts.idle
            slack = self.efforts.slack(efforts, rests.angles)
            rows = np.vstack((goal(rests), TUNING.thrift * strain.T, TUNING.tautness * slack.T))
            return np.where(rests.held | lenient, rows, np.inf)

        if starts is None:
            starts = self._starts(goal) if also is None else np.vstack((also, self._starts(goal)))
        *_, (efforts, costs) = descents(residuals, starts)
        return self.settle(efforts[costs.argsort()[: max(1, np.isfinite(costs).sum())]])

    def _starts(self, goal: Goal) -> Array:
        """The efforts of the atlas that come nearest to a goal, and differ from each other."""
        efforts = self.atlas.efforts
        strain = np.linalg.norm(efforts, axis=1)
        costs, chosen = np.sqrt(squares(goal(self.atlas))), list[Array]()
        costs += np.quantile(costs, 0.01) * strain / (np.median(strain) or 1.0)
        while len(chosen) < TUNING.fit_starts and np.isfinite(costs).any():
            chosen.append(efforts[costs.argmin()])
            costs[np.linalg.norm(efforts - chosen[-1], axis=1) < _DISTINCT] = np.inf
        return np.array(chosen)


statics_of = functools.lru_cache(maxsize=8)(Statics)

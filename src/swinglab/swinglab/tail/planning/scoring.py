"""Score candidate drives on the nominal case and on perturbed ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Obstacle, Scene
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.least_squares import TOUCHING, nearness
from swinglab.tail.planning.tasks import Task
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.rollout import Rollouts, Variation

Cost = Callable[[Motion], float]

PERIOD = 0.02
"""Candidates are judged on samples this far apart; the winner is judged again at every step."""
DIVERGED = 1e9

STRENGTH_ERROR = 0.015
GRIP_STRENGTH_ERROR = 0.12
"""A grip allows for more, since feedback cannot help it once it meets the branch."""
START_ERROR = 0.005
FRICTION_ERROR = 0.25
OBSTACLE_ERROR = 0.005 / 1.4  # of the tail's length

_ROUTE_KNOTS = 5
_SLIPPERY = 0.4


class Scores(NamedTuple):
    """One entry for each candidate."""

    cost: Array
    passed: NDArray[np.bool_]  # on the nominal case
    robust: NDArray[np.bool_]  # on every case
    diverged: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Problem:
    """A task for a tail in the angles `start`.

    `rates` are its joints' if it moves. `targets` are its servos' at the start, if they are not
    those that hold it there in free air. With a `route`, which is a drive that touches no obstacle,
    candidates are changes to that drive, and should touch none either.
    """

    tail: Tail
    task: Task
    start: Array
    model: ModelName = "full"
    cost: Cost | None = None
    workers: int | None = None
    obstacles: tuple[Obstacle, ...] = ()
    rates: Array | None = None
    targets: Array | None = None
    route: Drive | None = None

    @property
    def knot_times(self) -> Array:
        if self.route is None:
            return self.task.knot_times
        return np.linspace(0, self.route.times[-1], _ROUTE_KNOTS + 1)[1:]

    def nearness(self, batch: Motion) -> Array:
        """Residuals that keep a route's candidates away from the obstacles."""
        return nearness(batch, len(self.obstacles) * (self.route is not None))

    @cached_property
    def first_targets(self) -> Array:
        return self.tail.holding_targets(self.start) if self.targets is None else self.targets

    @cached_property
    def scene(self) -> Scene:
        return self.task.scene.with_obstacles(self.obstacles)

    def run(self, drive: Drive, cases: int) -> Motion:
        """Every candidate of a batch on the first `cases` cases, case after case."""
        count = drive.values.shape[2]
        rollouts = Rollouts(
            self.tail,
            self.start,
            np.zeros(self.tail.dof) if self.rates is None else self.rates,
            model=self.model,
            scene=self.scene,
            count=count * cases,
            variation=_variation(self.tail, self.task, np.repeat(np.arange(cases), count)),
            workers=self.workers,
        )
        steps, stride = (max(1, round(t / rollouts.step)) for t in (self.task.duration, PERIOD))
        copies = drive.pick(np.tile(np.arange(count), cases))
        return rollouts.advance(copies, steps, stride)

    def score(self, motion: Motion, cases: int) -> Scores:
        """The mean penalty over the cases or, once all of them pass, the user's mean cost."""
        with np.errstate(all="ignore"):
            verdict, diverged = self.task.judge(motion), motion.diverged
            passed = (verdict.passed & ~diverged).reshape(cases, -1)
            cost = np.where(diverged, DIVERGED, verdict.penalty).reshape(cases, -1).mean(axis=0)
            near = np.nan_to_num(self.nearness(motion)).max(axis=0, initial=0).reshape(cases, -1)
        robust, cost = passed.all(axis=0) & (near[0] < TOUCHING), cost + near.mean(axis=0)
        if self.cost:
            for index in np.flatnonzero(robust):
                columns = range(index, passed.size, len(robust))
                own = np.mean([float(self.cost(motion.pick(column))) for column in columns])
                cost[index] = own if math.isfinite(own) else DIVERGED
        return Scores(cost, passed[0], robust, diverged[: len(robust)])


def _variation(tail: Tail, task: Task, case: NDArray[np.int_]) -> Variation:
    """Case 0 is nominal. The others lie evenly around it, and are the same in every search."""
    direction = np.where(case > 0, np.exp(1j * (math.tau * case / max(case.max(), 1) + 0.5)), 0)
    per_joint = np.exp(2.4j * np.arange(tail.dof))[:, None]
    shift, strength = OBSTACLE_ERROR * tail.length, STRENGTH_ERROR
    friction = 1 + FRICTION_ERROR * direction.imag
    if isinstance(task, Grip):
        shift, strength = max(shift, task.misplacement), GRIP_STRENGTH_ERROR
        if tail.tendons.count:  # A soft coil creeps where it leans on friction.
            friction[case > 0] *= _SLIPPERY
    return Variation(
        start=START_ERROR * (direction * per_joint).imag,
        strength=1 + strength * direction.real,
        friction=friction,
        shift=shift * np.array([direction.real, direction.imag, 0 * case]),
    )

"""The tail's tasks: reach a target, and wind around a branch."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.envs.episodes import Episodes, Progress
from swinglab.errors import InputError
from swinglab.robots import EngineName
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.pictures.stage import FRONT, Stage
from swinglab.tail.planning.catalogue import scaled
from swinglab.tail.planning.grips import Wrap, second_gap, winding
from swinglab.tail.planning.tasks import Reach, Task
from swinglab.tail.simulation.motion import recorded
from swinglab.tail.simulation.stepper import Stepper
from swinglab.tail.studies.surveys import random_task

PERIOD = 0.04
_LEAD = 1.6
"""How far a full action leads a joint, in multiples of the error at which its servo saturates."""
# As shares of the tail's length.
_NEAREST, _FURTHEST, _TOLERANCE, _WARM = 0.3, 0.9, 0.05 / 1.4, 0.1
_SPREADS = {
    "errors.mass": (-0.2, 0.2),
    "errors.damping": (-0.2, 0.2),
    "errors.torque": (-0.1, 0.1),
}


def _require_no_tendons(tail: Tail) -> None:
    if tail.tendons.count:
        raise InputError(
            "the tail has tendons, but the environments drive only motors at its joints; "
            "a Stepper drives winches too"
        )


def servo_targets(tail: Tail, angles: ArrayLike, action: ArrayLike) -> Array:
    """Turn an action of the tail's environments into the targets of its servos.

    Args:
        tail: The tail.
        angles: Its joint angles, or a row of them for each of several tails (rad).
        action: For each joint, from -1 to 1. That leads the joint by 1.6 times the error at which
            its servo gives all its torque, which for an ideal one is 1 / `tail.kp`.

    Returns:
        The targets, within the joints' travel (rad).

    Raises:
        InputError: If the tail has tendons.
    """
    _require_no_tendons(tail)
    torque, kp, low, high = (
        tail.joints[k] for k in ("torque", "kp", "least_target", "most_target")
    )
    stall = np.divide(torque, kp, out=np.full(tail.dof, 1 / tail.kp), where=kp > 0)
    return np.asarray(np.clip(_LEAD * stall * np.clip(action, -1, 1) + angles, low, high))


def reach_observation(tail: Tail, angles: ArrayLike, rates: ArrayLike, target: ArrayLike) -> Array:
    """Make an observation of `TailReach`, as from a real tail's measurements.

    Args:
        tail: The tail.
        angles: Its joint angles, or a row of them for each of several tails (rad).
        rates: Likewise their rates (rad/s).
        target: Likewise the target: x, y and, for a spatial tail, z (m).

    Returns:
        The angles, the rates, the target, and the target less the tip's place.
    """
    tip = tail.places(angles, axis=-1)[..., -1, : tail.axes + 1]
    parts = angles, rates, target, np.subtract(target, tip)
    return np.concatenate([np.asarray(part) for part in parts], axis=-1)


class _TailEpisodes(Episodes):
    def __init__(
        self, count: int, tail: Tail, scene: Scene, engine: EngineName, randomise: bool
    ) -> None:
        _require_no_tendons(tail)
        self._tail, self._scene = tail, scene
        stepper = Stepper(tail, scene, "targets", period=PERIOD, count=count, engine=engine)
        grip = {"tail.friction": (0.8 * tail.friction, 1.2 * tail.friction)}
        spreads = _SPREADS | (grip if scene.obstacles else {})
        super().__init__(stepper, tail.axes + 1, spreads if randomise else {})

    def observe(self) -> Array:
        states, dof = self.stepper.state, self._tail.dof
        return reach_observation(self._tail, states[:, :dof], states[:, dof : 2 * dof], self.goals)

    def _step(self, actions: Array) -> Array:
        angles = self.stepper.state[:, : self._tail.dof]
        self.stepper.step(servo_targets(self._tail, angles, actions))
        return self.observe()

    def _show(self, axes: Axes, row: int, task: Task | None) -> None:
        tail, bodies = self._tail, np.zeros((1, 1, 6))
        angles = self.stepper.state[[row], : tail.dof]
        bodies[0, 0, : tail.axes + 1] = self.goals[row]
        still = recorded(tail, self._scene, tail.step, np.zeros(1), [angles] * 3, bodies, bodies)
        Stage(axes, still, task, FRONT).show(0)
        half = 1.05 * tail.length
        axes.set(xlim=(-half, half), ylim=(-half, half))


class TailReach(_TailEpisodes):
    def __init__(
        self,
        count: int,
        tail: Tail = Tail(),
        engine: EngineName = "builtin",
        randomise: bool = False,
    ) -> None:
        super().__init__(count, tail, Scene(), engine, randomise)

    def advance(self, actions: Array) -> Progress:
        seen, length = self._step(actions), self._tail.length
        distances = np.linalg.norm(seen[:, -self.goals.shape[1] :], axis=1)
        info = {"distance": distances, "is_success": distances <= _TOLERANCE * length}
        return Progress(seen, reach_reward(distances / length), np.zeros(len(seen), bool), info)

    def draw(self, axes: Axes, row: int) -> None:
        self._show(axes, row, Reach(tuple(self.goals[row])))

    def _draw_goals(self, random: np.random.Generator, count: int) -> Array:
        directions = random.standard_normal((count, self._tail.axes + 1))
        distances = self._tail.length * random.uniform(_NEAREST, _FURTHEST, (count, 1))
        return np.asarray(distances * directions / np.linalg.norm(directions, axis=1)[:, None])


def reach_reward(misses: Array) -> Array:
    """For distances as shares of the tail's length."""
    return np.asarray(np.exp(-misses / _WARM) - misses)


class TailWrap(_TailEpisodes):
    """The branch is fixed, and lies along z."""

    def __init__(
        self,
        count: int,
        tail: Tail = Tail(),
        engine: EngineName = "builtin",
        randomise: bool = False,
    ) -> None:
        self._task = scaled(Wrap(), tail)
        self._branch = self._task.branch
        super().__init__(count, tail, self._task.scene.frozen, engine, randomise)
        self._place = self.stepper.state_names.index("obstacle_1_x")
        self._planar = tail.updated({"axes": 1})

    def advance(self, actions: Array) -> Progress:
        seen, tail, task = self._step(actions), self._tail, self._task
        places = tail.places(seen[:, : tail.dof], axis=1)
        places[..., : tail.axes + 1] -= self.goals[:, None]
        turned = winding(self._branch, places)
        gaps = self._branch.nearest(places)[1] - tail.links.radius
        gap = second_gap(gaps).clip(0)
        held = (turned >= task.least_winding) & (gap <= task.penetration)
        rewards = np.minimum(turned / task.least_winding, 1) - gap / tail.length + held
        return Progress(seen, rewards, np.zeros_like(held), {"winding": turned, "is_success": held})

    def draw(self, axes: Axes, row: int) -> None:
        self._show(axes, row, None)

    def _draw_goals(self, random: np.random.Generator, count: int) -> Array:
        goals: list[Array] = []
        while len(goals) < count:
            place = random_task("wrap", self._planar, random).point[: self._tail.axes + 1]
            if self._at(place).gaps(self._tail, self._tail.hanging).min() > 0:
                goals.append(place)
        return np.reshape(goals, (count, -1))

    def _checked(self, goal: ArrayLike) -> Array:
        place = super()._checked(goal)
        self._at(place).require_clear(self._tail, self._tail.hanging)
        return place

    def _at(self, place: Array) -> Wrap:
        return self._task.updated({"target": place, "axis": (0, 0, 1)})

    def _starts(self, states: Array, goals: Array) -> Array:
        states[:, self._place : self._place + goals.shape[1]] = goals
        return states

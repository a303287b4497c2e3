"""What our own dynamics and MuJoCo's both offer."""

from typing import Protocol

from swinglab.arrays import Array
from swinglab.errors import InputError, require_known
from swinglab.robots import ENGINES, EngineName
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.rollout import Rollouts


class Engine(Protocol):
    """One tail in one scene, which has taken `taken` steps of `step` seconds since time 0."""

    step: float
    taken: int

    def advance(self, drive: Drive, steps: int, stride: int = 1, since: float = 0.0) -> Motion:
        """Take steps under a drive that began at the time `since`.

        The record has the present state, each `stride`-th after it, and the last.
        """

    def push(self, force: Array) -> None:
        """Keep this force (x, y, z) on the tip from now on."""

    def save(self) -> Array:
        """The whole state, as a column: angles, rates, base and obstacles, as in a `Motion`.

        Its last rows are the tension in each span of each tendon, from the base.
        """

    def load(self, state: Array, taken: int) -> None:
        """Take on such a state, as after this many steps."""


def make_engine(
    name: EngineName,
    tail: Tail,
    scene: Scene,
    angles: Array,
    rates: Array,
    model: ModelName = "full",
) -> Engine:
    if name == "builtin":
        return Rollouts(tail, angles, rates, model=model, scene=scene)
    require_known("engine", name, ENGINES)
    if model != "full":
        raise InputError(f"MuJoCo has only the full model, not '{model}'")
    from swinglab.tail.simulation.mujoco_engine import MujocoEngine

    return MujocoEngine(tail, scene, angles, rates)

"""Play a controller on either model or in MuJoCo, and judge what it did."""

from typing import NamedTuple

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.robots import EngineName
from swinglab.tail.model.scene import Obstacle
from swinglab.tail.model.tail import ModelName
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.handling.staging import left_behind
from swinglab.tail.planning.verdict import Verdict
from swinglab.tail.simulation.engine import make_engine
from swinglab.tail.simulation.motion import Motion

_SETTLING = 1.5
"""The time from a task's start until the next one begins, over its duration."""


class Aftermath(NamedTuple):
    angles: Array
    rates: Array
    targets: Array | None
    obstacles: tuple[Obstacle, ...]


class Replay(NamedTuple):
    motion: Motion
    verdict: Verdict


def play(
    controller: Controller,
    duration: float,
    model: ModelName = "full",
    engine: EngineName = "builtin",
) -> Motion:
    """The controller's motion at every step, whether or not it diverges."""
    tail, start = controller.tail, controller.start
    plant = make_engine(engine, tail, controller.scene, start, controller.start_rates, model)
    return plant.advance(controller.drive, max(1, round(duration / plant.step)))


def aftermath(controller: Controller, engine: EngineName = "builtin") -> Aftermath:
    """How a controller leaves the tail and the scene, once all has had time to settle."""
    if controller.scene.body_mass:
        raise InfeasibleError("after a suspend the body hangs by the tail, so no task can follow")
    motion = play(controller, _SETTLING * controller.task.duration, "full", engine).require_stable()
    targets = None if controller.drive.rates is None else controller.drive.values[-1]
    return Aftermath(motion.angles[-1], motion.rates[-1], targets, left_behind(motion))


def replay(
    controller: Controller, engine: EngineName = "builtin", model: ModelName = "full"
) -> Replay:
    """Run a controller for its task's duration, and judge it at every step.

    Args:
        controller: What to run.
        engine: "builtin", or "mujoco" for an independent check.
        model: "full" for the exact dynamics, or "diagonal" for the MIT project's approximation.

    Returns:
        The `motion`, and the task's `verdict` on it.

    Raises:
        InputError: If the engine is unknown, or lacks the model.
        InfeasibleError: If the simulation diverges, or MuJoCo is not installed.
    """
    motion = play(controller, controller.task.duration, model, engine)
    return Replay(motion, controller.task.judge(motion.require_stable()))

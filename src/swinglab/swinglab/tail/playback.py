"""Play a controller on either model or in MuJoCo, and judge what it did."""

from typing import Literal, NamedTuple

import numpy as np

from swinglab.errors import InputError, unknown_name
from swinglab.tail.controller import Controller
from swinglab.tail.model import Model
from swinglab.tail.motion import Motion
from swinglab.tail.rollout import Rollouts
from swinglab.tail.verdict import Verdict

Engine = Literal["builtin", "mujoco"]


class Replay(NamedTuple):
    motion: Motion
    verdict: Verdict


def play(controller: Controller, duration: float, model: Model = "full") -> Motion:
    """The controller's motion at every step, whether or not it diverges."""
    tail, branch = controller.tail, controller.task.branch
    rollouts = Rollouts(tail, controller.start, np.zeros(tail.size), model=model, branch=branch)
    return rollouts.advance(controller.drive, 0, max(1, round(duration / rollouts.step)))


def replay(controller: Controller, engine: Engine = "builtin", model: Model = "full") -> Replay:
    """Run a controller for its task's duration, and judge it at every step."""
    if engine == "builtin":
        motion = play(controller, controller.task.duration, model)
    elif engine != "mujoco":
        raise InputError(unknown_name("engine", engine, ("builtin", "mujoco")))
    elif model != "full":
        raise InputError(f"MuJoCo has only the full model, not '{model}'")
    else:
        from swinglab.tail.mujoco_engine import play_in_mujoco

        motion = play_in_mujoco(controller)
    return Replay(motion, controller.task.judge(motion.require_stable()))

"""The tasks by name, at the default size or sized to a tail."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, require_known
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, Suspend, Wrap
from swinglab.tail.planning.handling.tasks import Carry, Handling, Release
from swinglab.tail.planning.tasks import Custom, Pose, Reach, Strike, Task
from swinglab.tail.planning.winches.measures import joint_strengths, swing_period

AnyTask = TypeVar("AnyTask", bound=Task)

TASKS: dict[str, type[Task]] = {
    task.kind: task for task in (Reach, Strike, Wrap, Suspend, Pose, Release, Carry, Custom)
}
_TURN = 0.6
"""A servo's top speed slows it as much as a lag of the time in which it turns this far (rad)."""
_HOOK = 0.35
"""The share of a tail's length that winds around a branch."""
_SWINGS = 2.0
"""The free swings that a reach with tendons may take, since no motor can brake a passive joint."""


def task_class(kind: str) -> type[Task]:
    require_known("task", kind, TASKS)
    return TASKS[kind]


def make_task(kind: str, values: Mapping[str, Any], sized_to: Tail | None = None) -> Task:
    """A task with the given values. The rest are the defaults, or those sized to a tail."""
    task = task_class(kind)()
    if extra := sorted(values.keys() - task.specs().keys()):
        raise InputError(f"a {kind} takes no {extra[0]}")
    return (scaled(task, sized_to) if sized_to else task).updated(values)


@dataclass(frozen=True)
class Scale:
    """A tail's measures over the default tail's."""

    length: float
    time: float
    speed: float
    force: float
    need: float  # the share of its motors' torque that lifting it takes

    @classmethod
    def of(cls, tail: Tail) -> "Scale":
        ratios = (_measures(tail) / _measures(Tail())).tolist()
        length, servo, weight, grip, first, together, slowness = ratios
        time = max(length**0.5, servo)
        if tail.tendons.count and math.isfinite(period := swing_period(tail)):
            time = max(time, _SWINGS * period / Reach.ready_time)
        need = max(first, together, (slowness / time) ** 0.5)
        return cls(length, time, length**0.5, min(weight, grip) or weight, need)


def _measures(tail: Tail) -> Array:
    links, torque = tail.links, joint_strengths(tail)
    beyond = np.cumsum(links.length[::-1])[::-1]
    in_hook = np.clip(_HOOK * tail.length - (beyond - links.length), 0, links.length)
    level = np.cumsum(links.carried[::-1])[::-1]
    drag, all_torque = links.damping + links.back_emf, torque.sum() + 1e-30
    power = (torque**2 / (drag + 1e-30)).sum()
    # A servo is slow by its lag, or else by the time that its back-EMF lets it turn in.
    lag = (links.kd + drag)[links.torque > 0].sum() / (links.kp.sum() + 1e-30)
    servo = max(lag, _TURN * links.back_emf.sum() / all_torque)
    grip = torque @ in_hook / tail.length**2
    needs = np.array([level[0], level.sum(), level[0]]) / np.maximum(
        [torque[0], torque.sum(), power], 1e-30
    )
    return np.array([tail.length, servo, links.mass.sum(), grip, *needs])


def scaled(task: AnyTask, tail: Tail) -> AnyTask:
    """Size a task that was meant for the default tail to another, so that it is about as hard.

    Args:
        task: The task. Its target stays where it is.
        tail: The other tail.

    Returns:
        The task with its lengths, times, speed, load and torque share changed. That share also
        pays for the friction of the tail's gears.
    """
    scale = Scale.of(tail)
    time = min(scale.time, dict(task.specs()["duration"].bounds)["<="] / task.duration)
    factors = {
        "m": scale.length,
        "s": time,
        "m/s": scale.speed,
        "N": scale.force,
        "kg": scale.force * time**2 / scale.length,
        "N s/m": scale.force * time / scale.length,
    }
    values = {
        name: getattr(task, name) * factors[spec.unit]
        for name, spec in task.specs().items()
        if spec.unit in factors and name not in ("target", "destination")
    }
    if isinstance(task, Strike):
        links, total = tail.links, tail.links.torque.sum() + 1e-30
        dry, load = links.dry.sum() / total, links.load @ links.torque / total
        values["torque_share"] = min(1.0, (task.torque_share * scale.need + dry) / (1 - load))
    if isinstance(task, Grip | Handling):
        values["hardness"] = task.hardness * scale.force / scale.length
    if isinstance(task, Suspend):
        values["body_mass"] = task.body_mass * scale.force
    if isinstance(task, Carry):
        values["object_mass"] = task.object_mass * scale.force / max(scale.need, 1.0)
        # The tail must pass under the handle, however thick it is for its length.
        thicker = tail.links.radius[-1] - Tail.link_radius * scale.length
        values["rim"] += 3 * max(thicker, 0.0)
    return task.updated(values)

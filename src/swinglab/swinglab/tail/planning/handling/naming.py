"""Which thing of a scene a request is about, and what the task takes from that thing."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.scene import Branch, Obstacle
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.handling.staging import holds, is_among, same_thing, staged
from swinglab.tail.planning.handling.tasks import Carry, Release
from swinglab.tail.planning.tasks import Task


def objects_in_hook(tail: Tail, angles: Array, things: Sequence[Obstacle]) -> list[Branch]:
    """The things with weight that the tail is wound around, whether or not they also stand."""
    heavy = (each for each in things if isinstance(each, Branch) and each.falls(tail))
    return [each for each in heavy if holds(tail, angles, each)]


def lacking(wanted: Sequence[Obstacle], present: Sequence[Obstacle]) -> tuple[Obstacle, ...]:
    """Those of the wanted things that are not there already, at about their place."""
    return tuple(
        each
        for each in wanted
        if not (same_thing(each, present) if isinstance(each, Branch) else is_among(each, present))
    )


def aimed(
    task: Task, given: Collection[str], tail: Tail, angles: Array, things: Sequence[Obstacle]
) -> Task:
    """Aim a grip, a carry or a release at the thing that is at its target, if there is one.

    The task gets that thing's place, and those of its measures whose names are not `given`. A
    carry or a release whose target is not given is about the thing in the hook.

    Raises:
        InfeasibleError: If there is nothing that can be carried or released, or no room for it.
    """
    if isinstance(task, Release):
        return staged(task, tail, angles, things)[0]
    if not isinstance(task, Grip | Carry):
        return task
    thing = same_thing(task.branch, things)
    if isinstance(task, Carry):
        if "target" not in given:
            thing = next(iter(objects_in_hook(tail, angles, things)), None)
            if thing is None:
                raise InfeasibleError("the tail holds no object, so a carry needs a target")
        _require_carriable(task, thing, things)
    if thing is None:
        return task
    measures: dict[str, object] = {"radius": thing.radius}
    if isinstance(task, Carry):
        measures |= {"rim": thing.rim, "object_mass": thing.mass}
    elif tail.spatial:
        measures["axis"] = thing.axis
    wanted = {name: value for name, value in measures.items() if name not in given}
    return task.updated(wanted | {"target": thing.position})


def _require_carriable(task: Carry, thing: Branch | None, things: Sequence[Obstacle]) -> None:
    if thing and (thing.weightless or not (thing.mass and thing.rim > thing.radius)):
        raise InfeasibleError(
            f"the branch at {_place(thing)} cannot be carried: that takes an object with a mass, "
            "and a rim to stand on"
        )
    others = [each for each in things if each is not thing]
    if there := same_thing(replace(task.branch, position=task.destination), others):
        what = "an object" if there.rim else "a branch"
        raise InfeasibleError(f"there is {what} at the destination already, at {_place(there)}")


def _place(thing: Obstacle) -> str:
    return f"({thing.point[0]:.3g}, {thing.point[1]:.3g})"

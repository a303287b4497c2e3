"""What the controller knows of the things around the tail, none of which a sensor sees.

It is told a scene. From then on it goes by its own motions, and by what the joints showed of them.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.files import document_text, numbers_in, parse_document
from swinglab.tail.control.handling.judging import CarryJudge
from swinglab.tail.control.judging import Judge
from swinglab.tail.model.scene import (
    Box,
    Branch,
    Obstacle,
    Scene,
    link_gaps,
    obstacle_class,
)
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Suspend, Wrap
from swinglab.tail.planning.handling.feedforward import Load, joint_torques
from swinglab.tail.planning.handling.naming import aimed, lacking, objects_in_hook
from swinglab.tail.planning.handling.staging import (
    found_in_hook,
    holds,
    is_among,
    left_behind,
    same_thing,
    seated,
    staged,
    stands,
)
from swinglab.tail.planning.handling.tasks import Carry, Release
from swinglab.tail.planning.tasks import Task
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.playback import play

Things = tuple[Obstacle, ...]

_KIND, _VERSION = "tail scene memory", 1
_SAMPLES = 200
_SETTLE = 1.0
"""For how long after its task a forecast goes on (s)."""


class Forecast(NamedTuple):
    """A task, and how the tail and the things of its scene move in its simulation."""

    task: Task
    motion: Motion

    @classmethod
    def of(cls, controller: Controller) -> "Forecast":
        duration = controller.task.duration + _SETTLE if controller.scene.obstacles else 0.0
        return cls(controller.task, play(controller, duration).thinned(_SAMPLES))


class SceneMemory:
    """Each method takes the measured joint angles, since a thing in the hook moves with the tail.

    Args:
        tail: The tail.
        on_change: Is called whenever `to_json` may give something else.

    Attributes:
        stated: The things as they were in the last scene that it was told.
    """

    def __init__(self, tail: Tail, on_change: Callable[[], object] = lambda: None) -> None:
        self.tail, self._on_change = tail, on_change
        self.stated: Things = ()
        self._forget()

    def _forget(self) -> None:
        self._things, self._pose = self.stated, self.tail.hanging
        self._motion: Motion | None = None
        """The forecast of a motion that is under way, or whose end was not seen."""
        self._picked_at: tuple[float, ...] = ()
        self._bears_body = False

    def set_scene(self, things: Things) -> None:
        self.stated = things
        self.reset()

    def reset(self) -> None:
        """Forget all that has happened since the last scene."""
        self._forget()
        self._on_change()

    def things(self, angles: Array) -> Things:
        """All that stands around the tail, where it is now."""
        known, pose = self._things, self._pose
        if motion := self._motion:
            nearest = int(((motion.angles - angles) ** 2).sum(axis=1).argmin())
            known, pose = (*_things_at(motion, nearest), *known), motion.angles[nearest]
        return tuple(_moved_with_hook(self.tail, known, pose, angles))

    def is_touched(self, angles: Array) -> bool:
        """Whether a link may be pressing on a thing."""
        radii, things = self.tail.links.radius, self.things(angles)
        return any((link_gaps(each, self.tail, angles) < radii).any() for each in things)

    def borne(self, angles: Array) -> Branch | None:
        """The object that would fall if the tail let go."""
        things = self.things(angles)
        held = objects_in_hook(self.tail, angles, things)
        return next((each for each in held if not stands(each, things)), None)

    def sag(self, angles: Array) -> Array:
        """How much further the servo targets must lead the joints for what the tail bears (rad)."""
        tail, poses, thing = self.tail, angles[None], self.borne(angles)
        if thing is None:
            return np.zeros(tail.dof)
        link = int(link_gaps(thing, tail, angles).argmin())
        laden = joint_torques(tail, poses, Load(link, np.array([thing.mass]), thing.point[None]))
        kp = np.where(tail.joints.kp > 0, tail.joints.kp, np.inf)
        return np.asarray((laden - joint_torques(tail, poses))[0] / kp)

    def fitted(
        self, task: Task, given: Collection[str], obstacles: Things, angles: Array
    ) -> tuple[Task, Things]:
        """Put a request among the known things and its own obstacles. That changes nothing.

        `given` names the task's values that the request has set. A carry that names the place from
        which the object in the hook was taken goes on with that object.

        Returns:
            The task as `aimed` gives it, and all the things to search among.
        """
        things = self.things(angles)
        things += lacking(obstacles, (*things, *self.stated))
        if isinstance(task, Carry) and self._picked_at:
            is_repeated = same_thing(task.branch, [replace(task.branch, position=self._picked_at)])
            if is_repeated and objects_in_hook(self.tail, angles, things):
                given = set(given) - {"target"}
        return aimed(task, given, self.tail, angles, things), things

    def require_may_move(self, task: Task | None, angles: Array) -> None:
        """Raise InfeasibleError if this task, or a motion without one, would drop something."""
        if self._bears_body:
            raise InfeasibleError(
                "the body may hang by the tail, so nothing can follow until a reset or a new scene"
            )
        thing = self.borne(angles)
        goes_on = isinstance(task, Carry) and task.in_hand
        if thing and not goes_on:
            raise InfeasibleError(
                f"the tail bears the object at ({thing.point[0]:.3g}, {thing.point[1]:.3g}), "
                "which would fall; carry that to a box or the floor first"
            )

    def begin(self, forecast: Forecast, angles: Array) -> None:
        """Hear that a controller starts to play. The things that it was made for are there."""
        task, known = forecast.task, self.things(angles)
        if isinstance(task, Carry) and not objects_in_hook(self.tail, angles, known):
            self._picked_at = task.target
        self._things, self._motion = (
            lacking(known, forecast.motion.scene.obstacles),
            forecast.motion,
        )
        self._bears_body = isinstance(task, Suspend)
        self._on_change()

    def conclude(
        self, forecast: Forecast, judge: Judge, time: float, angles: Array, is_fresh: bool = True
    ) -> None:
        """Hear that it has ended, with the angles that were last seen, `time` after its start.

        If those are not fresh the tail may have gone on, and its pose will show how far.
        """
        task, motion = forecast
        if motion is not self._motion:  # A new scene, a reset or another motion has come since.
            return
        rest = motion.since(time)
        if isinstance(task, Suspend):
            self._bears_body = bool(time >= task.knot_times[-1]) and not judge.failed_early
        if not is_fresh:
            self._motion = _part(motion, rest)
            self._on_change()
            return
        known = (*_things_at(motion, rest.start), *self._things)
        moved = tuple(_moved_with_hook(self.tail, known, motion.angles[rest.start], angles))
        if isinstance(task, Carry) and isinstance(judge, CarryJudge):
            # The joints tell its place only roughly, so the forecast stands unless they deny it.
            felt = judge.whereabouts_of_object
            is_as_felt = felt and is_among(replace(task.branch, position=felt), moved)
            if judge.failed_early or not is_as_felt:
                moved = _after_carry(self.tail, task, judge, known[1:], angles)
        elif judge.failed_early:  # The links passed through the task's own branch.
            moved = moved[1:]
        elif isinstance(task, Wrap) and isinstance(moved[0], Branch) and moved[0].mass:
            moved = found_in_hook(self.tail, angles, moved[0]), *moved[1:]
        self._things = moved
        self._pose, self._motion = angles, None
        self._on_change()

    def to_json(self) -> str:
        """All that it knows, for `restore`. The text is empty if that is nothing."""
        motion = self._motion if self._motion and self._motion.scene.obstacles else None
        if not (motion or self._things or self.stated):
            return ""
        content = {"stated": _written(self.stated), "things": _written(self._things)}
        content |= {"pose": self._pose, "picked_at": self._picked_at}
        content |= {"bears_body": self._bears_body}
        if motion:
            content |= {"times": motion.times, "angles": motion.angles, "paths": motion.obstacles}
            content |= {"moving": _written(motion.scene.obstacles)}
        return document_text(_KIND, _VERSION, content)

    def restore(self, text: str) -> None:
        """Take up what an earlier process knew. Damaged text raises InputError, and is not used."""
        tail, motion = self.tail, None
        with parse_document(text, "the scene's memory", _KIND, _VERSION) as content:
            stated, things = _read(content["stated"]), _read(content["things"])
            pose = tail.per_joint("pose", numbers_in(content, "pose"))
            picked_at, bears_body = tuple(content["picked_at"]), bool(content["bears_body"])
            if "moving" in content:
                times, scene = numbers_in(content, "times"), Scene(_read(content["moving"]))
                angles = numbers_in(content, "angles").reshape(len(times), tail.dof)
                paths = numbers_in(content, "paths").reshape(len(times), len(scene.obstacles), 6)
                motion = Motion(
                    tail, tail.step, times, angles, 0 * angles, 0 * angles, scene, paths
                )
        self.stated, self._things, self._pose, self._motion = stated, things, pose, motion
        self._picked_at, self._bears_body = picked_at, bears_body


def things_of(tail: Tail, task: Task | None, obstacles: Things) -> Things:
    """What a scene puts around the tail, before the time of its task starts."""
    if task is None or task.branch is None:
        return obstacles
    if isinstance(task, Carry):
        task, obstacles = staged(task, tail, tail.hanging, obstacles)
    if isinstance(task, Release) and not task.target:
        return obstacles
    return (*lacking(task.scene.waiting.obstacles, obstacles), *obstacles)


def _written(things: Sequence[Obstacle]) -> Any:
    return [{"kind": each.kind, **each.flat()} for each in things]


def _read(rows: Any) -> Things:
    return tuple(obstacle_class(row.pop("kind"))().updated(row) for row in map(dict, rows))


def _part(motion: Motion, samples: slice) -> Motion:
    """Only the times, the angles and the things of the result can be used."""
    paths = None if motion.obstacles is None else motion.obstacles[samples]
    return replace(
        motion, times=motion.times[samples], angles=motion.angles[samples], obstacles=paths
    )


def _things_at(motion: Motion, sample: int) -> Things:
    return left_behind(_part(motion, slice(sample, sample + 1)))


def _moved_with_hook(tail: Tail, things: Things, then: Array, now: Array) -> Iterator[Obstacle]:
    """Where things are in the pose `now`. An object that the hook has let fall is left out."""
    for thing in things:
        is_standing = thing.falls(tail) and stands(thing, things)
        if is_standing or not (isinstance(thing, Branch) and holds(tail, then, thing)):
            yield thing
            continue
        moved = seated(tail, now, _carried(tail, thing, then, now) if thing.mass else thing)
        if holds(tail, now, moved):
            yield _above_boxes(moved, things) if thing.falls(tail) else moved
        elif not thing.falls(tail):
            yield thing


def _carried(tail: Tail, thing: Branch, then: Array, now: Array) -> Branch:
    """Move a thing as the link that is nearest to it has moved."""
    link = int(link_gaps(thing, tail, then).argmin())
    (old, old_end), (new, new_end) = (tail.places(each)[link : link + 2] for each in (then, now))
    a, b = (old_end - old) / tail.lengths[link], (new_end - new) / tail.lengths[link]
    offset = thing.point - old
    # This is the least rotation that turns a into b.
    turned = offset - (a + b) * ((a + b) @ offset) / (1 + a @ b + 1e-12) + 2 * b * (a @ offset)
    return replace(thing, position=tuple((new + turned)[: tail.axes + 1].tolist()))


def _standing_height(thing: Branch, things: Things) -> float | None:
    """The y of its centre if it stood on the highest box that is beneath that centre."""
    x, y, _ = thing.point
    boxes = (each for each in things if isinstance(each, Box))
    tops = [box.point[1] + box.half[1] for box in boxes if abs(x - box.point[0]) <= box.half[0]]
    top = max((each for each in tops if each < y), default=None)
    return None if top is None else float(top + (thing.rim or thing.radius))


def _at_height(thing: Branch, y: float) -> Branch:
    return replace(thing, position=(thing.position[0], y, *thing.position[2:]))


def _above_boxes(thing: Branch, things: Things) -> Branch:
    """A hook that sinks leaves its object on the box beneath."""
    lowest = _standing_height(thing, things)
    return thing if lowest is None or thing.point[1] >= lowest else _at_height(thing, lowest)


def _after_carry(
    tail: Tail, task: Carry, judge: CarryJudge, others: Things, angles: Array
) -> Things:
    """The scene, with the object where the weight on the joints last put it."""
    if (place := judge.whereabouts_of_object) is None:
        return others
    thing = replace(task.branch, position=place)
    if judge.failed_early and holds(tail, angles, thing):  # Nothing took its weight.
        spot = replace(thing, position=task.destination)
        return seated(tail, angles, thing), *(each for each in others if not stands(spot, [each]))
    if holds(tail, angles, thing) and not stands(_above_boxes(thing, others), others):
        return seated(tail, angles, thing), *others
    height = _standing_height(thing, others)
    return others if height is None else (_at_height(thing, height), *others)

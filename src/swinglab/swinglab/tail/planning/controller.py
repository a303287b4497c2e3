"""A controller, with the tail, task and start pose that it was made for."""

from dataclasses import dataclass
from typing import Any

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.files import (
    FilePath,
    document_text,
    group_in,
    numbers_in,
    parse_document,
    read_text,
    write_text,
)
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.equations import checked_model
from swinglab.tail.model.scene import Obstacle, Scene, obstacle_class
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.planning.catalogue import task_class
from swinglab.tail.planning.tasks import Task

_KIND, _VERSION = "tail controller", 4
_MAX_BYTES = 10_000_000


@dataclass(frozen=True, eq=False)
class Controller:
    """An open-loop controller: the motor commands with which one tail does one task.

    Args:
        tail: The tail that it was made for.
        task: What it is to do.
        start: The joint angles from which it starts (rad).
        drive: The motors' commands.
        model: The dynamics that it was found on, "full" or "diagonal".
        obstacles: What stands around the tail, besides the task's own branch.
        rates: The joints' rates at the start (rad/s), or None for rest.

    Raises:
        InputError: If the drive does not fit the tail or the task.
    """

    tail: Tail
    task: Task
    start: Array
    drive: Drive
    model: ModelName = "full"
    obstacles: tuple[Obstacle, ...] = ()
    rates: Array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", self.tail.per_joint("start", self.start))
        if self.rates is not None:
            object.__setattr__(self, "rates", self.tail.per_joint("rates", self.rates))
        checked_model(self.model, self.tail)
        if self.drive.values.shape[1:] != (self.tail.inputs,):
            raise InputError(
                f"each point of the drive needs {self.tail.inputs} values, one a motor"
            )
        if self.drive.times[-1] > self.task.duration:
            raise InputError(f"the drive must end within the task's {self.task.duration:g} s")
        if self.drive.torque_share > self.task.torque_share:
            raise InputError(
                f"the drive uses {self.drive.torque_share:g} of the torque, "
                f"but a {self.task.kind} allows {self.task.torque_share:g}"
            )

    @property
    def scene(self) -> Scene:
        """The task's scene, with the obstacles."""
        return self.task.scene.with_obstacles(self.obstacles)

    @property
    def start_rates(self) -> Array:
        """The joints' rates at the start (rad/s)."""
        return 0 * self.start if self.rates is None else self.rates

    def save(self, path: FilePath) -> None:
        """Write the controller as a JSON file.

        Args:
            path: The file to write.

        Raises:
            InputError: If it cannot be written.
        """
        write_text(path, self.to_json())

    @classmethod
    def load(cls, path: FilePath) -> "Controller":
        """Read a controller that `save` wrote.

        Args:
            path: The file to read.

        Returns:
            The controller.

        Raises:
            InputError: If the file is missing, damaged or of a later format.
            InfeasibleError: If its task is impossible for its tail.
        """
        return cls.from_json(read_text(path, _MAX_BYTES), path)

    def to_json(self) -> str:
        """Write the controller as text.

        Returns:
            The content of its file, which is also what the ROS actions carry.
        """
        drive = self.drive
        if drive.rates is None:
            signal = {"torques": drive.values}
        else:
            signal = {"targets": drive.values, "rates": drive.rates}
        content = {
            "tail": self.tail.flat(),
            "model": self.model,
            "task": {"kind": self.task.kind, **self.task.flat()},
            "obstacles": [{"kind": each.kind, **each.flat()} for each in self.obstacles],
            "start": self.start,
            "start_rates": self.start_rates,
            "drive": {"torque_share": drive.torque_share, "times": drive.times, **signal},
        }
        return document_text(_KIND, _VERSION, content)

    @classmethod
    def from_json(cls, text: str, source: FilePath = "the controller") -> "Controller":
        """Read a controller from text.

        Args:
            text: What `to_json` gave.
            source: What an error message calls the text.

        Returns:
            The controller.

        Raises:
            InputError: If the text is over 10 MB, damaged or of a later format.
            InfeasibleError: If its task is impossible for its tail.
        """
        if len(text) > _MAX_BYTES:
            raise InputError(f"{source} is larger than the limit of {_MAX_BYTES / 1e6:g} MB")
        with parse_document(text, source, _KIND, _VERSION) as document:
            return cls._from_content(document)

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> "Controller":
        task, drive = group_in(content, "task"), group_in(content, "drive")
        signal = ("torques",) if "torques" in drive else ("targets", "rates")
        times, values, *rates = (numbers_in(drive, key) for key in ("times", *signal))
        obstacles = content.get("obstacles", [])
        if not isinstance(obstacles, list) or not all(isinstance(each, dict) for each in obstacles):
            raise InputError("obstacles must be a list, each of names with values, in braces")
        if content["version"] < 4:  # Nothing fell then.
            obstacles = [each | {"weightless": True} for each in obstacles]
        controller = cls(
            Tail().updated(group_in(content, "tail")),
            task_class(str(task.pop("kind")))().updated(task),
            numbers_in(content, "start"),
            Drive(times, values, rates[0] if rates else None, drive["torque_share"]),
            checked_model(str(content["model"]), Tail()),
            tuple(obstacle_class(str(each.pop("kind")))().updated(each) for each in obstacles),
            numbers_in(content, "start_rates") if "start_rates" in content else None,
        )
        controller.task.require_possible(controller.tail, controller.start)
        return controller

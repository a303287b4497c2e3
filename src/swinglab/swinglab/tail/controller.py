"""A controller, with the tail, task and start pose that it was made for."""

from dataclasses import dataclass
from typing import Any

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.files import FilePath, document_text, parse_document, read_text, write_text
from swinglab.tail.drive import Drive
from swinglab.tail.equations import checked_model
from swinglab.tail.model import Model, Tail
from swinglab.tail.tasks import Task, task_class

_KIND, _VERSION = "tail controller", 1
_MAX_BYTES = 10_000_000


@dataclass(frozen=True, eq=False)
class Controller:
    """What the motors must do, so that `tail`, at rest in the angles `start`, does `task`."""

    tail: Tail
    task: Task
    start: Array
    drive: Drive
    model: Model = "full"

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", self.tail.per_joint("start", self.start))
        checked_model(self.model)
        if self.drive.values.shape[1:] != (self.tail.size,):
            raise InputError(f"each point of the drive needs {self.tail.size} values, one a joint")
        if self.drive.times[-1] > self.task.duration:
            raise InputError(f"the drive must end within the task's {self.task.duration:g} s")
        if self.drive.torque_share > self.task.torque_share:
            raise InputError(
                f"the drive uses {self.drive.torque_share:g} of the torque, "
                f"but a {self.task.kind} allows {self.task.torque_share:g}"
            )

    def save(self, path: FilePath) -> None:
        write_text(path, self.to_json())

    @classmethod
    def load(cls, path: FilePath) -> "Controller":
        return cls.from_json(read_text(path, _MAX_BYTES), path)

    def to_json(self) -> str:
        """The text of its file, which is also what the actions carry."""
        return document_text(_KIND, _VERSION, self._content())

    @classmethod
    def from_json(cls, text: str, source: FilePath = "the controller") -> "Controller":
        with parse_document(text, source, _KIND, _VERSION) as document:
            return cls._from_content(document)

    def _content(self) -> dict[str, Any]:
        drive = self.drive
        signal = (
            {"torques": drive.values}
            if drive.rates is None
            else {"targets": drive.values, "rates": drive.rates}
        )
        return {
            "tail": self.tail.flat(),
            "model": self.model,
            "task": {"kind": self.task.kind, **self.task.flat()},
            "start": self.start,
            "drive": {"torque_share": drive.torque_share, "times": drive.times, **signal},
        }

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> "Controller":
        task, drive = dict(content["task"]), content["drive"]
        values, rates = (
            (drive["torques"], None) if "torques" in drive else (drive["targets"], drive["rates"])
        )
        controller = cls(
            Tail().updated(content["tail"]),
            task_class(task.pop("kind"))().updated(task),
            content["start"],
            Drive(drive["times"], values, rates, drive["torque_share"]),
            content["model"],
        )
        controller.task.require_possible(controller.tail, controller.start)
        return controller

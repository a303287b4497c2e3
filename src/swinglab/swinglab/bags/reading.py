"""The messages in a bag: ours, or any other recorder's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swinglab.errors import InputError
from swinglab.files import FilePath

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader


def is_bag(path: FilePath) -> bool:
    """Whether this names a bag's folder or file, with or without a `:/topic` after it."""
    place, _ = _split(path)
    return place.is_dir() or place.suffix.lower() in (".mcap", ".db3", ".bag")


class Bag:
    """An open bag. Only the topics under the name after its path's colon, if any, are seen."""

    def __init__(self, reader: "AnyReader", path: FilePath, under: str) -> None:
        self.path, self._reader = path, reader
        self._connections = [
            each for each in reader.connections if f"{each.topic}/".startswith(f"{under}/")
        ]

    def topics(self, kind: str, fits: Callable[[Any], object] = lambda message: True) -> list[str]:
        """The topics of a type, such as `Odometry`, that have a message which `fits`."""
        names = {each.topic for each in self._connections if each.msgtype.endswith(f"/{kind}")}
        return [name for name in sorted(names) if any(fits(m) for _, m in self.messages(name))]

    def only(self, topics: list[str], what: str, usual: str = "") -> str:
        """The one topic among these, or the one with the `usual` name."""
        topics = [each for each in topics if each.endswith(f"/{usual}")] or topics
        if len(topics) > 1:
            raise InputError(
                f"{self.path} has {what} on {' and '.join(topics)}; "
                f"name one, as in {_split(self.path)[0]}:{topics[0]}"
            )
        if not topics:
            names = sorted({each.topic for each in self._connections})
            raise InputError(f"{self.path} has no {what}; its topics: {', '.join(names) or 'none'}")
        return topics[0]

    def messages(self, topic: str, stamped: bool = True) -> Iterator[tuple[float, Any]]:
        """Each message of a topic, after its time (s): its own stamp, or that of its recording."""
        connections = [each for each in self._reader.connections if each.topic == topic]
        for connection, recorded, data in self._reader.messages(connections) if connections else ():
            message = self._reader.deserialize(data, connection.msgtype)
            yield (stamped and stamp_of(message)) or recorded * 1e-9, message


def stamp_of(message: Any) -> float:
    """In seconds; 0 if it has none."""
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    return stamp.sec + stamp.nanosec * 1e-9 if stamp else 0.0


@contextmanager
def open_bag(path: FilePath) -> Iterator[Bag]:
    from rosbags.highlevel import AnyReader, AnyReaderError  # slow to load
    from rosbags.rosbag2 import ReaderError
    from rosbags.typesys import Stores, get_typestore

    place, under = _split(path)
    if place.is_dir() and not (place / "metadata.yaml").is_file():
        unclosed = ": its recorder is still running, or was killed" * any(place.glob("*.mcap"))
        raise InputError(f"cannot read {path}: it is a folder without a metadata.yaml{unclosed}")
    if not place.exists():
        raise InputError(f"cannot read {path}: there is no such file")
    try:
        with AnyReader([place], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
            yield Bag(reader, path, under)
    except (AnyReaderError, ReaderError, OSError) as error:
        raise InputError(f"cannot read {path} as a bag: {error}") from None


def _split(path: FilePath) -> tuple[Path, str]:
    place, colon, name = str(path).partition(":/")
    return Path(place).expanduser(), f"/{name}".rstrip("/") if colon else ""

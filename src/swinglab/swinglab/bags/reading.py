"""The messages in a bag: ours, or any other recorder's."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swinglab.errors import InputError, brief
from swinglab.files import FilePath

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader


def is_bag(path: FilePath) -> bool:
    """Whether this names a bag's folder or file, with or without a `:/topic` after it."""
    place, _ = _split(path)
    return place.is_dir() or place.suffix.lower() in (".mcap", ".db3", ".bag", ".active")


class Bag:
    """An open bag. Only the topics under the name after its path's colon, if any, are seen."""

    def __init__(self, reader: "AnyReader", path: FilePath, under: str) -> None:
        self.path, self._reader = path, reader
        kinds = {(_absolute(each.topic), each.msgtype) for each in reader.connections}
        self._kinds = {(name, kind) for name, kind in kinds if f"{name}/".startswith(f"{under}/")}

    def topics(self, kind: str, fits: Callable[[Any], object] = lambda message: True) -> list[str]:
        """The topics of a type, such as `Odometry`, that have a message which `fits`."""
        names = {name for name, full_kind in self._kinds if full_kind.endswith(f"/{kind}")}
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
            names = sorted({_absolute(each.topic) for each in self._reader.connections})
            raise InputError(f"{self.path} has no {what}; its topics: {', '.join(names) or 'none'}")
        return topics[0]

    def messages(self, topic: str, stamped: bool = True) -> Iterator[tuple[float, Any]]:
        """Each message of a topic, after its time (s): its own stamp, or that of its recording."""
        connections = [c for c in self._reader.connections if _absolute(c.topic) == topic]
        with _naming_damage(self.path):
            for each, recorded, data in self._reader.messages(connections) if connections else ():
                message = self._reader.deserialize(data, each.msgtype)
                yield (stamped and stamp_of(message)) or recorded * 1e-9, message


def stamp_of(message: Any) -> float:
    """In seconds; 0 if it has none."""
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    return stamp.sec + stamp.nanosec * 1e-9 if stamp else 0.0


@contextmanager
def open_bag(path: FilePath) -> Iterator[Bag]:
    """Open a bag's folder or file. One that was never finished is read as far as it goes."""
    from rosbags.highlevel import AnyReader  # slow to load
    from rosbags.typesys import Stores, get_typestore

    from swinglab.bags.storage import readable_files

    place, under = _split(path)
    if not place.exists():
        raise InputError(f"cannot read {path}: there is no such file")
    with ExitStack() as stack:
        with _naming_damage(path):
            files = stack.enter_context(readable_files(place))
            reader = AnyReader(files, default_typestore=get_typestore(Stores.ROS2_JAZZY))
            stack.enter_context(reader)
        yield Bag(reader, path, under)


@contextmanager
def _naming_damage(path: FilePath) -> Iterator[None]:
    """A damaged file can make SQLite, a decompressor or a decoder raise any error of its own."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"cannot read {path} as a bag: {brief(error) or 'it is damaged'}"
        ) from error


def _absolute(topic: str) -> str:
    """A ROS 1 recorder keeps a name as it was typed, so perhaps without its slash."""
    return "/" + topic.lstrip("/")


def _split(path: FilePath) -> tuple[Path, str]:
    place, colon, name = str(path).partition(":/")
    return Path(place).expanduser(), f"/{name}".rstrip("/") if colon else ""

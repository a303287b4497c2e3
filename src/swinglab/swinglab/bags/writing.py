"""A new rosbag2 in MCAP."""

import errno
import itertools
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, cast

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from swinglab.errors import InputError
from swinglab.files import FilePath

_JAZZY_FORMAT: Final = 8
_RESERVE, _RESERVE_SHARE = 500e6, 0.1
"""A bag leaves this many bytes free, or this share of a small disk."""
_MESSAGE_OVERHEAD = 47
"""The bytes that MCAP adds to a message, in its record and in the index."""
_FOR_EVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=10,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_FOR_EVER,
    lifespan=_FOR_EVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_FOR_EVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """Writes to `folder`, or to FOLDER-2 and so on if that is taken: nothing is overwritten.

    `definition` gives the text of a type's `.msg` file, which the bag carries for its readers.
    `write` and `flush` raise `OSError` when the disk is nearly full, while `close` still has room.
    """

    def __init__(self, folder: FilePath, definition: Callable[[str], str]) -> None:
        self._definition, self._types = definition, get_typestore(Stores.EMPTY)
        wanted = Path(folder).expanduser().absolute()
        try:
            if wanted.is_dir() and not any(wanted.iterdir()):
                wanted.rmdir()
            others = (wanted.with_name(f"{wanted.name}-{n}") for n in itertools.count(2))
            self.folder = next(p for p in itertools.chain([wanted], others) if not p.exists())
            self._writer = Writer(
                self.folder, version=_JAZZY_FORMAT, storage_plugin=StoragePlugin.MCAP
            )
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            self._writer.open()
            self._storage = cast(McapWriter, self._writer.storage)
            self.count, self._room = 0, 0.0
        except OSError as error:
            raise InputError(f"cannot record in {folder}: {error.strerror}") from None

    def add_topic(self, topic: str, kind: str, latched: bool) -> Connection:
        """`kind` is the type's full name. A `latched` topic is played back as one."""
        self._learn(kind)
        qos = [_LATCHED] * latched
        return self._writer.add_connection(
            topic, kind, typestore=self._types, offered_qos_profiles=qos
        )

    def write(self, topic: Connection, nanoseconds: int, data: bytes) -> None:
        size = len(data) + _MESSAGE_OVERHEAD
        if size > self._room:  # compression has usually left more room than was counted
            self.flush(size)
        self._writer.write(topic, nanoseconds, data)
        self._room -= size
        self.count += 1

    def flush(self, needed: int = 0) -> None:
        """Put all that was written into the file, and check the disk for `needed` more bytes."""
        if self._storage.chunk.msgs:
            self._storage.close_chunk()
        self._storage.bio.flush()
        disk = shutil.disk_usage(self.folder)
        self._room = disk.free - min(_RESERVE, _RESERVE_SHARE * disk.total)
        if self._room < needed:
            raise OSError(errno.ENOSPC, f"the disk has only {disk.free / 1e6:.1f} MB left")

    def close(self) -> None:
        self._writer.close()

    def _learn(self, kind: str) -> None:
        """Register a type, and those that it is made of."""
        if kind in self._types.fielddefs:
            return
        try:
            types = get_types_from_msg(self._definition(kind), kind)
        except TypesysError as error:
            raise InputError(f"cannot read the definition of {kind}: {error}") from None
        fields: list[Any] = [field for _, field in types[kind][1]]
        for field in fields:
            while isinstance(field, tuple):  # a sequence of a name, say; each wraps the next
                field = field[1] if isinstance(field[0], int) else field[0]
            if "/" in field:
                self._learn(field)
        self._types.register(types)

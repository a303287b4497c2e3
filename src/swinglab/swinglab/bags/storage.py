"""The files that hold a bag's messages, recovered if their recorder never finished them.

The user's files are only ever read. What is recovered goes to a temporary folder.
"""

import io
import logging
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer

from swinglab.errors import InputError
from swinglab.files import read_text

_METADATA = "metadata.yaml"
_JOURNALS = ("-wal", "-journal")


@contextmanager
def readable_files(place: Path) -> Iterator[list[Path]]:
    """What to give to `rosbags` for a bag's folder or file."""
    if place.suffix == ".active":
        raise InputError(
            f"cannot read {place}: its ROS 1 recorder is still running, or was killed; "
            "run `rosbag reindex` on it, and remove .active from its name"
        )
    with tempfile.TemporaryDirectory(prefix="swinglab-bag-") as scratch:
        files = _files_in(place) if place.is_dir() else [place]
        copies = [Path(scratch, f"{n}{file.suffix.lower()}") for n, file in enumerate(files)]
        readable = [each for each in map(_readable, files, copies) if each]
        if not readable:
            raise InputError(f"cannot read {place}: its recorder ended before it saved a message")
        yield readable


def _files_in(folder: Path) -> list[Path]:
    """Those that the metadata lists, or else the numbered parts of one recording."""
    metadata = _metadata(folder)
    if str(metadata.get("compression_mode")).lower() in ("file", "message"):
        return [folder]  # only the metadata says how to unpack them
    if listed := metadata.get("relative_file_paths"):
        return [folder / Path(str(name)).name for name in listed]
    files = sorted(each for each in folder.iterdir() if each.suffix in (".mcap", ".db3", ".bag"))
    if not files:
        raise InputError(f"cannot read {folder}: it is a folder without a .mcap or .db3 file")
    if len({re.sub(r"_\d{1,4}$", "", each.stem) + each.suffix for each in files}) > 1:
        raise InputError(f"{folder} holds several recordings; name one, as in {files[0]}")
    return files


def _metadata(folder: Path) -> dict[str, Any]:
    """Empty if the recorder did not get to write it whole."""
    with suppress(InputError, yaml.YAMLError, TypeError, KeyError, ValueError):
        return dict(yaml.safe_load(read_text(folder / _METADATA))["rosbag2_bagfile_information"])
    return {}


def _readable(file: Path, copy: Path) -> Path | None:
    """The file if it is whole, or else a `copy` with its whole messages, if there are any."""
    if file.is_dir() or copy.suffix not in (".mcap", ".db3"):
        return file
    if not file.stat().st_size:
        return None
    is_mcap = copy.suffix == ".mcap"
    if _mcap_is_whole(file) if is_mcap else _db3_is_whole(file):
        copy.symlink_to(file.resolve())  # SQLite would misread a ? or # in the file's own path
        return copy
    if not (count := _recover_mcap(file, copy) if is_mcap else _recover_db3(file, copy)):
        return None
    logging.getLogger(__name__).warning(
        "%s is unfinished or cut short; reading the %d whole messages in it", file, count
    )
    return copy


def _mcap_is_whole(file: Path) -> bool:
    with file.open("rb") as stream:
        if stream.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise InputError(f"cannot read {file} as a bag: it is not an MCAP file")
        stream.seek(-len(MCAP0_MAGIC), io.SEEK_END)
        return stream.tell() > 0 and stream.read() == MCAP0_MAGIC


class _ExactReader(io.BufferedReader):
    """The mcap library would pass on a message whose end is missing."""

    def read(self, size: int | None = -1, /) -> bytes:
        if len(data := super().read(size)) < (size or 0):
            raise EOFError
        return data


def _whole_records(file: Path) -> Iterator[object]:
    # Each decompressor has its own kind of error for the record at which the file breaks off.
    with _ExactReader(io.FileIO(file)) as stream, suppress(Exception):
        yield from StreamReader(stream, validate_crcs=True).records


def _recover_mcap(file: Path, copy: Path) -> int:
    schemas: dict[int, int] = {0: 0}
    channels: dict[int, int] = {}
    count = 0
    with copy.open("wb") as stream:
        writer = Writer(stream)
        writer.start(profile="ros2")
        for each in _whole_records(file):
            if isinstance(each, Schema) and each.id not in schemas:
                schemas[each.id] = writer.register_schema(each.name, each.encoding, each.data)
            elif isinstance(each, Channel) and each.id not in channels:
                schema = schemas.get(each.schema_id, 0)
                channels[each.id] = writer.register_channel(
                    each.topic, each.message_encoding, schema
                )
            elif isinstance(each, Message) and each.channel_id in channels:
                channel = channels[each.channel_id]
                writer.add_message(channel, each.log_time, each.data, each.publish_time)
                count += 1
        writer.finish()
    return count


def _journals(file: Path) -> list[Path]:
    """SQLite keeps the newest messages in these, and `rosbags` would pass over them in silence."""
    beside = (file.with_name(file.name + suffix) for suffix in _JOURNALS)
    return [each for each in beside if each.is_file() and each.stat().st_size]


def _db3_is_whole(file: Path) -> bool:
    if _journals(file):
        return False
    address = f"{file.resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database, suppress(sqlite3.DatabaseError):
        verdict = database.execute("PRAGMA quick_check(1)").fetchone()
        return bool(verdict == ("ok",)) and not _partial_page(database, file)
    return False


def _partial_page(database: sqlite3.Connection, file: Path) -> int:
    """The bytes after the last whole page. SQLite would fill that page with zeros, and read it."""
    return file.stat().st_size % int(database.execute("PRAGMA page_size").fetchone()[0])


def _recover_db3(file: Path, copy: Path) -> int:
    source = copy.with_suffix(".unfinished")  # SQLite writes to a file as it applies its journal
    for part in (file, *_journals(file)):
        shutil.copyfile(part, f"{source}{part.name.removeprefix(file.name)}")
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(copy)) as new:
        old.execute("PRAGMA writable_schema=ON")  # which lets it open a file that is too short
        os.truncate(source, source.stat().st_size - _partial_page(old, source))
        tables = (
            "SELECT name, sql FROM sqlite_master WHERE type='table' AND name NOT LIKE 'sqlite%'"
        )
        for table, definition in old.execute(tables).fetchall():
            new.execute(definition)
            for row in _whole_rows(old, table):
                new.execute(f'INSERT INTO "{table}" VALUES ({",".join("?" * len(row))})', row)
        new.commit()
        return int(new.execute("SELECT count(*) FROM messages").fetchone()[0])


def _whole_rows(database: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    with suppress(sqlite3.DatabaseError):
        yield from database.execute(f'SELECT * FROM "{table}"')

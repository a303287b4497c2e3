"""Reading text as users save it, and writing so that nothing is ever half written."""

import itertools
import json
import math
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
from numpy.typing import NDArray

from swinglab.errors import InputError

FilePath = str | os.PathLike[str]

MAX_BYTES = 200_000_000
_LONGEST_SHOWN = 60
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
"""In order of preference. A table of numbers has too few words to tell them apart by language."""


def read_bytes(path: FilePath, limit: int = MAX_BYTES) -> bytes:
    """A file's content, or an InputError that says why it cannot be had."""
    try:
        with Path(path).expanduser().open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if too_large or len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 1e6:g} MB")
    return data


def read_text(path: FilePath, limit: int = MAX_BYTES) -> str:
    """A text file in Unicode or a Western code page, with any line ends."""
    readings = charset_normalizer.from_bytes(
        read_bytes(path, limit),
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    found = min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if found is None or "\0" in (text := str(found)):
        raise InputError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_writable(path: FilePath) -> None:
    """Refuse an output path before the long job whose result it is to hold."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder")


@contextmanager
def atomic_path(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    scratch = target.with_name(f".{target.stem}.{secrets.token_hex(4)}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def write_text(path: FilePath, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def back_up(path: FilePath) -> Path | None:
    """Copy a file, if there is one, to the first free `NAME.backup-N.SUFFIX`, and return that."""
    file = Path(path).expanduser()
    if not file.is_file():
        return None
    names = (file.with_suffix(f".backup-{number}{file.suffix}") for number in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    with atomic_path(backup) as scratch:
        scratch.write_bytes(read_bytes(file))
    return backup


def to_json(data: Any, indent: int | None = None) -> str:
    """Strict JSON (no NaN) that also takes NumPy values and paths."""

    def plain(value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()

    return json.dumps(data, indent=indent, allow_nan=False, default=plain)


def document_text(kind: str, version: int, content: Mapping[str, Any]) -> str:
    """JSON that says what it is, such as a "tail controller", and in which format version."""
    return to_json({"format": f"swinglab {kind}", "version": version, **content}, indent=2) + "\n"


def write_document(path: FilePath, kind: str, version: int, content: Mapping[str, Any]) -> None:
    write_text(path, document_text(kind, version, content))


def read_document(
    path: FilePath, kind: str, version: int
) -> AbstractContextManager[dict[str, Any]]:
    return parse_document(read_text(path), path, kind, version)


@contextmanager
def parse_document(text: str, path: FilePath, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Yield a document of `kind` no newer than `version`. `path` says where the text came from.

    Build the object inside the block: a missing key or a bad value is then reported with the path.
    """
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != f"swinglab {kind}":
        raise InputError(f"{path} is not a swinglab {kind}")
    found = document.get("version")
    if isinstance(found, bool) or not isinstance(found, int | float):
        raise InputError(
            f"{path}: version is {_shown(found)}, but must be a number, without quotes"
        )
    if found not in range(1, version + 1):
        raise InputError(f"{path} has format version {found}; this swinglab reads up to {version}")
    try:
        yield document
    except KeyError as error:
        raise InputError(f"{path} lacks the key {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def group_in(document: Mapping[str, Any], key: str) -> dict[str, Any]:
    """A document's `{"name": value}` pairs under a key."""
    if not isinstance(value := document[key], dict):
        raise InputError(f"{key} is {_shown(value)}, but must be names with values, in braces")
    return value


def numbers_in(document: Mapping[str, Any], key: str) -> NDArray[np.float64]:
    """A document's list of numbers under a key, or its list of equally long such lists."""
    cells = np.array(document[key], dtype=object)
    if not cells.ndim or any(type(each) not in (int, float) for each in cells.flat):
        raise InputError(
            f"{key} is {_shown(document[key])}, but must be a list of numbers, "
            "or of rows of equal length"
        )
    return cells.astype(np.float64)


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"

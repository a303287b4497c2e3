"""Lists of results as tables."""

import dataclasses
import enum
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swinglab.errors import InputError, brief


def to_columns(results: Any) -> dict[str, NDArray[Any]]:
    """Lay results out as a table, as for `pandas.DataFrame`.

    Args:
        results: A ride, a sweep, a motion, a shot, a log or a score; or any number of records, such
            as a survey or a trial gives.

    Returns:
        Equally long columns, by name. A record's nested values have names such as `errors.mass` and
        `target.0`, and are NaN where a record lacks them.

    Raises:
        InputError: If `results` is none of these.
    """
    if hasattr(results, "columns"):
        return dict(results.columns())
    if _fields(results) is not None or not isinstance(results, Iterable):
        results = [results]
    rows = [dict(_flattened(record)) for record in results]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name, math.nan) for row in rows]) for name in names}


def _fields(record: Any) -> Mapping[str, Any] | None:
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    if isinstance(record, Mapping):
        return record
    return record._asdict() if hasattr(record, "_asdict") else None


def _flattened(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if (fields := _fields(record)) is None:
        raise InputError(f"{brief(record)} is no result that has named values")
    for name, value in fields.items():
        if _fields(value) is not None:
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, tuple | list):
            yield from _flattened(dict(enumerate(value)), f"{prefix}{name}.")
        elif isinstance(value, frozenset):
            yield f"{prefix}{name}", " ".join(sorted(value))
        elif isinstance(value, np.ndarray):
            raise InputError(f"{prefix}{name} is an array, which fits in no cell of a table")
        elif value is not None:
            yield f"{prefix}{name}", value.name if isinstance(value, enum.Enum) else value

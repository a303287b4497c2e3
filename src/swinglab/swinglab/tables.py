"""CSV tables of numbers, read as spreadsheets and people save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swinglab.errors import InputError
from swinglab.files import FilePath, atomic_path, read_text

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_ROWS_AT_ONCE = 4096
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #N/A or #DIV/0!
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def read_table(
    path: FilePath, columns: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, NDArray[np.float64]]:
    """Read the named (lower-case) columns, and those of `optional` that are there.

    Title rows, empty rows, other columns and letter case do not matter. Cells are split by commas,
    semicolons, tabs or bars, and numbers may have decimal commas. Every cell must be finite.
    """
    lines = read_text(path).split("\n")
    start, delimiter, header = _find_header(path, lines, columns)
    names = [*columns, *(name for name in optional if name in header)]
    if repeated := [name for name in names if header.count(name) > 1]:
        raise InputError(f"{path}, line {start + 1}: there are two '{repeated[0]}' columns")
    places = [header.index(name) for name in names]
    marks: set[str] = set()
    rows = []
    for line, cells in _rows(path, lines, start + 1, delimiter):
        if len(cells) <= max(places) or any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}"
            )
        row = [_number(cells[place], marks) for place in places]
        for name, place, value in zip(names, places, row, strict=True):
            if not math.isfinite(value):
                raise InputError(
                    f"{path}, line {line}: {name} is '{cells[place]}', but must be a finite number"
                )
        if len(marks) > 1:
            raise InputError(f"{path}, line {line}: numbers mix decimal points and commas")
        rows.append(row)
    if not rows:
        raise InputError(f"{path} has a header but no rows")
    return dict(zip(names, np.array(rows).T.copy(), strict=True))


def write_table(path: FilePath, columns: Mapping[str, ArrayLike]) -> None:
    """Write equally long columns, flattening any that are grids; numbers keep every digit."""
    arrays = [np.asarray(column) for column in columns.values()]
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, max(array.size for array in arrays), _ROWS_AT_ONCE):
            block = [array.flat[start : start + _ROWS_AT_ONCE].tolist() for array in arrays]
            writer.writerows(zip(*block, strict=True))


def _find_header(
    path: FilePath, lines: Sequence[str], columns: Sequence[str]
) -> tuple[int, str, list[str]]:
    missing = list(columns)
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in _DELIMITERS:
            header = [_column_name(cell) for cell in line.split(delimiter)]
            absent = [name for name in columns if name not in header]
            if not absent:
                return index, delimiter, header
            missing = min(missing, absent, key=len)
    raise InputError(
        f"{path} has no column named {', '.join(missing)}; its header needs {','.join(columns)}"
    )


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"#').strip().lower())


def _rows(
    path: FilePath, lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    body = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not _COMMENT.match(cells[0]):
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}") from None


def _number(cell: str, marks: set[str]) -> float:
    """The cell's value or NaN; its decimal mark is added to `marks`."""
    marks.update(mark for mark in ".," if mark in cell)
    text = cell.replace(",", ".").replace("−", "-")
    return float(text) if _NUMBER.fullmatch(text) else math.nan

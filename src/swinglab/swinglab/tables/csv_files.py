"""Reading and writing CSV."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swinglab.bags.reading import is_bag, open_bag
from swinglab.bags.tables import joint_table, path_table
from swinglab.errors import InputError
from swinglab.files import FilePath, atomic_path, read_text
from swinglab.tables.headers import find_columns, names_in, only
from swinglab.tables.series import aligned

MAX_ROWS = 1_000_000

_DATA_LINE = re.compile(r'^[ \t"]*[-+−]?[.,]?\d.*', re.MULTILINE)
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_ROWS_AT_ONCE = 4096
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #N/A or #DIV/0!
_CUT = re.compile(r"[-+−]|[-+−]?[\d.,]+[eE][-+]?")  # what is left of a number
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def read_table(
    path: FilePath, columns: Mapping[str, str], optional: Mapping[str, str] | None = None
) -> dict[str, NDArray[np.float64]]:
    """Read the named (lower-case) columns in these SI units, and those of `optional` that exist.

    Title rows, empty rows, other columns and letter case do not matter. Cells are split by commas,
    semicolons, tabs or bars, and numbers may have decimal commas. A table whose first column is `t`
    is a time series, which may have empty cells and a last line that is cut short.

    A bag gives its joint states, or its poses if the columns are x and y.
    """
    if is_bag(path):
        with open_bag(path) as bag:
            first, *joints = columns
            if first != "t":
                return path_table(bag)
            table = joint_table(bag, joints, optional or ())
            return table | {"t": table["t"] - table["t"][0]}
    text, units = read_text(path), {**columns, **(optional or {})}
    if next(itertools.islice(_DATA_LINE.finditer(text), MAX_ROWS, None), None):
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows")
    lines = text.split("\n")
    start, delimiter, header = _find_header(path, lines, columns)
    try:
        candidates = find_columns(header, units)
        found = {name: only(name, units[name], each, header) for name, each in candidates.items()}
    except InputError as error:
        raise InputError(f"{path}, line {start + 1}: {error}") from None
    names, places = list(found), [each.place for each in found.values()]
    series = names[0] == "t" and len(names) > 1
    marks: set[str] = set()
    rows: list[list[float]] = []
    numbers = []
    for line, cells in _rows(path, lines, start + 1, delimiter):
        last_of_series = series and line == len(lines) and rows
        if last_of_series and (len(cells) < len(header) or _CUT.fullmatch(cells[-1])):
            break
        if len(cells) <= max(places) or any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}"
            )
        if not any(cells[place] for place in places):  # a row for other columns
            continue
        row = [_number(cells[place], marks) for place in places]
        for name, place, value in zip(names, places, row, strict=True):
            if not math.isfinite(value) and (cells[place] or not series or name == "t"):
                raise InputError(
                    f"{path}, line {line}: {name} is '{cells[place]}', but must be a finite number"
                )
        if len(marks) > 1:
            raise InputError(f"{path}, line {line}: numbers mix decimal points and commas")
        rows.append(row)
        numbers.append(line)
    if not rows:
        raise InputError(f"{path} has a header but no rows")
    values = np.array(rows) * [each.size for each in found.values()]
    table = dict(zip(names, values.T.copy(), strict=True))
    return aligned(path, table, np.array(numbers)) if series else table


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
    path: FilePath, lines: Sequence[str], columns: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    missing = list(columns)
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in _DELIMITERS:
            header = names_in(line.split(delimiter))
            found = find_columns(header, columns)
            if not (absent := [name for name in columns if name not in found]):
                return index, delimiter, header
            missing = min(missing, absent, key=len)
    raise InputError(
        f"{path} has no column named {', '.join(missing)}; its header needs {','.join(columns)}"
    )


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

"""What a table's columns are, however a person or a plotting tool has named them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from swinglab.errors import InputError

_ANGLES = {"rad": 1.0, "radians": 1.0, "mrad": 1e-3}
_ANGLES |= dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)
_UNITS = {
    "s": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9},
    "m": {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "in": 0.0254, "ft": 0.3048},
    "rad": _ANGLES,
    "rad/s": {f"{unit}{per}s": size for unit, size in _ANGLES.items() for per in "/_"}
    | {"rpm": math.tau / 60},
    "A": {"a": 1.0, "amps": 1.0, "ma": 1e-3},
    "N m": {"n_m": 1.0, "nm": 1.0, "n·m": 1.0},
}
"""For each SI unit, how a header may spell its kind, and the size of each."""
_TIMES = ("time", "__time", "stamp", "timestamp")
_BRACKETS = re.compile(r"(.*?)_?[\[(](.+)[\])]")
_JOINT_FIELD = re.compile(r".*/(\w+)/(position|velocity|effort)")
_SUFFIXES = {"position": "", "velocity": "_rate", "effort": "_effort"}


class Column(NamedTuple):
    """`size` is that of its unit, in SI units."""

    place: int
    size: float


def names_in(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().strip('"#').strip().lower()) for cell in cells]


def find_columns(header: Sequence[str], units: Mapping[str, str]) -> dict[str, list[Column]]:
    """Each column that may be one of these. One with the very name leaves the others out."""
    found = {}
    for name, unit in units.items():
        exact = [Column(place, 1.0) for place, each in enumerate(header) if each == name]
        sizes = (_size(each, name, _UNITS[unit]) for each in header)
        if columns := exact or [Column(*each) for each in enumerate(sizes) if each[1]]:
            found[name] = columns
    return found


def only(name: str, unit: str, columns: Sequence[Column], header: Sequence[str]) -> Column:
    """The column of that name, which must be the only one, and in a known unit."""
    names = [header[each.place] for each in columns]
    if len(columns) > 1:
        which = f": {', '.join(names)}" if len(set(names)) > 1 else ""
        raise InputError(f"there are two '{name}' columns{which}")
    if math.isnan(columns[0].size):
        raise InputError(f"the unit of '{names[0]}' is none of {', '.join(_UNITS[unit])}")
    return columns[0]


def _size(cell: str, name: str, sizes: Mapping[str, float]) -> float:
    """0 if the cell names another column, and NaN if it names this one in an unknown unit."""
    if joint := _JOINT_FIELD.fullmatch(cell):  # as PlotJuggler names a joint state's fields
        return float(joint[1] + _SUFFIXES[joint[2]] == name)
    if cell.endswith(f"/position/{name}"):
        return 1.0
    for spelling in (name, *_TIMES) if name == "t" else (name,):
        if (bracketed := _BRACKETS.fullmatch(cell)) and bracketed[1] == spelling:
            return sizes.get(bracketed[2], math.nan)
        if cell == spelling:
            return 1.0
        if cell.startswith((f"{spelling}_", f"{spelling}/")) and (
            size := sizes.get(cell[len(spelling) + 1 :])
        ):
            return size
    return 0.0

"""Columns that were logged at different times, brought onto the same ones."""

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.files import FilePath

_LONGEST_END = 3.0
"""For how many of its own periods a sparse column's end value may stand for those it lacks."""
_SPARSE = 2 / 3
"""Beside a complete column, one that is fuller than this lacks its end by mistake."""


def aligned(path: FilePath, table: dict[str, Array], lines: NDArray[np.int_]) -> dict[str, Array]:
    """Interpolate each column, whose empty cells are NaN, to the times of the one with most values.

    `table` begins with `t`, and `lines` has the line of each row.
    """
    times = table.pop("t")
    if (back := np.flatnonzero(np.diff(times) < 0)).size:
        earlier, later = times[back[0] : back[0] + 2]
        raise InputError(
            f"{path}, line {lines[back[0] + 1]}: t must increase, but {later:.12g} s "
            f"follows {earlier:.12g} s"
        )
    wanted = np.unique(times[~np.isnan(min(table.values(), key=lambda each: np.isnan(each).sum()))])
    result, complete = {"t": wanted}, any(np.isfinite(each).all() for each in table.values())
    for name, column in table.items():
        there = ~np.isnan(column)
        if not there.any():
            raise InputError(f"{path}, line {lines[0]}: {name} is '', and so is all of its column")
        own, values = times[there], column[there]
        new = np.append(True, np.diff(own) > 0)
        if (clash := np.flatnonzero(~new[1:] & (np.diff(values) != 0))).size:
            raise InputError(
                f"{path}, line {lines[there][clash[0] + 1]}: t must increase, but {name} has two "
                f"values at {own[clash[0]]:.12g} s"
            )
        own = own[new]
        period = np.median(np.diff(own if len(own) > 1 else np.append(times[0], times)))
        reach = 0.0 if complete and there.mean() > _SPARSE else _LONGEST_END * period
        if max(own[0] - times[0], times[-1] - own[-1]) > reach:
            raise InputError(
                f"{path}: {name} has values only from line {lines[there][0]} to "
                f"{lines[there][-1]}, but the table runs from line {lines[0]} to {lines[-1]}"
            )
        result[name] = np.interp(wanted, own, values[new])
    return result

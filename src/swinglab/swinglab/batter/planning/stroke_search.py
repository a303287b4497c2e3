"""Choose the few strokes that a table is built from: by a search of the model, or from logs."""

import functools
import itertools
import math
from collections import Counter

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.model.constants import ERROR_NAMES
from swinglab.batter.planning.logged_swings import read_strokes
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.planning.table import LOST_BALL, Row, Table
from swinglab.batter.settings import BatterParameters, best_trigger
from swinglab.errors import InfeasibleError

_MAX_STROKES = 8
_POSE_STEP = 10
"""Degrees. Poses are whole degrees, since the legacy format can report no others."""
_POSE_RANGE = 90
_HEIGHT_STEP = 0.02
_OUTSIDE_WEIGHT = 0.1
_POWERS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08)


def choose_strokes(parameters: BatterParameters, errors: Array) -> tuple[Stroke, ...]:
    """The strokes for a rig with these errors. Raises an InfeasibleError if none is of use."""
    if parameters.swing_logs:
        table = _table(parameters, errors, read_strokes(parameters))
        return tuple(row.stroke for row in _usable_rows(table))
    return _search(parameters, tuple(errors.tolist()))


@functools.lru_cache(maxsize=4)
def _search(parameters: BatterParameters, errors: tuple[float, ...]) -> tuple[Stroke, ...]:
    """Keep adding the stroke that most lowers the spread over heights."""
    rows = _usable_rows(_strongest_table(parameters, np.array(errors)))
    heights = np.arange(0, max(row.heights[-1] for row in rows), _HEIGHT_STEP)
    low, high = parameters.heights
    weights = np.where((heights >= low) & (heights <= high), 1.0, _OUTSIDE_WEIGHT)
    spreads = np.array([row.spread_at(heights) for row in rows])
    best = np.full(len(heights), LOST_BALL)
    chosen: list[Stroke] = []
    while len(chosen) < _MAX_STROKES:
        costs = np.minimum(spreads, best) @ weights
        pick = int(costs.argmin())
        if chosen and costs[pick] > 0.99 * best @ weights:
            break
        chosen.append(rows[pick].stroke)
        best = np.minimum(spreads[pick], best)
    return tuple(chosen)


def _strongest_table(parameters: BatterParameters, errors: Array) -> Table:
    """Lower the power for as long as that brings more of the wanted heights into reach.

    The user's own poses need not serve all those heights, so they keep the first power of any use.
    """
    powers = (parameters.swing_power,) if parameters.swing_power else _POWERS
    tables = (_table(parameters, errors, _candidates(parameters, power)) for power in powers)
    best = next(tables)
    enough = 0.0 if parameters.start_poses else 0.99 * np.ptp(parameters.heights)
    while (not best.rows or best.coverage < enough) and (gentler := next(tables, None)):
        if gentler.coverage > best.coverage + _HEIGHT_STEP or (gentler.rows and not best.rows):
            best = gentler
        elif gentler.rows and gentler.coverage < best.coverage - _HEIGHT_STEP:
            break
    return best


def _candidates(parameters: BatterParameters, power: float) -> list[Stroke]:
    """The user's poses or else a grid of them, each in all four directions."""
    given = parameters.start_poses
    grid = [math.radians(angle) for angle in range(-_POSE_RANGE, _POSE_RANGE + 1, _POSE_STEP)]
    poses = list(zip(given[::2], given[1::2], strict=True)) or itertools.product(grid, grid)
    signs = list(itertools.product((1, -1), (1, -1)))
    return [Stroke(pose, directions, power=power) for pose in poses for directions in signs]


def _table(parameters: BatterParameters, errors: Array, strokes: list[Stroke]) -> Table:
    # Heights reveal the grip slowly, so strokes that depend on it are marked down from the start.
    belief = Belief(errors, np.diag((ERROR_NAMES == "grip") * parameters.tolerances.grip**2))
    return Table(parameters, belief, strokes, best_trigger(parameters))


def _usable_rows(table: Table) -> list[Row]:
    if not table.rows:
        counts = Counter(table.refusals.values()).most_common()
        reasons = "; ".join(f"for {count}, {reason}" for reason, count in counts)
        raise InfeasibleError(f"none of {len(table.refusals)} strokes can be used: {reasons}")
    return table.rows

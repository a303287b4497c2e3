"""Choose the few strokes that a table is built from: by a search of the model, or from logs."""

import functools
import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.model.constants import ERROR_NAMES, deviations
from swinglab.batter.planning import correction
from swinglab.batter.planning.logged_swings import read_strokes
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.planning.table import LOST_BALL, Row, Table
from swinglab.batter.settings import Ability, BatterParameters
from swinglab.errors import InfeasibleError

_MAX_STROKES = 10
_POSE_STEP = 10
"""Degrees. Poses are whole degrees, since the legacy format can report no others."""
_POSE_RANGE = 90
_HEIGHT_STEP = 0.02
_OUTSIDE_WEIGHT, _ASIDE_WEIGHT = 0.1, 0.2
"""Those of the heights that are not wanted, and of the nearest and the furthest distance."""
_POWERS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08)
_FINE_POWERS = tuple(round(0.8**step, 2) for step in range(12))
_DOUBTS = {"grip": 1.0, "torque": 0.3, "damping": 0.3}
"""The shares of their tolerances by which errors stay unknown, so that a stroke which depends on
them is marked down. Heights reveal the grip slowly, and motors drift."""
_WORTH_LEARNING = 0.97
"""Another stroke is added if it leaves less than this share of the spread. Each needs reports."""
_LEEWAY = 0.07
"""A corrected stroke has this much travel to spare (rad). Otherwise it would be given up, with its
reports, as soon as a swing suggests a little less friction."""
_PATIENCE = 4
"""While heights are out of reach, so many gentler powers in a row may bring no gain."""
_STEADIER = 0.92
"""A gentler swing is taken if it leaves less than this share of the scatter."""


def choose_strokes(
    parameters: BatterParameters, errors: Array, corrects: bool
) -> tuple[Stroke, ...]:
    """The strokes for a rig with these errors, which have room to be corrected or have none.

    Raises an InfeasibleError if none is of use.
    """
    if parameters.swing_logs:
        table = _table(parameters, errors, read_strokes(parameters))
        return tuple(row.stroke for row in _usable_rows(table))
    return _search(parameters, tuple(errors.tolist()), corrects)


@functools.lru_cache(maxsize=8)
def _search(
    parameters: BatterParameters, errors: tuple[float, ...], corrects: bool
) -> tuple[Stroke, ...]:
    """Keep adding the stroke that most lowers the spread over heights and distances."""
    table, rig = _best_table(parameters, np.array(errors), corrects), parameters.rig
    if corrects:
        rates = itertools.product(_usable_rows(table), correction.TUNING.observers)
        tuned = [replace(row.stroke, observer=rate, correction=None) for row, rate in rates]
        table = _table(parameters, np.array(errors), tuned)
    rows = _usable_rows(table)
    strokes = [row.stroke for row in rows]
    heights = np.arange(0, max(row.heights[-1] for row in rows), _HEIGHT_STEP)
    low, high = parameters.heights
    wanted = np.where((heights >= low) & (heights <= high), 1.0, _OUTSIDE_WEIGHT)
    spreads = np.full((len(strokes), 3, len(heights)), np.inf)
    places = {stroke: place for place, stroke in enumerate(strokes)}
    for column, found in enumerate((rows, *map(table.rows_at, rig.distances))):
        for row in (row for row in found if row.stroke in places):
            spreads[places[row.stroke], column] = row.at(row.costs(), heights)
    weights = np.outer((1, _ASIDE_WEIGHT, _ASIDE_WEIGHT), wanted)
    best = np.full(weights.shape, LOST_BALL)
    chosen: list[Stroke] = []
    while len(chosen) < _MAX_STROKES:
        costs = (np.minimum(spreads, best) * weights).sum(axis=(1, 2))
        pick = int(costs.argmin())
        if chosen and costs[pick] > _WORTH_LEARNING * (best * weights).sum():
            break
        chosen.append(strokes[pick])
        best = np.minimum(spreads[pick], best)
    return tuple(chosen)


def _best_table(parameters: BatterParameters, errors: Array, corrects: bool) -> Table:
    """Lower the power for as long as that brings more of the wanted heights into reach.

    Corrected strokes get gentler while they scatter clearly less, too: a strong arm then has the
    travel for a longer swing, which gives the correction more readings. The user's own poses need
    not serve all those heights, so they keep the first power of any use.
    """
    reserve, ladder = (correction.TUNING.reserve, _FINE_POWERS) if corrects else (0.0, _POWERS)
    tables = (
        _table(parameters, errors, _candidates(parameters, power * (1 - reserve), power * reserve))
        for power in ((parameters.swing_power,) if parameters.swing_power else ladder)
    )
    best, enough, in_vain = next(tables), 0.99 * np.ptp(parameters.heights), 0
    while True:
        if not best.rows:
            patience = len(ladder)
        elif parameters.start_poses:
            patience = 0
        else:
            patience = int(corrects) if best.coverage >= enough else _PATIENCE
        if in_vain >= patience or not (gentler := next(tables, None)):
            return best
        reaches_more = gentler.coverage > best.coverage + _HEIGHT_STEP
        is_steadier = corrects and gentler.scatter < _STEADIER * best.scatter
        if reaches_more or is_steadier or (gentler.rows and not best.rows):
            best, in_vain = gentler, 0
        else:
            in_vain += 1


def _candidates(parameters: BatterParameters, power: float, room: float) -> list[Stroke]:
    """The user's poses or else a grid of them, each in all four directions."""
    given = parameters.start_poses
    grid = [math.radians(angle) for angle in range(-_POSE_RANGE, _POSE_RANGE + 1, _POSE_STEP)]
    poses = list(zip(given[::2], given[1::2], strict=True)) or itertools.product(grid, grid)
    signs = list(itertools.product((1, -1), (1, -1)))
    return [Stroke(pose, each, power=power, room=room) for pose in poses for each in signs]


def _table(parameters: BatterParameters, errors: Array, strokes: list[Stroke]) -> Table:
    corrects = any(stroke.room for stroke in strokes)
    shares = _DOUBTS if corrects else {"grip": _DOUBTS["grip"]}
    doubts = deviations(parameters.tolerances) * [shares.get(name, 0.0) for name in ERROR_NAMES]
    belief = Belief(errors, np.diag(doubts**2))
    ability = Ability(Ability.best(parameters).timing)
    return Table(parameters, belief, strokes, ability, leeway=_LEEWAY * corrects)


def _usable_rows(table: Table) -> list[Row]:
    if not table.rows:
        counts = Counter(table.refusals.values()).most_common()
        reasons = "; ".join(f"for {count}, {reason}" for reason, count in counts)
        raise InfeasibleError(f"none of {len(table.refusals)} strokes can be used: {reasons}")
    return table.rows

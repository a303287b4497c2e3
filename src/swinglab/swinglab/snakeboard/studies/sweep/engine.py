"""Run a scenario at every point of a grid, a batch at a time, on all cores."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parallel import map_jobs
from swinglab.parameters import checked
from swinglab.snakeboard.simulation.open_loop import MAX_DURATION
from swinglab.snakeboard.studies.sweep import any_floor, kernel
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.sweep.scenario import Scenario

MAX_POINTS = 10_000_000
TOLERANCE = 1e-6

_LARGEST_BATCH = 4096
_BATCH_EFFORT = 2e7
"""A batch's points times their phase squared: small enough for Ctrl-C to act at once."""
_GENERAL_BATCH_PHASE = 3000.0
"""Likewise, its points times their phase for the general integrator."""


def steps(start: float, stop: float, step: float) -> Array:
    """The values from `start` up to `stop`, which is included if a step lands on it."""
    count = (stop - start) / step + 1e-9 if step else -1.0
    if count < 0:
        raise InputError(f"steps of {step:g} never lead from {start:g} to {stop:g}")
    _check_size(count + 1)
    values = start + step * np.arange(math.floor(count) + 1, dtype=np.float64)
    return values.round(9 - math.floor(math.log10(abs(step))))  # 0.3, not 0.30000000000000004


def run_sweep(
    scenario: Scenario,
    vary: Mapping[str, ArrayLike],
    *,
    tolerance: float = TOLERANCE,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Sweep:
    """Run a scenario for every combination of some parameters' values.

    Friction, slope and joint noise need the general integrator, which is slower.

    Args:
        scenario: What stays the same.
        vary: The values of each varied parameter, by names such as `rotor.amplitude`, `board.mass`
            and `duration`.
        tolerance: The largest error of x, y, theta and v (m, rad, m/s).
        scheduler: The address of a Dask cluster, or None for this machine.
        workers: How many local cores to use, or None for all.
        progress: Called after each batch, with the points done and their total.

    Returns:
        The final states.

    Raises:
        InputError: If a name is unknown, a value is out of range, or there are too many points.
        InfeasibleError: If the cluster does not answer.
    """
    tolerance = checked("tolerance", tolerance, "m", at_least=1e-10, at_most=1e-2)
    axes = _checked_axes(vary)
    corners = _checked_corners(scenario, axes)
    general = any(c.ground.friction or c.ground.slope or c.noise.joint for c in corners)
    shape = tuple(map(len, axes.values()))
    states = np.empty((math.prod(shape), 4))

    def batches() -> Iterator[dict[str, Array]]:
        size = min(_batch_size(corner, general) for corner in corners)
        for start in range(0, len(states), size):
            places = np.unravel_index(np.arange(start, min(start + size, len(states))), shape)
            yield {n: axis[i] for (n, axis), i in zip(axes.items(), places, strict=True)}

    solve, done = partial(_solve, scenario, tolerance, general), 0
    for rows in map_jobs(solve, batches(), scheduler=scheduler, workers=workers, threads=True):
        states[done : done + len(rows)] = rows
        done += len(rows)
        if progress:
            progress(done, len(states))
    return Sweep(axes, states.reshape(*shape, 4))


def _solve(scenario: Scenario, tolerance: float, general: bool, values: dict[str, Array]) -> Array:
    cases = scenario.cases(values)
    if general:
        return any_floor.final_states(cases, scenario.noise, tolerance)
    return kernel.final_states(cases, scenario.model == "jamieson2012", tolerance)


def _batch_size(scenario: Scenario, general: bool) -> int:
    phase = scenario.duration * max(1.0, *map(abs, scenario.gait.frequency))
    size = _GENERAL_BATCH_PHASE / (1 + phase) if general else _BATCH_EFFORT / (1 + phase) ** 2
    return int(np.clip(size, 1, _LARGEST_BATCH))


def _checked_axes(vary: Mapping[str, ArrayLike]) -> dict[str, Array]:
    if not 1 <= len(vary) <= 2:
        raise InputError(f"a sweep varies one or two parameters, not {len(vary)}")
    axes = {name: np.array(values, dtype=np.float64) for name, values in vary.items()}
    for name, values in axes.items():
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise InputError(f"{name} needs a list of one or more finite numbers")
    _check_size(math.prod(map(len, axes.values())))
    return axes


def _check_size(points: float) -> None:
    if points >= MAX_POINTS + 1:
        raise InputError(f"the sweep has {points:.4g} points, past the limit of {MAX_POINTS:,}")


def _checked_corners(scenario: Scenario, axes: Mapping[str, Array]) -> list[Scenario]:
    """The grid's corners. Valid ranges are intervals, so these vouch for the points between."""
    ends = [(values.min(), values.max()) for values in axes.values()]
    corners = [scenario.at(dict(zip(axes, end, strict=True))) for end in itertools.product(*ends)]
    for corner in corners:
        checked("duration", corner.duration, "s", above=0, at_most=MAX_DURATION)
        dataclasses.replace(corner, duration=1e-6).ride()  # refuses whatever `simulate` refuses
    return corners

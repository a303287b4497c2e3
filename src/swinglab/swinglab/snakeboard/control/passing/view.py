"""What the local planner knows of the board's surroundings, and whether a plan suits them."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.control.passing import rollouts
from swinglab.snakeboard.control.passing.tuning import TUNING
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import PlanReference
from swinglab.snakeboard.control.tuning import TUNING as TRACKER
from swinglab.snakeboard.planning.path import arc_lengths

_EDGES = 12
"""How many of the nearest shadows count."""
_UNSURE = 0.3
"""Something whose velocity is less sure than this may be walking, as when it is new (m/s)."""
_WANTED_ROOM = 0.2
"""A manoeuvre that moves aside aims to leave so many of the board's lengths to a wall."""


def rollout_times(pilot: Pilot) -> Array:
    """From the knot that is due, and for no less than the tracker looks ahead."""
    tracker = pilot.tracker
    steps = max(math.ceil(TUNING.horizon / tracker.dt), TRACKER.horizon)
    return tracker.time + tracker.dt * np.arange(steps + 1)


def scene(pilot: Pilot, waited: float = 0.0, stood: float = 0.0) -> rollouts.Scene:
    """A board that has `waited` without headway for so many seconds accepts narrower gaps."""
    tracker, traffic, scale = pilot.tracker, pilot.tracker.traffic, pilot.scale
    movers, radius = traffic.movers, traffic.radius
    may_walk = movers.has_moved | (movers.speed_errors > _UNSURE)
    stands = np.hypot(*movers.velocities.T) < _UNSURE / 2
    impatience = stands * np.clip(waited / TUNING.impatience - movers.has_moved, 0, 2)
    caution = (1 + may_walk) / 2 / (1 + impatience)
    errors = TUNING.error_share * movers.speed_errors
    times = rollout_times(pilot)[::2]
    paths, walls_at = movers.paths(times), np.full(len(errors), math.inf)
    if pilot.floor and (walking := movers.velocities.any(axis=1)).any():
        room = pilot.floor.clearance(paths[walking, 2:].reshape(-1, 2)).reshape(walking.sum(), -1)
        walls_at[walking] = np.where(room > 0, math.inf, times[2:] - times[0]).min(axis=1)
    rows = np.c_[
        paths[:, 0],
        movers.velocities,
        walls_at,
        movers.radii + radius,
        TUNING.least_spread + errors * np.minimum(movers.unseen, 1.5),
        errors,
        caution,
    ]
    edges = traffic.sight.edges if traffic.sight else np.zeros((0, 2))
    nearest = np.argsort(np.hypot(*(edges - tracker.state[:2]).T))[:_EDGES]
    walls = tracker.obstacles(1.0, (0.0, _WANTED_ROOM * scale.length))
    board = scale.length, scale.time, radius, pilot.thrust
    return rollouts.Scene(TUNING, tracker.dt, *board, walls, rows, edges[nearest], stood)


def sighted_speed(pilot: Pilot, track: Array) -> float:
    """The speed from which the board can stop within the part of a track that it sees (m/s)."""
    tracker = pilot.tracker
    track = np.vstack((tracker.state[:2], track))
    if not (hidden := tracker.traffic.hidden(track)).any():
        return math.inf
    way, slowing = arc_lengths(track)[np.argmax(hidden)], TUNING.slowing * pilot.thrust
    unbraked = slowing * (tracker.lead + TRACKER.sure_steps * tracker.dt)
    return math.sqrt(unbraked**2 + 2 * slowing * way) - unbraked


def is_dangerous(pilot: Pilot, plan: PlanReference, waited: float) -> bool:
    """Whether the plan's next seconds come too near to somebody."""
    danger = rollouts.danger(scene(pilot, waited), _rows(pilot, plan), True)
    return danger > TUNING.tolerated


def is_too_fast(pilot: Pilot, plan: PlanReference) -> bool:
    """Whether the plan will soon be too fast for a blind corner, or for what the board sees."""
    rows, around = _rows(pilot, plan), scene(pilot)
    speeds = rows[:, rollouts.SPEED] / TUNING.overspeed
    if speeds[: TRACKER.sure_steps].max() > sighted_speed(pilot, rows[:, :2]):
        return True
    soon = range(0, TRACKER.horizon // 2, 2)
    return any(speeds[k] > rollouts.corner_speed(around, *rows[k, :3]) for k in soon)


def _rows(pilot: Pilot, plan: PlanReference) -> Array:
    """The plan as a rollout."""
    track = plan.states(rollout_times(pilot))[:, :2]
    dx, dy = np.gradient(track, pilot.tracker.dt, axis=0).T
    return np.column_stack((track, np.arctan2(dy, dx), np.hypot(dx, dy)))

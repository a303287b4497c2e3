"""Joining a trajectory from wherever the joints are, within their limits."""

from collections.abc import Iterator

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.planning.shaping import between_knots, confined, halt, some_points
from swinglab.trajectory import SAME_MOMENT, Trajectory

_CATCH_UP = 0.5
"""The points of this many seconds may be skipped, so that the rest stays on time."""
LONGEST_LAG = 0.3
"""Servos may trail their command by this many seconds."""
_TRACKING_ERROR = 0.05
_SLACK = 1.01
_STRETCHES = 1.2 ** np.arange(20)


def lead_in(
    trajectory: Trajectory,
    now: float,
    angles: Array,
    rates: Array,
    limits: Limits,
    board: Board = Board(),
) -> Trajectory:
    """As `Trajectory.entered`, but no faster than the rate limit, or than the joints or the points.

    If the cubic to the next point is too steep, it leads to a later point. If that is not enough,
    it takes the time that it needs, and all that follows comes that much later. Every command
    passes through here on its way to the servos, and none leaves here outside the joints' ranges.
    """
    entered = trajectory.entered(now, angles, rates)
    fastest = max(limits.rate, np.abs(entered.velocities).max())
    widest = np.maximum(limits.angles, np.abs(entered.positions[:2]).max(axis=0))
    for start, point, delay in _ways_in(entered, limits, board):
        cubic = _spliced(start, entered, slice(point, point + 1), delay)
        times = between_knots(cubic)
        slow = np.abs(cubic.sample(times, 1)).max() <= _SLACK * fastest
        if slow and (np.abs(cubic.sample(times)) <= _SLACK * widest).all():
            return confined(_spliced(start, entered, slice(point, None), delay), limits)
    raise InputError("the joints cannot reach its first point within their limits")


def require_playable(trajectory: Trajectory, limits: Limits, is_led_in: bool = False) -> None:
    """Refuse a trajectory whose angles or rates pass the limits, also between its points.

    One that `is_led_in` may have the little more rate that a lead-in is allowed.
    """
    times, slack = between_knots(trajectory), (1.0, _SLACK**3 if is_led_in else 1.0)
    if excess := limits.excess(trajectory.sample(times), trajectory.sample(times, 1), slack=slack):
        raise InputError(excess)


def still_to_come(trajectory: Trajectory, now: float) -> Trajectory:
    """Its points after `now`, or its last, which the servos lead in to from their own state.

    A trajectory controller would jump to a point that is already due.
    """
    due = np.count_nonzero(trajectory.times[:-1] <= now + SAME_MOMENT)
    return some_points(trajectory, slice(due, None))


def trails(sent: Trajectory, now: float, angles: Array) -> bool:
    """Whether the joints are where `sent` had them a moment ago, as servos that lag would be."""
    past = sent.sample(np.linspace(now - LONGEST_LAG, now, 31))
    return bool(
        now < sent.end + LONGEST_LAG and np.abs(past - angles).max(1).min() < _TRACKING_ERROR
    )


def with_past(old: Trajectory, new: Trajectory, since: float | None = None) -> Trajectory:
    """`new`, after what `old` did before it: from `since`, or for as long as servos can lag."""
    start = new.times[0]
    since = (start if since is None else since) - LONGEST_LAG
    inside = (old.times > since + SAME_MOMENT) & (old.times < start - SAME_MOMENT)
    kept = np.append(since, old.times[inside])
    return _spliced(Trajectory(kept, old.sample(kept), old.sample(kept, 1)), new, slice(None), 0.0)


def _ways_in(
    entered: Trajectory, limits: Limits, board: Board
) -> Iterator[tuple[Trajectory, int, float]]:
    """What comes first, the point that a cubic then leads to, and how much later that falls due."""
    now, angles, rates = entered.times[0], entered.positions[0], entered.velocities[0]
    state = some_points(entered, slice(1))
    for point in range(1, max(2, int(np.searchsorted(entered.times, now + _CATCH_UP)))):
        yield state, point, 0.0
    for start in (state, halt(angles, rates, board, limits).shifted(now)):
        least = np.abs(entered.positions[1] - start.positions[-1]).max() / limits.rate
        for duration in max(least, 1e-3) * _STRETCHES:
            yield start, 1, max(start.end + duration - entered.times[1], 0.0)


def _spliced(start: Trajectory, rest: Trajectory, points: slice, delay: float) -> Trajectory:
    return Trajectory(
        np.append(start.times, rest.times[points] + delay),
        np.vstack((start.positions, rest.positions[points])),
        np.vstack((start.velocities, rest.velocities[points])),
    )

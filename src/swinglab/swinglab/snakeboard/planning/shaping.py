"""Smooth joint trajectories: the pieces from which the planners build theirs."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.trajectory import Trajectory, bounded_rates

TICK = 0.01
"""Plans have a row at least this often, in seconds."""
TORQUE_SHARE = 0.8
"""How much of the torque limit a plan may count on; the rest covers errors in the model."""
SWING = 0.3
"""The platforms' amplitude, in radians, in the resonance gait that the planners use."""
KNOTS_PER_HALF_CYCLE = 20
CENTRED = 1e-3
"""A joint within this many radians of zero counts as centred."""

_HALT_TIMES = (0.05, 0.3)


def ease(progress: Array) -> Array:
    """A step from 0 to 1 over that range, with no jump in slope or curvature."""
    u = np.clip(progress, 0, 1)
    return u**3 * (10 - 15 * u + 6 * u**2)


def opposed(platform: ArrayLike, rotor: ArrayLike) -> Array:
    """Joint angles with the platforms at (platform, -platform)."""
    return np.stack((platform, np.negative(platform), rotor), axis=-1)


def sampled(
    angles: Callable[[Array], Array], times: Array, ends_at_rest: bool = True
) -> Trajectory:
    """The trajectory through `angles(times)`, with that function's rates."""
    nudge = 1e-5
    rates = (angles(times + nudge) - angles(times - nudge)) / (2 * nudge)
    rates[-1] *= not ends_at_rest
    return Trajectory(times, angles(times), rates)


def between_knots(trajectory: Trajectory, parts: int = 8) -> Array:
    """The times that divide each cubic evenly. By default they are enough to show its peaks."""
    knots = np.arange(len(trajectory.times))
    return np.interp(np.arange(parts * knots[-1] + 1) / parts, knots, trajectory.times)


def some_points(trajectory: Trajectory, rows: slice) -> Trajectory:
    return Trajectory(
        trajectory.times[rows], trajectory.positions[rows], trajectory.velocities[rows]
    )


def until(trajectory: Trajectory, end: float, start: float = 0.0) -> Trajectory:
    """The same motion from the time `start` to `end`, where it need not be at rest."""
    knots, gap = trajectory.times, TICK / 10
    times = np.hstack((start, knots[(knots > start + gap) & (knots < end - gap)], end))
    return Trajectory(times, trajectory.sample(times), trajectory.sample(times, 1))


def rotor_acceleration(board: Board, limits: Limits) -> float:
    """The rotor's acceleration that its motor can give whatever the platforms' angles."""
    return TORQUE_SHARE * limits.torque / board.rotor_inertia


def steering_torque(board: Board, speed: float) -> float:
    """The torque that holds the rotor while opposed platforms turn at 1 rad/s, at this speed."""
    return board.rotor_inertia * abs(speed) / board.half_length


def glide(start: Array, end: Array, rate: float, acceleration: float) -> Trajectory:
    """A straight move from rest to rest with continuous acceleration, and knots on whole ticks.

    `rate` and `acceleration` bound the joint that has furthest to go.
    """
    distance = float(np.abs(end - start).max())
    # The acceleration rises for a quarter of the ramp and falls for a quarter: its mean is 3/4.
    top = min(rate, math.sqrt(0.75 * acceleration * distance))
    quarter = math.ceil(top / (3 * acceleration) / TICK)
    cruise = max(0, math.ceil(distance / top / TICK) - 4 * quarter)
    ticks = np.array([1, 2, 1, 0, 1, 2, 1]) * quarter + [0, 0, 0, cruise, 0, 0, 0]
    push = np.array([0, 1, 1, 0, 0, -1, -1, 0])
    spans = ticks * TICK
    speed = np.append(0, np.cumsum(spans * (push[:-1] + push[1:]) / 2))
    speed[-1] = 0
    gains = spans * speed[:-1] + spans**2 * (2 * push[:-1] + push[1:]) / 6
    way = np.append(0, np.cumsum(gains))
    keep = np.append(True, ticks > 0)
    scale = (end - start) / way[-1]
    return Trajectory(
        np.append(0, np.cumsum(ticks))[keep] * TICK,
        start + np.outer(way[keep], scale),
        np.outer(speed[keep], scale),
    )


def chained(pieces: list[Trajectory]) -> Trajectory:
    """Trajectories that each start where the one before ends, as one. Later ones count from 0."""
    starts = np.cumsum([piece.end for piece in pieces])
    first, *rest = pieces
    return Trajectory(
        np.concatenate(
            [first.times, *(p.times[1:] + t for p, t in zip(rest, starts[:-1], strict=True))]
        ),
        np.vstack([first.positions, *(piece.positions[1:] for piece in rest)]),
        np.vstack([first.velocities, *(piece.velocities[1:] for piece in rest)]),
    )


def confined(trajectory: Trajectory, limits: Limits) -> Trajectory:
    """The nearest motion that stays in the joints' ranges, also between its points.

    The first point is where the joints are, and is not moved.
    """
    bounds = np.array(limits.angles)
    angles = np.vstack(
        (trajectory.positions[0], np.clip(trajectory.positions[1:], -bounds, bounds))
    )
    rates = bounded_rates(trajectory.times, angles, trajectory.velocities, -bounds, bounds)
    return Trajectory(trajectory.times, angles, rates)


def halt(angles: Array, rates: Array, board: Board, limits: Limits) -> Trajectory:
    """Stop the joints gently, and short of their limits."""
    bounds = np.array(limits.angles)
    rates = np.clip(rates, -limits.rate, limits.rate)
    angles = np.clip(angles, -bounds, bounds)
    shortest, usual = _HALT_TIMES
    room = np.maximum(bounds - angles * np.sign(rates), 0)
    longest = min((3 * r / abs(v) for r, v in zip(room, rates, strict=True) if v), default=usual)
    wanted = max(usual, abs(rates[2]) / rotor_acceleration(board, limits))
    duration = max(shortest, min(wanted, longest))
    end = np.clip(angles + rates * duration / 2, -bounds, bounds)
    times = np.array([0, duration])
    return confined(
        Trajectory(times, np.array([angles, end]), np.array([rates, 0 * rates])), limits
    )


def centring(angles: Array, speed: float, board: Board, limits: Limits) -> Trajectory | None:
    """From rest, straighten the platforms and then the rotor, which then cannot move the board."""
    if np.abs(angles).max() < CENTRED:
        return None
    acceleration, straight = min(rotor_acceleration(board, limits), limits.rate), angles * [0, 0, 1]
    platform_rate = _steering_rate(speed, board, limits)
    moves = ((angles, straight, platform_rate), (straight, np.zeros(3), limits.rate / 2))
    return chained([glide(a, b, top, acceleration) for a, b, top in moves if (a != b).any()])


def turned_in(angles: Array, speed: float, board: Board, limits: Limits) -> Trajectory | None:
    """From rest, turn the platforms against each other, so that they allow only a tight circle."""
    side = math.copysign(0.99 * limits.platform_angle, angles[0] - angles[1])
    if np.abs((end := opposed(side, angles[2])) - angles).max() < CENTRED:
        return None
    rate = _steering_rate(speed, board, limits)
    return glide(angles, end, rate, limits.platform_acceleration / 2)


def _steering_rate(speed: float, board: Board, limits: Limits) -> float:
    """How fast the platforms may turn at this speed, if the rotor's motor is to hold the rotor."""
    steering = max(steering_torque(board, speed), 1e-9)
    return min(limits.rate / 2, TORQUE_SHARE * limits.torque / steering)

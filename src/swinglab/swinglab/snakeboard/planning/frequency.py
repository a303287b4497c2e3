"""The thesis's planner: the lowest frequency at which a fixed gait covers a distance."""

import math

import numpy as np
from scipy.optimize import brentq

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.model.board import Board, Limits, ModelName, State
from swinglab.snakeboard.model.gait import MAX_FREQUENCY, Gait
from swinglab.snakeboard.planning.plan import checked_request
from swinglab.snakeboard.planning.shaping import TICK
from swinglab.snakeboard.simulation.open_loop import simulate
from swinglab.snakeboard.simulation.ride import Ride

_SCAN_STEP = 0.5
"""How much phase, in radians, each frequency tried adds to the run."""
_SCAN_ROWS = 1000


def ride_at(
    frequency: float,
    duration: float,
    *,
    board: Board = Board(),
    model: ModelName = "exact",
    backwards: bool = False,
    step: float = TICK,
) -> Ride:
    """The resonance gait, whose rotor flips sign at half time while the clock and V run on."""
    front, back, rotor = Gait.amplitude
    rotor = -rotor if backwards else rotor
    half, frequencies = duration / 2, (frequency, frequency, frequency)
    faster, slower = (Gait((front, back, sign * rotor), frequencies) for sign in (1, -1))
    first = simulate(faster, half, board=board, model=model, step=step)
    halfway = State(*first.final)  # the thesis keeps V, and not the momentum
    second = simulate(
        slower, half, board=board, model=model, step=step, initial=halfway, start=half
    )
    return Ride.joined([first, second])


def plan_frequency(
    distance: float,
    duration: float,
    *,
    board: Board = Board(),
    limits: Limits = Limits(),
    model: ModelName = "exact",
) -> tuple[float, Ride]:
    """Find the lowest frequency at which the thesis's fixed gait covers a distance.

    The rotor jumps at half time, so no motor can play it, and the board need not end at rest.

    Args:
        distance: How far ahead to end, or behind if negative (m).
        duration: How long the ride takes (s).
        board: The board's mass and size.
        limits: What its motors can do.
        model: "exact", or "jamieson2012" for the thesis's program with its errata.

    Returns:
        The frequency (rad/s), and its ride.

    Raises:
        InputError: If the distance or the duration is out of range.
        InfeasibleError: If no frequency within the limits does it.
    """
    distance, duration = checked_request(distance, duration)
    request = f"{distance:g} m in {duration:g} s"

    def ride(frequency: float, step: float = duration / _SCAN_ROWS) -> Ride:
        return ride_at(
            frequency, duration, board=board, model=model, backwards=distance < 0, step=step
        )

    highest = min(limits.rate / max(Gait.amplitude), MAX_FREQUENCY)
    low = high = 0.0
    while math.copysign(1, distance) * (trial := ride(high)).final.x < abs(distance):
        if np.abs(trial.theta).max() > math.pi:
            raise InfeasibleError(
                f"no frequency covers {request}: from {high:.3g} rad/s on, the board spins round"
            )
        if high == highest:
            raise InfeasibleError(
                f"no frequency covers {request} within the limit of {limits.rate:g} rad/s on rates"
            )
        low, high = high, min(highest, high + max(_SCAN_STEP / duration, 0.01 * high))
    frequency = high and float(brentq(lambda w: ride(w).final.x - distance, low, high, xtol=1e-12))
    found = ride(frequency, TICK)
    if excess := found.excess(limits):
        raise InfeasibleError(f"{request} needs {frequency:.4f} rad/s, where {excess}")
    return frequency, found

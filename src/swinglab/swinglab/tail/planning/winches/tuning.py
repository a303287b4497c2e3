"""The tuning of the statics and of the search for tails with tendons."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WinchTuning:
    """Efforts are in radians of bend, as `Efforts` defines them. A plain number has no unit.

    Args:
        pretension: The effort that keeps a cable taut when it is not needed.
        most_effort: The largest effort that is drawn at random, if the winch is that strong.
        thrift: The weight of the efforts in a fit, against residuals of 1 at their tolerance.
        tautness: Likewise that of a cable's lack of pretension.
        winding_pieces: The pieces of time over which the winches are wound, to find a rest.
        settling_pieces: The most that may then pass before the tail must be at rest.
        stillness: How far a joint at rest may still turn in one piece (rad).
        atlas_round: How many random efforts of a planar tail are brought to rest at once.
        atlas_rounds: How many such rounds map what the tail can hold.
        fit_starts: From how many of those rests a fit begins.
        difference_step: The finite-difference step of the efforts.
        longest_step: The longest Gauss-Newton step.
        most_steps: How many such steps a descent may take.
        least_gain: The share of its cost that a step must gain for a descent to go on.
        control_points: How many efforts of each motor shape a motion, with the last one.
        points_per_span: The drive's points from one control point to the next.
        release_points: As `control_points`, for a release.
        clearance_factor: The clearance of a robust release, over that which it must have.
        spare_winding: How much further than a grip asks its guess winds (rad).
        winding_error: The error of winding that a fit counts as a residual of 1 (rad).
        continuity: The weight that keeps each rest around a branch near the one before.
        smooth_spread: How far around a descent's end CMA-ES begins to look.
        contact_spread: Likewise for a grip or a release.
        custom_spread: How far around the start it looks, for a task that is only a cost.
        patience: The generations that may pass without a gain before the search starts afresh.
    """

    pretension: float = 0.3
    most_effort: float = 9.0
    thrift: float = 0.03
    tautness: float = 0.1
    winding_pieces: int = 8
    settling_pieces: int = 32
    stillness: float = 2e-4
    atlas_round: int = 384
    atlas_rounds: int = 4
    fit_starts: int = 4
    difference_step: float = 0.005
    longest_step: float = 2.0
    most_steps: int = 20
    least_gain: float = 0.03
    control_points: int = 4
    points_per_span: int = 4
    release_points: int = 8
    clearance_factor: float = 1.4
    spare_winding: float = 0.8
    winding_error: float = 0.2
    continuity: float = 0.2
    smooth_spread: float = 0.02
    contact_spread: float = 0.1
    custom_spread: float = 0.5
    patience: int = 12


TUNING = WinchTuning()

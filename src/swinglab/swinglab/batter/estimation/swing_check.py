"""Compare a swing, as the encoders saw it, with the swing that was planned."""

import math
from dataclasses import dataclass, replace

import numpy as np

from swinglab.batter.estimation.belief import SIGMA_POINTS, Belief, shot_deviations
from swinglab.batter.estimation.swing_fit import TORQUES, TUNING as FIT, SwingFit
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.rig import JOINTS
from swinglab.batter.planning.plan import arrivals
from swinglab.batter.planning.table import LOST_BALL
from swinglab.batter.settings import BatterParameters


@dataclass(frozen=True)
class SwingCheckTuning:
    """How far a swing may be from its plan."""

    start_error: float = 0.004  # The model's flaws pass for a start that is this far off (s).
    outlier: float = 4.0  # A start that is further off is not the plan's (deviations).
    certainty: float = 2.0  # A miss is shown if it is this far beyond the tolerance (deviations).


TUNING = SwingCheckTuning()


@dataclass(frozen=True)
class SwingCheck:
    """What the encoders say of a shot.

    Args:
        fault: How the swing shows that the shot went wrong, in words, or empty text.
        is_checked: Whether enough of the swing was seen to say.
    """

    fault: str = ""
    is_checked: bool = True


def check_swing(parameters: BatterParameters, known: Belief, shot: Shot) -> SwingCheck:
    """Fit the motors to a shot's log, and work out where they send the ball.

    `known` is the belief that the shot was planned by.
    """
    plan, rig, fit = shot.plan, parameters.rig, SwingFit(parameters, known, shot)
    if fit.readings < FIT.least_readings:
        return SwingCheck(is_checked=False)
    if not fit.is_sound:
        return SwingCheck(f"the arm strayed {fit.misfit:.2f} rad RMS from any sound swing")
    seen, has_changed = fit.update(known.widened(shot_deviations(parameters, shot.timing)))

    # A rig's own timer is exact, and the encoders cannot see the servo pulse that it counts from.
    planned_start = rig.servo_frame / 2 + plan.delay + rig.usb_delay
    late = fit.start - planned_start if shot.timing == "computer" else 0.0
    is_late = abs(late) > TUNING.outlier * math.hypot(fit.start_sigma, TUNING.start_error)

    swung = replace(shot.as_swung, delay=plan.delay + is_late * late)
    heights = arrivals(parameters, swung, seen.at(SIGMA_POINTS))
    is_lost = ~(heights > 0)
    misses = np.where(is_lost, -LOST_BALL, heights - plan.height)
    doubt = 0.0 if is_late or has_changed else TUNING.certainty * misses.std()
    if abs(misses.mean()) - doubt <= parameters.hit_tolerance:
        return SwingCheck()
    cause = torque_in_words(known, seen)
    if is_late:
        cause = f"the swing started {abs(late) * 1e3:.0f} ms {'late' if late > 0 else 'early'}"
    if is_lost.mean() > 0.5:
        return SwingCheck(f"{cause}, which loses the ball")
    return SwingCheck(f"{cause}, which sends the ball about {in_words(np.median(misses))}")


def torque_in_words(expected: Belief, seen: Belief) -> str:
    """How the motor that differs most from what was expected has swung."""
    ratios = (1 + seen.mean[TORQUES]) / (1 + expected.mean[TORQUES])
    joint = int(abs(ratios - 1).argmax())
    return f"the {JOINTS[joint]} swung with {ratios[joint]:.0%} of the planned torque"


def in_words(miss: float) -> str:
    """A miss, which is in metres above the aim."""
    return f"{abs(miss):.3f} m {'high' if miss > 0 else 'low'}"

"""The tuning of the tail's feedback controller."""

from dataclasses import dataclass

from swinglab.tail.settings import Errors


@dataclass(frozen=True)
class FeedbackTuning:
    """How far the controller looks ahead, and how it corrects its plan. A plain number has no unit.

    Args:
        horizon: How far it predicts while it tracks a target or holds one (s).
        deadline_margin: Time to spare, since a judge's clock starts with the first command (s).
        chase_speed: The fastest that the default tail's tip approaches a far target (m/s).
        tightest_curl: The sum of the bends above which a strike is penalised (rad).
        trials: How many damped Gauss-Newton steps each replan compares.
        target_difference: The finite-difference step of the servo targets (rad).
        torque_difference: That of a strike's torques, as a share of what is allowed.
        longest_step: The largest correction of the servo targets in one replan (rad).
        correction_cost: A weight that keeps noise from stirring the tail (1/rad²).
        least_gain: The drop in cost for which a correction is worth making.
        ease: A weight that ends a plan with the servos bearing the weight alone, not friction.
        correction_knots: When a correction may change its course, as shares of the time left.
        torque_gains: Factors on all torques that are tried too, since a lighter tail needs less.
        overdrive: A factor on a torque at its limit, so that noise does not ease the motor off.
        second_step_cost: The sum of squares above which a plan of torques gets a second step.
        torque_span: For how long a command follows a plan of torques before it brakes (s).
        braking_time: How long that braking takes (s).
        weak_tails: The errors of the ever weaker tails on which a strike's first swing is planned.
        swing_budget: The Gauss-Newton steps that this planning may take in all.
        swing_steps: Those that it may take for one swing on one tail.
        swing_cost: The sum of squares at which a swing is good enough.
        most_winding: The largest correction of a winch, as a share of the turn that takes a still
            cable from slack to its tension limit.
        tautness: A weight on a cable's slack, in which its winch does nothing (1/rad).
        thrift: A weight on the cables' tensions, over their limits.
    """

    horizon: float = 0.6
    deadline_margin: float = 0.02
    chase_speed: float = 1.4
    tightest_curl: float = 4.5
    trials: int = 16
    target_difference: float = 1e-4
    torque_difference: float = 0.3
    longest_step: float = 0.6
    correction_cost: float = 2.0
    least_gain: float = 0.05
    ease: float = 0.15
    correction_knots: tuple[float, ...] = (0.15, 0.4, 0.7, 1.0)
    torque_gains: tuple[float, ...] = (0.65, 0.75, 0.85, 0.92, 0.97, 1.03, 1.1, 1.3)
    overdrive: float = 1.1
    second_step_cost: float = 0.7
    torque_span: float = 0.4
    braking_time: float = 0.4
    weak_tails: tuple[Errors, ...] = tuple(
        Errors(mass=0.05 * n, torque=-0.027 * n) for n in (1, 2, 3)
    )
    swing_budget: int = 300
    swing_steps: int = 30
    swing_cost: float = 0.5
    most_winding: float = 0.5
    tautness: float = 2.0
    thrift: float = 1.0


TENDON_FEEDBACK = FeedbackTuning(target_difference=0.02, correction_cost=0.5, least_gain=0.02)
"""That for a tail with tendons, whose cables stick in their guides under a tiny change."""

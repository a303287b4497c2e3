"""Compare a swing, as the encoders saw it, with the swing that was planned.

What shots teach need not be true of each motor, as one error may make up for another. So a swing's
torques are held against those of the swings that were learned from, once there are any.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import SIGMA_POINTS, Belief, shot_deviations
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model import physics
from swinglab.batter.model.constants import ERROR_NAMES, GRAVITY, build_constants
from swinglab.batter.model.rig import JOINTS, Pair, Rig
from swinglab.batter.planning.table import LOST_BALL
from swinglab.batter.settings import BatterParameters

_TORQUES = ERROR_NAMES == "torque"
_WEAKEST = -0.99


@dataclass(frozen=True)
class SwingCheckTuning:
    """How far a swing may be from its plan."""

    fitted_share: float = 0.8  # So much of the time until the planned hit is fitted.
    lead_in: float = 0.15  # So is this much time before the swing (s).
    start_error: float = 0.004  # The model's flaws pass for a start that is this far off (s).
    least_readings: int = 5  # A swing of which fewer were taken cannot be checked.
    model_error: float = 0.04  # From swing to swing, the model's flaws pass for this much torque.
    memory: float = 0.7  # The usual torques keep this share of their value at each report.
    outlier: float = 4.0  # A torque or a start that is further off is not the plan's (deviations).
    certainty: float = 2.0  # A miss is shown if it is this far beyond the tolerance (deviations).
    roughness: float = 0.03  # A sound swing may leave this much unexplained, beyond noise (rad).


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


def usual_torques(parameters: BatterParameters, known: Calibration, shot: Shot) -> Pair | None:
    """The calibration's `swing_torques`, with a shot that is being learned from."""
    if shot.log is None or not (fit := _SwingFit(parameters, known.belief, shot)).is_sound:
        return known.swing_torques
    shoulder, elbow = fit.torques + TUNING.memory * (
        (known.swing_torques or fit.torques) - fit.torques
    )
    return float(shoulder), float(elbow)


def check_swing(parameters: BatterParameters, known: Calibration, shot: Shot) -> SwingCheck:
    """Fit the motors' torques to a shot's log, and work out where they send the ball.

    `known` is the calibration that the shot was planned by.
    """
    plan, rig, fit = shot.plan, parameters.rig, _SwingFit(parameters, known.belief, shot)
    if fit.readings < TUNING.least_readings:
        return SwingCheck(is_checked=False)
    if not fit.is_sound:
        return SwingCheck(f"the arm strayed {fit.misfit:.2f} rad RMS from any sound swing")
    expected = known.belief.widened(shot_deviations(parameters, shot.timing))
    believed = 1 + expected.mean[_TORQUES]
    ratios = fit.torques / (known.swing_torques or believed)
    scatter = fit.covariance + TUNING.model_error**2
    unknown = 0.0 if known.swing_torques else parameters.tolerances.torque
    surprise = abs(ratios - 1) / np.sqrt(np.diag(scatter) + unknown**2 + parameters.noise.torque**2)
    mean, covariance = expected.mean.copy(), expected.covariance.copy()
    mean[_TORQUES] = believed * ratios - 1
    covariance[np.ix_(_TORQUES, _TORQUES)] += scatter

    # A rig's own timer is exact, and the encoders cannot see the servo pulse that it counts from.
    planned_start = rig.servo_frame / 2 + plan.delay + rig.usb_delay
    late = fit.start - planned_start if shot.timing == "computer" else 0.0
    is_late = abs(late) > TUNING.outlier * math.hypot(fit.start_sigma, TUNING.start_error)

    rigs = Belief(mean, covariance).at(SIGMA_POINTS)
    stroke = replace(plan.stroke, pose=shot.pose)
    heights = stroke.predict(parameters, rigs, plan.delay + is_late * late, plan.from_beam)[:, 0, 0]
    is_lost = ~(heights > 0)
    misses = np.where(is_lost, -LOST_BALL, heights - plan.height)
    is_unplanned = is_late or surprise.max() > TUNING.outlier
    doubt = 0.0 if is_unplanned else TUNING.certainty * misses.std()
    if abs(misses.mean()) - doubt <= parameters.hit_tolerance:
        return SwingCheck()
    joint = int(surprise.argmax())
    cause = f"the {JOINTS[joint]} swung with {ratios[joint]:.0%} of the planned torque"
    if is_late:
        cause = f"the swing started {abs(late) * 1e3:.0f} ms {'late' if late > 0 else 'early'}"
    if is_lost.mean() > 0.5:
        return SwingCheck(f"{cause}, which loses the ball")
    return SwingCheck(f"{cause}, which sends the ball about {in_words(np.median(misses))}")


def in_words(miss: float) -> str:
    """A miss, which is in metres above the aim."""
    return f"{abs(miss):.3f} m {'high' if miss > 0 else 'low'}"


class _SwingFit:
    """The model's swing that fits a log best, up to the hit, which disturbs the arm.

    Attributes:
        readings: How many readings show the arm moving.
        start: When the swing started (s).
        torques: Each motor's torque, as a share of the stated one.
        covariance: Theirs.
        misfit: The RMS of the angles that the fit leaves unexplained, in the worse joint (rad).
        is_sound: Whether there were enough readings, and the model explains them.
    """

    def __init__(self, parameters: BatterParameters, belief: Belief, shot: Shot) -> None:
        log = shot.log
        assert log is not None
        self._parameters, self._stroke = parameters, replace(shot.plan.stroke, pose=shot.pose)
        self._model = build_constants(parameters.rig, belief.mean)
        planned = self._motion(np.zeros(2))
        ball = physics.strike(self._model, planned, shot.plan.drop_time)[1]
        until_hit = math.sqrt(2 * max(self._model.drop_y - ball[1], 0) / GRAVITY)
        span = TUNING.fitted_share * (until_hit - shot.plan.drop_time)
        start = _rough_start(parameters.rig, planned, log, span)
        used = (start - TUNING.lead_in < log.times) & (log.times < start + span)
        times, angles = log.times[used], log.angles[used]
        self.readings = np.count_nonzero(times > start)
        sigma = max(parameters.noise.encoder, 1e-3)

        # An arm that had not settled is off its pose, and drifts. That part is taken out.
        drift = np.vander(times - start, 1 if parameters.hold.settle_time else 2)
        without_drift = np.eye(len(times)) - drift @ np.linalg.pinv(drift)

        def residuals(unknowns: Array) -> Array:
            """The last two keep the shares finite where the log says nothing of them."""
            misses = angles - _sampled(self._motion(unknowns[1:]), times - unknowns[0])
            return np.append(without_drift @ misses / sigma, unknowns[1:])

        bounds = (-np.inf, _WEAKEST, _WEAKEST), np.inf
        fit = least_squares(residuals, (start, 0, 0), bounds=bounds, x_scale=(0.01, 0.1, 0.1))
        covariance = np.linalg.pinv(fit.jac.T @ fit.jac)
        self.start, self.start_sigma = float(fit.x[0]), math.sqrt(covariance[0, 0])
        self.torques = (1 + belief.mean[_TORQUES]) * (1 + fit.x[1:])
        self.covariance = covariance[1:, 1:]
        moving = fit.fun[:-2].reshape(-1, 2)[times > start]
        self.misfit = sigma * math.sqrt((moving**2).sum(axis=0).max() / max(self.readings, 1))
        is_smooth = self.misfit <= 1.5 * sigma + TUNING.roughness
        self.is_sound = is_smooth and self.readings >= TUNING.least_readings

    def _motion(self, shares: Array) -> Array:
        if self._stroke.logged is not None:
            return self._stroke.logged
        model = self._model.copy()
        model.gain1 *= 1 + shares[0]
        model.gain2 *= 1 + shares[1]
        rig, longest = self._parameters.rig, self._parameters.timeouts.swing
        return self._stroke.simulate(rig, model, longest)[0]


def _rough_start(rig: Rig, planned: Array, log: JointLog, span: float) -> float:
    """The start after which the plan and the log have the bat equally far at `span` seconds."""
    first, last = rig.places(_sampled(planned, np.array([0, span])))[:, -1]
    moved = np.linalg.norm(rig.places(log.angles)[:, -1] - first, axis=1)
    passed = log.times[np.argmax(moved >= min(math.dist(first, last), moved.max()))]
    return max(float(passed) - span, 0.0)


def _sampled(motion: Array, times: Array) -> Array:
    """A motion's angles at times from its start. Before that, they are its pose."""
    rows = np.arange(len(motion)) * physics.MOTION_STEP
    return np.column_stack([np.interp(times, rows, motion[:, joint]) for joint in (0, 1)])

"""The motors' torques and frictions in one swing, from its angles and its currents."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import least_squares

from swinglab.arrays import Array
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model import physics, swinging
from swinglab.batter.model.constants import ERROR_NAMES, GRAVITY, Constants, build_constants
from swinglab.batter.model.rig import Rig
from swinglab.batter.settings import BatterParameters

TORQUES, FRICTIONS = ERROR_NAMES == "torque", ERROR_NAMES == "damping"
MOTORS = TORQUES | FRICTIONS
_WEAKEST = -0.99


@dataclass(frozen=True)
class SwingFitTuning:
    """What of a swing is fitted, and how far the fit is trusted."""

    fitted_share: float = 0.92  # So much of the time until the planned hit is fitted.
    lead_in: float = 0.15  # So is this much time before the swing (s).
    skew: float = 0.0003  # Angles and currents may be this far apart in time (s).
    skew_share: float = 0.1  # This share of the readings' period adds to that.
    least_readings: int = 5  # A swing of which fewer were taken shows nothing.
    model_error: float = 0.007  # From swing to swing, the model's flaws pass for this much torque.
    load_error: float = 0.05  # From pose to pose, the arm's weight may be wrong by this share.
    friction_error: float = 0.3  # The dry friction may be wrong by this share.
    outlier: float = 4.0  # A torque that is further from the belief has changed (deviations).
    roughness: float = 0.03  # A sound swing may leave this much unexplained, beyond noise (rad).


TUNING = SwingFitTuning()


class SwingFit:
    """The model's swing that fits a log best, up to the hit, which disturbs the arm.

    The model is driven by the logged currents, so it does not matter who chose them. Without those
    it gets the planned ones.

    Attributes:
        readings: How many readings show the arm moving.
        start: When the swing started (s).
        start_sigma: Its standard deviation (s).
        misfit: The RMS of the angles that the fit leaves unexplained, in the worse joint (rad).
        is_sound: Whether there were enough readings, and the model explains them.
        teaches: Whether it is sound, and its currents are known.
    """

    def __init__(self, parameters: BatterParameters, belief: Belief, shot: Shot) -> None:
        rig, plan, log = parameters.rig, shot.plan, shot.log
        assert log is not None
        model, stroke = build_constants(rig, belief.mean), plan.stroke
        planned = stroke.logged
        if planned is None:
            planned = stroke.simulate(rig, model, parameters.timeouts.swing)[0]
        ball = physics.strike(model, planned, plan.drop_time)[1]
        until_hit = math.sqrt(2 * max(model.drop_y - ball[1], 0) / GRAVITY)
        span = TUNING.fitted_share * max(until_hit - plan.drop_time, 0)
        full = np.array(rig.full_currents(stroke.directions, stroke.power))
        steps = np.arange(-2, span / physics.MOTION_STEP + 10) * physics.MOTION_STEP
        period = float(np.ptp(log.times)) / len(log.times)
        start, skew = log.swing_start(full, model.lag), TUNING.skew + TUNING.skew_share * period
        if start is None:
            self.teaches, skew = not stroke.correction, span + physics.MOTION_STEP
            start = _rough_start(rig, planned, log, span)
            currents = _planned_currents(model, shot, full, steps)
        else:
            quiet = stroke.correction.quiet if stroke.correction else span
            self.teaches = True
            currents = _logged_currents(log, full, start + steps, start, quiet, model.lag)
        used = (start - TUNING.lead_in < log.times) & (log.times < start + span)
        times, angles = log.times[used] - start, log.angles[used]
        self.readings = int(np.count_nonzero(times > 0))
        sigma = max(parameters.noise.encoder, 1e-3)
        # An arm that had not settled is off its pose, and drifts. That part is taken out.
        drift = np.vander(times, 1 if parameters.hold.settle_time else 2)
        without_drift = np.eye(len(times)) - drift @ np.linalg.pinv(drift)

        def residuals(unknowns: Array) -> Array:
            """The last five keep the unknowns finite where the log says nothing of them."""
            m = model.copy()
            for name, share in zip(_FITTED, unknowns[1:], strict=True):
                m[name] *= 1 + share
            fitted = swinging.replay(m, shot.pose, currents)
            misses = angles - _sampled(fitted, times - skew * unknowns[0] - steps[0])
            return np.append(without_drift @ misses / sigma, unknowns)

        bounds = (-np.inf, *[_WEAKEST] * 4), np.inf
        fit = least_squares(residuals, np.zeros(5), bounds=bounds, x_scale=(1, 0.1, 0.1, 1, 1))
        covariance = np.linalg.pinv(fit.jac.T @ fit.jac)
        self.start, self.start_sigma = start + skew * fit.x[0], skew * math.sqrt(covariance[0, 0])
        sizes = 1 + belief.mean[MOTORS]
        self._errors = sizes * (1 + fit.x[1:]) - 1
        self._covariance = covariance[1:, 1:] * np.outer(sizes, sizes)
        self._torque_flaws, friction_flaws = _flaws(
            model, shot, full, planned[: math.ceil(span / physics.MOTION_STEP) + 2]
        )
        self._covariance += np.diag(np.square([*[TUNING.model_error] * 2, *friction_flaws]))
        moving = fit.fun[:-5].reshape(-1, 2)[times > 0]
        self.misfit = sigma * math.sqrt((moving**2).sum(axis=0).max() / max(self.readings, 1))
        is_smooth = self.misfit <= 1.5 * sigma + TUNING.roughness
        self.is_sound = is_smooth and self.readings >= TUNING.least_readings
        self.teaches &= self.is_sound

    def update(self, belief: Belief, noise: float = 0.0) -> tuple[Belief, bool]:
        """Learn from it. `noise` is the share of a torque that holds for this swing alone.

        Also returns whether the motors are so unlike the belief that they must have changed.
        """
        error = self._covariance + np.diag(noise**2 * TORQUES[MOTORS])
        surprise, block = self._errors - belief.mean[MOTORS], np.ix_(MOTORS, MOTORS)
        usual = belief.covariance[block] + error + np.diag(np.square([*self._torque_flaws, 0, 0]))
        odds = surprise @ np.linalg.solve(usual, surprise)
        if has_changed := bool(odds > TUNING.outlier**2):
            changes = np.zeros(len(ERROR_NAMES))
            changes[MOTORS] = abs(surprise) * np.where(TORQUES[MOTORS], 1, 0.5)
            belief = belief.widened(changes)
        cross = belief.covariance[:, MOTORS]
        gain = cross @ np.linalg.inv(belief.covariance[block] + error)
        return Belief(
            belief.mean + gain @ surprise, belief.covariance - gain @ cross.T
        ), has_changed


_FITTED = "gain1", "gain2", "viscous1", "viscous2"


def _flaws(m: Constants, shot: Shot, full: Array, motion: Array) -> tuple[Array, Array]:
    """The errors of torque and of friction that a wrong weight or dry friction passes for."""
    loads = np.abs(physics.bias_torques(m, *shot.pose, 0.0, 0.0))
    flaws = TUNING.load_error * loads + TUNING.friction_error * np.array((m.dry1, m.dry2))
    drags = np.abs(motion[:, 2:]).mean(axis=0) * (m.viscous1, m.viscous2)
    return flaws / (full * (m.gain1, m.gain2)), flaws / np.maximum(drags, flaws + 1e-9)


def _logged_currents(
    log: JointLog, full: Array, edges: Array, start: float, quiet: float, lag: float
) -> Array:
    """The mean currents between `edges`. While they are known to be `full`, the monitors' scale is
    taken from them."""
    assert log.currents is not None
    charges = cumulative_trapezoid(log.currents, log.times, axis=0, initial=0)
    at_edges = np.column_stack([np.interp(edges, log.times, each) for each in charges.T])
    since = log.times - start
    known = (since > 0.45 * quiet) & (since < 0.9 * quiet)
    risen = full * -np.expm1(-since[known, None] / lag)
    scale = risen.sum(axis=0) / log.currents[known].sum(axis=0) if known.any() else 1.0
    return np.asarray(scale * np.diff(at_edges, axis=0) / physics.MOTION_STEP)


def _planned_currents(m: Constants, shot: Shot, full: Array, edges: Array) -> Array:
    """The mean currents between `edges`, as they rise from those that hold the pose."""
    holding = np.divide(physics.bias_torques(m, *shot.pose, 0.0, 0.0), (m.gain1, m.gain2))
    since = np.maximum(edges, 0)
    risen = np.diff(since + m.lag * np.expm1(-since / m.lag)) / physics.MOTION_STEP
    return np.asarray(holding + risen[:, None] * (full - holding))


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

"""An extended Kalman filter for the tail's state, and for how it differs from its parameters.

It uses the measured angles alone, since a servo's own rates are often filtered or missing. A batch
of the kernel gives the prediction and, by finite differences, its Jacobian.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene, link_gaps
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.rollout import Rollouts, Variation, step_size
from swinglab.trajectory import Trajectory


class Learned(NamedTuple):
    """Factors on the parameters, the extra dry friction over the torque limits, the extra mass at
    the tip (kg), and the servos' delay (s).
    """

    mass: float
    damping: float
    torque: float
    gain: float
    friction: float
    payload: float
    delay: float

    @property
    def sag(self) -> float:
        """How far the servos give way under the tail's weight, over what the parameters say."""
        return self.mass / (self.torque * self.gain)

    def __str__(self) -> str:
        # Motion cannot tell a heavy tail from weak motors, so only these ratios are sure.
        mass, damping = (round(100 * (x / self.torque - 1)) for x in (self.mass, self.damping))
        return (
            f"a mass of {mass:+d}% and a damping of {damping:+d}% for its motors' torque, "
            f"{self.gain:.2g} times the stated gain, and a delay of {1000 * self.delay:.0f} ms"
        )


@dataclass(frozen=True)
class FilterTuning:
    """The filter's priors, process noise and outlier test. A plain number has no unit.

    The state is the angles, the rates, a bias torque for each joint, and `Learned`. In it a torque
    is a share of what its joint carries, the payload is a share of the tail's mass, and the gain
    is its logarithm.

    Args:
        rate_sigma: The rates' standard deviation at the start (rad/s).
        restart_rate_sigma: The same after a gap in the measurements (rad/s).
        longest_gap: The silence after which the angles and rates start afresh (s).
        bias_sigma: The bias torques' standard deviation at the start.
        bias_drift: Their random walk (1/√s).
        most_bias: Their bound, near which the tail counts as overloaded.
        torque_noise: The density of the white noise in the torques (√s).
        friction_noise: The same, for each share of the torque that is dry friction (√s).
        play_noise: The random walk of the angles, as a share of their backlash (1/√s).
        slip_noise: The same, as a share of the error that dry friction leaves a servo (1/√s).
        learned_sigma: The standard deviations of `Learned` at the start, in its units.
        learned_drift: Their random walk, as a share of those (1/√s).
        lowest: The lower bounds of `Learned`.
        highest: Its upper bounds. That of the delay adds to the stated one.
        outlier_sigmas: How far above its mean the normalised innovation of an outlier is.
        inflations: Factors on the torques' noise, tried in turn until there is no outlier.
        stiff_gain: The gain from which a second filter starts, for servos far stiffer than stated.
        stiff_surprise: The `surprise` that it starts with, since the parameters are more likely.
        decisive: The lead in `surprise` at which the other filter is dropped.
        noise_gain: The least weight of one measurement in the estimate of the sensors' noise.
    """

    rate_sigma: float = 0.3
    restart_rate_sigma: float = 3.0
    longest_gap: float = 0.3
    bias_sigma: float = 0.003
    bias_drift: float = 0.004
    most_bias: float = 0.3
    torque_noise: float = 0.0005
    friction_noise: float = 0.08
    play_noise: float = 6.0
    slip_noise: float = 0.2
    learned_sigma: Learned = Learned(0.3, 0.25, 0.08, 0.3, 0.03, 0.05, 0.01)
    learned_drift: float = 0.01
    lowest: Learned = Learned(0.05, 0.1, 0.5, -1.5, -0.1, -0.01, 0.0)
    highest: Learned = Learned(2.5, 3.0, 1.6, 3.5, 0.2, 1.0, 0.08)
    outlier_sigmas: float = 5.0
    inflations: tuple[float, ...] = (1, 5, 25, 125, 625)
    stiff_gain: float = 8.0
    stiff_surprise: float = 15.0
    decisive: float = 60.0
    noise_gain: float = 0.02


_NOMINAL = Learned(1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0)
_LEARNED = slice(-len(_NOMINAL), None)
_DIFFERENCE_STEP = 1e-6
_FRICTION_STEP = 0.01
"""The finite-difference step in dry friction, the least of which stops a reversing joint."""
_KNOT_SPACING = 0.011
_NEAR_BOUND = 0.005
"""How far noise moves the learned delay off a bound that the true one is beyond (s)."""


class Estimator:
    """`time` is that of the last measurement, and of `angles`.

    `gain` is the first guess of `Learned.gain`. `surprise` is twice the negative logarithm of the
    measurements' likelihood so far, but for a constant.
    """

    tuning = FilterTuning()

    def __init__(
        self, tail: Tail, scene: Scene, noise: float, time: float, angles: Array, gain: float = 1.0
    ) -> None:
        self.surprise = 0.0
        self._tail, self._scene, self._noise, self.time = tail, scene.frozen, noise, time
        n, tuning = tail.dof, self.tuning
        self._least_noise, self._innovation, self._updates = noise, np.zeros(n), 0
        self._sizes = np.maximum(tail.joints.torque, tail.gravity * tail.joints.moment)
        first = _NOMINAL._replace(gain=math.log(gain), delay=tail.servo_delay)
        self._x = np.concatenate((angles, np.zeros(2 * n), first))
        sigmas = np.repeat((noise, tuning.rate_sigma, tuning.bias_sigma), n)
        self._covariance = np.diag(np.append(sigmas, tuning.learned_sigma) ** 2)
        stated = (tail.joints.dry / self._sizes).min()  # With less, there is no slope to follow.
        self._lowest = tuning.lowest._replace(friction=max(tuning.lowest.friction, -stated))
        self._highest = tuning.highest._replace(delay=tuning.highest.delay + tail.servo_delay)
        self._steps = np.full(len(self._x), _DIFFERENCE_STEP)
        self._steps[_LEARNED][Learned._fields.index("friction")] = _FRICTION_STEP
        self._offsets = self._steps[:, None] * np.eye(len(self._x), len(self._x) + 1, 1)

    @property
    def angles(self) -> Array:
        return self._x[: self._tail.dof]

    @property
    def learned(self) -> Learned:
        x = Learned(*self._x[_LEARNED].tolist())
        return x._replace(gain=math.exp(x.gain), payload=x.payload * self._tail.links.mass.sum())

    @property
    def overloaded(self) -> bool:
        """Whether a joint bears more load than any error explains, away from known obstacles."""
        bias = self._x[2 * self._tail.dof : 3 * self._tail.dof]
        return bool(abs(bias).max() >= 0.9 * self.tuning.most_bias) and not self._touching()

    @property
    def implausible(self) -> bool:
        """Whether the tail is far heavier or later than stated. A stiffer one is no fault."""
        learned, highest = self.learned, self._highest
        return learned.mass >= highest.mass or learned.delay >= highest.delay - _NEAR_BOUND

    def ahead(self, time: float, targets: Trajectory, torque_share: float) -> Array:
        """The whole state at a later time, under the servo targets that were sent until then."""
        span = max(time - self.time, 1e-6)
        return self._moved(self._x[:, None].copy(), span, targets, torque_share)

    def rollouts(self, x: Array, count: int, scene: Scene, step: float | None = None) -> Rollouts:
        """Copies of the tail in a state, such as one that `ahead` gave."""
        tail, (angles, rates, bias) = self._tail, x[: _LEARNED.start].reshape(3, self._tail.dof, -1)
        mass, damping, torque, gain, friction, payload, _ = x[_LEARNED]
        variation = Variation(
            mass=mass,
            damping=damping,
            strength=torque,
            gain=np.exp(gain),
            dry_friction=friction,
            payload=payload * tail.links.mass.sum(),
            torques=bias * self._sizes[:, None],
        )
        return Rollouts(
            tail, angles, rates, scene=scene, count=count, variation=variation, step=step, workers=1
        )

    def update(self, time: float, angles: Array, targets: Trajectory, torque_share: float) -> None:
        """Take in a measurement, given the servo targets that were sent for the time before it."""
        n, span = self._tail.dof, time - self.time
        if span < 1e-6:
            return
        if span > self.tuning.longest_gap:
            self._x[: 2 * n] = np.append(angles, 0 * angles)
            self._covariance[: 2 * n] = self._covariance[:, : 2 * n] = 0
            sigmas = np.repeat((self._noise, self.tuning.restart_rate_sigma), n)
            self._covariance[: 2 * n, : 2 * n] = np.diag(sigmas**2)
        else:
            x = self._moved(self._x[:, None] + self._offsets, span, targets, torque_share)
            self._x = x[:, 0]
            self._correct(angles, (x[:, 1:] - x[:, :1]) / self._steps, span)
        self.time = time

    def _moved(self, x: Array, span: float, targets: Trajectory, torque_share: float) -> Array:
        """Move columns of states on, in place."""
        n = self._tail.dof
        steps = max(1, math.ceil(span / step_size(self._tail, self._scene) - 0.01))
        knots = np.linspace(0, span, math.ceil(span / _KNOT_SPACING) + 1)
        delays, lanes = np.unique(x[-1], return_inverse=True)
        times = self.time + knots[:, None] - delays
        values, rates = (
            targets.sample(times, order).swapaxes(1, 2)[..., lanes] for order in (0, 1)
        )
        rollouts = self.rollouts(x, x.shape[1], self._scene, span / steps)
        motion = rollouts.advance(Drive(knots, values, rates, torque_share), steps, steps)
        x[:n], x[n : 2 * n] = motion.require_stable().angles[-1], motion.rates[-1]
        return x

    def _correct(self, angles: Array, jacobian: Array, span: float) -> None:
        n, x, tuning = self._tail.dof, self._x, self.tuning
        carried = jacobian @ self._covariance @ jacobian.T
        drift = tuning.learned_drift * np.array(tuning.learned_sigma)
        carried[_LEARNED, _LEARNED] += np.diag(drift**2 * span)
        response = jacobian[:, 2 * n : 3 * n]
        noise = response @ response.T * tuning.bias_drift**2 * span
        joints = self._tail.joints
        doubt = math.sqrt(Learned(*self._covariance.diagonal()[_LEARNED]).friction)
        dry = np.maximum(joints.dry + (self.learned.friction + doubt) * joints.torque, 0)
        torque_noise = tuning.torque_noise + tuning.friction_noise * dry / self._sizes
        noise[: 2 * n, : 2 * n] += (response * torque_noise**2 / span)[: 2 * n] @ response[
            : 2 * n
        ].T
        # No torque moves a joint that is stuck in the model, but the real one may slip or rock.
        slip = tuning.slip_noise * dry / (joints.kp * self.learned.gain + 1e-30)
        carried[:n, :n] += np.diag(span * (slip**2 + (tuning.play_noise * joints.backlash) ** 2))
        self._learn_noise(innovation := angles - x[:n])
        for inflation in tuning.inflations:
            covariance = carried + inflation**2 * noise
            inverse = np.linalg.inv(covariance[:n, :n] + self._noise**2 * np.eye(n))
            distance = innovation @ inverse @ innovation
            if distance < n + tuning.outlier_sigmas * math.sqrt(2 * n):
                break
        self.surprise += distance - np.linalg.slogdet(inverse)[1]
        gain = covariance[:, :n] @ inverse
        if inflation > 1 or self._touching():  # neither a push nor a contact says much of the tail
            gain[_LEARNED] = 0
        kept = np.eye(len(x))
        kept[:, :n] -= gain
        self._covariance = kept @ covariance @ kept.T + self._noise**2 * gain @ gain.T
        self._x = x = x + gain @ innovation
        x[2 * n : 3 * n] = np.clip(x[2 * n : 3 * n], -tuning.most_bias, tuning.most_bias)
        x[_LEARNED] = np.clip(x[_LEARNED], self._lowest, self._highest)

    def _learn_noise(self, innovation: Array) -> None:
        """Noise makes innovations jump from one to the next, which a push does not."""
        jump = np.mean((innovation - self._innovation) ** 2) / 2
        self._innovation, self._updates = innovation, self._updates + 1
        share = max(1 / self._updates, self.tuning.noise_gain)
        variance = self._noise**2 + share * (min(jump, 9 * self._noise**2) - self._noise**2)
        self._noise = max(self._least_noise, math.sqrt(variance))

    def _touching(self) -> bool:
        tail = self._tail
        return any(
            (link_gaps(each, tail, self.angles) < tail.links.radius).any()
            for each in self._scene.obstacles
        )

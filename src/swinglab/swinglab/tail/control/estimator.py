"""An extended Kalman filter for the tail's state, and for how it differs from its parameters.

It uses the measured angles alone, since a servo's own rates are often filtered or missing. With
tendons those are the winches' and the motors', and a camera may add the tip's place. A batch of the
kernel gives the prediction and, by finite differences, its Jacobian.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.sensing import TIP_NOISE, is_within_reach, tip_jacobian
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene, link_gaps
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.rollout import Rollouts, Variation, step_size
from swinglab.trajectory import Trajectory


class Learned(NamedTuple):
    """Factors on the parameters, the extra dry friction over the torque limits, the extra mass at
    the tip (kg), and the servos' delay (s). Only a tail with tendons learns the last two: a factor
    on its springs, and the extra friction in its guides.
    """

    mass: float
    damping: float
    torque: float
    gain: float
    friction: float
    payload: float
    delay: float
    springs: float = 1.0
    tendon_friction: float = 0.0

    @property
    def sag(self) -> float:
        """How far the servos give way under the tail's weight, over what the parameters say."""
        return self.mass / (self.torque * self.gain)

    def __str__(self) -> str:
        # Motion cannot tell a heavy tail from weak motors, so only these ratios are sure.
        mass, damping = (round(100 * (x / self.torque - 1)) for x in (self.mass, self.damping))
        if self.tendon_friction:
            springs = round(100 * (self.springs / self.mass - 1))
            return (
                f"springs of {springs:+d}% for the tail's mass, "
                f"and {self.tendon_friction:+.2f} on the friction of its guides"
            )
        return (
            f"a mass of {mass:+d}% and a damping of {damping:+d}% for its motors' torque, "
            f"{self.gain:.2g} times the stated gain, and a delay of {1000 * self.delay:.0f} ms"
        )


@dataclass(frozen=True)
class FilterTuning:
    """The filter's priors, process noise and outlier test. A plain number has no unit.

    The state is the angles, the rates, a bias torque for each joint, `Learned`, and a bias of each
    cable's length. In it a torque is a share of what its joint carries, the payload is a share of
    the tail's mass, the gain is its logarithm, and a length is the angle of the cable's winch.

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
        winch_noise: The least error that is allowed for in a winch's angle (rad).
        cable_sigma: The standard deviation of a cable's bias at the start, in tail lengths.
        cable_drift: Its random walk, as a share of that (1/√s).
        cable_slip: Its random walk as the winch turns, as a share of that (1/√rad).
        first_friction: The first guess of `Learned.tendon_friction`.
        pose_sigma: The standard deviation of a passive joint's angle at the start (rad).
        oldest_sighting: The age beyond which a sighting of the tip is left out (s).
        lateness_noise: The error that a late sighting gains, as a share of the tip's way since.
        sighting_sigmas: How far from its prediction a sighting is an outlier.
        persistence: How many outliers in a row must agree, to be believed.
        furthest_sighting: How far from its prediction one is never believed, in tail lengths.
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
    learned_sigma: Learned = Learned(0.3, 0.25, 0.08, 0.3, 0.03, 0.05, 0.01, 0.2, 0.1)
    learned_drift: float = 0.01
    lowest: Learned = Learned(0.05, 0.1, 0.5, -1.5, -0.1, -0.01, 0.0, 0.3, -1.0)
    highest: Learned = Learned(2.5, 3.0, 1.6, 3.5, 0.2, 1.0, 0.08, 3.0, 0.6)
    outlier_sigmas: float = 5.0
    inflations: tuple[float, ...] = (1, 5, 25, 125, 625)
    stiff_gain: float = 8.0
    stiff_surprise: float = 15.0
    decisive: float = 60.0
    noise_gain: float = 0.02
    winch_noise: float = 0.015
    cable_sigma: float = 0.0025
    cable_drift: float = 0.1
    cable_slip: float = 0.5
    first_friction: float = 0.05
    pose_sigma: float = 0.005
    oldest_sighting: float = 0.3
    lateness_noise: float = 0.05
    sighting_sigmas: float = 6.0
    persistence: int = 3
    furthest_sighting: float = 0.15


TENDON_TUNING = FilterTuning(
    rate_sigma=0.03,
    restart_rate_sigma=0.3,
    bias_drift=0.02,
    inflations=(1, 3),
    torque_noise=0.001,
    learned_sigma=Learned(0.2, 0.25, 0.08, 0.1, 0.03, 0.02, 0.01, 0.2, 0.1),
    highest=Learned(2.5, 3.0, 1.6, 1.0, 0.2, 1.0, 0.08, 3.0, 0.6),
)
"""That for a tail with tendons, whose few sensors leave more to the model."""

_NOMINAL = Learned(1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0)
_DELAY = Learned._fields.index("delay")
_DIFFERENCE_STEP = 1e-6
_FRICTION_STEP = 0.01
"""The finite-difference step in dry friction, the least of which stops a reversing joint."""
LEAST_RUBBING = 0.002
"""The least friction of the guides that is learned. The kernel has other inertias without any."""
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
        n, tendons, joints = tail.dof, tail.tendons, tail.joints
        tuning = self.tuning = TENDON_TUNING if tendons.count else self.tuning
        self._least_noise, self._updates = noise, 0
        self._innovation = np.zeros(len(tail.driven))
        self._sizes = np.maximum(joints.torque, tail.gravity * joints.moment)
        count = len(_NOMINAL) if tendons.count else _DELAY + 1
        self._learned = slice(3 * n, 3 * n + count)
        first = _NOMINAL._replace(
            gain=math.log(gain), delay=tail.servo_delay, tendon_friction=tuning.first_friction
        )
        self._x = np.concatenate((angles, np.zeros(2 * n), first[:count], np.zeros(tendons.count)))
        self._cable_sigma = tuning.cable_sigma * tail.length / tendons.spool_radius
        # The winches' angles follow from the state, and are predicted as rows after it.
        self._sensed = np.where(tail.driven < n, tail.driven, tail.driven - n + len(self._x))
        self._motors = tail.driven[tail.driven < n]
        if tendons.count:  # A passive joint carries what bends its spring by a radian.
            self._sizes = np.maximum(self._sizes, joints.spring)
        sigmas = np.append(self._restart_sigmas(tuning.rate_sigma), np.full(n, tuning.bias_sigma))
        sigmas = np.append(
            sigmas, tuning.learned_sigma[:count] + (self._cable_sigma,) * tendons.count
        )
        self._covariance = np.diag(sigmas**2)
        self._cables = slice(self._learned.stop, len(self._x))
        stated = (joints.dry / self._sizes).min()  # With less, there is no slope to follow.
        self._lowest = tuning.lowest._replace(
            friction=max(tuning.lowest.friction, -stated),
            tendon_friction=LEAST_RUBBING - tendons.friction,
        )
        self._highest = tuning.highest._replace(delay=tuning.highest.delay + tail.servo_delay)
        self._steps = np.full(len(self._x), _DIFFERENCE_STEP)
        self._steps[self._learned][Learned._fields.index("friction")] = _FRICTION_STEP
        self._offsets = self._steps[:, None] * np.eye(len(self._x), len(self._x) + 1, 1)
        self._measured = np.append(angles, tail.cables.winch_angles(angles, 0.0))[tail.driven]
        self._spans = np.zeros((sum(tendons.ends), 1))
        self._way = deque([(time, np.zeros(n))])  # the sum of the angles' predicted changes
        self._sightings: list[tuple[float, Array]] = []
        self._doubted: list[Array] = []

    def _restart_sigmas(self, rate_sigma: float) -> Array:
        """The standard deviations of angles that have just been measured, and of unknown rates."""
        sigmas = np.repeat((self.tuning.pose_sigma, rate_sigma), self._tail.dof)
        sigmas[self._motors] = self._noise
        return sigmas

    @property
    def angles(self) -> Array:
        return self._x[: self._tail.dof]

    @property
    def learned(self) -> Learned:
        x = Learned(*self._x[self._learned].tolist())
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
        """The whole state at a later time, under the servo targets that were sent until then.

        The tensions along the cables follow it, which are what their friction remembers.
        """
        span = max(time - self.time, 1e-6)
        return self._moved(self._x[:, None], span, targets, torque_share)[0]

    def rollouts(self, x: Array, count: int, scene: Scene, step: float | None = None) -> Rollouts:
        """Copies of the tail in a state, such as one that `ahead` gave."""
        tail, (angles, rates, bias) = self._tail, np.split(x[: self._learned.start], 3)
        learned = Learned(*x[self._learned])
        variation = Variation(
            mass=learned.mass,
            damping=learned.damping,
            strength=learned.torque,
            gain=np.exp(learned.gain),
            dry_friction=learned.friction * bool(tail.joints.torque.any()),
            payload=learned.payload * tail.links.mass.sum(),
            torques=bias * self._sizes[:, None],
            springs=learned.springs,
            tendon_friction=learned.tendon_friction,
        )
        rollouts = Rollouts(
            tail, angles, rates, scene=scene, count=count, variation=variation, step=step, workers=1
        )
        if spans := len(self._spans):
            state = rollouts.save()
            state[-spans:] = x[-spans:]
            rollouts.load(state, 0)
        return rollouts

    def as_felt(self, drive: Drive) -> Drive:
        """A batch of servo targets as the model's cables feel them, with their bias."""
        bias = np.append(np.zeros(self._tail.dof), self._x[self._cables])
        return replace(drive, values=drive.values + bias[:, None]) if bias.any() else drive

    def as_measured(self, motion: Motion) -> Motion:
        """A single motion under such targets, with its winches' angles as they would be read."""
        if motion.winches is None:
            return motion
        return replace(motion, winches=motion.winches - self._x[self._cables])

    def sight(self, time: float, place: Array) -> None:
        """Hear where the tip was seen. It is taken in with the first measurement that is later."""
        if self._tail.tendons.count and is_within_reach(self._tail, place):
            self._sightings.append((time, place))

    def update(
        self, time: float, measured: Array, targets: Trajectory, torque_share: float
    ) -> None:
        """Take in the driven columns' angles, given the targets that were sent until then."""
        n, size, span = self._tail.dof, len(self._x), time - self.time
        if span < 1e-6:
            return
        if span > self.tuning.longest_gap:
            if self._tail.tendons.count:  # Only the model knows where the passive joints have gone.
                moved = self.ahead(time, targets, torque_share)
                self._x, self._spans = moved[:size, 0], moved[size:]
            self._x[self._motors], self._x[n : 2 * n] = measured[: len(self._motors)], 0
            self._covariance[: 2 * n] = self._covariance[:, : 2 * n] = 0
            sigmas = self._restart_sigmas(self.tuning.restart_rate_sigma)
            self._covariance[: 2 * n, : 2 * n] = np.diag(sigmas**2)
            self._way = deque([(time, np.zeros(n))])
        else:
            x, winches = self._moved(self._x[:, None] + self._offsets, span, targets, torque_share)
            self._way.append((time, self._way[-1][1] + x[:n, 0] - self.angles))
            x, self._spans = np.vstack((x[:size], winches)), x[size:, :1]
            self._correct(x[:, 0], measured, (x[:, 1:] - x[:, :1]) / self._steps, span)
        self.time = time
        self._take_sightings()

    def _moved(
        self, x: Array, span: float, targets: Trajectory, torque_share: float
    ) -> tuple[Array, Array]:
        """Columns of states as `ahead` gives them after a while, and their winches' angles."""
        n, spans = self._tail.dof, len(self._spans)
        x = np.vstack((x, np.repeat(self._spans, x.shape[1], axis=1)))
        steps = max(1, math.ceil(span / step_size(self._tail, self._scene) - 0.01))
        knots = np.linspace(0, span, math.ceil(span / _KNOT_SPACING) + 1)
        delays, lanes = np.unique(x[self._learned][_DELAY], return_inverse=True)
        times = self.time + knots[:, None] - delays
        values, rates = (
            targets.sample(times, order).swapaxes(1, 2)[..., lanes] for order in (0, 1)
        )
        values[:, n:] += x[self._cables]
        rollouts = self.rollouts(x, x.shape[1], self._scene, span / steps)
        motion = rollouts.advance(Drive(knots, values, rates, torque_share), steps, steps)
        x[:n], x[n : 2 * n] = motion.require_stable().angles[-1], motion.rates[-1]
        if motion.winches is None:
            return x, x[:0]
        x[-spans:] = rollouts.save()[-spans:]
        return x, motion.winches[-1] - x[self._cables]

    def _correct(self, x: Array, measured: Array, jacobian: Array, span: float) -> None:
        """`x` is the predicted state with the winches' angles after it, as in the `jacobian`."""
        n, tuning, learned, sensed = self._tail.dof, self.tuning, self._learned, self._sensed
        carried = jacobian @ self._covariance @ jacobian.T
        drift = tuning.learned_drift * np.array(tuning.learned_sigma[: len(x[learned])])
        carried[learned, learned] += np.diag(drift**2 * span)
        response = jacobian[:, 2 * n : 3 * n].copy()
        noise = response @ response.T * tuning.bias_drift**2 * span
        joints, self._x = self._tail.joints, x[: self._cables.stop]
        doubt = math.sqrt(Learned(*self._covariance.diagonal()[learned]).friction)
        dry = np.maximum(joints.dry + (self.learned.friction + doubt) * joints.torque, 0)
        torque_noise = tuning.torque_noise + tuning.friction_noise * dry / self._sizes
        response[2 * n : 3 * n] = 0
        noise += (response * torque_noise**2 / span) @ response.T
        # No torque moves a joint that is stuck in the model, but the real one may slip or rock.
        slip = tuning.slip_noise * dry / (joints.kp * self.learned.gain + 1e-30) * (joints.kp > 0)
        carried[:n, :n] += np.diag(span * (slip**2 + (tuning.play_noise * joints.backlash) ** 2))
        turned, self._measured = abs(measured - self._measured)[len(self._motors) :], measured
        creep = self._cable_sigma**2 * (
            tuning.cable_drift**2 * span + tuning.cable_slip**2 * turned
        )
        carried += (jacobian[:, self._cables] * creep) @ jacobian[:, self._cables].T
        self._learn_noise(innovation := measured - x[sensed])
        variances = np.maximum(self._noise, tuning.winch_noise * (sensed >= n)) ** 2
        for inflation in tuning.inflations:
            covariance = carried + inflation**2 * noise
            inverse = np.linalg.inv(covariance[np.ix_(sensed, sensed)] + np.diag(variances))
            distance = innovation @ inverse @ innovation
            if distance < len(sensed) + tuning.outlier_sigmas * math.sqrt(2 * len(sensed)):
                break
        self.surprise += distance - np.linalg.slogdet(inverse)[1]
        # Neither a push nor a contact says much of the tail.
        teaches = inflation == 1 and not self._touching()
        self._fuse(covariance, np.eye(len(x))[sensed], variances, innovation, teaches)

    def _fuse(
        self, covariance: Array, slope: Array, variances: Array, innovation: Array, teaches: bool
    ) -> None:
        """The Kalman update, in Joseph's form. `slope` is the measurement's Jacobian."""
        n, learned, most_bias = self._tail.dof, self._learned, self.tuning.most_bias
        spread = covariance @ slope.T
        gain = (spread @ np.linalg.inv(slope @ spread + np.diag(variances)))[: len(self._x)]
        gain[learned] *= teaches
        kept = np.eye(len(self._x), len(covariance)) - gain @ slope
        self._covariance = kept @ covariance @ kept.T + (gain * variances) @ gain.T
        self._x = x = self._x + gain @ innovation
        x[2 * n : 3 * n] = np.clip(x[2 * n : 3 * n], -most_bias, most_bias)
        count = len(x[learned])
        x[learned] = np.clip(x[learned], self._lowest[:count], self._highest[:count])

    def _take_sightings(self) -> None:
        while self._way[0][0] < self.time - self.tuning.oldest_sighting:
            self._way.popleft()
        for time, place in self._sightings:
            if self._way[0][0] <= time <= self.time:
                self._correct_by_tip(time, place)
        soon = self.time + self.tuning.oldest_sighting
        self._sightings = [each for each in self._sightings if self.time < each[0] < soon]

    def _correct_by_tip(self, time: float, place: Array) -> None:
        """A sighting is compared with the present pose, less the motion predicted since."""
        tail, tuning, n = self._tail, self.tuning, self._tail.dof
        times, sums = map(np.array, zip(*self._way, strict=True))
        way = sums[-1] - [np.interp(time, times, each) for each in sums.T]
        tip, jacobian = tip_jacobian(tail, self.angles - way)
        slope = np.zeros((len(tip), len(self._x)))
        slope[:, :n], slope[:, n : 2 * n] = jacobian, (time - self.time) * jacobian
        noise = TIP_NOISE * tail.length + tuning.lateness_noise * np.linalg.norm(jacobian @ way)
        innovation, variances = place[: len(tip)] - tip, np.full(len(tip), noise**2)
        spread = slope @ self._covariance @ slope.T + np.diag(variances)
        excess = float(innovation @ np.linalg.solve(spread, innovation)) / tuning.sighting_sigmas**2
        if excess > 1:
            # The tip cannot jump, so an outlier is believed only if the next ones agree with it.
            agree = [
                math.dist(each, innovation) < tuning.sighting_sigmas * noise
                for each in self._doubted
            ]
            self._doubted = [*self._doubted[-tuning.persistence + 2 :], innovation]
            is_far = np.linalg.norm(innovation) > tuning.furthest_sighting * tail.length
            if is_far or sum(agree) < tuning.persistence - 1:
                return
            self._covariance[2 * n : 3 * n, 2 * n : 3 * n] += tuning.bias_drift**2 * np.eye(n)
            variances = variances * math.sqrt(excess)
        else:
            self._doubted = []
        self._fuse(
            self._covariance, slope, variances, innovation, excess <= 1 and not self._touching()
        )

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

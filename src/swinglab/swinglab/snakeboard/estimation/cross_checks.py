"""Whether the odometry's twist and the gyro agree with the poses. No model is used.

A rate is summed over time and compared with the change in the poses. Both are averaged over blocks
of several lengths: short ones show a gross error soon, and long ones a small error under noise.
"""

import cmath
import math
from collections import deque
from dataclasses import dataclass
from statistics import median

from swinglab.snakeboard.contract import Gyro, Odometry
from swinglab.snakeboard.model.scale import Scale


@dataclass(frozen=True)
class CheckTuning:
    """Values without an SI unit are in the board's own units (see `model.scale`)."""

    spans: tuple[float, ...] = (0.15, 0.4, 1.0, 3.0)
    """The lengths of the blocks."""
    streak: int = 3
    """How many blocks in a row must disagree. A jump or one wild pose spoils at most two."""
    share: float = 0.1
    """By this share of the motion, a rate may be wrong."""
    gyro_share: float = 0.25
    """The same for a gyro, which must be borne out even by a noisy heading."""
    significance: float = 5.0
    """By this many standard deviations of the noise, it may be wrong if that is more."""
    least_error: float = 0.002
    """And by this length or angle, on top of the noise."""
    speed_bias: float = 0.002
    """The constant error that a twist's speed may have."""
    turning_bias: float = 0.01
    """The constant error that its turning rate may have."""
    gyro_bias: float = 0.06
    """The constant error that a gyro may have, which the filter learns."""
    most_rate_noise: float = 0.1
    """A rate that is rougher than this is not excused as noisy."""
    jerk: float = 30.0
    """How sharply a rate may bend between two samples, which makes its sum inexact."""
    noise_samples: tuple[int, int] = (4, 40)
    """The fewest and the most samples that the noise is measured from."""
    longest_gap: float = 0.6
    """A rate is not summed over a longer gap between two samples (s)."""
    probation: int = 100
    """How often a rate that has been wrong must agree, before it is used again."""


TUNING = CheckTuning()
_DEVIATIONS_PER_MEDIAN = 1.2
"""White noise's standard deviation, over a sample's median distance from its neighbours' mean."""


class _Scatter:
    """Measures a signal's noise from how far each sample is off the line between its neighbours."""

    def __init__(self) -> None:
        self._last: deque[tuple[float, complex]] = deque(maxlen=3)
        self._distances: deque[float] = deque(maxlen=TUNING.noise_samples[1])

    def add(self, time: float, value: complex) -> None:
        self._last.append((time, value))
        if len(self._last) == 3:
            (start, first), (middle, second), (end, third) = self._last
            line = first + (third - first) * (middle - start) / (end - start)
            self._distances.append(abs(second - line))

    @property
    def deviation(self) -> float:
        if len(self._distances) < TUNING.noise_samples[0]:
            return math.inf
        # A median of few samples may be far too low.
        return _DEVIATIONS_PER_MEDIAN * median(self._distances) * (1 + 4 / len(self._distances))


@dataclass
class _Block:
    """The sums of the times, the poses' values and the rate's integrals, over one span."""

    span: float
    start: float
    count: int = 0
    time: float = 0.0
    value: complex = 0j
    integral: complex = 0j
    before: tuple[float, complex, complex] | None = None
    """The means of the block before."""
    unsampled: tuple[float, float] = (0.0, 0.0)
    """The comparison's `_unsampled`, at the starts of the block before and of this one."""
    disagreements: int = 0
    agreements: int = 0


class _Comparison:
    """Compares a rate with the changes of one value: a place as a complex number, or a heading.

    Attributes:
        wrong: When the last sample showed a disagreement, the mean rate by the value and by itself.
        confirmations: How often they have agreed, in a motion well above the noise.
    """

    def __init__(self, time_unit: float, unit: float, bias: float, share: float) -> None:
        self._share = share
        self._blocks = [_Block(span * time_unit, 0.0) for span in TUNING.spans]
        self._least, self._bias = TUNING.least_error * unit, bias * unit / time_unit
        self._time, self._value, self._integral = 0.0, 0j, 0j
        self._most_rate_noise = TUNING.most_rate_noise * unit / time_unit
        self._jerk, self._unsampled = TUNING.jerk * unit / time_unit**3, 0.0
        """`_unsampled` is the sum of the trapezoidal rule's greatest errors."""
        self._values, self._errors, self._rates = _Scatter(), _Scatter(), _Scatter()
        self.wrong: tuple[complex, complex] | None = None
        self.confirmations = 0

    def add(self, dt: float, change: complex, rate: complex) -> None:
        """Over the last `dt` seconds the value made this `change`, and the rate had this mean."""
        self._time += dt
        self._value += change
        self._integral += rate * dt
        self._unsampled += self._jerk * dt**3 / 12
        self._values.add(self._time, self._value)
        self._errors.add(self._time, self._value - self._integral)
        self._rates.add(self._time, rate)
        self.wrong = None
        for block in self._blocks:
            block.count += 1
            block.time += self._time
            block.value += self._value
            block.integral += self._integral
            if self._time >= block.start + block.span:
                self._judge(block)

    def _judge(self, block: _Block) -> None:
        count, before = block.count, block.before
        block.before = now = block.time / count, block.value / count, block.integral / count
        block.start, block.count, block.time, block.value, block.integral = self._time, 0, 0, 0, 0
        unsampled = (self._unsampled - block.unsampled[0]) / 2
        block.unsampled = block.unsampled[1], self._unsampled
        if before is None:
            return
        span, moved, summed = now[0] - before[0], now[1] - before[1], now[2] - before[2]
        # Sharp motion looks like noise in the values, and a wrong rate like noise in the errors.
        of_value = min(self._values.deviation, self._errors.deviation)
        # A rate is the mean of two samples, which hides about half of their noise.
        of_rate = min(2 * self._rates.deviation, self._most_rate_noise)
        noise = math.sqrt((2 * of_value**2 + (of_rate * span) ** 2) / count)
        slack = TUNING.significance * noise + self._least + self._bias * span
        error, allowed = abs(moved - summed), self._share * abs(moved)
        disagrees = error > max(allowed, slack) + unsampled
        agrees = error < allowed and abs(moved) > slack
        block.disagreements = block.disagreements + 1 if disagrees else 0
        block.agreements = block.agreements + 1 if agrees else 0
        self.confirmations += block.agreements >= TUNING.streak - 1
        if block.disagreements >= TUNING.streak:
            self.wrong = moved / span, summed / span


class _Check:
    """What has been found of one sensor.

    Attributes:
        trusted: Whether the poses have borne it out, and have not contradicted it since.
        problem: How they contradict it, in words, or empty text.
    """

    def __init__(self) -> None:
        self.trusted, self.problem = False, ""
        self._last: Odometry | None = None

    def _step(self, odometry: Odometry) -> tuple[Odometry, float, float] | None:
        """The pose before this one, with the time and the turn since, if that was not long ago."""
        last, self._last = self._last, odometry
        if last is None or not 1e-6 < (dt := odometry.time - last.time) <= TUNING.longest_gap:
            return None
        return last, dt, math.remainder(odometry.pose[2] - last.pose[2], math.tau)

    def _conclude(self, problem: str, *comparisons: _Comparison) -> None:
        needed = TUNING.probation if self.problem else 1
        if problem:
            self.trusted, self.problem = False, self.problem or problem
            for comparison in comparisons:
                comparison.confirmations = 0
        elif all(comparison.confirmations >= needed for comparison in comparisons):
            self.trusted, self.problem = True, ""


class TwistCheck(_Check):
    """Checks the odometry's twist, which belongs along the board's own axes."""

    def __init__(self, scale: Scale) -> None:
        super().__init__()
        self._place = _Comparison(scale.time, scale.length, TUNING.speed_bias, TUNING.share)
        self._heading = _Comparison(scale.time, 1.0, TUNING.turning_bias, TUNING.share)

    def compare(self, odometry: Odometry) -> None:
        if (step := self._step(odometry)) is None:
            return
        last, dt, turn = step
        if last.twist is None or odometry.twist is None:
            return
        velocity = sum(
            complex(twist[0], twist[1]) * cmath.exp(1j * pose[2]) / 2
            for pose, twist in ((last.pose, last.twist), (odometry.pose, odometry.twist))
        )
        self._place.add(dt, complex(*(odometry.pose - last.pose)[:2]), velocity)
        self._heading.add(dt, turn, float(last.twist[2] + odometry.twist[2]) / 2)
        self._conclude(self._problem(bool(odometry.twist.any())), self._place, self._heading)

    def _problem(self, nonzero: bool) -> str:
        if self._place.wrong:
            poses, twist = self._place.wrong
            how = f"it gave {abs(twist):.2g} m/s where they moved at {abs(poses):.2g} m/s"
            angle = abs(cmath.phase(twist * poses.conjugate()))
            if 2 * abs(twist) > abs(poses) > abs(twist) / 2 and angle > TUNING.share:
                how += f", and {angle:.1f} rad off their course (it must be in the board's axes)"
        elif self._heading.wrong:
            how = _turning(*self._heading.wrong)
        else:
            return ""
        how = how if nonzero else "it is zero while they move"
        return f"the odometry's twist is not used, since it disagrees with the poses: {how}"


class GyroCheck(_Check):
    """Checks an IMU's turning rate."""

    def __init__(self, scale: Scale) -> None:
        super().__init__()
        self._heading = _Comparison(scale.time, 1.0, TUNING.gyro_bias, TUNING.gyro_share)
        self._sample = Gyro(-math.inf, 0.0)
        self._angle, self._angle_at_pose = 0.0, math.nan

    def hear(self, gyro: Gyro) -> None:
        if (dt := gyro.time - self._sample.time) <= TUNING.longest_gap:
            self._angle += dt * (gyro.turning + self._sample.turning) / 2
        else:
            self._angle_at_pose = math.nan
        self._sample = gyro

    def compare(self, odometry: Odometry, time: float) -> None:
        """`time` is when the pose was true, which its stamp may not say."""
        age, before = time - self._sample.time, self._angle_at_pose
        if age > TUNING.longest_gap:
            return
        self._angle_at_pose = self._angle + age * self._sample.turning
        if (step := self._step(odometry)) is None or math.isnan(before):
            return
        _, dt, turn = step
        self._heading.add(dt, turn, (self._angle_at_pose - before) / dt)
        problem = "the IMU is not used, since it disagrees with the poses: "
        wrong = self._heading.wrong
        self._conclude(problem + _turning(*wrong) if wrong else "", self._heading)


def _turning(poses: complex, sensor: complex) -> str:
    return f"it gave {sensor.real:.2g} rad/s where they turned at {poses.real:.2g} rad/s"

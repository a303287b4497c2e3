"""A simulation of what a tail with tendons did, fitted to its winches and its camera.

It plays the targets that were really sent. Its unknowns are the ways in which a tail commonly
differs from its parameters, and the place of what stands around it. Each is in units of its prior
standard deviation, and they are found by Gauss-Newton steps.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.estimator import LEAST_RUBBING
from swinglab.tail.control.sensing import readings
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.planning.least_squares import linearised, squares, trial_steps
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.rollout import Rollouts, Variation
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class ReplicaTuning:
    """The priors and the errors of the fit. A plain number has no unit.

    Args:
        factors: The standard deviation of the logarithm of each of these factors of `Variation`.
        tendon_friction: That of the guides' friction.
        first_friction: By how much that friction is first taken to exceed the stated one.
        cable_sigma: That of a cable's length, in tail lengths.
        tip_sigma: The model's error in the tip's place, in tail lengths.
        motor_sigma: Its error in a winch's or a motor's angle (rad).
        timing_sigma: The error of the commands' timing, which adds to both with the speed (s).
        independent: How many independent errors of the model a motion has for each sensor.
        least_misfit: The least factor on those errors' variance, for a fit that is better.
        period: The time between the samples of a motion that is being fitted (s).
        judged_period: That of the motions which are judged, in which an impact must show (s).
        difference_step: The finite-difference step, which is long since friction and contacts jump.
        longest_step: The longest Gauss-Newton step.
        steps: How many are taken at most.
        least_gain: The drop in the sum of squares for which another is worth taking.
        batch: How many motions are simulated at once.
    """

    factors: tuple[tuple[str, float], ...] = (
        ("mass", 0.2),
        ("damping", 0.2),
        ("strength", 0.1),
        ("springs", 0.2),
        ("friction", 0.2),
    )
    tendon_friction: float = 0.1
    first_friction: float = 0.05
    cable_sigma: float = 0.0015
    tip_sigma: float = 0.004
    motor_sigma: float = 0.015
    timing_sigma: float = 0.02
    independent: int = 12
    least_misfit: float = 0.15
    period: float = 0.02
    judged_period: float = 0.004
    difference_step: float = 0.2
    longest_step: float = 2.5
    steps: int = 6
    least_gain: float = 1.0
    batch: int = 16


TUNING = ReplicaTuning()


class Record(NamedTuple):
    """What was sent from time 0 on, and what was sensed: the driven columns, and the tip."""

    sent: Trajectory
    times: Array
    measured: Array
    tip_times: Array
    tips: Array


class Replica(NamedTuple):
    """`batch` has the best fit first, and then others that the sensors could not tell from it.

    `cost` is the fit's sum of squares. `tip_errors` are its tip's offsets from each sighting (m).
    """

    batch: Motion
    cost: float
    tip_errors: Array


def _at(times: Array, known: Array, values: Array) -> tuple[Array, Array]:
    """A batch's values between their samples, and the first rollout's rates."""
    after = np.searchsorted(known, times).clip(1, len(known) - 1)
    spans = (known[after] - known[after - 1])[:, None, None]
    rates = (values[after] - values[after - 1]) / spans
    return values[after] + rates * (times - known[after])[:, None, None], rates[..., :1]


def fit_replica(
    expected: Motion, scene: Scene, end: float, shift: float, record: Record
) -> Replica:
    """Fit the motion from the start of the `expected` one until `end`.

    `shift` is the standard deviation of the place of the scene's things (m).
    """
    tail, (names, sigmas) = expected.tail, zip(*TUNING.factors, strict=True)
    sides = tail.axes + 1
    edges = np.cumsum([len(names), 1, tail.tendons.count])
    count = edges[-1] + sides * bool(scene.obstacles)
    _, paces = _at(record.times, expected.times, readings(expected.batch))
    _, speeds = _at(record.tip_times, expected.times, expected.batch.places[:, -1])
    motor_sigmas = TUNING.motor_sigma + TUNING.timing_sigma * abs(paces)
    tip_sigmas = TUNING.timing_sigma * np.linalg.norm(speeds, axis=1, keepdims=True)
    tip_sigmas += TUNING.tip_sigma * tail.length

    def simulated(unknowns: Array, period: float = TUNING.period) -> Motion:
        factors, (rubbing,), cables, moves = np.split(unknowns, edges)
        zeros = TUNING.cable_sigma * tail.length / tail.tendons.spool_radius * cables
        sent, shifts = record.sent, np.pad(zeros, ((tail.dof, 0), (0, 0)))
        targets, rates = sent.positions[..., None] + shifts, sent.velocities[..., None] + 0 * shifts
        # Friction is reflected at zero, where a bound would leave no slope to follow.
        guides = tail.tendons.friction + TUNING.first_friction + TUNING.tendon_friction * rubbing
        variation = Variation(
            **dict(zip(names, np.exp(np.array(sigmas)[:, None] * factors), strict=True)),
            tendon_friction=abs(guides) + LEAST_RUBBING - tail.tendons.friction,
            shift=np.pad(shift * moves, ((0, 3 - len(moves)), (0, 0))),
        )
        start = expected.angles[0], expected.rates[0]
        rollouts = Rollouts(
            tail, *start, scene=scene, count=len(rubbing), variation=variation, workers=1
        )
        stride = max(1, round(period / rollouts.step))
        steps = max(1, round(end / rollouts.step))
        batch = rollouts.advance(Drive(sent.times, targets, rates), steps, stride)
        assert batch.winches is not None
        return replace(batch, winches=batch.winches - zeros)

    def tip_errors(batch: Motion) -> Array:
        tips = _at(record.tip_times, batch.times, batch.places[:, -1])[0]
        return np.asarray((tips - record.tips[..., None])[:, :sides])

    def residuals(unknowns: Array) -> Array:
        batch = simulated(unknowns)
        motors = _at(record.times, batch.times, readings(batch))[0] - record.measured[..., None]
        rows = [
            each.reshape(-1, unknowns.shape[1]) * (TUNING.independent / max(len(each), 1)) ** 0.5
            for each in (motors / motor_sigmas, tip_errors(batch) / tip_sigmas)
        ]
        return np.where(batch.diverged, np.nan, np.vstack((*rows, unknowns)))

    best, differences = np.zeros((count, 1)), np.full(count, TUNING.difference_step)
    with np.errstate(all="ignore"):
        for _ in range(TUNING.steps):
            linear = linearised(lambda changes, at=best: residuals(at + changes), differences)  # type: ignore[misc]
            tried = best + trial_steps(linear, TUNING.batch, TUNING.longest_step)
            costs = squares(residuals(tried))
            best = tried[:, [costs.argmin()]]
            if not costs[0] - costs.min() > TUNING.least_gain:
                break
        # The doubt grows with what the fit leaves unexplained.
        errors = TUNING.independent * (len(tail.driven) + sides)
        misfit = max(TUNING.least_misfit, (costs.min() - squares(best)[0]) / errors)
        sensed = linear.jacobian[:-count]
        values, vectors = np.linalg.eigh(sensed.T @ sensed / misfit + np.eye(count))
        draws = np.random.default_rng(0).standard_normal((count, TUNING.batch))
        draws[:, 0] = 0
        batch = simulated(best + vectors / np.sqrt(values) @ draws, TUNING.judged_period)
    return Replica(batch, float(costs.min()), tip_errors(batch)[..., 0])

"""Simulated annealing over on-off motors: 15 segments, and one bit for each motor in each.

The energy is the final pose error, the final speed and the use of the motors. Several chains
cool side by side, as one batch. A motor's torque when it is on is annealed along with the bits,
since a motor that could only give its full torque would turn a joint by a radian in one segment.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.tail.model.drive import Drive
from swinglab.tail.planning.scoring import DIVERGED, Problem, Scores
from swinglab.tail.planning.tasks import Pose
from swinglab.tail.simulation.motion import Motion

_Bits = NDArray[np.bool_]

SEGMENTS = 15
CHAINS = 64
_TEMPERATURES = np.geomspace(3.0, 0.03, 400)
_MOTOR_USE_WEIGHT = 0.2
_ROBUST_SHARE = 0.8
"""A robust candidate uses only this share of the tolerances, so that encoders can confirm it."""


def anneal(problem: Problem, random: np.random.Generator) -> Iterator[tuple[Drive, Scores]]:
    """Yield each batch of proposals with its scores, for ever."""
    task, tail = problem.task, problem.tail
    assert isinstance(task, Pose)
    times = np.linspace(0, task.duration, SEGMENTS + 1)[:-1]
    needed = _peak_torques(problem, task)
    while True:
        bits = random.random((SEGMENTS, tail.dof, CHAINS)) < 0.6
        levels = needed[:, None] * random.uniform(0.7, 1.7, (tail.dof, CHAINS))
        energy = np.full(CHAINS, np.inf)
        for turn, temperature in enumerate(_TEMPERATURES):
            new_bits, new_levels = _neighbours(bits, levels, tail.joints.torque, random)
            drive = Drive(times, new_bits * new_levels)
            motion = problem.run(drive, cases=1)
            scores = problem.score(motion, cases=1)
            yield drive, scores._replace(robust=scores.robust & _has_margin(task, motion))
            new_energy = _energy(task, motion, new_bits, scores)
            accept = new_energy - energy < temperature * random.exponential(size=CHAINS)
            bits, levels = np.where(accept, new_bits, bits), np.where(accept, new_levels, levels)
            energy = np.where(accept, new_energy, energy)
            if turn % 10 == 9:  # the worst quarter of the chains joins the best
                order = np.argsort(energy, kind="stable")
                for array in (bits, levels, energy):
                    array[..., order[-CHAINS // 4 :]] = array[..., order[: CHAINS // 4]]


def _peak_torques(problem: Problem, task: Pose) -> Array:
    """Each motor's largest torque, with its sign, on a steady move straight to the pose."""
    tail, way = problem.tail, np.linspace(problem.start, task.angles, SEGMENTS)
    drag = (tail.joints.damping + tail.joints.back_emf) * (way[-1] - way[0]) / task.duration
    torques = np.array([tail.holding_torques(angles) + drag for angles in way])
    return torques[abs(torques).argmax(axis=0), np.arange(tail.dof)]


def _neighbours(
    bits: _Bits, levels: Array, limits: Array, random: np.random.Generator
) -> tuple[_Bits, Array]:
    """In each chain, flip one bit, swap two of one motor's, or change one motor's torque."""
    bits, levels, chain = bits.copy(), levels.copy(), np.arange(CHAINS)
    joint, move = random.integers(len(limits), size=CHAINS), random.integers(3, size=CHAINS)
    one, other = ((row, joint, chain) for row in random.integers(SEGMENTS, size=(2, CHAINS)))
    a, b = bits[one], bits[other]
    bits[other] = np.where(move == 1, a, b)
    bits[one] = np.choose(move, (~a, b, a))
    levels[joint, chain] += (move == 2) * 0.015 * limits[joint] * random.standard_normal(CHAINS)
    return bits, np.clip(levels, -limits[:, None], limits[:, None])


def _has_margin(task: Pose, motion: Motion) -> _Bits:
    with np.errstate(all="ignore"):
        shares = [each.value / each.limit for each in task.criteria(motion)]
        return np.asarray(np.max(shares, axis=0) <= _ROBUST_SHARE)


def _energy(task: Pose, motion: Motion, bits: _Bits, scores: Scores) -> Array:
    with np.errstate(all="ignore"):
        error = np.linalg.norm(motion.angles[-1].T - task.angles, axis=1) / task.angle_tolerance
        speed = np.linalg.norm(motion.rates[-1], axis=0) / task.rate_tolerance
        energy = error + speed + _MOTOR_USE_WEIGHT * bits.mean(axis=(0, 1)) + scores.cost
    return np.where(scores.diverged, DIVERGED, energy)

"""How well `identify` finds hidden tails: whether its σ hold, and how its fits predict."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.parallel import map_jobs
from swinglab.robots import EngineName
from swinglab.tail.identification.fitting import TailFit
from swinglab.tail.identification.simulated import identify
from swinglab.tail.identification.unknowns import link_values
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import Errors, SimulatorParameters
from swinglab.tail.simulation.engine import make_engine
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.trial import hidden_errors
from swinglab.tail.studies.wear import worn_tail

_SWING_TIMES = np.linspace(0, 4, 9)
_SWING_SIZE, _SWING_DURATION = 0.7, 5.5
"""Twice a second, the unseen swing goes to a pose within this angle (rad). It holds the last."""


class Identified(NamedTuple):
    """One hidden tail's result.

    Attributes:
        deviations: Each fitted value's error, in its own σ.
        joint_errors: The RMS error of the angles in an unseen swing, stated and fitted (rad).
        tip_errors: The same for the tip's place (m).
    """

    deviations: dict[str, float]
    joint_errors: tuple[float, float]
    tip_errors: tuple[float, float]

    @property
    def improvement(self) -> float:
        """How many times as closely the fit predicts the angles."""
        return self.joint_errors[0] / self.joint_errors[1]


def identify_hidden(
    stated: Tail, count: int, engine: EngineName, seed: int = 0, error_scale: float = 1.0
) -> Iterator[Identified]:
    """Identify worn tails that also have the trial's hidden errors, times `error_scale`."""
    work = partial(_attempt, stated, engine, hidden_errors(error_scale))
    return map_jobs(work, [(seed, number) for number in range(count)])


def _attempt(stated: Tail, engine: EngineName, hidden: Errors, seed: tuple[int, int]) -> Identified:
    random = np.random.default_rng(seed)
    shares = {k: random.choice((-1, 1)) * getattr(hidden, k) for k in ("mass", "damping", "torque")}
    world = SimulatorParameters(
        tail=worn_tail(stated, random), errors=hidden.updated(shares), plant=engine, seed=seed[1]
    )
    plant = Plant(world)
    fit = identify(stated, plant)
    true = replace(plant.tail, delay=plant.tail.servo_delay + hidden.delay)
    drive = unseen_swing(stated, random)
    actual = swung(true, drive, engine)
    guesses = [swung(each, drive) for each in (stated, fit.tail)]
    before, after = (_rms(each - actual) for each in guesses)
    tips = [stated.places(each, axis=1)[:, -1] for each in (actual, *guesses)]
    far, near = (_rms(np.linalg.norm(each - tips[0], axis=1)) for each in tips[1:])
    return Identified(deviations(fit, true), (before, after), (far, near))


def deviations(fit: TailFit, true: Tail) -> dict[str, float]:
    """The error of each value that was fitted, in its own σ."""
    truth = {"tail.payload": true.payload, "tail.kd": true.kd, "tail.delay": true.servo_delay}
    for name, values in link_values(true).items():
        truth |= {f"tail.{name}[{index}]": value for index, value in enumerate(values.tolist())}
    estimates = fit.fit.estimates.items()
    return {name: (e.value - truth[name]) / e.sigma for name, e in estimates if e.fitted}


def unseen_swing(tail: Tail, random: np.random.Generator) -> Drive:
    """Targets that are unlike the excitation's: wider and faster, with stops, and a long hold."""
    poses = tail.hanging + random.uniform(-_SWING_SIZE, _SWING_SIZE, (len(_SWING_TIMES), tail.dof))
    poses[0] = tail.holding_targets(tail.hanging)
    targets = np.clip(poses, tail.joints.least_target, tail.joints.most_target)
    return Drive(_SWING_TIMES, targets, 0 * targets)


def swung(tail: Tail, drive: Drive, engine: EngineName = "builtin") -> Array:
    """The angles at every step of a whole swing from hanging, with the servos' delay."""
    simulation = make_engine(engine, tail, Scene(), tail.hanging, np.zeros(tail.dof), "full")
    late = Drive(
        np.append(0, drive.times + 1 + tail.servo_delay),
        np.vstack((drive.values[0], drive.values)),
        np.zeros((len(drive.times) + 1, tail.dof)),
    )
    return simulation.advance(late, round(_SWING_DURATION / tail.step), since=-1.0).angles


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))

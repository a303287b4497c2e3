"""Score the whole controller on simulated rigs with random errors, at random targets."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from swinglab.batter.calibration import Calibration
from swinglab.batter.model import deviations, error_vector, errors_by_name
from swinglab.batter.rig import RigErrors
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation import Simulation
from swinglab.errors import InfeasibleError, InputError
from swinglab.parallel import map_jobs
from swinglab.parameters import Parameters, parameter

_SOURCE_METHOD = {"timing": "computer", "hold.settle_time": 0.0}
_LEAST_ERROR = -0.95
"""No torque or friction is drawn with less than a twentieth of its stated value."""


@dataclass(frozen=True)
class Trial(Parameters):
    shots: int = parameter(100, "", "Scored shots in all", at_least=1, at_most=100_000)
    rigs: int = parameter(1, "", "Rigs that share them", at_least=1, at_most=10_000)
    calibration_shots: int = parameter(
        10, "", "Shots that each rig learns from first", at_least=0, at_most=1000
    )
    identify: bool = parameter(False, "", "Whether each rig starts with the sweep")
    method: Literal["swinglab", "source"] = parameter(
        "swinglab", "", "The source's does not settle, and the computer times the swing"
    )
    seed: int = parameter(0, "", "Seed of the rigs, the targets and the noise", at_least=0)

    def check(self) -> None:
        if self.rigs > self.shots:
            raise InputError(f"{self.shots} shots are too few to share among {self.rigs} rigs")


@dataclass(frozen=True)
class Score:
    """How far above its target each ball arrived, in m; infinite for one that never did."""

    misses: list[float]

    def within(self, distance: float) -> float:
        return sum(abs(miss) <= distance for miss in self.misses) / len(self.misses)

    def values(self) -> dict[str, Any]:
        """`rms` is over the balls that arrived. The shares count lost balls as misses."""
        arrived = np.array([miss for miss in self.misses if math.isfinite(miss)])
        return {
            "shots": len(self.misses),
            "lost": len(self.misses) - len(arrived),
            "within_10cm": self.within(0.10),
            "within_5cm": self.within(0.05),
            "rms": math.sqrt(np.mean(arrived**2)) if len(arrived) else None,
        }


@dataclass(frozen=True)
class _RigJob:
    trial: Trial
    index: int
    controller: BatterParameters
    rig: SimulationParameters
    calibration: Calibration | None


def run_trial(
    trial: Trial,
    controller: BatterParameters,
    rig: SimulationParameters,
    calibration: Calibration | None = None,
    *,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Score:
    """Each rig has `rig.errors` plus random ones, and starts from `calibration` if given.

    Nothing is learned from the scored shots.
    """
    if trial.method == "source":
        controller = controller.updated(_SOURCE_METHOD)
    if calibration:
        belief = calibration.belief.widened(deviations(controller.tolerances))
        calibration = dataclasses.replace(calibration, belief=belief)
    jobs = (_RigJob(trial, index, controller, rig, calibration) for index in range(trial.rigs))
    misses: list[float] = []
    workers = 1 if trial.rigs == 1 else None
    for more in map_jobs(_try_rig, jobs, scheduler=scheduler, workers=workers):
        misses += more
        progress(len(misses), trial.shots)
    return Score(misses)


def _try_rig(job: _RigJob) -> list[float]:
    trial, controller = job.trial, job.controller
    building, practice, scoring = np.random.default_rng([trial.seed, job.index]).spawn(3)
    sigmas = deviations(controller.tolerances)
    luck = building.standard_normal(len(sigmas))
    errors = np.maximum(error_vector(job.rig.errors) + sigmas * luck, _LEAST_ERROR)
    rig = dataclasses.replace(
        job.rig, errors=RigErrors(**errors_by_name(errors)), seed=int(building.integers(2**31))
    )
    simulation = Simulation(controller, rig, job.calibration)
    if trial.identify:
        try:
            simulation.sweep()
        except InfeasibleError:
            simulation.recover()
    for height in practice.uniform(*controller.heights, trial.calibration_shots):
        _shoot(simulation, height, learn=True)
    count = len(range(job.index, trial.shots, trial.rigs))
    return [_shoot(simulation, h, learn=False) for h in scoring.uniform(*controller.heights, count)]


def _shoot(simulation: Simulation, height: float, learn: bool) -> float:
    """A target that is refused, and a shot that ends in a fault, are misses."""
    try:
        outcome = simulation.shoot(height)
    except InfeasibleError:
        simulation.recover()
        return math.inf
    if learn:
        simulation.batter.report_hit(outcome, confirm=True)
    return math.inf if outcome.height is None else float(outcome.height - height)

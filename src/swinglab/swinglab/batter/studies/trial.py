"""Score the whole controller on simulated rigs with random errors, at random targets."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.model.constants import deviations
from swinglab.batter.model.outcome import MAX_HEIGHT
from swinglab.batter.model.rig import Rig
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.batter.simulation.random_rig import misbuilt, random_drift, random_errors, worn
from swinglab.batter.studies.score import Score
from swinglab.batter.studies.shooters import CameraShooter, Shooter
from swinglab.errors import InfeasibleError, InputError
from swinglab.parallel import map_jobs
from swinglab.parameters import Parameters, parameter

_METHODS: dict[str, dict[str, Any]] = {
    "swinglab": {},
    "full_torque": {"swing_method": "full_torque"},
    "source": {"timing": "computer", "hold.settle_time": 0.0, "max_spread": MAX_HEIGHT},
}
_POSE_ERROR = (0.01,) * 3 + (math.radians(0.25),) * 3
"""σ of the camera's place and of each of its angles."""
_OUT_OF_REACH = (1.02, 1.5)
"""The heights of such targets, as shares of the highest that the batter believes it can hit."""


@dataclass(frozen=True)
class Trial(Parameters):
    """How many shots `run_trial` scores, and what it hides from the controller."""

    shots: int = parameter(100, "", "Scored shots in all", at_least=1, at_most=100_000)
    rigs: int = parameter(1, "", "Rigs that share them", at_least=1, at_most=10_000)
    calibration_shots: int = parameter(
        10, "", "Shots that each rig learns from first", at_least=0, at_most=1000
    )
    identify: bool = parameter(False, "", "Whether each rig starts with the sweep")
    method: Literal["swinglab", "full_torque", "source"] = parameter(
        "swinglab",
        "",
        "full_torque does not correct the swing. source is the Berkeley robot's, which does not "
        "settle or refuse either, and whose computer times the swing",
    )
    seed: int = parameter(0, "", "Seed of the rigs, the targets and the noise", at_least=0)
    scoring: Literal["exact", "camera"] = parameter(
        "exact", "", "Whether targets and outcomes are told to the controller, or seen in pixels"
    )
    release_sensor: bool = parameter(False, "", "Whether a rig that has no beam is given one")
    unmodelled: bool = parameter(False, "", "Also add errors that the batter cannot learn")
    error_scale: float = parameter(
        1.0, "", "Factor on the rigs' hidden errors", at_least=0, at_most=10
    )
    impossible: float = parameter(
        0.0, "", "Share of the targets that are missing or out of reach", at_least=0, at_most=1
    )
    worn: bool = parameter(
        False, "", "Also let the motors drift, the balls differ and the belts give way"
    )
    any_distance: bool = parameter(False, "", "Whether targets stand anywhere in rig.target_range")

    def check(self) -> None:
        if self.rigs > self.shots:
            raise InputError(f"{self.shots} shots are too few to share among {self.rigs} rigs")
        if self.release_sensor and self.method == "source":
            raise InputError("the source's method times swings by the computer, not by a beam")


def run_trial(
    trial: Trial,
    controller: BatterParameters = BatterParameters(),
    rig: SimulationParameters = SimulationParameters(),
    calibration: Calibration | None = None,
    *,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Score:
    """Score the controller on rigs with random errors. No scored shot is reported on.

    Args:
        trial: How many shots and rigs, and how they are scored.
        controller: All that the controller knows.
        rig: The true rig, to whose `errors` random ones are added.
        calibration: What each rig starts from, or None for nothing.
        scheduler: The address of a Dask cluster, or None for this machine.
        progress: Called after each rig, with the shots done and their total.

    Returns:
        The `misses` (m), which are infinite for lost balls. Its `values()` sums them up, and its
        `columns()` has a row for each.
    """
    controller = controller.updated(_METHODS[trial.method])
    rig = worn(rig) if trial.worn else rig
    if trial.release_sensor and not controller.rig.beam_drop:
        beam = {"rig.beam_drop": _beam_drop(controller.rig)}
        controller, rig = controller.updated(beam), rig.updated(beam)
    if calibration:
        belief = calibration.belief.widened(deviations(controller.tolerances))
        calibration = dataclasses.replace(calibration, belief=belief)
    try_rig = functools.partial(_try_rig, trial, controller, rig, calibration)
    score = Score()
    for more in map_jobs(try_rig, range(trial.rigs), scheduler=scheduler):
        score += more
        progress(len(score.claims), trial.shots)
    return score


def _beam_drop(rig: Rig) -> float:
    """A third of the way from the gate down to the shoulder's height."""
    return min(max((rig.drop_point[1] - rig.shoulder_height) / 3, rig.ball.radius), 0.5)


def _try_rig(
    trial: Trial,
    controller: BatterParameters,
    given: SimulationParameters,
    calibration: Calibration | None,
    index: int,
) -> Score:
    building, practice, scoring, flaws, wear = np.random.default_rng([trial.seed, index]).spawn(5)
    scale = trial.error_scale
    rig = dataclasses.replace(
        given,
        rig=misbuilt(given.rig, flaws, scale) if trial.unmodelled else given.rig,
        errors=random_errors(
            given.errors, controller.tolerances, building, trial.unmodelled, scale
        ),
        seed=int(building.integers(2**31)),
    )
    simulation = Simulation(controller, rig, calibration)
    if trial.identify:
        try:
            simulation.sweep()
        except InfeasibleError:
            simulation.recover()
    lessons = practice.uniform(*controller.heights, trial.calibration_shots)
    numbers = range(index, trial.shots, trial.rigs)
    targets = scoring.uniform(*controller.heights, len(numbers))
    order = np.random.default_rng(trial.seed).permutation(trial.shots)
    spoiled = round(trial.impossible * trial.shots)
    if trial.scoring == "camera":
        pose_error = flaws.normal(0, _POSE_ERROR) * scale * trial.unmodelled
        shooter: Shooter = CameraShooter(simulation, controller, rig, pose_error)
    else:
        shooter = Shooter(simulation, controller)
    for height in lessons:
        shooter.practise(height)
    plant, distance = simulation.rig.plant, controller.rig.target_distance
    drift = trial.worn * random_drift(plant.errors, wear) / len(numbers)
    for number, height in zip(numbers, targets, strict=True):
        plant.errors = plant.errors + drift
        if order[number] >= spoiled:
            anywhere = wear.uniform(*controller.rig.distances)
            shooter.try_target(height, anywhere if trial.any_distance else distance)
        elif order[number] % 2:
            shooter.try_target(None, distance, is_possible=False)
        else:
            highest = max(simulation.batter.reach[1], controller.heights[1])
            shooter.try_target(highest * scoring.uniform(*_OUT_OF_REACH), distance, False)
    return shooter.score

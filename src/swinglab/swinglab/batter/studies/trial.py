"""Score the whole controller on simulated rigs with random errors, at random targets."""

import contextlib
import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.model.constants import deviations
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import Rig
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings, side_view
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.batter.simulation.random_rig import misbuilt, random_errors
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.errors import InfeasibleError, InputError
from swinglab.parallel import map_jobs
from swinglab.parameters import Parameters, parameter

_SOURCE_METHOD = {"timing": "computer", "hold.settle_time": 0.0}
_POSE_ERROR = (0.01,) * 3 + (math.radians(0.25),) * 3
"""σ of the camera's place and of each of its angles."""
_TARGET_SHARE = 0.15
"""A target's diameter, as a share of the drop point's height."""


@dataclass(frozen=True)
class Trial(Parameters):
    """How many shots `run_trial` scores, and what it hides from the controller."""

    shots: int = parameter(100, "", "Scored shots in all", at_least=1, at_most=100_000)
    rigs: int = parameter(1, "", "Rigs that share them", at_least=1, at_most=10_000)
    calibration_shots: int = parameter(
        10, "", "Shots that each rig learns from first", at_least=0, at_most=1000
    )
    identify: bool = parameter(False, "", "Whether each rig starts with the sweep")
    method: Literal["swinglab", "source"] = parameter(
        "swinglab",
        "",
        "source is the Berkeley robot's, which does not settle, and the computer times the swing",
    )
    seed: int = parameter(0, "", "Seed of the rigs, the targets and the noise", at_least=0)
    scoring: Literal["exact", "camera"] = parameter(
        "exact", "", "Whether targets and outcomes are told to the controller, or seen in pixels"
    )
    release_sensor: bool = parameter(False, "", "Whether a rig that has no beam is given one")
    unmodelled: bool = parameter(False, "", "Also add errors that the batter cannot learn")

    def check(self) -> None:
        if self.rigs > self.shots:
            raise InputError(f"{self.shots} shots are too few to share among {self.rigs} rigs")
        if self.release_sensor and self.method == "source":
            raise InputError("the source's method times swings by the computer, not by a beam")


@dataclass(frozen=True)
class Score:
    """How far above its target each ball arrived, in m; infinite for one that never did."""

    misses: list[float] = field(default_factory=list)
    target_errors: list[float] = field(default_factory=list)
    """The camera's height less the true one, for each target; NaN if it found none."""
    arrival_errors: list[float] = field(default_factory=list)
    """Likewise for each ball: NaN if it was unsure, and infinite if it named the wrong ending."""

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(operator.add, vars(self).values(), vars(other).values()))

    def columns(self) -> dict[str, Array]:
        columns = {"miss": np.array(self.misses)}
        return columns | (
            {"target_error": np.array(self.target_errors)} if self.target_errors else {}
        )

    def within(self, distance: float) -> float:
        return sum(abs(miss) <= distance for miss in self.misses) / len(self.misses)

    def values(self) -> dict[str, Any]:
        """`rms` is over the balls that arrived. The shares count lost balls as misses."""
        values = {
            "shots": len(self.misses),
            "lost": sum(map(math.isinf, self.misses)),
            "within_10cm": self.within(0.10),
            "within_5cm": self.within(0.05),
            "rms": _rms(self.misses),
        }
        if not self.target_errors:
            return values
        return values | {
            "target_rms": _rms(self.target_errors),
            "targets_unseen": sum(map(math.isnan, self.target_errors)),
            "camera_rms": _rms(self.arrival_errors),
            "flights_unsure": sum(map(math.isnan, self.arrival_errors)),
            "flights_misjudged": sum(map(math.isinf, self.arrival_errors)),
        }


def _rms(errors: list[float]) -> float | None:
    finite = [error**2 for error in errors if math.isfinite(error)]
    return math.sqrt(np.mean(finite)) if finite else None


def run_trial(
    trial: Trial,
    controller: BatterParameters = BatterParameters(),
    rig: SimulationParameters = SimulationParameters(),
    calibration: Calibration | None = None,
    *,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Score:
    """Score the controller on rigs with random errors. Nothing is learned from the scored shots.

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
    if trial.method == "source":
        controller = controller.updated(_SOURCE_METHOD)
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
        progress(len(score.misses), trial.shots)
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
    building, practice, scoring, flaws = np.random.default_rng([trial.seed, index]).spawn(4)
    rig = dataclasses.replace(
        given,
        rig=misbuilt(given.rig, flaws) if trial.unmodelled else given.rig,
        errors=random_errors(given.errors, controller.tolerances, building, trial.unmodelled),
        seed=int(building.integers(2**31)),
    )
    simulation = Simulation(controller, rig, calibration)
    if trial.identify:
        try:
            simulation.sweep()
        except InfeasibleError:
            simulation.recover()
    lessons = practice.uniform(*controller.heights, trial.calibration_shots)
    targets = scoring.uniform(*controller.heights, len(range(index, trial.shots, trial.rigs)))
    if trial.scoring == "camera":
        pose_error = flaws.normal(0, _POSE_ERROR) * trial.unmodelled
        shooter: _Shooter = _CameraShooter(simulation, controller.rig, rig, pose_error)
    else:
        shooter = _Shooter(simulation)
    for height in lessons:
        shooter.practise(height)
    for height in targets:
        shooter.try_target(height)
    return shooter.score


class _Shooter:
    """Is told each target and outcome. A refused target, and a shot that faults, are misses."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self.score = Score()

    def practise(self, height: float) -> None:
        if known := self._try(height)[1]:
            with contextlib.suppress(InfeasibleError):  # a lesson that leaves no stroke is refused
                self._simulation.batter.report_hit(known, confirm=True)

    def try_target(self, height: float) -> None:
        aim = self._aim(height)
        truth = None if aim is None else self._try(aim)[0]
        arrival = truth.height if truth else None
        self.score.misses.append(math.inf if arrival is None else float(arrival - height))

    def _aim(self, height: float) -> float | None:
        return height

    def _shoot(self, height: float) -> tuple[Outcome, Outcome | None]:
        """What became of the ball, and what the controller may know of that."""
        outcome = self._simulation.shoot(height)
        return outcome, outcome

    def _try(self, height: float) -> tuple[Outcome | None, Outcome | None]:
        try:
            return self._shoot(height)
        except InfeasibleError:
            self._simulation.recover()
            return None, None


class _CameraShooter(_Shooter):
    """Sees targets and outcomes from the side, and chooses its own calibration shots."""

    def __init__(
        self, simulation: Simulation, stated: Rig, true: SimulationParameters, pose_error: Array
    ) -> None:
        from swinglab.batter.simulation.filming import FilmedSimulation  # which loads OpenCV

        super().__init__(simulation)
        pose = side_view(stated)
        camera = SimulatedCameraSettings(
            pose, tracking=True, backdrop=true.seed, rig=true.rig, pose_error=tuple(pose_error)
        )
        self._film = FilmedSimulation(simulation, camera, TrackerSettings(pose, stated))
        self._diameter = _TARGET_SHARE * stated.drop_point[1]

    def practise(self, height: float) -> None:
        with contextlib.suppress(InfeasibleError):
            height = self._simulation.batter.next_calibration_shot()[0]
        super().practise(height)

    def _aim(self, height: float) -> float | None:
        seen = self._film.place_target(height, self._diameter)
        self.score.target_errors.append(math.nan if seen is None else seen - height)
        return seen

    def _shoot(self, height: float) -> tuple[Outcome, Outcome | None]:
        truth, verdict = self._film.shoot(height)
        seen, errors = verdict.outcome, self.score.arrival_errors
        if seen is None:
            errors.append(math.nan)
        elif seen.height is not None and truth.height is not None:
            errors.append(seen.height - truth.height)
        elif seen != truth:
            errors.append(math.inf)
        return truth, seen

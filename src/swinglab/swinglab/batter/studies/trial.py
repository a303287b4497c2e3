"""Score the whole controller on simulated rigs with random errors, at random targets."""

import contextlib
import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from swinglab.arbitration.results import Code
from swinglab.arrays import Array
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.model.constants import deviations
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import Rig
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings, side_view
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.batter.simulation.random_rig import misbuilt, random_errors
from swinglab.batter.studies.witness import Witness
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.errors import InfeasibleError, InputError
from swinglab.parallel import map_jobs
from swinglab.parameters import Parameters, parameter

_SOURCE_METHOD = {"timing": "computer", "hold.settle_time": 0.0}
_POSE_ERROR = (0.01,) * 3 + (math.radians(0.25),) * 3
"""σ of the camera's place and of each of its angles."""
_TARGET_SHARE = 0.15
"""A target's diameter, as a share of the drop point's height."""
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
    error_scale: float = parameter(
        1.0, "", "Factor on the rigs' hidden errors", at_least=0, at_most=10
    )
    impossible: float = parameter(
        0.0, "", "Share of the targets that are missing or out of reach", at_least=0, at_most=1
    )

    def check(self) -> None:
        if self.rigs > self.shots:
            raise InputError(f"{self.shots} shots are too few to share among {self.rigs} rigs")
        if self.release_sensor and self.method == "source":
            raise InputError("the source's method times swings by the computer, not by a beam")


class Claim(NamedTuple):
    """What the batter said of one target, and what was true."""

    is_possible: bool
    is_success: bool = False
    is_hit: bool = False
    looks_missed: bool = False
    """Whether the rig's sensors, without their noise, show a miss."""


@dataclass(frozen=True)
class Score:
    """How far above its target each ball arrived, in m; infinite for one that never did.

    A target that was missing or out of reach has no miss, but it has a claim.
    """

    misses: list[float] = field(default_factory=list)
    target_errors: list[float] = field(default_factory=list)
    """The camera's height less the true one, for each target; NaN if it found none."""
    arrival_errors: list[float] = field(default_factory=list)
    """Likewise for each ball: NaN if it was unsure, and infinite if it named the wrong ending."""
    claims: list[Claim] = field(default_factory=list)

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(operator.add, vars(self).values(), vars(other).values()))

    def columns(self) -> dict[str, Array]:
        columns = {"miss": np.array(self.misses)}
        return columns | (
            {"target_error": np.array(self.target_errors)} if self.target_errors else {}
        )

    def within(self, distance: float) -> float:
        return sum(abs(miss) <= distance for miss in self.misses) / max(len(self.misses), 1)

    def values(self) -> dict[str, Any]:
        """`rms` is over the balls that arrived. The shares count lost balls as misses."""
        impossible = sum(not claim.is_possible for claim in self.claims)
        false = [claim for claim in self.claims if claim.is_success and not claim.is_hit]
        values = {
            "shots": len(self.misses) + impossible,
            "impossible": impossible,
            "lost": sum(map(math.isinf, self.misses)),
            "within_10cm": self.within(0.10),
            "within_5cm": self.within(0.05),
            "rms": _rms(self.misses),
            "successes": sum(claim.is_success for claim in self.claims),
            "false_successes": len(false),
            "detectable_false_successes": sum(claim.looks_missed for claim in false),
            "false_failures": sum(claim.is_hit and not claim.is_success for claim in self.claims),
        }
        if not (self.target_errors or self.arrival_errors):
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
    building, practice, scoring, flaws = np.random.default_rng([trial.seed, index]).spawn(4)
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
        shooter: _Shooter = _CameraShooter(simulation, controller, rig, pose_error)
    else:
        shooter = _Shooter(simulation, controller)
    for height in lessons:
        shooter.practise(height)
    for number, height in zip(numbers, targets, strict=True):
        if order[number] >= spoiled:
            shooter.try_target(height)
        elif order[number] % 2:
            shooter.try_target(None, is_possible=False)
        else:
            highest = max(simulation.batter.reach[1], controller.heights[1])
            shooter.try_target(highest * scoring.uniform(*_OUT_OF_REACH), is_possible=False)
    return shooter.score


class _Shooter:
    """Is told each target, and each outcome once `bat` is over, as by a person.

    A refused target, and a shot that faults, are misses.
    """

    def __init__(self, simulation: Simulation, controller: BatterParameters) -> None:
        self._simulation, self._tolerance = simulation, controller.hit_tolerance
        self._witness = Witness(simulation, controller)
        self.score = Score()

    def practise(self, height: float) -> None:
        truth, seen = self._try(height)
        if isinstance(known := seen or truth, Outcome):
            with contextlib.suppress(InfeasibleError):  # a lesson that leaves no stroke is refused
                self._simulation.batter.report_hit(known, confirm=True)

    def try_target(self, height: float | None, is_possible: bool = True) -> None:
        """A height of None stands for a target that is missing."""
        truth, seen = self._try(self._aim(height, is_possible))
        miss = math.inf
        if truth and truth.height is not None and height is not None:
            miss = float(truth.height - height)
        claim = Claim(is_possible)
        if truth:
            is_success = self._simulation.batter.verdict(seen).code is Code.SUCCESS
            looks_missed = height is None or not abs(self._sensed_miss(height)) <= self._tolerance
            claim = Claim(is_possible, is_success, abs(miss) <= self._tolerance, looks_missed)
        self.score.claims.append(claim)
        if is_possible:
            self.score.misses.append(miss)

    def _aim(self, height: float | None, is_possible: bool) -> float | None:
        return height

    def _sensed_miss(self, height: float) -> float:
        return self._witness.arrival_by_encoders() - height

    def _shoot(self, height: float) -> tuple[Outcome, Outcome | str | None]:
        """What became of the ball, and the camera's score, or why it has none."""
        return self._simulation.shoot(height), None

    def _try(self, height: float | None) -> tuple[Outcome | None, Outcome | str | None]:
        try:
            if height is None:
                self._simulation.batter.prepare()
                assert self._simulation.batter.plan is not None
                height = self._simulation.batter.plan.height
            return self._shoot(height)
        except InfeasibleError:
            self._simulation.recover()
            return None, None


class _CameraShooter(_Shooter):
    """Sees targets and outcomes from the side, and chooses its own calibration shots."""

    def __init__(
        self,
        simulation: Simulation,
        controller: BatterParameters,
        true: SimulationParameters,
        pose_error: Array,
    ) -> None:
        from swinglab.batter.simulation.filming import FilmedSimulation  # which loads OpenCV

        super().__init__(simulation, controller)
        stated = controller.rig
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

    def _aim(self, height: float | None, is_possible: bool) -> float | None:
        seen = self._film.place_target(height, self._diameter)
        if is_possible and height is not None:
            self.score.target_errors.append(math.nan if seen is None else seen - height)
        return seen

    def _sensed_miss(self, height: float) -> float:
        """The ball and the target are in one picture, so every true miss counts as visible."""
        outcome = self._simulation.rig.plant.outcome
        return math.nan if outcome is None or outcome.height is None else outcome.height - height

    def _shoot(self, height: float) -> tuple[Outcome, Outcome | str | None]:
        truth, verdict = self._film.shoot(height)
        seen, errors = verdict.outcome, self.score.arrival_errors
        if seen is None:
            errors.append(math.nan)
        elif seen.height is not None and truth.height is not None:
            errors.append(seen.height - truth.height)
        elif seen != truth:
            errors.append(math.inf)
        return truth, seen or verdict.message

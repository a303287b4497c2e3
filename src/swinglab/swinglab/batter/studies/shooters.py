"""Those who set a trial's targets, and who tell the batter where its balls went."""

import contextlib
import math
from typing import Any

from swinglab.arbitration.results import Code
from swinglab.arrays import Array
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.planning.plan import is_guess
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings, side_view
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.batter.studies.score import Claim, Score
from swinglab.batter.studies.witness import Witness
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.errors import InfeasibleError

_TARGET_SHARE = 0.15
"""A target's diameter, as a share of the drop point's height."""

Seen = Outcome | str | None
"""The camera's score or why it has none, if there is a camera."""


class Shooter:
    """Is told each target, and each outcome once `bat` is over, as by a person.

    A refused target, and a shot that faults, are misses.
    """

    def __init__(self, simulation: Simulation, controller: BatterParameters) -> None:
        self._simulation, self._tolerance = simulation, controller.hit_tolerance
        self._witness = Witness(simulation, controller)
        self.score = Score()

    def practise(self, height: float) -> None:
        truth, seen = self._try(height, calibrating=True)
        if isinstance(known := seen or truth, Outcome):
            batter = self._simulation.batter
            confirm = not seen or is_guess(batter.shots[-1].plan)
            with contextlib.suppress(InfeasibleError):  # It may be questioned.
                batter.report_hit(known, confirm, tracked=bool(seen))

    def try_target(self, height: float | None, distance: float, is_possible: bool = True) -> None:
        """A height of None stands for a target that is missing."""
        batter = self._simulation.batter
        before = batter.shots[-1:]
        truth, seen = self._try(*self._aim(height, distance, is_possible), true_distance=distance)
        miss = math.inf
        if truth and truth.height is not None and height is not None:
            miss = float(truth.height - height)
        claim = Claim(is_possible)
        if truth:
            is_success = batter.verdict(seen).code is Code.SUCCESS
            looks_missed = height is None or not abs(self._sensed_miss(height)) <= self._tolerance
            claim = Claim(is_possible, is_success, abs(miss) <= self._tolerance, looks_missed)
        self.score.claims.append(claim)
        if is_possible:
            self.score.misses.append(miss)
            is_fired = batter.shots[-1:] != before
            self.score.spreads.append(batter.shots[-1].plan.spread if is_fired else math.nan)

    def _aim(
        self, height: float | None, distance: float, is_possible: bool
    ) -> tuple[float | None, float]:
        return height, distance

    def _sensed_miss(self, height: float) -> float:
        return self._witness.arrival_by_encoders() - height

    def _shoot(self, height: float, distance: float | None, **options: Any) -> tuple[Outcome, Seen]:
        return self._simulation.shoot(height, distance, **options), None

    def _try(
        self, height: float | None, distance: float | None = None, **options: Any
    ) -> tuple[Outcome | None, Seen]:
        try:
            if height is None:
                height = self._simulation.batter.prepare().height
            return self._shoot(height, distance, **options)
        except InfeasibleError:
            self._simulation.recover()
            return None, None


class CameraShooter(Shooter):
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

    def _aim(
        self, height: float | None, distance: float, is_possible: bool
    ) -> tuple[float | None, float]:
        seen = self._film.place_target(height, self._diameter, distance)
        if is_possible and height is not None:
            self.score.target_errors.append(math.nan if seen is None else seen - height)
        return seen, self._simulation.batter.target_distance

    def _sensed_miss(self, height: float) -> float:
        """The ball and the target are in one picture, so every true miss counts as visible."""
        outcome = self._simulation.rig.plant.outcome
        return math.nan if outcome is None or outcome.height is None else outcome.height - height

    def _shoot(self, height: float, distance: float | None, **options: Any) -> tuple[Outcome, Seen]:
        truth, verdict = self._film.shoot(height, distance, **options)
        seen, errors = verdict.outcome, self.score.arrival_errors
        if seen is None:
            errors.append(math.nan)
        elif seen.height is not None and truth.height is not None:
            errors.append(seen.height - truth.height)
        elif seen != truth:
            errors.append(math.inf)
        return truth, seen or verdict.message

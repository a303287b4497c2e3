"""A simulation that is watched by a camera, and known only through its pixels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from swinglab.batter.control.state_machine import State
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.batter.simulation.rendering import SimulatedCamera
from swinglab.batter.simulation.room import Motion, simulated_lens
from swinglab.batter.vision.ball.scoring import Verdict, score_shot
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.batter.vision.ball.sightings import Frame, find_sightings
from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.detection import Detection, Image, Sight
from swinglab.batter.vision.lookout import Lookout
from swinglab.batter.vision.settings import DetectorSettings

_PATIENCE = 45
"""Frames to wait for a reference, or for a steady target."""


class FilmedSimulation:
    """Runs the detector and the tracker, as their nodes do, on a simulated camera.

    They know its lens and its stated pose. `frames` are those of the last shot.
    """

    def __init__(
        self, simulation: Simulation, camera: SimulatedCameraSettings, tracker: TrackerSettings
    ) -> None:
        self._simulation, self._tracker = simulation, tracker
        self._camera, self._period = SimulatedCamera(camera), camera.period
        rig, lens = tracker.rig, simulated_lens(camera)
        self._view = CameraView(lens, tracker.camera_pose, rig.target_distance, rig.distances)
        self._lookout, self._detector = Lookout(), DetectorSettings()
        self._next_frame = 0.0
        self.frames: list[Frame] = []
        self._look_until(lambda seen: seen.sight is not Sight.SETTLING)

    def place_target(
        self, height: float | None, diameter: float, distance: float | None = None
    ) -> float | None:
        """Move the target, or take it away. Returns the steady height that is then seen, if any."""
        batter = self._simulation.batter
        batter.see_target(None)
        if height is None:
            self._camera.remove_target()
        else:
            self._camera.place_target(height, diameter, distance)
        self._look_until(lambda _: batter.target is not None)
        return batter.target

    def shoot(
        self, height: float, distance: float | None = None, **options: Any
    ) -> tuple[Outcome, Verdict]:
        """Take `Simulation.shoot`'s arguments. Give the truth, and what the camera made of it."""
        simulation, self.frames = self._simulation, []

        def film() -> None:
            if self.frames or simulation.batter.state is State.BATTING:
                self.frames += [Frame.of(*each) for each in self._due()]

        watch, simulation.watch = simulation.watch, film
        try:
            truth = simulation.shoot(height, distance, **options)
        finally:
            simulation.watch = watch
        tracker = self._tracker
        sightings = find_sightings(self.frames)
        view = replace(self._view, target_distance=simulation.batter.shots[-1].plan.distance)
        return truth, score_shot(sightings, view, tracker.rig, tracker.max_uncertainty)

    def _due(self) -> list[tuple[float, Image]]:
        """The frame that is due now, if there is one."""
        plant = self._simulation.rig.plant
        if plant.time < self._next_frame:
            return []
        self._next_frame = (plant.time // self._period + 1) * self._period
        return [(plant.time, self._camera.frame(motion=Motion(plant.angles, plant.visible_ball)))]

    def _look_until(self, enough: Callable[[Detection], bool]) -> None:
        for _ in range(_PATIENCE):
            while not (due := self._due()):
                self._simulation.step()
            seen = self._lookout.look(due[0][1], self._detector, self._view)
            self._simulation.batter.see_target(
                seen.height, seen.diameter or 0.0, distance=seen.distance
            )
            if enough(seen):
                return

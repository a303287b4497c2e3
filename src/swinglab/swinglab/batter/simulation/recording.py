"""The record of one simulated shot."""

import time
from dataclasses import dataclass, replace

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.lessons import aged
from swinglab.batter.model.constants import errors_by_name
from swinglab.batter.model.outcome import MAX_HEIGHT, Outcome
from swinglab.batter.model.rig import JOINTS, Rig, RigErrors
from swinglab.batter.planning.plan import Plan
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.closed_loop import Simulation


@dataclass(frozen=True, eq=False)
class ShotRecording:
    """A shot from the opening of the gate until the ball lands. Times count from its release."""

    rig: Rig
    plan: Plan
    outcome: Outcome
    times: Array
    angles: Array
    ball: Array

    @property
    def joints(self) -> Array:
        """x and y of the shoulder, the elbow and the bat's tip, for each time."""
        return self.rig.places(self.angles)

    def columns(self) -> dict[str, Array]:
        values = self.times, *self.angles.T, *self.ball.T
        return dict(zip(("t", *JOINTS, "ball_x", "ball_y"), values, strict=True))

    @property
    def hit(self) -> int:
        """The row at which the ball leaves its straight fall, or the last."""
        moved = np.flatnonzero(self.ball[:, 0] != self.ball[0, 0])
        return int(moved[0]) if moved.size else len(self.times) - 1

    def row_at(self, times: Array) -> list[int]:
        return np.searchsorted(self.times, times).clip(0, len(self.times) - 1).tolist()


def record_shot(
    height: float, parameters: BatterParameters = BatterParameters(), distance: float | None = None
) -> ShotRecording:
    """Plan a shot, and play it without noise on the rig that the controller believes in.

    Args:
        height: The target's height (m).
        parameters: The controller's model, with its `calibration_file` if it has one.
        distance: The target's x (m), or None for the rig's `target_distance`.

    Returns:
        The `plan` and its `outcome`, and the `times` (s), `angles` (rad) and `ball` (m), which its
        `columns()` lays out as a table.

    Raises:
        InfeasibleError: If the target is out of reach.
    """
    rig, calibration = parameters.rig, Calibration.of(parameters)
    errors = RigErrors(**errors_by_name(calibration.belief.mean))
    believed = SimulationParameters(rig, errors=errors, noisy=False)
    belief = aged(parameters, calibration, now := time.time())
    daring = parameters.updated({"max_spread": MAX_HEIGHT})
    simulation = Simulation(daring, believed, replace(calibration, belief=belief, time=now))
    plant, rows = simulation.rig.plant, []

    def watch() -> None:
        if simulation.batter.shots:
            rows.append((plant.time, *plant.angles, *plant.ball))

    simulation.watch = watch
    outcome = simulation.shoot(height, distance)
    plan = simulation.batter.shots[-1].plan
    table = np.array(rows)
    release = table[np.argmax(table[:, 4] < table[0, 4]) - 1, 0]
    return ShotRecording(rig, plan, outcome, table[:, 0] - release, table[:, 1:3], table[:, 3:])

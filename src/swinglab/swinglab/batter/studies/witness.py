"""What perfect encoders would show of a simulated shot, for a trial to hold verdicts against."""

import math

import numpy as np

from swinglab.batter.control.state_machine import State
from swinglab.batter.model import physics, swinging
from swinglab.batter.model.constants import build_constants
from swinglab.batter.settings import BatterParameters
from swinglab.batter.simulation.closed_loop import Simulation

_FULL = 0.7
"""A motor is swinging once its current is above this share of a swing's."""


class Witness:
    """Notes the arm's true motion in each shot. It shares no code with the batter's verdict."""

    def __init__(self, simulation: Simulation, controller: BatterParameters) -> None:
        self._simulation, self._rig = simulation, controller.rig
        self._rows: list[tuple[float, ...]] = []
        self._shot = 0
        simulation.watch = self._note

    def arrival_by_encoders(self) -> float:
        """Where the last swing would send the ball that the controller believes in (m), or NaN."""
        batter = self._simulation.batter
        plan, model = (
            batter.shots[-1].plan,
            build_constants(self._rig, batter.calibration.belief.mean),
        )
        table = np.array(self._rows)
        full = abs(self._rig.full_currents((1, 1), plan.stroke.power)[0])
        first = int(np.argmax(abs(table[:, 5]) > _FULL * full))
        rise = table[max(first - 1, 0) : first + 1]
        start = np.interp(_FULL * full, abs(rise[:, 5]), rise[:, 0]) + model.lag * math.log(
            1 - _FULL
        )
        # After the hit the ball has slowed the arm, so the motion is carried on at its last rates.
        free = table[table[:, 6] == 0]
        times = start + np.arange(0, table[-1, 0] - start, physics.MOTION_STEP)
        motion = np.column_stack([np.interp(times, free[:, 0], free[:, n]) for n in range(1, 5)])
        beyond = np.maximum(times - free[-1, 0], 0)[:, None]
        pull = (free[-1, 3:5] - free[-2, 3:5]) / (free[-1, 0] - free[-2, 0])
        motion[:, :2] += beyond * (free[-1, 3:5] + pull * beyond / 2)
        motion[:, 2:] += beyond * pull
        launch = swinging.launches(np.atleast_1d(model), motion[None], np.array([[plan.drop_time]]))
        return float(swinging.arrivals(model.drag, launch, plan.distance)[0, 0])

    def _note(self) -> None:
        batter, plant = self._simulation.batter, self._simulation.rig.plant
        if batter.state is State.BATTING:
            if batter.shots[-1].number != self._shot:
                self._shot, self._rows = batter.shots[-1].number, []
            row = plant.time, *plant.encoder_angles, *plant.rates, plant.currents[0], plant.touched
            self._rows.append(row)

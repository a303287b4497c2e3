"""The slow half of the controller: the calibration, and the tables that follow from it."""

import dataclasses
from dataclasses import dataclass
from typing import get_args

from swinglab.batter.calibration import Calibration
from swinglab.batter.learning import learn
from swinglab.batter.model import Model, build_model
from swinglab.batter.planner import choose_strokes
from swinglab.batter.settings import BatterParameters, Timing
from swinglab.batter.shots import Shot
from swinglab.batter.stroke import Stroke
from swinglab.batter.table import Table


@dataclass(frozen=True, eq=False)
class Knowledge:
    """It never changes, so a worker can make the next while the control loop reads this one."""

    parameters: BatterParameters
    calibration: Calibration
    model: Model
    strokes: tuple[Stroke, ...]
    tables: dict[Timing, Table]

    @classmethod
    def of(
        cls,
        parameters: BatterParameters,
        calibration: Calibration,
        strokes: tuple[Stroke, ...] = (),
    ) -> "Knowledge":
        """Without `strokes`, they are searched for."""
        belief = calibration.belief
        strokes = strokes or choose_strokes(parameters, belief.mean)
        tables = {timing: Table(parameters, belief, strokes, timing) for timing in get_args(Timing)}
        model = build_model(parameters.rig, belief.mean)
        return cls(parameters, calibration, model, strokes, tables)

    def after(self, shot: Shot) -> "Knowledge":
        """With one more reported shot. Poses are searched anew if heights fall out of reach."""
        old = self.calibration
        belief = learn(self.parameters, old.belief, shot)
        calibration = dataclasses.replace(old, belief=belief, reports=old.reports + 1)
        new = Knowledge.of(self.parameters, calibration, self.strokes)
        if new._coverage < self._coverage - 0.01:
            return Knowledge.of(self.parameters, calibration)
        return new

    @property
    def _coverage(self) -> float:
        """How much of the wanted range of heights is in reach, in m."""
        bottom, top = self.parameters.heights
        ranges = self.tables[self.parameters.timing].ranges
        return sum(max(min(high, top) - max(low, bottom), 0) for low, high in ranges)

"""The slow half of the controller: the calibration, and the tables that follow from it."""

import dataclasses
from dataclasses import dataclass

from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.shot_filter import learn
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.constants import Constants, build_constants
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.planning.stroke_search import choose_strokes
from swinglab.batter.planning.table import Table
from swinglab.batter.settings import BatterParameters, Trigger, best_trigger


@dataclass(frozen=True, eq=False)
class PlanCache:
    """It never changes, so a worker can make the next while the control loop reads this one."""

    parameters: BatterParameters
    calibration: Calibration
    model: Constants
    strokes: tuple[Stroke, ...]
    tables: dict[Trigger, Table]

    @classmethod
    def of(
        cls,
        parameters: BatterParameters,
        calibration: Calibration,
        strokes: tuple[Stroke, ...] = (),
    ) -> "PlanCache":
        """Without `strokes`, they are searched for."""
        belief = calibration.belief
        strokes = strokes or choose_strokes(parameters, belief.mean)
        triggers: set[Trigger] = {best_trigger(parameters), parameters.timing, "computer"}
        tables = {each: Table(parameters, belief, strokes, each) for each in triggers}
        model = build_constants(parameters.rig, belief.mean)
        return cls(parameters, calibration, model, strokes, tables)

    def after(self, shot: Shot) -> "PlanCache":
        """With one more reported shot.

        If heights fall out of reach, strokes are searched anew, and taken unless they reach less.
        """
        old = self.calibration
        belief = learn(self.parameters, old.belief, shot)
        calibration = dataclasses.replace(old, belief=belief, reports=old.reports + 1)
        new = PlanCache.of(self.parameters, calibration, self.strokes)
        if new.table.coverage < self.table.coverage - 0.01:
            searched = PlanCache.of(self.parameters, calibration)
            return max(searched, new, key=lambda cache: cache.table.coverage)
        return new

    @property
    def table(self) -> Table:
        """That for a rig which can do all that the parameters say."""
        return self.tables[best_trigger(self.parameters)]

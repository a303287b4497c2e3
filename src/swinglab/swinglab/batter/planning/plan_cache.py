"""The slow half of the controller: the calibration, and the tables that follow from it."""

import dataclasses

from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.shot_filter import learn
from swinglab.batter.estimation.swing_check import usual_torques
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.constants import build_constants
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.planning.stroke_search import choose_strokes
from swinglab.batter.planning.table import Table
from swinglab.batter.settings import BatterParameters, Trigger, best_trigger


class PlanCache:
    """It never changes, so a worker can make the next while the control loop reads this one.

    Without a `calibration`, that of the parameters is used. Without `strokes`, they are chosen.
    """

    def __init__(
        self,
        parameters: BatterParameters,
        calibration: Calibration | None = None,
        strokes: tuple[Stroke, ...] = (),
    ) -> None:
        self.parameters, self.calibration = parameters, calibration or Calibration.of(parameters)
        belief = self.calibration.belief
        self.strokes = strokes or choose_strokes(parameters, belief.mean)
        triggers: set[Trigger] = {best_trigger(parameters), parameters.timing, "computer"}
        self.tables = {each: Table(parameters, belief, self.strokes, each) for each in triggers}
        self.model = build_constants(parameters.rig, belief.mean)

    def after(self, shot: Shot) -> "PlanCache":
        """With one more reported shot; or this same cache, if nothing explains its outcome.

        If heights fall out of reach, strokes are searched anew, and taken unless they reach less.
        """
        old = self.calibration
        belief = learn(self.parameters, old.belief, shot)
        if belief is old.belief:
            return self
        calibration = dataclasses.replace(
            old,
            belief=belief,
            reports=old.reports + 1,
            swing_torques=usual_torques(self.parameters, old, shot),
        )
        new = PlanCache(self.parameters, calibration, self.strokes)
        if new.table.coverage < self.table.coverage - 0.01:
            searched = PlanCache(self.parameters, calibration)
            return max(searched, new, key=lambda cache: cache.table.coverage)
        return new

    @property
    def table(self) -> Table:
        """That for a rig which can do all that the parameters say."""
        return self.tables[best_trigger(self.parameters)]

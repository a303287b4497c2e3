"""Turn a request, or what the camera sees, into a plan that may be fired."""

import math
from typing import NamedTuple

from swinglab.batter.estimation.target_filter import TargetFilter
from swinglab.batter.planning.plan import Plan
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.planning.table import Table
from swinglab.errors import InfeasibleError


class Aim(NamedTuple):
    """What was asked for. Without a height it is the camera's target, at the distance seen.

    `max_spread` is the largest miss that a plan for it may expect (m). Without that limit, the
    shot is one to learn from.
    """

    height: float | None = None
    distance: float | None = None
    max_spread: float = math.inf

    def plan(
        self, table: Table, watch: TargetFilter, now: float, stroke: Stroke | None = None
    ) -> Plan:
        """The best plan, or the one that uses `stroke`. Raises an InfeasibleError without any."""
        height, distance = (self.height, None) if self.height is not None else watch.place(now)
        distance = distance if self.distance is None else self.distance
        plan = table.plan(height, distance, stroke, learning=math.isinf(self.max_spread))
        if plan.spread <= self.max_spread:
            return plan
        remedy = (
            "run `calibrate`, since the rig may have changed"
            if plan.scatter < _LEARNABLE * self.max_spread
            else "choose a nearer target, or one further inside the reach"
        )
        raise InfeasibleError(
            f"a shot at {height:.2f} m is expected to miss by {plan.spread:.2f} m, which is over "
            f"the max_spread of {self.max_spread:g} m: {remedy}"
        )


_LEARNABLE = 0.9
"""Calibrating helps if the scatter leaves at least the rest of the limit for what is unknown."""

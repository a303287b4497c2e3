"""The record of the shots fired."""

import math
from dataclasses import dataclass, field, replace

from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import Pair
from swinglab.batter.planning.plan import Plan
from swinglab.batter.settings import Trigger


@dataclass(frozen=True)
class Shot:
    """One dropped ball. `pose` was measured at the drop, and `ending` is DONE, stop or a fault.

    `tracked` says that the outcome is the camera's, and no person's. `log` has the readings of a
    full swing, from the gate's command on.
    """

    number: int
    stamp: float
    plan: Plan
    timing: Trigger
    pose: Pair
    ending: str = ""
    outcome: Outcome | None = None
    tracked: bool = False
    log: JointLog | None = field(default=None, compare=False, repr=False)

    @property
    def is_complete(self) -> bool:
        return self.ending == "DONE"

    @property
    def as_swung(self) -> Plan:
        """The plan, from the pose that was measured."""
        return replace(self.plan, stroke=replace(self.plan.stroke, pose=self.pose))

    @property
    def miss(self) -> float:
        """How far above the target the ball arrived; infinite if it is not known to have."""
        if self.outcome is None or self.outcome.height is None:
            return math.inf
        return self.outcome.height - self.plan.height

"""The record of the shots fired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import Pair
from swinglab.batter.planning.table import Plan
from swinglab.batter.settings import Trigger
from swinglab.files import FilePath
from swinglab.tables import write_table


@dataclass(frozen=True)
class Shot:
    """One dropped ball. `pose` was measured at the drop, and `ending` is DONE, stop or a fault.

    `tracked` says that the outcome is the camera's, and no person's.
    """

    number: int
    stamp: float
    plan: Plan
    timing: Trigger
    pose: Pair
    ending: str = ""
    outcome: Outcome | None = None
    tracked: bool = False

    @property
    def is_complete(self) -> bool:
        return self.ending == "DONE"

    @property
    def miss(self) -> float:
        """How far above the target the ball arrived; infinite if it is not known to have."""
        if self.outcome is None or self.outcome.height is None:
            return math.inf
        return self.outcome.height - self.plan.height


def save_shots(path: FilePath, shots: Sequence[Shot]) -> None:
    """Write a CSV row for each shot. What is not known is left empty."""
    rows: list[dict[str, Any]] = [
        {
            "shot": shot.number,
            "stamp": round(shot.stamp, 3),
            **{name: round(value, 5) for name, value in shot.plan.values().items()},
            "timing": shot.timing,
            "shoulder_at_drop": round(shot.pose[0], 5),
            "elbow_at_drop": round(shot.pose[1], 5),
            "ending": shot.ending,
            "contact": int(shot.outcome.contact) if shot.outcome else None,
            "arrived": shot.outcome.height if shot.outcome else None,
            "uncertainty": round(shot.outcome.uncertainty, 5) if shot.outcome else None,
            "tracked": int(shot.tracked) if shot.outcome else None,
            "power": shot.plan.stroke.power,
        }
        for shot in shots
    ]
    write_table(path, {name: [row[name] for row in rows] for name in rows[0]})

"""All that has been found out about one rig, and the file that keeps it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from swinglab.batter.belief import Belief
from swinglab.batter.hold import Gains, design_gains
from swinglab.batter.model import build_model, error_vector, errors_by_name
from swinglab.batter.rig import Rig, RigErrors
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InputError
from swinglab.files import FilePath, read_document, write_document
from swinglab.parameters import checked

_KIND, _VERSION = "batter calibration", 1
_FREE_TO_CHANGE = ("travel", "stop_angle", "current_limit", "target_distance")


@dataclass(frozen=True)
class Calibration:
    """The estimate of the rig's errors, the hold gains, and how many reports went into them.

    `fit` records what the last identification found for each joint. It has gone into the rest.
    """

    belief: Belief
    gains: Gains
    reports: int = 0
    fit: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, parameters: BatterParameters) -> "Calibration":
        """That in the parameters' `calibration_file` if it exists, or else that of a new rig."""
        rig, path = parameters.rig, parameters.calibration_file
        if path and Path(path).expanduser().exists():
            return cls.load(path, rig)
        gains = design_gains(build_model(rig), rig.usb_delay + rig.current_lag)
        return cls(Belief.of_new_rig(parameters.tolerances), gains)

    @classmethod
    def load(cls, path: FilePath, rig: Rig) -> "Calibration":
        """Errors count from the stated rig, so a file made for another is refused."""
        with read_document(path, _KIND, _VERSION) as document:
            stated = _stated(Rig().updated(document["rig"]))
            for name, value in _stated(rig).items():
                if stated[name] != value:
                    raise InputError(
                        f"made for rig.{name} = {stated[name]}, which is now {value}; "
                        "restore that, or name a new file and calibrate again"
                    )
            mean = error_vector(RigErrors().updated(document["errors"]))
            belief = Belief(mean, np.array(document["covariance"], dtype=np.float64))
            gains = Gains().updated({name: document["gains"][name] for name in Gains.specs()})
            reports = int(checked("reports", document["reports"], at_least=0))
            fit = {
                joint: {name: checked(name, value) for name, value in values.items()}
                for joint, values in document["fit"].items()
            }
            return cls(belief, gains, reports, fit)

    def save(self, path: FilePath, rig: Rig) -> None:
        content = {
            "reports": self.reports,
            "errors": errors_by_name(self.belief.mean),
            "fit": self.fit,
            "gains": self.gains.flat(),
            "rig": rig.flat(),
            "covariance": self.belief.covariance,
        }
        write_document(path, _KIND, _VERSION, content)


def _stated(rig: Rig) -> dict[str, Any]:
    return {name: value for name, value in rig.flat().items() if not name.endswith(_FREE_TO_CHANGE)}

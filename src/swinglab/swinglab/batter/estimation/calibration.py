"""All that has been found out about one rig, and the file that keeps it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.control.hold import Gains, design_gains
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.model.constants import (
    ERROR_ROWS,
    build_constants,
    deviations,
    error_vector,
    errors_by_name,
)
from swinglab.batter.model.rig import Rig, RigErrors, Tolerances
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InputError, unknown_name
from swinglab.files import (
    FilePath,
    group_in,
    numbers_in,
    read_document,
    write_document,
)
from swinglab.parameters import checked

_KIND, _VERSION = "batter calibration", 3
_FREE_TO_CHANGE = (
    "travel",
    "stop_angle",
    "current_limit",
    "target_distance",
    "target_range",
    "beam_drop",
)
_ENOUGH_REPORTS = 10
_ROWS_OF_VERSION_1 = [
    *(
        f"{name}[{index}]"
        for name in ("torque", "damping", "dry_friction", "zeros", "drop_point")
        for index in (0, 1)
    ),
    *("restitution", "grip", "release_delay", "current_lag"),
]


@dataclass(frozen=True)
class Calibration:
    """The estimate of the rig's errors, the hold gains, and how many reports went into them.

    `fit` records what the last identification found for each joint. It has gone into the rest.
    `time` is when the belief was last learned from, in seconds since 1970. `surprises` are the
    misses of the latest reports, in spreads, while those are to one side. `concluded` says that
    `calibrate` has succeeded. `roughness` is the scatter of the reports over that of the model.
    """

    belief: Belief
    gains: Gains
    reports: int = 0
    fit: dict[str, dict[str, float]] = field(default_factory=dict)
    time: float | None = None
    surprises: tuple[float, ...] = ()
    concluded: bool = False
    roughness: float = 1.0

    @property
    def is_calibrated(self) -> bool:
        """Whether the rig should be known by now, so that a wide spread is a reason not to fire."""
        return self.concluded or self.reports >= _ENOUGH_REPORTS

    @classmethod
    def of(cls, parameters: BatterParameters) -> "Calibration":
        """That in the parameters' `calibration_file` if it exists, or else that of a new rig."""
        rig, path = parameters.rig, parameters.calibration_file
        if path and Path(path).expanduser().exists():
            return cls.load(path, rig)
        gains = design_gains(build_constants(rig), rig.usb_delay + rig.current_lag)
        return cls(Belief.of_new_rig(parameters.tolerances), gains)

    @classmethod
    def load(cls, path: FilePath, rig: Rig) -> "Calibration":
        """Errors count from the stated rig, so a file made for another is refused."""
        with read_document(path, _KIND, _VERSION) as document:
            made_for = Rig().updated(group_in(document, "rig"))
            stated = _stated(made_for)
            for name, value in _stated(rig).items():
                if stated[name] != value:
                    raise InputError(
                        f"made for rig.{name} = {stated[name]}, which is now {value}; "
                        "restore that, or name a new file and calibrate again"
                    )
            mean = error_vector(RigErrors().updated(group_in(document, "errors")))
            belief = Belief(mean, _covariance(document))
            if made_for.beam_drop != rig.beam_drop:
                belief = belief.forgetting("beam_drop", Tolerances())
            gains = Gains().updated(
                {name: group_in(document, "gains")[name] for name in Gains.specs()}
            )
            reports = int(checked("reports", document["reports"], at_least=0))
            fit = {
                joint: {
                    name: checked(name, value)
                    for name, value in group_in(document["fit"], joint).items()
                }
                for joint in group_in(document, "fit")
            }
            return cls(belief, gains, reports, fit, **_history(document))

    def save(self, path: FilePath, rig: Rig) -> None:
        content = {
            "reports": self.reports,
            "errors": errors_by_name(self.belief.mean),
            "fit": self.fit,
            "time": self.time,
            "surprises": self.surprises,
            "concluded": self.concluded,
            "roughness": self.roughness,
            "gains": self.gains.flat(),
            "rig": rig.flat(),
            "covariance_rows": ERROR_ROWS,
            "covariance": self.belief.covariance,
        }
        write_document(path, _KIND, _VERSION, content)


def _covariance(document: dict[str, Any]) -> Array:
    """In the order of today's error vector. An error that the file lacks is that of a new rig."""
    rows = _ROWS_OF_VERSION_1 if document["version"] == 1 else document["covariance_rows"]
    stored = numbers_in(document, "covariance")
    if (
        not isinstance(rows, list)
        or stored.shape != (len(set(map(str, rows))),) * 2
        or len(rows) != len(stored)
    ):
        raise InputError("covariance must be square, and covariance_rows must name each row once")
    for row in rows:
        if row not in ERROR_ROWS:
            raise InputError(unknown_name("covariance row", str(row), ERROR_ROWS))
    places = [ERROR_ROWS.index(row) for row in rows]
    covariance = np.diag(deviations(Tolerances()) ** 2)
    covariance[np.ix_(places, places)] = stored
    return covariance


def _history(document: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Calibration` that versions 1 and 2 do not have."""
    if document["version"] < 3:
        return {}
    if not isinstance(concluded := document["concluded"], bool):
        raise InputError("concluded must be true or false")
    return {
        "time": None if document["time"] is None else checked("time", document["time"], "s"),
        "surprises": tuple(numbers_in(document, "surprises").ravel().tolist()),
        "concluded": concluded,
        "roughness": checked("roughness", document["roughness"], above=0),
    }


def _stated(rig: Rig) -> dict[str, Any]:
    return {name: value for name, value in rig.flat().items() if not name.endswith(_FREE_TO_CHANGE)}

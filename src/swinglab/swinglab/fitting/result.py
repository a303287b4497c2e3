"""A finished fit, and how it is shown to people and to programs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.fitting.fit_file import FittedValues
from swinglab.fitting.problem import Channel, Segment


@dataclass(frozen=True)
class Estimate:
    """A value and its standard deviation. One that is not `fitted` is the stated one.

    It is `weak` if the logs have not even halved its uncertainty.
    """

    value: float
    sigma: float
    stated: float
    unit: str = ""
    fitted: bool = True
    weak: bool = False

    @property
    def verdict(self) -> str:
        if not self.fitted:
            return "not determined: left as stated"
        return "weakly determined" if self.weak else "fitted"


@dataclass(frozen=True, eq=False)
class Prediction:
    """A held-out segment, as the stated and the fitted values predict it."""

    segment: Segment
    stated: Array
    fitted: Array


@dataclass(frozen=True, eq=False)
class Fit:
    """Each unknown's estimate by its name, and the predictions of the held-out data."""

    estimates: Mapping[str, Estimate]
    channels: Sequence[Channel]
    held_out: Sequence[Prediction]

    @property
    def values(self) -> dict[str, float]:
        return {name: each.value for name, each in self.estimates.items()}

    @property
    def sigmas(self) -> dict[str, float]:
        return {name: each.sigma for name, each in self.estimates.items()}

    @property
    def undetermined(self) -> list[str]:
        """The names of the values that are left as stated."""
        return [name for name, each in self.estimates.items() if not each.fitted]

    @property
    def errors(self) -> dict[str, tuple[float, float]]:
        """Each channel's RMS error on the held-out data, with the stated and the fitted values."""
        measured = np.vstack([each.segment.measured for each in self.held_out])
        stated = np.vstack([each.stated for each in self.held_out])
        fitted = np.vstack([each.fitted for each in self.held_out])
        return {
            channel.name: (_rms(stated[:, c], measured[:, c]), _rms(fitted[:, c], measured[:, c]))
            for c, channel in enumerate(self.channels)
            if np.isfinite(measured[:, c]).any()
        }

    @property
    def improvement(self) -> float:
        """How many times as closely the fit predicts, as a geometric mean over the channels."""
        least = {channel.name: channel.resolution for channel in self.channels}
        errors = np.array([np.clip(pair, least[name], 1e30) for name, pair in self.errors.items()])
        return float(np.exp(np.log(errors[:, 0] / errors[:, 1]).mean()))

    @property
    def conclusion(self) -> str:
        """A sentence on how well the fit predicts."""
        return (
            f"the fit predicts unseen motion {self.improvement:.1f} times as closely as the stated "
            "values do"
        )

    def parameters(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values and the σ for a parameter file, with `name[i]` gathered in order into lists.

        A parameter that is wholly left as stated is not among them.
        """
        changed = {name.partition("[")[0] for name, each in self.estimates.items() if each.fitted}
        names = [name for name in self.estimates if name.partition("[")[0] in changed]
        values, sigmas = ([each[name] for name in names] for each in (self.values, self.sigmas))
        gathered = FittedValues.from_rows(names, values, sigmas, "")
        return dict(gathered.values), dict(gathered.sigmas)

    def fitted_values(self) -> FittedValues:
        """What a parameter file keeps of the fit."""
        return FittedValues(*self.parameters(), self.conclusion)

    def summary(self) -> dict[str, Any]:
        """Each value `X` with `X_sigma`, and the errors: None where a prediction diverged."""
        values, sigmas = list(self.values.values()), list(self.sigmas.values())
        held_out = {
            name: {
                kind: error if np.isfinite(error) else None
                for kind, error in zip(("stated", "fitted"), pair, strict=True)
            }
            for name, pair in self.errors.items()
        }
        return {
            **FittedValues.from_rows(list(self.estimates), values, sigmas, "").as_json(),
            "undetermined": self.undetermined,
            "weakly_determined": [k for k, e in self.estimates.items() if e.fitted and e.weak],
            "held_out": held_out,
            "improvement": self.improvement,
        }

    def __str__(self) -> str:
        values = [("Value", "Stated", "Fitted", "σ", "Unit", "")]
        for name, each in self.estimates.items():
            numbers = f"{each.stated:.4g}", f"{each.value:.4g}", f"{each.sigma:.2g}"
            remark = each.verdict if each.weak or not each.fitted else ""
            values.append((name, *numbers, each.unit, remark))
        units = {channel.name: channel.unit for channel in self.channels}
        errors = [("RMS error on held-out data", "Stated", "Fitted", "", "", "")]
        for name, (stated, fitted) in self.errors.items():
            errors.append((name, f"{stated:.3g}", f"{fitted:.3g}", "", units[name], ""))
        rows = [*values, ("",) * len(values[0]), *errors]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([*lines, f"{self.conclusion.capitalize()}."])


def _rms(predicted: Array, measured: Array) -> float:
    errors = (predicted - measured)[np.isfinite(measured)]
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(errors**2))) if np.isfinite(errors).all() else np.inf

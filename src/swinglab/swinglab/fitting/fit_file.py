"""What `identify` found, and the parameter file that keeps it."""

import hashlib
import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from swinglab.config import RobotConfig, is_ros_parameter, read_sections
from swinglab.errors import InputError
from swinglab.files import FilePath, back_up, write_text
from swinglab.parameters import P, Parameters, checked

Value = float | tuple[float, ...]

_RECORD = "/**/identify"
"""The section that says how the fit came about. It is for no node, so every loader passes it by."""
_SIMULATOR = "simulator"
_HEADER = """\
# A {robot} as `identify` found it. Pass this file as params_file:= or --config.
# The controller then uses the fit, and the simulator is a twin of the {robot}.
"""


@dataclass(frozen=True)
class FittedValues:
    """The parameters that a fit has changed.

    Args:
        values: Each one's value, by its dotted name, such as `tail.masses`.
        sigmas: One standard deviation of each, in the same shape.
        summary: A sentence on how well the fit predicts.
    """

    values: Mapping[str, Value]
    sigmas: Mapping[str, Value]
    summary: str = ""

    @classmethod
    def from_rows(
        cls, names: Sequence[str], values: Sequence[float], sigmas: Sequence[float], summary: str
    ) -> "FittedValues":
        """The inverse of `rows`."""

        def grouped(numbers: Sequence[float]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for name, number in zip(names, numbers, strict=True):
                stem, is_item, _ = name.partition("[")
                found[stem] = (*found.get(stem, ()), number) if is_item else number
            return found

        return cls(grouped(values), grouped(sigmas), summary)

    def rows(self) -> list[tuple[str, float, float]]:
        """A name, a value and a σ for each number. A list's items are named as `tail.masses[0]`."""
        return [
            (f"{name}[{index}]" if np.ndim(values) else name, float(value), float(sigma))
            for name, values in self.values.items()
            for index, (value, sigma) in enumerate(
                zip(np.ravel(values), np.ravel(self.sigmas[name]), strict=True)
            )
        ]

    def as_json(self) -> dict[str, Any]:
        """Each value `X`, followed by `X_sigma`."""
        return {
            key: _plain(value)
            for name in self.values
            for key, value in ((name, self.values[name]), (f"{name}_sigma", self.sigmas[name]))
        }

    def applied_to(self, settings: P) -> P:
        """One node's parameters, with those of the fitted values that it has."""
        own = settings.specs()
        return settings.updated({k: value for k, value in self.values.items() if k in own})

    def __str__(self) -> str:
        rows = self.rows()
        width = max((len(name) for name, _, _ in rows), default=0)
        lines = [f"{name:<{width}} {value:>10.4g} ± {sigma:.2g}" for name, value, sigma in rows]
        return "\n".join([*lines, self.summary[:1].upper() + self.summary[1:]])


@dataclass(frozen=True)
class FitFile:
    """Writes a fit as a parameter file, and reads it back for the same robot alone.

    Args:
        config: The robot's nodes.
        stated: The controller's parameters without any fit.
        model: The beginnings of the names that describe the robot, such as `tail.`. A fit holds
            only while these are stated as they were, and the twin takes them from the controller.
        hidden: The beginnings of the simulator's names that a twin leaves at their defaults.
        source: The user's parameter file, if any. Its other values are carried over.
        namespace: The robot's, if that file may hold several.
        hardware: What was driven, as the launch names it: `sim`, or any other text.
    """

    config: RobotConfig
    stated: Parameters
    model: tuple[str, ...]
    hidden: tuple[str, ...] = ()
    source: FilePath | None = None
    namespace: str | None = None
    hardware: str = "external"

    def save(self, path: FilePath, fit: FittedValues) -> Path | None:
        """Write the file. If there was one, return the name under which it has been set aside."""
        shared = self._stated_model() | dict(fit.values)
        sections, others = {"/**": shared}, self._other_robots()
        # Another robot of the same file has a simulator too.
        home = (self.namespace or f"/{self.config.robot}").rstrip("/") if others else "/**"
        for node in self.config.nodes:
            dropped = self.hidden if node == _SIMULATOR else ()
            sections[f"{home}/{node}"] = {
                name: value
                for name, value in self._given_to(node).items()
                if not (name in shared or name in self._model_names() or name.startswith(dropped))
            }
        for pattern, values in self._foreign().items():
            sections[pattern] = sections.get(pattern, {}) | values
        sections[_RECORD] = {
            "fitted": list(fit.values),
            "summary": fit.summary,
            **self._circumstances(),
            **{f"sigma.{name}": sigma for name, sigma in fit.sigmas.items()},
        }
        text = "".join(
            _section_text(pattern, values, fit.sigmas if pattern == "/**" else {})
            for pattern, values in sections.items()
            if values
        )
        backup = back_up(path)
        write_text(path, _HEADER.format(robot=self.config.robot) + text)
        return backup

    def load(self, path: FilePath) -> FittedValues:
        """The fit in a file.

        Raises:
            InputError: If the file is damaged, or was made for another robot.
        """
        fit, record = read_fit(path)
        own = {f"stated.{name}" for name in self._model_names()}
        now = self._circumstances()
        for name in ["hardware", *sorted(own), _SIMULATOR]:
            then, present = (each.get(name, "the default") for each in (record, now))
            if name == _SIMULATOR and then != present:
                raise InputError(f"{path} was made on a simulator with other parameters")
            if then != present:
                raise InputError(
                    f"{path} was made for {name.removeprefix('stated.')} = {then}, "
                    f"which is now {present}"
                )
        return fit

    def _model_names(self) -> list[str]:
        return [name for name in self.stated.specs() if name.startswith(self.model)]

    def _stated_model(self) -> dict[str, Any]:
        return {k: v for k, v in _changed(self.stated).items() if k.startswith(self.model)}

    def _given_to(self, node: str) -> dict[str, Any]:
        cls = self.config.nodes[node]
        return _changed(self.config.load(cls, self.source, namespace=self.namespace))

    def _other_robots(self) -> list[RobotConfig]:
        return self.config.sharing(self.source) if self.source else []

    def _foreign(self) -> dict[str, dict[str, Any]]:
        """What the user's file has for other nodes and other robots, and for ROS itself."""
        found, others = {}, self._other_robots()
        theirs = {name for each in others for name in each.specs()} - self.config.specs().keys()
        for section in read_sections(self.source) if self.source else ():
            is_ours = any(section.matches(node, None) for node in self.config.nodes)
            is_ours &= section.robot not in (each.robot for each in others)
            found[section.pattern] = {
                name: _typed(value)
                for name, (value, _) in section.values.items()
                if not is_ours or name in theirs or is_ros_parameter(name)
            }
        return found

    def _circumstances(self) -> dict[str, str]:
        """A simulator's parameters are hidden from a controller, so it has only their digest."""
        found = {"hardware": self.hardware}
        found |= {f"stated.{k}": json.dumps(value) for k, value in self._stated_model().items()}
        if self.hardware == "sim":
            simulated = json.dumps(self._given_to(_SIMULATOR), sort_keys=True)
            found[_SIMULATOR] = "sha256-" + hashlib.sha256(simulated.encode()).hexdigest()[:16]
        return found


def read_fit(path: FilePath) -> tuple[FittedValues, dict[str, Any]]:
    """The fit in a file, whatever it was made for, and the record of how it came about."""
    sections = {
        each.pattern: {name: value for name, (value, _) in each.values.items()}
        for each in read_sections(path)
    }
    record, shared = sections.get(_RECORD, {}), sections.get("/**", {})
    if not isinstance(names := record.get("fitted"), list):
        raise InputError(f"{path} holds no fit: it lacks the list 'fitted' under {_RECORD}")

    def numbers(name: str, value: Any) -> Value:
        label = f"{path}: {name}"
        if isinstance(value, list):
            return tuple(checked(label, item) for item in value)
        return checked(label, value)

    values = {name: numbers(name, shared.get(name)) for name in names}
    sigmas = {name: numbers(f"sigma.{name}", record.get(f"sigma.{name}")) for name in names}
    return FittedValues(values, sigmas, str(record.get("summary", ""))), record


def _changed(settings: Parameters) -> dict[str, Any]:
    specs = settings.specs()
    return {name: value for name, value in settings.flat().items() if value != specs[name].default}


def _plain(value: Any) -> Any:
    return value if isinstance(value, list) else np.asarray(value).tolist()


def _typed(value: str | list[str]) -> Any:
    """The number or the truth value that a file's text stands for, if any."""
    if isinstance(value, list):
        return [_typed(item) for item in value]
    try:
        parsed = yaml.safe_load(value)
    except (yaml.YAMLError, ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, int | float) else value


def _section_text(pattern: str, values: Mapping[str, Any], sigmas: Mapping[str, Value]) -> str:
    lines = ["", f"{pattern}:", "  ros__parameters:"]
    for name, value in values.items():
        pair = yaml.safe_dump(
            {name: _plain(value)},
            default_flow_style=None if np.ndim(value) else False,
            allow_unicode=True,
            width=math.inf,
        )
        if name in sigmas:
            lines.append("    # σ: " + ", ".join(f"{each:.2g}" for each in np.ravel(sigmas[name])))
        lines.append(textwrap.indent(pair.rstrip(), "    "))
    return "\n".join(lines) + "\n"

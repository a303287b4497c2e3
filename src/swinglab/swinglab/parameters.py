"""Parameters: frozen dataclasses whose fields carry a unit, a range and a meaning.

Node declarations, YAML checking and the parameter reference are all derived from these fields.
A field is a float, int, bool, str or Literal, a tuple of one of those, or a nested `Parameters`,
whose fields then have dotted names such as `board.mass`.
"""

import dataclasses
import functools
import inspect
import math
import operator
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from swinglab.errors import InputError, brief, require_known

T = TypeVar("T")
P = TypeVar("P", bound="Parameters")

_BOUNDS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS = {float: "a finite number", int: "a whole number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Spec:
    """What one parameter means and which values it takes."""

    default: Any
    unit: str
    meaning: str
    bounds: tuple[tuple[str, float], ...]
    live: bool
    annotation: Any = float

    @functools.cached_property
    def is_list(self) -> bool:
        return typing.get_origin(self.annotation) is tuple

    @functools.cached_property
    def element(self) -> Any:
        """The type of the value, or of each of its items."""
        return typing.get_args(self.annotation)[0] if self.is_list else self.annotation

    @functools.cached_property
    def length(self) -> int | None:
        """How many items a list must have, if that is fixed."""
        items = typing.get_args(self.annotation)
        return len(items) if self.is_list and Ellipsis not in items else None

    @property
    def valid(self) -> str:
        """The valid values, in words."""
        text = _KINDS.get(self.element) or "one of " + ", ".join(typing.get_args(self.element))
        if self.bounds:
            text += " " + " and ".join(f"{sign} {bound:g}" for sign, bound in self.bounds)
        if self.length:
            return f"a list of {self.length}, each {text}"
        return f"a list, each {text}" if self.is_list else text

    def convert(self, name: str, value: Any) -> Any:
        """Return `value` as the declared type, or raise an InputError that names the range."""
        try:
            if not self.is_list:
                return self._convert_item(value)
            if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
                raise ValueError
            items = tuple(self._convert_item(item) for item in value)
            if self.length not in (None, len(items)):
                raise ValueError
        except (TypeError, ValueError, KeyError, OverflowError):
            unit = f" ({self.unit})" if self.unit else ""
            raise InputError(f"{name} is {brief(value)}, but must be {self.valid}{unit}") from None
        return items

    def _convert_item(self, value: Any) -> Any:
        if self.element is bool:
            return _BOOLEANS[str(value).strip().lower()]
        if typing.get_origin(self.element) is Literal:
            choices = {each.lower(): each for each in typing.get_args(self.element)}
            return choices[str(value).lower()]
        if isinstance(value, bool) or (self.element is str and not isinstance(value, str | int)):
            raise TypeError
        if self.element is str:
            return str(value)
        number = float(value)
        if not math.isfinite(number) or not all(_BOUNDS[s](number, b) for s, b in self.bounds):
            raise ValueError
        if self.element is float:
            return number
        if not number.is_integer():
            raise ValueError
        return int(value) if str(value).isdigit() else int(number)


def parameter(
    default: T,
    unit: str,
    meaning: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    live: bool = False,
) -> T:
    """Declare a field. Bounds hold for each item of a list; `live` lets a running node take it."""
    limits = zip(_BOUNDS, (above, at_least, below, at_most), strict=True)
    bounds = tuple((sign, bound) for sign, bound in limits if bound is not None)
    spec = Spec(default, unit, meaning, bounds, live)
    return dataclasses.field(default=default, metadata={"spec": spec})


def checked(name: str, value: Any, unit: str = "", **bounds: Any) -> float:
    """Check a lone number, such as a function's argument, as a parameter would be checked."""
    return float(_number_spec(unit, **bounds).convert(name, value))


@functools.lru_cache(maxsize=256)
def _number_spec(unit: str, **bounds: Any) -> Any:
    field: Any = parameter(0.0, unit, "", **bounds)
    return field.metadata["spec"]


@dataclass(frozen=True)
class Parameters:
    """Base of parameter sets. Values are converted and checked on construction."""

    def __init_subclass__(cls) -> None:
        """End the docstring with the fields, so that `help` gives their units."""
        fields = {
            k: v
            for base in cls.__mro__[:0:-1]
            for k, v in vars(base).get("__dataclass_fields__", {}).items()
        }
        lines = (_field_doc(name, value) for name, value in (fields | dict(vars(cls))).items())
        arguments = "".join(filter(None, lines))
        summary = inspect.cleandoc(cls.__doc__ or "")
        cls.__doc__ = f"{summary}\n\nArgs:{arguments}" if arguments else summary

    def __post_init__(self) -> None:
        for name, spec in _own_specs(type(self)).items():
            object.__setattr__(self, name, spec.convert(name, getattr(self, name)))
        self.check()

    def check(self) -> None:
        """Check that the fields, each valid alone, fit together.

        Raises:
            InputError: If they do not.
        """

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """Describe the parameters.

        Returns:
            Each one's default, unit, meaning and range, by its dotted name, such as `board.mass`.
        """
        return dict(_all_specs(cls))

    def flat(self) -> dict[str, Any]:
        """List the values.

        Returns:
            Each value, by its dotted name.
        """
        return {name: operator.attrgetter(name)(self) for name in _all_specs(type(self))}

    def updated(self: P, values: Mapping[str, Any]) -> P:
        """Make a copy with some values replaced.

        Args:
            values: The new values, by their dotted names.

        Returns:
            The copy.

        Raises:
            InputError: If a name is unknown, or a value is out of its range.
        """
        specs = _all_specs(type(self))
        changes: dict[str, Any] = {}
        groups: dict[str, dict[str, Any]] = {}
        for name, value in values.items():
            require_known("parameter", name, specs)
            group, _, rest = name.partition(".")
            converted = specs[name].convert(name, value)
            if rest:
                groups.setdefault(group, {})[rest] = converted
            else:
                changes[name] = converted
        changes |= {group: getattr(self, group).updated(inner) for group, inner in groups.items()}
        return dataclasses.replace(self, **changes)


def _field_doc(name: str, value: Any) -> str:
    if isinstance(value, dataclasses.Field) and "spec" in value.metadata:
        spec = value.metadata["spec"]
        return f"\n    {name}: {spec.meaning}{f' ({spec.unit})' if spec.unit else ''}."
    group = value.default if isinstance(value, dataclasses.Field) else value
    summary = (group.__doc__ or "").partition("\n")[0]
    return f"\n    {name}: {summary}" if isinstance(group, Parameters) else ""


def _cached(function: Callable[[Any], dict[str, Spec]]) -> Callable[[Any], dict[str, Spec]]:
    return functools.cache(function)  # whose own annotations take no dataclass type for hashable


@_cached
def _own_specs(cls: Any) -> dict[str, Spec]:
    hints = typing.get_type_hints(cls)
    return {
        field.name: dataclasses.replace(field.metadata["spec"], annotation=hints[field.name])
        for field in dataclasses.fields(cls)
        if "spec" in field.metadata
    }


@_cached
def _all_specs(cls: Any) -> dict[str, Spec]:
    specs = dict(_own_specs(cls))
    defaults = cls()
    for field in dataclasses.fields(cls):
        group = getattr(defaults, field.name)
        if isinstance(group, Parameters):
            values = group.flat()
            for name, spec in group.specs().items():
                specs[f"{field.name}.{name}"] = dataclasses.replace(spec, default=values[name])
    return specs

"""The Python reference: each public name with its signature, arguments, result and errors."""

import dataclasses
import enum
import functools
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from swinglab.parameters import Parameters
from swinglab.robots import ROBOTS

PUBLIC_MODULES = (
    *("swinglab", *(f"swinglab.{name}" for name in (*ROBOTS, "envs", "links"))),
    *("swinglab_nodes.client", "swinglab_nodes.trajectories"),
)

_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?:    .*\n?)+)", re.MULTILINE)
_PROPERTIES = (property, functools.cached_property)


def python() -> Iterator[str]:
    yield "# Python API"
    yield (
        "Only these names are public. Triples are (front, back, rotor) on the snakeboard, and "
        "pairs (shoulder, elbow) on the batter. A parameter set is frozen, raises `InputError` for "
        "a value outside its [range](parameters.md), and has these methods:"
    )
    yield from _members("Parameters", Parameters)
    for name in PUBLIC_MODULES:
        module = importlib.import_module(name)
        yield f"## {name}"
        for member in module.__all__:
            yield f"### {member}"
            yield from _entry(member, getattr(module, member))


def undocumented() -> Iterator[str]:
    """Each public name, argument or result that its docstring does not explain."""
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            members = _own_members(thing) if inspect.isclass(thing) else {}
            for label, each in (
                {name: thing} | {f"{name}.{k}": v for k, v in members.items()}
            ).items():
                yield from (f"{label}: {gap}" for gap in _gaps(each))


def _gaps(thing: Any) -> Iterator[str]:
    text = inspect.getdoc(thing) or ""
    if not re.match(r"[A-Z].* [a-z]", text) or re.match(r"\w+\(", text):
        yield "summary"
    if _takes_arguments(thing):
        signature = inspect.signature(thing)
        listed = re.findall(r"^    (\w+):", dict(_SECTION.findall(text)).get("Args", ""), re.M)
        yield from set(listed) ^ (set(signature.parameters) - {"self"})
        if signature.return_annotation not in (None, signature.empty) and "Returns:" not in text:
            yield "Returns"


def _takes_arguments(thing: Any) -> bool:
    plain = not (inspect.isclass(thing) and issubclass(thing, BaseException | enum.Enum))
    return callable(thing) and plain


def _own_members(cls: type) -> dict[str, Any]:
    """Its public methods and properties, but for those that every parameter set has."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("swinglab")]
    names = dict.fromkeys(name for base in ours for name in vars(base))
    members = {name: getattr(cls, name, None) for name in names if not name.startswith("_")}
    return {
        name: each
        for name, each in members.items()
        if inspect.isfunction(each) or inspect.ismethod(each) or isinstance(each, _PROPERTIES)
        if cls is Parameters or not (issubclass(cls, Parameters) and name in vars(Parameters))
    }


def _entry(name: str, thing: Any) -> Iterator[str]:
    if not callable(thing):
        yield f"A `{type(thing).__name__}`; see `Client.watch`."
        return
    if _takes_arguments(thing):
        call = textwrap.fill(name + _signature(thing), 100, subsequent_indent="    ")
        yield f"```text\n{call}\n```"
    yield _markdown(thing)
    if inspect.isclass(thing):
        yield from _members(name, thing)


def _members(owner: str, cls: type) -> Iterator[str]:
    for name, member in _own_members(cls).items():
        signature = _signature(member) if callable(member) else ""
        yield f"**`{owner}.{name}{signature}`** {_markdown(member)}"


def _signature(function: Any) -> str:
    """Without annotations, whose text differs between versions of Python and NumPy."""
    words: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.name != "self":
            words.append(
                each.name + ("" if each.default is each.empty else f"={_short(each.default)}")
            )
    return f"({', '.join(words)})"


def _short(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        arguments = inspect.signature(type(value)).parameters.values()
        plain = all(each.default is not each.empty for each in arguments) and value == type(value)()
        return type(value).__name__ + ("()" if plain else "(...)")
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    return repr(value) if isinstance(value, str | int | tuple | None) else "..."


def _markdown(thing: Any) -> str:
    def section(found: re.Match[str]) -> str:
        items = [" ".join(item.split()) for item in re.split(r"\n(?=    \S)", found[2])]
        lead = {"Returns": "Returns: ", "Raises": "Raises "}.get(found[1], "")
        if found[1] == "Returns":
            items = [" ".join(items)]
        return "".join("- " + lead + re.sub(r"^(\w+):", r"`\1`:", item) + "\n" for item in items)

    text = _SECTION.sub(section, (inspect.getdoc(thing) or "") + "\n")
    return re.sub(r"^(- .*)\n\n(?=- )", r"\1\n", text, flags=re.MULTILINE).strip()

"""Record what a release promises: ./run exec python tools/promises.py COMMIT

A promise is a name and the facts about it that programs rely on. `broken` compares two lists,
and lets pass what the changelog announces.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import json
import re
import runpy
import sys
import textwrap
import typing
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import typer
from ament_index_python.packages import get_package_prefix

from changelog import announced, spelling
from python_reference import PUBLIC_MODULES
from reference import APPS, ROOT, choices_of
from swinglab.config import LaunchSettings
from swinglab.files import write_text
from swinglab.robots import ROBOTS, robot_config
from swinglab_nodes.client import Client
from swinglab_nodes.dashboard.settings import DashboardSettings
from swinglab_nodes.launching.graph import Graph

RELEASES = ROOT / "tools" / "test" / "released"

Promises = dict[str, dict[str, Any]]
_Promise = tuple[str, dict[str, Any]]

_MAY_GROW = ("choices", "flags")
_DEVICES = ("port", "emulated_port", "device")
_REQUIRED = {"ball_tracker": {"camera_pose": [1.0, 3.0, 1.0, 0.0, 0.0, -1.57]}}
"""What a node does not start without."""
_ON_EVERY_NODE = re.compile(r"/(rosout|parameter_events|\w*parameter\w*|get_type_description)$")
_SLOW_START = 240


def promises() -> Promises:
    kinds = (_python, _commands, _interfaces, _launch_arguments, _parameters)
    listed = json.loads(json.dumps([promise for kind in kinds for promise in kind()]))
    return {
        name: {k: v for k, v in facts.items() if v != [] or k == "default"}
        for name, facts in listed
    }


def endpoints(graph: Graph, robot: str) -> Promises:
    """Start each of a robot's nodes in the namespace /own, and list its topics and services."""
    nodes, absent = robot_config(robot).nodes, graph.enter_context(TemporaryDirectory())
    for node, parameters in nodes.items():
        devices = {name: Path(absent, node) for name in _DEVICES if name in parameters.specs()}
        graph.node(f"{robot}_{node}", "-r", "__ns:=/own", **devices, **_REQUIRED.get(node, {}))
    client = graph.client("own")
    found: Promises = {}
    for node in nodes:
        client.get_parameter(node, "use_sim_time", _SLOW_START)  # it answers once it is complete
        client.wait_until(partial(_is_listed, client, node), node)
        found |= client.wait_until(partial(_endpoints, client, robot, node), f"{node}'s names")
    return found


def _is_listed(client: Client, node: str) -> bool:
    return node in client.node.get_node_names()


def _endpoints(client: Client, robot: str, node: str) -> Promises:
    """With those of the hidden node that offers its slow services."""
    return {
        f"{robot} {node} {role} {name}": {"type": types[0]}
        for part in (node, f"_{node}")
        if _is_listed(client, part)
        for role in ("publisher", "subscriber", "service", "client")
        for name, types in getattr(client.node, f"get_{role}_names_and_types_by_node")(part, "/own")
        if not _ON_EVERY_NODE.search(name)
    }


def broken(promised: Promises, present: Promises, release: str = "") -> list[str]:
    """Each way in which `present` fails a program for `promised` that the changelog does not give.

    `release` is the commit that made the promises.
    """
    named = announced(release)
    return [
        f"{problem}, but no row of the changelog names `{spelling(names[0])}`"
        for problem, *names in _breaks(promised, present)
        if named.isdisjoint(map(spelling, names))
    ]


def _breaks(promised: Promises, present: Promises) -> Iterator[tuple[str, ...]]:
    """Each problem, and then the names of which the changelog must have one."""
    gone = promised.keys() - present.keys()
    for name in sorted(gone):
        if gone.isdisjoint(name[: end.start()] for end in re.finditer("[ .]", name)):
            yield f"{name} is gone", name  # and its parts go with it
    for name, facts in present.items():
        owner = name.rpartition(" ")[0]
        if name not in promised and owner in promised and facts.get("required"):
            yield f"{name} is new, and has no default", name
        for fact, old in promised.get(name, {}).items():
            new = facts.get(fact)
            kept = set(old) <= set(new or ()) if fact in _MAY_GROW else old == new
            if not kept and " -> " in name:
                yield from _lost_members(promised, name, set(old) - set(new or ()))
            elif not kept and (fact, new) != ("required", False):
                yield f"{name}: its {fact} was {old!r}, and is {new!r}", name


def _lost_members(promised: Promises, result: str, lost: set[str]) -> Iterator[tuple[str, ...]]:
    """A member of a public class is named once, and not for each function that returns one."""
    members = promised[result]["choices"]
    classes = [name for name in promised if all(f"{name}.{each}" in promised for each in members)]
    for member in sorted(lost):
        yield f"{result} has lost {member!r}", *(f"{each}.{member}" for each in (*classes, result))


def _python() -> Iterator[_Promise]:
    for name in (*PUBLIC_MODULES, "swinglab.cli"):
        module = importlib.import_module(name)
        for member in module.__all__:
            yield from _object(f"{name}.{member}", getattr(module, member))


def _object(name: str, thing: Any) -> Iterator[_Promise]:
    if isinstance(thing, enum.Enum):
        yield name, {"value": thing.value}
    elif inspect.isclass(thing):
        errors = [base.__name__ for base in thing.__mro__ if issubclass(base, BaseException)]
        yield name, {"choices": errors} if errors else {}
        if not issubclass(thing, BaseException | enum.Enum):
            yield from _arguments(name, thing)
        for member in _members(thing):
            yield from _object(f"{name}.{member}", getattr(thing, member, None))
        yield from _results(name, thing)
    else:
        yield name, {}
        if callable(thing):
            yield from _arguments(name, thing)
        yield from _results(name, thing)


def _members(cls: type) -> list[str]:
    """The public methods, properties, fields and attributes that our own classes give `cls`."""
    names = set(getattr(cls, "__members__", ()))
    for base in filter(_is_ours, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names |= {node.attr} if ast.unparse(node.value) == "self" else set()
    return sorted(name for name in names if not name.startswith("_"))


def _is_ours(thing: Any) -> bool:
    return isinstance(thing, type) and thing.__module__.startswith("swinglab")


def _arguments(name: str, function: Any) -> Iterator[_Promise]:
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        facts: dict[str, Any] = {"required": each.default is each.empty}
        if each.kind is not each.KEYWORD_ONLY:
            facts["place"] = place
        if isinstance(each.default, str | int | float):
            facts["default"] = each.default
        yield f"{name} {each.name}=", facts


def _results(name: str, thing: Any) -> Iterator[_Promise]:
    """The data of the records that `thing` returns or holds, whose classes need not be public."""
    thing = thing.fget if isinstance(thing, property) else thing
    if not callable(thing):
        return
    for key, hint in typing.get_type_hints(thing).items():
        if key == "return" or inspect.isclass(thing):
            for kind in filter(_is_ours, (hint, *typing.get_args(hint))):
                if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
                    data = (m for m in _members(kind) if not callable(getattr(kind, m, None)))
                    yield f"{name} -> {key}", {"choices": list(data)}


def _commands() -> Iterator[_Promise]:
    for name, app in APPS.items():
        yield from _command(name, typer.main.get_command(app))
    for file in sorted(Path(get_package_prefix("swinglab_nodes"), "lib/swinglab_nodes").iterdir()):
        yield f"executable {file.name}", {}
    for file in sorted((ROOT / "benchmarks").glob("[!_]*.py")):
        yield from _command(f"bench {file.stem}", typer.main.get_command(_benchmark(file)))


def _benchmark(file: Path) -> typer.Typer:
    sys.path.append(str(file.parent))  # as when it is run
    try:
        app: typer.Typer = runpy.run_path(str(file))["app"]
    finally:
        sys.path.remove(str(file.parent))
    return app


def _command(name: str, command: Any) -> Iterator[_Promise]:
    yield name, {}
    for word, child in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", child)
    for place, each in enumerate(command.params):
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        facts = {"required": each.required, "choices": choices_of(hints[each.name])}
        if each.param_type_name == "argument":
            yield f"{name} {each.name.upper()}", facts | {"place": place}
        else:
            yield f"{name} {each.opts[0]}", facts | {"flags": each.opts + each.secondary_opts}


def _interfaces() -> Iterator[_Promise]:
    for file in sorted((ROOT / "src/swinglab_msgs").glob("*/*.*")):
        for part, text in enumerate(re.split(r"^---", file.read_text(), flags=re.M)):
            yield f"{file.name}[{part}]", {}
            for kind, name, rest in re.findall(r"^([^#\s]+) +(\w+)([^#\n]*)", text, re.M):
                yield f"{file.name}[{part}] {name}", {"type": kind, "default": rest.strip(" =")}


def _launch_arguments() -> Iterator[_Promise]:
    for file in sorted((ROOT / "launch").glob("*.launch.xml")):
        yield file.name, {}
        for each in ElementTree.parse(file).findall("arg"):
            facts: dict[str, Any] = {"required": "default" not in each.attrib}
            facts["default"] = each.get("default")
            facts["choices"] = [choice.get("value") for choice in each]
            yield f"{file.name} {each.get('name')}:=", facts


def _parameters() -> Iterator[_Promise]:
    nodes = {f"{r} {node}": cls for r in ROBOTS for node, cls in robot_config(r).nodes.items()}
    nodes |= {"dashboard": DashboardSettings, "every node": LaunchSettings}
    for node, cls in nodes.items():
        for name, spec in cls.specs().items():
            facts = {"default": spec.default, "choices": typing.get_args(spec.element)}
            yield f"parameter of {node}: {name}", facts | ({"live": True} if spec.live else {})


def released(file: str) -> dict[str, Promises]:
    """What each release has in `file`, by its commit."""
    return {path.parent.name: json.loads(path.read_text()) for path in RELEASES.glob(f"*/{file}")}


def _save(path: Path, listed: Promises) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in sorted(listed.items()))
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def main(commit: str) -> None:
    _save(RELEASES / commit / "names.json", promises())
    for robot in ROBOTS:
        with Graph() as graph:
            _save(RELEASES / commit / f"{robot}-endpoints.json", endpoints(graph, robot))


if __name__ == "__main__":
    typer.run(main)

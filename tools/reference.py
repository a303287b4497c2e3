"""Write docs/reference/ from the code: ./run exec python tools/reference.py"""

import enum
import inspect
import json
import typing
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import typer

from python_reference import python
from swinglab.cli import build_app
from swinglab.config import LaunchSettings
from swinglab.parameters import Spec
from swinglab.robots import ROBOTS, robot_config
from swinglab_nodes import demo, describe, operate, rviz_view
from swinglab_nodes.dashboard.settings import DashboardSettings
from swinglab_nodes.recorder import RecorderSettings

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "reference"

APPS = {
    "swinglab": build_app(),
    "ros2 run swinglab_nodes demo": demo.app,
    "ros2 run swinglab_nodes describe": describe.app,
    "ros2 run swinglab_nodes operate": operate.build_app(),
    "ros2 run swinglab_nodes rviz_view": rviz_view.app,
}


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _parameter_table(specs: dict[str, Spec]) -> str:
    def row(name: str, spec: Spec) -> list[str]:
        meaning = spec.meaning + (" (live)" if spec.live else "")
        valid = spec.valid.replace("a finite number", "number").replace("a whole number", "integer")
        default = f"`{json.dumps(spec.default)}`"
        return [f"`{name}`", default, spec.unit, meaning, valid]

    head = ("Name", "Default", "Unit", "Meaning", "Valid")
    return _table(head, (row(name, spec) for name, spec in specs.items()))


def parameters() -> Iterator[str]:
    yield "# Parameters"
    yield (
        "A node takes its defaults, then `params_file`, then ROS overrides: see "
        "[Parameters](../architecture.md#parameters). One that is marked live can be changed with "
        "`ros2 param set`; the rest are read-only."
    )
    for robot in ROBOTS:
        nodes = robot_config(robot).nodes
        yield f"## {robot}"
        # A name can mean one thing to one node and another to the next.
        groups: dict[tuple[str, ...], dict[str, Spec]] = {}
        for cls in nodes.values():
            for name, spec in cls.specs().items():
                users = tuple(n for n, other in nodes.items() if other.specs().get(name) == spec)
                groups.setdefault(users, {})[name] = spec
        for users in sorted(groups, key=len, reverse=True):
            yield f"### {', '.join(users)}"
            yield _parameter_table(groups[users])
    yield "## dashboard"
    yield _parameter_table(DashboardSettings.specs())
    yield "## recorder"
    yield _parameter_table(RecorderSettings.specs())
    yield "## Every node"
    yield "These are set by launch arguments or with `-p`, never by a parameter file."
    yield _parameter_table(LaunchSettings.specs())


def launch() -> Iterator[str]:
    yield "# Launch arguments"
    yield (
        "`ros2 launch swinglab_bringup NAME.launch.xml arg:=value`, "
        "or `./run launch NAME arg:=value`."
    )
    for file in sorted((ROOT / "launch").glob("*.launch.xml")):
        rows = []
        for argument in ElementTree.parse(file).findall("arg"):
            default = argument.attrib["default"].replace("$(find-pkg-share swinglab_bringup)/", "")
            choices = ", ".join(choice.attrib["value"] for choice in argument)
            name, meaning = argument.attrib["name"], argument.attrib["description"]
            rows.append((f"`{name}`", f"`{default}`" if default else "", choices, meaning))
        yield f"## {file.name}"
        yield _table(("Argument", "Default", "Choices", "Meaning"), rows)


def _command(name: str, command: Any) -> Iterator[str]:
    if children := getattr(command, "commands", None):
        for word, child in children.items():
            yield from _command(f"{name} {word}", child)
        return
    if not command.help or not all(each.help for each in command.params):
        raise ValueError(f"'{name}' or one of its options has no help text")
    yield f"## {name}"
    yield inspect.cleandoc(command.help)
    rows, hints = [], typing.get_type_hints(inspect.unwrap(command.callback))
    for each in command.params:
        label = each.name.upper() if each.param_type_name == "argument" else each.opts[0]
        default = getattr(each.default, "value", each.default)
        unset = default is None or default is False or default == ""
        shown = "required" if each.required else "" if unset else f"`{default}`"
        choices = ", ".join(choices_of(hints[each.name]))
        rows.append((f"`{label}`", shown, each.help + (f" One of {choices}." if choices else "")))
    yield _table(("Option", "Default", "Meaning"), rows)


def choices_of(hint: Any) -> list[str]:
    if isinstance(hint, enum.EnumMeta):
        return [member.value for member in hint]  # type: ignore[var-annotated]
    if isinstance(hint, str):
        return [hint]
    return [choice for part in typing.get_args(hint) for choice in choices_of(part)]


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "In a clone, `./run` stands for `swinglab`. Units are SI and radians, and lists are "
        "comma-separated. With `--json`, standard output holds one JSON object and nothing else. "
        "The exit status is 0 when the job is done, 1 when it cannot be done, and 2 for bad input."
    )
    for name, app in APPS.items():
        yield from _command(name, typer.main.get_command(app))


def pages() -> dict[Path, str]:
    notice = "<!-- Written by tools/reference.py from the code. -->"
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join([notice, *page()]) + "\n"
        for page in (parameters, launch, commands, python)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

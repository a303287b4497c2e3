"""The text of parameter files: a robot's defaults, or a user's file with new values."""

import io
import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap

from swinglab.config import RobotConfig
from swinglab.errors import InputError
from swinglab.files import FilePath, read_text
from swinglab.parameters import Spec


def default_file(config: RobotConfig) -> str:
    """The defaults: what several nodes share under `/**`, the rest under each node."""
    nodes = {node: cls.specs() for node, cls in config.nodes.items()}
    users = Counter((name, spec) for specs in nodes.values() for name, spec in specs.items())
    meanings = Counter(name for name, _ in users)
    shared = {name: spec for (name, spec), n in users.items() if n > 1 and meanings[name] == 1}
    sections = {"/**": shared}
    for node, specs in nodes.items():
        sections[f"/**/{node}"] = {name: specs[name] for name in specs if name not in shared}
    lines = [
        f"# The {config.robot}'s parameters, at their defaults. Units are SI and radians.",
        "# Copy it, keep the keys that you change, and pass it as params_file:= or --config.",
    ]
    for pattern, specs in sections.items():
        if specs:
            lines += ["", f"{pattern}:", "  ros__parameters:", *_entries(specs, "    ")]
    return "\n".join(lines) + "\n"


def _entries(specs: dict[str, Spec], indent: str) -> list[str]:
    lines: list[str] = []
    groups: dict[str, dict[str, Spec]] = {}
    for name, spec in specs.items():
        group, _, rest = name.partition(".")
        if rest:
            groups.setdefault(group, {})[rest] = spec
            continue
        unit = f" [{spec.unit}]" if spec.unit else ""
        live = " Can change while running." if spec.live else ""
        comment = f"{spec.meaning.rstrip('.')}{unit}: {spec.valid}.{live}"
        prefix = indent + "# "
        lines += textwrap.wrap(comment, 100, initial_indent=prefix, subsequent_indent=prefix)
        # ROS's own loader cannot tell the type of an empty list, so that one stays a comment.
        lines.append(f"{prefix if spec.default == () else indent}{name}: {_yaml(spec.default)}")
    for group, inner in groups.items():
        lines += [f"{indent}{group}:", *_entries(inner, indent + "  ")]
    return lines


def _yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return "[" + ", ".join(_yaml(item) for item in value) + "]"
    text = json.dumps(value)
    # YAML 1.1 takes 1e-05 for text, and 1.0e-05 for a number.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


def updated_file(base: FilePath | None, node: str, values: Mapping[str, Any]) -> str:
    """The file `base`, with its comments and nesting, in which `node` has these values.

    They go into that node's own section, and into each later one that would override it.
    """
    editor, text = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, 10_000
    try:
        document = (
            editor.load(read_text(base).replace("\N{NO-BREAK SPACE}", " "))
            if base
            else CommentedMap()
        )
    except YAMLError as error:
        raise InputError(f"cannot rewrite {base}: {error}") from None
    sections = list(_sections(document))
    if not (own := [index for index, (name, _) in enumerate(sections) if name == node]):
        own, section = [len(sections)], CommentedMap()
        pattern = "/**" if node == "**" and "/**" not in document else f"/**/{node}"
        document[pattern] = {"ros__parameters": section}
        sections.append((node, section))
    for name, value in values.items():
        _set(sections[own[-1]][1], name, value, add=True)
        for _, later in (each for each in sections[own[-1] :] if "*" in each[0]):
            _set(later, name, value, add=False)
    editor.dump(document, text)
    return text.getvalue()


def _sections(mapping: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The last part of each section's pattern, and its parameters."""
    for key, inner in list(mapping.items()):
        if key == "ros__parameters":
            mapping[key] = inner = inner or CommentedMap()
            yield name, inner
        elif isinstance(inner, Mapping):
            yield from _sections(inner, str(key).rstrip("/").rpartition("/")[2])


def _set(mapping: Any, name: str, value: Any, add: bool) -> None:
    """Change a dotted name's value, whether the file spells it with dots or by nesting."""
    group, _, rest = name.partition(".")
    if name in mapping or (add and not rest):
        mapping[name] = value
    elif rest and (add or group in mapping):
        _set(mapping.setdefault(group, CommentedMap()), rest, value, add)

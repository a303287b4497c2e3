"""The text of parameter files: a robot's defaults, or a user's file with new values."""

import json
import textwrap
from collections import Counter
from collections.abc import Mapping
from typing import Any

import yaml

from swinglab.config import RobotConfig, read_sections
from swinglab.files import FilePath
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


def updated_file(
    config: RobotConfig, base: FilePath | None, node: str, values: Mapping[str, Any]
) -> str:
    """The values of the file `base`, then `values` for `node`, which win by coming last."""
    specs, own = config.specs(), f"/**/{node}"
    sections = {
        section.pattern: {
            name: specs[name].convert(name, value) if name in specs else yaml.safe_load(value)
            for name, (value, _) in section.values.items()
        }
        for section in (read_sections(base) if base else ())
    }
    sections[own] = {**sections.pop(own, {}), **values}
    document = {pattern: {"ros__parameters": each} for pattern, each in sections.items()}
    return yaml.safe_dump(document, sort_keys=False)

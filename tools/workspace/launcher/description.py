"""Turn a launch file into the processes that it starts, with upstream's scoping and typing."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import yaml

from workspace.launcher.substitutions import (
    Expander,
    LaunchError,
    find_executable,
    find_share,
    truth,
)

_NOT_ON_PYPI = re.compile(r"controller_manager|robot_state_publisher|rviz2|nav2_\w+|ros_gz_\w+")
_ACTIONS = (
    "arg let set_env unset_env log group include push_ros_namespace set_remap node executable"
)
_PROCESS = "name output respawn respawn_delay if unless"
_GRAMMAR = {  # tag: (attributes, children)
    "launch": ("", _ACTIONS),
    "arg": ("name default value description", "choice"),
    "choice": ("value", ""),
    "let": ("name value if unless", ""),
    "set_env": ("name value if unless", ""),
    "unset_env": ("name if unless", ""),
    "log": ("message if unless", ""),
    "group": ("scoped if unless", _ACTIONS),
    "include": ("file if unless", "arg"),
    "push_ros_namespace": ("namespace if unless", ""),
    "set_remap": ("from to if unless", ""),
    "node": (f"pkg exec namespace args {_PROCESS}", "param remap"),
    "param": ("name value type", ""),
    "remap": ("from to", ""),
    "executable": (f"cmd {_PROCESS}", ""),
}
_TYPES: dict[str | None, Any] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": truth,
    None: lambda text: yaml.safe_load(text) if text else text,
}


@dataclass(frozen=True)
class Program:
    """A process to start. A node's `parameters` go to it in a file, after `command`."""

    label: str
    command: list[str]
    environment: dict[str, str]
    respawn_delay: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)


def parse(file: Path) -> Element:
    """Read a launch file, refusing every tag and attribute that is not supported."""
    try:
        root = ElementTree.parse(file).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise LaunchError(f"cannot read {file}: {error}") from None

    def check(element: Element, tags: str) -> None:
        if element.tag not in tags.split():
            raise LaunchError(f"{file.name}: <{element.tag}> is not supported here")
        attributes, children = _GRAMMAR[element.tag]
        if unknown := set(element.attrib) - set(attributes.split()):
            raise LaunchError(f"{file.name}: <{element.tag} {unknown.pop()}=...> is not supported")
        for child in element:
            check(child, children)

    check(root, "launch")
    return root


class Description:
    """The `programs` that a launch file starts, the nodes `skipped` as absent, and its `log`."""

    def __init__(self, file: Path, arguments: dict[str, str]) -> None:
        self.programs: list[Program] = []
        self.skipped: list[Program] = []
        self.log: list[str] = []
        self._variables, self._environment = dict(arguments), dict(os.environ)
        self._expand = Expander(self._variables, self._environment)
        self._visit(parse(file))

    def _visit(self, parent: Element) -> None:
        for element in parent:
            if truth(self._get(element, "if", "1")) and not truth(
                self._get(element, "unless", "0")
            ):
                getattr(self, f"_{element.tag}")(element)

    def _get(self, element: Element, attribute: str, default: str | None = None) -> str:
        source = element.get(attribute, default)
        if source is None:
            raise LaunchError(f"<{element.tag}> needs the attribute '{attribute}'")
        return self._expand.text(source)

    def _arg(self, element: Element) -> None:
        name = self._get(element, "name")
        if name not in self._variables:
            if "default" not in element.attrib:
                raise LaunchError(f"the argument '{name}' is required")
            self._variables[name] = self._get(element, "default")
        choices = [self._get(choice, "value") for choice in element]
        if choices and (value := self._variables[name]) not in choices:
            raise LaunchError(f"{name} is '{value}', but must be one of {', '.join(choices)}")

    def _let(self, element: Element) -> None:
        self._variables[self._get(element, "name")] = self._get(element, "value")

    def _set_env(self, element: Element) -> None:
        self._environment[self._get(element, "name")] = self._get(element, "value")

    def _unset_env(self, element: Element) -> None:
        self._environment.pop(self._get(element, "name"), None)

    def _log(self, element: Element) -> None:
        self.log.append(self._get(element, "message"))

    def _group(self, element: Element) -> None:
        scopes = [(scope, dict(scope)) for scope in (self._variables, self._environment)]
        self._visit(element)
        for scope, outside in scopes if truth(self._get(element, "scoped", "true")) else ():
            scope.clear()
            scope.update(outside)

    def _include(self, element: Element) -> None:
        included = parse(Path(self._get(element, "file")))
        for argument in element:
            self._let(argument)
        self._visit(included)

    def _push_ros_namespace(self, element: Element) -> None:
        self._variables["ros_namespace"] = self._namespace(self._get(element, "namespace"))

    def _set_remap(self, element: Element) -> None:
        self._variables["ros_remaps"] = " ".join([*self._remaps, self._rule(element)])

    @property
    def _remaps(self) -> list[str]:
        return self._variables.get("ros_remaps", "").split()

    def _rule(self, remap: Element) -> str:
        return f"{self._get(remap, 'from')}:={self._get(remap, 'to')}"

    def _namespace(self, inner: str) -> str:
        outer = "" if inner.startswith("/") else self._variables.get("ros_namespace", "")
        namespace = "/" + f"{outer}/{inner}".strip("/")
        if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
            raise LaunchError(f"'{inner}' is not a valid namespace")
        return namespace

    def _respawn_delay(self, element: Element) -> float | None:
        respawn = truth(self._get(element, "respawn", "false"))
        return float(self._get(element, "respawn_delay", "0")) if respawn else None

    def _executable(self, element: Element) -> None:
        command = self._expand.words(element.get("cmd", ""))
        label = self._get(element, "name", "") or Path(command[0]).name
        self.programs.append(
            Program(label, command, dict(self._environment), self._respawn_delay(element))
        )

    def _node(self, element: Element) -> None:
        package, executable = self._get(element, "pkg"), self._get(element, "exec")
        rules = [f"__node:={self._get(element, 'name')}"] if "name" in element.attrib else []
        if "namespace" in element.attrib or "ros_namespace" in self._variables:
            rules.append(f"__ns:={self._namespace(self._get(element, 'namespace', ''))}")
        rules += [*self._remaps, *map(self._rule, element.iter("remap"))]
        absent = bool(_NOT_ON_PYPI.fullmatch(package)) and not _is_installed(package)
        command = [executable if absent else find_executable(executable, package)]
        command += [*self._expand.words(element.get("args", "")), "--ros-args"]
        command += [word for rule in rules for word in ("-r", rule)]
        parameters = {self._get(each, "name"): self._value(each) for each in element.iter("param")}
        program = Program(
            executable, command, dict(self._environment), self._respawn_delay(element), parameters
        )
        (self.skipped if absent else self.programs).append(program)

    def _value(self, element: Element) -> Any:
        kind, text = element.get("type"), self._get(element, "value")
        if kind not in _TYPES:
            raise LaunchError(f"parameters of type '{kind}' are not supported")
        try:
            value = _TYPES[kind](text)
        except (ValueError, yaml.YAMLError):
            value = None
        if value is None or isinstance(value, dict):
            raise LaunchError(
                f"{element.get('name')} is '{text}', which is not a {kind or 'value'}"
            )
        return value


def _is_installed(package: str) -> bool:
    try:
        return bool(find_share(package))
    except LaunchError:
        return False

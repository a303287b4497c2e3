"""Parameter files in ROS's format, read alike by the nodes, the command line and xacro."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from swinglab.errors import InputError, unknown_name
from swinglab.files import FilePath, read_text
from swinglab.parameters import P, Parameters, Spec, parameter

MAX_BYTES = 1_000_000
_MAX_DEPTH = 12
_NEAR_MISS = 0.8
_MARKER = "ros__parameters"
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def is_ros_parameter(name: str) -> bool:
    """Whether rclpy itself declares this parameter on every node."""
    return name.partition(".")[0] in _ROS_OWN


@dataclass(frozen=True)
class LaunchSettings(Parameters):
    """What a launch file tells every node. A parameter file cannot set these, as it would lose."""

    params_file: str = parameter("", "", "Parameter file to read")
    frame_prefix: str = parameter("", "", "Put before every TF frame's name, as in 'left/'")
    hardware: str = parameter(
        "external", "", "What is driven: sim, gazebo, external, or ros2_control and its options"
    )
    model_file: str = parameter("", "", "A xacro model of your own, of which the robot is a part")
    publish_tf: bool = parameter(True, "", "Whether to publish transforms")
    speed: float = parameter(
        1.0, "", "Simulated seconds per second, with use_sim_time", above=0, at_most=1000
    )


@dataclass(frozen=True)
class Section:
    """The values under one node pattern, such as `/**/simulator`, each with its line number."""

    pattern: str
    values: dict[str, tuple[Any, int]]

    @property
    def node(self) -> str:
        """The pattern's last part: a node's name, or a wildcard."""
        return self.pattern.rpartition("/")[2]

    @property
    def namespace(self) -> str | None:
        """The namespace that it names, or None if a wildcard leaves that open."""
        before = self.pattern.rpartition("/")[0]
        return None if "*" in (before or self.node) else before or "/"

    @property
    def robot(self) -> str:
        """The last part of the namespace that it names, which by default is a robot's name."""
        return self.pattern.rpartition("/")[0].rpartition("/")[2].strip("*")

    def matches(self, node: str, namespace: str | None) -> bool:
        """Whether this applies to `node`; a namespace of None stands for any."""
        tokens = self.pattern.strip("/").split("/")
        if namespace is None:
            return self.node in (node, "*", "**")
        wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
        expression = "".join(wildcards.get(token, "/" + re.escape(token)) for token in tokens)
        return re.fullmatch(expression, f"{namespace.rstrip('/')}/{node}") is not None


@dataclass(frozen=True)
class RobotConfig:
    """The parameters of each of one robot's nodes, by node name."""

    robot: str
    nodes: Mapping[str, type[Parameters]]

    def specs(self) -> dict[str, Spec]:
        """Every parameter that any of the nodes has."""
        return {name: spec for cls in self.nodes.values() for name, spec in cls.specs().items()}

    def node_name(self, cls: type[Parameters]) -> str:
        return next(node for node, each in self.nodes.items() if each is cls)

    def load(
        self,
        cls: type[P],
        path: FilePath | None = None,
        *,
        namespace: str | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> P:
        """One node's parameters: the defaults, then the file, then `overrides`.

        The whole file is checked, so a mistake is reported whichever of the robot's nodes it
        concerns. Sections for other nodes are left alone. As in ROS, the later section wins.
        """
        values: dict[str, Any] = {}
        if path:
            namespace = namespace or self.namespace_in(path, self.robot)
            node, own = self.node_name(cls), cls.specs()
            for section in self._checked_sections(Path(path), namespace):
                if section.matches(node, namespace):
                    values |= {k: value for k, (value, _) in section.values.items() if k in own}
        return cls().updated({**values, **(overrides or {})})

    def load_for(self, name: str, cls: type[P], path: FilePath | None) -> P:
        """As `load`, for the robot whose namespace ends in `name`, if the file has several."""
        return self.load(cls, path, namespace=self.namespace_in(path or "", name))

    def namespace_in(self, path: FilePath, name: str) -> str | None:
        """Of the namespaces in a file's sections for this robot, the one that ends in `name`."""
        named = {each.namespace for each in self._own_sections(path)} if path else set()
        fitting = [each for each in named if each and each.endswith(f"/{name.strip('/')}")]
        return fitting[0] if len(fitting) == 1 else None

    def is_in(self, path: FilePath) -> bool:
        """Whether a file has anything that is for this robot and for no other."""
        return any(self._claims(each) for each in read_sections(path))

    def sharing(self, path: FilePath) -> list["RobotConfig"]:
        """The other robots that a file has a part for."""
        sections = read_sections(path)
        is_shared = self._without_other_robots(sections) != sections
        return [each for each in self._others() if each.is_in(path)] if is_shared else []

    def _claims(self, section: Section) -> bool:
        """Whether a section has this robot's namespace, or a node or key that no other has."""
        others = self._others()
        if section.robot in (self.robot, *(each.robot for each in others)):
            return section.robot == self.robot
        if section.node in self.nodes and not any(section.node in each.nodes for each in others):
            return True
        theirs = {name for each in others for name in each.specs()}
        return bool(section.values.keys() & self.specs().keys() - theirs)

    def _others(self) -> list["RobotConfig"]:
        from swinglab.robots import ROBOTS, robot_config  # That module needs this one.

        return [robot_config(each) for each in ROBOTS if each != self.robot]

    def _without_other_robots(self, sections: list[Section]) -> list[Section]:
        """Leave out their parts of a shared file. One with no part for this robot is left whole,
        so that it is refused.
        """
        strange = {name for each in sections for name in each.values} - self.specs().keys()
        is_plain = not strange and all(each.robot in ("", self.robot) for each in sections)
        if is_plain or not any(map(self._claims, sections)):  # Most files need no other's import.
            return sections
        others = self._others()
        theirs = strange & {name for each in others for name in each.specs()}
        return [
            Section(each.pattern, {k: v for k, v in each.values.items() if k not in theirs})
            for each in sections
            if each.robot not in (other.robot for other in others)
            and not (each.values and each.values.keys() <= theirs)
        ]

    def _own_sections(self, path: FilePath) -> list[Section]:
        """All but those for other nodes. A name that is nearly one of ours is taken for a slip."""
        sections = self._without_other_robots(read_sections(path))
        own = [each for each in sections if any(each.matches(node, None) for node in self.nodes)]
        for section in sections:
            near = difflib.get_close_matches(section.node.lower(), self.nodes, cutoff=_NEAR_MISS)
            if section not in own and (near or not own):
                raise self._mismatch(path, section, None)
        return own

    def _mismatch(self, path: FilePath, section: Section, namespace: str | None) -> InputError:
        patterns = ["/**", *(f"/**/{node}" for node in self.nodes)]
        where = f" in namespace {namespace}" if namespace else ""
        problem = unknown_name("section", section.pattern, patterns)
        return InputError(f"{path}: matches no {self.robot} node{where}: {problem}")

    def _checked_sections(self, path: Path, namespace: str | None) -> list[Section]:
        sections = self._own_sections(path)
        named = sorted({each.namespace for each in sections if each.namespace})
        if namespace is None and len(named) > 1:
            raise InputError(
                f"{path} covers several namespaces ({', '.join(named)}); "
                "give each robot its own file"
            )
        for section in sections:
            classes = [cls for node, cls in self.nodes.items() if section.matches(node, namespace)]
            if not classes and namespace in named:  # it is for another robot of the same file
                continue
            if not classes:
                raise self._mismatch(path, section, namespace)
            specs = {name: spec for cls in classes for name, spec in cls.specs().items()}
            if "params_file" in section.values:  # written by `ros2 param dump`
                specs |= LaunchSettings.specs()
            for name, (value, line) in section.values.items():
                try:
                    self._check_value(name, value, specs)
                except InputError as error:
                    raise InputError(f"{path}, line {line}: {error}") from None
        return sections

    def _check_value(self, name: str, value: Any, specs: Mapping[str, Spec]) -> None:
        if name in specs:
            specs[name].convert(name, value)
        elif owners := [node for node, cls in self.nodes.items() if name in cls.specs()]:
            raise InputError(f"'{name}' belongs under /**/{owners[0]}")
        elif inner := [each for each in self.specs() if each.startswith(f"{name}.")]:
            raise InputError(f"'{name}' is a group: give values under it, such as '{inner[0]}'")
        elif name in LaunchSettings.specs():
            raise InputError(f"'{name}' is a launch argument: pass it as {name}:={value}")
        elif not is_ros_parameter(name):
            raise InputError(unknown_name("parameter", name, self.specs()))


def _read_yaml(path: FilePath) -> yaml.Node | None:
    """Scalars stay text: a parameter's own type converts them."""
    try:
        text = read_text(path, MAX_BYTES).replace("\N{NO-BREAK SPACE}", " ")  # pasted from a page
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    return root


def read_values(path: FilePath) -> dict[str, Any]:
    """Parse a YAML file of `name: value` pairs."""
    if not isinstance(root := _read_yaml(path), yaml.MappingNode):
        raise InputError(f"{path} must hold 'name: value' pairs")
    values: dict[str, Any] = {}
    for keys, value, line in _leaves(root, (), path):
        if (name := ".".join(keys)) in values:
            raise InputError(f"{path}, line {line}: '{name}' is set twice")
        values[name] = value
    return values


def read_sections(path: FilePath) -> list[Section]:
    """Parse a ROS parameter file."""
    if not isinstance(root := _read_yaml(path), yaml.MappingNode):
        raise InputError(f"{path} holds no parameters: it must start with '/**:' and '{_MARKER}:'")
    sections: dict[str, Section] = {}
    for keys, value, line in _leaves(root, (), path):
        if _MARKER not in keys[1:]:
            raise InputError(
                f"{path}, line {line}: '{'.'.join(keys)}' is not under a node's '{_MARKER}:' key, "
                f"as in '/**: {{{_MARKER}: ...}}'"
            )
        split = keys.index(_MARKER, 1)
        pattern = "/" + "/".join(key.strip("/") for key in keys[:split])
        values = sections.setdefault(pattern, Section(pattern, {})).values
        name = ".".join(keys[split + 1 :])
        if name in values:
            raise InputError(f"{path}, line {line}: '{name}' is also set on line {values[name][1]}")
        if name:
            values[name] = (value, line)
        elif value:
            raise InputError(f"{path}, line {line}: '{_MARKER}' must hold 'name: value' pairs")
    return list(sections.values())


def _merged(node: yaml.MappingNode, path: FilePath, depth: int = 0) -> list[tuple[str, yaml.Node]]:
    """A mapping's pairs, with those of its merge keys (`<<`) that it does not set itself."""
    pairs = [(str(key.value), child) for key, child in node.value if key.value != "<<"]
    for key, child in node.value:
        if key.value == "<<":
            for source in child.value if isinstance(child, yaml.SequenceNode) else [child]:
                if not isinstance(source, yaml.MappingNode) or depth > _MAX_DEPTH:
                    raise InputError(
                        f"{path}, line {key.start_mark.line + 1}: '<<' must merge a mapping"
                    )
                pairs += [
                    each for each in _merged(source, path, depth + 1) if each[0] not in dict(pairs)
                ]
    return pairs


def _leaves(
    node: yaml.Node, keys: tuple[str, ...], path: FilePath
) -> Iterator[tuple[tuple[str, ...], Any, int]]:
    line = node.start_mark.line + 1
    if len(keys) > _MAX_DEPTH:
        raise InputError(f"{path}, line {line}: keys are nested more than {_MAX_DEPTH} deep")
    if isinstance(node, yaml.MappingNode):
        for key, child in _merged(node, path):
            yield from _leaves(child, (*keys, key), path)
    elif isinstance(node, yaml.SequenceNode):
        if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
            raise InputError(f"{path}, line {line}: a list may hold only plain values")
        yield keys, [item.value for item in node.value], line
    else:
        yield keys, node.value, line

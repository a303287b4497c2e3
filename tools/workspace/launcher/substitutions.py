"""The `$(...)` substitutions of a launch file's attributes."""

import math
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class LaunchError(Exception):
    """A launch file or its arguments are wrong."""


def truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise LaunchError(f"'{text}' is neither true nor false")
    return _TRUTH[text.lower()]


def find_executable(name: str, package: str) -> str:
    path = Path(_in_package(get_package_prefix, package), "lib", package, name)
    if not os.access(path, os.X_OK):
        raise LaunchError(f"package '{package}' has no executable '{name}'")
    return str(path)


def find_share(package: str) -> str:
    return _in_package(get_package_share_directory, package)


def _in_package(look_up: Callable[[str], str], package: str) -> str:
    try:
        return look_up(package)
    except (KeyError, ValueError):
        raise LaunchError(f"package '{package}' was not found") from None


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise LaunchError(f"{error} in the command: {line}") from None


def _equals(left: str, right: str) -> bool:
    if left.lower() in _TRUTH and right.lower() in _TRUTH:
        return truth(left) == truth(right)
    try:
        return math.isclose(float(left), float(right))
    except ValueError:
        return left == right


class Expander:
    """Expands text against the launch configuration in `variables`; commands get `environment`."""

    def __init__(
        self, variables: Mapping[str, str], environment: Mapping[str, str] = os.environ
    ) -> None:
        self._variables, self._environment = variables, environment
        self._functions: dict[tuple[str, int], Callable[..., str]] = {
            ("var", 1): self._variable,
            ("var", 2): variables.get,
            ("env", 2): environment.get,
            ("find-pkg-share", 1): find_share,
            ("exec-in-pkg", 2): find_executable,
            ("command", 1): self._command,
            ("equals", 2): lambda a, b: str(_equals(a, b)).lower(),
            ("not", 1): lambda a: str(not truth(a)).lower(),
            ("and", 2): lambda a, b: str(truth(a) & truth(b)).lower(),
        }

    def text(self, source: str) -> str:
        return self._until(source, 0, "")[0]

    def words(self, source: str) -> list[str]:
        """Split a command line as a shell would, but never inside a substitution's value."""
        values: list[str] = []
        masked, at = "", 0
        while (start := source.find("$(", at)) >= 0:
            value, end = self._substitution(source, start)
            masked += f"{source[at:start]}\0{len(values)}\0"
            values.append(value)
            at = end
        words = _split(masked + source[at:])
        return [re.sub(r"\0(\d+)\0", lambda m: values[int(m[1])], word) for word in words]

    def _variable(self, name: str) -> str:
        if name not in self._variables:
            raise LaunchError(f"launch configuration '{name}' does not exist")
        return self._variables[name]

    def _command(self, line: str) -> str:
        done = subprocess.run(_split(line), capture_output=True, text=True, env=self._environment)
        if done.returncode or done.stderr:
            raise LaunchError(done.stderr.strip() or f"{line} exited with status {done.returncode}")
        return done.stdout

    def _until(self, source: str, at: int, stops: str) -> tuple[str, int]:
        """Expand from `at` to the first of `stops`; return the text and where it ended."""
        text = ""
        while at < len(source) and source[at] not in stops:
            if source.startswith("$(", at):
                value, at = self._substitution(source, at)
                text += value
            else:
                at += source[at] == "\\" and at + 1 < len(source)
                text += source[at]
                at += 1
        if stops and at == len(source):
            raise LaunchError(f"a bracket or quote is not closed in: {source}")
        return text, at

    def _substitution(self, source: str, at: int) -> tuple[str, int]:
        name, at = self._until(source, at + 2, " )")
        arguments = []
        while source[at : at + 1] == " ":
            quote = source[at + 1 : at + 2]
            if quote in ("'", '"'):
                argument, at = self._until(source, at + 2, quote)
                at += 1
            else:
                argument, at = self._until(source, at + 1, " )")
            arguments.append(argument)
        if source[at : at + 1] != ")":
            raise LaunchError(f"a bracket is not closed in: {source}")
        if (name, len(arguments)) not in self._functions:
            raise LaunchError(f"$({name}) with {len(arguments)} arguments is not supported")
        return self._functions[name, len(arguments)](*arguments), at + 1

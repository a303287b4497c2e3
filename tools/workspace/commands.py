"""usage: ./run COMMAND

demo [ROBOT]                 launch in simulation, give the robot its job and report
launch NAME [arg:=value...]  start a robot, such as snakeboard, or all
operate ROBOT VERB [...]     command a running robot: try ./run operate batter --help
describe ROBOT [OPTIONS...]  print a robot's URDF, or that of your own model
test [PYTEST ARGUMENTS...]   lint, type-check and test, on all cores unless given -n0
test --fast [...]            the same without the slow tests and those of live ROS graphs
bench NAME [OPTIONS...]      run a script in benchmarks/
exec CMD...                  run CMD in the prepared environment
anything else                goes to the swinglab command: try ./run snakeboard --help
"""

import os
import shlex
import sys
from pathlib import Path
from typing import NoReturn
from xml.etree import ElementTree

from workspace.building import prepare_build
from workspace.dependencies import prepare_dependencies
from workspace.installed_ros import check_launch
from workspace.kernels import clear_stale_kernels
from workspace.layout import PYTHON, ROOT, ROS_INSTALLED, SOURCED, environment, sourced
from workspace.steps import SetupError, say

_ON_ALL_CORES = [
    "--numprocesses=auto",
    "--maxprocesses=8",
    "--dist=loadgroup",
    "--no-loadscope-reorder",
]


class UsageError(Exception):
    """The command line is wrong; the message says how."""


def main(arguments: list[str]) -> NoReturn:
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print(__doc__, end="")
        sys.exit(0)
    try:
        command = command_for(arguments[0], arguments[1:])
        if SOURCED and not ROS_INSTALLED:
            say(f"ROS {SOURCED} is sourced, but is too old, so Jazzy from PyPI is used instead")
        prepare_build(prepare_dependencies())
        clear_stale_kernels(ROOT / "src" / "swinglab")
    except (UsageError, SetupError, OSError) as error:
        say(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        say("interrupted; the next call carries on from here")
        sys.exit(130)
    if arguments in (["test"], ["test", "--fast"]):
        os.chdir(ROOT)
    os.execvpe("sh", sourced(command), environment())


def command_for(word: str, rest: list[str]) -> list[str]:
    python = str(PYTHON)
    if word == "exec":
        if not rest:
            raise UsageError("./run exec needs a command to run.")
        return rest
    if word == "test":
        return [python, "-m", "pytest", *_ON_ALL_CORES, *rest]  # of two values, the later wins
    if word in ("demo", "describe", "operate"):
        return [python, "-m", f"swinglab_nodes.{word}", *rest]
    if word == "bench":
        return [python, str(_choose("benchmark", ROOT / "benchmarks", ".py", rest)), *rest[1:]]
    if word == "launch":
        file = _choose("launch file", ROOT / "launch", ".launch.xml", rest)
        _check_launch_arguments(file, rest[1:])
        if ROS_INSTALLED:
            check_launch([file.name.removesuffix(".launch.xml"), *rest[1:]])
        launcher = shlex.split(environment().get("SWINGLAB_LAUNCHER", "ros2 launch"))
        return [*launcher, "swinglab_bringup", file.name, *rest[1:]]
    return [python, "-m", "swinglab", word, *rest]


def _choose(kind: str, folder: Path, suffix: str, words: list[str]) -> Path:
    files = {file.name.removesuffix(suffix): file for file in folder.glob(f"[!_]*{suffix}")}
    name = words[0].removesuffix(suffix) if words else ""
    if name not in files:
        raise UsageError(f"There is no {kind} '{name}'; choose from {', '.join(sorted(files))}.")
    return files[name]


def _check_launch_arguments(file: Path, words: list[str]) -> None:
    """Refuse an argument that the file does not declare, which `ros2 launch` would ignore."""
    declared = sorted(arg.attrib["name"] for arg in ElementTree.parse(file).findall("arg"))
    for word in words:
        name, assigned, _ = word.partition(":=")
        if not word.startswith("-") and (name not in declared or not assigned):
            raise UsageError(
                f"{file.name} has no argument '{word}'; give name:=value for {', '.join(declared)}."
            )

"""The colcon build: interfaces are compiled, and everything else is linked to its source."""

import os
import shutil
from pathlib import Path

from workspace.layout import BUILD, INSTALL, PYTHON, ROOT, ROS_INSTALLED, STATE, TOOLS
from workspace.steps import call, fingerprint, refresh, say

_SOURCE = ROOT / "src"
_DECLARED = [] if ROS_INSTALLED else sorted((TOOLS / "interfaces").iterdir())
_INTERFACES = [_SOURCE / "swinglab_msgs", *_DECLARED]
_LINKED = [_SOURCE / f"swinglab{name}" for name in ("", "_nodes", "_description", "_bringup")]
_BUILD_FILES = ("package.xml", "CMakeLists.txt", "setup.py", "setup.cfg")
_INSTALLED = [
    *(ROOT / name for name in ("launch", "config", "firmware")),
    _SOURCE / "swinglab_description" / "urdf",
    _SOURCE / "swinglab" / "swinglab" / "export" / "urdf",
]


def prepare_build(dependencies: str) -> None:
    """Rebuild what has changed. `dependencies` is the fingerprint of the environment."""
    compiled = fingerprint([dependencies], _files(_INTERFACES))
    refresh(INSTALL / ".interfaces", compiled, _compile_interfaces)
    recipes = [package / name for package in _LINKED for name in _BUILD_FILES]
    names = sorted(str(file) for file in _files(_INSTALLED))
    linked = fingerprint([dependencies, *names], filter(Path.is_file, recipes))
    refresh(INSTALL / ".links", linked, _link_packages)


def _files(folders: list[Path]) -> list[Path]:
    return [
        file
        for folder in folders
        for file in folder.rglob("[!.]*")
        if file.is_file() and "__pycache__" not in file.parts
    ]


def _compile_interfaces() -> None:
    say("compiling the ROS interfaces (a minute or two)")
    for package in _INTERFACES:  # a removed interface would linger among the generated files
        shutil.rmtree(BUILD / package.name, ignore_errors=True)
    _colcon(_INTERFACES)


def _link_packages() -> None:
    say("linking the packages")
    _colcon(_LINKED, "--symlink-install")


def _colcon(packages: list[Path], *options: str) -> None:
    for package in packages:  # an interrupted CMake run leaves a cache that cannot be trusted
        (BUILD / package.name / "CMakeCache.txt").unlink(missing_ok=True)
    generator = [] if ROS_INSTALLED else ["-GNinja"]
    call(
        *(PYTHON, "-m", "colcon", "--log-base", STATE / "log", "build", "--merge-install"),
        *("--build-base", BUILD, "--install-base", INSTALL, *options, "--paths", *packages),
        *("--cmake-args", *generator, f"-DPython3_EXECUTABLE={PYTHON}", "-DBUILD_TESTING=OFF"),
        # Left to itself, colcon builds one file at a time on a machine that has lately been busy.
        MAKEFLAGS=os.environ.get("MAKEFLAGS", f"-j{os.cpu_count()}"),
    )

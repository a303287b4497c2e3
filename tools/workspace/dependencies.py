"""The virtual environment: locked wheels, or the few additions to a ROS installation."""

import importlib.metadata
import re
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

from workspace.layout import PYTHON, REQUIREMENTS, ROOT, ROS_INSTALLED, VENV
from workspace.prerequisites import check_prerequisites
from workspace.steps import call, fingerprint, refresh, say

_KEPT_FROM_THE_SYSTEM = ("numpy", "opencv")  # cv_bridge is compiled against these


def prepare_dependencies() -> str:
    """Bring the environment up to date, and return its fingerprint."""
    names = ["library.in"] if ROS_INSTALLED else ["installer.txt", "wheels.txt"]
    files = [REQUIREMENTS / name for name in (*names, "servo_model.txt")]
    inputs = fingerprint([str(ROOT), sys.version], files)
    refresh(VENV / "complete", inputs, _install)
    return inputs


def _install() -> None:
    check_prerequisites()
    say("installing dependencies (once; a minute or two)")
    shutil.rmtree(VENV, ignore_errors=True)
    venv.create(VENV, system_site_packages=ROS_INSTALLED, symlinks=True, with_pip=True)
    if ROS_INSTALLED:
        _add_to_system()
    else:
        _install_wheels()
    alone = ("--no-deps", "--ignore-requires-python", "--require-hashes")
    call(PYTHON, "-m", "pip", "install", *alone, "-r", REQUIREMENTS / "servo_model.txt")


def additions() -> list[str]:
    """What pip puts in front of a ROS installation's own packages."""
    lines = (REQUIREMENTS / "library.in").read_text().splitlines()
    wanted = [line.partition("#")[0].strip() for line in lines]
    return [line for line in wanted if line and not line.startswith(_KEPT_FROM_THE_SYSTEM)]


def _add_to_system() -> None:
    numpy = f"numpy=={importlib.metadata.version('numpy')}"
    call(PYTHON, "-m", "pip", "install", numpy, *additions())


def _install_wheels() -> None:
    call(PYTHON, "-m", "pip", "install", "--require-hashes", "-r", REQUIREMENTS / "installer.txt")
    install = [VENV / "bin" / "uv", "pip", "install", "--python", PYTHON, "--require-hashes"]
    # Where Python may not write bytecode, every node would otherwise compile SciPy as it starts.
    call(*install, "--compile-bytecode", "-r", REQUIREMENTS / "wheels.txt")
    numpy = call(PYTHON, "-c", "import numpy; print(numpy.get_include())").strip()
    includes = f"{sysconfig.get_path('include')};{numpy}"
    for export in VENV.glob("share/*/cmake/*__rosidl_generator_pyExport.cmake"):
        localise_includes(export, includes)


def localise_includes(export: Path, includes: str) -> None:
    """Replace the Python and NumPy include folders of the machine that built a wheel."""
    text = re.sub(r'"/[^"]*/numpy/_?core/include"', lambda _: f'"{includes}"', export.read_text())
    export.unlink()  # the file is a hard link into uv's cache, which must not change
    export.write_text(text)

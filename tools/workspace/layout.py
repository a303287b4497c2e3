"""Where things are, and the environment that commands run in."""

import os
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools"
REQUIREMENTS = TOOLS / "requirements"

SOURCED = os.environ.get("ROS_DISTRO", "")
ROS_INSTALLED = SOURCED >= "jazzy" and SOURCED not in ("kinetic", "melodic", "noetic")
"""Whether the user has sourced ROS 2 Jazzy or a later one. Otherwise ROS comes from PyPI."""

STATE = ROOT / ".run" / (SOURCED if ROS_INSTALLED else "")
VENV = STATE / "venv"
PYTHON = VENV / "bin" / "python"
BUILD = STATE / "build"
INSTALL = STATE / "install"


def environment() -> dict[str, str]:
    """The variables that put the virtual environment, and the ROS in it, first."""
    variables = dict(os.environ)
    if SOURCED and not ROS_INSTALLED:
        _leave_out_ros(variables)
    # The ROS wheels set this once they have fixed the library path, for whichever environment.
    variables.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    variables.pop("PYTHONHOME", None)
    # uv installs no bytecode, so with this set every node would compile SciPy as it starts.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    variables.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    # Our matrices are small, and each process's idle threads would spin on every core.
    variables.setdefault("OPENBLAS_NUM_THREADS", "1")
    variables["VIRTUAL_ENV"] = str(VENV)
    first = {"PATH": VENV / "bin"}
    if not ROS_INSTALLED:
        first |= {"AMENT_PREFIX_PATH": VENV, "CMAKE_PREFIX_PATH": VENV, "PYTHONPATH": TOOLS}
        runner = shlex.join([str(PYTHON), "-m", "workspace.launcher"])
        variables.setdefault("SWINGLAB_LAUNCHER", runner)
    for name, path in first.items():
        variables[name] = os.pathsep.join(filter(None, [str(path), variables.get(name)]))
    return variables


def _leave_out_ros(variables: dict[str, str]) -> None:
    """Undo what sourcing an older ROS did, whose libraries would be loaded in place of ours."""
    lists = [variables.pop(f"{tool}_PREFIX_PATH", "") for tool in ("AMENT", "COLCON", "CMAKE")]
    prefixes = {each for listed in lists for each in listed.split(os.pathsep)} - {"", "/usr"}
    for name in variables.keys() & {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH"}:
        entries = variables[name].split(os.pathsep)
        kept = (e for e in entries if not any(Path(e).is_relative_to(p) for p in prefixes))
        variables[name] = os.pathsep.join(kept)
    for name in ("ROS_DISTRO", "ROS_VERSION", "RMW_IMPLEMENTATION"):
        variables.pop(name, None)


def sourced(command: list[str]) -> list[str]:
    """`command`, run after the built workspace is sourced."""
    return ["sh", "-c", '. "$0" >&2 && exec "$@"', str(INSTALL / "local_setup.sh"), *command]

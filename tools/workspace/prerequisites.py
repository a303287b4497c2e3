"""What the machine must have before set-up starts."""

import importlib.util
import os
import platform
import shutil
import sysconfig
from pathlib import Path

from workspace.installed_ros import check_installation
from workspace.layout import ROOT, ROS_INSTALLED
from workspace.steps import SetupError


def check_prerequisites() -> None:
    """Raise a SetupError of one sentence for the first thing that is missing."""
    if platform.system() != "Linux":
        raise SetupError(f"./run needs Linux, but this is {platform.system()}.")
    if not ROS_INSTALLED and platform.machine() != "x86_64":
        raise SetupError(
            f"ROS from PyPI exists only for x86-64, so on this {platform.machine()} processor "
            "install ROS 2 Jazzy and source it first."
        )
    if any(character.isspace() for character in str(ROOT)):
        raise SetupError(f"ROS cannot build in a path with spaces, so move '{ROOT}' elsewhere.")
    compilers = (os.environ.get("CXX", "c++").split()[0], "g++", "clang++")
    if not any(map(shutil.which, compilers)):
        raise SetupError("No C++ compiler was found: install one (on Debian or Ubuntu, g++).")
    if importlib.util.find_spec("ensurepip") is None:
        raise SetupError("Python cannot make virtual environments: install python3-venv.")
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        raise SetupError("Python's header files were not found: install python3-dev.")
    if ROS_INSTALLED:
        check_installation()

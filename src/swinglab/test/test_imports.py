"""Imports point one way."""

import ast
import importlib.util
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import swinglab
from swinglab.robots import ROBOTS

PACKAGE = Path(swinglab.__file__).parent
ROS = ("rclpy", "ament_", "cv_bridge", "swinglab_nodes", "launch")


@cache
def imported_by(file):
    return [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


def imports(folder):
    return [name for file in folder.rglob("*.py") for name in imported_by(file)]


def test_the_library_never_imports_ros():
    names = set(imports(PACKAGE))
    assert "numpy" in names
    assert not [name for name in names if name.startswith(ROS) or "_msgs." in name]


def test_the_robots_do_not_use_each_other():
    for robot in ROBOTS:
        others = tuple(f"swinglab.{other}" for other in ROBOTS if other != robot)
        assert not [name for name in imports(PACKAGE / robot) if name.startswith(others)]


def test_every_public_name_exists():
    for robot in ROBOTS:
        package = __import__(f"swinglab.{robot}", fromlist=["__all__"])
        assert package.__all__
        for name in package.__all__:
            assert not isinstance(getattr(package, name), type(package)), f"{name} is a module"


def test_public_names_show_before_they_are_loaded():
    code = "import sys, swinglab.tail as t; print('search' in dir(t), 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


def test_no_folder_is_a_heap():
    source = Path(__file__).resolve().parents[2]
    sizes = Counter(file.parent for file in source.glob("*/swinglab*/**/*.py"))
    assert source / "swinglab/swinglab/tail/model" in sizes
    assert not [folder for folder, size in sizes.items() if size > 15]


def test_every_import_of_our_own_leads_somewhere():
    """Also those inside functions, which only a rare option may reach."""
    modules = {name.rpartition(".")[0] for name in imports(PACKAGE) if name.startswith("swinglab.")}
    assert not [name for name in modules if not importlib.util.find_spec(name)]

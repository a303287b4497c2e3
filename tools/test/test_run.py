"""The `./run` script: its set-up steps and its refusals."""

import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from workspace import building, installed_ros, prerequisites
from workspace.commands import command_for
from workspace.dependencies import additions, localise_includes
from workspace.kernels import clear_stale_kernels
from workspace.layout import ROOT
from workspace.steps import SetupError, fingerprint, refresh


def run(*words, root=ROOT, **variables):
    command = [sys.executable, root / "run", *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_second_call_does_no_set_up_and_passes_the_status_on():
    done = run("exec", "sh", "-c", "echo $ROS_AUTOMATIC_DISCOVERY_RANGE; exit 7")
    assert (done.returncode, done.stdout, done.stderr) == (7, "LOCALHOST\n", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["launch", "skateboard"], "choose from all, batter, nav2, snakeboard, tail"),
        (["launch", "snakeboard", "sped:=2"], "no argument 'sped:=2'"),
        (["bench"], "There is no benchmark"),
        (["exec"], "needs a command"),
        (["demo", "snakebord"], "nearest valid name is 'snakeboard'"),
    ],
)
def test_a_wrong_command_line_exits_with_2(words, message):
    done = run(*words)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "parallel", "passed"),
    [([], True, 3), (["-n0"], False, 3), (["--fast", "-n0"], False, 1)],
)
def test_a_path_is_tested_in_parallel_and_fast_leaves_out_the_slow_and_the_live(
    tmp_path, words, parallel, passed
):
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (live := tmp_path / "src/swinglab_bringup/test").mkdir(parents=True)
    test = f"def test_it(worker_id): assert (worker_id != 'master') is {parallel}"
    (live / "test_live.py").write_text(test)
    (tmp_path / "src/test_quick.py").write_text(test)
    (tmp_path / "src/test_slow.py").write_text(f"import pytest\n@pytest.mark.slow\n{test}")
    command = command_for("test", ["src", *words])
    assert f"= {passed} passed" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_a_step_runs_again_only_when_its_inputs_change_or_it_was_cut_short(tmp_path):
    source, runs = tmp_path / "A.msg", []

    def step(action=lambda: runs.append(source.read_text())):
        refresh(tmp_path / "stamp", fingerprint([], [source]), action)

    def interrupt():
        raise KeyboardInterrupt

    for text in ("one", "one", "two"):
        source.write_text(text)
        step()
    source.write_text("three")
    with pytest.raises(KeyboardInterrupt):
        step(interrupt)
    source.write_text("two")
    step()
    assert runs == ["one", "two", "two"]


def test_messages_and_launch_files_are_among_the_inputs():
    assert ROOT / "src/swinglab_msgs/action/Move.action" in building._files(building._INTERFACES)
    assert ROOT / "launch/all.launch.xml" in building._files(building._INSTALLED)


def test_a_missing_compiler_gets_one_sentence(tmp_path):
    shutil.copy(ROOT / "run", tmp_path)
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    done = run("exec", "true", root=tmp_path, PATH=str(tmp_path), CXX="c++")
    assert done.returncode == 1
    assert done.stderr.startswith("[run] No C++ compiler was found")
    assert done.stderr.count("\n") == 1


def test_an_unsupported_processor_is_named(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(prerequisites, "ROS_INSTALLED", False)
    with pytest.raises(SetupError, match="only for x86-64, so on this aarch64"):
        prerequisites.check_prerequisites()


def test_patching_a_wheel_leaves_the_cache_that_it_is_linked_to(tmp_path):
    text = 'INCLUDES "/opt/py/include;/opt/py/site-packages/numpy/_core/include"'
    (tmp_path / "cache").write_text(text)
    (tmp_path / "export").hardlink_to(tmp_path / "cache")
    localise_includes(tmp_path / "export", "/a;/b")
    assert (tmp_path / "export").read_text() == 'INCLUDES "/a;/b"'
    assert (tmp_path / "cache").read_text() == text


@pytest.mark.slow
def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(tmp_path):
    package = tmp_path / "swinglab"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "units.py").write_text("from swinglab.constants import SCALE")
    (package / "kernel.py").write_text(
        "from numba import njit\nfrom swinglab import units\n"
        "@njit(cache=True)\ndef scale(): return units.SCALE\n"
    )

    def scale_and_cache_hits(file, text):
        (package / file).write_text(text)
        clear_stale_kernels(tmp_path)
        code = "from swinglab.kernel import scale; print(scale(), len(scale.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)

    assert scale_and_cache_hits("constants.py", "SCALE = 1") == "1 0\n"
    assert scale_and_cache_hits("unrelated.py", "") == "1 1\n"
    assert scale_and_cache_hits("constants.py", "SCALE = 22") == "22 0\n"


def test_rosdep_and_the_requirements_file_give_jazzy_all_that_the_library_needs():
    def listed(pattern, file):
        return set(re.findall(pattern, (ROOT / file).read_text(), re.M))

    debian = {"pillow": "pil", "pyserial": "serial", "pyyaml": "yaml"}
    debian["opencv-python-headless"] = "opencv"
    rosdep = listed(r"<exec_depend>(?:python3-)?([\w-]+)", "src/swinglab/package.xml")
    needed = listed(r'^    "([\w-]+)(>=[^";]+)', "pyproject.toml")
    lacking = {name + versions for name, versions in needed if debian.get(name, name) not in rosdep}
    assert any(line.startswith("numba") and "<" in line for line in lacking)
    assert lacking <= listed(r"^[^#\s;]+", "requirements.txt")


def sourced_ros(folder, distro, lacking=()):
    """A copy of `./run`, and the variables of an installation whose index has all but `lacking`."""
    for name in ("run", *(file.relative_to(ROOT) for file in ROOT.glob("src/*/package.xml"))):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    shutil.copytree(ROOT / "tools/workspace", folder / "tools/workspace")
    shutil.copytree(ROOT / "tools/requirements", folder / "tools/requirements")
    (index := folder / "ros/share/ament_index/resource_index/packages").mkdir(parents=True)
    for name in installed_ros._dependencies() - set(lacking):
        (index / name).touch()
    return {"root": folder, "ROS_DISTRO": distro, "AMENT_PREFIX_PATH": str(folder / "ros")}


def test_what_a_sourced_ros_lacks_is_mended_by_one_command(tmp_path):
    lacking = ("xacro", "robot_state_publisher", "rviz2", "controller_manager")
    variables = sourced_ros(tmp_path, "jazzy", lacking)
    done = run("demo", **variables)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.endswith("apt install ros-jazzy-robot-state-publisher ros-jazzy-xacro\n")
    (tmp_path / "launch").symlink_to(ROOT / "launch")
    done = run("launch", "tail", "hardware:=ros2_control", **variables)
    assert done.stderr.endswith("sudo apt install ros-jazzy-controller-manager\n")


def test_a_python_that_cannot_import_the_sourced_rclpy_is_named(tmp_path):
    variables = os.environ | sourced_ros(tmp_path, "jazzy") | {"root": ""}
    bare = subprocess.run(
        [sys._base_executable, tmp_path / "run", "demo"], env=variables, capture_output=True
    )
    assert b"cannot import the rclpy" in bare.stderr
    assert bare.stderr.endswith(f"/usr/bin/python3 {tmp_path}/run demo\n".encode())


def test_an_older_ros_gives_way_to_the_wheels(tmp_path):
    (old := tmp_path / "humble/python").mkdir(parents=True)
    (old / "rclpy.py").write_text("raise SystemExit('the old one')")
    variables = {"AMENT_PREFIX_PATH": str(old.parent), "PYTHONPATH": str(old)}
    code = "import rclpy.node, os; print(os.environ.get('RMW_IMPLEMENTATION'))"
    done = run(
        "exec", "python", "-c", code, ROS_DISTRO="humble", RMW_IMPLEMENTATION="old", **variables
    )
    assert (done.returncode, "old" in done.stdout) == (0, False)
    assert "humble is sourced, but is too old" in done.stderr


@pytest.mark.slow
def test_ubuntus_coverage_breaks_numba_and_ours_mends_it(tmp_path):
    def imports_numba_beside(requirement):
        install = ["uv", "pip", "install", "-q", "--target", tmp_path, requirement]
        subprocess.run(install, check=True)
        code = f"import sys; sys.path.insert(0, '{tmp_path}'); import numba"
        return not subprocess.run([sys.executable, "-c", code], capture_output=True).returncode

    assert not imports_numba_beside("coverage==7.4.4")
    (ours,) = (line for line in additions() if line.startswith("coverage"))
    assert imports_numba_beside(ours)
    assert ours in (ROOT / "requirements.txt").read_text()

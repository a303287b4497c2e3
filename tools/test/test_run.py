"""The `./run` script: its set-up steps and its refusals."""

import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from workspace import building, prerequisites
from workspace.dependencies import localise_includes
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
        (["launch", "skateboard"], "choose from all, batter, snakeboard, tail"),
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
    rosdep = listed(r"<exec_depend>python3-([\w-]+)", "src/swinglab/package.xml")
    needed = listed(r'^    "([\w-]+)(>=[^"]+)"', "pyproject.toml")
    lacking = {name + versions for name, versions in needed if debian.get(name, name) not in rosdep}
    assert any(line.startswith("numba") and "<" in line for line in lacking)
    assert lacking <= listed(r"^[^#\s]+", "requirements.txt")

import os
import shutil
import subprocess

import pytest

from workspace.layout import ROOT


@pytest.fixture(scope="session")
def clone():
    """Copy the working tree's files into a new git repository."""

    def copy(target):
        listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listed, cwd=ROOT, text=True).split("\0"):
            if (ROOT / name).is_file():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, target / name)
        author = ["-c", "user.name=test", "-c", "user.email=test@swinglab.invalid"]
        for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
            subprocess.run(["git", *words], cwd=target, check=True, capture_output=True)
        return target

    return copy


@pytest.fixture
def read_only():
    """Take the right to write from a folder. Returns the words that make root obey that too."""
    folders = []

    def protect(folder):
        folders.append(folder)
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)
        prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        prefix = prefix if os.geteuid() == 0 else []
        attempt = subprocess.run([*prefix, "touch", folder / "new"], capture_output=True)
        assert b"Permission denied" in attempt.stderr
        return prefix

    yield protect
    for folder in folders:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.fixture
def bare(tmp_path):
    """An environment with no ROS and no swinglab in it, and an empty cache."""
    marks = ("AMENT_", "CMAKE_", "COLCON_", "LD_LIBRARY_", "PYTHON", "_ROS_", "VIRTUAL_", "NUMBA_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(marks)}
    return kept | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "LC_ALL": "C.UTF-8"}

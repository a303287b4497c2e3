"""The linters run as tests, so that they share the cores with the others."""

import subprocess
import sys

import pytest

from workspace.layout import ROOT


@pytest.mark.parametrize("check", ["ruff check", "ruff format --check", "mypy"])
def test_the_tree_passes(check):
    command = [sys.executable, "-m", *check.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)

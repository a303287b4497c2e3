"""Each robot's tutorial, as it is written, up to the part that needs a running graph."""

import re
import subprocess
import sys

import pytest

from swinglab.robots import ROBOTS
from workspace.layout import ROOT

BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize("robot", ROBOTS)
def test_every_command_and_script_runs(robot, tmp_path):
    text, _ = (ROOT / "docs" / robot / "README.md").read_text().split("## In ROS")
    for name in ("run", "config"):
        (tmp_path / name).symlink_to(ROOT / name)
    blocks = BLOCK.findall(text)
    assert len(blocks) == text.count("```") // 2
    for lead, language, code in blocks:
        if language == "yaml":
            (tmp_path / re.search(r"Save this as `(\S+)`", lead)[1]).write_text(code)
        else:
            interpreter = {"sh": ["sh", "-ex"], "python": [sys.executable]}[language]
            subprocess.run([*interpreter, "-c", code], cwd=tmp_path, check=True)
